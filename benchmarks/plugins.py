"""CPRR as a plugin against the built-in one. Run as a module, it checks every built-in method."""

import sys
from collections.abc import Iterator

from benchmarks.harness import ROOT, Comparison, Work, in_process
from benchmarks.inputs import fashion


def refine(path: str, method: str) -> Work:
    import rerank

    rerank.load_plugins(ROOT / "plugins/short_cprr.py", strict=True)
    ranking = rerank.read(path)
    return lambda: rerank.refine(ranking, method)


def _cprr(count: int) -> Comparison:
    return Comparison(
        f"plugin: CPRR from the toolbox, {count:,} items, in process",
        lambda: in_process(refine, fashion(count) / "pixels.npz", "short-cprr"),
        {"built-in": lambda: in_process(refine, fashion(count) / "pixels.npz", "cprr")},
        faster=1 / 1.5,
    )


def comparisons() -> Iterator[Comparison]:
    yield _cprr(5000)
    yield _cprr(20_000)


def _check_all() -> int:
    """Every check with the default settings, which takes too long for the tests."""
    import rerank
    from rerank.testing import check_plugin

    methods, failed = [method for method in rerank.methods() if method.built_in], 0
    for method in methods:
        [report] = check_plugin(method.name, kind=method.kind)
        print(
            f"{report.title}: {report.findings['time'].text}" if report.passed else report,
            flush=True,
        )
        failed += not report.passed
    print(f"{len(methods) - failed} of {len(methods)} pass")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(_check_all())
