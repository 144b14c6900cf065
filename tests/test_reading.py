import gzip
import pickle
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from pyarrow.parquet import write_table
from samples import DISTANCES, ITEMS, NAMES, SIX, collection, lines

import rerank
from rerank import RerankError
from rerank.formats import text

RUN = "q1 Q0 a 1 2.5 tag\nq1 Q0 b 2 1.5 tag\nq2 Q0 b 1 1e-05 tag\n"
SUBMISSION = "Descritpion_ID,Top_20_Image_IDs\n1.txt,a.jpg b.jpg\n0.txt,b.jpg\n"
CLEAN = {key: SIX[key] for key in ("named", "numeric", "distance")}
CLEAN |= {"trec": RUN, "submission": SUBMISSION}
SAVED = {
    "crlf": lambda s: s.replace("\n", "\r\n"),
    "cr": lambda s: s.replace("\n", "\r"),
    "bom": lambda s: "\ufeff" + s,
    "tabs": lambda s: s.replace(" ", "\t"),
    "runs of spaces": lambda s: s.replace(" ", "   "),
    "no-break spaces": lambda s: s.replace(" ", "\xa0"),
    "trailing spaces": lambda s: s.replace("\n", "  \n"),
    "trailing blank lines": lambda s: s + "\n \n",
    "blank lines between": lambda s: s.replace("\n", "\n\n"),
    "no last newline": str.rstrip,
    "comments": lambda s: "# made today, by me\n#\n" + s,
    "gzip": lambda s: gzip.compress(s.encode()),
}


@pytest.fixture
def read(files):
    def read(content, **options):
        files(a=content, lists=SIX["lists"])
        return rerank.read("a.txt", **options)

    return read


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("format", CLEAN)
def test_ordinary_files_read_like_clean_ones(read, format, saved):
    ranking = read(SAVED[saved](CLEAN[format]))
    assert ranking.origin.format == format
    assert ranking.to_dict() == read(CLEAN[format]).to_dict()


@pytest.mark.parametrize("mark", [",", ";", ", "])
@pytest.mark.parametrize("format", ["named", "numeric", "distance"])
def test_commas_and_semicolons_separate(read, format, mark):
    assert read(CLEAN[format].replace(" ", mark)).to_dict() == read(CLEAN[format]).to_dict()


@pytest.mark.parametrize("format", [*CLEAN, "json"])
def test_the_block_size_changes_nothing(files, monkeypatch, format):
    names = [str(n) if n % 7 else f"x{n}" for n in range(80)]
    files(lists="\n".join(names))
    rerank.write(rerank.Ranking(collection(depth=3).items, item_names=names), "a.txt", format)
    whole = rerank.read("a.txt", lists="lists.txt")
    monkeypatch.setattr(text, "BLOCK_BYTES", 5)
    in_pieces = rerank.read("a.txt", lists="lists.txt")
    assert in_pieces.collection
    assert in_pieces.to_dict() == whole.to_dict()


def test_named_lists_line_up_by_their_first_entry(read):
    backwards = "".join(reversed(SIX["named"].splitlines(keepends=True)))
    assert read(backwards).collection
    assert read(backwards, lists="lists.txt").items.tolist() == ITEMS


def test_a_short_list_stays_short(read):
    assert read("0 1 2\n1 0\n2 1 0\n").items.tolist() == [[0, 1, 2], [1, 0, -1], [2, 1, 0]]
    assert read("0 1 2\n1 0 -1\n2 1 0\n").lengths.tolist() == [3, 2, 3]


@pytest.mark.parametrize(
    ("content", "format", "items"),
    [
        ("0 1e-05 2\n1e-05 0 3\n2 3 0\n", "distance", [[0, 1, 2], [1, 0, 2], [2, 0, 1]]),
        ("1 .2 .7\n.2 1 .1\n.7 .1 1\n", "similarity", [[0, 2, 1], [1, 0, 2], [2, 0, 1]]),
        ("0 2 1\n2 0 1\n2 1 0\n", "distance", [[0, 2, 1], [1, 2, 0], [2, 1, 0]]),
        ("0 1 2\n1 0 1\n2 1 0\n", "distance", [[0, 1, 2], [1, 0, 2], [2, 1, 0]]),
        ("9 1 2\n1 9 3\n2 3 9\n", "similarity", [[0, 2, 1], [1, 2, 0], [2, 1, 0]]),
        ("0.0 2.5 1.5\n2.5 0.0 3.5\n", "distance", [[0, 2, 1], [1, 0, 2]]),
        ("x 0 .5\ny .5 0\n", "distance", [[0, 1], [1, 0]]),
        ("x\t0 1\ny\t1 0\n", "numeric", [[0, 1], [1, 0]]),
        ("0 1\n1 0\n", "numeric", [[0, 1], [1, 0]]),
        ("5 3\n1 7\n", "numeric", [[5, 3], [1, 7]]),
        (
            "0.0e+00 2.0e+00\n1.0e+00 2.0e+00\n2.0e+00 1.0e+00\n",
            "numeric",
            [[0, 2], [1, 2], [2, 1]],
        ),
        ("x/0.jpg 0 1\nx/1.jpg 1 0\n", "numeric", [[0, 1], [1, 0]]),
        ("1 2 3\n2 3 1\n3 1 2\n", "named", [[0, 1, 2], [1, 2, 0], [2, 0, 1]]),
        ("7 0 d1 1 2 run\n7 0 d2 2 3 run\n", "trec", [[1, 0]]),
    ],
)
def test_formats_are_told_from_content(read, content, format, items):
    ranking = read(content)
    assert (ranking.origin.format, ranking.items.tolist()) == (format, items)


