"""Save the example collection's digits as images, for `rerank report --images`.

Usage: python examples/draw_digits.py FOLDER    (needs scikit-learn)
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.datasets import load_digits


def draw(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    names = Path(__file__).with_name("lists.txt").read_text().split()
    for name, ink in zip(names, load_digits().images, strict=False):
        shades = np.pad(255 - ink * 255 / 16, 1, constant_values=255)
        Image.fromarray(shades.astype(np.uint8)).save(folder / f"{name}.png")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    draw(Path(sys.argv[1]))
