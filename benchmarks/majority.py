"""The majority methods, RRA, DIBRA and outranking, against pyflagr and ranx.

pyflagr reads and writes CSV files whatever it is given, so its times include that.
"""

import importlib
import os
import tempfile
import threading
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from benchmarks.harness import Comparison, Cost, Work, in_process, require
from benchmarks.inputs import CACHE, large_runs, robust03

PATIENCE = 120
FLAGR = {
    "condorcet": "Majoritarian.CondorcetWinners",
    "copeland": "Majoritarian.CopelandWinners",
    "kemeny": "Kemeny.KemenyOptimal",
    **{f"mc{n}": f"MarkovChains.MC{n}" for n in range(1, 5)},
    "rra": "RRA.RRA",
    "dibra": "Weighted.DIBRA",
    "outranking": "Majoritarian.OutrankingApproach",
}
SHALLOW, DEEP, LARGE = "robust03 at depth 50", "robust03", "7,000 × 1,000 × 3"


def flagr(method: str) -> Any:
    module, name = FLAGR[method].split(".")
    return getattr(importlib.import_module(f"pyflagr.{module}"), name)(eval_pts=10)


def write_flagr_input(rankings: Sequence[Any], path: Path) -> None:
    """Lines of query, voter, item, rank, score and data set."""
    from pyarrow import Table, csv

    options = csv.WriteOptions(include_header=False, quoting_style="none")
    with path.open("wb") as file:
        for number, ranking in enumerate(rankings):
            frame = ranking.to_frame().assign(voter=f"v{number}", score=0, source="x")
            columns = frame[["query", "voter", "item", "rank", "score", "source"]]
            csv.write_csv(Table.from_pandas(columns, preserve_index=False), file, options)


def _rankings(source: str) -> list:
    import rerank

    rankings = [rerank.read(path) for path in (large_runs() if source == LARGE else robust03())]
    if source == SHALLOW:  # as if read from shorter files, without the ids that were cut
        return [rerank.Ranking.from_dict(ranking.cut(50).to_dict()) for ranking in rankings]
    return rankings


def rerank_fuse(method: str, source: str) -> Work:
    import rerank

    rankings = _rankings(source)
    return lambda: rerank.fuse(rankings, method, depth="all")


def flagr_input(source: str, path: str) -> Work:
    write_flagr_input(_rankings(source), Path(f"{path}.part"))
    Path(f"{path}.part").rename(path)
    return lambda: None


def flagr_fuse(method: str, path: str, folder: str, patience: float) -> Work:
    def give_up() -> None:
        print("seconds:", patience, flush=True)
        os._exit(0)  # nothing else interrupts a call into C

    def work() -> None:
        timer = threading.Timer(patience, give_up)
        timer.start()
        flagr(method).aggregate(path, out_dir=folder)
        timer.cancel()

    flagr(method)  # imports
    return work


def ranx_condorcet(source: str) -> Work:
    import ranx

    ranx.fuse([ranx.Run({"q": {"d": 1.0}})] * 2, norm=None, method="condorcet")  # compiles
    runs = [ranx.Run(ranking.to_dict()) for ranking in _rankings(source)]
    return lambda: ranx.fuse(runs, norm=None, method="condorcet")


def _flagr_cost(method: str, source: str, patience: float) -> Cost:
    require("pyflagr")
    path = CACHE / f"flagr-{[SHALLOW, DEEP, LARGE].index(source)}.csv"
    if not path.exists():
        in_process(flagr_input, source, path)
    with tempfile.TemporaryDirectory() as folder:
        return in_process(flagr_fuse, method, path, folder, patience, least=1)


def _comparison(method: str, source: str, target: float) -> Comparison:
    @cache
    def ours() -> Cost:
        (large_runs if source == LARGE else robust03)()  # made, or found absent, in this process
        return in_process(rerank_fuse, method, source)

    # These would take minutes, or for ever: stop them at twice the target, for a lower bound.
    slow = source == LARGE or method == "kemeny" or (method, source) == ("outranking", DEEP)

    def peer() -> Cost:
        seconds = ours().seconds
        patience = min(PATIENCE, 2 * target * seconds) if slow else PATIENCE
        return _flagr_cost(method, source, patience)

    peers = {"pyflagr, at least" if slow else "pyflagr": peer} if method in FLAGR else {}
    if method == "condorcet":
        peers["ranx"] = lambda: in_process(ranx_condorcet, SHALLOW, needs="ranx", least=1)
    return Comparison(f"{method}: {source}, in process", ours, peers, faster=target)


def comparisons() -> Iterator[Comparison]:
    for method in ("condorcet", "copeland", "schulze", "kemeny", "mc1", "mc2", "mc3", "mc4"):
        yield _comparison(method, SHALLOW, 3)
    for source in (DEEP, LARGE):
        for method in ("rra", "dibra", "outranking"):
            yield _comparison(method, source, 10)
