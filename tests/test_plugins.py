import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Literal

import numpy as np
import pytest
from conftest import ROOT
from samples import ITEMS, NAMES

import rerank
from rerank import Count, Ranking, RerankError, registry, reranker
from rerank.errors import PluginError
from rerank.testing import assert_sound, samples

pytestmark = pytest.mark.usefixtures("own_registry")

BACKWARDS = '''
import numpy as np
from rerank import reranker

@reranker
def backwards(ranking):
    """Turn the lists round."""
    return ranking.reorder(np.arange(ranking.depth))
'''


def test_built_in_methods_are_documented_and_listed_under_their_modules():
    for kind in registry._PACKAGES:
        found = {m.name: m.function.__module__ for m in rerank.methods(kind) if m.built_in}
        assert found == registry._modules(kind)
    for method in rerank.methods():
        assert method.summary.endswith((".", "…")), method.name
        assert all(parameter.help for parameter in method.parameters.values()), method.name


def test_parameters_come_from_the_signature():
    @reranker
    def probe(
        ranking,
        *,
        k: Count | None = 3,
        mode: Literal["a", "b"] = "a",
        on: bool = False,
        sizes: list[int] = (),
        lambda_=0.5,
    ):
        return ranking.noted("hello", seen=(k, mode, on, sizes, lambda_))

    result = rerank.refine(Ranking(ITEMS), "probe:K=none,sizes=1,2,mode=b,on=true,lambda=1e-2")
    assert result.products["seen"] == (None, "b", True, [1, 2], 0.01)
    assert result.notes == ("hello",)
    for wrong in ("k=0", "k=1.5", "k=nan", "mode=c", "on=maybe", "lambda=x"):
        with pytest.raises(RerankError, match=f"probe: {wrong.split('=')[0]} must be"):
            rerank.refine(Ranking(ITEMS), f"probe:{wrong}")


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("difusion", "Did you mean 'diffusion'"),
        ("diffusion:alfa=0.5", "Did you mean 'alpha'"),
        ("diffusion:tpo=5", "Did you mean 'top'"),
        ("rank-sun", "Did you mean 'rank-sum'"),
        ("rank-sum:revers=1", "Did you mean 'reverse'"),
        ("csls", "needs scores"),
        ("diffusion:alpha=1", "strictly between 0 and 1"),
        ("diffusion:20", "name:key=value"),
        ("rrf", "rrf is a fuser"),
    ],
)
def test_mistyped_methods(spec, cause):
    rerank.load_plugins(ROOT / "plugins")
    with pytest.raises(RerankError, match=cause):
        rerank.refine(Ranking(ITEMS), spec)


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda r: None, "nothing, and not a Ranking"),
        (lambda r: r.items, "ndarray, and not a Ranking"),
        (lambda r: r.with_items(np.zeros_like(r.items)), "twice"),
        (lambda r: r.with_items(r.items, np.full(r.items.shape, np.nan)), "NaN"),
        (lambda r: r.replace(scores=np.zeros(3)), "shape"),
        (lambda r: Ranking(r.items[:2]), "6 queries but 2 lists"),
        (lambda r: Ranking(r.items + 1), "6 is not an item number"),
        (lambda r: Ranking.from_lists(r.to_lists()[::-1]), "anew"),
    ],
)
def test_the_frame_checks_results(function, cause):
    reranker(name="faulty")(function)
    with pytest.raises(PluginError, match=f"the reranker faulty returned .*{cause}"):
        rerank.refine(Ranking(ITEMS, item_names=NAMES), "faulty")


def test_a_bare_ranking_keeps_the_names():
    reranker(name="bare")(lambda ranking: Ranking(ranking.items[:, ::-1]))
    result = rerank.refine(Ranking.from_lists({"q": ["a", "b"]}), "bare")
    assert result.to_dict() == {"q": {"b": 1, "a": 0.5}}


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ("@reranker(need='scores')\ndef f(r)", "Did you mean 'needs'"),
        ("@reranker(needs='score')\ndef f(r)", "Did you mean 'scores'"),
        ("@reranker('other')\ndef f(r)", "@reranker(name='other')"),
        ("@reranker(name='a:b')\ndef f(r)", "digits and hyphens"),
        ("@reranker\ndef f(r, k=3)", "def f(r, *, k...)"),
        ("@reranker\ndef f(r, *, k: 'Cuont' = 3)", "Cuont"),
        ("@fuser(fit=len)\ndef f(r)", "model: Fitted"),
        ("@reranker\ndef f(r", "SyntaxError"),
    ],
)
def test_a_faulty_definition_is_told_with_its_line(six, cli, header, cause):
    Path("mine.py").write_text(f"from rerank import fuser, reranker\n{header}: return r\n")
    told = cli("plugin check mine.py", status=2).stderr
    assert cause in told
    assert re.search(r"mine.py, line [23]\n    (@|def f)", told)


