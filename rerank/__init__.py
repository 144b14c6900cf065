"""Rank aggregation and unsupervised re-ranking."""

from importlib import import_module
from typing import TYPE_CHECKING

from rerank import bench
from rerank.cluster.remote import Cluster
from rerank.data.features import Features
from rerank.data.judged import Judged
from rerank.data.training import Fitted, Training
from rerank.datasets.dataset import Dataset, Examples, Images
from rerank.datasets.encoders import encode_images
from rerank.errors import PluginError, RerankError
from rerank.evaluation import Evaluation, evaluate
from rerank.evaluation.classes import Classes
from rerank.evaluation.correlation import correlate
from rerank.evaluation.estimates import estimate
from rerank.evaluation.qrels import Answers, Qrels
from rerank.evaluation.significance import compare
from rerank.formats import read, read_all, write
from rerank.formats.features import read_features
from rerank.formats.fitted import read_model, write_model
from rerank.formats.lists import read_lists, write_lists
from rerank.formats.truth import (
    read_answers,
    read_cameras,
    read_classes,
    read_qrels,
    write_answers,
    write_classes,
    write_qrels,
)
from rerank.frame.alignment import align
from rerank.frame.pipeline import fuse, refine
from rerank.gallery.index import GalleryIndex, refine_jointly
from rerank.kernels.blocks import threads
from rerank.neighbours.search import knn
from rerank.ranking import Ranking
from rerank.registry import fuser, methods, metric, ranker, reranker
from rerank.registry.parameters import Between, Count, Decay, Positive, Share, Weights
from rerank.registry.plugins import load_plugins
from rerank.report import write_report
from rerank.serving.single import fuse_one
from rerank.text_to_image.contest import read_dataset
from rerank.text_to_image.retrieval import rank, search
from rerank.tuning.search import fit, tune

if TYPE_CHECKING:
    from rerank import testing as testing
    from rerank import toolbox as toolbox
    from rerank import udlf as udlf
else:

    def __getattr__(name: str) -> object:
        """These modules load on first use, since most programs need none of them."""
        if name in ("testing", "toolbox", "udlf"):
            return import_module(f"rerank.{name}")
        raise AttributeError(f"module 'rerank' has no attribute {name!r}")


__version__ = "0.1.0"

__all__ = [
    "Answers",
    "Between",
    "Classes",
    "Cluster",
    "Count",
    "Dataset",
    "Decay",
    "Evaluation",
    "Examples",
    "Features",
    "Fitted",
    "GalleryIndex",
    "Images",
    "Judged",
    "PluginError",
    "Positive",
    "Qrels",
    "Ranking",
    "RerankError",
    "Share",
    "Training",
    "Weights",
    "align",
    "bench",
    "compare",
    "correlate",
    "encode_images",
    "estimate",
    "evaluate",
    "fit",
    "fuse",
    "fuse_one",
    "fuser",
    "knn",
    "load_plugins",
    "methods",
    "metric",
    "rank",
    "ranker",
    "read",
    "read_all",
    "read_answers",
    "read_cameras",
    "read_classes",
    "read_dataset",
    "read_features",
    "read_lists",
    "read_model",
    "read_qrels",
    "refine",
    "refine_jointly",
    "reranker",
    "search",
    "threads",
    "tune",
    "write",
    "write_answers",
    "write_classes",
    "write_lists",
    "write_model",
    "write_qrels",
    "write_report",
]
