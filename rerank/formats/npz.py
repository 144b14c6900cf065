"""Rankings in NumPy's files: our own .npz, which keeps everything, and plain .npy."""

from collections.abc import Mapping
from itertools import chain
from typing import IO, Any, cast, get_args

import numpy as np
import pyarrow as pa

from rerank import limits
from rerank.errors import RerankError
from rerank.formats import npy
from rerank.formats.archives import loading as loading
from rerank.formats.archives import save as save
from rerank.formats.grid import kinds_of_whole_rows
from rerank.formats.source import Source
from rerank.formats.streams import allow_repetition, file_size
from rerank.kernels.types import Array
from rerank.ranking import Ranking, direction, matrices, validation
from rerank.ranking.names import Names, from_bytes, to_bytes
from rerank.ranking.paged import Paged
from rerank.ranking.ragged import Ragged
from rerank.ranking.said import Matrix, Said, ScoreKind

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
        **({"inferred": True} if ranking.inferred else {}),
        "numbered": ranking.numbered,
        **pack_names("item_names", ranking.item_names),
        **pack_names("query_names", None if ranking.collection else ranking.query_names),
    }


def ranking_of(arrays: Mapping[str, Array]) -> Ranking:
    """The inverse of `to_arrays`."""
    ranking = Ranking(
        arrays["items"],
        arrays.get("scores"),
        score_kind=cast(ScoreKind, str(arrays["score_kind"])),
        query_names=unpack_names("query_names", arrays),
        item_names=unpack_names("item_names", arrays),
        n_items=int(arrays["n_items"]),
        collection=bool(arrays["collection"]),
        copy=False,
    )
    return ranking.replace(numbered=bool(arrays["numbered"]), inferred="inferred" in arrays)


def check_version(arrays: Mapping[str, Array], key: str, newest: int) -> None:
    if key not in arrays:
        raise RerankError("rerank did not write this archive. Save a single array as .npy instead.")
    if int(arrays[key]) > newest:
        raise RerankError(f"it has format version {arrays[key]}. Upgrade rerank to read it.")


def write(lists: Paged, stream: IO[bytes]) -> None:
    save(stream, rerank_version=VERSION, **to_arrays(lists.whole()))


def read(source: Source) -> list[Said]:
    with loading(source.path, source.stream) as loaded:
        check_version(loaded, "rerank_version", VERSION)
        found = ranking_of(loaded)
    known = {key: getattr(found, key) for key in ("collection", "inferred", "numbered", "n_items")}
    said = Said(
        rows=Ragged.of(found.items, found.scores),
        words=found.item_names,
        labels=found.query_names,
        score_kind=found.score_kind,
        stored=known,
        origin=source.origin("npz"),
    )
    return [said]


def read_npy(source: Source) -> list[Said]:
    """Whole numbers are ranked lists, as faiss returns them; other numbers are a matrix."""
    stream, options = source.stream, source.options
    header = npy.read_header(stream, file_size(stream))
    shape, whole = header.shape, header.dtype.kind in "iu"
    if len(shape) != 2 or 0 in shape or header.dtype.kind not in "biuf":
        raise RerankError(f"expected a row of numbers for each query, not {header.dtype} {shape}.")
    least = min(direction.HEAD_ROWS, max(8, _TELLING_CELLS // shape[1]))
    rest = npy.row_blocks(stream, header, least)
    blocks = chain([first := next(rest)], rest)
    head = first[: direction.HEAD_ROWS]
    is_matrix = not whole or "matrix" in kinds_of_whole_rows(head)
    if options.format in get_args(direction.MatrixKind) or (options.format is None and is_matrix):
        matrices.check_size(shape, options.depth)
        allow_repetition(stream)
        matrix = Matrix(head, ((block, None) for block in blocks))
        return [Said(rows=matrix, origin=source.origin(None))]

    limits.check_lists(shape[0], shape[1], 2 * header.dtype.itemsize)
    items, words = validation.numbered(validation.whole_rows(np.concatenate(list(blocks))))
    lists = Ragged.of(items.astype(np.int32, copy=False))
    return [Said(rows=lists, words=words, plain=words is None, origin=source.origin(None))]