def test_numbering_from_one(read):
    assert read(lines(np.array(ITEMS) + 1), lists="lists.txt").items.tolist() == ITEMS


def test_names_that_are_numbers(read):
    assert read("30 10\n10 20\n20 30\n", lists=[30, 10, 20]).items.tolist() == [
        [0, 1],
        [1, 2],
        [2, 0],
    ]
    assert read("2 0\n0 1\n1 2\n", lists=[2, 0, 1]).items.tolist() == [[0, 1], [1, 2], [2, 0]]
    assert read("0 2\n1 0\n2 1\n", lists=[2, 0, 1]).items.tolist() == [[0, 2], [1, 0], [2, 1]]
    with pytest.raises(RerankError, match=r"named.* or .*numeric"):
        read("1 2\n1 0\n", lists=[2, 0, 1])


def test_ids_are_text(read):
    assert read("007 7 NA\n").to_lists() == [["007", "7", "NA"]]
    assert read("1 01\n1 0\n").to_lists() == [["1", "01"], ["1", "0"]]
    assert read("q Q0 007 1 3 t\nq Q0 7 2 2 t\nq Q0 NA 3 1 t\n").to_lists() == [["007", "7", "NA"]]


def test_labels_from_the_lists_file_order_the_lines(read):
    labelled = lines([NAMES[row[0]], *row] for row in ITEMS[::-1])
    assert read(labelled, lists="lists.txt").items.tolist() == ITEMS


def test_lines_out_of_order_need_a_word(read):
    with pytest.raises(RerankError, match='layout="unordered"'):
        read(lines(ITEMS[::-1]))
    assert read(lines(ITEMS[::-1]), layout="unordered").items.tolist() == ITEMS
    assert not read(lines(ITEMS[::-1]), layout="gallery").collection


