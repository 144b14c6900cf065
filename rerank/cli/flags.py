"""The library's messages name arguments, as in `format="named"`. Here they become options."""

import re
from collections.abc import Set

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


def translated(message: str, known: Set[str]) -> str:
    """The message with a command's options. Advice that takes none of the `known` ones is cut."""

    def usable(clause: str) -> bool:
        flags = {_option(argument).split()[0] for argument in _ARGUMENT.finditer(clause)}
        return not flags or bool(flags & known)

    if not _ARGUMENT.search(message):
        return message
    cause, *cures = re.split(r"(?<=[.;]) (?=[^ ])", message)
    kept = " ".join([cause, *filter(usable, cures)])
    return _ARGUMENT.sub(_option, re.sub(r";$", ".", kept))
