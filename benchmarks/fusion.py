"""Fusion, against ranx and rankops."""

import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Comparison, Cost, Work, command, in_process, require, rerank_command
from benchmarks.inputs import CACHE, data, fashion, robust03

RANX_SCRIPT = """
import sys, ranx
runs = [ranx.Run.from_file(path, kind="gz") for path in sys.argv[2:]]
ranx.fuse(runs, norm=None, method="rrf").save(sys.argv[1], kind="trec")
"""


def _views(folder: str) -> list:
    import rerank

    return [rerank.read(Path(folder) / f"{view}.npz") for view in ("pixels", "pooled")]


def rerank_rrf(folder: str) -> Work:
    import rerank

    rankings = _views(folder)
    return lambda: rerank.fuse(rankings, "rrf", depth="all")


def ranx_rrf(folder: str) -> Work:
    import ranx

    ranx.fuse([ranx.Run({"q": {"d": 1.0}})] * 2, norm=None, method="rrf")  # compiles
    runs = [ranx.Run(ranking.to_dict()) for ranking in _views(folder)]
    return lambda: ranx.fuse(runs, norm=None, method="rrf")


def rankops_rrf(folder: str) -> Work:
    import rankops

    a, b = ([list(row.items()) for row in r.to_dict().values()] for r in _views(folder))
    return lambda: [rankops.rrf(*pair) for pair in zip(a, b, strict=True)]


def comparisons() -> Iterator[Comparison]:
    def ranx_command() -> Cost:
        require("ranx")
        return command(sys.executable, "-c", RANX_SCRIPT, CACHE / "out.trec", *robust03())

    yield Comparison(
        "fuse: ten robust03 runs to a file, whole command",
        lambda: rerank_command("fuse", *robust03(), "-o", CACHE / "out.trec"),
        {"ranx": ranx_command},
        faster=15,
        leaner=3,
    )
    yield Comparison(
        "fuse: six items, whole command",
        lambda: rerank_command(
            "fuse", data("six/named.txt"), data("six/numeric.txt"), "--lists", data("six/lists.txt")
        ),
        {"import numpy": lambda: command(sys.executable, "-c", "import numpy")},
        faster=1 / 4,
    )
    yield Comparison(
        "rrf: two inputs of 20,000 × 400, in process",
        lambda: in_process(rerank_rrf, fashion(20_000)),
        {
            "ranx": lambda: in_process(ranx_rrf, fashion(20_000), needs="ranx", least=1),
            "rankops": lambda: in_process(rankops_rrf, fashion(20_000), needs="rankops"),
        },
        faster=20,
    )
