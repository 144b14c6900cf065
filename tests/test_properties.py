"""The fuzzers' checks on seeded inputs, and on the inputs with which they found faults."""

import random
from contextlib import suppress

import numpy as np
import pytest

import rerank
from fuzz import seeds, targets
from rerank import Ranking, RerankError, vocabulary
from rerank.names import Spellings, as_names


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
        lambda: Ranking.from_dict({"q": ["a"]}),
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


def test_names_come_out_of_their_slots_whole(monkeypatch):
    monkeypatch.setattr(Spellings, "CACHED_NAMES", 0)
    names, numbers = ["x", "猫猫", "é", "abcd", ""], [4, 1, 1, 0, 3, 2, 4]
    found = Spellings(as_names(["sliced off", *names])[1:]).of(np.array(numbers))
    assert found.to_pylist() == [names[number] for number in numbers]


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
