"""The slips that people make on a command line, each answered with what to type instead."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import get_args

import click

from rerank import RerankError, registry
from rerank.errors import FileError
from rerank.formats.overwrites import NOT_A_PAGE, PICTURES, Input, check_overwrites
from rerank.formats.streams import check_writable
from rerank.registry import Kind
from rerank.registry.plugins import paths_in_environment

_OUTPUTS = ("--output", "--write-answers", "--write-lists")
_PARQUET = r".*\.parquet|_rerank\.json"
_READ_FROM_FOLDER: dict[str | None, str] = {
    "--plugins": r".*\.py|pyproject\.toml",
    "--images": NOT_A_PAGE,
    "--query-images": NOT_A_PAGE,
    "--descriptions": NOT_A_PAGE,
}
_SECOND_ARGUMENT = {
    "refine": "Give an output as -o FILE, and a gallery as --gallery FILE. To combine several "
    "inputs, use `rerank fuse`.",
    "convert": "Give the output as -o FILE.",
    "knn": "Give the queries as --queries FILE, and the output as -o FILE.",
    "rank": "Give the output as -o FILE.",
}
_FIRST_LINES = {
    r"\S+\s+Q?0\s+\S*[^\d\s.]\S*\s+-?\d+": "relevance judgments. Give it as --qrels",
    r"[^\s:]+:[^\s:/\\]+": "classes. Give it as --classes",
}


def _options(ctx: click.Context) -> list[str]:
    known = (flag for option in ctx.command.params for flag in option.opts + option.secondary_opts)
    return [flag for flag in known if flag.startswith("-")]


def _paths(ctx: click.Context) -> list[tuple[str | None, str]]:
    """Each path that was given, after its option, or after None if it is an argument."""
    found: list[tuple[str | None, str]] = []
    for parameter in ctx.command.params:
        given = ctx.params.get(parameter.name or "")
        if isinstance(parameter.type, click.Path) and given:
            flag = max(parameter.opts, key=len) if isinstance(parameter, click.Option) else None
            paths = given if isinstance(given, tuple) else [given]
            found += [(flag, str(path)) for path in paths]
    return found


def unknown_option(ctx: click.Context, typed: str) -> str:
    known = _options(ctx)
    if near := get_close_matches(typed, known, n=1, cutoff=0.8):
        cure = f"Did you mean {near[0]}?"
    elif typed in ("-m", "--measure") and "--metrics" in known:
        cure = "Did you mean --metrics?"
    elif typed in ("--top", "--top-k", "--topk", "-n") and "--depth" in known:
        cure = "Did you mean --depth?"
    elif typed in ("-o", "--output"):
        cure = "This command prints its result: save it with > FILE."
    elif "--method" in known:
        cure = "A method's parameters follow its name, as in -m NAME:k=20."
    else:
        cure = ""
    return f"there is no option {typed}. {cure}".strip()


def check_arguments(ctx: click.Context) -> None:
    if ctx.args:
        cure = _stray(ctx, ctx.args[0]) or _SECOND_ARGUMENT.get(ctx.command.name or "", "")
        ctx.fail(f"{ctx.args[0]!r} is one argument too many. {cure}".strip())


def _stray(ctx: click.Context, word: str) -> str | None:
    """Where a word belongs that stands among the files, and is none."""
    known = _options(ctx)
    if Path(word).exists():
        return None
    if "--method" in known and re.fullmatch(r"[\w-]+=[^/]+", word):
        return f"A method's parameters follow its name, as in -m NAME:{word}."
    if ctx.params.get("weights") and re.fullmatch(r"[\d.]+", word):
        return "Join the weights with commas, as in --weights 2,1."
    name = re.split("[:@,]", word.lower())[0]
    kinds = {kind for kind in get_args(Kind) if name in registry.names(kind)}
    if "--metrics" in known and "metric" in kinds:
        return "Join the metrics with commas, as in --metrics map,p@20."
    if "--method" in known and kinds:
        return f"Give a method as -m {word}."
    return None


def check_outputs(ctx: click.Context) -> None:
    """Refuse, before the work, an output that cannot be written or would destroy another file."""
    outputs = [(flag, path) for flag, path in _paths(ctx) if flag and flag in _OUTPUTS]
    check_overwrites(outputs, list(_inputs(ctx)))
    for _, path in outputs:
        check_writable(path)
        # With --cluster, the folder may be one that only the workers see.
        if not (folder := Path(path).parent).is_dir() and not ctx.params.get("cluster"):
            raise FileError(path, None, f"cannot write it: there is no folder {folder}.")


def _inputs(ctx: click.Context) -> Iterator[Input]:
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


def explained(ctx: click.Context, error: RerankError) -> RerankError:
    """The error, or a better one if it is about an argument that is no ranking at all."""
    inputs = [path for flag, path in _paths(ctx) if flag is None and path != "-"]
    blamed = error.path if isinstance(error, FileError) else None
    if blamed in inputs and not Path(blamed).exists():
        cure = _stray(ctx, blamed)
        if ctx.command.name == "fuse" and blamed in inputs[2:][-1:] and not ctx.params["file"]:
            cure = cure or "If it is the output, put -o before it."
        return RerankError(f"{error} {cure}") if cure else error
    if "--from" not in _options(ctx):
        return error
    if blamed in inputs and Path(blamed).is_dir() and not any(Path(blamed).glob("*.parquet")):
        return RerankError(f"{error} For all files in it, write {Path(blamed) / '*'}")
    if blamed in inputs and blamed.endswith(".npy") and ctx.params.get("gallery"):
        cure = "To re-rank query and gallery vectors together, give --joint."
        return error if ctx.params["joint"] else RerankError(f"{error} {cure}")
    for path in inputs:
        if path in str(error).replace(",", " ").replace(":", " ").split() and Path(path).is_file():
            with Path(path).open(errors="replace") as file:
                line = file.readline(500).strip()
            for pattern, cure in _FIRST_LINES.items():
                if re.fullmatch(pattern, line):
                    return RerankError(f"{path} seems to be no ranking, but {cure} {path}.")
    return error
