"""The report at 20,000 queries: its size, how long it takes to make, and how fast it responds.

Usage: python -m benchmarks.report    (needs Playwright and Chromium, and flowers17's images)
"""

import shutil
import sys
import time
from pathlib import Path

import numpy as np

import rerank
from benchmarks.harness import run
from benchmarks.inputs import CACHE, DEPTH, data

QUERIES, MOST_MEGABYTES = 20_000, 25

# From an edit of the form to the frame that shows its result.
_RESPONSE = """async ([name, value]) => {
  const field = document.querySelector(`[name=${name}]`), start = performance.now();
  field.value = value;
  field.dispatchEvent(new Event("input", { bubbles: true }));
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  return (performance.now() - start) / 1000;
}"""
_EDITS = [("sort", "hurt"), ("metric", "1"), ("search", "1"), ("search", "12"), ("search", "")]


def prepare(folder: Path) -> None:
    """Three views of a collection of photographs, and three runs over a million documents."""
    rng, photographs = (
        np.random.default_rng(0),
        sorted(data("collections/flowers17/images").iterdir()),
    )
    (folder / "images").mkdir(parents=True, exist_ok=True)
    names, labels = [f"{number}.jpg" for number in range(QUERIES)], np.arange(QUERIES) % 200
    for number, name in enumerate(names):
        shutil.copy(photographs[number % len(photographs)], folder / "images" / name)
    documents = [f"document-{number:07}" for number in range(50 * QUERIES)]
    pools = rng.permutation(len(documents)).reshape(QUERIES, -1)
    for view in "abc":
        vectors = rng.normal(size=(200, 16))[labels] + rng.normal(size=(QUERIES, 16))
        rerank.write(
            rerank.knn(rerank.Features(vectors, names), depth=DEPTH), folder / f"{view}.npz"
        )
        found = rng.permuted(pools, axis=1)
        ranking = rerank.Ranking(found, query_names=range(QUERIES), item_names=documents)
        rerank.write(ranking, folder / f"{view}.run")
    relevant = np.take(documents, pools[:, :5]).ravel()
    qrels = rerank.Qrels(np.arange(QUERIES).repeat(5), relevant, np.ones(len(relevant)))
    rerank.write_qrels(qrels, folder / "qrels.txt")
    rerank.write_classes(rerank.Classes(names, labels), folder / "classes.txt")


def in_browser(path: Path) -> tuple[float, float]:
    """The seconds to open a page, and the median of those to sort or search it."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        start = time.perf_counter()
        page.goto(path.as_uri())
        page.wait_for_selector(".card")
        opening = time.perf_counter() - start
        return opening, float(np.median([page.evaluate(_RESPONSE, edit) for edit in _EDITS * 3]))


def main() -> int:
    folder = CACHE / "report"
    if not (folder / "classes.txt").exists():
        run([sys.executable, "-c", f"from benchmarks.report import *; prepare(Path(r'{folder}'))"])
    cases = {
        "names": "a.npz b.npz c.npz --classes classes.txt",
        "20,000 photographs": "a.npz b.npz c.npz --classes classes.txt --images images",
        "runs over a million documents": "a.run b.run c.run --qrels qrels.txt",
    }
    print(
        "| three inputs | size | made in | opens in | sorts or searches in |\n|---|---|---|---|---|"
    )
    missed = False
    for title, arguments in cases.items():
        page = folder / "report.html"
        command = [sys.executable, "-m", "rerank", "report", *arguments.split(), "-o", page]
        cost, notes = run(command, folder)
        megabytes, (opening, response) = page.stat().st_size / 1e6, in_browser(page)
        met = megabytes < MOST_MEGABYTES
        missed |= not met
        cells = (
            f"{megabytes:.1f} MB",
            f"{cost.seconds:.1f} s",
            f"{opening:.1f} s",
            f"{response:.2f} s",
        )
        print(f"| {title} | {' | '.join(cells)}{'' if met else ', MISSED'} |", flush=True)
        print(notes, end="", file=sys.stderr)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
