"""The parts that methods are made of, for built-in ones and plugins alike.

Importing this loads NumPy alone. Asking for `kernel`, `helper` or `Scratch` loads Numba, and
`toolbox.graphs` loads Numba and SciPy.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from rerank.data.training import Model as Model
from rerank.kernels.ballots import Ballots as Ballots
from rerank.kernels.ballots import first_columns as first_columns
from rerank.kernels.blocks import blas_threads as blas_threads
from rerank.kernels.blocks import by_rows as by_rows
from rerank.kernels.blocks import map_blocks as map_blocks
from rerank.kernels.blocks import threads as threads
from rerank.kernels.rows import ranks_in as ranks_in
from rerank.kernels.rows import take_rows as take_rows
from rerank.kernels.types import ABSENT as ABSENT
from rerank.kernels.types import PADDING as PADDING
from rerank.kernels.types import Array as Array
from rerank.kernels.types import Bools as Bools
from rerank.kernels.types import Floats as Floats
from rerank.kernels.types import Ints as Ints
from rerank.kernels.types import Items as Items
from rerank.kernels.votes import Votes as Votes
from rerank.toolbox.lists import by_ballots as by_ballots
from rerank.toolbox.lists import by_mean_rank as by_mean_rank
from rerank.toolbox.lists import combine as combine
from rerank.toolbox.lists import filled as filled
from rerank.toolbox.lists import followed_by as followed_by
from rerank.toolbox.lists import in_turn as in_turn
from rerank.toolbox.lists import pooled as pooled
from rerank.toolbox.normalise import Norm as Norm
from rerank.toolbox.normalise import normalise as normalise
from rerank.toolbox.normalise import normalised as normalised
from rerank.toolbox.scores import best_per_item as best_per_item
from rerank.toolbox.scores import finite_scores as finite_scores
from rerank.toolbox.scores import log_weights as log_weights
from rerank.toolbox.scores import ratio as ratio
from rerank.toolbox.scores import relative_distances as relative_distances
from rerank.toolbox.scores import starting_distances as starting_distances
from rerank.toolbox.scores import temperature_unit as temperature_unit
from rerank.toolbox.scores import unit as unit

if TYPE_CHECKING:
    from rerank.kernels.jit import Scratch as Scratch
    from rerank.kernels.jit import helper as helper
    from rerank.kernels.jit import kernel as kernel
else:

    def __getattr__(name: str) -> object:
        if name not in ("Scratch", "helper", "kernel"):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module("rerank.kernels.jit"), name)
