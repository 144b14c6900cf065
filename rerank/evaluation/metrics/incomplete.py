"""Metrics for judgments that are incomplete."""

import numpy as np

from rerank.data.judged import Judged
from rerank.registry import metric
from rerank.toolbox import Floats, ratio


@metric
def bpref(judged: Judged) -> Floats:
    """Binary preference: how few items judged not relevant come before each relevant one.

    Buckley and Voorhees, SIGIR 2004, as trec_eval computes it. Unjudged items are ignored.
    """
    misses = np.cumsum((judged.grades >= 0) & ~judged.hits, axis=1)
    most = np.minimum(judged.relevant, judged.irrelevant).clip(1)[:, None]
    points = 1 - np.minimum(misses, judged.relevant[:, None]) / most
    return ratio((points * judged.hits).sum(axis=1), judged.relevant)
