"""Fitted models, kept in the user's cache folder under a digest of all that they depend on."""

import hashlib
import inspect
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from rerank.data.training import Model
from rerank.errors import RerankError
from rerank.formats import npz
from rerank.formats.streams import reading, writing

VERSION = 1
MOST_MODELS = 8


class ModelCache:
    """The models fitted on the files in some folders."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self._folders = folders

    def __call__(
        self, fit: Callable[..., Model], settings: Any, make: Callable[[], Model]
    ) -> Model:
        code = Path(inspect.getfile(fit))
        source = code.read_bytes() if code.exists() else os.urandom(8)  # a notebook's has no file
        key = (version("rerank-toolkit"), source, fit.__qualname__, settings, sorted(self._files()))
        folder = Path(os.environ.get("RERANK_CACHE") or user_cache_path("rerank")) / "models"
        path = folder / f"{hashlib.sha256(repr(key).encode()).hexdigest()[:32]}.npz"
        # A model that is missing or damaged is simply fitted again.
        with (
            suppress(RerankError),
            reading(path) as stream,
            npz.loading(str(path), stream) as saved,
        ):
            npz.check_version(saved, ".version", VERSION)
            return dict(saved)
        model = make()
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with writing(path) as output:
                npz.save(output, **model, **{".version": VERSION})
            for old in sorted(folder.glob("*.npz"), key=os.path.getmtime)[:-MOST_MODELS]:
                old.unlink()
        except (OSError, RerankError) as error:
            logging.getLogger("rerank").warning("the model was not cached: %s", error)
        return model

    def _files(self) -> Iterator[tuple[str, int, int, int]]:
        for folder in filter(Path.is_dir, self._folders):
            with os.scandir(folder.resolve()) as entries:
                for entry in entries:
                    status = entry.stat()
                    yield entry.path, status.st_size, status.st_mtime_ns, status.st_ctime_ns
