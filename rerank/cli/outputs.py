"""Refusing, before the work, an output that cannot be written or would destroy another file."""

from collections.abc import Iterator
from pathlib import Path

import typer

from rerank.cluster.remote import Cluster
from rerank.errors import FileError
from rerank.formats.overwrites import NOT_A_PAGE, PICTURES, Input, check_overwrites
from rerank.formats.streams import check_writable
from rerank.registry.plugins import paths_in_environment

_OUTPUTS = ("--output", "--write-answers", "--write-lists")
_PARQUET = r".*\.parquet|_rerank\.json"
_READ_FROM_FOLDER: dict[str | None, str] = {
    "--plugins": r".*\.py|pyproject\.toml",
    "--images": NOT_A_PAGE,
    "--query-images": NOT_A_PAGE,
    "--descriptions": NOT_A_PAGE,
}


def check_outputs(ctx: typer.Context) -> None:
    outputs = [(flag, path) for flag, path in _paths(ctx) if flag and flag in _OUTPUTS]
    check_overwrites(outputs, list(_inputs(ctx)) if outputs else [])
    remote = isinstance(ctx.params.get("executor"), Cluster)  # only its workers may see the folder
    for _, path in outputs:
        check_writable(path)
        if not (folder := Path(path).parent).is_dir() and not remote:
            raise FileError(path, None, f"cannot write it: there is no folder {folder}.")


def _paths(ctx: typer.Context) -> Iterator[tuple[str | None, str]]:
    """Each path that was given, after its option, or after None if it is an argument."""
    for parameter in ctx.command.params:
        given, flag = ctx.params.get(parameter.name or ""), max(parameter.opts, key=len)
        if given and (parameter.metavar in ("FILE", "DIR", "PATH") or flag[0] != "-"):
            paths = given if isinstance(given, list | tuple) else [given]
            yield from ((flag if flag[0] == "-" else None, str(path)) for path in paths)


def _inputs(ctx: typer.Context) -> Iterator[Input]:
    """All that the command may read."""
    command = ctx.command.name
    # Only a ranking may be replaced, and only by what is made of it.
    in_place = command in ("fuse", "refine", "convert") and not ctx.params.get("joint")
    for flag, path in _paths(ctx):
        role = f"given as {flag}" if flag else "an input"
        if flag is None and command == "rank":
            yield from (Input("in the data set", part) for part in _parts_of_dataset(Path(path)))
        elif command == "knn" and flag in (None, "--queries"):
            yield Input(role, path, PICTURES)
        elif flag not in _OUTPUTS:
            reads = _READ_FROM_FOLDER.get(flag, _PARQUET)
            yield Input(role, path, reads, replaceable=in_place and flag is None)
    for path in paths_in_environment():
        yield Input("in RERANK_PLUGINS", path, _READ_FROM_FOLDER["--plugins"])
    if encoder := ctx.params.get("encoder"):  # it may be a folder
        yield Input("given as --encoder", encoder)


def _parts_of_dataset(root: Path) -> list[Path]:
    """What `rank` reads. The rest of the folder is free, such as for a submission."""
    kinds = ("descriptions", "tags", "features", "images")
    folders = [root / f"{kind}_{split}" for kind in kinds for split in ("train", "test")]
    return [*folders, root / "sample_submission.csv"]
