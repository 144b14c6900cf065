"""Texts as weighted bags of words. Scoring a new text needs NumPy alone, to start quickly."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import pairwise
from typing import Any, Self

import numpy as np

from rerank.errors import RerankError
from rerank.toolbox import Array, unit

_IRREGULAR = {
    "children": "child",
    "feet": "foot",
    "geese": "goose",
    "knives": "knife",
    "men": "man",
    "mice": "mouse",
    "people": "person",
    "teeth": "tooth",
    "women": "woman",
}


@cache
def stem(word: str) -> str:
    """A crude English stem: ride, rides and riding all give "rid"."""
    word = _IRREGULAR.get(word, word)
    word = re.sub(r"(?<=..)ies$", "y", word)
    word = re.sub(r"(?<=..[^su])s$", "", word)
    word = re.sub(r"(?<=...)(ing|ed)$", "", word)
    word = re.sub(r"(?<=...)e$", "", word)
    return re.sub(r"(?<=..)(.)\1$", r"\1", word)


def words(text: str) -> list[str]:
    return [stem(word) for word in re.findall(r"[^\W_]+", text.lower())]


def words_and_pairs(text: str) -> list[str]:
    lines = [words(line) for line in text.splitlines()]
    pairs = [f"{a} {b}" for line in lines for a, b in pairwise(line)]
    return [word for line in lines for word in line] + pairs


class Vocabulary:
    """Terms and their weights. A document becomes √count × weight, at unit length."""

    def __init__(self, terms: Array, weights: Array) -> None:
        self.terms, self.weights = terms, weights
        self._columns = {term: column for column, term in enumerate(terms.tolist())}

    @classmethod
    def of(cls, documents: Sequence[Iterable[str]], *, least: int = 1, most: int = 10_000) -> Self:
        """The `most` common terms in at least `least` documents, weighted by smoothed IDF."""
        from sklearn.feature_extraction.text import TfidfVectorizer

        def distinct(document: Iterable[str]) -> set[str]:
            # Arrays of text are as wide as their longest entry, so absurdly long terms stay out.
            return {term for term in document if len(term) <= 60}

        try:
            found = TfidfVectorizer(analyzer=distinct, min_df=least, max_features=most).fit(
                documents
            )
        except ValueError:  # no term is left
            return cls(np.array([], str), np.array([]))
        return cls(found.get_feature_names_out().astype(str), found.idf_)

    @classmethod
    def of_texts(cls, documents: Sequence[Iterable[str]]) -> Self:
        """As `of`, but with √IDF: in short descriptions, common words carry much of the meaning."""
        found = cls.of(documents, least=2 if len(documents) >= 200 else 1)
        if len(found.terms) == 0:
            raise RerankError("the training descriptions have no words to learn from.")
        return cls(found.terms, np.sqrt(found.weights))

    def bag(self, document: Iterable[str]) -> tuple[Array, Array]:
        """A document's columns and their values."""
        counts = Counter(self._columns[term] for term in document if term in self._columns)
        columns = np.array(sorted(counts), np.int32)
        return columns, unit(np.sqrt([counts[c] for c in columns.tolist()]) * self.weights[columns])

    def project(self, documents: Iterable[Iterable[str]], table: Array) -> Array:
        """The documents' vectors times a table with a row for each term."""
        return np.array([values @ table[columns] for columns, values in map(self.bag, documents)])

    def matrix(self, documents: Iterable[Iterable[str]]) -> Any:
        """The documents' vectors, as rows. This is for fitting, and loads scikit-learn."""
        from scipy.sparse import csr_array
        from sklearn.feature_extraction.text import CountVectorizer
        from sklearn.preprocessing import normalize

        counts = CountVectorizer(analyzer=list, vocabulary=self._columns).transform(documents)
        return csr_array(normalize(counts.sqrt().multiply(self.weights)), dtype=np.float32)
