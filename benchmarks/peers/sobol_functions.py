"""Test functions for sensitivity analysis, of rows of coordinates from 0 to 1."""

import numpy as np

G_COEFFICIENTS = np.array([0, 0.5, 1, 2, 4.5, 9, 9, 20, 99, 99])
"""The aᵢ of Sobol's g function, for ten drugs. A smaller one makes its drug more influential."""

DOSE_WEIGHTS = 2 / (1 + G_COEFFICIENTS)


def evaluate_sobol_g(x):
    return np.prod((np.abs(4 * x - 2) + G_COEFFICIENTS) / (1 + G_COEFFICIENTS), axis=1)


def evaluate_saturating_sum(x):
    """Return 1 / (1 + Σ wᵢxᵢ), which is not a product of single-drug curves."""
    return 1 / (1 + x @ DOSE_WEIGHTS)


def evaluate_interacting_pair(x):
    """Return a four-drug viability in which the first two drugs interact."""
    return 1 / (1 + x @ [4, 2, 1, 0.5] + 20 * x[:, 0] * x[:, 1])
