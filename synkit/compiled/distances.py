"""Euclidean distances between points, from which Gram matrices are computed."""

import numpy as np

from synkit.compiled.jit import compile_function
from synkit.runtime.arrays import Floats


@compile_function
def compute_distances(x: Floats, y_transposed: Floats) -> Floats:
    """Return the (m, n) distances from the rows of `x` (m, d) to the columns of a (d, n) array."""
    column_count = y_transposed.shape[1]
    distances = np.zeros((x.shape[0], column_count))
    for i in range(x.shape[0]):
        for axis in range(x.shape[1]):
            for j in range(column_count):
                difference = x[i, axis] - y_transposed[axis, j]
                distances[i, j] += difference * difference
        for j in range(column_count):
            distances[i, j] = np.sqrt(distances[i, j])
    return distances
