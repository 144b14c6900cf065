"""NumPy's files: our own .npz, which keeps everything, and plain .npy. Nothing is pickled."""

import io
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from gzip import GzipFile
from io import BufferedReader
from typing import IO, Any, cast, get_args

import numpy as np
import pyarrow as pa

from rerank import interop, matrices
from rerank.errors import FileError, RerankError
from rerank.formats.options import Options
from rerank.formats.recognise import matrix_kind
from rerank.kernels.types import Array
from rerank.matrices import MatrixKind
from rerank.names import Names, from_bytes, to_bytes
from rerank.ranking import Origin, Ranking, ScoreKind

VERSION = 1
NPZ_MAGIC, NPY_MAGIC = b"PK\x03\x04", b"\x93NUMPY"


@contextmanager
def loading(path: str, stream: BufferedReader) -> Iterator[Any]:
    """What `np.load` returns. Whatever then goes wrong is put down to the file."""
    try:
        direct = stream.seekable() and not isinstance(stream, GzipFile)
        yield np.load(stream if direct else io.BytesIO(stream.read()), allow_pickle=False)
    except FileError:
        raise
    except RerankError as error:
        raise FileError(path, None, str(error)) from None
    except (ValueError, KeyError, TypeError, zipfile.BadZipFile, zlib.error) as error:
        raise FileError(
            path, None, f"it is damaged, or not a file of plain arrays ({error})."
        ) from None


def save(stream: IO[bytes], **arrays: Any) -> None:
    if isinstance(stream, GzipFile):  # it claims that it can seek, but cannot go back
        whole = io.BytesIO()
        np.savez(whole, **arrays)
        stream.write(whole.getbuffer())
    else:
        np.savez(stream, **arrays)


def pack_names(key: str, names: Names | None) -> dict[str, Array]:
    return {} if names is None else dict(zip((key, f"{key}_ends"), to_bytes(names), strict=True))


def unpack_names(key: str, arrays: Mapping[str, Array]) -> Names | None:
    if key not in arrays:
        return None
    names = from_bytes(arrays[key].tobytes(), arrays[f"{key}_ends"])
    names.validate(full=True)
    return cast(pa.LargeStringArray, names)


def to_arrays(ranking: Ranking) -> dict[str, Any]:
    return {
        "items": ranking.items,
        **({} if ranking.scores is None else {"scores": ranking.scores}),
        "score_kind": ranking.score_kind,
        "n_items": ranking.n_items,
        "collection": ranking.collection,
        "numbered": ranking.numbered,
        **pack_names("item_names", ranking.item_names),
        **pack_names("query_names", None if ranking.collection else ranking.query_names),
    }


def from_arrays(arrays: Mapping[str, Array]) -> dict[str, Any]:
    """The arguments that make a Ranking."""
    if str(arrays["score_kind"]) not in get_args(ScoreKind):
        raise ValueError("unknown kind of score")
    return {
        "items": arrays["items"],
        "scores": arrays.get("scores"),
        "score_kind": str(arrays["score_kind"]),
        "n_items": int(arrays["n_items"]),
        "collection": bool(arrays["collection"]),
        "numbered": bool(arrays["numbered"]),
        "item_names": unpack_names("item_names", arrays),
        "query_names": unpack_names("query_names", arrays),
    }


def check_version(arrays: Mapping[str, Array], key: str, newest: int) -> None:
    if key not in arrays:
        raise RerankError("rerank did not write this archive. Save a single array as .npy instead.")
    if int(arrays[key]) > newest:
        raise RerankError(f"it has format version {arrays[key]}. Upgrade rerank to read it.")


def write(ranking: Ranking, stream: IO[bytes]) -> None:
    save(stream, rerank_version=VERSION, **to_arrays(ranking))


def read(path: str, stream: BufferedReader, options: Options) -> Ranking:
    with loading(path, stream) as loaded:
        if isinstance(loaded, np.ndarray):
            return _from_plain_array(path, loaded, options)
        check_version(loaded, "rerank_version", VERSION)
        arguments = from_arrays(loaded)
        if options.layout is not None and options.collection != arguments["collection"]:
            own = arguments["item_names"] if arguments["collection"] else arguments["query_names"]
            arguments |= {"collection": options.collection, "query_names": own}
        if arguments["query_names"] is None:
            arguments["query_names"] = options.query_lists
        if options.lists is not None and arguments["item_names"] is None:
            arguments["item_names"] = options.lists
        elif options.lists is not None:
            saved = Ranking(**arguments)
            arguments = {"score_kind": saved.score_kind} | interop.from_named_rows(
                saved.items,
                saved.item_names,
                scores=saved.scores,
                queries=saved.query_names,
                lists=options.lists,
                collection=saved.collection,
            )
        return Ranking(**arguments, origin=Origin(path, "npz"))


def _from_plain_array(path: str, array: Array, options: Options) -> Ranking:
    """Whole numbers are ranked lists, as faiss returns them; other numbers are a matrix."""
    ids: dict[str, Any] = {
        "item_names": options.lists,
        "query_names": options.query_lists,
        "collection": options.collection,
    }
    if array.ndim != 2:
        raise RerankError(f"expected a row for each query, but its shape is {array.shape}.")
    told = matrix_kind(array[:64])
    if options.format == "numeric" or (
        array.dtype.kind in "iu" and not options.format and not told
    ):
        return Ranking(array, **ids, origin=Origin(path, "numeric"))
    kind = options.format or told
    if kind not in get_args(MatrixKind):
        raise RerankError(
            "its diagonal does not tell distances from similarities. Give --from distance or "
            "--from similarity; if these are feature vectors, rank them with `rerank knn`."
        )
    arguments = matrices.from_array(array, cast(MatrixKind, kind), options.depth, **ids)
    return Ranking(**arguments, origin=Origin(path, kind))
