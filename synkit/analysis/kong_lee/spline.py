"""The thin-plate spline of Kong & Lee (2008), section 3.2, for a batch of resamples.

The knots never change, so one eigendecomposition diagonalises the mixed model (12) for all of
them, and the restricted likelihood then costs O(knots) for each value of λ.
"""

import attrs
import numpy as np

from synkit.analysis.kernels import compute_averaged_gram, make_indefinite_kernel_error
from synkit.plugin import Kernel
from synkit.runtime.arrays import Floats


def _build_trend_terms(doses: Floats) -> Floats:
    return np.column_stack([np.ones(len(doses)), doses])


@attrs.frozen(eq=False)
class Spline:
    """The mixed model of equation 12. `omega` is the kernel's Gram matrix at the `knots`."""

    kernel: Kernel
    knots: Floats
    well_count: float
    eigenvalues: Floats
    rotation: Floats
    """Maps mean residuals at the knots to independent contrasts that ignore the trend."""

    trend_fit: Floats
    """Maps values at the knots to the trend's coefficients γ."""

    omega: Floats

    @classmethod
    def from_knots(cls, kernel: Kernel, knots: Floats, counts: Floats) -> Spline:
        """Diagonalise the model for `knots`, of shape (knots, drugs), with `counts` wells each."""
        sqrt_counts, max_doses = np.sqrt(counts)[:, None], knots.max(axis=0)
        trend = sqrt_counts * _build_trend_terms(knots / max_doses)
        contrasts = sqrt_counts * np.linalg.qr(trend, mode="complete")[0][:, trend.shape[1] :]
        omega = compute_averaged_gram(kernel, knots, knots, max_doses)
        eigenvalues, vectors = np.linalg.eigh(contrasts.T @ omega @ contrasts)
        if eigenvalues[0] < -1e-6 * abs(eigenvalues[-1]) or eigenvalues[-1] <= 0:
            raise make_indefinite_kernel_error(kernel)
        trend_fit = (sqrt_counts * np.linalg.pinv(trend).T) / np.append(1.0, max_doses)
        rotation = contrasts @ vectors
        return cls(kernel, knots, counts.sum(), eigenvalues.clip(0), rotation, trend_fit, omega)

    def build_features(self, doses: Floats) -> Floats:
        """Return the terms of equation 8, of shape (doses, 1 + drugs + knots)."""
        radial = compute_averaged_gram(self.kernel, doses, self.knots, self.knots.max(axis=0))
        return np.hstack([_build_trend_terms(doses), radial])

    def predict_coefficients(self, means: Floats, smoothing: Floats) -> Floats:
        """Return γ and υ of equation 8 for each row of mean residuals: the BLUP of equation 13."""
        radial = (means @ self.rotation / (self.eigenvalues + smoothing[:, None])) @ self.rotation.T
        return np.hstack([(means - radial @ self.omega) @ self.trend_fit, radial])

    def estimate_reml(
        self, means: Floats, within: Floats, step_count: int = 4
    ) -> tuple[Floats, Floats]:
        """Return the REML λ and σ_ε for each row of `means`, given its within-knot sum of squares.

        A grid finds λ to 30%, and the first of `step_count` Newton steps to about 1%.
        """
        squares = (means @ self.rotation) ** 2
        within = within + 1e-300
        residual_df = self.well_count - self.trend_fit.shape[1]
        grid = self.eigenvalues[-1] * np.exp(np.arange(-26, 12, 0.5))
        residual_fraction = grid / (grid + self.eigenvalues[:, None])
        # Fractions of the total sum of squares fit float32, whose logarithm is far faster.
        relative_rss = (within[:, None] + squares @ residual_fraction) / (
            within + squares.sum(axis=1)
        )[:, None]
        deviance = residual_df * np.log(relative_rss.astype(np.float32) + 1e-30) - np.log(
            residual_fraction
        ).sum(axis=0)
        smoothing = grid[deviance.argmin(axis=1)]
        ones = np.ones(len(self.eigenvalues))  # a product sums short rows faster than `sum`
        for _ in range(step_count):  # Newton's method in log λ
            residual_fraction = smoothing[:, None] / (smoothing[:, None] + self.eigenvalues)
            derivative = residual_fraction - residual_fraction**2
            total = within + (squares * residual_fraction) @ ones
            first = (squares * derivative) @ ones / total
            second = first - 2 * (squares * derivative * residual_fraction) @ ones / total
            gradient = residual_df * first - (len(ones) - residual_fraction @ ones)
            curvature = residual_df * (second - first**2) + derivative @ ones
            smoothing = smoothing * np.exp(
                np.clip(-gradient / np.maximum(curvature, 1e-9), -0.3, 0.3)
            )
        residual_fraction = smoothing[:, None] / (smoothing[:, None] + self.eigenvalues)
        return smoothing, np.sqrt((within + np.vecdot(squares, residual_fraction)) / residual_df)
