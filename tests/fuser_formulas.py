"""Dense transcriptions of the docstrings of UDLF's nine fusers, for full-length lists.

`inputs` holds each input's lists. Every function returns the scores of its last sort.
"""

import formulas
import numpy as np
from formulas import by_both_ranks, ranks, resort, top

from rerank import Ranking
from rerank.toolbox.estimates import tightness


def union(inputs):
    """In the order of ties: the best rank, then the earlier input."""
    places = [ranks(t) * len(inputs) + number for number, t in enumerate(inputs)]
    return np.argsort(np.min(places, axis=0))


def mean_rank(inputs):
    return np.prod([1.0 + ranks(t) for t in inputs], axis=0) ** (1 / len(inputs))


def cprr(inputs, k):
    rounds = [formulas.cprr_rounds(t, k) for t in inputs]
    agreed = sum(scores for _, scores in rounds)
    t = resort(union([t for t, _ in rounds]), agreed)
    t = resort(t, formulas.cprr_round(t, k) + agreed)
    return formulas.cprr_round(t, k) + agreed * (k > len(t) / 2)


def lhrr(inputs, k):
    results, votes = [], 0
    for t in map(by_both_ranks, inputs):
        for _ in range(2):
            scores, trust = formulas.lhrr_round(t, k)
            t = resort(t, scores)
        results.append(t)
        votes += (1 + trust[:, None]) * np.log(len(t) + 2) / np.log(ranks(t) + 2)
    t = resort(union(results), votes)
    return formulas.lhrr_round(resort(t, votes - ranks(t) - ranks(t).T), k)[0]


def rfe(inputs, k):
    votes = sum(1 + formulas.rfe_agreement(t, k) for t in inputs)
    return formulas.rfe(resort(inputs[0], votes), k)


def rdpac(inputs, k):
    def h(t):  # in float32, since rounding decides between sums that tie
        return np.float32(top(t, 0.99 ** np.arange(1, len(t) // 2 + 1)))

    tightest_first = np.argsort(-tightness([Ranking(t) for t in inputs]), kind="stable")
    inputs = [inputs[i] for i in tightest_first]
    inputs = [resort(t, h(t) + h(t).T) for t in inputs]
    votes = sum(1 + h(t) for t in inputs)
    return formulas.rdpac(resort(union(inputs), votes), k, votes)


def reciprocal_graph(inputs, k):
    """One further round."""
    distances = [-formulas.reciprocal_graph(t, k) for t in inputs]
    t = union([resort(t, -distance) for t, distance in zip(inputs, distances, strict=True)])
    return formulas.reciprocal_graph(resort(t, -np.prod(distances, axis=0)), k + 1)


def rkgraph(inputs, k):
    scores = np.array([formulas.rkgraph(t, k) for t in inputs])
    t = union([resort(by_both_ranks(t), a) for t, a in zip(inputs, scores, strict=True)])
    return formulas.rkgraph_round(resort(t, -np.prod(1 + 1 / (1 + 2 * scores), axis=0)), k)


def corgraph(inputs, k):
    powers = [ranks(t) ** (1 - k / len(t)) for t in inputs]
    distances = np.prod([1 + (power + power.T) / 2 for power in powers], axis=0)
    return formulas.corgraph(resort(union(inputs), -distances), k, distances)


def rlsim(inputs, k, measure):
    """One round."""
    start = mean_rank(inputs)
    return formulas.rlsim(resort(union(inputs), -start), k, measure, start)


def contextrr(inputs, k, side):
    """One round."""
    votes = sum(formulas.context_votes(t, ranks(t), k, side) for t in inputs)
    return formulas.context_closeness(votes, formulas.scaled_closeness(mean_rank(inputs) - 1))
