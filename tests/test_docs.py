"""The examples in the README and the docs run."""

import re
import shlex
import shutil
import subprocess
import sys

import pytest
from conftest import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(
    r"^```(sh|python)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.DOTALL | re.MULTILINE
)


@pytest.mark.usefixtures("files", "own_registry")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name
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
