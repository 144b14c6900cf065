"""Running work in this process."""

from collections.abc import Sequence
from typing import Any

from rerank import evaluation, formats
from rerank.cluster import jobs
from rerank.cluster.results import joined
from rerank.cluster.sources import StoredFeatures
from rerank.data.features import Features
from rerank.evaluation.judge import Truth
from rerank.formats.streams import PathLike
from rerank.frame import pipeline
from rerank.frame.pipeline import Chain
from rerank.gallery.index import GalleryIndex
from rerank.kernels.blocks import map_ordered
from rerank.neighbours.search import knn
from rerank.ranking import Ranking
from rerank.ranking.depths import Depth
from rerank.ranking.options import Options
from rerank.ranking.paged import Paged
from rerank.tuning import search as tuning


class Local:
    """The methods of `Cluster`, on this machine. Results are returned, whatever `output` is."""

    def close(self) -> None:
        """There is no connection."""

    def needs_one_machine(self, reason: str | None) -> None:
        """This is one."""

    def open(self, paths: Sequence[PathLike], options: Options) -> list[Paged]:
        found = map_ordered(lambda path: formats.opened(path, options), paths)
        return [lists for inputs in found for lists in inputs]

    def knn(self, *sets: Features | StoredFeatures, output: object = None, **how: Any) -> Ranking:
        vectors = [one if isinstance(one, Features) else one.load() for one in sets]
        return knn(*vectors, **how)

    def fuse(
        self,
        inputs: Sequence[Paged],
        method: Chain,
        *,
        depth: Depth = None,
        output: object = None,
        **settings: Any,
    ) -> Ranking | Paged:
        steps = pipeline.plan(method, "fuser", **settings)
        if any(lists.lopsided for lists in inputs) and jobs.why_whole(steps) is None:
            chain = jobs.Chain(inputs, steps, depth)
            return joined(chain.outline, list(map(chain.rows, chain.blocks())))
        return pipeline.fuse([lists.whole() for lists in inputs], method, depth=depth, **settings)

    def refine(
        self,
        lists: Paged,
        method: Chain,
        *,
        gallery: Paged | GalleryIndex | None = None,
        depth: Depth = None,
        output: object = None,
        **settings: Any,
    ) -> Ranking:
        if gallery is None:
            return pipeline.refine(lists.whole(), method, depth=depth, **settings)
        if not isinstance(gallery, GalleryIndex):
            gallery = GalleryIndex.fit(gallery.whole(), method, **settings)
        return gallery.query(lists.whole(), depth=depth)

    evaluate = staticmethod(evaluation.evaluate)

    def tune(self, inputs: Sequence[Paged], truth: Truth, *method: Any, **how: Any) -> tuning.Tuned:
        return tuning.tune([lists.whole() for lists in inputs], truth, *method, **how)
