"""How good Rankings seem when there is no truth."""

from collections.abc import Sequence

import numpy as np

from rerank.errors import RerankError
from rerank.frame.alignment import align
from rerank.ranking import Ranking
from rerank.toolbox.estimates import agreement, confirmation, qualities, reciprocity, tightness


def estimate(rankings: Sequence[Ranking]) -> list[dict[str, float]]:
    """Each input's `estimated-quality`, from 0 to 1, and the figures that it rests on.

    It orders inputs for the same queries, and predicts no metric's value. Collections are judged
    by their `closure` and by how far the others have `confirmed` them. Runs have only their
    agreement with the others to go by, so it takes three to tell them apart.
    """
    rankings = align(rankings)
    if not rankings[0].collection:
        if len(rankings) < 2:
            raise RerankError(
                "one run says nothing of its own quality. Give more runs, or score it: use "
                "`read_qrels` or `read_classes`."
            )
        return [{"estimated-quality": float(mean)} for mean in agreement(rankings)[0].mean(axis=0)]

    rankings = [ranking.with_query_first() for ranking in rankings]
    tight, confirmed = tightness(rankings), confirmation(rankings)
    columns = {
        "estimated-quality": qualities(tight, confirmed).clip(max=1),
        "closure": tight,
        "reciprocity": np.array([reciprocity(ranking, 10) for ranking in rankings]),
    }
    if len(rankings) > 1:
        columns["confirmed"] = (confirmed.sum(axis=1) - 1) / (len(rankings) - 1)
    return [{name: float(c[i]) for name, c in columns.items()} for i in range(len(rankings))]
