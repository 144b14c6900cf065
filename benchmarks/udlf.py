"""UDLF's methods against its own binary, which the environment variable UDLF names."""

import re
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.harness import (
    Comparison,
    Cost,
    Work,
    best_of,
    from_environment,
    in_process,
    rerank_command,
    run,
)
from benchmarks.inputs import CACHE, DEPTH, fashion, fashion_full

# Its defaults, where those of an absent key differ, with the depth of our inputs.
SETTINGS = {
    "cprr": {"L": DEPTH},
    "lhrr": {"L": DEPTH},
    "rfe": {"L": DEPTH, "EMBEDDINGS_PATH": "unused", "CCS_PATH": "unused"},
    "rdpac": {"L": DEPTH // 2, "P": 0.6, "PL": 0.99},
    "bfstree": {"L": DEPTH},
    "reciprocal-graph": {"L": DEPTH},
    "rkgraph": {"L": DEPTH},
    "corgraph": {"L": DEPTH, "K": 25},
    "rlrecom": {"L": DEPTH},
    "rlsim": {},
    "contextrr": {"OPTIMIZATIONS": "TRUE"},
}
FULL_LISTS = ("rlsim", "contextrr")  # UDLF needs them, so rerank gets them too
PATIENCE = 200


def _lists(method: str, count: int) -> Path:
    return fashion_full(count) if method in FULL_LISTS else fashion(count) / "pixels.txt"


def udlf(method: str, count: int, *, whole: bool) -> Cost:
    """The cost of the whole command, or the time that its log gives for the algorithm."""
    name = method.replace("reciprocal-graph", "recknngraph").upper()
    config = {
        "UDL_METHOD": name,
        "SIZE_DATASET": count,
        "INPUT_FILE_FORMAT": "RK",
        "INPUT_FILE": _lists(method, count),
        "INPUT_FILE_LIST": fashion(count) / "lists.txt",
        "EFFECTIVENESS_EVAL": "FALSE",
    } | {f"PARAM_{name}_{key}": value for key, value in SETTINGS[method].items()}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.ini").write_text(
            "".join(f"{key} = {value}\n" for key, value in config.items())
        )

        def once() -> Cost:
            cost, printed = run([from_environment("UDLF")], Path(folder), PATIENCE)
            seconds = re.search(r"Algorithm Execution: ([\d.]+)", printed)
            return cost if whole or not seconds else cost._replace(seconds=float(seconds[1]))

        return best_of(once, least=1)


def rerank_method(path: str, method: str) -> Work:
    import rerank

    ranking = rerank.read(path)
    return lambda: rerank.refine(ranking, method)


def _in_process(method: str, count: int) -> Cost:
    return in_process(rerank_method, _lists(method, count), method)


def _whole(method: str, count: int) -> Cost:
    return rerank_command("refine", _lists(method, count), "-m", method, "-o", CACHE / "out.txt")


def comparisons() -> Iterator[Comparison]:
    for count, target in ((1_400, 1), (5_000, 3)):
        for method in SETTINGS:
            yield Comparison(
                f"{method}: {count:,} items, in process",
                partial(_in_process, method, count),
                {"UDLF": partial(udlf, method, count, whole=False)},
                faster=target,
                group=("UDLF's eleven at 5,000 items", 10) if count == 5_000 else None,
            )
    yield Comparison(
        "auto: 20,000 items, whole command",
        partial(_whole, "auto", 20_000),
        {"UDLF's LHRR": partial(udlf, "lhrr", 20_000, whole=True)},
        faster=5,
    )
    for method in [name for name in SETTINGS if name not in FULL_LISTS]:
        yield Comparison(
            f"{method}: 20,000 items, whole command",
            partial(_whole, method, 20_000),
            {"UDLF": partial(udlf, method, 20_000, whole=True)},
            faster=5,
            leaner=3,
        )
