"""The parts that methods are made of, for built-in ones and plugins alike.

These need NumPy alone. The sparse ones, which load Numba and SciPy, are in `toolbox.graphs`.
"""

from rerank.kernels.blocks import by_rows, map_blocks, threads
from rerank.kernels.rows import ranks_in, take_rows
from rerank.kernels.types import ABSENT, PADDING, Array, Floats, Items
from rerank.kernels.votes import Votes
from rerank.toolbox.lists import by_mean_rank, combine, filled, followed_by, in_turn, pooled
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

__all__ = [
    "ABSENT",
    "PADDING",
    "Array",
    "Floats",
    "Items",
    "Model",
    "Norm",
    "Votes",
    "best_per_item",
    "by_mean_rank",
    "by_rows",
    "combine",
    "filled",
    "finite_scores",
    "followed_by",
    "in_turn",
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
