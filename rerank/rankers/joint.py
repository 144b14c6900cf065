"""A learned space that texts and images share."""

from collections.abc import Sequence

import numpy as np

from rerank.datasets.dataset import Dataset, Examples, Images
from rerank.datasets.encoders import encode_texts
from rerank.rankers.pairing import contrast, correlate
from rerank.rankers.spaces import (
    Matrix,
    feature_blocks,
    hubness,
    principal_axes,
    side_by_side,
    spread,
    tag_blocks,
)
from rerank.rankers.tags import fit_tags, score_tags
from rerank.rankers.words import Vocabulary, words_and_pairs
from rerank.ranking import Ranking
from rerank.registry import ranker
from rerank.registry.parameters import Count
from rerank.toolbox import Array, Model, unit


@ranker(per_query=True)
def joint(
    data: Dataset, *, axes: Count = 768, epochs: Count = 24, encoder: str | None = None
) -> Ranking:
    """Compare texts and images in a space learned from the training pairs.

    The score is the mean of two cosines, one after canonical correlation analysis and one after
    contrastive training. Images that suit many training descriptions are marked down, and literal
    tag overlap leads while there are few examples.

    Args:
        axes: How many principal axes of the texts, and of the images, are kept.
        epochs: How often contrastive training goes through the examples.
        encoder: A sentence encoder's name on Hugging Face, or its folder, to use beside the words.
    """
    return data.ranking(_fit, _score, axes=axes, epochs=epochs, encoder=encoder)


def _directions(points: Array, split: int) -> Array:
    """Both spaces at equal length, so that a dot product is the mean of two cosines."""
    return np.hstack([unit(half) * 0.5**0.5 for half in np.hsplit(points, [split])])


def _fit(examples: Examples, gallery: Images, axes: int, epochs: int, encoder: str | None) -> Model:
    from scipy.sparse import hstack

    documents = [words_and_pairs(text) for text in examples.texts]
    vocabulary = Vocabulary.of_texts(documents)
    vocabulary.weights[np.char.count(vocabulary.terms, " ") > 0] /= 2  # pairs repeat their words
    texts: list[Matrix] = [vocabulary.matrix(documents)]
    if encoder is not None:
        texts.append(unit(encode_texts(examples.texts, encoder)))
    text_axes, x = principal_axes(hstack([block / spread(block) for block in texts], "csr"), axes)

    blocks = feature_blocks(examples.images, gallery) + tag_blocks(examples.images, gallery)
    known, candidates = side_by_side(blocks, 0.4)
    image_axes, y = principal_axes(known, axes)

    spaces = correlate(x, y, 256), contrast(x, y, 128, epochs)
    text_map, image_map = map(np.hstack, zip(*spaces, strict=True))
    split = spaces[0][0].shape[1]
    targets = _directions(candidates @ (image_axes @ image_map), split)

    # All is linear up to the cosine, so each term's share of a text's point can be stored.
    parts = np.split(text_axes @ text_map, [len(vocabulary.terms)])
    tables = [part / spread(block) for block, part in zip(texts, parts, strict=False)]
    model = {
        "terms": vocabulary.terms,
        "weights": vocabulary.weights,
        "table": tables[0],
        "centre": sum(
            block.mean(axis=0) @ table for block, table in zip(texts, tables, strict=True)
        ),
        "split": np.array(split),
        "targets": targets,
        "hubness": hubness(_directions(x @ text_map, split), targets),
    }
    if encoder is not None:
        model |= {"encoder": np.array(encoder), "encoder_table": tables[1]}
    if gallery.tags is not None:
        model |= {**fit_tags(gallery), "tag_weight": np.array(300 / (200 + len(documents)))}
    return model


def _score(model: Model, texts: Sequence[str]) -> Array:
    vocabulary = Vocabulary(model["terms"], model["weights"])
    points = vocabulary.project(map(words_and_pairs, texts), model["table"]) - model["centre"]
    if "encoder" in model:
        vectors = encode_texts(texts, str(model["encoder"]), alone=True).astype(float)
        points += unit(vectors) @ model["encoder_table"]
    scores: Array = _directions(points, int(model["split"])) @ model["targets"].T - model["hubness"]
    if "tag_weight" in model:
        scores += model["tag_weight"] * score_tags(model, texts)
    return scores
