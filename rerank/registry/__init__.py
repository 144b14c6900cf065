"""The methods by kind and name. Built-in ones register just as plugins do."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, wraps
from importlib import import_module
from importlib.util import resolve_name
from typing import TYPE_CHECKING, Any, Literal, TypedDict, TypeVar, Unpack, get_args, overload

from rerank.errors import NameTaken, RerankError, suggest
from rerank.registry import plugins
from rerank.registry.faults import authored
from rerank.registry.parameters import (
    REQUIRED,
    TOP,
    Parameter,
    bind,
    parameters_of,
    parse_spec,
    spelled,
)

if TYPE_CHECKING:
    from rerank.data.training import Fitted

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
    quadratic: bool
    """Whether its time grows with the square of the number of items, by design."""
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
    quadratic: bool = False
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
        return self.paragraphs[0]

    @property
    def paragraphs(self) -> list[str]:
        return [" ".join(paragraph.split()) for paragraph in self.doc.split("\n\n")]

    @property
    def traits(self) -> list[str]:
        """What it declares, in words."""
        needs = [f"needs {need.replace('collection', 'a collection')}" for need in self.needs]
        said = {
            "treats each query alone": self.per_query,
            "takes quadratic time": self.quadratic,
            "learns with `rerank tune`": self.fit is not None,
            "averaged within each class first": self.by_class,
        }
        return needs + [text for text, holds in said.items() if holds]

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
    tuned: Fitted | None = None
    """The model that gave its settings, if it learns nothing. The inputs have to match that."""

    @property
    def spec(self) -> str:
        """The step as `-m` takes it."""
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
                cure = f"Give `{name}=`" if name in DATA_OPTIONS else f"Give {parameter.expects}"
                raise RerankError(f"{self.method.name} needs {name}. {cure}.")
        method = self.method
        if method.built_in:
            return method.function(*inputs, **settings)
        with authored(f"the {method.kind} {self.spec} failed", method.function.__module__):
            return method.function(*inputs, **settings)


class _Decorator:
    def __init__(self, kind: Kind) -> None:
        self._kind: Kind = kind

    @overload
    def __call__(self, function: F, /) -> F: ...
    @overload
    def __call__(self, /, **declared: Unpack[Declarations]) -> Callable[[F], F]: ...
    def __call__(self, function: Any = None, /, needs: Any = (), **declared: Any) -> Any:
        def register(function: F) -> F:
            name = function.__name__.strip("_").replace("_", "-")
            wants: Any = (needs,) if isinstance(needs, str) else tuple(needs)
            given: dict[str, Any] = {"name": name} | declared
            method = Method(self._kind, function=function, needs=wants, **given)
            _add(method if method.built_in else _vetted(method))
            return function

        if isinstance(function, str):
            raise TypeError(f"write @{self._kind}(name={function!r})")
        for key in declared.keys() - (known := Declarations.__annotations__):
            raise TypeError(f"there is no declaration {key!r}. {suggest(key, known)}")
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


def _vetted(method: Method) -> Method:
    """A plugin's method, checked as it loads, so that its faults spoil nothing else later."""
    for need in set(method.needs) - set(get_args(Need)):
        raise TypeError(f"there is no need {need!r}. {suggest(need, get_args(Need))}")
    # The command line reads other signs as settings and cut-offs, and metrics in lower case.
    if not re.fullmatch(r"\w[\w.+-]*", method.name) or (
        method.kind == "metric" and method.name != method.name.lower()
    ):
        raise TypeError(f"name it in lower-case letters, digits and hyphens, not {method.name!r}")
    signature = inspect.signature(method.function).parameters.values()
    places = [p.name for p in signature if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    if len(places) > 1:
        raise TypeError(
            f"a {method.kind} takes one input, and then its settings by keyword. "
            f"Write def {method.function.__name__}({places[0]}, *, {places[1]}...)"
        )
    _ = method.parameters
    if method.fit is None:
        return method
    if "model" not in method.parameters:
        raise TypeError("with fit=, add the parameter `model: Fitted`, which gets what it learned")

    @wraps(fit := method.fit)
    def guarded(*inputs: Any, **settings: Any) -> Any:
        with authored(f"the fuser {method.name} failed to learn", fit.__module__):
            return fit(*inputs, **settings)

    return replace(method, fit=guarded)


def _add(method: Method) -> None:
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


def names(kind: Kind) -> list[str]:
    """The built-in methods' names and those of the plugins loaded so far. It imports neither."""
    return sorted({*_modules(kind), *(name for of, name in _methods if of == kind)})


def find(name: str, *kinds: Kind) -> Method:
    """The method of that name, of the first of `kinds` that has one."""
    if method := _lookup(kinds, name):
        return method
    plugins.discover()
    if method := _lookup(kinds, name):
        return method
    wanted = " or ".join(kinds) if len(kinds) < 3 else "method"
    for kind in get_args(Kind):
        if name in names(kind):
            cure = f"`rerank methods {kinds[0]}s` lists those."
            raise RerankError(f"{name} is a {kind}, and a {wanted} is needed here. {cure}")
    known = [other for kind in kinds for other in names(kind)]
    cure = "Give each method of a chain on its own." if "+" in name else suggest(name, known)
    raise RerankError(f"there is no {wanted} {name!r}. {cure}")


def step(spec: str, *kinds: Kind, **settings: Any) -> Step:
    """Look up and check `name:key=value,...`, with further settings from Python."""
    name, typed = parse_spec(spec)
    method = find(name, *kinds)
    try:
        given = typed | settings
        framed = method.kind in ("fuser", "reranker") and "top" not in method.parameters
        top = TOP.convert(given.pop("top")) if framed and "top" in given else None
        return Step(method, bind(method.parameters, given, ["top"] * framed), top)
    except RerankError as error:
        raise RerankError(f"{name}: {error}") from None


def methods(*kinds: Kind) -> list[Method]:
    """Every method of these kinds, or of all kinds, plugins included."""
    plugins.discover()
    return [find(name, kind) for kind in kinds or get_args(Kind) for name in names(kind)]


def plugin_methods() -> list[Method]:
    """The methods of the plugins loaded so far."""
    return [method for method in _methods.values() if not method.built_in]
