"""Shell completion of methods, their parameters and metrics. Importing this switches it on."""

import logging
import os
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from click.shell_completion import (
    BashComplete,
    CompletionItem,
    FishComplete,
    ShellComplete,
    ZshComplete,
    add_completion_class,
    split_arg_string,
)

from rerank import RerankError, registry
from rerank.cli import catalogue
from rerank.registry import DATA_OPTIONS, Kind
from rerank.registry.parameters import TOP, Parameter

_METHOD = ("-m", "--method")

# Click's own script passes the words as bash splits them, which is at every colon and equals sign.
_BASH = """\
%(complete_func)s() {
    local type value
    COMPREPLY=()
    while IFS=, read -r type value; do
        case $type in
            dir) compopt -o dirnames ;;
            file) compopt -o default ;;
            plain) COMPREPLY+=("$value"); [[ $value != *= ]] || compopt -o nospace ;;
        esac
    done < <(COMP_WORDS="${COMP_LINE:0:COMP_POINT}" COMP_CWORD="$2" \\
             %(complete_var)s=bash_complete "$1")
}
complete -o nosort -F %(complete_func)s %(prog_name)s
"""


def _choices(parameter: Parameter) -> list[str]:
    if get_origin(parameter.type) is Literal:
        return list(map(str, get_args(parameter.type)))
    return ["true", "false"] if parameter.type is bool else []


def _specs(typed: str, kinds: tuple[Kind, ...]) -> Iterator[tuple[str, str | None]]:
    """The ways to go on with `name:key=value,key=value`, and what each means."""
    name, colon, settings = typed.partition(":")
    if not colon:
        yield from ((name, None) for kind in kinds for name in registry.names(kind))
        return
    method = registry.find(name, *kinds)
    parameters = {key: p for key, p in method.parameters.items() if key not in DATA_OPTIONS}
    if method.kind in ("fuser", "reranker"):
        parameters.setdefault("top", TOP)
    last = settings.rpartition(",")[2]
    done, (key, equals, _) = typed.removesuffix(last), last.partition("=")
    if not equals:
        given = re.findall(r"(\w+)=", done)
        yield from ((f"{done}{key}=", p.help) for key, p in parameters.items() if key not in given)
    elif key in parameters:
        yield from ((f"{done}{key}={choice}", None) for choice in _choices(parameters[key]))


def _kinds(words: list[str]) -> tuple[Kind, ...]:
    """What the word after these names, if it is a method."""
    if words[-1:] == ["--metrics"]:
        return ("metric",)
    if words in (["methods"], ["plugin", "check"]):
        return get_args(Kind)
    if len(words) < 2 or words[-1] not in _METHOD or words[0] not in catalogue.CHAINS:
        return ()
    return ("reranker",) if set(words[:-1]) & set(_METHOD) else catalogue.CHAINS[words[0]]


class _Methods(ShellComplete):
    def get_completions(self, args: list[str], incomplete: str) -> list[Any]:
        option, equals, value = incomplete.partition("=")
        if equals and option in ("--method", "--metrics"):
            items = self.get_completions([*args, option], value)
            return [CompletionItem(f"{option}={item.value}", help=item.help) for item in items]
        kinds = _kinds(args)
        if not kinds or incomplete.startswith("-"):
            return super().get_completions(args, incomplete)
        logging.getLogger("rerank").disabled = True  # a warning would land in the command line
        paths = (path for option, path in pairwise(args) if option == "--plugins")
        catalogue.load(os.path.expanduser(path) for path in paths)  # noqa: PTH111
        done = incomplete[: incomplete.rfind(",") + 1] if kinds == ("metric",) else ""
        try:
            found = {done + spec: text for spec, text in _specs(incomplete[len(done) :], kinds)}
        except RerankError:
            return []
        items = [
            CompletionItem(spec, help=text)
            for spec, text in found.items()
            if spec.startswith(incomplete)
        ]
        if args[0] == "plugin" and (not items or any(Path().glob(f"{incomplete}*"))):
            return [CompletionItem(incomplete, type="file")]
        return items


@add_completion_class
class _Bash(_Methods, BashComplete):
    source_template = _BASH

    def get_completion_args(self) -> tuple[list[str], str]:
        line = os.environ["COMP_WORDS"]
        _, *words = split_arg_string(line)
        return (words, "") if line[-1:].isspace() or not words else (words[:-1], words[-1])

    def format_completion(self, item: Any) -> str:
        """Bash replaces only what follows the last colon or equals sign."""
        typed = self.get_completion_args()[1]
        kept = typed.removesuffix(os.environ["COMP_CWORD"])
        return f"{item.type},{item.value.removeprefix(kept)}"


@add_completion_class
class _Zsh(_Methods, ZshComplete):
    pass


@add_completion_class
class _Fish(_Methods, FishComplete):
    pass
