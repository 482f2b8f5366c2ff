"""Conditioning the model on a design: equation 20 of Huang, Fang & Tan (2018) and its MSE."""

import functools
from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np
from scipy import linalg

from synkit.gp.prior import GaussianProcessPrior
from synkit.numerics.linalg import invert_cholesky
from synkit.runtime.arrays import Floats

_MAX_BATCH_ENTRIES = 500_000
"""The covariances held at once, so that memory does not grow with the number of points."""
_WHITENING_BLOCK_SIZE = 64


@attrs.frozen(eq=False)
class Posterior[ModelT: GaussianProcessPrior = Any]:
    """A model conditioned on a design of n runs. Variances are in units of σ_f².

    :param model: The prior: a `Model`.
    :param design: The coordinates of every run, (n, drugs).
    :param factor: The lower Cholesky factor of C, (n, n).
    """

    model: ModelT
    design: Floats
    factor: Floats

    def solve(self, y: Floats) -> Floats:
        """Return C⁻¹y, in the shape of `y`.

        :param y: Values for each run, (n,) or (n, columns).
        """
        return np.asarray(linalg.cho_solve((self.factor, True), y, check_finite=False))

    def mean(self, x: Floats, y: Floats) -> Floats:
        """Return the prediction c(x)ᵀC⁻¹y of equation 20, as (points,).

        :param x: Coordinates, (points, drugs).
        :param y: The centred mean response of each run, (n,).
        """
        weights = self.solve(y)
        return np.concatenate([c @ weights for _, c in self._iter_batches(x)])

    def variance(self, x: Floats) -> Floats:
        """Return MSE(x) = v(x) − c(x)ᵀC⁻¹c(x), the error of equation 20, as (points,).

        :param x: Coordinates, (points, drugs).
        """
        return np.concatenate([self._compute_mse(rows, c) for rows, c in self._iter_batches(x)])

    def mean_and_variance(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        """Return `mean` and `variance` from one pass over the points.

        :param x: Coordinates, (points, drugs).
        :param y: The centred mean response of each run, (n,).
        """
        weights = self.solve(y)
        batches = [(c @ weights, self._compute_mse(rows, c)) for rows, c in self._iter_batches(x)]
        means, variances = zip(*batches, strict=True)
        return np.concatenate(means), np.concatenate(variances)

    def f_explained(self, x: Floats) -> Floats:
        """Return r(x)ᵀC⁻¹r(x) / r(x, x): the fraction of Var f(x) that the design removes.

        :param x: Coordinates, (points, drugs).
        """
        r, prior_variance = self.model.R(x, self.design).T, self.model.f_variance(x)
        return np.asarray((r * self.solve(r)).sum(axis=0) / np.maximum(prior_variance, 1e-300))

    @functools.cached_property
    def _whitening(self) -> Floats:
        """The factor's inverse. A product with it is faster than a solve, and releases the GIL."""
        return invert_cholesky(self.factor)

    def _compute_mse(self, x: Floats, c: Floats) -> Floats:
        mse = self.model.prior_variance(x)
        for start in range(0, len(self.design), _WHITENING_BLOCK_SIZE):
            end = start + _WHITENING_BLOCK_SIZE  # Blocks skip the zero upper triangle.
            whitened = c[:, :end] @ self._whitening[start:end, :end].T
            mse -= np.vecdot(whitened, whitened)
        return np.asarray(np.maximum(mse, 0))

    def _iter_batches(self, x: Floats) -> Iterator[tuple[Floats, Floats]]:
        """Yield batches of the rows of `x`, each with its covariance with the runs, (rows, n).

        `covariance` is fastest when its first argument has the fewer distinct coordinates.
        """
        batch_size = max(_MAX_BATCH_ENTRIES // max(len(self.design), len(self.model.prior)), 1)
        is_design_coarser = len(np.unique(x[: len(self.design)])) > len(np.unique(self.design))
        for start in range(0, max(len(x), 1), batch_size):
            rows = x[start : start + batch_size]
            if is_design_coarser:
                yield rows, self.model.covariance(self.design, rows).T
            else:
                yield rows, self.model.covariance(rows, self.design)
