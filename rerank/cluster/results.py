"""Putting together what the workers make: in a folder of parts, or here."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from rerank.cluster.jobs import Maker
from rerank.cluster.sources import Stored, check_visible
from rerank.cluster.workers import Job
from rerank.formats import parts
from rerank.formats.streams import PathLike
from rerank.ranking import Ranking
from rerank.ranking.paged import Paged

Notes = tuple[str, ...]


def deliver(job: Job[Maker], output: PathLike | None) -> Ranking | Stored:
    """Run a job's pieces."""
    blocks = job.ask(lambda maker: maker.blocks())
    if output is None:
        return joined(job.ask(lambda maker: maker.outline), job.map(_bare, blocks)).whole()
    with parts.staging(output) as folder:
        done = job.map(partial(_write, folder), list(enumerate(blocks)))
        written = [part for part, _ in done]
        job.ask(lambda maker: parts.finish(folder, maker.outline, written))
    return Stored(output, notes=_merged(notes for _, notes in done))


def _write(folder: Path, maker: Maker, numbered: tuple[int, slice]) -> tuple[parts.Part, Notes]:
    check_visible(folder)
    number, block = numbered
    lists = maker.rows(block)
    return parts.write_part(folder, number, block.start, lists), lists.notes


def _bare(maker: Maker, block: slice) -> Ranking:
    """A piece without the names, which need to travel only once."""
    return maker.rows(block).replace(item_names=None, query_names=None, products={})


def joined(outline: Ranking, pieces: Sequence[Ranking]) -> Paged:
    """Consecutive rows of a result, as one."""
    origin, notes = replace(outline.origin, repeats=None), _merged(one.notes for one in pieces)
    return Paged.of_pieces(outline.replace(origin=origin, notes=notes), pieces)


def _merged(notes: Iterable[Notes]) -> Notes:
    """Each note once. Of those that differ only in their figures, the one with the greatest."""

    def figures(note: str) -> list[int]:
        return [int(figure.replace(",", "")) for figure in re.findall(r"\d[\d,]*", note)]

    kinds: dict[str, list[str]] = {}
    for note in (note for piece in notes for note in piece):
        kinds.setdefault(re.sub(r"\d[\d,]*", "", note), []).append(note)
    return tuple(max(same, key=figures) for same in kinds.values())
