import gzip
import json
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.linalg
from conftest import ROOT
from samples import child_environment

import rerank
from rerank import Dataset, Examples, Images, RerankError
from rerank.rankers import joint
from rerank.rankers.pairing import contrast, correlate
from rerank.rankers.spaces import principal_axes
from rerank.toolbox import unit

RANKERS = ["tags", "transfer", "visual", "joint"]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes")
    runpy.run_path(ROOT / "examples/make_scenes.py")["make"](folder)
    return folder


@pytest.fixture
def scenes(original, files, monkeypatch):
    """A copy to change, in the working folder."""
    monkeypatch.setenv("RERANK_CACHE", "cache")
    return Path(shutil.copytree(original, "scenes"))


def holdout_map(folder, method, **options):
    task, answers = rerank.read_dataset(folder).holdout(100)
    return rerank.evaluate(rerank.rank(task, method, **options), answers)["map@20"]


def test_learning_and_one_to_one_pay(original):
    found = {method: holdout_map(original, method) for method in RANKERS}
    assert min(found.values()) > 0.2  # chance is 0.04
    assert holdout_map(original, "joint", one_to_one=True) > found["joint"] == max(found.values())
    assert found["joint"] > found["tags"] + 0.05


@pytest.mark.parametrize("method", RANKERS)
def test_a_query_alone_gets_its_list_in_the_batch(original, method):
    dataset = rerank.read_dataset(original)
    alone = rerank.search(dataset, dataset.queries["7.txt"], method, depth="all").to_dict()["query"]
    assert list(alone.items()) == list(
        rerank.rank(dataset, method, depth="all").to_dict()["7.txt"].items()
    )


@pytest.mark.parametrize("method", RANKERS)
def test_order_and_names_change_nothing(original, method):
    data, rng = rerank.read_dataset(original), np.random.default_rng(0)
    gallery = data.gallery.take(rng.permutation(100))
    renamed = Images([name[::-1] for name in gallery.names], gallery.tags, gallery.features)
    other = Dataset(data.examples.take(rng.permutation(400)), data.queries, renamed)
    before, after = (rerank.rank(dataset, method) for dataset in (data, other))
    assert np.array_equal(before.scores, after.scores)
    assert before.to_lists() == [[name[::-1] for name in row] for row in after.to_lists()]


def best_by_tags(text, *tags):
    gallery = Images([str(number) for number in range(len(tags))], tags)
    return rerank.search(Dataset(None, {}, gallery), text, "tags").items[0, 0]


def test_tags():
    assert best_by_tags("Two PUPPIES!", ["a:cat"], ["a:puppy"], []) == 1
    assert best_by_tags("some people", ["a:cat"], ["person:person"]) == 1
    assert best_by_tags("a hot dog", ["animal:dog"], ["food:hot dog"], ["food:pizza"]) == 1
    assert best_by_tags("a dog", ["food:hot dog"], ["animal:dog"], ["food:pizza"]) == 1
    assert best_by_tags("an animal", ["food:pizza"], ["animal:dog"]) == 1
    assert best_by_tags("a person with a kite", ["person"], ["kite"], ["person"], ["person"]) == 1


@pytest.mark.parametrize("method", ["transfer", "visual"])
def test_borrowing_against_its_dense_formula(original, method):
    from sklearn.feature_extraction.text import TfidfVectorizer

    from rerank.rankers.neighbours import _looks
    from rerank.rankers.words import words

    def borrow(similarity, rows):
        return unit((similarity - np.sort(similarity)[:, [-41]]).clip(0) @ rows)

    data = rerank.read_dataset(original)
    known, gallery = (
        Images(own.names, None, own.features) for own in (data.examples.images, data.gallery)
    )
    counter = TfidfVectorizer(analyzer=words, min_df=2, norm=None).fit(data.examples.texts)
    train, asked = (
        unit(np.sqrt(counter.transform(t).toarray()))
        for t in (data.examples.texts, data.queries.values())
    )
    train, asked = unit(train - train.mean(axis=0)), asked - train.mean(axis=0)
    [(old, new)] = _looks(known, gallery)
    if method == "visual":
        expected = asked @ borrow(new @ old.T, train).T
    else:
        bank = borrow(train @ train.T - 9 * np.eye(400), old) @ new.T
        expected = borrow(asked @ train.T, old) @ new.T - 2 / 3 * np.sort(bank, axis=0)[-16:].mean(
            axis=0
        )
    dataset = Dataset(Examples(data.examples.texts, known), data.queries, gallery)
    assert rerank.rank(dataset, method, depth="all").to_similarities() == pytest.approx(
        expected, abs=2e-3
    )


