"""The library's messages name arguments, as in `format="named"`. Here they become options."""

import re

import click

_CALLS = {
    "read_classes": "--classes",
    "read_qrels": "--qrels",
    "refine_jointly": "--joint",
    "GalleryIndex": "--gallery",
    "Dataset.holdout": "--holdout",
    "Cluster": "--cluster",
}
_RENAMED = {"format": "from", "named": "names"}
_ARGUMENT = re.compile(rf'`(?:(\w+)=("[^"`]*"|\w*)|({"|".join(_CALLS)}))`')


def _option(argument: re.Match[str]) -> str:
    if argument[3]:
        return _CALLS[argument[3]]
    name, value = _RENAMED.get(argument[1], argument[1]).replace("_", "-"), argument[2].strip('"')
    if value in ("True", "False"):
        return f"--{name}" if value == "True" else f"--no-{name}"
    return f"--{name} {value.replace('None', 'none')}".strip()


def as_options(message: str) -> str:
    """The message with the options of the running command. Advice that it cannot take is cut."""
    context = click.get_current_context(silent=True)
    if context is None or not _ARGUMENT.search(message):
        return message
    command = context.meta.get("rerank.command", context.command)
    known = {flag for option in command.params for flag in option.opts + option.secondary_opts}

    def usable(clause: str) -> bool:
        flags = {_option(argument).split()[0] for argument in _ARGUMENT.finditer(clause)}
        return not flags or bool(flags & known)

    cause, *cures = re.split(r"(?<=[.;]) (?=[^ ])", message)
    kept = " ".join([cause, *filter(usable, cures)])
    return _ARGUMENT.sub(_option, re.sub(r";$", ".", kept))
