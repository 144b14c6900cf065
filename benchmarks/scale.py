"""How time and memory grow with the number of items, and time falls with threads.

Usage: python -m benchmarks.scale million|rerankers|fusers|formats|commands|interrupts [NAME ...]
"""

import signal
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from subprocess import DEVNULL, Popen

from benchmarks.harness import Cost, Work, in_process, run
from benchmarks.inputs import CACHE, synthetic

SIZES = 1_000, 20_000, 200_000
COMMANDS = [
    "convert a.txt -o OUT.npz",
    "fuse a.txt b.txt -o OUT.txt",
    "refine a.txt -o OUT.txt",
    "eval a.txt b.txt --classes classes.txt",
    "eval a.txt b.txt",
    "eval a.txt b.txt --metrics rbo,kendall,jaccard@10",
    "report a.txt b.txt --classes classes.txt -o OUT.html",
    "tune a.txt b.txt -m rrf:weights=1,1 --classes classes.txt",
    "knn a.npy --depth 100 -o OUT.txt",
]
Row = tuple[str, list[str], bool]
"""A title, its cells, and whether they meet their targets."""


def _words(line: str) -> list[str]:
    program = str(Path(sys.executable).with_name("rerank"))
    return [program, *(word.replace("OUT", str(CACHE / "out")) for word in line.split())]


def _command(line: str, count: int) -> Cost:
    return run(_words(line), synthetic(count))[0]


def _seconds(costs: list[Cost]) -> list[str]:
    return [f"{cost.seconds:.3g} s" for cost in costs]


def million(names: list[str]) -> Iterator[Row]:
    yield "command", ["100,000 items", "1,000,000", "time grows", "memory grows"], True
    for line in (
        "fuse a.txt b.txt -o OUT.txt",
        "eval a.txt --classes classes.txt",
        "refine a.txt -m cprr -o OUT.txt",
        "refine a.txt -m auto -o OUT.txt",
        "fuse a.txt b.txt -m auto -o OUT.txt",
    ):
        if set(names) <= set(line.split()):
            _, small, large = (_command(line, count) for count in (1_000, 100_000, 1_000_000))
            slower, memory = large.seconds / small.seconds, large.megabytes / small.megabytes
            cells = [f"{c.seconds:.3g} s, {c.megabytes:,.0f} MB" for c in (small, large)]
            met = slower <= 15 and memory <= 10 and large.megabytes <= 6000
            yield f"`{line.split(' -o')[0]}`", [*cells, f"{slower:.1f}×", f"{memory:.1f}×"], met


def method(kind: str, name: str, count: int, threads: int | None) -> Work:
    import numpy as np

    import rerank

    [found] = [method for method in rerank.methods(kind) if method.name == name]

    def prepare(count: int) -> Work:
        folder = synthetic(count)
        a, b = (rerank.read(folder / f"{view}.npz") for view in "ab")
        data = {"features": np.load(folder / "a.npy")} if "features" in found.parameters else {}
        if "scores" in found.needs:
            a = a.with_items(a.items, -np.sort(np.random.default_rng(0).random(a.items.shape)))
        if kind == "reranker":
            return lambda: rerank.refine(a, name, **data)
        return lambda: rerank.fuse([a, b], name, **data)

    prepare(1_000)()  # compiles
    return rerank.threads(threads)(prepare(count))


def _methods(kind: str, names: list[str]) -> Iterator[Row]:
    import rerank

    has_targets = kind == "reranker"
    headings = ["1,000 items", "20,000", "200,000", "time grows"]
    yield kind, headings + ["two threads"] * has_targets, True
    for found in rerank.methods(kind):
        if found.fit is None and (found.name in names or not names):
            timed = partial(in_process, method, kind, found.name, least=1)
            costs = [timed(count, None) for count in SIZES]
            growth = costs[2].seconds / costs[1].seconds
            cells, met = [*_seconds(costs), f"{growth:.1f}×"], True
            if has_targets:
                # In turns, so that a slow spell of the machine falls on both.
                turns = [timed(20_000, threads).seconds for threads in (1, 2) * 3]
                gain = min(turns[::2]) / min(turns[1::2])
                cells.append(f"{gain:.2f}×")
                met = growth <= 15 and (gain >= 1.7 or costs[1].seconds < 1)
            yield f"`{found.name}`", cells, met


def convert(name: str, count: int, writing: bool) -> Work:
    import rerank

    ranking, path = rerank.read(synthetic(count) / "a.npz"), CACHE / f"out.{name}"
    if name in ("named", "trec", "submission", "json"):
        ranking = rerank.Ranking(ranking.items, item_names=[f"{i}.png" for i in range(count)])
    rerank.write(ranking, path, name)
    return (lambda: rerank.write(ranking, path, name)) if writing else lambda: rerank.read(path)


def formats(names: list[str]) -> Iterator[Row]:
    yield "format", ["1,000 items", "20,000", "200,000"], True
    for name in names or ["numeric", "named", "submission", "trec", "json", "npz", "parquet"]:
        for writing in (False, True):
            costs = [in_process(convert, name, count, writing, least=1) for count in SIZES]
            yield f"{'write' if writing else 'read'} `{name}`", _seconds(costs), True


def commands(names: list[str]) -> Iterator[Row]:
    yield "command", ["1,000 items", "20,000", "200,000"], True
    for line in COMMANDS:
        if set(names) <= set(line.split()):
            _, *costs = (_command(line, count) for count in (1_000, *SIZES))
            yield f"`{line.split(' -o')[0]}`", _seconds(costs), True


def interrupts(names: list[str]) -> Iterator[Row]:
    """Ctrl-C at some moments of each command, on a million items."""

    def delay(line: str, moment: float) -> float:
        process = Popen(_words(line), cwd=synthetic(1_000_000), stdout=DEVNULL, stderr=DEVNULL)
        time.sleep(moment)
        process.send_signal(signal.SIGINT)
        start = time.perf_counter()
        process.wait()
        return time.perf_counter() - start

    yield "command", ["longest wait"], True
    for line in COMMANDS:
        if set(names) <= set(line.split()):
            longest = max(delay(line, moment) for moment in (1, 4, 14))
            yield f"`{line.split(' -o')[0]}`", [f"{longest:.2f} s"], longest <= 2


PARTS = {
    "million": million,
    "rerankers": lambda names: _methods("reranker", names),
    "fusers": lambda names: _methods("fuser", names),
    "formats": formats,
    "commands": commands,
    "interrupts": interrupts,
}


def main(part: str, *names: str) -> int:
    missed = False
    for number, (title, cells, met) in enumerate(PARTS[part](list(names))):
        print(f"| {title} | {' | '.join(cells)} |{'' if met else ' MISSED'}", flush=True)
        if number == 0:
            print("|---" * (len(cells) + 1) + "|")
        missed |= not met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
