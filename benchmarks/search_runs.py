"""Every fuser that ranx or rankops also has, one query at a time, and evaluation.

`python -m benchmarks.search_runs agreement` prints how far each one's scores are from ranx's.
"""

import json
import sys
import time
from collections.abc import Iterator
from functools import cache, partial
from importlib import import_module
from pathlib import Path

from benchmarks.harness import (
    Comparison,
    Cost,
    Work,
    best_of,
    in_process,
    require,
    rerank_command,
    run,
)
from benchmarks.inputs import data, large_runs, robust03

# ranx's name for each of ours, its normalisation, and its parameters; None stands for a model.
# Its Borda count is quadratic in depth and takes minutes, so there rankops alone is timed.
RANX = {
    "rrf": ("rrf", None, {}),
    "combsum": ("sum", "min-max", {}),
    "combmnz": ("mnz", "min-max", {}),
    "combanz": ("anz", "min-max", {}),
    "combmax": ("max", "min-max", {}),
    "combmin": ("min", "min-max", {}),
    "combmed": ("med", "min-max", {}),
    "combgmnz": ("gmnz", "min-max", {"gamma": 0.5}),
    "wmnz": ("wmnz", "min-max", {"weights": None}),
    "isr": ("isr", None, {}),
    "log-isr": ("log_isr", None, {}),
    "logn-isr": ("logn_isr", None, {}),
    "rbc": ("rbc", None, {"phi": 0.95}),
    "posfuse": ("posfuse", None, {"probs": None}),
    "slidefuse": ("slidefuse", None, {"probs": None, "w": 5}),
    "probfuse": ("probfuse", None, {"probs": None}),
    "segfuse": ("segfuse", "min-max", {"probs": None}),
    "mapfuse": ("mapfuse", None, {"map_scores": None}),
    "bayesfuse": ("bayesfuse", None, {"log_odds": None}),
}
NORMS = {"max": "max", "sum": "sum", "z-score": "zmuv", "rank": "rank"}
RANKOPS = ("rrf", "borda", "combsum", "combmnz", "isr")
SIZES = {"robust03": "robust03", "large": "7,000 × 1,000 × 3"}
PATIENCE = 120


def _rankings(size: str) -> list:
    """Tied scores are split, since ranx would order them by chance."""
    import numpy as np

    import rerank

    rankings = map(rerank.read, robust03() if size == "robust03" else large_runs())
    return [r.replace(scores=r.scores - 1e-7 * np.arange(r.depth)) for r in rankings]


def _qrels(size: str) -> Path:
    return (
        data("robust03/qrels.txt") if size == "robust03" else large_runs()[0].with_name("qrels.txt")
    )


def _rerank_work(size: str) -> Iterator[tuple[str, Work]]:
    import rerank

    separate = _rankings(size)
    rankings, qrels = rerank.align(separate), rerank.read_qrels(_qrels(size))
    yield "unaligned", partial(rerank.fuse, separate, depth="all")
    yield "borda", partial(rerank.fuse, rankings, "borda", depth="all")
    for method, (_, _, parameters) in RANX.items():
        trained = None in parameters.values() and method != "wmnz"
        model = rerank.fit(rankings, qrels, method) if trained else None
        yield method, partial(rerank.fuse, rankings, method, depth="all", model=model)


def _ranx_work(size: str) -> Iterator[tuple[str, Work]]:
    import ranx

    def load(size: str) -> list:
        return [ranx.Run(ranking.to_dict()) for ranking in _rankings(size)]

    # Training is not timed, so both sizes use what robust03 teaches, which also compiles ranx.
    small, qrels = load("robust03"), ranx.Qrels.from_file(str(_qrels("robust03")), kind="trec")
    runs = small if size == "robust03" else load(size)
    for ours, (method, norm, parameters) in RANX.items():
        train = getattr(ranx.fusion, f"{method}_train", lambda _, runs: [1.0] * len(runs))
        arguments = (qrels, small[: len(runs)], *[25] * (method == "probfuse"))
        given = {
            key: train(*arguments) if value is None else value for key, value in parameters.items()
        }
        ranx.fuse([ranx.Run({"q": {"d": 1.0}})] * len(runs), norm, method, given)
        yield ours, partial(ranx.fuse, runs, norm, method, given)


def _rankops_work(size: str) -> Iterator[tuple[str, Work]]:
    import rankops

    runs = [ranking.to_dict() for ranking in _rankings(size)]
    queries = [[list(own.pop(query).items()) for own in runs] for query in list(runs[0])]
    for method in RANKOPS:
        yield (
            method,
            partial(lambda fuse: list(map(fuse, queries)), getattr(rankops, f"{method}_multi")),
        )


