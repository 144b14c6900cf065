"""A method's settings, read off its signature and docstring, and checked against them."""

import inspect
import math
import numbers
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import NoneType, SimpleNamespace, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from rerank.data.features import Features, as_features
from rerank.data.training import Fitted
from rerank.errors import RerankError, suggest
from rerank.ranking import Ranking


@dataclass(frozen=True)
class Between:
    """The range of a number, as in `Annotated[float, Between(0, 1)]`."""

    low: float = -math.inf
    high: float = math.inf
    exclusive: bool = False

    def __contains__(self, value: float) -> bool:
        return self.low < value < self.high if self.exclusive else self.low <= value <= self.high

    def __str__(self) -> str:
        if self.high == math.inf:
            return f"{'above' if self.exclusive else 'of at least'} {self.low:g}"
        if self.exclusive:
            return f"strictly between {self.low:g} and {self.high:g}"
        return f"from {self.low:g} to {self.high:g}"


Count = Annotated[int, Between(1)]
Share = Annotated[float, Between(0, 1)]
Decay = Annotated[float, Between(0, 1, exclusive=True)]
Positive = Annotated[float, Between(0, exclusive=True)]
Weights = Sequence[float]
"""A fuser's `weights`: the frame passes one for each input, all 1 unless the user gave some."""

_USUAL_HELP = {
    "weights": "How much each input counts.",
    "norm": "How each list's scores are put on one scale.",
    "model": "What `rerank tune` learned.",
}
REQUIRED = inspect.Parameter.empty
_SWITCHES = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass(frozen=True)
class Parameter:
    """One keyword-only parameter of a method."""

    keyword: str
    type: Any
    default: Any
    bounds: Between | None
    optional: bool
    help: str

    @property
    def name(self) -> str:
        """As users spell it: `lambda` for the keyword `lambda_`."""
        return self.keyword.rstrip("_")

    @property
    def usage(self) -> str:
        """The name, with the default if it has one to show."""
        if self.default is REQUIRED or self.default in (None, (), []):
            return self.name
        return f"{self.name}={spelled(self.default)}"

    @property
    def expects(self) -> str:
        if get_origin(self.type) is Literal:
            return "one of " + ", ".join(map(str, get_args(self.type)))
        if get_origin(self.type) in (Sequence, list, tuple):
            return "numbers separated by commas"
        if self.type in (Ranking, Features, Fitted):
            return "data, from a file or from Python"
        kinds = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}
        kind = kinds.get(self.type) or f"a {getattr(self.type, '__name__', 'value')}"
        return f"{kind} {self.bounds}" if self.bounds else kind

    def convert(self, value: Any) -> Any:
        """The value in this parameter's type, from Python or as typed on the command line."""
        if self.optional and (value is None or (isinstance(value, str) and value == "none")):
            return None
        try:
            converted = _convert(value, self.type)
            if self.bounds is None or converted in self.bounds:
                return converted
        except (KeyError, TypeError, ValueError, OverflowError):
            pass
        raise RerankError(f"{self.name} must be {self.expects}, not {value!r}.")


TOP = Parameter("top", int, None, Between(1), optional=True, help="See only the head of each list.")
"""A setting that every fuser and re-ranker takes, and the frame acts on."""


def spelled(value: Any) -> str:
    """A setting as the command line takes it."""
    if isinstance(value, list | tuple):
        return ",".join(map(spelled, value))
    if isinstance(value, float):
        return f"{value:.12g}"
    return str(value).lower() if isinstance(value, bool) else str(value)


def _convert(value: Any, kind: Any) -> Any:
    if get_origin(kind) is Literal:
        return {str(choice): choice for choice in get_args(kind)}[str(value)]
    if get_origin(kind) in (Sequence, list, tuple):
        parts = value.split(",") if isinstance(value, str) else value
        return [_convert(part, get_args(kind)[0]) for part in parts]
    if kind is bool:
        return _SWITCHES[str(value).lower()]
    if kind in (int, float):
        number = float(value)
        if isinstance(value, bool) or not math.isfinite(number) or kind(number) != number:
            raise ValueError(value)
        return kind(value if isinstance(value, numbers.Integral) else number)
    if kind is Features:
        return as_features(value)
    if kind in (Ranking, Fitted) and not isinstance(value, kind):
        raise TypeError(value)
    return value


def parameters_of(function: Callable[..., Any], twin: Callable[..., Any]) -> dict[str, Parameter]:
    """The keyword-only parameters by name. Help is the `name: text` lines of either docstring."""
    settings = {
        keyword: declared
        for keyword, declared in inspect.signature(function).parameters.items()
        if declared.kind is declared.KEYWORD_ONLY
    }
    # The other annotations may name what only a type checker imports.
    typed = {key: p.annotation for key, p in settings.items() if p.annotation is not p.empty}
    scope = getattr(inspect.unwrap(function), "__globals__", {})
    hints = get_type_hints(SimpleNamespace(__annotations__=typed), scope, include_extras=True)
    entry = r"^    (\w+): (.+(?:\n {8}.+)*)"
    helps = _USUAL_HELP | dict(
        re.findall(entry, f"{inspect.getdoc(twin)}\n{inspect.getdoc(function)}", re.MULTILINE)
    )
    found = {}
    for keyword, declared in settings.items():
        kind, bounds, optional = hints.get(keyword, type(declared.default)), None, False
        if get_origin(kind) in (Union, UnionType):
            optional = NoneType in get_args(kind)
            kind = get_args(kind)[0]
        if get_origin(kind) is Annotated:
            kind, *extras = get_args(kind)
            bounds = next((extra for extra in extras if isinstance(extra, Between)), None)
        text = " ".join(helps.get(keyword, "").split())
        parameter = Parameter(keyword, kind, declared.default, bounds, optional, text)
        found[parameter.name] = parameter
    return found


def bind(
    parameters: dict[str, Parameter], given: dict[str, Any], others: Sequence[str] = ()
) -> dict[str, Any]:
    """The keyword arguments for a call, checked and converted. `others` may be suggested too."""
    arguments = {}
    for name, value in given.items():
        plain = name.replace("-", "_").rstrip("_")
        parameter = parameters.get(plain) or parameters.get(plain.lower())  # UDLF writes K
        if parameter is None:
            known = [*parameters, *others]
            raise RerankError(f"there is no parameter {name!r}. {suggest(name, known)}")
        arguments[parameter.keyword] = parameter.convert(value)
    return arguments


def parse_spec(spec: str) -> tuple[str, dict[str, Any]]:
    """Split `name:k=20,weights=2,1` into the name and its settings, still as text."""
    name, _, rest = spec.partition(":")
    settings: dict[str, Any] = {}
    for part in re.split(r",(?=[^,]*=)", rest) if rest.strip() else []:
        key, equals, value = (piece.strip() for piece in part.partition("="))
        if not equals or key in settings:
            raise RerankError(f"cannot read {spec!r}. Write name:key=value,key=value, once each.")
        settings[key] = value
    return name.strip(), settings
