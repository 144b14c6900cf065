"""Checking a source's lists, and putting each best first by its scores or its ranks."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rerank.errors import RerankError
from rerank.kernels.blocks import map_ordered
from rerank.kernels.rows import descending, first_repeat, pad_rows, take_rows
from rerank.kernels.types import PADDING, Floats, Items
from rerank.ranking.names import Names, name_of, take, to_arrow, to_numpy
from rerank.ranking.options import Order
from rerank.ranking.origin import Fact
from rerank.ranking.ragged import Ragged, blocks_of
from rerank.ranking.said import Said, ScoreKind

_CELLS = 1 << 18


def check(said: Said, lists: Ragged, names: Names | None) -> None:
    """Refuse a missing number, an item after padding, and an item twice in a list."""
    for what, values in (("score", lists.scores), ("rank", said.ranks)):
        if values is not None and np.isnan(values.min(initial=0)):
            raise said.fault(np.isnan(values).argmax(), f"the {what} is NaN. Give it a number.")

    if said.stored:  # it was read as a Ranking
        return

    def look(block: slice) -> None:
        items, _ = replace(lists.select(block), scores=None).padded()
        if (late := (items[:, :-1] == PADDING) & (items[:, 1:] != PADDING)).any():
            entry = lists.starts[block.start + late.any(axis=1).argmax()]
            raise said.fault(entry, "-1 is padding, so no item may follow it.")
        if repeat := first_repeat(items):
            row, item = repeat
            entry = lists.starts[block.start + row] + np.flatnonzero(items[row] == item)[1]
            cause = f"{name_of(names, item)!r} is in the list twice. Keep one of them."
            raise said.fault(entry, cause + _other_cure(said))

    list(map_ordered(look, blocks_of(lists.lengths, _CELLS)))


def _other_cure(said: Said) -> str:
    if said.plain and said.words is None:
        return (
            ' For a matrix, give `format="distance"` or `format="similarity"`; if the first '
            "column numbers the rows, `row_labels=True`."
        )
    return "" if said.records is None else " If rows are of several systems, see `columns=`."


def best_first(said: Said, lists: Ragged, order: Order | None) -> tuple[Ragged, ScoreKind, Fact]:
    """The lists in order, what their scores are, and how the order is known."""
    kind, ranks = said.score_kind, said.ranks
    if said.sorted:
        return lists, kind, Fact("order", "the items are listed best first.", True)
    if lists.scores is None:
        assert ranks is not None
        by_rank = _sorted(replace(lists, scores=-ranks), None, None)
        return replace(by_rank, scores=None), kind, Fact("order", "by rank.", True)

    best = "lowest distance" if kind == "distance" else "highest score"
    agree, differ = _agreement(lists, ranks)
    if ranks is not None and order == "rank":
        by_rank = _sorted(replace(lists, scores=-ranks), None, None)
        fact = Fact("order", "by the rank column, as asked.", True)
        if agree and differ:
            return replace(by_rank, scores=None), "other", fact
        if differ:
            lists, kind = replace(lists, scores=-lists.scores), "distance"
        return _sorted(lists, ranks, None), kind, fact

    fact = Fact("order", f"{best} first.", True)
    cure = '`order="rank"` follows the ranks'
    if ranks is None:
        if differ > 2 and not agree and order is None:
            text = f"each list comes worst first, and was turned: {best} first."
            fact = Fact("order", f"{text} If those are distances, see `columns=`.", True, True)
    elif order is None and differ > max(1, 9 * agree):
        raise RerankError(
            "its scores run against its ranks, as distances would. "
            f'{cure}, and `order="score"` the scores.'
        )
    elif order is None and (differ or (not agree and lists.lengths.max() > 2)):
        state = "disagree in places" if differ else "differ where the scores are all tied"
        fact = Fact("order", f"its ranks {state}. The scores decided; {cure}.", True, told=True)
    if said.origin.format == "trec":  # as in trec_eval, ties go by id
        ranks = None
    return _sorted(lists, ranks, said.words), kind, fact


def _agreement(lists: Ragged, ranks: Floats | None) -> tuple[int, int]:
    """How often the next line of a list is worse by score and rank alike, and how often not."""
    assert lists.scores is not None
    scores = lists.scores

    def count(block: slice) -> tuple[Any, Any]:
        entries, within = lists.entries(block), np.ones(lists.lengths[block].sum() + 1, bool)
        within[lists.starts[block] - lists.starts[block.start]] = False
        own, within = scores[entries], within[1:-1]
        falls, rises = (own[1:] < own[:-1]) & within, (own[1:] > own[:-1]) & within
        if ranks is None:
            return np.count_nonzero(falls), np.count_nonzero(rises)
        later, earlier = (steps := np.diff(ranks[entries])) > 0, steps < 0
        agree, differ = (falls & later) | (rises & earlier), (falls & earlier) | (rises & later)
        return np.count_nonzero(agree), np.count_nonzero(differ)

    agree, differ = np.sum(list(map_ordered(count, blocks_of(lists.lengths, _CELLS))), axis=0)
    return int(agree), int(differ)


def _sorted(lists: Ragged, ranks: Floats | None, names: Names | None) -> Ragged:
    """By falling score. Ties go by rank, then by falling id if there are names, or else stay."""
    assert lists.scores is not None
    result = Ragged(np.empty_like(lists.items), lists.lengths, np.empty_like(lists.scores))

    def sort(block: slice) -> None:
        (items, scores), entries = lists.select(block).padded(), lists.entries(block)
        assert scores is not None
        assert result.scores is not None
        places = None if ranks is None else pad_rows(ranks[entries], lists.lengths[block])
        listed = items != PADDING
        if (scores[:, 1:] > scores[:, :-1]).any():
            order = descending(scores)
            items, scores = take_rows(items, order), take_rows(scores, order)
            places = None if places is None else take_rows(places, order)
        items = items.copy()
        _order_ties(items, scores, places, names)
        result.items[entries], result.scores[entries] = items[listed], scores[listed]

    list(map_ordered(sort, blocks_of(lists.lengths, _CELLS)))
    return result


def _order_ties(items: Items, scores: Floats, ranks: Floats | None, names: Names | None) -> None:
    """Sort each stretch of equal scores in place. Strings are slow, so only these are compared."""
    equal = np.zeros(items.shape, bool)
    equal[:, 1:] = (scores[:, 1:] == scores[:, :-1]) & (items[:, 1:] != PADDING)
    follows = equal.reshape(-1)
    cells = np.flatnonzero(follows | np.roll(follows, -1))
    if len(cells) == 0:
        return
    tied = items.reshape(-1)[cells]
    keys = {"stretch": to_arrow(np.cumsum(~follows[cells]))}
    if ranks is not None:
        keys["rank"] = to_arrow(ranks.reshape(-1)[cells])
    if names is not None:
        keys["id"] = take(names, tied)
    how = [(key, "descending" if key == "id" else "ascending") for key in keys]
    items.reshape(-1)[cells] = tied[to_numpy(pc.sort_indices(pa.table(keys), how))]
