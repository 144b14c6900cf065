"""What a source says, before anything is made of it. Readers and constructors all give this."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from rerank.errors import RerankError, RowError
from rerank.kernels.blocks import BLOCK_CELLS
from rerank.kernels.rows import Growing
from rerank.kernels.types import PADDING, Array, Floats, Ints
from rerank.ranking import columns, validation
from rerank.ranking.names import Names, as_names, distinct
from rerank.ranking.origin import Origin
from rerank.ranking.ragged import Ragged
from rerank.ranking.vocabulary import Vocabulary

ScoreKind = Literal["distance", "similarity", "other"]


class Matrix(NamedTuple):
    """A value for each query and item: its first rows, then all rows in blocks, with any labels."""

    head: Array
    blocks: Iterable[tuple[Array, Names | None]]


@dataclass(frozen=True, kw_only=True)
class Said:
    """The rows, ids, labels and scores of one input.

    Attributes:
        rows: A list for each query in the source's order, or a matrix.
        words: What the entries, or a matrix's columns, stand for. None if they are numbers.
        labels: Each row's id.
        ranks: Each entry's value in a rank column.
        score_kind: What the scores are said to be. Distances are negated already.
        sorted: Whether the lists are best first. If not, their scores or ranks order them.
        plain: Whether entries are bare text, which may be names or item numbers.
        records: Where each entry stood in the source, if it has a row for each entry.
        gap: The line of a blank one amid plain lists, which may be an empty list.
        stored: What one of rerank's own files knows besides, as arguments of `Ranking`.
        origin: The source, and what its reader knows of it.
    """

    rows: Ragged | Matrix
    words: Names | None = None
    labels: Names | None = None
    ranks: Floats | None = None
    score_kind: ScoreKind = "other"
    sorted: bool = True
    plain: bool = False
    records: Ints | range | None = None
    gap: int | None = None
    stored: Mapping[str, Any] = field(default_factory=dict)
    origin: Origin = field(default_factory=Origin)

    def fault(self, entry: int | np.intp, cause: str) -> RowError:
        """An error at the row of the source that holds an entry."""
        if self.records is not None:
            return RowError(self.records[entry], cause)
        return RowError(self.rows.row_of(entry) if isinstance(self.rows, Ragged) else 0, cause)


def ids_and_scores(hits: Any) -> tuple[list[Any], list[Any] | None]:
    """One query's results: ids, `(id, score)` pairs, or `{id: score}`. -1 may pad a list."""
    if hasattr(hits, "to_dict") and np.asarray(hits).dtype.kind == "f":  # a pandas Series of scores
        hits = hits.to_dict()
    if isinstance(hits, Mapping):
        return list(hits), list(hits.values())
    if isinstance(hits, str | bytes | set | frozenset) or not isinstance(hits, Iterable):
        raise RerankError(
            f"expected a query's ids in order, or their scores, not {hits!r:.40}. "
            "Give [id, ...] or {id: score} for each query."
        )
    hits = hits.tolist() if hasattr(hits, "tolist") else list(hits)
    while hits and isinstance(hits[-1], int | np.integer) and hits[-1] == PADDING:
        hits.pop()
    if hits and all(map(_is_pair, hits)):
        return [hit[0] for hit in hits], [hit[1] for hit in hits]
    if any(isinstance(hit, float) and hit % 1 > 0 for hit in hits[:8]):
        raise RerankError(
            "a list holds fractions, which are no ids. Save a matrix as .npy or text."
        )
    return hits, None


def _is_pair(hit: Any) -> bool:
    """A tuple of two whole numbers may be an id, such as a document and its page."""
    if not isinstance(hit, tuple | list) or len(hit) != 2:
        return False
    whole = isinstance(hit[1], int | np.integer)
    return isinstance(hit[1], float | np.floating | None) or (whole and isinstance(hit, list))


def from_hits(rows: Iterable[tuple[Any, Any]], *, by_id: bool = True) -> Said:
    """From each query's id and its results. Without `by_id`, queries are known by position."""
    queries, lengths, kinds = list[Any](), list[int](), set[str]()
    items, scores = Vocabulary(), Growing(float)

    def batches() -> Iterator[tuple[list[Any], list[Any]]]:
        ids, values = list[Any](), list[Any]()
        for query, hits in rows:
            own_ids, own_scores = ids_and_scores(hits)
            queries.append(query)
            lengths.append(len(own_ids))
            if own_ids or own_scores is not None:
                kinds.add("ids" if own_scores is None else type(hits).__name__)
            ids += own_ids
            values += own_scores or ()
            if len(ids) > BLOCK_CELLS:
                yield ids, values
                ids, values = [], []
        yield ids, values

    for ids, values in batches():
        items.add(as_names(ids))
        scores.add(validation.score_list(values))
    if "ids" in kinds and len(kinds) > 1:
        raise RerankError("some queries' results have scores, and some have none. Choose one way.")
    if by_id and len(queries) < 20 and columns.names_a_table(as_names(queries).to_pylist()):
        raise RerankError(
            "its keys are a table's columns, not queries. Save the table as CSV or Parquet, or "
            "give it to Ranking.from_frame."
        )
    words, entries = items.finish()
    scored = bool(kinds - {"ids"})
    lists = Ragged(entries, np.array(lengths, int), scores.view() if scored else None)
    # Pairs come in an order, which serves as a rank column does. A dict's order says nothing.
    ranks = np.arange(len(entries), dtype=float) if kinds & {"list", "tuple"} else None
    labels = distinct(queries) if by_id else None
    return Said(rows=lists, words=words, labels=labels, ranks=ranks, sorted=not scored)
