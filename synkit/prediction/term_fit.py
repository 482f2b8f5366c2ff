"""The paper's predictor: equation 20 of Huang, Fang & Tan (2018), with estimated parameters."""

import functools
import itertools
from collections.abc import Iterable
from typing import Self

import attrs
import numpy as np
from scipy import linalg

from synkit.gp.model import Model
from synkit.numerics.linalg import invert_cholesky
from synkit.prediction.posterior_mode import (
    ChainOptions,
    LogPosterior,
    PosteriorMode,
    find_posterior_mode,
)
from synkit.prediction.runs import RunStatistics
from synkit.prediction.term_likelihood import PHI, TermLikelihood
from synkit.runtime.arrays import Floats
from synkit.runtime.parallel import map_threads

PRIOR_MEDIANS, PRIOR_LOG_SDS = (0.5, 1.0, 0.05, 0.01), (2.0, 2.0, 1.5, 2.0)
"""Weak log-normal priors, for a response of unit variance, of the first four parameters of
`TermLikelihood`: σ_f², the factor on τ, σ_ε² and the shared variance over σ_ε²."""

COMMON_LOG_PHI_SD = 1.5
"""The prior SD of the log of a factor on all the study's φ."""

DRUG_LOG_PHI_SDS = (0.7, 2.0)
"""Prior SDs of a drug's log φ about the common value. The evidence selects one of them, or 0."""

_MIN_LOG_BAYES_FACTOR = 1.0
"""The evidence required for a separate φ for each drug."""

_CHAINS = {80: (24, 16, 0.6), 200: (16, 8, 0.6), 600: (8, 3, 0.8), np.inf: (3, 2, 0.9)}
"""`ChainOptions` by maximum run count. More runs narrow the posterior, and slow each step."""

MAX_GAP_WIDTH = 0.5
"""In a larger fraction of a drug's range without a run, the shape of its curve is unknown."""

GAP_MIDPOINT_SD = 0.3
"""The SD of the fraction of its change that a curve has made at a gap's midpoint: uniform."""


