"""The pretrained encoders. With the extra installed, these download two small models."""

import sys
from pathlib import Path

import numpy as np
import pytest

import rerank
from rerank import Dataset, Examples, Images
from rerank.datasets.encoders import TEXT_ENCODER


def test_without_the_extra_the_message_names_it(files, cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert "no pictures" in cli("knn .", status=2).stderr
    Path("a.png").touch()
    assert "pip install '.[encoders]'" in cli("knn .", status=2).stderr


def test_a_sentence_encoder_knows_words_that_training_lacks():
    pytest.importorskip("sentence_transformers")
    images = Images("abc", features={"f": np.eye(3)})
    examples = Examples(["a dog", "a ship", "a pizza"] * 4, images.take([0, 1, 2] * 4))
    dataset = Dataset(examples, {"x": "puppy", "y": "boat", "z": "pepperoni"}, images)
    assert rerank.rank(dataset, encoder=TEXT_ENCODER, depth=1).to_lists() == [["a"], ["b"], ["c"]]


def test_knn_on_a_folder_of_pictures(files, cli):
    pytest.importorskip("transformers")
    pictures = pytest.importorskip("PIL.Image")
    Path("p/deeper").mkdir(parents=True)
    stripes = np.tile(np.arange(96) // 8 % 2 * 255, (96, 1)).astype(np.uint8)
    noise = np.random.default_rng(0).integers(256, size=(2, 96, 96, 3), dtype=np.uint8)
    for name, pixels in {
        "a.png": stripes,
        "b.JPG": noise[0],
        "c.png": noise[1],
        "deeper/d.png": ~stripes,
    }.items():
        pictures.fromarray(pixels).save(f"p/{name}")
    expected = "a.png deeper/d.png\nb.JPG c.png\nc.png b.JPG\ndeeper/d.png a.png\n"
    assert cli("knn p --depth 2").stdout == expected
    Path("p/broken.png").write_text("no picture")
    assert "broken.png: cannot read" in cli("knn p", status=2).stderr
