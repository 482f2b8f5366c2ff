"""Log-determinants that detect a singular matrix."""

import numpy as np

from synkit.runtime.arrays import Floats

_MIN_RELATIVE_PIVOT = 1e-11
"""A matrix is singular if a squared Cholesky pivot is below this fraction of its diagonal entry."""


def log_det(matrices: Floats) -> Floats:
    """Return log det of each positive semidefinite matrix, or −inf where it is singular.

    Up to constants, this is the Gaussian entropy of equation 12 of Huang, Fang & Tan (2018).

    :param matrices: One matrix (n, n), or a stack of them (..., n, n).
    """
    try:
        pivots = np.linalg.diagonal(np.linalg.cholesky(matrices)) ** 2
    except np.linalg.LinAlgError:
        if matrices.ndim == 2:
            return np.array(-np.inf)
        return np.array([log_det(matrix) for matrix in matrices])
    is_singular = (pivots < _MIN_RELATIVE_PIVOT * np.linalg.diagonal(matrices)).any(axis=-1)
    return np.where(is_singular, -np.inf, np.log(pivots).sum(axis=-1))
