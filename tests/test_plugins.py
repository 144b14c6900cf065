import os
from pathlib import Path
from typing import Literal

import numpy as np
import pytest
from conftest import ROOT
from samples import ITEMS

import rerank
from rerank import Count, Ranking, RerankError, registry, reranker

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
        ("diffusion:alpha=1", "strictly between 0 and 1"),
        ("diffusion:20", "name:key=value"),
        ("rrf", "rrf is a fuser"),
    ],
)
def test_mistyped_methods(spec, cause):
    with pytest.raises(RerankError, match=cause):
        rerank.refine(Ranking(ITEMS), spec)


def test_the_frame_checks_needs_and_results():
    reranker(name="scored", needs="scores")(lambda ranking: ranking)
    reranker(name="nothing")(lambda ranking: None)
    reranker(name="repeats")(lambda ranking: ranking.with_items(np.zeros_like(ranking.items)))
    for name, cause in [("scored", "needs scores"), ("nothing", "a Ranking"), ("repeats", "twice")]:
        with pytest.raises(RerankError, match=f"{name} .*{cause}"):
            rerank.refine(Ranking(ITEMS), name)


def test_a_broken_plugin_is_named_and_the_others_work(six, cli):
    Path("mine").mkdir()
    Path("mine/broken.py").write_text("import nowhere")
    Path("mine/good.py").write_text(BACKWARDS)
    result = cli("refine numeric.txt --plugins mine -m backwards")
    assert result.stdout.startswith("0 3 5 4 2 1\n")
    assert "broken.py did not load: ModuleNotFoundError" in result.stderr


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


def test_the_example_plugin_helps():
    rerank.load_plugins(ROOT / "plugins")
    ranking = rerank.read(ROOT / "examples/ink.txt")
    classes = rerank.read_classes(ROOT / "examples/classes.txt")
    after = rerank.evaluate(rerank.refine(ranking, "rank-sum"), classes)
    assert after["map"] > rerank.evaluate(ranking, classes)["map"]