def test_a_run_is_ordered_by_score_then_id_and_not_by_rank(read):
    run = "q Q0 a 1 1 t\nr Q0 a 1 1 t\n\nq Q0 b 2 1 t\nq Q0 c 3 2 t more junk\n"
    assert read(run).to_lists() == [["c", "b", "a"], ["a"]]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("0 1 2\n1 x 2\n2 1 0\n", {}, r"a.txt, line 2: 'x' is not an item number"),
        ("0 1 2\n1 2.5 2\n2 1 0\n", {}, r"line 2: '2.5' is not an item number"),
        ("#N/A 1 2\n1 0 2\n2 1 0\n", {}, r"line 1: '#N/A'"),
        ("# note\n0 1\n1 6\n", {"lists": "lists.txt"}, r"a.txt, line 3: 6 is not an item number"),
        ("0 1\n1 -5\n", {}, "line 2: -5"),
        ("0 1 2\n1 2 2\n2 1 0\n", {}, "line 2: '2' is in the list twice"),
        ("bat1.png bat2.png\nbat2.png owl\n", {"lists": "lists.txt"}, "line 2: 'owl' is not in"),
        ("3 1\n\n3 2\n", {}, "line 2: this blank line"),
        ("My results\n" + SIX["numeric"], {}, "line 1: 'My'.*title"),
        ("My results\n" + SIX["named"], {}, "line 1: .*title"),
        ("Results\n" + SIX["named"], {}, "line 1: .*title"),
        (lines(ITEMS[:2] + ITEMS[3:]), {}, "line 3: .*missing line"),
        ("My results\n" + SIX["distance"], {}, "line 1: 'My' is not a number.*title"),
        (SIX["distance"].replace(".", ","), {}, "line 1: .*decimal points"),
        ("0 1.5\nnan 0\n", {}, "line 2: a value is NaN"),
        ("0 1.5 2\n1.5 0\n", {}, "line 2: this row has 2 values"),
        ("0.5 0.1 0.9\n0.3 0.4 0.6\n", {}, "distance.* or .*similarity"),
        ("0 2 3 1\n1 0 2 3\n2 1 0 3\n3 2 1 0\n", {}, "both.*distance.*numeric"),
        (SIX["distance"], {"lists": ["a", "b"]}, "6 columns but there are 2 names"),
        (RUN + "\nq1 Q0 a 3 0.5 tag\n", {}, "line 5: 'a' is in the list twice"),
        (RUN + "q1 Q0 c 3 nan tag\n", {}, "line 4: the score is NaN"),
        (RUN + "q1 Q0 c\n", {}, "line 4: this line lacks fields"),
        (RUN + "q1 Q0 my file 3 0.5 tag\n", {}, "line 4: 'file' is not a number"),
        (SUBMISSION + "1.txt,a.jpg\n", {}, "line 4: the name '1.txt' occurs twice"),
        (SUBMISSION + '2.txt,"a.jpg\n3.txt,b.jpg\n', {}, "line 4: a quoted cell"),
        ("My title,\n" + SUBMISSION, {}, "line 2: a header must be the first row"),
        ("a b\né b\n".encode("latin-1"), {}, "line 2: this is not UTF-8"),
        ("a b\n".encode("utf-16"), {}, "not UTF-8"),
        ("a b\n".encode("utf-16-le"), {}, "not UTF-8"),
        (gzip.compress(b"0 1\n1 0\n")[:-6], {}, "cut short"),
        ('{"q": {"a": 1},\n}', {}, "line 2: a comma follows the last query"),
        ('{"q": {"a": 1, "b": "0.5"}}', {}, "'0.5', which is no plain number"),
        ('{"q": {"a": null}}', {}, "None, which is no plain number"),
        ('{"q": {"a": 1,\n"b": }}', {}, "line 2: this is not valid JSON"),
        ('{"q": {"a": 1, "a": 2}}', {}, "'a' occurs twice"),
        ('{"q": {"a": "high"}}', {}, "a.txt: a score is 'high'"),
        ('{"q": "a"}', {}, "a.txt, line 1: expected"),
        ('{"q": {"a": NaN}}', {}, "a.txt: the score is NaN"),
        (b"PAR1\x15junk", {}, "damaged"),
        (b"PK\x03\x04junk", {}, "damaged"),
        ("\n# nothing\n", {}, "empty"),
        ("\x0c\n\xa0;\n", {}, "empty"),
        (",1,2\n1,,3\n2,3,\n", {"format": "distance"}, "line 2: a cell is empty"),
        ("0\t1\t2\n1\t\t2\n2\t1\t0\n", {}, "line 2: a cell is empty"),
        ("a cat\tb\tc\nb\tc\td\n", {}, "line 1: .*tabs and spaces.*`lists=`"),
        ('{"q": {"a": 1}}\n{"r": {"a": 1}}', {}, "line 2: .*more follows"),
        ('{"q": {"a": 1}, "q": {"b": 1}}', {}, "'q' occurs twice"),
        ('{"q": {"\\ud800": 1}}', {}, "not valid text"),
        ("{'q': {'a': 1}}", {}, "line 1: expected"),
        ('{"q": {"a": 1,\n"é": 2}}'.encode("latin-1"), {}, "line 2: this is not UTF-8"),
    ],
)
def test_faults_name_file_line_and_cause(read, content, options, message):
    with pytest.raises(RerankError, match=message):
        read(content, **options)


@pytest.mark.parametrize("mark", [",", ";", "\t"])
@pytest.mark.parametrize("quote", ["", '"'])
def test_tables_from_a_spreadsheet(read, files, mark, quote):
    def saved(rows):
        return "".join(mark.join(f"{quote}{cell}{quote}" for cell in row) + "\r\n" for row in rows)

    assert read(saved(map(str.split, RUN.splitlines()))).to_dict() == read(RUN).to_dict()
    names = ["my cat", "猫 2", "café"]
    rows = [names, names[1:], names[::-1]]
    assert read(saved(rows), lists=names).to_lists() == rows
    files(qrels=saved([["q 1", "my cat", 2], ["q 1", "猫 2", 0]]))
    qrels = rerank.read_qrels("qrels.txt")
    assert (qrels.query_names.to_pylist(), qrels.item_names.to_pylist()) == (["q 1"], names[:2])


def test_joined_files_may_each_have_a_byte_order_mark(read):
    assert read("\ufeff" + RUN.replace("\nq2", "\n\ufeffq2")).to_dict() == read(RUN).to_dict()


