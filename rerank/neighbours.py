"""Ranked lists of the nearest feature vectors."""

from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from rerank.errors import RerankError, suggest
from rerank.features import Features, as_features
from rerank.pipeline import MATRIX_DEPTH, Depth, checked_depth
from rerank.ranking import Ranking

Distance = Literal["cosine", "euclidean"]


def knn(
    features: Features | ArrayLike,
    queries: Features | ArrayLike | None = None,
    *,
    distance: Distance = "cosine",
    depth: Depth = None,
) -> Ranking:
    """Rank items by their exact distance.

    Args:
        features: A vector for each item.
        queries: The queries' vectors. Without them each item is a query: a collection.
        distance: "cosine" (1 − the cosine) or "euclidean".
        depth: How many neighbours to keep, or "all". By default at most 1,000.
    """
    from rerank.kernels.nearest import nearest

    if distance not in get_args(Distance):
        raise RerankError(f"no distance {distance!r}. {suggest(distance, get_args(Distance))}")
    sets = [as_features(given) for given in (features, queries) if given is not None]
    gallery, asking = sets[0], sets[-1]
    if asking.vectors.shape[1] != gallery.vectors.shape[1]:
        widths = f"{asking.vectors.shape[1]} values each, and the items {gallery.vectors.shape[1]}"
        raise RerankError(f"the queries have {widths}. Use the same features for both.")
    vectors = [one.vectors for one in sets]
    if distance == "cosine" and not all(v.any(axis=1).all() for v in vectors):
        # A zero vector has no direction. An axis of its own puts it at right angles to the rest.
        vectors = [np.column_stack([v, ~v.any(axis=1)]) for v in vectors]

    limit = checked_depth(depth, MATRIX_DEPTH) or len(gallery)
    items, squares = nearest(
        vectors[0], None if queries is None else vectors[1], limit, normalise=distance == "cosine"
    )
    scores = -np.sqrt(squares) if distance == "euclidean" else squares / -2
    ranking = Ranking(
        items,
        scores,
        score_kind="distance",
        query_names=asking.names,
        item_names=gallery.names,
        n_items=len(gallery),
        collection=queries is None,
    )
    return ranking.with_query_first().cut(limit) if ranking.collection else ranking