def test_the_shared_space_against_textbook_algebra():
    rng = np.random.default_rng(0)
    common = rng.normal(size=(3000, 3))
    a, b = (np.float32(common @ rng.normal(size=(3, 8)) + rng.normal(size=(3000, 8))) for _ in "ab")
    (_, x), (_, y) = principal_axes(a, 8), principal_axes(b, 8)
    assert np.linalg.norm(x, axis=0) == pytest.approx(
        scipy.linalg.svdvals(a - a.mean(axis=0)), 1e-3
    )
    left, right = correlate(x, y, 3)
    found = np.corrcoef((x @ left).T, (y @ right).T).diagonal(3)
    assert found == pytest.approx(np.cos(scipy.linalg.subspace_angles(x, y))[::-1][:3], abs=1e-3)
    left, right = contrast(x, y, 8, 24)
    cosines = unit(x @ left) @ unit(y @ right).T
    assert (cosines.diagonal()[:, None] > cosines).mean() > 0.85  # chance is 0.5


@pytest.mark.parametrize(("missing", "lacking"), [("tags", "tags"), ("features", "visual")])
def test_one_of_tags_and_features_may_be_missing(scenes, missing, lacking):
    for split in ("train", "test"):
        shutil.rmtree(scenes / f"{missing}_{split}")
    for method in set(RANKERS) - {lacking}:
        assert holdout_map(scenes, method) > 0.2
    with pytest.raises(RerankError, match=f"{lacking} ranker needs {missing}"):
        holdout_map(scenes, lacking)


@pytest.mark.parametrize("method", RANKERS)
def test_tiny_data_and_unknown_words(method):
    images = Images("ab", [["dog"], []], {"f": np.eye(2)})
    ranking = rerank.rank(
        Dataset(Examples(["a dog", ""], images), {"q": "dog", "r": "?"}, images), method
    )
    assert np.isfinite(ranking.scores).all()
    assert ranking.to_lists()[0] == ["a", "b"]


def test_files_as_people_save_them(scenes):
    expected = rerank.rank(rerank.read_dataset(scenes)).to_dict()
    for path in scenes.glob("*/*.*"):
        lines = path.read_text().replace("images_test/", "C:\\data\\").splitlines()
        path.write_text("\ufeff" + "\r\n\r\n".join(lines[::-1] if path.suffix == ".csv" else lines))
    (scenes / "tags_test/._0.txt").write_bytes(b"\0\5")
    assert rerank.rank(rerank.read_dataset(scenes)).to_dict() == expected


def test_a_missing_feature_row_is_named(scenes, cli):
    path = scenes / "features_test/features_test.csv"
    path.write_text(
        "".join(line for line in path.read_text().splitlines(True) if "/7.jpg" not in line)
    )
    assert "features_test.csv: it has no row for image 7" in cli("rank scenes", status=2).stderr


def test_two_files_for_one_item_are_refused(scenes, cli):
    (scenes / "descriptions_test/7.txt.gz").write_bytes(gzip.compress(b"another text"))
    assert "it has both 7.txt and 7.txt.gz" in cli("rank scenes", status=2).stderr


def test_a_submission_has_the_samples_shape(scenes, cli):
    (scenes / "sample_submission.csv").write_text("Query,Images\r\n0.txt,1.jpg\r\n")
    header, *rows = cli("rank scenes").stdout.splitlines()
    assert header == "Query,Images"
    assert [row.split(",")[0] for row in rows] == [f"{number}.txt" for number in range(100)]
    assert {len(row.split(" ")) for row in rows} == {20}