def test_annotations_may_be_for_the_type_checker_alone():
    @reranker
    def lazy(ranking: "Unknown", *, k: "Count" = 2):  # noqa: F821
        return ranking

    with pytest.raises(RerankError, match="at least 1"):
        rerank.refine(Ranking(ITEMS), "lazy:k=0")


FAULTY = """
import numpy as np
from rerank import Fitted, fuser, metric, reranker
from rerank.toolbox import map_blocks

def helper(size):
    return np.ones(size).reshape(7, 7)

@reranker
def deep(ranking, *, k: int = 3):
    return helper(k)

@reranker
def fragile(ranking, *, k: int = 1):
    return ranking.reorder(1 // k)

@fuser
def threaded(rankings):
    map_blocks(lambda block: {}["key"], (9, 9), cells=9)

@fuser(fit=lambda training: helper(2))
def learner(rankings, *, model: Fitted):
    return rankings[0]

@metric
def quits(judged):
    raise SystemExit

@reranker
def misuses(ranking):
    return ranking.with_items(ranking.items[:1])
"""


@pytest.mark.parametrize(
    ("line", "heading", "code"),
    [
        ("refine numeric.txt -m deep:k=4", "reranker deep:k=4 failed: ValueError", "np.ones(size)"),
        ("refine numeric.txt -m misuses", "reranker misuses failed: there are 6", "with_items("),
        ("fuse numeric.txt named.txt -m threaded --threads 2", "threaded failed: KeyError", "{}["),
        ("fuse numeric.txt named.txt --metrics quits", "metric quits failed", "raise SystemExit"),
        ("tune numeric.txt -m fragile --folds 2", "fragile:k=0 failed: ZeroDivision", "1 // k"),
        ("tune numeric.txt named.txt -m learner --folds 2", "learner failed to learn", "np.ones("),
    ],
)
def test_an_exception_names_the_plugin_and_its_line(six, files, cli, line, heading, code):
    Path("mine.py").write_text(FAULTY)
    files(out="precious")
    before = sorted(Path().glob("*.*"))
    more = "--plugins mine.py --lists lists.txt --classes classes.txt -o out.txt"
    result = cli(f"{line} {more}", status=2)
    [(number, source)] = [pair for pair in enumerate(FAULTY.split("\n"), 1) if code in pair[1]]
    first, *place = result.stderr.splitlines()
    assert heading in first
    assert place == [f"  {Path('mine.py').resolve()}, line {number}", f"    {source.strip()}"]
    assert (result.stdout, Path("out.txt").read_text()) == ("", "precious")
    assert sorted(Path().glob("*.*")) == before


def test_what_a_plugin_prints_stays_out_of_the_data(six, cli):
    code = BACKWARDS.replace("    return", "    print('run')\n    return")
    Path("loud.py").write_text(f"print('load'){code}")
    result = cli("refine numeric.txt --plugins loud.py -m backwards")
    assert (result.stdout[:12], result.stderr) == ("0 3 5 4 2 1\n", "load\nrun\n")


def test_a_broken_plugin_is_named_and_the_others_work(six, cli):
    Path("mine").mkdir()
    Path("mine/broken.py").write_text("import nowhere")
    Path("mine/good.py").write_text(BACKWARDS)
    result = cli("refine numeric.txt --plugins mine -m backwards")
    assert result.stdout.startswith("0 3 5 4 2 1\n")
    assert "broken.py did not load: No module named 'nowhere'" in result.stderr


def test_the_working_folder_is_never_loaded_unasked(six, cli, monkeypatch):
    Path("here.py").write_text(BACKWARDS)
    monkeypatch.setenv("RERANK_PLUGINS", os.pathsep)
    assert "backwards" not in cli("methods").stdout
    monkeypatch.setenv("RERANK_PLUGINS", "here.py")
    assert "Turn the lists round." in cli("methods").stdout


def test_an_installed_plugin_is_found(six, monkeypatch):
    Path("installed_plugin.py").write_text(BACKWARDS)
    Path("x-1.dist-info").mkdir()
    Path("x-1.dist-info/METADATA").write_text("Name: x\nVersion: 1\n")
    Path("x-1.dist-info/entry_points.txt").write_text("[rerank.plugins]\nx = installed_plugin\n")
    monkeypatch.syspath_prepend(Path.cwd())
    assert rerank.refine(Ranking([[4, 7]]), "backwards").items.tolist() == [[7, 4]]


