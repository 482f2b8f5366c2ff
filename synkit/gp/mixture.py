"""A kernel of Euclidean distance as a sum of Gaussians, each of which is a product over drugs.

Every kernel that is positive definite for any number of drugs is such a mixture (Schoenberg 1938).
"""

import functools
import itertools

import attrs
import numpy as np

from synkit.contracts.kernel import CoordinateKernel, Kernel
from synkit.gp.gram import apply_kernel
from synkit.gp.separable import multiply_over_drugs
from synkit.runtime.arrays import Floats

_MAX_RMS_ERROR = 0.004
"""The RMS error allowed in a correlation: about half of that of a mean over 4,096 candidates."""
_MAX_COMPONENT_COUNT = 3


def compute_gaussian_profiles(rate: float, x: Floats, y: Floats) -> Floats:
    """Return exp(−rate (x − y)²) as (drugs, m, n), for `x` (drugs, m) and `y` (drugs, n)."""
    return np.exp(-rate * (x[:, :, None] - y[:, None, :]) ** 2)


@attrs.frozen
class GaussianMixture(CoordinateKernel):
    """Σ weight × exp(−rate × distance²): an approximation to `original`, on the same scales."""

    original: Kernel
    weights: tuple[float, ...]
    rates: tuple[float, ...]

    def between(self, x: Floats, y: Floats) -> Floats:
        profiles = (functools.partial(compute_gaussian_profiles, r, y=y.T) for r in self.rates)
        components = [multiply_over_drugs(x, profile) for profile in profiles]
        return np.tensordot(self.weights, components, axes=1)

    def diagonal(self, x: Floats) -> Floats:
        return np.ones(len(x))

    def scale(self, phi: Floats) -> Floats:
        return self.original.scale(phi)


def fit_gaussian_mixture(kernel: Kernel, x: Floats) -> GaussianMixture | None:
    """Return the smallest mixture that matches `kernel` among the scaled points `x`, or None."""
    pair_distances = np.linalg.norm(x[:64, None] - x[None, 64:], axis=2)
    # A prediction depends most on the nearest runs, so short distances are oversampled.
    distances = np.quantile(pair_distances, np.linspace(0, 1, 41) ** 4)
    target = apply_kernel(kernel, distances)
    rates = np.geomspace(0.01, 1000, 32) / np.mean(pair_distances**2)
    basis = np.exp(-rates[:, None] * distances**2)
    for component_count in range(1, _MAX_COMPONENT_COUNT + 1):
        subsets = np.array(list(itertools.combinations(range(len(rates)), component_count)))
        # Least squares for every subset of the rates, with weights that sum to 1.
        residuals = basis[subsets] - target
        normal_matrices = residuals @ residuals.mT + 1e-12 * np.eye(component_count)
        weights = np.linalg.solve(normal_matrices, np.ones(component_count))
        squared_errors = np.where((weights > 0).all(axis=1), 1 / weights.sum(axis=1), np.inf)
        best_index = squared_errors.argmin()
        if squared_errors[best_index] <= len(distances) * _MAX_RMS_ERROR**2:
            best_weights = weights[best_index] / weights[best_index].sum()
            return GaussianMixture(kernel, tuple(best_weights), tuple(rates[subsets[best_index]]))
    return None
