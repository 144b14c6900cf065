"""What a report holds. How it behaves is in test_report_in_browser.py."""

import os
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from reports import Report, draw_images, spelled
from samples import NAMES, blobs, collection, ragged, random_run
from scipy import stats

import rerank
from rerank import Answers, Classes, Qrels, Ranking, RerankError
from rerank.evaluation.judge import Rules
from rerank.evaluation.significance import margin
from rerank.report.charts import RECALLS, curves
from rerank.report.paths import endings

pytestmark = pytest.mark.usefixtures("files")


def report(rankings, *more, **settings):
    notes = rerank.write_report(rankings, "report.html", *more, **settings)
    page = Report()
    page.notes = "\n".join(notes)
    return page


def showing(*names, **settings):
    return report(Ranking.from_lists({"q": names}), **settings)


def test_figures_and_p_values_are_those_of_eval(six, cli):
    given = "named.txt distance.txt --lists lists.txt --classes classes.txt --metrics map,p@2"
    cli(f"report {given} -o report.html")
    printed = cli(f"eval {given}").stdout
    page = Report()
    assert page.figures == re.findall(r"(\d\.\d{4})\s+±", printed)[:4]
    chances = re.findall(r"^(?:map|p@2) .* (\d\.\d{4})\s*$", printed, re.MULTILINE)
    assert len(chances) == 2
    assert re.findall(r'title="p: (.*?)"', page.text) == chances


def test_lists_marks_and_moves_against_qrels():
    rng = np.random.default_rng(1)
    runs = [random_run(rng) for _ in range(3)]
    rankings = {f"run {at}": Ranking.from_dict(run) for at, run in enumerate(runs)}
    grades = {f"q{q}": {f"d{d}": int(rng.integers(4)) for d in range(20)} for q in (9, 4, 3, 1, 0)}
    page = report(rankings, Qrels.from_dict(grades), top=5, relevance_level=2)
    assert sorted(page.queries) == sorted(grades)
    assert "judged queries without results, scored 0" in page.notes
    for query, judged in grades.items():
        whole = [list(ranking.to_dict().get(query, {})) for ranking in rankings.values()]
        tops = [own[:5] for own in whole]
        marks = {item: grade * (grade >= 2) for item, grade in judged.items()}
        ranks = {item: rank for rank, item in enumerate(whole[0], 1)}
        assert page.lists(query) == tops
        assert page.places("marks", query) == [[marks.get(i, -1) for i in top] for top in tops]
        assert page.places("before", query) == [[ranks.get(i, 0) for i in top] for top in tops]
        firsts = [next((r for r, i in enumerate(own, 1) if marks.get(i)), 0) for own in whole]
        assert (
            page.array("firstHit").reshape(3, -1)[:, page.queries.index(query)].tolist() == firsts
        )


def test_lists_are_shown_as_they_are_scored(six):
    ranking, classes = rerank.read("named.txt"), rerank.read_classes("classes.txt")
    page = report(ranking, classes, top=3, exclude_self=True)
    assert page.lists("bat2.png") == [["apple1.png", "apple2.png", "bat1.png"]]
    assert page.places("marks", "bat2.png") == [[0, 0, 1]]
    cameras = Classes(NAMES, [1, 1, 1, 2, 1, 2])
    page = report(ranking, classes, top=2, cameras=cameras)
    assert sorted(page.queries) == sorted(NAMES[2:])
    assert page.lists("bird1.png") == [["bird2.png", "bat2.png"]]


def test_inputs_in_other_orders_line_up_by_name():
    lists = {"a": "abcd", "b": "bcad", "c": "cdab", "d": "dabc"}
    rankings = {
        "forwards": spelled(lists),
        "backwards": spelled({q: lists[q][:3] for q in "dcba"}),
    }
    page = report(rankings, Classes("abcd", "xxyy"))
    assert page.lists("b") == [list("bcad"), list("bca")]
    assert page.places("marks", "b") == [[1, 0, 1, 0], [1, 0, 1]]


