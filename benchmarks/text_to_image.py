"""Text-to-image search, against the contest's usual recipe."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Comparison, Cost, command, require, rerank_command, run
from benchmarks.inputs import CACHE, data

HOLDOUT = 2000


def contest() -> Path:
    if not (CACHE / "cs5785/features_test").exists():
        run([sys.executable, data("cs5785/unpack.py"), CACHE / "cs5785"])
    return CACHE / "cs5785"


def usual_recipe(root: Path) -> None:
    """Partial least squares from 512 principal components of pool5 to 2,000 words."""
    import numpy as np
    import pandas as pd
    from sklearn.cross_decomposition import PLSRegression
    from sklearn.decomposition import PCA
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.preprocessing import normalize

    path = root / "features_train/features_resnet1000intermediate_train.csv"
    table = pd.read_csv(path, header=None, index_col=0)
    images = table.loc[[f"images_train/{n}.jpg" for n in range(len(table))]].to_numpy()
    texts = [(root / f"descriptions_train/{n}.txt").read_text() for n in range(len(table))]
    words = TfidfVectorizer(max_features=2000, stop_words="english").fit(texts[:-HOLDOUT])
    x = PCA(512, random_state=0).fit(images[:-HOLDOUT]).transform(images)
    y = words.transform(texts).toarray()
    predicted = PLSRegression(100).fit(x[:-HOLDOUT], y[:-HOLDOUT]).predict(x[-HOLDOUT:])
    scores = y[-HOLDOUT:] @ normalize(predicted).T
    ranks = (scores >= scores.diagonal()[:, None]).sum(axis=1)
    print("map@20", np.mean((ranks <= 20) / ranks))


def comparisons() -> Iterator[Comparison]:
    def recipe() -> Cost:
        require("sklearn")
        require("pandas")
        return run([sys.executable, "-m", __name__, contest()])[0]

    yield Comparison(
        "rank: cs5785 with a hold-out of 2,000, whole command",
        lambda: rerank_command("rank", contest(), "--holdout", HOLDOUT, "-o", CACHE / "out.csv"),
        {"PLSRegression": recipe},
        faster=3,
    )

    def search(*, cached: bool) -> Cost:
        with tempfile.TemporaryDirectory() as cache:
            program = Path(sys.executable).with_name("rerank")
            line = [
                "env",
                f"RERANK_CACHE={cache}",
                program,
                "search",
                contest(),
                "a dog catches a frisbee",
            ]
            return command(*line) if cached else run(line)[0]

    yield Comparison(
        "search: cs5785, repeated, whole command",
        lambda: search(cached=True),
        {"the first search": lambda: search(cached=False)},
        faster=10,
    )


if __name__ == "__main__":
    usual_recipe(Path(sys.argv[1]))
