from dataclasses import dataclass, replace
from typing import Any

import click

import rerank
from rerank import Cluster, Evaluation, GalleryIndex, Ranking, RerankError
from rerank.cli import display, options
from rerank.cli.cluster import cluster_option, deliver_from, folder, score, stored
from rerank.cli.options import Data, Inputs, Output
from rerank.cli.scores import labels
from rerank.cli.truth import Scoring, deliver, truth_options
from rerank.cluster.calls import check_distributes
from rerank.cluster.sources import Stored
from rerank.gallery import is_index
from rerank.neighbours import Distance
from rerank.pipeline import DEFAULT_RERANKER, plan, title
from rerank.ranking.depths import Depth, matrix_depth


@options.command(
    "refine",
    "rerank refine a.txt -m cprr --lists lists.txt --classes classes.txt",
    "rerank refine query.npy --gallery gallery.npy --joint -o b.txt",
    "rerank refine a.txt -m k-reciprocal:k1=30,k2=6 -o b.txt",
)
@click.argument("source", metavar="A", type=options.FILE)
@options.method_option(DEFAULT_RERANKER, "A re-ranker", "run several in order")
@click.option("--model", type=options.FILE, help="Run what `rerank tune -o` saved.")
@click.option(
    "--gallery",
    type=options.FILE,
    help="The gallery's own lists, or a saved index. A then holds other queries, and each is "
    "treated alone.",
)
@click.option(
    "--joint",
    is_flag=True,
    help="A and the gallery are feature vectors, to re-rank as one collection.",
)
@options.distance_option
@options.output_options("as the input")
@options.input_options
@options.data_options
@truth_options
@cluster_option
@options.run_options
def command(
    source: str,
    methods: tuple[str, ...],
    model: str | None,
    gallery: str | None,
    joint: bool,
    distance: Distance,
    output: Output,
    inputs: Inputs,
    data: Data,
    scoring: Scoring,
    cluster: Cluster | None,
) -> None:
    """Improve a ranking, without labels.

    A is a file of ranked lists or a matrix. Most methods need a collection, in which every item
    has a list of its own; `rerank knn` makes one from feature vectors. With --classes, --qrels or
    --answers, it also prints the scores before and after.
    """
    index = None
    if gallery is not None and is_index(gallery):
        if methods or model or joint or data.bank or data.features:
            raise RerankError(
                f"{gallery} is an index, which is re-ranked already. Leave out -m, --model, "
                "--joint, --bank and --features, or give the gallery itself."
            )
        index = GalleryIndex.load(gallery)
    settings: dict[str, Any] = {} if model is None else {"model": rerank.read_model(model)}
    methods = methods or (tuple(settings["model"].chain) if model else (DEFAULT_RERANKER,))
    steps = plan(methods, "reranker", **settings)
    if joint and gallery is None:
        raise RerankError("--joint goes with --gallery FEATURES.")
    if distance != "cosine" and not joint:
        raise RerankError("--distance goes with --joint. Lists are ranked already.")
    if joint and cluster is not None:
        raise RerankError(
            "joint mode does not distribute: a query's result depends on the other queries. "
            "Leave out --cluster, or give lists and leave out --joint."
        )
    if cluster is not None and gallery is None:
        check_distributes(steps)

    job = _Job(source, methods, output.depth, settings | data.read(inputs), inputs, scoring, index)
    label = title(methods) if index is None else index.method
    if cluster is not None:
        before, made = job.on_cluster(cluster, gallery, folder(output))
        return deliver_from(cluster, made, label, before, output, scoring)
    if gallery is None:
        before, result = job.collection()
    else:
        before, result = job.jointly(gallery, distance) if joint else job.independently(gallery)
    return deliver(result, label, before, output, scoring)


Before = dict[str, Evaluation]


@dataclass(frozen=True)
class _Job:
    """Each mode gives the input's scores, if there is a truth, and the result."""

    source: str
    methods: tuple[str, ...]
    depth: Depth
    settings: dict[str, Any]
    inputs: Inputs
    scoring: Scoring
    index: GalleryIndex | None

    def collection(self) -> tuple[Before, Ranking]:
        [lists] = self.inputs.read([self.source], matrix_depth(self.depth))
        before = self._begin(self.scoring.score([lists]))
        return before, rerank.refine(lists, self.methods, depth=self.depth, **self.settings)

    def independently(self, gallery: str) -> tuple[Before, Ranking]:
        [lists] = self._of_queries.read([self.source], matrix_depth(self.depth))
        before, index = self._begin(self.scoring.score([lists])), self.index
        if index is None:
            [known] = self._of_gallery.read([gallery], matrix_depth(self.depth))
            display.stage("Re-ranking")
            index = GalleryIndex.fit(known, self.methods, **self.settings)
        return before, index.query(lists, depth=self.depth)

    def jointly(self, gallery: str, distance: Distance) -> tuple[Before, Ranking]:
        known = rerank.read_features(gallery, self.inputs.lists)
        asking = rerank.read_features(self.source, self.inputs.query_lists)
        how: dict[str, Any] = {"distance": distance, "depth": self.depth}
        plain = [rerank.knn(known, asking, **how)] if self.scoring.truth else []
        before = self._begin(self.scoring.score(plain))
        return before, rerank.refine_jointly(asking, known, self.methods, **how, **self.settings)

    def on_cluster(
        self, cluster: Cluster, gallery: str | None, output: str | None
    ) -> tuple[Before, Ranking | Stored]:
        reader, limit = self._of_queries if gallery else self.inputs, matrix_depth(self.depth)
        [lists] = stored([self.source], reader, limit)
        known = self.index or (stored([gallery], self._of_gallery, limit)[0] if gallery else None)
        before = self._begin(score(cluster, [lists], self.scoring))
        return before, cluster.refine(
            lists, self.methods, gallery=known, depth=self.depth, output=output, **self.settings
        )

    @property
    def _of_queries(self) -> Inputs:
        return replace(self.inputs, layout="gallery")

    @property
    def _of_gallery(self) -> Inputs:
        return replace(self.inputs, query_lists=None)

    def _begin(self, scores: list[Evaluation]) -> Before:
        display.stage("Re-ranking")
        return dict(zip(labels([self.source]), scores, strict=False))
