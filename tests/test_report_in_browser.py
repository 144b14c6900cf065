"""Reports in Chromium. Every test also fails on a console message, a dialog or a request."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from reports import draw_images, spelled
from samples import blobs, collection

import rerank
from rerank import Answers, Classes, Qrels, Ranking

playwright = pytest.importorskip("playwright.sync_api", reason="pip install playwright")
expect = playwright.expect


@pytest.fixture(scope="module")
def browser():
    names = "chromium", "chromium-browser", "google-chrome"
    path = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, names)), None)
    if path is None:
        pytest.skip("install Chromium, or set CHROMIUM to its program")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path)


@pytest.fixture
def show(browser, files):
    page, faults = browser.new_page(), []
    address = Path("report.html").absolute().as_uri()
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda fault: faults.append(fault))
    page.on("request", lambda r: r.url.startswith((address, "data:")) or faults.append(r.url))

    def show(rankings, *arguments, **settings):
        rerank.write_report(rankings, "report.html", *arguments, **settings)
        page.goto(address)
        page.wait_for_selector(".card")
        return page

    yield show
    page.close()
    assert faults == []


@pytest.fixture
def pair():
    names = [f"n{number}.png" for number in range(80)]
    rankings = {
        label: Ranking(collection(depth=30, spread=spread).items, item_names=names)
        for label, spread in (("noisy", 1.5), ("clean", 1.0))
    }
    return rankings, Classes(names, [f"kind-{label}" for label in blobs()[1]])


def queries(page):
    return page.locator(".card h3").all_text_contents()


def test_sorting_and_paging(show, pair):
    (rankings, classes), metric = pair, "p@20"  # not the default, and full of ties
    page = show(rankings, classes)
    a, b = (rerank.evaluate(r, classes, metric).per_query[metric] for r in rankings.values())
    page.select_option("[name=metric]", label=metric)
    keys = {"most helped": a - b, "highest score": -b, "lowest score": b, "most hurt": b - a}
    for sort, key in ({"in order": 0 * a} | keys).items():
        page.select_option("[name=sort]", label=sort)
        expected = [f"n{query}.png" for query in np.argsort(key.round(9), stable=True)]
        assert queries(page) == expected[:10]
    page.click("#next")
    expect(page.locator(".card h3")).to_have_text(expected[10:20])
    page.go_back()
    expect(page.locator(".card h3")).to_have_text(expected[:10])


def test_search_classes_and_links(show, pair):
    page, labels = show(*pair), blobs()[1]
    page.fill("[name=search]", "N7 .PNG")
    assert page.text_content("#status").endswith(" of 11")
    assert set(queries(page)) < {f"n{query}.png" for query in (7, *range(70, 80))}
    page.fill("[name=search]", "nothing like it")
    assert page.text_content("#status") == "No query matches."
    page.fill("[name=search]", "kind-3")
    members = queries(page)
    assert set(members) == {f"n{query}.png" for query in np.flatnonzero(labels == 3)}

    page.fill("[name=search]", "")
    a, b = (rerank.evaluate(ranking, pair[1]).by_class() for ranking in pair[0].values())
    by_gain = sorted(a, key=lambda name: a[name]["map"] - b[name]["map"])
    assert page.locator(".class-row .label").all_text_contents() == by_gain
    page.click(".class-row:has-text('kind-3')")
    expect(page.locator(".card h3")).to_have_text(members)
    other = page.locator("a.face").first
    name = other.text_content()
    other.click()
    expect(page.locator(".card h3")).to_have_text([name])
    page.click("#unfilter")
    expect(page.locator(".card")).to_have_count(10)


def test_hits_and_misses_differ_by_more_than_colour(show):
    draw_images("images", ["a.png", "b.png", "c.png"])
    rankings = {"old": spelled({"q": "abc"}), "new": spelled({"q": "cdab"})}
    page = show(rankings, Qrels.from_dict({"q": {"a": 0, "c": 1}}), images="images")
    new = page.locator(".list").last
    assert new.locator(".mark").all_text_contents() == ["✓", "?", "✕", "?"]
    assert new.locator(".moved").all_text_contents() == ["↑2", "new", "↓2", "↓2"]
    borders = new.locator(".face").evaluate_all(
        "all => all.map(e => getComputedStyle(e).borderStyle)"
    )
    assert borders == ["solid", "dotted", "dashed", "dotted"]
    assert new.locator(".text").all_text_contents() == ["d"]
    new.scroll_into_view_if_needed()
    assert new.locator("img").count() == 3
    for image in new.locator("img").all():
        expect(image).to_have_js_property("naturalWidth", 40)


def test_text_queries_are_shown_and_searched(show):
    ranking = spelled({"17.txt": "ab", "7.txt": "ab"})
    texts = {"7.txt": "A dog.\nIt catches a frisbee.", "17.txt": "A dog sleeps."}
    page = show(ranking, Answers(["17.txt", "7.txt"], "ba"), descriptions=texts)
    page.fill("[name=search]", "7.txt")
    assert queries(page) == ["7.txt", "17.txt"]
    page.fill("[name=search]", "frisbee dog")
    assert page.locator(".sentence").all_text_contents() == texts["7.txt"].splitlines()
    assert "answer at rank 1" in page.text_content(".caption")


def test_without_a_truth_the_most_changed_come_first(show):
    before = spelled({"same": "abc", "swapped": "abc", "other": "abc"})
    after = spelled({"same": "abc", "swapped": "bac", "other": "xyz"})
    page = show({"before": before, "after": after})
    assert queries(page) == ["other", "swapped", "same"]
    assert page.locator(".mark").count() == 0


def test_queries_that_one_input_lacks_come_last(show):
    old, new = spelled({"p": "ab", "q": "ab", "r": "ab"}), spelled({"r": "ba", "q": "ab"})
    page = show({"old": old, "new": new}, Classes("abpqr", "xyxxy"), test=None)
    assert queries(page) == ["r", "q", "p"]
    assert "no results" in page.locator(".caption").last.text_content()


def test_users_text_stays_text(show):
    names = ["<script>alert(1)</script>", "\"'><img src=x onerror=alert(1)>", "<!--<script>{{ 1 }}"]
    ranking = Ranking([[0, 1, 2], [1, 2, 0], [2, 0, 1]], item_names=names)
    Path("images").mkdir()
    page = show(
        dict.fromkeys(names, ranking),
        Classes(names, names),
        images="images",
        descriptions=dict(zip(names, names, strict=True)),
        title=names[0],
    )
    for place in (".card h3", ".sentence", ".class-row .label", "#scores .name"):
        assert sorted(page.locator(place).all_text_contents()) == sorted(names)
    assert page.locator(".text").all_text_contents()[:3] == names
    assert page.title() == page.text_content("h1") == names[0]
    assert (page.locator("script").count(), page.locator("img").count()) == (3, 0)


@pytest.mark.parametrize("images", [None, "images"])
def test_a_phone_never_scrolls_sideways(show, pair, images):
    names = [f"{'long' * 30}{number}.png" for number in range(80)]
    draw_images("images", names)
    rankings = {name * 20: Ranking(r.items, item_names=names) for name, r in pair[0].items()}
    page = show(rankings, Classes(names, [names[label] for label in blobs()[1]]), images=images)
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_twenty_thousand_queries(show):
    rng, count = np.random.default_rng(0), 20_000
    steps = rng.integers(1, 900, (3, count, 20)) * (np.arange(20) > 0)
    lists = (np.arange(count)[:, None] + steps.cumsum(axis=2)) % count
    rankings = {name: Ranking(items) for name, items in zip("abc", lists, strict=True)}
    page = show(rankings, Classes.from_labels(np.arange(count) % 7000))
    assert Path("report.html").stat().st_size < 25e6
    assert page.text_content("#status") == "1–10 of 20,000"  # noqa: RUF001
    assert page.locator("*").count() < 8000
    assert "classes left out of their chart, none at either end: 2,000" in page.text_content(
        "#notes"
    )
    page.fill("[name=search]", "19999")
    assert page.locator(".list").last.locator(".text").all_text_contents() == [
        str(item) for item in lists[2, -1]
    ]
