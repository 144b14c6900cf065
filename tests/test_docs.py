"""The examples in the README and the docs run."""

import inspect
import re
import shlex
import shutil
import subprocess
import sys

import pytest
from conftest import ROOT

import rerank.toolbox.graphs
from rerank.testing.checks import CHECKS

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
TUTORIAL = ROOT / "docs/plugins.md"  # it installs a package, so test_tutorial.py runs it
BLOCK = re.compile(
    r"^```(sh|python)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.DOTALL | re.MULTILINE
)


@pytest.mark.usefixtures("files", "own_registry")
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page != TUTORIAL and BLOCK.search(page.read_text())],
    ids=lambda page: page.name,
)
def test_examples_run_and_print_what_they_show(page, cli, monkeypatch):
    """Blocks marked `console` need data or installs that a checkout lacks, and are left out."""
    for folder in ("examples", "plugins"):
        shutil.copytree(ROOT / folder, folder)
    monkeypatch.setenv("RERANK_CACHE", "cache")
    variables = {"__name__": "example"}
    for language, code, shown in BLOCK.findall(page.read_text()):
        if language == "python":
            exec(code, variables)
            continue
        lines = code.replace("\\\n", "").splitlines()
        for script in (line.split()[1:] for line in lines if line.startswith("python examples/")):
            subprocess.run([sys.executable, *script], check=True)
        commands = [
            shlex.split(line[line.index("rerank ") :], True) for line in lines if "rerank " in line
        ]
        printed = "".join(cli("", *words[1:]).output for words in commands)
        assert " ".join(shown.split()) in " ".join(printed.split())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_method_reference_is_current(cli):
    current = cli("methods --markdown").stdout == (ROOT / "docs/methods.md").read_text()
    assert current, "run: rerank methods --markdown > docs/methods.md"


def test_the_toolbox_page_gives_real_signatures():
    owners = {
        "Ranking": rerank.Ranking,
        "Votes": rerank.toolbox.Votes,
        "rerank.toolbox": rerank.toolbox,
        "rerank.toolbox.graphs": rerank.toolbox.graphs,
    }
    page = (ROOT / "docs/toolbox.md").read_text()
    tables = re.findall(r"^\| (?:on|in) .*`(.+)`.*\n((?:\|.*\n)+)", page, re.MULTILINE)
    assert {owner for owner, _ in tables} == set(owners)
    for owner, rows in tables:
        cells = " ".join(row.split("|")[1] for row in rows.splitlines())
        for name, listed in re.findall(r"`(\w+)\(([\w, ]*)\)`", cells):
            function = getattr(owners[owner], name)
            taken = [key for key in inspect.signature(function).parameters if key != "self"]
            assert ", ".join(taken).startswith(listed), name
            assert function.__doc__, name


def test_every_check_is_explained():
    section = TUTORIAL.read_text().partition("## The checks")[2]
    explained = ", ".join(re.findall(r"^\| ([\w, ]+) \|", section, re.MULTILINE)[1:])
    assert explained.split(", ") == list(CHECKS)
