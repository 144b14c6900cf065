import csv
import gzip
import json
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
from samples import ITEMS, NAMES, SIX, collection, ragged, random_run

import rerank
from rerank import Answers, Qrels, Ranking, RerankError
from rerank.formats.streams import writing
from rerank.ranking.options import Format

FORMATS = [format for format in get_args(Format) if format != "list"]


@pytest.mark.parametrize("source", ["named", "numeric", "distance"])
@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("path", ["out", "out.gz"])
def test_a_round_trip_keeps_order_and_ids(six, source, format, path):
    ranking = rerank.read(f"{source}.txt", lists="lists.txt")
    rerank.write(ranking, path, format)
    back = rerank.read(path, lists="lists.txt")
    assert (back.origin.format, back.collection) == (format, True)
    assert back.to_lists() == ranking.to_lists()
    assert back.query_names.to_pylist() == NAMES


@pytest.mark.parametrize("format", ["named", "numeric"])
def test_udlf_files_come_back_byte_for_byte(six, format):
    rerank.write(Ranking(ITEMS, item_names=NAMES), "out.gz", format)
    assert gzip.decompress(Path("out.gz").read_bytes()).decode() == SIX[format]


@pytest.mark.parametrize("format", ["distance", "similarity", "trec", "json", "parquet", "npz"])
@pytest.mark.parametrize("seed", range(4))
def test_tied_close_and_infinite_scores_keep_their_order(files, format, seed):
    rng = np.random.default_rng(seed)
    items = ragged(collection(seed, depth=15), seed).items
    values = [1.000000001, 1.000000002, 0.0, -1e-300, 3.0, -2.5] + [np.inf, -np.inf] * (seed % 2)
    ranking = Ranking(items, -np.sort(-rng.choice(values, items.shape)))
    rerank.write(ranking, "out", format)
    back = rerank.read("out", format=format).to_lists()
    for before, after in zip(ranking.to_lists(), back, strict=True):
        assert after[: len(before)] == before


@pytest.mark.parametrize("seed", range(10))
def test_a_run_keeps_its_order_for_a_float32_reader(files, seed):
    rng = np.random.default_rng(seed)
    fused = rerank.fuse([Ranking.from_dict(random_run(rng)) for _ in range(2)], k=1e7)
    rerank.write(fused, "out.trec")
    records = [line.split() for line in Path("out.trec").read_text().splitlines()]
    for query, expected in fused.to_dict().items():
        own = [(np.float32(r[4]), r[2]) for r in records if r[0] == query]
        assert [document for _, document in sorted(own, reverse=True)] == list(expected)


def test_scores_change_only_where_they_must(files):
    run = {
        "keeps": {"b": 1.000000002, "a": 1.000000001},
        "falls": {"a": 1.000000002, "b": 1.000000001},
    }
    rerank.write(Ranking.from_dict(run), "out.trec")
    assert rerank.read("out.trec").to_dict() == run | {
        "falls": {"a": 1.000000002, "b": float(np.nextafter(np.float32(1), np.float32(0)))}
    }


def test_a_matrix_of_ranks_is_never_taken_for_lists(files):
    rerank.write(Ranking([[2, 0, 1], [1, 2, 0]]), "out", "distance")
    assert Path("out").read_text() == "1.0 2.0 0.0\n2.0 0.0 1.0\n"


def test_a_first_row_of_ranks_in_order_is_no_header(files):
    items = [[0, 1, 2], [1, 0, 2], [2, 0, 1], [2, 1, 0]]
    rerank.write(Ranking(items), "out", "distance")
    assert rerank.read("out", format="distance").items.tolist() == items


def test_names_stay_text_in_a_spreadsheet(files):
    lists = {"=1+1": ["@x", "b"], 'a, "b"': ["+cmd|x"], "'=2": ["-5"], "q": []}
    rerank.write(Ranking.from_lists(lists), "out.csv")
    rows = list(csv.reader(Path("out.csv").read_text().splitlines()))
    assert rows[1:] == [["'=1+1", "'@x b"], ['a, "b"', "'+cmd|x"], ["''=2", "-5"], ["q", ""]]
    assert {q: list(row) for q, row in rerank.read("out.csv").to_dict().items()} == lists


