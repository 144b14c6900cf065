"""The frame around the methods: it aligns, checks needs, runs a chain, and cuts the result."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from rerank import registry
from rerank.data.training import Fitted
from rerank.errors import RerankError
from rerank.frame.alignment import align
from rerank.frame.calling import OwnItems, call
from rerank.ranking import Ranking
from rerank.ranking.depths import MATRIX_DEPTH, Depth, checked_depth, matrix_depth
from rerank.ranking.origin import Origin
from rerank.registry import DATA_OPTIONS, Kind, Step

T = TypeVar("T")
Chain = str | Sequence[str]

DEFAULT_FUSER = "rrf"
DEFAULT_RERANKER = "auto"


def fuse(
    rankings: Sequence[Ranking],
    method: Chain | None = None,
    *,
    depth: Depth = None,
    **settings: Any,
) -> Ranking:
    """Combine several Rankings into one.

    Args:
        rankings: The inputs. They line up by query id, or by row where they have no ids.
        method: A fuser such as "rrf" or "rrf:k=10", or a list: a fuser, then re-rankers. By
            default "rrf", or what the `model` that is given was tuned with.
        depth: How many items to keep for each query, or "all". By default, as many as the
            deepest input has; matrices count for at most 1,000.
        settings: Parameters of the fuser, such as `k=60` or `weights=[2, 1]`.
    """
    steps = plan(method or default_fuser(settings), "fuser", **settings)
    if isinstance(rankings, Ranking) or len(rankings) == 0:
        raise RerankError("fuse takes a list of Rankings.")
    inputs = [trim(ranking, depth) for ranking in rankings]
    check_model(steps[0], inputs)
    steps, inputs = counted(steps, inputs)
    return run_chain(steps, align(inputs), depth)


def default_fuser(settings: Mapping[str, Any]) -> Chain:
    model = settings.get("model")
    return model.chain if isinstance(model, Fitted) else DEFAULT_FUSER


def default_reranker(settings: Mapping[str, Any]) -> Chain:
    model = settings.get("model")
    return model.chain if isinstance(model, Fitted) else DEFAULT_RERANKER


def refine(
    ranking: Ranking, method: Chain | None = None, *, depth: Depth = None, **settings: Any
) -> Ranking:
    """Improve a Ranking, without labels.

    Args:
        ranking: The input.
        method: A re-ranker such as "auto" or "diffusion:k=10", or a list to run in order. By
            default "auto", or what the `model` that is given was tuned with.
        depth: As in `fuse`.
        settings: Parameters of the re-ranker, or of the first in a list.
    """
    steps = plan(default_reranker(settings) if method is None else method, "reranker", **settings)
    inputs = [trim(ranking, depth)]
    check_model(steps[0], inputs)
    return run_chain(steps, inputs, depth)


def plan(chain: Chain, kind: Kind, /, **settings: Any) -> list[Step]:
    """Check a whole chain before any work: a method of `kind`, then re-rankers."""
    specs = [chain] if isinstance(chain, str) else list(chain)
    if not specs:
        raise RerankError("name at least one method.")
    data = {name: settings.pop(name) for name in DATA_OPTIONS if name in settings}
    tuned = None
    if isinstance(data.get("model"), Fitted) and not data["model"].learned:
        tuned = data.pop("model")  # it holds only settings, so no method takes it
        specs = tuned.filled_in(specs)
    steps = [replace(registry.step(specs[0], kind, **settings), tuned=tuned)]
    steps += [registry.step(spec, "reranker") for spec in specs[1:]]
    for name, value in data.items():
        if value is not None and not any(name in step.method.parameters for step in steps):
            raise RerankError(f"{' and '.join(specs)} cannot use `{name}=`. Leave it out.")
    return [step.given(**data) for step in steps] if data else steps


def run_chain(steps: Sequence[Step], inputs: Sequence[Ranking], depth: Depth) -> Ranking:
    """Run methods in order on aligned inputs, and cut only then."""
    steps, inputs = counted(steps, inputs)
    own = OwnItems.of(inputs[0], [ranking.omits_query for ranking in inputs])
    limit = result_depth([(ranking.origin, ranking.depth) for ranking in inputs], depth)
    return run_steps(steps, inputs, own, limit)


def run_steps(
    steps: Sequence[Step], inputs: Sequence[Ranking], own: OwnItems | None, limit: int | None
) -> Ranking:
    """`run_chain`, for inputs that may be only some of the rows."""
    notes, fused = [note for ranking in inputs for note in ranking.notes], len(inputs) > 1
    for step in steps:
        inputs = [call(step, inputs, own)]
    [result] = inputs
    if limit is not None and fused and result.depth > limit:
        result = result.noted(
            f"The union is up to {result.depth:,} items deep, and was cut to {limit:,}. "
            '`depth="all"` keeps it whole.'
        )
    origin = replace(result.origin, repeats=None) if result.origin.repeats else result.origin
    notes = list(dict.fromkeys([*notes, *result.notes]))
    return result.cut(limit or result.depth).replace(notes=tuple(notes), origin=origin)


def title(chain: Chain) -> str:
    return chain if isinstance(chain, str) else " → ".join(chain)


def trim(ranking: Ranking, depth: Depth) -> Ranking:
    """An input as the methods see it."""
    if not isinstance(ranking, Ranking):
        raise RerankError(
            f"expected a Ranking, not a {type(ranking).__name__}. Make one with rerank.read, "
            "Ranking.from_indices, Ranking.from_lists or Ranking.from_dict; or use fuse_one."
        )
    limit = matrix_depth(depth)
    return ranking.cut(limit) if limit and ranking.origin.is_matrix else ranking


def result_depth(inputs: Sequence[tuple[Origin, int]], depth: Depth) -> int | None:
    """How deep a result is, given each input's origin and depth. None is all."""
    lists = [own for origin, own in inputs if not origin.is_matrix]
    matrices = min(MATRIX_DEPTH, max(own for _, own in inputs))
    return checked_depth(depth, max(lists, default=matrices))


def counted(steps: Sequence[Step], inputs: Sequence[T]) -> tuple[list[Step], list[T]]:
    """The chain and its inputs, without those of weight 0, which must change nothing."""
    first, *rest = steps
    if first.method.kind != "fuser" or "weights" not in first.method.parameters:
        return list(steps), list(inputs)
    weights = first.settings.get("weights") or [1.0] * len(inputs)
    if len(weights) != len(inputs) or min(weights) < 0 or max(weights) == 0:
        raise RerankError(
            f"give {len(inputs)} weights, one for each input: none negative, and not all zero."
        )
    kept = [i for i, weight in enumerate(weights) if weight or first.method.fit is not None]
    settings = first.settings | {"weights": [weights[i] for i in kept]}
    return [replace(first, settings=settings), *rest], [inputs[i] for i in kept]


def check_model(step: Step, inputs: Sequence[Ranking]) -> None:
    """A trained method needs its model, and any model the inputs that it was made for."""
    name, model = step.method.name, step.settings.get("model", step.tuned)
    if model is None and step.method.fit is not None:
        raise RerankError(f"{name} has to learn first. Tune it, and give the result as `model=`.")
    if model is None:
        return
    if model.method != name or len(model.values) != len(inputs):
        raise RerankError(f"the model is for {model.method} with {len(model.values)} inputs.")
    given = [ranking.origin.file_name for ranking in inputs]
    if given != list(model.inputs) and Counter(given) == Counter(model.inputs):
        raise RerankError(
            f"give the inputs in the model's order: {' '.join(map(str, model.inputs))}"
        )