def test_accents_match_whether_joined_or_apart(read):
    joined, apart = "caf\xe9", "cafe\u0301"
    mac, other = read(f"q Q0 {apart} 1 1 t\n"), read(f"q Q0 {joined} 1 1 t\n")
    assert rerank.evaluate(mac, rerank.Answers(["q"], [joined]), "mrr")["mrr"] == 1
    assert rerank.fuse([mac, other]).to_lists() == [[apart]]
    both = rerank.Ranking.from_lists({"q": [joined, apart]})
    assert rerank.fuse([mac, both]).to_lists() == [[apart, joined]]
    pair = rerank.Ranking([[0, 1], [1, 0]])
    assert rerank.evaluate(pair, rerank.Classes.from_labels([joined, apart]), "p@2")["p@2"] == 1


def test_a_contest_s_files_meet_whatever_their_accents(files):
    for folder in ("tags_test", "features_test"):
        Path(folder).mkdir()
    Path("tags_test/cafe\u0301.txt").write_bytes("food:cre\u0300me\r\n".encode())
    Path("features_test/f_test.csv").write_bytes("images/caf\xe9.jpg,1,2.5\n".encode())
    gallery = rerank.read_dataset(".").gallery
    assert (gallery.names, gallery.tags) == (["caf\xe9.jpg"], [["food:cr\xe8me"]])


@pytest.mark.parametrize("encoding", ["PLAIN", "DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_parquet_reads_however_it_stores_text(files, encoding):
    table = pa.table({"qid": ["r", "q", "r"], "docno": ["é", "b", "b"], "score": [1, 2, 3]})
    encodings = {"qid": encoding, "docno": encoding}
    write_table(table, "a", use_dictionary=False, column_encoding=encodings, row_group_size=2)
    assert rerank.read("a").to_dict() == {"r": {"b": 3, "é": 1}, "q": {"b": 2}}


def test_a_row_of_totals_is_no_item(files):
    files(a="a,1,2\nb,3,4\nTotal,4,6\n", b="a,1,2\nb,3,4\ntotal,9,9\n")
    with pytest.raises(RerankError, match="line 3: this row sums up"):
        rerank.read_features("a.txt")
    assert len(rerank.read_features("b.txt")) == 3


def test_a_matrix_is_cut_as_it_is_read(read):
    assert read(SIX["distance"], depth=2).items.tolist() == np.argsort(DISTANCES)[:, :2].tolist()


def test_plain_arrays(files):
    np.save("items.npy", ITEMS)
    np.save("matrix.npy", DISTANCES)
    assert rerank.read("items.npy").items.tolist() == ITEMS
    assert rerank.read("matrix.npy").to_distances().tolist() == DISTANCES


class Trap:
    def __reduce__(self):
        return Path("unpickled").touch, ()


def test_nothing_is_unpickled(files):
    np.save("a.npy", np.array([Trap()]))
    np.savez("a.npz", rerank_version=1, score_kind="other", items=np.array([Trap()]))
    Path("a.pkl").write_bytes(pickle.dumps(Trap()))
    for path in ("a.npy", "a.npz", "a.pkl"):
        for reader in (rerank.read, rerank.read_features):
            with pytest.raises(RerankError):
                reader(path)
    assert not Path("unpickled").exists()


def test_a_newer_npz_is_refused(files):
    np.savez("a.npz", rerank_version=2)
    with pytest.raises(RerankError, match=r"version 2\. Upgrade"):
        rerank.read("a.npz")


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("1.5,2\n3,4\n", None),
        ("1.5 2\n3 4\n", None),
        ("x,y\n1.5,2\n3,4\n", None),
        ("my cat.jpg,1.5,2\r\né,3,4\r\n", ["my cat.jpg", "é"]),
        ('name;x;y\n"a;""b";1.5;2\n\n7;3;4\n', ['a;"b', "7"]),
        ("id\tx\ty\n10\t1.5\t2\n20\t3\t4\n", ["10", "20"]),
        ("007,1.5,2\n7,3,4\n", ["007", "7"]),
    ],
)
def test_feature_tables(files, content, names):
    files(a=content)
    features = rerank.read_features("a.txt")
    assert features.vectors.tolist() == [[1.5, 2], [3, 4]]
    assert (features.names and features.names.to_pylist()) == names


def test_a_column_of_ids_is_not_taken_for_values(files):
    files(a="1,0.5\n2,0.1\n3,0.7\n")
    with pytest.raises(RerankError, match=r"named=True.*named=False"):
        rerank.read_features("a.txt")
    assert rerank.read_features("a.txt", named=True).vectors.shape == (3, 1)
    assert rerank.read_features("a.txt", named=False).vectors.shape == (3, 2)


def test_a_short_lists_file_drops_no_features(files):
    files(a="x,1.5\ny,2.5\nz,3.5\n", lists="z\nx\n")
    with pytest.raises(RerankError, match=r"3 rows, but lists\.txt has 2 names"):
        rerank.read_features("a.txt", "lists.txt")
