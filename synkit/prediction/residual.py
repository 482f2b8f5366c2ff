"""The residual about the curves: a Gaussian process whose covariance is a sum of components.

    cov(x, y) = a(x) a(y) [v₁ smooth + v₂ rough + v₃ pairs] + v₄ smooth + v₅ additive
                + [x = y] (v₆ a(x)² + v₇)

The amplitude a is small near full effect, and large where the response is steep in the dose, since
an interaction, or an error in a dose, acts through that slope. The last line is a nugget, specific
to one combination. The error variance of a well is v₈. Responses are fractions unaffected.
"""

from collections.abc import Iterator
from typing import NamedTuple, Self

import attrs
import numpy as np

from synkit.builtin.kernels import PowerExponential
from synkit.gp import Model
from synkit.numerics.linalg import compute_cholesky
from synkit.prediction.likelihood import GaussianLikelihood
from synkit.prediction.posterior_mode import LogPosterior
from synkit.prediction.runs import RunStatistics
from synkit.runtime.arrays import Floats

COMPONENT_PRIOR_SDS = {
    "interaction": 0.006,
    "rough_interaction": 0.015,
    "pairs": 0.006,
    "drift": 0.004,
    "side_effects": 0.015,
    "detail": 0.004,
    "shared": 0.004,
    "error": 0.035,
}
"""The prior median of each component's SD, in the order v₁ to v₈. The prior is wide: curves may be
almost exact, and on real plates these SDs are about five times as large."""

SIDE_EFFECTS, DETAIL, SHARED, ERROR = 4, 5, 6, 7
LOG_VARIANCE_SD, COMMON_LOG_VARIANCE_SD = 1.2, 3.5
"""Prior SDs of each log variance, and of a term common to all but v₅ and v₈. Curves that fit well
in one respect tend to fit well in all, so the components pool their evidence."""

INITIAL_U = np.r_[np.zeros(len(COMPONENT_PRIOR_SDS)), 0.7]
"""The start of the search for the mode, in prior SDs. Its common term is about a real plate's."""

SLOPE_WEIGHT = 3.0
"""The amplitude where the response changes by its whole span for each e-fold of dose."""

MAX_FRACTION = 1.25
"""The upper root of the amplitude's binomial term. It exceeds 1, since drugs can stimulate."""

MIN_AMPLITUDE = 0.11
"""The amplitude at full effect."""

ROUGH_PHI = 1.5
"""φ of the exponential kernel for up to three drugs. It falls with the square root of more."""

ZERO_DOSE_OFFSET = 0.2
"""The extra distance between dose 0 and the lowest dose in the exponential kernel. On a log scale
it is infinite, and such wells often lie on a separate plate."""

COMMON_TOP_DOSE_SD = 1.5
"""The SD of a top-dose effect common to all drugs, relative to that of a drug-specific one."""

_JITTER = 1e-9
"""A variance that keeps C invertible where the readings have no noise."""


def compute_amplitudes(surfaces: Floats, slopes: Floats) -> Floats:
    """Return a(x) from draws × points of the curves' surface, and of its slope in log dose."""
    fraction = np.clip(surfaces, 0, 1)
    binomial = (fraction * (MAX_FRACTION - fraction) / (MAX_FRACTION / 2) ** 2).mean(axis=0)
    squared_slope = (slopes**2).mean(axis=0)
    return np.asarray(np.sqrt(MIN_AMPLITUDE**2 + binomial + SLOPE_WEIGHT**2 * squared_slope))


def _build_additive_basis(x: Floats) -> Floats:
    """Build each drug's additive effects: a trend, two sinusoids and an effect of its top doses.

    The last, such as precipitation or a solvent's toxicity, may also be common to all drugs.
    """
    sinusoids, top_dose = [0.5 * np.sin(np.pi * x), 0.3 * np.sin(2 * np.pi * x)], x**4
    common_top_dose = COMMON_TOP_DOSE_SD * top_dose.sum(axis=1, keepdims=True)
    return np.hstack([0.7 * x, *sinusoids, top_dose, common_top_dose])


class Correlations(NamedTuple):
    """The four correlation functions, between two sets of points or of each point with itself."""

    smooth: Floats
    rough: Floats
    pairs: Floats
    additive: Floats

    def compute_covariance(self, variances: Floats, amplitude_products: Floats) -> Floats:
        """Return the covariance without its nugget. `amplitude_products` holds a(x) a(y)."""
        total = variances[0] * self.smooth
        total += variances[1] * self.rough
        total += variances[2] * self.pairs
        total *= amplitude_products
        total += variances[3] * self.smooth
        total += variances[4] * self.additive
        return np.asarray(total)


