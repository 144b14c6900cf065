"""The frame around the methods: it aligns, checks needs, runs a chain, and cuts the result."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rerank import limits, registry
from rerank.alignment import align, line_up
from rerank.errors import PluginError, RerankError
from rerank.ranking import Ranking
from rerank.ranking.depths import MATRIX_DEPTH, Depth, checked_depth, matrix_depth
from rerank.registry import DATA_OPTIONS, Kind, Step
from rerank.toolbox import followed_by, pooled
from rerank.training import Fitted

Chain = str | Sequence[str]

DEFAULT_FUSER = "rrf"
DEFAULT_RERANKER = "auto"

_FROM_FILE = (
    "If line i is the list of item i, say so with --layout collection. If its queries are not "
    "items, give `rerank refine` the items' own lists as --gallery FILE, or combine several inputs "
    "with -m rrf."
)
_MADE = (
    "Where queries are not items, try sinkhorn or csls. In Python, GalleryIndex serves too, and "
    "collection=True says that list i belongs to item i."
)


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
    return run_chain(steps, align([trim(ranking, depth) for ranking in rankings]), depth)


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
    return run_chain(steps, [trim(ranking, depth)], depth)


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
            raise RerankError(f"{' and '.join(specs)} cannot use --{name}. Leave it out.")
    return [step.given(**data) for step in steps] if data else steps


def run_chain(steps: Sequence[Step], inputs: list[Ranking], depth: Depth) -> Ranking:
    """Run methods in order on aligned inputs, and cut only then."""
    result, limit = run_aligned(steps, inputs), _limit(inputs, depth)
    if limit is None:
        return result
    if len(inputs) > 1 and result.depth > limit:
        result = result.noted(
            f"The union is up to {result.depth:,} items deep, and was cut to {limit:,}. "
            "--depth all keeps it whole."
        )
    return result.cut(limit)


def run_aligned(steps: Sequence[Step], inputs: list[Ranking]) -> Ranking:
    for step in steps:
        inputs = [_run(step, inputs, **_weights(step, len(inputs)))]
    return inputs[0]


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


def _limit(inputs: Sequence[Ranking], depth: Depth) -> int | None:
    lists = [ranking.depth for ranking in inputs if not ranking.origin.is_matrix]
    matrices = min(MATRIX_DEPTH, max(ranking.depth for ranking in inputs))
    return checked_depth(depth, max(lists, default=matrices))


def _weights(step: Step, count: int) -> dict[str, Any]:
    if "weights" not in step.method.parameters or step.method.kind != "fuser":
        return {}
    weights = step.settings.get("weights") or [1.0] * count
    if len(weights) != count or min(weights) < 0 or max(weights) == 0:
        raise RerankError(
            f"give {count} weights, one for each input: none negative, and not all zero."
        )
    return {"weights": np.array(weights)}


def _run(step: Step, inputs: list[Ranking], **supplied: Any) -> Ranking:
    """Call one method. In a collection, queries come out first if they went in at all."""
    method, source = step.method, inputs[0]
    _check_needs(step, inputs)
    if method.fit is not None or step.tuned is not None:
        _check_model(step, inputs)
    if not any(
        ranking.depth and (ranking.items[0, 0] >= 0 or ranking.lengths.any()) for ranking in inputs
    ):
        return source
    omitted = [source.collection and ranking.omits_query for ranking in inputs]
    # Adding the query shifts every rank, so methods that look at rows alone are spared it.
    if source.collection and not (all(omitted) and method.per_query):
        inputs = [ranking.with_query_first() for ranking in inputs]

    supplied = {key: line_up(value, source) for key, value in step.settings.items()} | supplied
    depths = [ranking.depth for ranking in inputs]
    top = min(
        step.top or max(depths), min(depths) if "equal depths" in method.needs else max(depths)
    )
    heads = [ranking.cut(top) for ranking in inputs]
    result: Ranking = step(heads if method.kind == "fuser" else heads[0], **supplied)

    if not method.built_in:
        try:
            result = _adopted(result, source)
        except RerankError as error:
            raise PluginError(f"the {method.kind} {step.spec} returned {error}") from None
    if top < max(depths):
        result = followed_by(result, pooled(inputs).cut(max(depths)))
    if result.collection:
        result = result.without_query() if all(omitted) else result.with_query_first()
    return result


def _adopted(result: Any, source: Ranking) -> Ranking:
    """A plugin's lists, checked, and under the names of its input if it made a bare Ranking."""
    cure = "Return ranking.reorder(key), or ranking.with_items(items)."
    if not isinstance(result, Ranking):
        found = "nothing" if result is None else f"a {type(result).__name__}"
        raise RerankError(f"{found}, and not a Ranking. {cure}")
    for new, old in (
        (result.item_names, source.item_names),
        (result.query_names, source.query_names),
    ):
        if new is not None and new is not old and not (old is not None and new.equals(old)):
            raise RerankError(f"a Ranking that numbers the queries or items anew. {cure}")
    try:
        checked = Ranking(result.items, result.scores, n_items=source.n_items, collection=False)
        lists = source.with_items(checked.items, checked.scores)
    except RerankError as error:
        raise RerankError(f"faulty lists: {error}") from None
    return lists.replace(score_kind=result.score_kind, notes=result.notes, products=result.products)


def _check_needs(step: Step, inputs: Sequence[Ranking]) -> None:
    for ranking in inputs:
        label = ranking.origin.path or "the input"
        if not step.method.per_query:  # it may keep something for every item
            limits.check_items(ranking.n_items)
        if "collection" in step.method.needs and not ranking.collection:
            raise RerankError(
                f"{step.method.name} needs a collection, in which every item has a list of its "
                f"own, and {label} is not one. {_FROM_FILE if ranking.origin.path else _MADE}"
            )
        if "scores" in step.method.needs and ranking.scores is None:
            raise RerankError(
                f"{step.method.name} needs scores, and {label} has only ranks. Use a matrix, a "
                "TREC run or an npz file."
            )


def _check_model(step: Step, inputs: Sequence[Ranking]) -> None:
    name, model = step.method.name, step.settings.get("model", step.tuned)
    if model is None:
        raise RerankError(
            f"{name} has to learn first: run `rerank tune A B -m {name} --qrels FILE "
            "-o model.json`, then give --model model.json."
        )
    if model.method != name or len(model.values) != len(inputs):
        raise RerankError(f"the model is for {model.method} with {len(model.values)} inputs.")
    given = [ranking.origin.file_name for ranking in inputs]
    if given != list(model.inputs) and Counter(given) == Counter(model.inputs):
        raise RerankError(
            f"give the inputs in the model's order: {' '.join(map(str, model.inputs))}"
        )
