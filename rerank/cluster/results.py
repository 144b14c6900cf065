"""Putting together what the workers make: in a folder of parts, or here."""

import re
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from rerank.cluster.jobs import Maker
from rerank.cluster.sources import Stored, check_visible
from rerank.cluster.workers import Job
from rerank.formats import parts
from rerank.formats.streams import PathLike
from rerank.kernels.types import PADDING
from rerank.ranking import Ranking
from rerank.ranking.excerpt import whole

Notes = tuple[str, ...]


def deliver(job: Job[Maker], output: PathLike | None, **context: Any) -> Ranking | Stored:
    """Run a job's pieces. `context` goes to each one's `rows`."""
    blocks = job.ask(lambda maker: maker.blocks())
    if output is None:
        return _gather(job, blocks, context)
    with parts.staging(output) as folder:
        done = job.map(partial(_write, folder, context), list(enumerate(blocks)))
        written = [part for part, _ in done]
        job.ask(lambda maker: parts.finish(folder, maker.outline, written))
    return Stored(output, notes=_merged(notes for _, notes in done))


def _write(
    folder: Path, context: dict[str, Any], maker: Maker, numbered: tuple[int, slice]
) -> tuple[parts.Part, Notes]:
    check_visible(folder)
    number, block = numbered
    lists = maker.rows(block, **context)
    return parts.write_part(folder, number, block.start, lists), lists.notes


def _bare(context: dict[str, Any], maker: Maker, block: slice) -> Ranking:
    """A piece without the names, which need to travel only once."""
    lists = maker.rows(block, **context)
    return whole(lists).replace(item_names=None, query_names=None, products={})


def _gather(job: Job[Maker], blocks: list[slice], context: dict[str, Any]) -> Ranking:
    pieces = job.map(partial(_bare, context), blocks)
    outline = job.ask(lambda maker: maker.outline)
    items = np.full((len(outline), max(piece.depth for piece in pieces)), PADDING, np.int32)
    # A method is not run on a piece of empty lists, which therefore says nothing about scores.
    typical = next((piece for piece in pieces if piece.lengths.any()), pieces[0])
    scores = None if typical.scores is None else np.full(items.shape, -np.inf)
    for block, piece in zip(blocks, pieces, strict=True):
        items[block, : piece.depth] = piece.items
        if scores is not None and piece.scores is not None:
            scores[block, : piece.depth] = piece.scores
    notes = _merged(piece.notes for piece in pieces)
    return outline.replace(items=items, scores=scores, score_kind=typical.score_kind, notes=notes)


def _merged(notes: Iterable[Notes]) -> Notes:
    """Each note once. Of those that differ only in their figures, the one with the greatest."""

    def figures(note: str) -> list[int]:
        return [int(figure.replace(",", "")) for figure in re.findall(r"\d[\d,]*", note)]

    kinds: dict[str, list[str]] = {}
    for note in (note for piece in notes for note in piece):
        kinds.setdefault(re.sub(r"\d[\d,]*", "", note), []).append(note)
    return tuple(max(same, key=figures) for same in kinds.values())
