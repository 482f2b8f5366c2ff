"""Whitened parameters, which are standard normal under the prior, and the delta method.

Parameters are mean + vector @ loading, where the rows of `loading` are orthogonal.
"""

import numpy as np

from synkit.fitting.least_squares import Model, tangent
from synkit.runtime.arrays import Floats


def whiten_parameters(params: Floats, mean: Floats, loading: Floats) -> Floats:
    """Return the whitened vector of each set of `params`, which has the shape of `mean`."""
    centred = (params - mean).reshape(len(params), -1)
    return np.asarray(centred @ loading.T / (loading**2).sum(axis=1))


def restore_parameters(vectors: Floats, mean: Floats, loading: Floats) -> Floats:
    """Invert `whiten_parameters`."""
    return mean + (vectors @ loading).reshape(-1, *mean.shape)


def propagate_covariance(function: Model, vector: Floats, factor: Floats) -> tuple[Floats, Floats]:
    """Return `function` at `vector`, and J `factor`: its covariance factor by the delta method."""
    linearisation = tangent(function, vector)
    with np.errstate(invalid="ignore"):
        return linearisation.value, linearisation.jacobian @ factor


def compute_intervals(estimates: Floats, factor: Floats, critical_value: float) -> Floats:
    """Return rows of (estimate, lower, upper), where the covariance is `factor` `factor`ᵀ."""
    half_width = critical_value * np.linalg.norm(factor, axis=1)
    with np.errstate(invalid="ignore"):
        return np.column_stack([estimates, estimates - half_width, estimates + half_width])