def test_answers_that_no_list_has_are_shown_too():
    draw_images("images", ["1.jpg", "2.jpg", "3.jpg"])
    ranking = Ranking.from_lists({"2": ["1.jpg", "2.jpg"], "1": ["2.jpg"]})
    page = report(ranking, Answers(["1", "2"], ["3.jpg", "2.jpg"]), images="images")
    answers = [page.names[number] for number in page.array("answer")]
    assert dict(zip(page.queries, answers, strict=True)) == {"1": "3.jpg", "2": "2.jpg"}
    assert page.places("marks", "2") == [[0, 1]]
    assert sorted(page.pictures) == ["1.jpg", "2.jpg", "3.jpg"]  # query 1 is not the image 1.jpg


def test_class_means_count_every_query():
    labels = np.random.default_rng(0).integers(5, size=80)
    rankings = {"a": collection(depth=20), "b": collection(1, depth=10)}
    classes = Classes.from_labels(labels)
    page = report(rankings, classes, "map")
    order = [int(name) for name in page.data["classes"]["names"]]
    found = page.array("means", "classes").reshape(2, 5)
    for means, ranking in zip(found, rankings.values(), strict=True):
        values = rerank.evaluate(ranking, classes, "map").per_query["map"]
        assert means == pytest.approx([values[labels == label].mean() for label in order])
    of_names = np.take(order, page.array("of", "classes"))
    assert of_names.tolist() == [labels[int(name)] for name in page.names]


def test_curves_are_the_metrics_of_the_same_name():
    ranking, classes = ragged(collection(depth=30)), Classes.from_labels(blobs()[1])
    found = curves(classes.judge(ranking, Rules()), ranking)
    for curve, metrics in [
        (found.interpolated, [f"iprec:recall={recall}" for recall in RECALLS]),
        (found.precision, [f"p@{k}" for k in range(1, 31)]),
        (found.recall, [f"recall@{k}" for k in range(1, 31)]),
    ]:
        assert curve == pytest.approx(list(rerank.evaluate(ranking, classes, metrics).values()))


def test_without_a_truth_overlap_tells_what_moved():
    before = spelled({"same": "ab", "swapped": "abc", "other": "abc"})
    after = spelled({"swapped": "bac", "other": "xyz", "same": "ab"})
    page = report({"before": before, "after": after})
    found = dict(zip(page.queries, page.array("values")[3:], strict=True))
    assert found == pytest.approx({"same": 1, "swapped": 2 / 3, "other": 0})
    assert page.places("before", "swapped")[1] == [2, 1, 3]


@pytest.mark.usefixtures("own_registry", "six")
def test_plugin_metrics(cli):
    Path("mine.py").write_text(
        "from rerank import metric\n@metric\ndef second(judged):\n"
        '    "Whether the second is a hit."\n    return judged.hits[:, 1] * 10.0\n'
    )
    cli("report named.txt --classes classes.txt --plugins mine.py --metrics second -o report.html")
    assert Report().figures == ["8.3333"]


def test_a_metric_averaged_by_class_is_compared_as_it_is_shown():
    labels = np.minimum(blobs()[1], 2)  # classes of 10, 10 and 60
    found = {
        name: rerank.evaluate(collection(seed), Classes.from_labels(labels), "recall@10,p@10")
        for seed, name in enumerate("ab")
    }
    for difference in rerank.compare(found):
        metric = difference.metric
        assert difference.difference == pytest.approx(found["b"][metric] - found["a"][metric])
    values, weights = found["a"].per_query["recall@10"], 1 / np.bincount(labels)[labels]
    error = stats.bootstrap(
        (values, weights),
        lambda v, w, axis: np.average(v, axis, w),
        paired=True,
        method="basic",
        rng=0,
    ).standard_error
    assert margin(found["a"], "recall@10") == pytest.approx(2 * error, rel=0.08)