def _sum_pair_products(x: Floats) -> Floats:
    """Return Σ xᵢ²xⱼ² over the pairs of drugs i < j, for each row."""
    return np.asarray(((x**2).sum(axis=1) ** 2 - (x**4).sum(axis=1)) / 2)


@attrs.frozen(eq=False)
class ResidualKernel:
    smooth: Model
    """The study's kernel and φ."""

    rough: Model
    pair_scale: float
    """The runs' mean of Σ xᵢ²xⱼ² over the pairs of drugs, or 1 if that is larger."""

    @classmethod
    def from_design(cls, model: Model, x: Floats) -> Self:
        phi = np.full(x.shape[1], ROUGH_PHI * min(3 / x.shape[1], 1) ** 0.5)
        rough = attrs.evolve(model, kernel=PowerExponential(p=1), phi=phi)
        return cls(model, rough, max(float(_sum_pair_products(x).mean()), 1))

    def compute_correlations(self, x: Floats, y: Floats) -> Correlations:
        pairs = ((x @ y.T) ** 2 - x**2 @ (y**2).T) / (2 * self.pair_scale)
        additive = _build_additive_basis(x) @ _build_additive_basis(y).T
        rough = self.rough.R(*(np.where(z > 0, z + ZERO_DOSE_OFFSET, z) for z in (x, y)))
        return Correlations(self.smooth.R(x, y), rough, pairs, additive)

    def compute_diagonal(self, x: Floats) -> Correlations:
        pairs = _sum_pair_products(x) / self.pair_scale
        additive = (_build_additive_basis(x) ** 2).sum(axis=1)
        return Correlations(self.smooth.f_variance(x), np.ones(len(x)), pairs, additive)


def compute_nugget(variances: Floats, amplitudes: Floats) -> Floats:
    return np.asarray(variances[DETAIL] * amplitudes**2 + variances[SHARED])


def compute_run_covariance(
    runs: RunStatistics, correlations: Correlations, amplitudes: Floats, variances: Floats
) -> Floats:
    """Return the covariance of the runs' means about the curves' surface."""
    covariance = correlations.compute_covariance(variances, np.outer(amplitudes, amplitudes))
    error = variances[ERROR] / runs.weights + _JITTER
    covariance[np.diag_indices_from(covariance)] += compute_nugget(variances, amplitudes) + error
    return covariance


@attrs.frozen(eq=False, kw_only=True)
class ResidualLikelihood(GaussianLikelihood):
    """The likelihood of log v, with the curves linearised and their parameters integrated out."""

    ERROR_INDEX = ERROR

    correlations: Correlations
    amplitudes: Floats

    @property
    def variances(self) -> Floats:
        return np.exp(self.log_parameters)

    def _iter_derivatives(self, precision: Floats) -> Iterator[tuple[float, Floats]]:
        a, weights, variances = self.amplitudes, self.weights, self.variances
        smooth, rough, pairs, additive = self.correlations
        scaled_precision = precision * np.outer(a, a)
        for v, d in zip(variances[:3], (smooth, rough, pairs), strict=True):
            yield v * np.vdot(scaled_precision, d), v * a * (d @ (a * weights))
        for v, d in zip(variances[3:5], (smooth, additive), strict=True):
            yield v * np.vdot(precision, d), v * (d @ weights)
        for v, d in zip(variances[5:], (a**2, np.ones(len(a)), 1 / self.runs.weights), strict=True):
            yield v * (np.diag(precision) @ d), v * d * weights


def build_variance_posterior(
    runs: RunStatistics,
    correlations: Correlations,
    amplitudes: Floats,
    residuals: Floats,
    curve_covariance: Floats,
) -> LogPosterior[ResidualLikelihood]:
    """Build the posterior of log v, for curves that are linearised as m(u) ≈ m₀ + Ju.

    The `residuals` y − m₀ are normal, with the runs' covariance plus `curve_covariance` = JJᵀ.
    """

    def evaluate_likelihood(log_variances: Floats) -> ResidualLikelihood:
        covariance = compute_run_covariance(runs, correlations, amplitudes, np.exp(log_variances))
        covariance += curve_covariance
        return ResidualLikelihood(
            log_parameters=log_variances,
            runs=runs,
            residuals=residuals,
            factor=compute_cholesky(covariance.T),  # the transpose is in LAPACK's column order
            correlations=correlations,
            amplitudes=amplitudes,
        )

    prior_mean = 2 * np.log(list(COMPONENT_PRIOR_SDS.values()))
    common_sds = np.full(len(prior_mean), COMMON_LOG_VARIANCE_SD)
    common_sds[[SIDE_EFFECTS, ERROR]] = 0
    prior_factor = np.column_stack([LOG_VARIANCE_SD * np.eye(len(prior_mean)), common_sds])
    return LogPosterior(evaluate_likelihood, prior_mean, prior_factor)
