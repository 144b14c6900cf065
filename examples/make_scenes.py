"""Make a small text-to-image data set in the contest's layout, with no download.

Each scene is synthetic: a few coloured things in a place. Its description mentions most of that in
varying words, its tags list the things, and its features are a noisy sum of all that it shows.

Usage: python examples/make_scenes.py FOLDER
"""

import sys
from pathlib import Path

import numpy as np

THINGS = {
    "animal:dog": ["dog", "puppy", "dogs"],
    "animal:cat": ["cat", "kitten"],
    "animal:horse": ["horse", "pony", "horses"],
    "animal:bird": ["bird", "gull"],
    "vehicle:bus": ["bus", "coach", "buses"],
    "vehicle:boat": ["boat", "ferry"],
    "vehicle:bicycle": ["bicycle", "bike"],
    "sports:kite": ["kite", "kites"],
    "sports:frisbee": ["frisbee", "disc"],
    "outdoor:stop sign": ["stop sign", "sign"],
    "outdoor:bench": ["bench", "seat"],
    "accessory:umbrella": ["umbrella", "parasol"],
}
COLOURS = ["red", "blue", "green", "white", "black", "yellow"]
PLACES = ["beach", "street", "park", "field", "harbour", "garden", "bridge", "market"]
SIZES = {"train": 400, "test": 100}
WIDTH = 64


def make(root: Path) -> None:
    random = np.random.default_rng(0)
    looks = {part: random.normal(size=WIDTH) for part in [*THINGS, *COLOURS, *PLACES]}
    for split, size in SIZES.items():
        texts, tags, features = (
            root / f"{part}_{split}" for part in ("descriptions", "tags", "features")
        )
        for folder in (texts, tags, features):
            folder.mkdir(parents=True, exist_ok=True)
        rows = []
        for number in range(size):
            things = random.choice(list(THINGS), random.integers(1, 4), replace=False)
            colours, place = random.choice(COLOURS, len(things)), random.choice(PLACES)
            lines = [
                f"A {colours[i]} {random.choice(THINGS[things[i]])} at the {place}.\n"
                for i in random.integers(len(things), size=3)
            ]
            (texts / f"{number}.txt").write_text("".join(lines))
            (tags / f"{number}.txt").write_text("".join(f"{thing}\n" for thing in things))
            vector = sum(looks[part] for part in [*things, *colours, place]) + random.normal(
                0, 2, WIDTH
            )
            rows.append(
                f"images_{split}/{number}.jpg," + ",".join(f"{v:.3f}" for v in vector) + "\n"
            )
        (features / f"features_{split}.csv").write_text("".join(random.permutation(rows)))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    make(Path(sys.argv[1]))
