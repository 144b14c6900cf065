"""The methods by kind and name. Built-in ones register just as plugins do."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from importlib.util import resolve_name
from typing import Any, Literal, TypedDict, TypeVar, Unpack, get_args, overload

from rerank import plugins
from rerank.errors import NameTaken, RerankError, suggest
from rerank.parameters import REQUIRED, TOP, Parameter, bind, parameters_of, parse_spec

Kind = Literal["ranker", "fuser", "reranker", "metric"]
Need = Literal["collection", "scores", "equal depths"]
F = TypeVar("F", bound=Callable[..., Any])

DATA_OPTIONS = ("bank", "features", "model")
"""Settings that are data, and go to every method of a chain that takes them."""

# Each package lists its methods' modules in `MODULES`, so that one loads only when it is used.
_PACKAGES: dict[Kind, str] = {
    "ranker": "rerank.rankers",
    "fuser": "rerank.fusers",
    "reranker": "rerank.rerankers",
    "metric": "rerank.evaluation.metrics",
}
_methods: dict[tuple[Kind, str], Method] = {}


class Declarations(TypedDict, total=False):
    """What a decorator may say about a method."""

    name: str
    """Its name, if not the function's with hyphens for underscores."""
    needs: Need | tuple[Need, ...]
    """What the input must be or have. The frame checks it."""
    per_query: bool
    """Whether each query's result depends on that query's lists alone."""
    fit: Callable[..., Any]
    """For a trained fuser: a function from `Training` to some numbers for each input."""
    by_class: bool
    """For a metric: with classes as the truth, average within each class first."""


@dataclass(frozen=True)
class Method:
    """A registered function, and what it declares."""

    kind: Kind
    name: str
    function: Callable[..., Any]
    needs: tuple[Need, ...] = ()
    per_query: bool = False
    by_class: bool = False
    fit: Callable[..., Any] | None = None

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        twin = _methods.get(("reranker", self.name), self)  # a fuser need not repeat its help
        return parameters_of(self.function, twin.function)

    @property
    def doc(self) -> str:
        """The docstring up to its list of parameters."""
        return (inspect.getdoc(self.function) or "").partition("\nArgs:")[0].strip()

    @property
    def summary(self) -> str:
        return " ".join(self.doc.partition("\n\n")[0].split())

    @property
    def built_in(self) -> bool:
        return self.function.__module__.startswith("rerank.")


@dataclass(frozen=True)
class Step:
    """A method with its checked settings."""

    method: Method
    settings: dict[str, Any]
    top: int | None = None
    """How much of each list the method sees. The rest follows in its order."""

    @property
    def spec(self) -> str:
        """The step as `-m` takes it."""

        def spelled(value: Any) -> str:
            if isinstance(value, list):
                return ",".join(map(spelled, value))
            return (
                f"{value:.12g}"
                if isinstance(value, float)
                else str(value).lower()
                if isinstance(value, bool)
                else str(value)
            )

        settings = {
            key.rstrip("_"): value
            for key, value in self.settings.items()
            if key not in DATA_OPTIONS
        }
        pairs = [
            f"{key}={spelled(value)}"
            for key, value in (settings | {"top": self.top}).items()
            if value is not None
        ]
        return self.method.name + (":" + ",".join(pairs) if pairs else "")

    def settings_for(self, function: Callable[..., Any]) -> dict[str, Any]:
        """The settings, defaults included, that another function of the method asks for."""
        known = {p.keyword: p.default for p in self.method.parameters.values()} | self.settings
        return {key: known[key] for key in inspect.signature(function).parameters if key in known}

    def given(self, **data: Any) -> Step:
        """The step with those of these further settings that its method takes."""
        parameters = self.method.parameters
        taken = {
            name: value for name, value in data.items() if name in parameters and value is not None
        }
        return replace(self, settings=self.settings | bind(parameters, taken))

    def __call__(self, *inputs: Any, **supplied: Any) -> Any:
        settings = self.settings | supplied
        for name, parameter in self.method.parameters.items():
            if parameter.default is REQUIRED and parameter.keyword not in settings:
                raise RerankError(f"{self.method.name} needs {name}: {parameter.expects}.")
        return self.method.function(*inputs, **settings)


