"""A ranker for rerank: a function from a text-to-image data set to a Ranking."""

import re
from collections.abc import Sequence

import numpy as np

from rerank import Dataset, Images, Ranking, RerankError, ranker
from rerank.toolbox import Array, Model


@ranker(per_query=True)
def my_method(data: Dataset) -> Ranking:
    """Count the words that a description shares with an image's tags."""
    # With learns=True, _fit gets the training examples too: _fit(examples, gallery).
    return data.ranking(_fit, _score, learns=False)


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def _fit(gallery: Images) -> Model:
    """A model is a dict of arrays, so that it can be cached."""
    if gallery.tags is None:
        raise RerankError("the images need tags.")
    tagged = [_words(" ".join(tags)) for tags in gallery.tags]
    words = np.unique([word for own in tagged for word in own])
    return {"words": words, "table": np.array([np.isin(words, own) for own in tagged], float).T}


def _score(model: Model, texts: Sequence[str]) -> Array:
    """A row for each text and a column for each image. Higher is better."""
    said = np.array([np.isin(model["words"], _words(text)) for text in texts], float)
    return np.asarray(said @ model["table"])
