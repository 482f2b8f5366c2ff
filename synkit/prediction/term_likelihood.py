"""The likelihood of the paper's model as a function of its variances and φ.

The parameters are the logarithms of: σ_f²; τ over its starting value; σ_ε²; the variance that a
run's replicates share, over σ_ε²; and each drug's φ.
"""

from collections.abc import Iterator
from typing import Self

import attrs
import numpy as np

from synkit.contracts.kernel import CoordinateKernel
from synkit.gp.gram import apply_kernel
from synkit.gp.model import Model
from synkit.gp.posterior import Posterior
from synkit.prediction.likelihood import GaussianLikelihood
from synkit.prediction.runs import RunStatistics
from synkit.runtime.arrays import Floats

F_VARIANCE, PRIOR_RATIO, ERROR_VARIANCE, SHARED_RATIO = range(4)
PHI = slice(4, None)
_LOG_PHI_STEP = 1e-5
_INTERCEPT_VARIANCE = 10.0
"""Vague, and independent of τ: centring Y is no evidence that the other coefficients are small."""


@attrs.frozen(eq=False, kw_only=True)
class TermLikelihood(GaussianLikelihood):
    """Equation 10 with θ integrated out, for standardised runs. C is in units of σ_f²."""

    ERROR_INDEX = ERROR_VARIANCE

    posterior: Posterior[Model]

    @classmethod
    def from_parameters(cls, model: Model, runs: RunStatistics, log_parameters: Floats) -> Self:
        """Condition `model` on `runs`. Raises `LinAlgError` if C is not positive definite."""
        parameters = np.exp(log_parameters)
        f_variance, tau = parameters[F_VARIANCE], model.prior[1:] * parameters[PRIOR_RATIO]
        posterior = attrs.evolve(
            model,
            prior=np.r_[_INTERCEPT_VARIANCE / f_variance, tau],
            phi=parameters[PHI],
            noise_ratio=parameters[ERROR_VARIANCE] / f_variance,
            # An error that replicates share lowers their effective number.
            wells=1 / (1 / runs.weights + parameters[SHARED_RATIO]),
        ).condition(runs.x)
        return cls(
            log_parameters=log_parameters,
            runs=runs,
            residuals=runs.mean,
            factor=posterior.factor,
            variance_scale=float(f_variance),
            posterior=posterior,
        )

    @property
    def f_variance(self) -> float:
        return self.variance_scale

    @property
    def shared_variance(self) -> float:
        return self.error_variance * float(np.exp(self.log_parameters[SHARED_RATIO]))

    def _iter_derivatives(self, precision: Floats) -> Iterator[tuple[float, Floats]]:
        model, x, weights = self.posterior.model, self.runs.x, self.weights
        nugget, diagonal = model.nugget(len(x)), np.diag(precision)
        error = model.noise_ratio / model.wells
        shared = np.full(len(x), self.shared_variance / self.f_variance)
        z, intercept_variance = (model.Z(x) * np.sqrt(model.prior))[:, 1:], model.prior[0]
        # Where the minimum nugget applies, it scales with σ_f² and not with σ_ε².
        error, shared = np.where(error >= nugget, [error, shared], 0.0)
        yield (
            float(len(x) - diagonal @ error - intercept_variance * precision.sum()),
            self.residuals - error * weights - intercept_variance * weights.sum(),
        )
        yield float(np.vdot(precision @ z, z)), z @ (z.T @ weights)
        yield float(diagonal @ error), error * weights
        yield float(diagonal @ shared), shared * weights
        for derivative in _differentiate_correlations(model, x):
            yield float(np.vdot(precision, derivative)), derivative @ weights


def _differentiate_correlations(model: Model, x: Floats) -> Iterator[Floats]:
    """Yield ∂R/∂log φ for each drug by forward differences, which work for any kernel."""
    r, step = model.R(x, x), _LOG_PHI_STEP
    perturbed = attrs.evolve(model, phi=model.phi * np.exp(step))
    if isinstance(model.kernel, CoordinateKernel):
        for offset in step * np.eye(len(model.phi)):
            yield (attrs.evolve(model, phi=model.phi * np.exp(offset)).R(x, x) - r) / step
    elif not model.kernel.separable:
        # Each drug's derivative is in proportion to its term of the squared distance.
        columns = (x * model.scales).T
        squared_distance = sum(np.subtract.outer(column, column) ** 2 for column in columns)
        slope = (perturbed.R(x, x) - r) / (step * np.maximum(squared_distance, 1e-200))
        for column in columns:
            yield slope * np.subtract.outer(column, column) ** 2
    else:
        for column, scale, perturbed_scale in zip(x.T, model.scales, perturbed.scales, strict=True):
            levels, level_indices = np.unique(column, return_inverse=True)
            distances = np.abs(np.subtract.outer(levels, levels))
            k = apply_kernel(model.kernel, distances * scale)
            slope = (apply_kernel(model.kernel, distances * perturbed_scale) - k) / step
            log_slope = np.divide(slope, k, out=np.zeros_like(k), where=np.abs(k) > 1e-200)
            derivative = log_slope[:, level_indices][level_indices]
            derivative *= r
            yield derivative
