"""The plugin tutorial and the packaged example, in a new environment outside the checkout."""

import os
import re
import shutil
import site
import subprocess
import sysconfig
import venv
from pathlib import Path

import pytest
from conftest import ROOT
from test_docs import BLOCK, TUTORIAL


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    """Run a script where rerank is installed from its wheel. Only its dependencies are borrowed."""
    home = tmp_path_factory.mktemp("venv")
    venv.create(home, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": home}))
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    variables = {key: os.environ[key] for key in ("HOME", "LANG") if key in os.environ} | {
        "PATH": f"{home / 'bin'}{os.pathsep}{os.defpath}",
        "PIP_NO_INDEX": "1",
        "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this as build_isolation=False
    }

    def run(script):
        command = ["bash", "-ec", f'pip() {{ python -m pip "$@"; }}; exec 2>&1\n{script}']
        done = subprocess.run(command, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout
        return done.stdout

    run(f"pip install --no-deps --no-compile --ignore-installed '{ROOT}'")
    return run


def without_costs(text):
    return " ".join(re.sub(r"(memory|time) .*", r"\1", text).split())


def test_the_tutorial(shell, files):
    assert "site-packages" in shell("python -c 'import rerank; print(rerank.__file__)'")
    for language, code, shown in BLOCK.findall(TUTORIAL.read_text()):
        if language == "python":
            edited = Path(code.splitlines()[0].removeprefix("# "))
            assert edited.exists()
            edited.write_text(code)
        else:
            assert without_costs(shown) in without_costs(shell(code))
    assert "1 passed" in shell("cd shared && python -m pytest")
    shutil.rmtree("shared")
    assert "site-packages" in shell("rerank methods shared")


def test_the_packaged_fuser(shell, files):
    inputs = f"'{ROOT}/examples/ink.txt' '{ROOT}/examples/edges.txt'"
    printed = shell(
        f"pip install '{ROOT}/plugins/agreement'\n"
        "rerank plugin check agreement\n"
        f"rerank fuse {inputs} -m agreement -o out.txt --metrics map "
        f"--classes '{ROOT}/examples/classes.txt'"
    )
    *before, after = map(float, re.findall(r"(?:txt|agreement) +\*?(0\.\d+)", printed))
    assert after > max(before) + 0.02
