"""Run rerank and its peers side by side, and print the ratios against the targets."""

import argparse
import compileall
import importlib
import importlib.util
import statistics
import sys

from benchmarks.harness import Absent, Comparison, Cost
from benchmarks.inputs import CACHE

SUITES = [
    "fusion",
    "search_runs",
    "majority",
    "matching",
    "neighbours",
    "plugins",
    "text_to_image",
    "udlf",
]


def _ratio(value: float, target: float | None) -> str:
    if target is None:
        return f"{value:.3g}×"
    return f"{value:.3g}× (target {target:.3g}{'' if value >= target else ', MISSED'})"


def _shown(cost: Cost) -> str:
    return f"{cost.seconds:.3g} s, {cost.megabytes:,.0f} MB"


def compare(comparison: Comparison, groups: dict[tuple[str, float], list[float]]) -> str:
    """One row of the table. Ratios are to the fastest of the peers that are present."""
    peers = {}
    for name, contender in comparison.peers.items():
        try:
            peers[name] = contender()
        except Absent as reason:
            print(f"skipping {name}: {reason}", file=sys.stderr)
    try:
        ours = comparison.ours()
    except Absent as reason:
        return f"| {comparison.title} | skipped: {reason} | | | |"
    if not peers:
        return f"| {comparison.title} | {_shown(ours)} | none present | | |"
    best = min(peers.values())
    if comparison.group:
        groups.setdefault(comparison.group, []).append(best.seconds / ours.seconds)
    cells = [
        comparison.title,
        _shown(ours),
        "; ".join(f"{name} {_shown(cost)}" for name, cost in peers.items()),
        _ratio(best.seconds / ours.seconds, comparison.faster),
        _ratio(best.megabytes / ours.megabytes, comparison.leaner),
    ]
    return f"| {' | '.join(cells)} |"


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the comparisons with these in the title")
    words = parser.parse_args().words
    CACHE.mkdir(parents=True, exist_ok=True)
    for folder in importlib.util.find_spec("rerank").submodule_search_locations:
        compileall.compile_dir(folder, quiet=1)

    print("| task | rerank | peers | faster | less memory |\n|---|---|---|---|---|")
    missed, groups = False, {}
    for suite in SUITES:
        for comparison in importlib.import_module(f"benchmarks.{suite}").comparisons():
            if all(word in comparison.title for word in words):
                print(row := compare(comparison, groups), flush=True)
                missed |= "MISSED" in row
    for (title, target), ratios in groups.items():
        mean = statistics.geometric_mean(ratios)
        print(f"| {title}: geometric mean of {len(ratios)} | | | {_ratio(mean, target)} | |")
        missed |= mean < target
    return int(missed)


sys.exit(main())