def test_a_name_in_use_is_an_error(six, cli):
    Path("thief.py").write_text(BACKWARDS.replace("backwards", "diffusion"))
    assert "Rename it" in cli("refine numeric.txt --plugins thief.py", status=2).stderr


def test_help_lists_plugins_and_explains_the_chosen_method(cli):
    listing = cli("refine --help --plugins", ROOT / "plugins").stdout
    assert re.search(r"Re-rankers:.* k-reciprocal,.*plugins:.*rank-sum: Blend", listing, re.S)
    chosen = cli("fuse -m rrf -m rank-sum --help").stdout
    assert re.search(r"k=60: .*reverse=0.5: The share of the reverse rank", chosen, re.S)
    assert chosen.strip().splitlines()[-1].strip().startswith("rerank fuse")
    assert "rank_sum.py" in cli("methods rank-sum").stdout


def test_completion_in_bash():
    """Bash passes a completion function the line, and the part of its last word after : or =."""
    expected = {
        "refine a -m rank-": "rank-sum",
        "tune a --method=rank-sum:top=9,": "9,reverse=",
        "fuse a b -m combsum:norm=m": "min-max max",
        "fuse a b -m rrf -m rr": "",
        "eval a --metrics map,ndcg-": "map,ndcg-burges",
        "bench -m auto -m rrf+cp": "rrf+cprr",
        "refine a --dep": "--depth",
    }
    script = ["compopt() { :; }", 'eval "$(_RERANK_COMPLETE=bash_source "$0")"']
    for line in expected:
        typed, word = f"rerank {line}", re.split("[ :=]", line)[-1]
        script += [
            f"COMP_LINE='{typed}' COMP_POINT={len(typed)} _rerank_completion \"$0\" '{word}'",
            'echo "${COMPREPLY[*]}"',
        ]
    run = subprocess.run(
        ["bash", "-c", "\n".join(script), Path(sys.executable).with_name("rerank")],
        env=os.environ | {"RERANK_PLUGINS": str(ROOT / "plugins"), "PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )
    assert (run.stdout.splitlines(), run.stderr) == (list(expected.values()), "")


@pytest.mark.parametrize("name", ["rank-sum", "communities", "short-cprr"])
def test_the_example_re_rankers_are_sound_and_help(name):
    rerank.load_plugins(ROOT / "plugins")
    assert_sound(name, skip=["time", "memory", "threads"] if name == "communities" else ["time"])
    ranking = rerank.read(ROOT / "examples/ink.txt")
    classes = rerank.read_classes(ROOT / "examples/classes.txt")
    after = rerank.evaluate(rerank.refine(ranking, name), classes)
    assert after["map"] > rerank.evaluate(ranking, classes)["map"]


@pytest.mark.parametrize("settings", ["", ":k=5,t=3", ":k=80,t=1"])
def test_cprr_as_a_plugin_is_short_and_gives_the_same_lists(settings):
    source = ROOT / "plugins/short_cprr.py"
    rerank.load_plugins(source)
    assert len(source.read_text().splitlines()) < 30
    inputs = [samples.collection().ragged(), samples.large(1500)]
    for ranking in (rerank.read(ROOT / "examples/ink.txt"), *(one.views[0] for one in inputs)):
        ours, built_in = (rerank.refine(ranking, m + settings) for m in ("short-cprr", "cprr"))
        assert np.array_equal(ours.items, built_in.items)


@pytest.mark.parametrize(
    ("name", "kind"),
    [("my-method", "reranker"), ("combine", "fuser"), ("float", "ranker"), ("is_2", "metric")],
)
def test_a_new_plugin_works_as_it_is(files, cli, name, kind):
    """Some of the names would hide what the method's code uses."""
    cli(f"plugin new {name} --kind {kind}")
    assert "exists already" in cli(f"plugin new {name}", status=2).stderr
    assert_sound(Path(name), skip=["time"])
    assert registry.find(name, kind).name == name.replace("_", "-")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("new cprr", "in use"),
        ("new ../up", "lower-case letters"),
        ("check cprrr", "Did you mean 'cprr'"),
        ("check gone.py", "a plugin is a .py file"),
        ("check .", "registers no method"),
        ("sample .", "exists already"),
    ],
)
def test_the_plugin_commands_refuse(six, cli, line, cause):
    assert cause in cli(f"plugin {line}", status=2).stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[project", "not valid TOML"),
        ("[project.entry-points.rerank.plugins]\nx = 'x'", 'Add [project.entry-points."'),
        ("[project]\nname = 'x'", "would register nothing"),
        ("[project.entry-points.'rerank.plugins']\nx = 'absent'", "names absent"),
    ],
)
def test_a_faulty_pyproject(files, cli, text, cause):
    Path("pyproject.toml").write_text(text)
    assert cause in cli("plugin check .", status=2).stderr