@attrs.frozen(eq=False, kw_only=True)
class TermFit:
    """Equation 20 for (response − center) / scale, averaged over `draws` of the variances and φ.

    Methods take coordinates, and return means and standard deviations in response units.
    """

    runs: RunStatistics
    center: float
    scale: float
    mode: PosteriorMode[TermLikelihood]
    draws: tuple[TermLikelihood, ...]

    @property
    def model(self) -> Model:
        """The model at the posterior mode."""
        return self.mode.likelihood.posterior.model

    @property
    def converged(self) -> bool:
        return self.mode.converged

    @property
    def has_phi_per_drug(self) -> bool:
        return bool(self.mode.posterior.prior_factor[PHI, len(PRIOR_MEDIANS) + 1 :].any())

    @property
    def log_evidence(self) -> float:
        """The log marginal likelihood of the readings, in response units."""
        log_jacobian = float(self.runs.independent_counts.sum() * np.log(self.scale))
        return self.mode.log_evidence - log_jacobian

    @property
    def error_variance(self) -> float:
        return self.scale**2 * self.mode.likelihood.error_variance

    @functools.cached_property
    def wide_gaps(self) -> list[tuple[int, float, float]]:
        """The drug index and the two tested coordinates of each gap wider than `MAX_GAP_WIDTH`."""
        return [
            (drug, lower, upper)
            for drug, column in enumerate(self.runs.x.T)
            for lower, upper in itertools.pairwise(np.unique(column).tolist())
            if upper - lower > MAX_GAP_WIDTH + 1e-9
        ]

    def with_posterior_draws(self, rng: np.random.Generator) -> Self:
        """Return the fit with draws from the parameters' posterior in place of their mode."""
        options = ChainOptions(*_CHAINS[min(n for n in _CHAINS if len(self.runs) <= n)])
        return attrs.evolve(self, draws=tuple(self.mode.sample_likelihoods(options, rng)))

    def predict(self, x: Floats, jobs: int | None = None) -> tuple[Floats, Floats]:
        """Return the posterior mean and SD of the true response at each row of `x`.

        The variance that replicates share may be structure too fine for f, so the SD includes it.
        """

        def compute_moments(draw: TermLikelihood) -> tuple[Floats, Floats]:
            mean, variance = draw.posterior.mean_and_variance(x, draw.runs.mean)
            return mean, draw.f_variance * variance + draw.shared_variance

        mean, sd = self._combine_moments(map_threads(compute_moments, self.draws, jobs=jobs))
        return self.center + mean, np.sqrt(sd**2 + (self._compute_gap_sds(x) ** 2).sum(axis=0))

    def predict_at_mode(self, x: Floats) -> Floats:
        """Return the mean given the parameters' posterior mode alone, which is faster to search."""
        mode = self.mode.likelihood
        return self.center + self.scale * mode.posterior.mean(x, mode.runs.mean)

    def predict_jointly(self, x: Floats) -> tuple[Floats, Floats]:
        """Return the mean and covariance at distinct `x`, with the correlations of the mode."""
        mode, gap_sds = self.mode.likelihood, self._compute_gap_sds(x)
        cross = self.model.covariance(self.runs.x, x)
        whitened = linalg.solve_triangular(mode.factor, cross, lower=True)
        covariance = mode.f_variance * (self.model.covariance(x, x) - whitened.T @ whitened)
        covariance += mode.shared_variance * np.eye(len(x))
        covariance = self.scale**2 * covariance + gap_sds.T @ gap_sds
        mean, sd = self.predict(x, jobs=1)
        sd_ratios = sd / np.sqrt(np.maximum(np.diag(covariance), 1e-300))
        return mean, covariance * np.outer(sd_ratios, sd_ratios)

    def estimate_coefficients(self) -> tuple[Floats, Floats]:
        """Return E[θ | Y] = τZᵀC⁻¹Y and its SD, for each term."""

        def compute_moments(draw: TermLikelihood) -> tuple[Floats, Floats]:
            model = draw.posterior.model
            cross = model.Z(self.runs.x) * model.prior
            whitened = linalg.solve_triangular(draw.factor, cross, lower=True)
            variance = np.maximum(model.prior - (whitened**2).sum(axis=0), 0)
            return cross.T @ draw.weights, draw.f_variance * variance

        mean, sd = self._combine_moments(map(compute_moments, self.draws))
        mean[0] += self.center
        return mean, sd

    def predict_leave_one_out(self) -> tuple[Floats, Floats]:
        """Predict each run's mean from the other runs. The SD includes the run's error."""

        def compute_moments(draw: TermLikelihood) -> tuple[Floats, Floats]:
            precision_diagonal = (invert_cholesky(draw.factor) ** 2).sum(axis=0)
            return -draw.weights / precision_diagonal, draw.f_variance / precision_diagonal

        difference, sd = self._combine_moments(map(compute_moments, self.draws))
        return self.runs.mean + difference, sd

    def _combine_moments(self, moments: Iterable[tuple[Floats, Floats]]) -> tuple[Floats, Floats]:
        """Return the rescaled mean and SD of a mixture, from each draw's mean and variance."""
        means, variances = map(np.array, zip(*moments, strict=True))
        sd = np.sqrt(variances.mean(axis=0) + means.var(axis=0))
        return self.scale * means.mean(axis=0), self.scale * sd

    def _compute_gap_sds(self, x: Floats) -> Floats:
        """Return the signed SD due to each curve's unknown shape in a wide gap, as drugs × points.

        Runs at only two doses fit a straight line as well as any curve, so the likelihood cannot
        show this uncertainty. It is a Brownian bridge, in proportion to the change across the gap.
        """
        sds = np.zeros(x.T.shape)
        for drug, lower, upper in self.wide_gaps:
            is_inside = (x[:, drug] > lower) & (x[:, drug] < upper)
            if not is_inside.any():
                continue
            x_lower, x_upper = x[is_inside], x[is_inside]
            x_lower[:, drug], x_upper[:, drug] = lower, upper
            change = self.predict_at_mode(x_upper) - self.predict_at_mode(x_lower)
            position = (x[is_inside, drug] - lower) / (upper - lower)
            sds[drug, is_inside] = 2 * GAP_MIDPOINT_SD * np.sqrt(position * (1 - position)) * change
        return sds


def fit_terms(model: Model, runs: RunStatistics) -> TermFit:
    """Find the posterior mode of σ_f², τ, the error variances and φ, for the terms of `model`.

    One factor on all φ is fitted first. Each drug's φ is then freed while the evidence grows.
    """
    center, scale = float(runs.mean.mean()), float(runs.mean.std())
    standardized = runs.standardize_response(center, scale)
    posterior = _build_posterior(model, standardized, 0.0)
    best = mode = find_posterior_mode(posterior, np.zeros(posterior.prior_factor.shape[1]))
    threshold = best.log_evidence + _MIN_LOG_BAYES_FACTOR
    for drug_sd in DRUG_LOG_PHI_SDS if len(model.phi) > 1 else ():
        posterior, previous = _build_posterior(model, standardized, drug_sd), mode
        offset = previous.likelihood.log_parameters - posterior.prior_mean
        start = np.linalg.lstsq(posterior.prior_factor, offset)[0].astype(float)
        mode = find_posterior_mode(posterior, start)
        if mode.log_evidence > threshold:
            best, threshold = mode, mode.log_evidence
        if mode.log_evidence < previous.log_evidence:
            break
    return TermFit(runs=runs, center=center, scale=scale, mode=best, draws=(best.likelihood,))


def _build_posterior(
    model: Model, runs: RunStatistics, drug_sd: float
) -> LogPosterior[TermLikelihood]:
    phi = model.phi
    phi_factor = np.column_stack([np.full(len(phi), COMMON_LOG_PHI_SD), drug_sd * np.eye(len(phi))])
    prior_factor = linalg.block_diag(np.diag(PRIOR_LOG_SDS), phi_factor)
    evaluate_likelihood = functools.partial(TermLikelihood.from_parameters, model, runs)
    return LogPosterior(evaluate_likelihood, np.log(np.r_[PRIOR_MEDIANS, phi]), prior_factor)
