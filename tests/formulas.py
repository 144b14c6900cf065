"""Dense transcriptions of the re-rankers' formulas, for small collections with full-length lists.

`t` holds the lists, each query first. Every function returns the scores of its last sort.
"""

from itertools import product

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import jensenshannon
from scipy.stats import kendalltau


def ranks(t):
    return np.argsort(t, axis=1)


def top(t, weights):
    """weights[r] for the item at rank r, and 0 below the last weight."""
    return np.append(weights, np.zeros(len(t)))[ranks(t)]


def resort(t, scores):
    keys = np.take_along_axis(np.float32(scores), t, 1)
    keys[:, 0] = np.inf
    return np.take_along_axis(t, np.argsort(-keys, axis=1, kind="stable"), 1)


def by_both_ranks(t):
    return resort(t, -ranks(t) - ranks(t).T)


def common(t, depth):
    return top(t, np.ones(depth)) @ top(t, np.ones(depth)).T


def rbo(t, k, p):
    return sum((1 - p) * p ** (d - 1) / d * common(t, d) for d in range(1, k + 1))


def rows_to_one(matrix):
    return matrix / matrix.sum(axis=1, keepdims=True).clip(1e-300)


def logs(t, k):
    return top(t, 1 - np.log(np.arange(1, k + 1)) / np.log(k))


def cprr_round(t, k):
    b = top(t, k - np.arange(k))
    others = b - k * np.eye(len(t))
    return b.T @ b + others @ others.T


def cprr_rounds(t, k):
    """The lists, too."""
    t = by_both_ranks(t)
    for _ in range(2):
        t = resort(t, scores := cprr_round(t, k))
    return t, scores


def cprr(t, k):
    return cprr_rounds(t, k)[1]


def lhrr_round(t, k):
    """With c. For collections of at most 4k items, where no hyperedge is cut."""
    h = logs(t, k) @ logs(t, k) + np.eye(len(t))
    trust = np.sort(h)[:, -k:].sum(axis=1)
    return (1 + h.T @ np.diag(trust) @ h) * (h @ h.T) * (h @ h).T, trust


def lhrr(t, k):
    t = by_both_ranks(t)
    return lhrr_round(resort(t, lhrr_round(t, k)[0]), k)[0]


