"""What released versions stored opens, whole, in this one.

Version 0.1.0 wrote the files in released/, from random vectors. For each, expected.json has the
lists and scores that it gave then. Never write them again: add files for a new format version.
"""

import json

import pytest
from conftest import ROOT

import rerank

FOLDER = ROOT / "tests/released"
EXPECTED = json.loads((FOLDER / "expected.json").read_text("utf-8"))


def assert_as_then(ranking, name):
    found = ranking.to_dict()
    assert list(found) == list(EXPECTED[name])
    for query, scores in EXPECTED[name].items():
        assert list(found[query]) == list(scores)
        assert found[query] == pytest.approx(scores)


@pytest.mark.parametrize(
    ("name", "collection"), [("a.npz", True), ("b.parts", True), ("queries.npz", False)]
)
def test_rankings(name, collection):
    ranking = rerank.read(FOLDER / name)
    assert_as_then(ranking, name)
    assert (ranking.collection, ranking.score_kind) == (collection, "distance")


def test_an_index_answers_as_it_did():
    index = rerank.GalleryIndex.load(FOLDER / "index.npz")
    assert_as_then(index.query(rerank.read(FOLDER / "queries.npz")), "index.npz")


def test_a_model_fuses_as_it_did(files, cli):
    cli("fuse -o out.npz", FOLDER / "a.npz", FOLDER / "b.parts", "--model", FOLDER / "model.json")
    assert_as_then(rerank.read("out.npz"), "model.json")
