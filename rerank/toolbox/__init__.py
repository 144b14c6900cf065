"""The parts that methods are made of, for built-in ones and plugins alike.

Importing this loads NumPy alone. Asking for `kernel`, `helper` or `Scratch` loads Numba, and
`toolbox.graphs` loads Numba and SciPy.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from rerank.kernels.ballots import Ballots, first_columns
from rerank.kernels.blocks import blas_threads, by_rows, map_blocks, threads
from rerank.kernels.rows import ranks_in, take_rows
from rerank.kernels.types import ABSENT, PADDING, Array, Bools, Floats, Ints, Items
from rerank.kernels.votes import Votes
from rerank.toolbox.lists import (
    by_ballots,
    by_mean_rank,
    combine,
    filled,
    followed_by,
    in_turn,
    pooled,
)
from rerank.toolbox.normalise import Norm, normalise, normalised
from rerank.toolbox.scores import (
    best_per_item,
    finite_scores,
    log_weights,
    ratio,
    relative_distances,
    starting_distances,
    temperature_unit,
    unit,
)
from rerank.training import Model

if TYPE_CHECKING:
    from rerank.kernels.jit import Scratch, helper, kernel
else:

    def __getattr__(name: str) -> object:
        if name not in ("Scratch", "helper", "kernel"):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module("rerank.kernels.jit"), name)


__all__ = [
    "ABSENT",
    "PADDING",
    "Array",
    "Ballots",
    "Bools",
    "Floats",
    "Ints",
    "Items",
    "Model",
    "Norm",
    "Scratch",
    "Votes",
    "best_per_item",
    "blas_threads",
    "by_ballots",
    "by_mean_rank",
    "by_rows",
    "combine",
    "filled",
    "finite_scores",
    "first_columns",
    "followed_by",
    "helper",
    "in_turn",
    "kernel",
    "log_weights",
    "map_blocks",
    "normalise",
    "normalised",
    "pooled",
    "ranks_in",
    "ratio",
    "relative_distances",
    "starting_distances",
    "take_rows",
    "temperature_unit",
    "threads",
    "unit",
]
