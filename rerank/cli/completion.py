"""Shell completion of commands, options, methods, their parameters and metrics.

Typer's own scripts pass the words as bash splits them, which is at every colon and equals sign.
These pass the whole line, and leave file names to the shell.
"""

import logging
import os
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, Literal, get_args, get_origin

import typer

from rerank import registry
from rerank.cli import catalogue
from rerank.errors import RerankError
from rerank.registry import DATA_OPTIONS, Kind
from rerank.registry.parameters import TOP

_METHOD = ("-m", "--method")
_SCRIPTS = {
    "bash_source": """_rerank_completion() {
    mapfile -t COMPREPLY < <(_RERANK_LINE="${COMP_LINE:0:COMP_POINT}" _RERANK_WORD="$2" \\
                             _RERANK_COMPLETE=words "$1" | grep .)
    [[ ${COMPREPLY[0]} != *= ]] || compopt -o nospace
}
complete -o default -F _rerank_completion rerank""",
    "zsh_source": """_rerank_completion() {
    local -a found=(${(f)"$(_RERANK_LINE="$LBUFFER" _RERANK_COMPLETE=words rerank)"})
    (( $#found )) && { compadd -S '' -- ${(M)found:#*=}; compadd -- ${found:#*=}; true } || _files
}
compdef _rerank_completion rerank""",
    "fish_source": "complete -c rerank -a '(env _RERANK_LINE=(commandline -cp) "
    "_RERANK_COMPLETE=words rerank)'",
}


def answer(request: str, program: Any) -> str:
    """A shell's script, or the ways to go on with the line that such a script has passed."""
    if request in _SCRIPTS:
        return _SCRIPTS[request]
    logging.getLogger("rerank").disabled = True  # a warning would land in the command line
    _, *words, typed = re.split(r"\s+", os.environ.get("_RERANK_LINE", " "))
    # Bash replaces only what follows the last colon or equals sign.
    kept = typed.removesuffix(os.environ.get("_RERANK_WORD", typed))
    try:
        found = [word for word in _words(program, words, typed) if word.startswith(typed)]
    except (RerankError, typer.TyperException):
        found = []
    return "\n".join(word.removeprefix(kept) for word in dict.fromkeys(found))


def _words(program: Any, words: list[str], typed: str) -> list[str]:
    flag, equals, value = typed.partition("=")
    if equals and flag.startswith("--"):
        return [f"{flag}={word}" for word in _words(program, [*words, flag], value)]
    command, context = program, typer.Context(program)
    for word in words:
        command = command.get_command(context, word) if hasattr(command, "commands") else command
    if typed.startswith("-"):
        return [flag for one in command.params for flag in one.opts + one.secondary_opts]
    if hasattr(command, "commands"):
        return list(command.list_commands(context))
    if not (kinds := _kinds(words)):
        asked = [one for one in command.params if words[-1] in one.opts]
        return [item.value for one in asked for item in one.shell_complete(context, typed)]
    paths = (path for option, path in pairwise(words) if option == "--plugins")
    catalogue.load(os.path.expanduser(path) for path in paths)  # noqa: PTH111
    done = typed[: typed.rfind(",") + 1] if kinds == ("metric",) else ""
    if words[0] == "bench" and kinds != ("metric",) and "+" in typed:
        done, kinds = typed[: typed.rfind("+") + 1], ("reranker",)
    return [done + spec for spec in _specs(typed[len(done) :], kinds)]


def _specs(typed: str, kinds: tuple[Kind, ...]) -> Iterator[str]:
    """The ways to go on with `name:key=value,key=value`."""
    name, colon, settings = typed.partition(":")
    if not colon:
        yield from (name for kind in kinds for name in registry.names(kind))
        return
    method = registry.find(name, *kinds)
    parameters = {key: p for key, p in method.parameters.items() if key not in DATA_OPTIONS}
    if method.kind in ("fuser", "reranker"):
        parameters.setdefault("top", TOP)
    last = settings.rpartition(",")[2]
    done, (key, equals, _) = typed.removesuffix(last), last.partition("=")
    if not equals:
        yield from (f"{done}{key}=" for key in parameters if key not in re.findall(r"(\w+)=", done))
    elif key in parameters:
        kind = parameters[key].type
        choices = get_args(kind) if get_origin(kind) is Literal else ()
        yield from (
            f"{done}{key}={one}" for one in (["true", "false"] if kind is bool else choices)
        )


def _kinds(words: list[str]) -> tuple[Kind, ...]:
    """What the word after these names, if it is a method."""
    if words[-1:] == ["--metrics"]:
        return ("metric",)
    if words in (["methods"], ["plugin", "check"]):
        return get_args(Kind)
    if words[:1] == ["bench"] and words[-1] in _METHOD:
        return ("fuser", "reranker")
    if len(words) < 2 or words[-1] not in _METHOD or words[0] not in catalogue.CHAINS:
        return ()
    return ("reranker",) if set(words[:-1]) & set(_METHOD) else catalogue.CHAINS[words[0]]
