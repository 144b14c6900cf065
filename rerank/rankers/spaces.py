"""The linear algebra that the learning rankers share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rerank.datasets.dataset import Images
from rerank.rankers.words import Vocabulary
from rerank.toolbox import Array, blas_threads, unit

Matrix = Any
"""Dense or sparse."""


def spread(rows: Matrix) -> float:
    """The root of the rows' total variance, or 1 if they are all alike."""
    centre = rows.mean(axis=0, dtype=float)
    variance = (rows * rows).sum(dtype=float) / rows.shape[0] - (centre**2).sum()
    return float(np.sqrt(variance)) if variance > 1e-6 else 1.0


def principal_axes(rows: Matrix, count: int, passes: int = 2) -> tuple[Array, Array]:
    """The main axes of the rows, and the centred rows' coordinates on them.

    PCA of a sparse matrix is slow, so a randomised search first finds the space that they span.
    """
    from sklearn.decomposition import PCA
    from sklearn.utils.extmath import randomized_range_finder

    with blas_threads():  # again, for the library that has just been loaded
        size = min(count, *rows.shape)
        basis = randomized_range_finder(rows.T, size=size, n_iter=passes - 1, random_state=0)
        with np.errstate(invalid="ignore"):  # rows that are all alike have no variance to share
            pca = PCA(svd_solver="covariance_eigh").fit(within := rows @ basis)
        return basis @ pca.components_.T, pca.transform(within)


def _standardised(known: Array, new: Array) -> tuple[Array, Array]:
    mean, scale = known.mean(axis=0), spread(known)
    return (known - mean) / scale, (new - mean) / scale


def feature_blocks(known: Images, new: Images) -> list[tuple[Array, Array]]:
    """Each kind of feature of both sets, longest vectors first, with a total variance of 1."""
    blocks = []
    for kind in sorted(known.features, key=lambda kind: -known.features[kind].shape[1]):
        pair = [np.asarray(images.features[kind], np.float32) for images in (known, new)]
        if pair[0].min() >= 0:  # activations and counts: the root evens out their bursts
            pair = [np.sqrt(rows.clip(0)) for rows in pair]
        elif pair[0].shape[1] >= 32:  # logits mean the same when all are shifted
            pair = [rows - rows.mean(axis=1, keepdims=True) for rows in pair]
        blocks.append(_standardised(*map(unit, pair)))
    return blocks


def tag_blocks(known: Images, new: Images) -> list[tuple[Array, Array]]:
    """The same for the tags, if there are any."""
    if known.tags is None or new.tags is None:
        return []
    vocabulary = Vocabulary.of(known.tags, most=2000)
    if len(vocabulary.terms) == 0:
        return []
    old, fresh = (np.sign(vocabulary.matrix(tags).toarray()) for tags in (known.tags, new.tags))
    return [_standardised(old, fresh)]


def side_by_side(blocks: Sequence[tuple[Array, Array]], others: float) -> tuple[Array, Array]:
    """Both sets' blocks joined, with all but the first weighted by `others`."""
    weights = [1.0] + [others] * (len(blocks) - 1)
    known, new = (
        np.hstack([block[side] * weight for block, weight in zip(blocks, weights, strict=True)])
        for side in (0, 1)
    )
    return known, new


def hubness(bank: Array, gallery: Array) -> Array:
    """What to take off each image's scores: part of its mean score with its best bank queries."""
    k = min(16, max(1, len(bank) // 8))
    batches = np.array_split(gallery, 1 + len(gallery) // 1000)
    best = [np.partition(batch @ bank.T, -k, axis=1)[:, -k:].mean(axis=1) for batch in batches]
    return np.asarray(np.concatenate(best) * 2 / 3)