# Images and texts


def test_no_file_from_outside_the_folder(tmp_path):
    draw_images(".", ["secret.png", "images-private/a.png", "top/images/sub/inside.png"])
    images = tmp_path / "top/images"
    (images / "link.png").symlink_to(tmp_path / "secret.png")
    (images / "folder").symlink_to(tmp_path / "images-private")
    (images / "alias.png").symlink_to("sub/inside.png")
    (images / "loop.png").symlink_to("loop.png")
    os.mkfifo(images / "pipe.png")
    Path("images").symlink_to(images)
    outside = ["../../secret.png", "../../secret", str(tmp_path / "secret.png"), "link.png", "link"]
    outside += ["folder/a.png", "sub/../../../images-private/a.png", "../absent.png"]
    odd = ["loop.png", "pipe.png", "sub", "x" * 300, "nul\0.png"]
    page = showing(*outside, *odd, "sub/inside.png", "alias", images="images")
    assert sorted(page.pictures) == ["alias", "sub/inside.png"]
    assert re.search(r"lead out of the images folder.*: 8\n", page.notes + "\n")


def test_no_description_from_outside_the_folder(files):
    Path("texts").mkdir()
    files(secret="the secret", **{"texts/1": "\ufeffA dog.\r\n\r\nA puppy.\r\n"})
    Path("texts/2.txt").symlink_to("../secret.txt")
    queries = ["1.txt", "1", "2.txt", "../secret.txt", str(Path("secret.txt").absolute())]
    page = report(Ranking.from_lists({query: ["x"] for query in queries}), descriptions="texts")
    assert sorted(page.data["descriptions"]) == ["", "", "", *["A dog.\nA puppy."] * 2]
    assert "queries without a description" in page.notes


def test_descriptions_from_a_table(files):
    files(topics="7\twhat is rrf\r\n8\tsecond\n", plain="7 what is rrf\n")
    ranking = Ranking.from_lists({"7": ["x"]})
    assert report(ranking, descriptions="topics.txt").data["descriptions"] == ["what is rrf"]
    assert report(ranking, descriptions={7: "given"}).data["descriptions"] == ["given"]
    with pytest.raises(RerankError, match=r"plain\.txt, line 1: expected a query, a tab"):
        report(ranking, descriptions="plain.txt")


def test_no_local_path_reaches_the_page(tmp_path, files, cli):
    names = [str(tmp_path / "images" / name) for name in ("a/1.png", "b/1.png", "b/2.png")]
    draw_images(".", names[:2])
    lists = "0 1 2\n1 2 0\n2 0 1\n"
    classes = "".join(f"{name}:{Path(name).parent}\n" for name in names)
    Path("new").mkdir()
    files(run=lists, classes=classes, lists="\n".join(names), **{"new/run": lists})
    paths = [tmp_path / name for name in ("new/run.txt", "lists.txt", "classes.txt", "images")]
    given = zip(["run.txt", "--lists", "--classes", "--images"], paths, strict=True)
    cli("report -o report.html", *(word for pair in given for word in pair))
    page = Report()
    assert tmp_path.name not in page.text
    assert page.study["labels"] == ["run.txt", "new/run.txt"]
    assert sorted(page.pictures) == ["a/1.png", "b/1.png"]
    assert sorted(page.data["classes"]["names"]) == ["a", "b"]
    assert tmp_path.name not in report({paths[0]: rerank.read(paths[0])}).text


def test_endings():
    paths = ["/home/me/a/x", "/home/me/b/x", r"C:\Users\me\y.jpg", "/"]
    assert endings(paths) == ["a/x", "b/x", "y.jpg", "/"]