def rfe_agreement(t, k):
    sigmoid = np.where(ranks(t) == 0, 1, 1 / (1 + np.exp(0.1 * (ranks(t) + 1 - k // 2))))
    return sigmoid**2 * sigmoid.T


def rfe(t, k, perform_ccs=True):
    def embed(t):
        reach = logs(t, k) + logs(t, k) @ logs(t, k)
        confidence = np.sort(reach * reach.T)[:, -k:].sum(axis=1)
        return reach * reach.T, confidence / confidence.max()

    t = resort(t, rfe_agreement(t, k))
    for _ in range(2):
        t = resort(t, embed(t)[0] @ embed(t)[0] / (ranks(t) + 1))
    mutual, e = embed(t)
    t = resort(t, scores := mutual @ np.diag(e) @ mutual)
    if not perform_ccs:
        return scores
    mutual, e = embed(t)
    links, weights = (ranks(t) > 0) & (ranks(t) < k), np.outer(e, e) * (mutual @ mutual)
    bar = np.quantile(weights[links], 1 - e.mean() / 2, method="higher") * (1 - 1e-9)
    labels = connected_components(links & (weights >= bar), directed=False)[1]
    g = np.array([mutual[labels == c].sum(axis=0) for c in np.flatnonzero(np.bincount(labels) > 1)])
    f, scores = mutual @ g.T, np.zeros(t.shape)
    for row in g:
        leaders = list(enumerate(np.argsort(-row)[: min(k, np.count_nonzero(row))], 1))
        for (a, i), (b, j) in product(leaders, leaders):
            score = (1 + np.sqrt(a * b) * f[i] @ f[j]) / (ranks(t)[i, j] + 1)
            scores[i, j] = max(scores[i, j], score)
    return scores


def rdpac(t, k, votes=0):
    head = np.float32(top(t, 0.99 ** np.arange(1, len(t) // 2 + 1)))
    t = resort(t, votes + head + head.T)
    p = w = rows_to_one(top(t, 0.6 ** np.arange(1, k + 1)).T).T
    for _ in range(k):
        p = rows_to_one((0.95 * p @ w.T * (ranks(t) < len(t) // 2) + 0.05 * np.eye(len(t))).T).T
    scores = p @ p
    for rank in range(len(t)):
        scores = np.where(ranks(t) == rank, p @ scores, scores)
    return scores


def bfstree(t, k):
    total = ranks(t) + ranks(t).T
    t = resort(t, -total)
    t = resort(t, np.minimum(len(t) - total, -np.maximum(ranks(t), ranks(t).T)))
    first = rbo(t, k, 0.7) * (ranks(t) < k)
    second = np.linalg.matrix_power(first * (ranks(t) > 0), 2)
    s = first.T @ first + second.T @ second + first.T @ second
    s /= 1 + s.sum(axis=0)
    return s @ s.T / (1 + (s @ s.T).sum(axis=0))


def reciprocal_graph(t, k):
    """One round."""
    backed = 0
    for size in range(2, k + 1):
        b = top(t, np.ones(size))
        backed += b.T @ np.diag(((b @ b * b).sum(axis=1) / size**2) ** 2) @ b
    worse = np.maximum(ranks(t), ranks(t).T) + 1
    return -np.where(backed > 0, worse / len(t) / (1 + backed), ranks(t) + 1)


def rkgraph(t, k):
    return rkgraph_round(by_both_ranks(t), k)


def rkgraph_round(t, k):
    u, v = rbo(t, k, 0.95) * (ranks(t) <= k), rbo(t, k, 0.95) ** 2 * (ranks(t) < k)
    return v + v.T + u.T @ u


def corgraph(t, k, distances=None):
    d, near, scores = ranks(t) if distances is None else distances, ranks(t) < k, 0
    pearson = np.zeros(t.shape)
    for i, j in np.ndindex(t.shape):
        pearson[i, j] = np.corrcoef(d[i, near[i] | near[j]], d[j, near[i] | near[j]])[0, 1]
    for threshold in np.arange(0.35, 1 - 1e-9, 0.005):
        g = 1.0 * ((1 + pearson) / 2 >= threshold)
        labels = connected_components(g, connection="strong")[1]
        scores += threshold * (g + g.T @ g + (labels[:, None] == labels))
    return scores / scores.sum(axis=0)


def rlrecom(t, k):
    """One round."""
    near, fading = top(t, [0] + [1] * k), top(t, np.append(0, 1 / np.arange(2, k + 1)))
    cohesion = (near @ fading * near).sum(axis=1) / (k * fading[0].sum())
    w = top(t, 1 - np.arange(1, k + 1) / (k + 1))
    factors = 1 - np.minimum(1, 2 * cohesion[:, None, None] * w[:, :, None] * w[:, None, :])
    return -(ranks(t) + ranks(t).T) * factors.prod(axis=0)


def rlsim(t, k, measure, start=None):
    """One round."""

    def correlation(a, b):
        x, y = a[(a < k) | (b < k)], b[(a < k) | (b < k)]
        pairs = len(x) * (len(x) - 1) / 2
        discordant = (1 - kendalltau(x, y).statistic) / 2 * pairs
        dx, dy, best = x[:, None] - x, y[:, None] - y, np.minimum(x, y)
        weights = 0.8 ** np.minimum.outer(best, best) * np.minimum(2, (abs(dx) + abs(dy)) / k)
        return {
            "spearman": 1 / (1 + abs(x - y).sum() / (2 * k * len(t))),
            "goodman": 1 - discordant / pairs,
            "kendall_tau": 1 / (1 + discordant / (k * (k - 1))),
            "kendall_tau_w": 1 / (1 + weights[dx * dy < 0].sum() / 2 / (2 * k * (k - 1))),
        }[measure]

    jaccards = [common(t, d) / (2 * d - common(t, d)) for d in range(1, k + 1)]
    alike = {
        "intersection": sum(common(t, d) for d in range(1, k + 1)) / (k * (k + 1) / 2),
        "rbo": rbo(t, k, 0.9),
        "jaccard": jaccards[-1],
        "jaccard_k": np.mean(jaccards, axis=0),
    }.get(measure)
    if alike is None:
        alike = np.array([[correlation(a, b) for b in ranks(t)] for a in ranks(t)]) * (
            common(t, k) > 0
        )
    distance = np.where(alike > 1e-9, 1 / (1 + alike), (ranks(t) if start is None else start) + 1)
    return -np.minimum(distance, distance.T)


def context_votes(t, distances, k, side):
    votes = np.zeros(t.shape)
    places = np.arange(1, side + 1)
    for q, a in np.ndindex(len(t), k):
        x, y = t[q, :side], t[t[q, a + 1], :side]
        image = distances[np.ix_(x, y)]
        levels = (255 + 1e-9) / max(image[1, 1:].max(), 1e-9)
        far = np.floor(image * levels) > np.floor(image[1, 1:].mean() * levels)
        for u, v in np.ndindex(side - 2, side - 2):
            far[u + 1, v + 1] = far[u : u + 3, v : v + 3].sum() >= 4
        w = ~far * (k - a) * int(2**0.5 * side) / np.hypot(places[:, None], places)
        votes[np.ix_(x, y)] += w
        for owner in (q, y[0]):
            votes[owner, x] += w.sum(axis=1) / 4
            votes[owner, y] += w.sum(axis=0) / 4
    return votes


def scaled_closeness(distances):
    return 1 - distances / distances.max() * len(distances) / (len(distances) + 1)


def context_closeness(votes, old):
    new = np.maximum(votes / (1 + votes), old / 2)
    return np.maximum(new, new.T)


def contextrr(t, k, side):
    """Two rounds."""
    closeness = context_closeness(context_votes(t, ranks(t), k, side), scaled_closeness(ranks(t)))
    np.fill_diagonal(closeness, 1)
    return context_closeness(context_votes(resort(t, closeness), 1 - closeness, k, side), closeness)


def ecn(t, k):
    lists, near = top(t, k - np.arange(k)), top(t, [0, 1, 1, 1])
    scores = (near + near @ top(t, [0] + [1] * 8)) @ lists @ lists.T
    return scores + scores.T


def gnn(t, k1):
    a = top(t, np.ones(k1))
    for _ in range(2):
        a = top(t, 1 / np.arange(1, 8)) @ (a + a.T)
        a /= np.linalg.norm(a, axis=1, keepdims=True)
    return a @ a.T


def rdp(t, k):
    w = top(t, np.exp(-3 * np.arange(k) / k))
    s = (w + w.T) / np.sqrt(np.outer(*[(w + w.T).sum(axis=1)] * 2))
    a = np.eye(len(t))
    for _ in range(20):
        a = (s @ a @ s.T + 0.18 * np.eye(len(t))) / 1.18
    return a


def cas(t, k2, k5):
    """With k5 at least the number of items, so that no row is cut."""
    r, eye = ranks(t), np.eye(len(t))
    distance = np.log1p(r) / np.log(len(t)) / 2
    weights = np.exp(-distance / 0.09) * (r > 0)
    confident, wide, tight = (1.0 * (np.maximum(r, r.T) < k) for k in (5, k2 + 1, k2 // 2 + 1))
    cluster = wide + wide * (3 * wide @ tight > 2 * tight.sum(axis=1)) @ tight > 0
    f = weights * (r < 5) * (1 + confident)
    f = (f + f.T) / 2
    s = f / np.sqrt(np.outer(f.sum(axis=1), f.sum(axis=1)))
    for _ in range(10):
        f = ((s @ f + f @ s) / 2 + 0.23 * eye) / 1.23
    f, g = f * cluster, np.linalg.matrix_power(rows_to_one(weights * (r < 25)), 2)
    trust = rows_to_one(confident) @ g.diagonal()[:, None]
    u = np.where(confident, trust, np.minimum(rows_to_one(confident) @ g.T, trust))
    smooth = cluster * (
        f * u + (f * (trust - u)).sum(axis=1, keepdims=True) / cluster.sum(axis=1, keepdims=True)
    )
    f = np.where(confident.sum(axis=1, keepdims=True) > 1, smooth, f)
    v = np.linalg.matrix_power(
        rows_to_one(((r < 6) / 6 + 2 * rows_to_one(confident)) @ rows_to_one(f)), 4
    )
    return -(0.7 * jensenshannon(v[:, None], v[None], 2, axis=2) ** 2 + 0.3 * distance)
