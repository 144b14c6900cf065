"""A text-to-image data set in the folder layout of the CS5785 contest."""

import os
import re
import unicodedata
from collections.abc import Iterable
from functools import partial
from pathlib import Path, PureWindowsPath

import numpy as np

from rerank.datasets.dataset import Dataset, Examples, Images
from rerank.errors import FileError
from rerank.formats.features import read_features
from rerank.formats.streams import PathLike, read_all, reading
from rerank.formats.submission import header_of
from rerank.formats.text import Block, decode
from rerank.kernels.types import Array
from rerank.ranking.names import take


def read_dataset(folder: PathLike, *, cache: bool = False) -> Dataset:
    """Open a data set. Each part is read when a ranker first needs it.

    Args:
        folder: Holds `descriptions_SPLIT/`, and `tags_SPLIT/` or `features_SPLIT/` or both, for
            the splits `train` and `test`.
        cache: Keep fitted models in the user's cache folder, until the files change.
    """
    root = Path(folder)
    sources = [
        root / f"{part}_{split}" for part in ("tags", "features") for split in ("train", "test")
    ]
    if not any(source.is_dir() for source in sources):
        cause = "a data set has folders such as descriptions_train, tags_train and features_train."
        raise FileError(str(root), None, cause)
    header = None
    if (sample := root / "sample_submission.csv").exists():
        header = header_of(Block(str(sample), 1, f"{_read(sample)}\n".encode()))
    store = None
    if cache:
        from rerank.text_to_image.cache import ModelCache  # its imports would slow every command

        store = ModelCache([*sources, root / "descriptions_train", root / "images_test"])
    return Dataset(
        partial(_examples, root),
        lambda: {path.name: _read(path) for path in _descriptions(root, "test").values()},
        partial(_images, root, "test"),
        header=header,
        store=store,
    )


def _read(path: Path) -> str:
    with reading(path) as stream:
        return _joined(decode(read_all(stream), str(path), 1).decode())


def _joined(text: str) -> str:
    """With each accent as part of its letter. macOS stores the two apart."""
    return unicodedata.normalize("NFC", text)


def _counting_order(stems: Iterable[str]) -> list[str]:
    def key(stem: str) -> tuple[str, str]:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(20), stem), stem

    return sorted(stems, key=key)


def _files(folder: Path, *suffixes: str) -> dict[str, Path]:
    """A folder's files by stem, without the hidden ones that archives and file managers add."""
    names = os.listdir(folder) if folder.is_dir() else []  # noqa: PTH208
    found: dict[str, str] = {}
    for name in sorted(names):
        if name.lower().removesuffix(".gz").endswith(suffixes) and not name.startswith("."):
            stem = _joined(name.removesuffix(".gz").rpartition(".")[0])
            if (first := found.setdefault(stem, name)) != name:
                raise FileError(str(folder), None, f"it has both {first} and {name}. Keep one.")
    return {stem: folder / found[stem] for stem in _counting_order(found)}


def _descriptions(root: Path, split: str) -> dict[str, Path]:
    folder = root / f"descriptions_{split}"
    if not (files := _files(folder, ".txt")):
        cure = (
            "To measure on the training items, use `Dataset.holdout`."
            if split == "test"
            else "Use the ranker tags."
        )
        raise FileError(str(folder), None, f"it is missing or has no .txt files. {cure}")
    return files


def _examples(root: Path) -> Examples:
    files = _descriptions(root, "train")
    texts = [_read(path) for path in files.values()]
    return Examples(
        texts, _images(root, "train", list(files)), [path.name for path in files.values()]
    )


def _images(root: Path, split: str, stems: list[str] | None = None) -> Images:
    """The images with these stems, or all that have tags or features."""
    tag_files = _files(root / f"tags_{split}", ".txt")
    tables = {
        path: _rows(path) for path in _files(root / f"features_{split}", ".csv", ".tsv").values()
    }
    if not tag_files and not tables:
        raise FileError(str(root), None, f"it has no files in tags_{split} or features_{split}.")
    names = {stem: name for rows, _ in tables.values() for stem, (_, name) in rows.items()}
    stems = stems or _counting_order({*tag_files, *names})
    if not tables:
        pictures = _files(root / f"images_{split}", ".jpg", ".jpeg", ".png", ".webp")
        names = {stem: pictures[stem].name if stem in pictures else f"{stem}.jpg" for stem in stems}

    features = {}
    for path, (rows, vectors) in tables.items():
        if missing := [stem for stem in stems if stem not in rows]:
            cause = f"it has no row for image {missing[0]}. Add one, or remove that image's files."
            raise FileError(str(path), None, cause)
        kind = path.name.partition(".")[0].removesuffix(f"_{split}")
        features[kind] = vectors[[rows[stem][0] for stem in stems]]
    tags = [_tags(tag_files[stem]) if stem in tag_files else [] for stem in stems]
    return Images([names[stem] for stem in stems], tags if tag_files else None, features)


def _tags(path: Path) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, _read(path).splitlines()))))


def _rows(path: Path) -> tuple[dict[str, tuple[int, str]], Array]:
    """Each image's row and file name by its stem, and the vectors."""
    table = read_features(path, named=True)
    files = [PureWindowsPath(name) for name in take(table.names, np.arange(len(table))).to_pylist()]
    rows = {_joined(file.stem): (row, file.name) for row, file in enumerate(files)}
    if len(rows) < len(files):
        twice = next(file for row, file in enumerate(files) if rows[_joined(file.stem)][0] != row)
        raise FileError(str(path), None, f"image {twice.stem} has two rows. Keep one.")
    if max(table.vectors.max(), -float(table.vectors.min())) > float(np.finfo(np.float32).max):
        raise FileError(str(path), None, "a value is beyond 3e38. Correct it, or scale them all.")
    return rows, table.vectors.astype(np.float32)