class _Decorator:
    def __init__(self, kind: Kind) -> None:
        self._kind: Kind = kind

    @overload
    def __call__(self, function: F, /) -> F: ...
    @overload
    def __call__(self, /, **declared: Unpack[Declarations]) -> Callable[[F], F]: ...
    def __call__(self, function: Any = None, /, needs: Any = (), **declared: Any) -> Any:
        def register(function: F) -> F:
            given: dict[str, Any] = {"name": function.__name__.replace("_", "-")} | declared
            wants: Any = (needs,) if isinstance(needs, str) else tuple(needs)
            _add(Method(self._kind, function=function, needs=wants, **given))
            return function

        return register if function is None else register(function)


ranker = _Decorator("ranker")
"""Register a function from a data set to a Ranking."""
fuser = _Decorator("fuser")
"""Register a function from several Rankings, already aligned, to one."""
reranker = _Decorator("reranker")
"""Register a function from a Ranking to a better one."""
metric = _Decorator("metric")
"""Register a function from judged lists to one value for each query."""


def _modules(kind: Kind) -> dict[str, str]:
    package = import_module(_PACKAGES[kind])
    return {
        name: resolve_name(f".{path}", package.__name__) for name, path in package.MODULES.items()
    }


def _add(method: Method) -> None:
    if unknown := set(method.needs) - set(get_args(Need)):
        raise TypeError(f"needs takes {get_args(Need)}, not {unknown.pop()!r}")
    key, module = (method.kind, method.name), method.function.__module__
    owner = _modules(method.kind).get(method.name, module)
    if key in _methods:  # a notebook may define its own method again
        owner = _methods[key].function.__module__
    if owner != module:
        raise NameTaken(
            f"{module} defines the {method.kind} {method.name!r}, and so does {owner}. "
            "Rename it, or remove that plugin."
        )
    _methods[key] = method


def _lookup(kinds: tuple[Kind, ...], name: str) -> Method | None:
    for kind in kinds:
        if (kind, name) not in _methods and (module := _modules(kind).get(name)):
            import_module(module)
        if (kind, name) in _methods:
            return _methods[kind, name]
    return _lookup(kinds, name.replace("_", "-")) if "_" in name else None


def _names(kind: Kind) -> list[str]:
    return sorted({*_modules(kind), *(name for of, name in _methods if of == kind)})


def find(name: str, *kinds: Kind) -> Method:
    """The method of that name, of the first of `kinds` that has one."""
    if method := _lookup(kinds, name):
        return method
    plugins.discover()
    if method := _lookup(kinds, name):
        return method
    wanted = " or ".join(kinds)
    for kind in get_args(Kind):
        if name in _names(kind):
            raise RerankError(f"{name} is a {kind}, and a {wanted} is needed here.")
    known = [other for kind in kinds for other in _names(kind)]
    raise RerankError(f"there is no {wanted} {name!r}. {suggest(name, known)}")


def step(spec: str, *kinds: Kind, **settings: Any) -> Step:
    """Look up and check `name:key=value,...`, with further settings from Python."""
    name, typed = parse_spec(spec)
    method = find(name, *kinds)
    try:
        given = typed | settings
        framed = method.kind in ("fuser", "reranker") and "top" not in method.parameters
        top = TOP.convert(given.pop("top")) if framed and "top" in given else None
        return Step(method, bind(method.parameters, given), top)
    except RerankError as error:
        raise RerankError(f"{name}: {error}") from None


def methods(*kinds: Kind) -> list[Method]:
    """Every method of these kinds, or of all kinds, plugins included."""
    plugins.discover()
    return [find(name, kind) for kind in kinds or get_args(Kind) for name in _names(kind)]
