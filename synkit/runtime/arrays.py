"""Type aliases for arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Ints = NDArray[np.int64]
type Bools = NDArray[np.bool_]

type Columns = dict[str, NDArray[Any]]
"""A table, as an array for each column."""
