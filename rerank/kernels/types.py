"""Names for the array types that the kernels pass around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Bools = NDArray[np.bool_]
Floats = NDArray[np.float64]
Ints = NDArray[np.signedinteger[Any]]
Items = NDArray[np.int32]

PADDING = -1
"""Fills the end of a list that is shorter than the others."""

ABSENT = np.iinfo(np.int32).max
"""The rank of an item in a list that lacks it."""
