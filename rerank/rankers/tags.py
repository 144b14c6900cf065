"""Matching a text's words with an image's tags."""

from collections.abc import Sequence

import numpy as np

from rerank.datasets.dataset import Dataset, Images
from rerank.errors import RerankError
from rerank.rankers.words import Vocabulary, words
from rerank.ranking import Ranking
from rerank.registry import ranker
from rerank.toolbox import Array, Model

_GROUP_SHARE = 0.3  # people say "dog" far more often than "animal"


@ranker(per_query=True)
def tags(data: Dataset) -> Ranking:
    """Match the description's words with the image's tags. It needs no training.

    Words are stemmed, the words of a category share its weight, a supercategory counts for less,
    and rare tags weigh more.
    """
    return data.ranking(fit_tags, score_tags, learns=False)


def _shares(image_tags: Sequence[str]) -> dict[str, float]:
    shares: dict[str, float] = {}
    for group, _, category in (tag.rpartition(":") for tag in image_tags):
        for parts, total in ((words(group), _GROUP_SHARE), (words(category), 1)):
            for word in parts:
                shares[word] = max(shares.get(word, 0), total / len(parts))
    return shares


def fit_tags(gallery: Images) -> Model:
    if not gallery.tags or not any(gallery.tags):
        raise RerankError("the tags ranker needs tags, and the images to rank have none.")
    shares = [_shares(image_tags) for image_tags in gallery.tags]
    vocabulary = Vocabulary.of(shares)
    columns = {word: column for column, word in enumerate(vocabulary.terms.tolist())}
    table = np.zeros((len(columns), len(shares)), np.float32)
    for image, own in enumerate(shares):
        for word in own.keys() & columns.keys():
            table[columns[word], image] = own[word] * vocabulary.weights[columns[word]]
    # Descriptions leave most tags out, so having many counts only a little against an image.
    table /= table.sum(axis=0).clip(1e-12) ** 0.25
    table /= np.sqrt((table**2).sum(axis=0).mean()) or 1
    return {"tag_words": vocabulary.terms, "tag_table": table}


def score_tags(model: Model, texts: Sequence[str]) -> Array:
    vocabulary = Vocabulary(model["tag_words"], np.ones(len(model["tag_words"])))
    return vocabulary.project(map(words, texts), model["tag_table"])