def test_thumbnails_look_like_their_images():
    Path("images").mkdir()
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x013B: "A. Photographer"})  # turned a quarter; the artist
    Image.new("RGB", (800, 400), "red").save("images/photo.JPG", exif=exif)
    deep = np.repeat([[1000, 20000, 40000]], 3, axis=0).astype(np.uint16)
    Image.fromarray(deep).save("images/scan.png")
    Image.new("RGBA", (30, 30)).save("images/clear.png")
    Image.new("1", (30, 30), 1).save("images/shape.gif")
    Image.new("L", (30000, 1)).save("images/thread.png")
    Path("images/cut.jpg").write_bytes(Path("images/photo.JPG").read_bytes()[:900])
    Path("images/text.png").write_text("no image")
    names = "photo", "scan.png", "clear.png", "shape.gif", "thread.png", "cut.jpg", "text.png"
    page = showing(*names, "absent.png", images="images")
    found = page.pictures
    assert sorted(found) == sorted(names[:5])
    assert found["photo"].height == pytest.approx(2 * found["photo"].width, abs=2)
    assert not found["photo"].getexif()
    assert np.asarray(found["scan.png"].convert("L"))[0].tolist() == [0, 124, 255]
    assert found["clear.png"].getpixel((0, 0))[3] == 0
    assert "cannot be read, such as 'cut.jpg', shown by name: 2" in page.notes
    assert "such as 'absent.png', shown by name: 1" in page.notes


def test_queries_with_a_folder_of_their_own():
    draw_images("gallery", ["1.png"], (20, 10))
    draw_images("queries", ["1.png"], (10, 20))
    ranking, classes = Ranking.from_lists({"1.png": ["1.png", "2.png"]}), Classes(["1.png"], "x")
    settings = {"images": "gallery", "query_classes": classes}
    gallery = Classes(["1.png", "2.png"], "xy")
    assert report(ranking, gallery, **settings).pictures["1.png"].size == (20, 10)
    page = report(ranking, gallery, query_images="queries", **settings)
    assert page.text.count('":"UklGR') == 2  # how WebP starts


# Size


def test_a_small_page_keeps_both_ends_and_says_what_it_left_out():
    rankings = {name: collection(seed, 20, classes=20, size=100) for seed, name in enumerate("ab")}
    classes = Classes.from_labels(blobs(1, classes=20, size=100)[1])
    draw_images("images", [f"{number}.png" for number in range(300)])
    page = report(rankings, classes, "map", images="images", megabytes=0.2)
    assert 170_000 < Path("report.html").stat().st_size < 200_000
    assert f"small: {2000 - len(page.queries):,} of 2,000" in page.notes
    assert "images shown by name to keep the page small" in page.text
    a, b = (rerank.evaluate(ranking, classes, "map") for ranking in rankings.values())
    order = np.argsort(b.per_query["map"] - a.per_query["map"])
    assert {*order[:20], *order[-20:]} <= set(map(int, page.queries))
    assert page.figures == [f"{a['map']:.4f}", f"{b['map']:.4f}"]


def test_the_page_does_not_depend_on_the_threads():
    draw_images("images", [f"{number}.png" for number in range(80)])
    pages = []
    for count in (1, 3):
        with rerank.threads(count):
            pages.append(report({"a": collection(), "b": collection(1)}, images="images").text)
    assert pages[0] == pages[1]


@pytest.mark.usefixtures("six")
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("named.txt named.txt", "a name of its own"),
        ("named.txt --names a,b", "a name of its own"),
        ("named.txt --images nowhere", "no such folder"),
        ("named.txt --metrics map", "needs a truth"),
        ("named.txt --classes classes.txt --metrics mapp", "Did you mean 'map'"),
        ("named.txt --exclude-self", "give one of --classes"),
        ("named.txt numeric.txt", "Give --lists"),
    ],
)
def test_faults_leave_an_earlier_page(cli, line, cause):
    Path("report.html").write_text("earlier")
    assert cause in cli(f"report {line} -o report.html", status=2).stderr
    assert Path("report.html").read_text() == "earlier"
