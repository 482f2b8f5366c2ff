"""Gram matrices of any kernel."""

import numpy as np

from synkit.compiled.distances import compute_distances
from synkit.contracts.guard import call_checked
from synkit.contracts.kernel import CoordinateKernel, Kernel
from synkit.runtime.arrays import Floats


def apply_kernel(kernel: Kernel, distance: Floats) -> Floats:
    return call_checked(kernel, "value", distance.shape, distance)


def compute_gram(kernel: Kernel, x: Floats, y: Floats, scales: Floats | float = 1.0) -> Floats:
    """Return the (m, n) kernel values between `x` (m, drugs) and `y` (n, drugs), times `scales`.

    A separable kernel is a product over coordinates, as in equation 15 of Huang, Fang & Tan (2018).
    A `CoordinateKernel` receives the scaled points, and any other their Euclidean distances.
    """
    x, y = np.asarray(x * scales, dtype=float), np.asarray(y * scales, dtype=float)
    if isinstance(kernel, CoordinateKernel):
        return np.array(call_checked(kernel, "between", (len(x), len(y)), x, y))
    if not kernel.separable:
        distances = compute_distances(np.ascontiguousarray(x), np.ascontiguousarray(y.T))
        return apply_kernel(kernel, distances)
    gram = np.ones((len(x), len(y)))
    for x_column, y_column in zip(x.T, y.T, strict=True):
        values, indices = np.unique(x_column, return_inverse=True)
        gram *= apply_kernel(kernel, np.abs(values[:, None] - y_column))[indices]
    return gram
