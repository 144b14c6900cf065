"""Rankers that borrow from the nearest training examples."""

from collections.abc import Sequence

import numpy as np

from rerank.datasets.dataset import Dataset, Examples, Images
from rerank.errors import RerankError
from rerank.rankers.spaces import (
    Matrix,
    feature_blocks,
    hubness,
    principal_axes,
    side_by_side,
    tag_blocks,
)
from rerank.rankers.words import Vocabulary, words
from rerank.ranking import Ranking
from rerank.registry import ranker
from rerank.toolbox import Array, Model, unit

_BANK = 4000
_BATCH = 500


@ranker(per_query=True)
def transfer(data: Dataset) -> Ranking:
    """The nearest training descriptions, by TF-IDF, lend the query their images' content.

    Of n examples the nearest 2√n lend features and tags, each by its lead over the next. Images
    that suit many training descriptions are marked down.
    """
    return data.ranking(_fit_transfer, _score_transfer)


@ranker(per_query=True)
def visual(data: Dataset) -> Ranking:
    """The training images that look most like a candidate lend it their descriptions.

    Of n examples the nearest 2√n lend, each by its lead over the next. The query is compared with
    the borrowed words by TF-IDF.
    """
    return data.ranking(_fit_visual, _score_visual)


def _leads(similarity: Array) -> Array:
    """The weights of the 2√n nearest of n, and 0 for the rest."""
    count = similarity.shape[1]
    k = min(round(2 * count**0.5), count - 1)
    return np.asarray((similarity - np.partition(similarity, -k - 1, axis=1)[:, [-k - 1]]).clip(0))


def _looks(known: Images, new: Images) -> list[tuple[Array, Array]]:
    """The longest features, if any, on half-whitened principal axes."""
    looks = []
    for old, fresh in feature_blocks(known, new)[:1]:
        axes, rows = principal_axes(old, 256, passes=3)
        axes /= np.sqrt(rows.std(axis=0) + 0.01 * rows.std() + 1e-12)
        looks.append((unit(old @ axes), unit(fresh @ axes)))
    return looks


def _descriptions(texts: Sequence[str]) -> tuple[Vocabulary, Matrix, Array, Array]:
    """The vocabulary, the texts' vectors, their mean, and each one's inverse distance from it.

    Texts are compared once centred. Carrying the mean apart keeps them sparse.
    """
    documents = [words(text) for text in texts]
    vocabulary = Vocabulary.of_texts(documents)
    bags = vocabulary.matrix(documents)
    mean = np.asarray(bags.mean(axis=0), np.float32)
    squares = (bags * bags).sum(axis=1) - 2 * bags @ mean + mean @ mean
    return vocabulary, bags, mean, squares.clip(1e-6) ** -0.5


def _fit_transfer(examples: Examples, gallery: Images) -> Model:
    vocabulary, bags, mean, scale = _descriptions(examples.texts)
    tagged = [(unit(old), unit(new)) for old, new in tag_blocks(examples.images, gallery)]
    lent, candidates = map(unit, side_by_side(_looks(examples.images, gallery) + tagged, 0.6))
    by_term = bags.T.tocsr()
    model = {
        "terms": vocabulary.terms,
        "weights": vocabulary.weights,
        "starts": by_term.indptr,
        "holders": by_term.indices,
        "values": by_term.data,
        "mean": mean,
        "offset": mean @ mean - bags @ mean,
        "scale": scale,
        "lent": lent,
        "candidates": candidates,
    }
    # The bank is training descriptions asked as queries, none of which may borrow from itself.
    asked = np.unique(np.linspace(0, len(lent) - 1, _BANK).astype(int))
    bank = []
    for rows in np.array_split(asked, -(-len(asked) // _BATCH)):
        similarity = _similarities(model, [examples.texts[row] for row in rows]).astype(np.float32)
        similarity[np.arange(len(rows)), rows] = similarity.min(axis=1)
        bank.append(unit(_leads(similarity) @ lent))
    return model | {"hubness": hubness(np.vstack(bank), candidates)}


def _similarities(model: Model, texts: Sequence[str]) -> Array:
    """Each text's centred product with every training description, through the inverted index."""
    vocabulary, starts = Vocabulary(model["terms"], model["weights"]), model["starts"]
    result = np.tile(model["offset"].astype(float), (len(texts), 1))
    for row, text in zip(result, texts, strict=True):
        columns, values = vocabulary.bag(words(text))
        row -= values @ model["mean"][columns]
        for column, value in zip(columns, values, strict=True):
            held = slice(starts[column], starts[column + 1])
            row[model["holders"][held]] += value * model["values"][held]
    return np.asarray(result * model["scale"])


def _score_transfer(model: Model, texts: Sequence[str]) -> Array:
    borrowed = unit(_leads(_similarities(model, texts)) @ model["lent"])
    return np.asarray(borrowed @ model["candidates"].T - model["hubness"])


def _fit_visual(examples: Examples, gallery: Images) -> Model:
    if not gallery.features:
        raise RerankError("the visual ranker needs features for both training and test images.")
    vocabulary, bags, mean, scale = _descriptions(examples.texts)
    [(known, candidates)] = _looks(examples.images, gallery)
    borrowed = []
    for batch in np.array_split(candidates, -(-len(candidates) // _BATCH)):
        weights = _leads(batch @ known.T) * scale
        borrowed.append(unit(weights @ bags - weights.sum(axis=1, keepdims=True) * mean))
    table = np.ascontiguousarray(np.vstack(borrowed).T, np.float32)
    return {
        "terms": vocabulary.terms,
        "weights": vocabulary.weights,
        "table": table,
        "centre": mean @ table,
    }


def _score_visual(model: Model, texts: Sequence[str]) -> Array:
    vocabulary = Vocabulary(model["terms"], model["weights"])
    return np.asarray(vocabulary.project(map(words, texts), model["table"]) - model["centre"])
