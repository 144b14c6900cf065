"""What a plugin's author starts from. The modules in templates/ are copied, and never imported."""

import ast
import keyword
import re
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

from rerank import registry
from rerank.errors import RerankError
from rerank.formats import write
from rerank.formats.truth import write_classes
from rerank.registry import Kind
from rerank.registry.plugins import ENTRY_POINT_GROUP, discover
from rerank.testing.samples import collection

_PLACEHOLDER = "my_method"

_PROJECT = """\
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[project]
name = "rerank-{name}"
version = "0.1.0"
description = "A {kind} for rerank"
readme = "README.md"
requires-python = ">=3.11"
dependencies = ["numpy", "rerank-toolkit>={version}"]

# rerank imports this module, which registers the methods in it.
[project.entry-points."{group}"]
{name} = "{module}"

[tool.hatch.build.targets.wheel]
only-include = ["{module}.py"]

[tool.pytest.ini_options]
pythonpath = ["."]
"""

_TEST = """\
from pathlib import Path

from rerank.testing import assert_sound


def test_every_method_of_this_package_is_sound():
    assert_sound(Path(__file__).parent.parent)
"""

_README = """\
# rerank-{name}

A {kind} for rerank. In this folder:

```console
$ rerank plugin check .
$ pip install .
$ rerank {use}
```

`pytest` runs the same checks.
"""

_USES: dict[Kind, str] = {
    "reranker": "refine a.txt -m {}",
    "fuser": "fuse a.txt b.txt -m {}",
    "ranker": "rank DATASET -m {}",
    "metric": "eval a.txt --classes classes.txt --metrics {}",
}


def new_plugin(name: str, kind: Kind = "reranker", parent: Path = Path()) -> Path:
    """Write an installable package into a new folder `parent/name`, and return its module."""
    if not re.fullmatch(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*", name):
        raise RerankError(
            f"{name!r} cannot name a method. Use lower-case letters, digits and hyphens, as in "
            "my-method."
        )
    folder, name, function = parent / name, name.replace("_", "-"), name.replace("-", "_")
    discover()
    if name in registry.names(kind) or name == "toolkit":  # as rerank's own distribution is called
        raise RerankError(f"the name {name!r} is in use. Choose another.")
    module = f"rerank_{function}"
    code = (files(__name__) / "templates" / f"{kind}.py").read_text("utf-8")
    used = {node.id for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name)}
    if keyword.iskeyword(function) or function in used:
        function += "_"  # it would hide what the code uses; the method's name drops this again
    fields = {"name": name, "kind": kind, "module": module, "version": version("rerank-toolkit")}
    contents = {
        f"{module}.py": code.replace(_PLACEHOLDER, function),
        "pyproject.toml": _PROJECT.format(**fields, group=ENTRY_POINT_GROUP),
        "README.md": _README.format(**fields, use=_USES[kind].format(name)),
        f"tests/test_{module}.py": _TEST,
    }
    _make(folder)
    (folder / "tests").mkdir()
    for path, text in contents.items():
        (folder / path).write_text(text, "utf-8")
    return folder / f"{module}.py"


def write_sample(folder: Path) -> list[Path]:
    """Write the generated collection into a new folder: three rankings, and the classes."""
    sample = collection()
    paths = [folder / f"{stem}.txt" for stem in ("a", "b", "c", "classes")]
    _make(folder)
    for view, path in zip(sample.views, paths, strict=False):
        write(view, path, "numeric")
    write_classes(sample.classes(), paths[-1])
    return paths


def _make(folder: Path) -> None:
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise RerankError(f"{folder} exists already. Move it away, or choose another name.")
    folder.mkdir(parents=True, exist_ok=True)
