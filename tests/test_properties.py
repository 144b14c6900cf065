"""The fuzzers' checks on seeded inputs, and on the inputs with which they found faults."""

import random
from contextlib import suppress
from itertools import product
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import rerank
from fuzz import seeds, targets
from rerank import Ranking, RerankError
from rerank.ranking import vocabulary
from rerank.ranking.names import as_names


def mutated(data, rng):
    data = bytearray(data)
    for _ in range(rng.randint(0, 3)):
        at = rng.randrange(len(data) + 1)
        new = rng.choice([b"", rng.randbytes(1), rng.choice(seeds.WORDS).encode(), data[at:][:9]])
        data[at : at + rng.choice([0, 1, 1, 4])] = new
    return bytes(data)


@pytest.mark.parametrize(
    ("target", "count"), [("rankings", 500), ("truths", 600), ("folders", 60), ("binary", 300)]
)
def test_a_file_is_refused_or_sound(files, target, count):
    rng, sound, accepted = random.Random(0), seeds.of(target), 0
    for _ in range(count):
        with suppress(RerankError):
            targets.TARGETS[target](mutated(rng.choice(sound), rng))
            accepted += 1
    assert count / 10 < accepted < count


def test_arrays_are_refused_or_sound():
    rng, accepted = random.Random(0), 0
    for _ in range(1500):
        with suppress(RerankError):
            targets.checks.ranking(targets.from_python(targets.Choices(rng.randbytes(80))))
            accepted += 1
    assert 150 < accepted < 1500


@pytest.mark.parametrize(
    "make",
    [
        lambda: Ranking([[2**32]], n_items=2**40),  # as int32 it would be item 0
        lambda: Ranking(np.empty((1, 0)), n_items=-1),
        lambda: Ranking([[0]], n_items=2.5),
        lambda: Ranking([[0]], [["high"]]),
        lambda: Ranking([[0]], [[1]], score_kind="distances"),
        lambda: Ranking([[0, 1], [1, 0]]).cut(-1),
        lambda: Ranking([[0, 1], [1, 0]]).reverse_ranks(-1),
        lambda: Ranking([[0, 1], [1, 0]]).with_items([[0], [1]], [1.0]),
        lambda: Ranking.from_distances([[0, 1], [1]]),
        lambda: Ranking.from_distances([[0, 1], [1, 0]], depth=-1),
        lambda: Ranking.from_dict({"q": "a"}),
        lambda: Ranking.from_dict({"q": {"a": 10**400}}),
        lambda: rerank.Features([[1, 2], [3]]),
    ],
)
def test_wrong_arrays_are_refused(make):
    with pytest.raises(RerankError):
        make()


def test_changing_an_array_later_does_not_change_the_ranking():
    items = np.array([[0, 1], [1, 0]], np.int32)
    made = Ranking(items), Ranking(items).with_items(items)
    items[0, 0] = 10**9
    assert [ranking.items[0, 0] for ranking in made] == [0, 0]


@pytest.mark.parametrize("collide", [False, True])
def test_a_vocabulary_numbers_names_as_a_dict_does(monkeypatch, collide):
    if collide:
        monkeypatch.setattr(vocabulary, "_hashes", lambda ids: np.zeros(len(ids), np.uint64))
    rng = random.Random(0)
    pool = [rng.choice(["", "é", "x" * 7, "y" * 300]) + str(n) * (n % 9) for n in range(2000)]
    blocks = [rng.choices(pool, k=rng.choice([0, 1, 500])) for _ in range(60)]
    ours, theirs = vocabulary.Vocabulary(batch=10), {}
    for block in blocks:
        ours.add(as_names(block))
    expected = [theirs.setdefault(name, len(theirs)) for block in blocks for name in block]
    names, numbers = ours.finish()
    assert (names.to_pylist(), numbers.tolist()) == (list(theirs), expected)


@pytest.mark.parametrize(
    ("reader", "content"),
    [
        (rerank.read, "\x0c"),
        (rerank.read_qrels, "\x1c\n\x1c\n3"),
        (rerank.read_features, ",\n\x1c\n"),
        (rerank.read_features, "\x85"),
        (rerank.read_features, "s=;\x85;"),
        (rerank.read_features, "4sep=;,\n"),
        (rerank.read_features, "5\x05 \t"),
        (rerank.read_features, "name,x\n,"),
        (rerank.read_features, 'a;1\n"b;"\x85";1.5;$\n'),
    ],
)
def test_text_that_once_crashed_is_refused(files, reader, content):
    files(a=content)
    with pytest.raises(RerankError, match=r"a\.txt"):
        reader("a.txt")


def test_every_changed_byte_of_a_parquet_footer_is_refused_or_harmless(files):
    """One of them aborted the interpreter, and those in names were not UTF-8."""
    rerank.write(Ranking.from_lists({"q": ["a", "b"]}), "a.parquet")
    sound, refused = Path("a.parquet").read_bytes(), 0
    start = len(sound) - 8 - int.from_bytes(sound[-8:-4], "little")
    for at, value in product(range(start, start + 200), (0, 0xB2)):
        files(a=sound[:at] + bytes([value]) + sound[at + 1 :])
        try:
            targets.checks.ranking(rerank.read("a.txt"))
        except RerankError:
            refused += 1
    assert refused > 100


def test_two_columns_of_one_name_are_refused():
    table = pa.table([["q"], ["a"], ["b"], [1]], names=["qid", "docno", "docno", "score"])
    with pytest.raises(RerankError, match="two columns are named 'docno'"):
        Ranking.from_frame(table)


@pytest.mark.parametrize("first", ["1,", "=1+1,x", "only one cell"])
def test_a_sample_submission_gives_only_a_sound_header(files, first):
    for name, content in (seeds.FOLDER | {"set/sample_submission.csv": first}).items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content)
    rerank.write(rerank.rank(rerank.read_dataset("set"), "tags"), "out.csv")
    assert Path("out.csv").read_text().startswith("Descritpion_ID,Top_20_Image_IDs\n0.txt,")
