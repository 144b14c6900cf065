import inspect
import os
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from rerank import registry
from rerank.cli import app
from rerank.registry import plugins

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def data():
    """The folder of real data, most of which may not be redistributed."""
    folder = Path(os.environ.get("RERANK_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("set RERANK_DATA to the folder of comparison data")
    return folder.resolve()


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Work in an empty folder, and fill it: files(a="0 1") writes a.txt."""
    monkeypatch.chdir(tmp_path)

    def write(**contents):
        for stem, content in contents.items():
            encoded = content if isinstance(content, bytes) else content.encode()
            (tmp_path / f"{stem}.txt").write_bytes(encoded)

    return write


@pytest.fixture
def six(files):
    """The six-item example of UDLF's formats, in the working folder."""
    from samples import SIX

    files(**SIX)


@pytest.fixture
def cli():
    """Run a command line, expecting an exit status."""

    def run(line, *more, status=0, stdin=None):
        arguments = [*line.split(), *map(str, more)]
        result = CliRunner().invoke(app, arguments, input=stdin, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture
def own_registry(monkeypatch):
    """Forget whatever a test registers."""
    registry.methods()
    monkeypatch.setattr(registry, "_methods", dict(registry._methods))
    monkeypatch.setattr(plugins, "_tried", set(plugins._tried))


@pytest.fixture(scope="session", autouse=True)
def one_signature_for_each_kernel():
    """Whatever the tests did, no kernel was compiled twice."""
    yield

    def is_kernel(value):
        return inspect.isfunction(value) and hasattr(value, "compiled")

    modules = [module for name, module in sys.modules.items() if name.startswith("rerank.")]
    kernels = [k for module in modules for k in vars(module).values() if is_kernel(k)]
    assert not {
        k.__name__: k.compiled.signatures for k in kernels if len(k.compiled.signatures) > 1
    }