@pytest.mark.parametrize(
    ("ranking", "format", "cause"),
    [
        (Ranking.from_lists([["a b", "c"]]), "named", "holds a space"),
        (Ranking.from_lists({"a b": ["c"]}), "trec", "holds a space"),
        (Ranking.from_lists([["#a", "c"]]), "named", "comment"),
        (Ranking.from_lists([["a"], [], ["b"]]), "named", "no results"),
        (Ranking.from_lists([["a", "b"]]), "numeric", "`lists=`"),
        (Ranking([[0, 1]]), "named", "`lists=`"),
        (Ranking.from_lists([["a,b"], ["c"]]), "named", "split at its comma"),
        (Ranking.from_lists({"1": ["a"], "my_id": ["a"]}), "submission", "second header"),
        (Ranking.from_lists([["8", ";"]]), "named", "split at its comma"),
        (Ranking.from_lists({"q": []}), "parquet", "no results"),
        (Ranking([[0, 1]]), "trek", "Did you mean 'trec'"),
    ],
)
def test_what_would_not_read_back_is_refused(files, ranking, format, cause):
    files(out="precious")
    with pytest.raises(RerankError, match=cause):
        rerank.write(ranking, "out.txt", format)
    assert [path.read_text() for path in Path().iterdir()] == ["precious"]


def test_a_failure_midway_leaves_the_old_file(files):
    def interrupted():
        with writing("out.txt") as stream:
            stream.write(b"half")
            raise KeyboardInterrupt

    files(out="precious")
    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert [path.read_text() for path in Path().iterdir()] == ["precious"]


def test_a_link_and_permissions_survive(files):
    files(out="old")
    Path("out.txt").chmod(0o600)
    Path("link").symlink_to("out.txt")
    rerank.write(Ranking([[1, 0]]), "link")
    assert Path("out.txt").read_text() == "1 0\n"
    assert Path("out.txt").stat().st_mode & 0o777 == 0o600


def test_lists_and_truths_come_back(six):
    rerank.write_lists(["my cat.jpg", "007"], "l")
    assert rerank.read_lists("l").to_pylist() == ["my cat.jpg", "007"]
    rerank.write_classes(rerank.read_classes("classes.txt"), "c")
    assert Path("c").read_text() == SIX["classes"]
    rerank.write_qrels(Qrels.from_dict({"q": {"a": 2, "b": 0}}), "q")
    rerank.write_qrels(rerank.read_qrels("q"), "q")
    assert Path("q").read_text() == "q 0 a 2\nq 0 b 0\n"
    rerank.write_answers(Answers.from_dict({"1.txt": "a", "0.txt": "a"}), "a")
    rerank.write_answers(rerank.read_answers("a"), "a")
    assert Path("a").read_text().splitlines()[1:] == ["1.txt,a", "0.txt,a"]


@pytest.mark.parametrize(
    "format", ["numeric", "distance", "similarity", "trec", "submission", "parquet"]
)
def test_lists_that_are_all_empty_are_not_written(files, format):
    with pytest.raises(rerank.RerankError, match="no results"):
        rerank.write(rerank.Ranking([[-1], [-1]]), "out", format)


@pytest.mark.parametrize("format", ["numeric", "numeric1"])
def test_the_largest_item_number_reads_back(files, format):
    rerank.write(rerank.Ranking([[2**31 - 2, 5]]), "out", format)
    assert rerank.read("out", format=format).items.tolist() == [[2**31 - 2, 5]]


def test_json_is_what_pythons_parser_expects(tmp_path):
    row = {"é\n": np.inf, "\x7f😀": 1e22, "inf": 3.0, "c": 1e-7, "b": -2.0, "a": -np.inf}
    run = {'a "q"\\': row, "none": {}}
    rerank.write(Ranking.from_dict(run), tmp_path / "run.json")
    found = json.loads((tmp_path / "run.json").read_text("ascii"), parse_int=str)
    assert found == run
    assert [list(row) for row in found.values()] == [list(row) for row in run.values()]
