"""The moments M: the mean over the candidates x of c(x) c(x)ᵀ, with c as in equation 20.

The mean of MSE(x) over the candidates is then mean v(x) − tr(C⁻¹M).
"""

from abc import ABC, abstractmethod

import numpy as np

from synkit.gp.lattice import Lattice
from synkit.gp.prior import GaussianProcessPrior
from synkit.gp.separable import multiply_over_drugs
from synkit.runtime.arrays import Floats

_SUBSAMPLE_SIZE = 512


class Moments(ABC):
    """A source of entries of M. The points' features are passed in, so a caller can cache them."""

    mean_prior_variance: float
    relative_cost: float = 1.0
    """The time of a sweep, relative to that on an unconstrained lattice."""
    subsamples: tuple[tuple[slice, Moments], ...] = ()
    """Cheaper moments that approximate these, each with its columns of the features."""

    @abstractmethod
    def compute_features(self, x: Floats) -> Floats:
        """Return the quantities in M that depend on one point alone, as (points, features)."""

    @abstractmethod
    def compute_cross(self, x: Floats, x_features: Floats, y: Floats, y_features: Floats) -> Floats:
        """Return M between `x` (m, drugs) and `y` (n, drugs), as (m, n)."""

    @abstractmethod
    def compute_diagonal(self, x: Floats, x_features: Floats) -> Floats:
        """Return M between each row of `x` (m, drugs) and itself, as (m,)."""

    def compute_near(
        self, centers: Floats, candidates: Floats, y: Floats, y_features: Floats
    ) -> tuple[Floats, Floats]:
        """Return `compute_cross` as (centers, choices, n) and `compute_diagonal` likewise.

        `candidates` is (centers, choices, drugs). Each differs from its centre in few drugs.
        """
        x, shape = candidates.reshape(-1, candidates.shape[2]), candidates.shape[:2]
        x_features = self.compute_features(x)
        cross = self.compute_cross(x, x_features, y, y_features)
        return cross.reshape(*shape, len(y)), self.compute_diagonal(x, x_features).reshape(shape)

    def M(self, design: Floats) -> Floats:
        """Return M of `design` (n, drugs), as (n, n)."""
        features = self.compute_features(design)
        return self.compute_cross(design, features, design, features)


class SampleMoments(Moments):
    """The mean over a fixed sample of points, for any kernel and any region."""

    def __init__(self, model: GaussianProcessPrior, sample: Floats) -> None:
        self._sample_size, self._compute_covariance = len(sample), model.covariance_with(sample)
        self.mean_prior_variance = float(model.prior_variance(sample).mean())
        if (count := len(sample) // _SUBSAMPLE_SIZE) > 2:
            slices = [slice(i * _SUBSAMPLE_SIZE, (i + 1) * _SUBSAMPLE_SIZE) for i in range(count)]
            self.subsamples = tuple((rows, SampleMoments(model, sample[rows])) for rows in slices)

    def compute_features(self, x: Floats) -> Floats:
        return self._compute_covariance(x)

    def compute_cross(self, x: Floats, x_features: Floats, y: Floats, y_features: Floats) -> Floats:
        return x_features @ y_features.T / self._sample_size

    def compute_diagonal(self, x: Floats, x_features: Floats) -> Floats:
        return np.asarray(np.einsum("ij,ij->i", x_features, x_features) / self._sample_size)


class LatticeMoments(Moments):
    """The exact mean over a whole lattice, for a separable kernel.

    With c(x) = τ z(a)ᵀz(x) + r(a, x), every mean is a product over drugs of sums over levels.
    The features of a point a are g = τ z(a) and h = mean of z(x) (r(a, x) + ½ gᵀz(x)), so that
    M(a, b) = g(a)ᵀh(b) + h(a)ᵀg(b) + mean of r(a, x) r(b, x).
    """

    def __init__(self, model: GaussianProcessPrior, lattice: Lattice) -> None:
        self._model = model
        level_indices, level_counts = np.arange(lattice.levels.max()), lattice.levels[:, None]
        self._grid = level_indices / (level_counts - 1.0)  # coordinates, (drugs, levels)
        self._level_weights = (level_indices < level_counts) / level_counts
        # Centred levels have mean zero, so different terms are orthogonal on the lattice.
        self._term_mean_squares = model.term_products(
            (self._level_weights * (self._grid - 0.5) ** 2).sum(axis=1)
        )
        self.mean_prior_variance = float(1 + model.prior @ self._term_mean_squares)

    def _compute_profiles(self, values: Floats) -> Floats:
        return self._model.profiles(values, self._grid)

    def compute_features(self, x: Floats) -> Floats:
        drug_count, drugs = len(self._grid), np.arange(len(self._grid))

        def compute_factors(values: Floats) -> Floats:
            """Return the factors of mean r (column 0) and of each r-weighted mean of xᵢ − ½."""
            weighted_profiles = self._compute_profiles(values) * self._level_weights[:, None, :]
            mean = weighted_profiles.sum(axis=2)
            first_moment = (weighted_profiles * (self._grid[:, None, :] - 0.5)).sum(axis=2)
            factors = np.ones((drug_count, values.shape[1], drug_count + 1))
            factors[:, :, 0] = mean
            factors[drugs, :, drugs + 1] = first_moment / np.where(mean == 0, 1, mean)
            return factors

        means = multiply_over_drugs(x, compute_factors)
        g = self._model.Z(x) * self._model.prior
        h = self._model.term_products(means[:, 1:]) * means[:, :1] + g * (
            self._term_mean_squares / 2
        )
        return np.concatenate([g, h], axis=1)

    def compute_cross(self, x: Floats, x_features: Floats, y: Floats, y_features: Floats) -> Floats:
        y_profiles = self._compute_profiles(y.T).mT * self._level_weights[:, :, None]
        cross = multiply_over_drugs(x, lambda values: self._compute_profiles(values) @ y_profiles)
        cross += x_features @ swap_feature_halves(y_features).T
        return cross

    def compute_diagonal(self, x: Floats, x_features: Floats) -> Floats:
        weights, term_count = self._level_weights[:, :, None], len(self._term_mean_squares)
        g, h = x_features[:, :term_count], x_features[:, term_count:]
        r_squared = multiply_over_drugs(
            x, lambda values: self._compute_profiles(values) ** 2 @ weights
        )
        return np.asarray(r_squared[:, 0] + 2 * np.einsum("ij,ij->i", g, h))


def swap_feature_halves(features: Floats) -> Floats:
    """Return rows [h, g] for rows [g, h]."""
    return np.roll(features, features.shape[1] // 2, axis=1)
