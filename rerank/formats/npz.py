"""Rankings in NumPy's files: our own .npz, which keeps everything, and plain .npy."""

from collections.abc import Iterator, Mapping
from io import BufferedReader
from itertools import chain
from typing import IO, Any, cast, get_args

import numpy as np
import pyarrow as pa

from rerank import limits
from rerank.errors import RerankError, blaming
from rerank.formats import npy
from rerank.formats.archives import loading as loading
from rerank.formats.archives import save as save
from rerank.formats.options import Options
from rerank.formats.recognise import matrix_kind
from rerank.formats.streams import allow_repetition, file_size
from rerank.kernels.blocks import map_ordered
from rerank.kernels.types import Array
from rerank.ranking import Origin, Ranking, interop, matrices
from rerank.ranking.matrices import MatrixKind
from rerank.ranking.names import Names, distinct, from_bytes, to_bytes

VERSION = 1
_TELLING_CELLS = 1 << 23  # at most 64 rows tell a matrix's kind, and fewer if they are long


def pack_names(key: str, names: Names | None) -> dict[str, Array]:
    return {} if names is None else dict(zip((key, f"{key}_ends"), to_bytes(names), strict=True))


def unpack_names(key: str, arrays: Mapping[str, Array]) -> Names | None:
    if key not in arrays:
        return None
    ends = arrays[f"{key}_ends"]
    if ends.ndim != 1 or len(ends) == 0 or ends.dtype.kind not in "iu":
        raise ValueError(f"{key}_ends holds no offsets")
    names = from_bytes(arrays[key].tobytes(), ends.astype(np.int64))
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
    items, names = arrays["items"], unpack_names("item_names", arrays)
    if "rerank_index_version" in arrays and not arrays["collection"]:
        raise ValueError("an index holds a collection")
    if items.ndim == 2:
        limits.check_lists(len(items), max(1, items.shape[1]), 8)
    if names is not None and not arrays["numbered"]:  # Ranking takes those on trust
        distinct(names)
    return {
        # Kernels index with the items, so they must not change with a file that is mapped.
        "items": items if items.flags.writeable else items.copy(),
        "copy": False,
        "scores": arrays.get("scores"),
        "score_kind": str(arrays["score_kind"]),
        "n_items": int(arrays["n_items"]),
        "collection": bool(arrays["collection"]),
        "numbered": bool(arrays["numbered"]),
        "item_names": names,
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
        check_version(loaded, "rerank_version", VERSION)
        arguments = from_arrays(loaded)
        if options.layout is not None and options.collection != arguments["collection"]:
            own = arguments["item_names"] if arguments["collection"] else arguments["query_names"]
            arguments |= {"collection": options.collection, "query_names": own}
        if arguments["query_names"] is None:
            arguments["query_names"] = options.query_lists
        if options.lists is not None and arguments["item_names"] is None:
            arguments["item_names"] = options.lists
        elif options.lists is not None and options.lists.equals(arguments["item_names"]):
            arguments["numbered"] = True
        elif options.lists is not None:
            saved = Ranking(**arguments)
            arguments = {"score_kind": saved.score_kind, "copy": False} | interop.from_named_rows(
                saved.items,
                saved.item_names,
                scores=saved.scores,
                queries=saved.query_names,
                lists=options.lists,
                collection=saved.collection,
            )
        return Ranking(**arguments, origin=Origin(path, "npz"))


def read_npy(path: str, stream: BufferedReader, options: Options) -> Ranking:
    """Whole numbers are ranked lists, as faiss returns them; other numbers are a matrix."""
    ids: dict[str, Any] = {
        "item_names": options.lists,
        "query_names": options.query_lists,
        "collection": options.collection,
    }
    with blaming(path):
        header = npy.read_header(stream, file_size(stream))
        shape = header.shape
        if len(shape) != 2 or 0 in shape or header.dtype.kind not in "biuf":
            raise RerankError(
                f"expected a row of numbers for each query, not {header.dtype} {shape}."
            )
        limits.check_items(shape[1])
        rest = npy.row_blocks(stream, header, least=min(64, max(8, _TELLING_CELLS // shape[1])))
        blocks = chain([first := next(rest)], rest)
        kind = options.format or matrix_kind(first[:64])
        if kind == "numeric" or (header.dtype.kind in "iu" and not kind):
            limits.check_lists(shape[0], shape[1], 2 * header.dtype.itemsize)
            items = np.concatenate(list(blocks))
            return Ranking(items, **ids, origin=Origin(path, "numeric"), copy=False)
        if kind not in get_args(MatrixKind):
            raise RerankError(
                "its diagonal does not tell distances from similarities. Give --from distance or "
                "--from similarity; if these are feature vectors, rank them with `rerank knn`."
            )
        matrices.check_shape(shape, header.dtype, options.depth)
        allow_repetition(stream)
        told = cast(MatrixKind, kind)
        tops = map_ordered(
            lambda job: matrices.top_rows(job[0], told, options.depth, job[1]), _numbered(blocks)
        )
        return Ranking(**matrices.from_blocks(tops, told, **ids), origin=Origin(path, kind))


def _numbered(blocks: Iterator[Array]) -> Iterator[tuple[Array, int]]:
    row = 0
    for block in blocks:
        yield block, row
        row += len(block)
