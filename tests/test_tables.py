"""Tables, single lists and other shapes that people have, and values from Python."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from samples import random_run

import rerank
from rerank import Ranking, RerankError

RUN = "q1 Q0 a 1 3 r\nq1 Q0 b 2 2 r\nq2 Q0 c 1 3 r\nq2 Q0 a 2 1 r\n"
LISTS = {"q1": ["a", "b"], "q2": ["c", "a"]}


def lists(ranking):
    return {query: list(row) for query, row in ranking.to_dict().items()}


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("q1\ta\t1\nq1\tb\t2\nq2\tc\t1\nq2\ta\t2\n", {}),
        ("q1 a 0.9\nq1 b 0.1\nq2 c 0.5\nq2 a 0.4\n", {}),
        ("# qid,docno,score\nq1,b,1\nq1,a,2\nq2,c,2\nq2,a,1\n", {}),
        ("query\titem\nq1\ta\nq1\tb\nq2\tc\nq2\ta\n", {}),
        ('qid,query,docno,rank\nq1,"two\nlines, here",a,0\nq1,x,b,1\nq2,y,c,0\nq2,y,a,1\n', {}),
        ("qid,docno,relevance,rank\nq1,a,0,1\nq1,b,1,2\nq2,c,0,1\nq2,a,1,2\n", {}),
        ("qid,docno,score,rank\nq1,a,1,1\nq1,b,1,2\nq2,a,1,2\nq2,c,1,1\n", {}),
        (
            '"qid","docno","bm25"\n"1","q1","a",9\n"2","q1","b",3\n"3","q2","c",5\n"4","q2","a",4\n',
            {},
        ),
        ("b,q1,7\na,q1,3\nc,q2,1\na,q2,2\n", {"columns": "item,query,distance"}),
        ("t,u,w\nq1,a,2\nq1,b,1\nq2,c,2\nq2,a,1\n", {"columns": "query=t,item=u,score=w"}),
        (RUN.replace("q2 Q0 c", "# model 2\n#q2 Q0 z 1 9 r\nq2 Q0 c"), {}),
        ("q1: a b\nq2: c a\n", {}),
        ("q1 a b\nq2 c a\n", {"row_labels": True}),
        ("query,rank1,rank2\nq1,a,b\nq2,c,a\n", {}),
        ("q1 a b\nq2 c a\n", {}),
        ("id,pred1,pred2\nq1,a,b\nq2,c,a\n", {}),
        ("id,country\nq1,a\nq1,b\nq2,c\nq2,a\n", {}),
        ("QuestionId_Answer,MisconceptionId\nq1,a b\nq2,c a\n", {}),
        ("id,preds\nq1,\"['a', 'b']\"\nq2,\"['c', 'a']\"\n", {}),
        (
            '"qid" "docno" "rank"\n"1" "q1" "a" 1\n"2" "q1" "b" 2\n'
            '"3" "q2" "c" 1\n"4" "q2" "a" 2\n',
            {},
        ),
        ("0,1,2\nq1,a,1\nq1,b,2\nq2,c,1\nq2,a,2\n", {}),
        ("prediction,id\na b,q1\nc a,q2\n", {}),
    ],
)
def test_one_run_in_many_shapes(files, content, options):
    files(a=content)
    assert lists(rerank.read("a.txt", **options)) == LISTS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("qid,docno,relevance\nq1,a,0\nq1,b,1\n", "relevance judgments"),
        ("q1 0 a 1\nq1 0 b 0\nq2 0 c 1\n", "read_qrels"),
        ("1 0 5 1\n2 0 9 1\n3 0 4 1\n", "read_qrels"),
        ("q1 a 0.1\nq1 b 0.9\nq2 c 0.4\nq2 a 0.5\n", "columns="),
        ("q1,a\nq1,b\nq2,c\nq2,a\n", "columns="),
        ("qid,docno,x\nq1,a,0.1\nq1,b,0.9\n", "'x' may hold scores, distances or ranks"),
        ("foo,bar,baz\nq1,a,1\nq1,b,2\nq2,a,1\n", "no column .* is the item"),
        ("qid,docno,score\nq1,a,1\nq1,b,\n", "line 3: the score is NaN"),
        ("qid,docno,score\nq1,,1\nq1,b,0\n", "line 2: 'docno' is empty"),
        ("qid,docno,score\n1,1.23457E+11,1\n", "rounded floats"),
        ("a1 d5 d6\na2 d6 d7\n", "row_labels="),
        ("q1\ta,b,c\nq2\tb,c,d\n", "both tabs and commas"),
        ("item,x,y\ntea,1,2\ncoffee,2,5\nwater,4,1\n", "may hold scores, distances or ranks"),
        ("[[0.0, 0.5], [0.5, 0.0]]", "fractions, which are no ids"),
        ("tea,10\ncoffee,7\nwater,2\n", "columns="),
        ("0,1,2\n4,2,0\n1,3,5\n", "header="),
        ("New York\nLos Angeles\nChicago\n", "reads both as one item on each line"),
        ("7\n3\n5\n", "reads both as one item on each line"),
        ("a:x\nb:x\nc:y\n", "read_classes"),
        ('{"qid": ["q1"], "docno": ["a"]}', "a table's columns"),
        ('{"en": {"dev": {"q": {"a": 1}}, "test": {"q": {"a": 1}}}}', "en/dev and en/test"),
    ],
)
def test_what_the_file_does_not_settle_is_refused(files, content, cause):
    files(a=content)
    with pytest.raises(RerankError, match=cause):
        rerank.read("a.txt")


@pytest.mark.parametrize(
    "content",
    [
        "query,voter,item,rank\nq,x,a,1\nq,x,b,2\nq,y,b,1\nq,x,c,3\nq,y,c,2\nq,y,a,3\n",
        "item,x,y\nc,3,2\nb,2,1\na,1,3\n",
        ",x,y\nc,3,2\nb,2,1\na,1,3\n",
        "qid,docno,x,y\nq,a,9.5,0.1\nq,b,4,0.8\nq,c,1,0.7\n",
    ],
)
def test_a_table_may_hold_several_inputs(files, cli, content):
    files(a=content)
    found = {one.origin.path: one.to_lists() for one in rerank.read_all("a.txt")}
    assert found == {"a.txt:x": [list("abc")], "a.txt:y": [list("bca")]}
    assert [list(row) for row in json.loads(cli("fuse a.txt --to json").stdout).values()] == [
        list("bac")
    ]
    with pytest.raises(RerankError, match="read_all"):
        rerank.read("a.txt")


def test_a_column_with_some_text_is_not_dropped(files):
    files(a="qid,docno,is_relevant\n1,a,True\n1,b,False\n", b="name,x,y\na,.5,1\nb,NA,2\n")
    assert rerank.read_qrels("a.txt").grades.tolist() == [1, 0]
    with pytest.raises(RerankError, match="line 3: 'NA' is not a number"):
        rerank.read_features("b.txt")


@pytest.mark.parametrize("heading", ["img_path", '"x"', "filename", "0"])
def test_a_heading_is_no_name(files, heading):
    files(a=f"{heading}\na.jpg\nb.jpg\n")
    assert rerank.read_lists("a.txt").to_pylist() == ["a.jpg", "b.jpg"]


def test_a_first_list_that_counts_is_no_header(files):
    files(a="0 1\n0 1\n1 0\n0 1\n")
    assert len(rerank.read("a.txt")) == 4


def test_pandas_objects_keep_their_ids():
    assert rerank.fuse_one([pd.Series({"a": 0.1, "b": 0.9})]) == ["b", "a"]
    assert lists(Ranking.from_lists(pd.Series(LISTS))) == LISTS
    assert lists(Ranking.from_indices(pd.DataFrame([[3, 1]], index=["q"]))) == {"q": ["3", "1"]}


@pytest.mark.parametrize("gap", ["", "NA"])
def test_an_empty_cell_is_an_item_that_a_ranker_did_not_list(files, gap):
    files(a=f"item,x_rank,y_rank\na,1,{gap}\nb,2,1\n")
    assert [one.to_lists() for one in rerank.read_all("a.txt")] == [[["a", "b"]], [["b"]]]


def test_single_lists(files, cli):
    files(a="tea\ncoffee\nwater\n", b="coffee\nwater\ntea\n", c="New York\nParis\n")
    assert cli("fuse a.txt b.txt").stdout == "coffee\ntea\nwater\n"
    assert rerank.read("c.txt", format="list").to_lists() == [["New York", "Paris"]]
    assert rerank.read("a.txt", layout="gallery").to_lists() == [["tea"], ["coffee"], ["water"]]


@pytest.mark.parametrize("ending", ["gz", "bz2", "zst", "lz4", "br"])
@pytest.mark.parametrize("format", ["run", "npz"])
def test_compressions(files, ending, format):
    files(a=RUN)
    rerank.write(rerank.read("a.txt"), path := f"a.{format}.{ending}")
    assert lists(rerank.read(path)) == LISTS
    codec = {"gz": "gzip", "zst": "zstd", "br": "brotli"}.get(ending, ending)
    assert pa.input_stream(path, codec).read(2) in (b"q1", b"PK")
    Path(path).write_bytes(Path(path).read_bytes()[:-9])
    with pytest.raises(RerankError, match="cut short"):
        rerank.read(path)


@pytest.mark.parametrize("name", ["a.xlsx", "a.npy", "a.pkl", "a.PKL.gz"])
def test_no_output_is_named_for_a_format_that_we_do_not_write(files, name):
    for write, value in [(rerank.write, Ranking([[0]])), (rerank.write_lists, ["a"])]:
        with pytest.raises(RerankError, match="cannot be written as"):
            write(value, name)
    assert not list(Path().iterdir())


def test_a_table_is_written_back_as_one(files, cli):
    files(a="qid,docno,distance\nq 1,=a,1\nq 1,b,2\n")
    cli("convert a.txt -o b.csv")
    assert Path("b.csv").read_text() == "query,item,rank,distance\nq 1,'=a,1,1\nq 1,b,2,2\n"
    assert rerank.read("b.csv").to_dict() == {"q 1": {"=a": -1, "b": -2}}


def test_one_table_gives_classes_cameras_and_names(files):
    files(a="camid,pid,path\n1,7,x.jpg\n2,7,y.jpg\n", b="name,cat,dog,owl\nx,1,1,0\ny,0,0,1\n")
    assert rerank.read_classes("a.txt").labels.to_pylist() == ["7", "7"]
    assert rerank.read_cameras("a.txt").labels.to_pylist() == ["1", "2"]
    assert rerank.read_lists("a.txt").to_pylist() == ["x.jpg", "y.jpg"]
    assert rerank.read_classes("b.txt").labels.to_pylist() == ["cat", "dog", "owl"]


@pytest.mark.parametrize(
    "truth",
    ["id,expected,Usage\nu,a b c,Public\n", "user,item\nu,a\nu,b\nu,c\n", '{"u": ["a", "b", "c"]}'],
)
def test_kaggle_gives_a_repeat_its_place_and_no_credit(files, truth):
    files(a="id,prediction\nu,a a x b\n", truth=truth)
    found = rerank.evaluate(rerank.read("a.txt"), rerank.read_answers("truth.txt"), "map@4,map@2")
    assert dict(found) == {"map@4": (1 + 2 / 4) / 3, "map@2": 1 / 2}


def test_ids_from_python():
    frame = pd.DataFrame({"qid": [1.0, 1.0], "docid": [4, 5], "docno": [42, "x"], "score": [1, 2]})
    assert lists(Ranking.from_frame(frame)) == {"1": ["x", "42"]}
    large = np.array([[2**62 + 1, 7, -1]])
    assert Ranking.from_indices(large).to_lists() == [[str(2**62 + 1), "7"]]
    assert Ranking.from_lists([[3, 4, -1]]).to_lists() == [["3", "4"]]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Ranking.from_lists([["a", None]]), "missing"),
        (lambda: Ranking.from_lists([[1.0, np.nan]]), "missing"),
        (lambda: Ranking.from_lists([[42, "42"]]), "twice"),
        (lambda: Ranking.from_lists([[2.0**60]]), "lost digits"),
        (lambda: Ranking.from_dict({"q": {"a": None}}), "no plain number"),
        (lambda: Ranking.from_frame({"qid": [1], "docno": ["a"], "label": [1]}), "relevance"),
        (
            lambda: Ranking.from_frame({"qid": [1, 1], "docno": ["a", None], "rank": [1, 2]}),
            "missing",
        ),
        (lambda: rerank.fuse_one([["a", None]]), "missing"),
        (lambda: rerank.fuse_one([[("a", 0.1), ("b", 0.2)]]), "as distances would"),
    ],
)
def test_values_from_python_are_checked_as_files_are(make, cause):
    with pytest.raises(RerankError, match=cause):
        make()


@pytest.mark.parametrize("method", ["rrf", "borda", "combsum", "combmnz:weights=1,0,2", "auto"])
@pytest.mark.parametrize("seed", range(5))
def test_fuse_one_agrees_with_fuse_ties_included(method, seed):
    rng = np.random.default_rng(seed)
    hits = [next(iter(random_run(rng).values())) for _ in range(3)]
    whole = rerank.fuse([Ranking.from_dict({"q": one}) for one in hits], method, depth="all")
    assert [rerank.fuse_one(hits, method)] == whole.to_lists()


def test_fuse_one_takes_hits_as_engines_return_them():
    assert rerank.fuse_one([[("a", 9.0), ("b", 8.0)], [("b", 0.7), ("c", 0.6)]]) == ["b", "a", "c"]
    assert rerank.fuse_one([np.array([7, 42, -1]), ["42", "42", "9"]]) == [42, 7, "9"]


WEIGHED = [m.name for m in rerank.methods("fuser") if m.built_in and "weights" in m.parameters]


@pytest.mark.parametrize("method", WEIGHED)
def test_an_input_of_weight_zero_changes_nothing(method):
    rng = np.random.default_rng(0)
    a, b, c = (Ranking.from_dict(random_run(rng, depth=depth)) for depth in (5, 20, 5))
    with_it = rerank.fuse([a, b, c], method, weights=[2, 0, 1])
    assert with_it.to_dict() == rerank.fuse([a, c], method, weights=[2, 1]).to_dict()


@pytest.mark.parametrize(
    ("reader", "text", "cause"),
    [
        (rerank.read, "```csv\nqid,docno,score\nq1,d1,2\n```\n", "Markdown fence"),
        (rerank.read, "7\t3,100\t1\n7\t52\t2\n9\t52\t1\n9\t14\t2\n", "comma inside a number"),
        (rerank.read_answers, "id,answer,Remarks\nq1,a b,ok\nq2,c,ok\n", "one item or several"),
    ],
)
def test_pasted_and_annotated_files_are_not_misread(files, reader, text, cause):
    files(a=text)
    with pytest.raises(rerank.RerankError, match=cause):
        reader("a.txt")
