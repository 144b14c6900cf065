"""Files from other people's writers are read right, or refused with the cause. Never misread."""

import os

import numpy as np
import pytest
import writers

import rerank
from rerank import RerankError

SEEDS = range(int(os.environ.get("RERANK_SEEDS", 4)))


def lists(**options):
    return {query: list(row) for query, row in rerank.read("a", **options).to_dict().items()}


def others(**options):
    """The lists, without a query's own item: a matrix whose diagonal is masked has none."""
    return {
        query: [item for item in row if item != query] for query, row in lists(**options).items()
    }


def judgments():
    qrels = rerank.read_qrels("a")
    queries, items = qrels.query_names.to_pylist(), qrels.item_names.to_pylist()
    rows = zip(qrels.queries, qrels.items, qrels.grades, strict=True)
    return {(queries[query], items[item]): grade for query, item, grade in rows}


def classes():
    found = rerank.read_classes("a")
    return dict(zip(found.names.to_pylist(), found.labels.to_pylist(), strict=True))


def vectors():
    found = rerank.read_features("a")
    return found.names and found.names.to_pylist(), found.vectors.tolist()


READERS = {
    writers.long_tables: lists,
    writers.runs: lists,
    writers.neighbours: lists,
    writers.matrices: others,
    writers.judgments: judgments,
    writers.classes: classes,
    writers.vectors: vectors,
}


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize("write", READERS, ids=lambda write: write.__name__)
def test_a_file_is_read_right_or_refused(write):
    """With -s it prints the share that is refused. RERANK_SEEDS sets how many seeds to try."""
    read, count, refused, faults = READERS[write], 0, 0, []
    for seed in SEEDS:
        for saved in write(np.random.default_rng(seed)):
            count, meaning = count + 1, saved.meaning
            if read is others and meaning:
                meaning = {q: [item for item in row if item != q] for q, row in meaning.items()}
            try:
                if read(**saved.options) != meaning:
                    faults.append(f"misread: seed {seed}, {saved.how}")
            except RerankError as error:
                refused += 1
                if saved.ordinary:
                    faults.append(f"refused: seed {seed}, {saved.how}: {error}")
    print(f"\n{write.__name__}: {refused} of {count} files refused")
    assert not faults, "\n".join(faults)


def test_what_ranx_saves(files):
    ranx = pytest.importorskip("ranx")
    frame = writers.run(np.random.default_rng(0))
    scores = {q: dict(zip(r["d"], r["score"], strict=True)) for q, r in frame.groupby("q")}
    grades = {query: dict.fromkeys(row, 2) for query, row in scores.items()}
    for kind in ("trec", "json", "parquet"):
        ranx.Run(scores, name="mine").save("a", kind)
        assert lists() == writers.lists_of(frame)
        ranx.Qrels(grades).save("a", kind)
        assert judgments() == {(query, item): 2 for query, row in scores.items() for item in row}