@pytest.mark.parametrize(
    "format", ["named", "numeric", "distance", "similarity", "trec", "submission", "npz"]
)
def test_every_format_fuses_and_scores(scenes, cli, format):
    printed = cli(
        f"rank scenes -m visual --holdout 50 --to {format} -o a --write-answers key --write-lists l"
    )
    assert "linear-map@20" in printed.stderr
    cli(f"fuse a a --from {format} --lists l -o b")
    found = json.loads(cli("eval b --lists l --answers key --json").stdout)["b"]["map@20"]
    assert f"{found:.4f}" in printed.stderr


def test_search_reuses_its_model_until_something_changes(scenes, cli, monkeypatch):
    fits = []
    monkeypatch.setattr(joint, "contrast", lambda *given: fits.append(1) or contrast(*given))
    first = cli("search scenes a red kite at the beach").stdout
    assert "kite" in (scenes / "tags_test" / first.split("\t")[0]).with_suffix(".txt").read_text()
    assert (cli("search scenes a red kite at the beach").stdout, len(fits)) == (first, 1)
    next(Path("cache/models").iterdir()).write_bytes(b"PK\3\4 damaged")
    assert (cli("search scenes a red kite at the beach").stdout, len(fits)) == (first, 2)
    cli("search scenes kite -m joint:epochs=2")
    (scenes / "descriptions_train/0.txt").write_text("Something else.")
    cli("search scenes kite")
    assert len(fits) == 4


@pytest.mark.parametrize("method", ["joint", "tags", "transfer"])
def test_a_text_of_unknown_words_is_pointed_out(scenes, cli, method):
    assert "no word" in cli(f"search scenes zzzq -m {method}").stderr
    assert "no word" not in cli(f"search scenes kite -m {method}").stderr


@pytest.mark.parametrize("method", RANKERS)
def test_only_fitting_loads_scikit_learn(scenes, method):
    command = [sys.executable, "-X", "importtime", "-m", "rerank", "search", scenes, "kite"]
    first, again = (
        subprocess.run(
            [*command, "-m", method], env=child_environment(), capture_output=True, check=True
        )
        for _ in range(2)
    )
    assert first.stdout == again.stdout
    assert b"sklearn" in first.stderr
    assert b"sklearn" not in again.stderr


def test_an_encoder_tells_apart_texts_that_the_words_do_not(monkeypatch):
    def encode(texts, name, alone=False):
        return np.float32([[text.count(sign) + 0.1 for sign in "!?."] for text in texts])

    monkeypatch.setattr(joint, "encode_texts", encode)
    known = Images([str(number) for number in range(30)], None, {"f": np.tile(np.eye(3), (10, 1))})
    examples = Examples(["a thing!", "a thing?", "a thing."] * 10, known)
    data = Dataset(examples, {"q": "thing?", "r": "thing."}, Images("abc", None, {"f": np.eye(3)}))
    assert [row[0] for row in rerank.rank(data, "joint", encoder="signs").to_lists()] == ["b", "c"]


def test_the_contest(data, tmp_path):
    subprocess.run([sys.executable, data / "cs5785/unpack.py", tmp_path], check=True)
    task, answers = rerank.read_dataset(tmp_path).holdout(2000)
    lists = {method: rerank.rank(task, method, depth=100) for method in RANKERS}
    lists["fused"] = rerank.fuse([lists[method] for method in RANKERS[:3]], k=5)
    lists["one-to-one"] = rerank.refine(lists["joint"], "sinkhorn")
    found = {name: rerank.evaluate(ranking, answers)["map@20"] for name, ranking in lists.items()}
    least = {"tags": 0.18, "transfer": 0.25, "visual": 0.33, "joint": 0.63, "one-to-one": 0.72}
    least["fused"] = max(found[method] for method in RANKERS[:3]) + 0.03
    assert {name: value for name, value in found.items() if value < least[name]} == {}
    shutil.rmtree(tmp_path)
