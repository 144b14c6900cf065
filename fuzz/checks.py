"""What must hold of whatever is accepted, in plain Python and apart from rerank's own checks."""

import math
from itertools import pairwise

import numpy as np

import rerank


def names(ids, count):
    if ids is not None:
        ids.validate(full=True)
        values = ids.to_pylist()
        assert None not in values
        assert len(set(values)) == len(values) == count


def ranking(found):
    items, scores = found.items, found.scores
    assert (items.dtype, items.ndim, items.flags.writeable) == (np.int32, 2, False)
    assert len(items) > 0
    assert type(found.n_items) is int
    assert 0 <= found.n_items < 2**31
    assert not found.collection or found.n_items == len(items)
    names(found.item_names, found.n_items)
    names(found.query_names, len(items))
    assert scores is None or (scores.dtype, scores.shape) == (np.float64, items.shape)
    for number, row in enumerate(items.tolist()):
        listed = row[: len(row) - row.count(-1)]
        assert all(0 <= item < found.n_items for item in listed)
        assert len(set(listed)) == len(listed)
        if scores is not None:
            values = scores[number].tolist()
            assert all(a >= b for a, b in pairwise([math.inf, *values]))
            assert all(value == -math.inf for value in values[len(listed) :])


def round_trip(found, format):
    """What is written reads back as the same lists."""
    if format in ("distance", "similarity") and 1000 < found.n_items < 2**30:
        return  # allowed, and slow
    try:
        rerank.write(found, "back", format)
    except rerank.RerankError:
        return
    listed = found.item_names if found.numbered else None
    rows = format in ("named", "numeric", "numeric1", "distance", "similarity")
    plain = {"header": False, "row_labels": False} if rows else {}
    try:
        back = rerank.read("back", format=format, layout="gallery", lists=listed, **plain)
    except rerank.RerankError as error:
        raise AssertionError("what was written is refused") from error
    ranking(back)
    before, after = found.to_lists(), back.to_lists()
    if format in ("trec", "parquet", "table", "msmarco"):  # a query without results has no record
        before = [row for row in before if row]
    if format in ("distance", "similarity"):  # the items that a list lacks follow it
        after = [row[: len(own)] for row, own in zip(after, before, strict=True)]
    assert before == after


def features(found):
    assert found.vectors.ndim == 2
    assert found.vectors.size > 0
    assert all(math.isfinite(value) for value in found.vectors.flat)
    names(found.names, len(found.vectors))


def qrels(found):
    assert len(found.queries) == len(found.items) == len(found.grades) > 0
    assert all(0 <= query < len(found.query_names) for query in found.queries)
    assert all(0 <= item < len(found.item_names) for item in found.items)


def index(found):
    ranking(found.gallery)
    assert found.gallery.collection
    ranking(found.query(found.gallery))


def model(found, inputs):
    assert found.chain
    assert len(found.values) == len(found.inputs) > 0
    assert all(row.ndim == 1 and np.isfinite(row).all() for row in found.values)
    ranking(rerank.fuse(inputs, model=found))
