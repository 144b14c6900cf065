"""Pretrained encoders, by their Hugging Face name or folder. They need the extra `encoders`."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from rerank.data.features import Features
from rerank.errors import FileError, RerankError, require
from rerank.kernels.blocks import map_blocks, threads
from rerank.kernels.types import Array

TEXT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
IMAGE_ENCODER = "facebook/dinov2-small"
_BATCH = 32


def _loading_error(name: str, error: Exception) -> RerankError:
    return RerankError(f"cannot load the encoder {name!r}: {str(error).splitlines()[0]}")


@cache
def _text_model(name: str) -> Any:
    library = require("sentence_transformers", extra="encoders")
    require("transformers", extra="encoders").logging.disable_progress_bar()
    try:
        return library.SentenceTransformer(name, model_kwargs={"use_safetensors": True})
    except (OSError, ValueError) as error:
        raise _loading_error(name, error) from None


def encode_texts(texts: Sequence[str], name: str = TEXT_ENCODER, *, alone: bool = False) -> Array:
    """For each text, the sum of the unit vectors of its lines.

    A batch changes the last digits. With `alone`, each text is a batch of its own.
    """
    model = _text_model(name)

    def encode(block: slice) -> Array:
        lines = [
            [line for line in text.splitlines() if line.strip()] or [""] for text in texts[block]
        ]
        flat = [line for own in lines for line in own]
        vectors = model.encode(
            flat, batch_size=128, normalize_embeddings=True, show_progress_bar=False
        )
        return np.add.reduceat(vectors, np.cumsum([0, *map(len, lines[:-1])]))

    with threads(1):  # the model is parallel already
        return np.vstack(map_blocks(encode, (len(texts), 1), cells=1 if alone else 256))


def encode_images(folder: str | Path, name: str = IMAGE_ENCODER) -> Features:
    """A vector for each picture in a folder and below, named by its path from there."""
    root = Path(folder)
    suffixes = {
        ".avif",
        ".bmp",
        ".gif",
        ".jpeg",
        ".jpg",
        ".pgm",
        ".png",
        ".ppm",
        ".tif",
        ".tiff",
        ".webp",
    }
    found = (path.relative_to(root) for path in root.rglob("*") if path.suffix.lower() in suffixes)
    paths = sorted(path for path in found if not any(part.startswith(".") for part in path.parts))
    if not paths:
        raise FileError(str(root), None, f"it holds no pictures ({' '.join(sorted(suffixes))}).")
    torch, transformers, pictures, picture_tools = (
        require(module, extra="encoders")
        for module in ("torch", "transformers", "PIL.Image", "PIL.ImageOps")
    )
    transformers.logging.disable_progress_bar()
    try:
        processor = transformers.AutoImageProcessor.from_pretrained(name)
        model = transformers.AutoModel.from_pretrained(name, use_safetensors=True).eval()
    except (OSError, ValueError) as error:
        raise _loading_error(name, error) from None

    def load(path: Path) -> Any:
        try:
            with pictures.open(root / path) as picture:
                return picture_tools.exif_transpose(picture).convert("RGB")
        except (OSError, pictures.DecompressionBombError) as error:
            raise FileError(str(root / path), None, f"cannot read the picture ({error}).") from None

    def encode(block: slice) -> Array:
        inputs = processor([load(path) for path in paths[block]], return_tensors="pt")
        with torch.inference_mode():
            states = getattr(model, "vision_model", model)(**inputs).last_hidden_state
        # A transformer's summary is its first token, and a convolutional network's the mean.
        return np.asarray(states[:, 0] if states.ndim == 3 else states.mean(dim=(2, 3)))

    with threads(1):
        vectors = np.vstack(map_blocks(encode, (len(paths), 1), cells=_BATCH))
    return Features(vectors, [path.as_posix() for path in paths])
