"""Folders of Parquet parts, on one machine."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from pyarrow.parquet import ParquetFile

import rerank
from rerank import Ranking, RerankError
from rerank.formats import parts

pytestmark = pytest.mark.usefixtures("files")

RUN = Ranking.from_dict({"q 1": {"é": 2.5, "007": 2.5, "7": -np.inf}, "q2": {}, "q3": {"7": 1}})
NUMBERS = rerank.Ranking(np.arange(20)[:, None] ^ np.arange(4))
KINDS = {
    "run": RUN,
    "numbers": NUMBERS,
    "distances": Ranking.from_distances(np.random.default_rng(0).random((9, 30)), depth=5),
    "named collection": rerank.read(ROOT / "examples/ink.txt"),
}


@pytest.mark.parametrize("kind", KINDS)
def test_everything_is_kept(kind):
    rerank.write(KINDS[kind], "a.parts")
    found = rerank.read("a.parts")
    assert len(list(Path("a.parts").glob("part-*"))) > 1
    assert np.array_equal(found.items, KINDS[kind].items)
    assert np.array_equal(found.scores, KINDS[kind].scores)
    for key in ("score_kind", "item_names", "query_names", "n_items", "collection", "numbered"):
        assert getattr(found, key) == getattr(KINDS[kind], key), key


def test_other_tools_read_them():
    rerank.write(NUMBERS, "a.parts")
    frame = pd.read_parquet("a.parts")
    assert frame["query"].tolist() == list(range(20))
    assert np.array_equal(np.stack(frame["items"]), NUMBERS.items)


def test_a_folder_of_runs_from_another_tool():
    Path("spark").mkdir()
    Path("spark/_SUCCESS").touch()
    for start in (0, 1):  # a query's records are in both files
        RUN.to_frame()[start::2].to_parquet(f"spark/part-{start}.snappy.parquet")
    assert rerank.read("spark").to_dict() == {q: row for q, row in RUN.to_dict().items() if row}
    with pytest.raises(RerankError, match="a folder without Parquet parts"):
        rerank.read(".")


def test_a_lists_file_names_numbers_and_never_renames():
    rerank.write(NUMBERS, "a.parts")
    names = [f"n{number}" for number in range(20)]
    named = rerank.read("a.parts", lists=names)
    assert named.to_lists()[1] == ["n1", "n0", "n3", "n2"]
    with pytest.raises(RerankError, match="more items than the lists file"):
        rerank.read("a.parts", lists=names[:-1])
    rerank.write(named, "a.parts")
    with pytest.raises(RerankError, match="not as `lists=` does"):
        rerank.read("a.parts", lists=names[::-1])


def test_a_folder_is_replaced_whole_or_not_at_all(monkeypatch):
    rerank.write(NUMBERS, "a.parts")
    rerank.write(RUN, "a.parts")
    assert len(list(Path("a.parts").glob("part-*"))) == 3

    def full_disk(*arguments):
        raise OSError("no space")

    monkeypatch.setattr(parts, "finish", full_disk)
    with pytest.raises(OSError, match="no space"):
        rerank.write(NUMBERS, "a.parts")
    assert rerank.read("a.parts").to_dict() == RUN.to_dict()
    assert [path.name for path in Path().iterdir()] == ["a.parts"]


def test_a_folder_with_other_files_is_never_replaced():
    rerank.write(RUN, "a.parts")
    Path("a.parts/notes.txt").write_text("mine")
    with pytest.raises(RerankError, match="something other than rerank's parts"):
        rerank.write(NUMBERS, "a.parts")
    assert Path("a.parts/notes.txt").read_text() == "mine"


def test_one_parquet_file_is_written_in_row_groups():
    lists = Ranking(np.arange(1100)[:, None] + np.arange(1000), collection=False)
    rerank.write(lists, "a.parquet")
    assert ParquetFile("a.parquet").num_row_groups > 1
    assert np.array_equal(pd.read_parquet("a.parquet")["doc_id"].astype(int), lists.items.flat)


def test_parquet_that_cannot_fit_is_refused_unread(monkeypatch):
    pd.DataFrame({"q_id": np.zeros(10**6, int), "doc_id": 0, "score": 1}).to_parquet("a.parquet")
    monkeypatch.setenv("RERANK_MEMORY", "0.02")
    with pytest.raises(RerankError, match=r"a\.parquet: reading it would need 48\.0 MB"):
        rerank.read("a.parquet")
    monkeypatch.setattr("rerank.limits.UNPACKED_BYTES", 10**6)
    with pytest.raises(RerankError, match=r"would unpack to 24\.0 MB"):
        rerank.read("a.parquet")


def _manifest(**changes):
    path = Path(parts.MANIFEST)
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def _items(rows):
    pd.DataFrame({"query": [2, 3], "items": rows}).to_parquet(PART)


PART = Path("part-000001.parquet")
DAMAGE = {
    "cannot read it": PART.unlink,
    "damaged or cut short": lambda: PART.write_bytes(PART.read_bytes()[:-9]),
    "not those in the manifest": lambda: Path("part-000002.parquet").replace(PART),
    "20 is not an item number": lambda: _items([[2, 20], [3]]),
    "in the list twice": lambda: _items([[2, 2], [3]]),
    "values are missing": lambda: _items([[2, None], [3]]),
    "part-000001.parquet: it is damaged": lambda: _items([["a"], ["b"]]),
    "later format version": lambda: _manifest(rerank_parts_version=2),
    "impossible": lambda: _manifest(n_items=-1),
    "_rerank.json: it is damaged": lambda: _manifest(parts=[{"rows": "x"}]),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_damage_is_named(message, monkeypatch):
    rerank.write(NUMBERS, "a.parts")
    with monkeypatch.context() as inside:
        inside.chdir("a.parts")
        DAMAGE[message]()
    with pytest.raises(RerankError, match=message):
        rerank.read("a.parts")