def _time_all(tool: str, size: str) -> None:
    """One process times all of a tool's fusers, since loading the runs takes longer than any."""
    seconds = {}
    for method, work in {"rerank": _rerank_work, "ranx": _ranx_work, "rankops": _rankops_work}[
        tool
    ](size):
        times = []
        while sum(times) < 1.5 or (size == "robust03" and len(times) < 2):  # the first may compile
            start = time.perf_counter()
            result = work()
            times.append(time.perf_counter() - start)
            del result
        seconds[method] = min(PATIENCE, *times)
    print("seconds:", json.dumps(seconds))


@cache
def _costs(tool: str, size: str) -> dict[str, Cost]:
    require(tool)
    _qrels(size), _qrels("robust03")  # made, or found absent, before the clock starts
    cost, printed = run([sys.executable, "-m", __spec__.name, tool, size])
    seconds = json.loads(printed.rpartition("seconds:")[2].splitlines()[0])
    return {method: cost._replace(seconds=value) for method, value in seconds.items()}


def _cost(tool: str, size: str, method: str) -> Cost:
    return _costs(tool, size)[method]


def one_query(tool: str) -> Work:
    """A thousand requests: two lists of 100 ids in, one list out."""
    a, b = [f"doc{n}" for n in range(100)], [f"doc{n * 7 % 250}" for n in range(100)]
    library = import_module(tool)

    def scored(ids: list[str]) -> dict[str, float]:
        return {name: 1 / rank for rank, name in enumerate(ids, 1)}

    def request() -> list[str]:
        if tool == "rerank":
            return library.fuse_one([a, b])
        if tool == "ranx":
            return list(
                library.fuse([library.Run({"q": scored(ids)}) for ids in (a, b)], None, "rrf")["q"]
            )
        return [name for name, _ in library.rrf(*(list(scored(ids).items()) for ids in (a, b)))]

    request()
    return lambda: [request() for _ in range(1000)]


def comparisons() -> Iterator[Comparison]:
    for size, title in SIZES.items():
        for method in ["unaligned", "borda", *RANX]:
            name = "rrf" if method == "unaligned" else method
            tools = ["ranx"] * (name in RANX) + ["rankops"] * (name in RANKOPS)
            if size == "robust03" or method != "unaligned":  # the large runs have numbers for ids
                yield Comparison(
                    f"{name}{', matching ids too' * (name != method)}: {title}, in process",
                    partial(_cost, "rerank", size, method),
                    {tool: partial(_cost, tool, size, name) for tool in tools},
                    faster=10,
                )
    for peer, target in (("ranx", 10), ("rankops", None)):
        yield Comparison(
            f"fuse_one: 1,000 single queries, against {peer}",
            partial(in_process, one_query, "rerank"),
            {peer: partial(in_process, one_query, peer, needs=peer, least=1)},
            faster=target,
        )

    def ir_measures() -> Cost:
        require("ir_measures")
        line = [sys.executable, "-m", "ir_measures", _qrels("large"), trec(), "AP", "nDCG@10", "RR"]
        return best_of(lambda: run(line)[0], least=1)

    def trec() -> Path:
        return large_runs()[0].with_suffix(".trec")

    yield Comparison(
        "eval: 7,000 × 1,000, whole command",
        lambda: rerank_command(
            "eval", trec(), "--qrels", _qrels("large"), "--metrics", "map,ndcg@10,mrr"
        ),
        {"ir_measures": ir_measures},
        faster=2,
    )


def agreement() -> None:
    import numpy as np
    import ranx

    import rerank

    rankings = _rankings("robust03")
    ours, theirs = dict(_rerank_work("robust03")), dict(_ranx_work("robust03"))
    for norm, name in NORMS.items():
        ours[f"combsum:norm={norm}"] = partial(
            rerank.fuse, rankings, "combsum", norm=norm, depth="all"
        )
        theirs[f"combsum:norm={norm}"] = partial(ranx.fuse, theirs["rrf"].args[0], name, "sum")
    shallow = [ranking.cut(100) for ranking in rankings]
    runs = [ranx.Run(ranking.to_dict()) for ranking in shallow]
    for method, arguments in {
        "borda": (None, "bordafuse"),
        "combsum:norm=borda": ("borda", "sum"),
    }.items():
        ours[method] = partial(rerank.fuse, shallow, method, depth="all")
        theirs[method] = partial(ranx.fuse, runs, *arguments)
    for method, work in theirs.items():
        found, expected = ours[method]().to_dict(), work().to_dict()
        gaps = np.array(
            [score - expected[q][item] for q, row in found.items() for item, score in row.items()]
        )
        print(f"{method}: ours less ranx's from {gaps.min():.2g} to {gaps.max():.2g}", flush=True)


if __name__ == "__main__":
    agreement() if sys.argv[1] == "agreement" else _time_all(*sys.argv[1:])
