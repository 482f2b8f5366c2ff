"""Inverses of symmetric positive definite matrices, from LAPACK's Cholesky routines."""

import numpy as np
from scipy.linalg import lapack

from synkit.runtime.arrays import Floats


def compute_cholesky(matrix: Floats) -> Floats:
    """Return the lower triangular L with L Lᵀ = `matrix`, of shape (n, n).

    Raises `numpy.linalg.LinAlgError` if `matrix` is not positive definite.
    """
    factor, failed_order = lapack.dpotrf(matrix, lower=True)
    if failed_order:
        raise np.linalg.LinAlgError(f"leading minor {failed_order} is not positive definite")
    return np.asarray(factor)


def invert_cholesky(factor: Floats) -> Floats:
    """Return L⁻¹ for a lower Cholesky factor L. It whitens vectors with covariance L Lᵀ."""
    return np.asarray(lapack.dtrtri(factor, lower=True)[0]) if factor.size else factor


def invert_from_cholesky(factor: Floats) -> Floats:
    """Return (L Lᵀ)⁻¹ for a lower Cholesky factor L."""
    lower = lapack.dpotri(factor, lower=True)[0] if factor.size else factor
    inverse = np.add(lower, lower.T, order="C")
    np.fill_diagonal(inverse, lower.diagonal())
    return np.asarray(inverse)


def invert_positive_definite(matrix: Floats) -> Floats:
    """Return the inverse of a symmetric positive definite `matrix`."""
    return invert_from_cholesky(compute_cholesky(matrix))


def compute_covariance_factor(precision: Floats) -> Floats:
    """Return the upper triangular U with U Uᵀ = `precision`⁻¹."""
    return invert_cholesky(compute_cholesky(precision)).T
