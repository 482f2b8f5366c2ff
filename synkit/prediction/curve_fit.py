"""The curve-based predictor: y = m(d; u) + residual(x) + error.

The curves' parameters u and the residual's variances are fitted alternately. The variances are then
fixed at their posterior mean, and u is drawn by refitting with the prior mean and the data both
perturbed (randomised maximum likelihood). Each draw has a separate surface and separate residuals,
so the curves are never linearised in a prediction.
"""

import functools
from typing import Self

import attrs
import numpy as np
from scipy import linalg

from synkit.fitting import least_squares
from synkit.fitting.least_squares import Tangent, solve_least_squares, tangent
from synkit.gp import Model
from synkit.models.block import Scale
from synkit.numerics.linalg import compute_cholesky, invert_cholesky, invert_positive_definite
from synkit.prediction import residual
from synkit.prediction.curves import CurveMean
from synkit.prediction.posterior_mode import (
    MAX_DEVIANCE_EXCESS,
    ChainOptions,
    PosteriorMode,
    find_posterior_mode,
)
from synkit.prediction.residual import Correlations, ResidualKernel, compute_run_covariance
from synkit.prediction.runs import RunStatistics
from synkit.runtime.arrays import Floats
from synkit.runtime.parallel import map_threads

_DRAW_COUNT, _AMPLITUDE_DRAW_COUNT = 32, 4
"""The draws of u that a prediction averages, and those of them that set the amplitude."""

_MAX_INITIAL_STARTS, _MAX_INITIAL_RUNS, _INITIAL_NOISE_SD = 4, 120, 0.08
"""The initial fit's limits, and the SD about the curves that it assumes."""

_MAX_INITIAL_EVALUATIONS = 40_000
"""The curve evaluations allowed in one step from all starts. With more runs, starts differ less."""

_DOSE_FACTOR = 1.5
"""The slope in log dose is a central difference between dose × this and dose / this."""

_MAX_STEPS, _STEPS_PER_DRAW = 10, 5
_CHAIN = ChainOptions(draw_count=48, thinning=1, step_size=0.7)
_MAX_RUNS_FOR_CHAIN = 300
"""With more runs, the variances' posterior mode is as accurate as their mean."""

_MAX_BATCH_ELEMENTS = 100_000
"""The size of the points × runs matrices in one batch of predictions."""


@attrs.frozen(eq=False, kw_only=True)
class CurveFit:
    """Fitted curves and their residual. Methods take coordinates, and return response units."""

    mean: CurveMean
    kernel: ResidualKernel
    scale: Scale
    runs: RunStatistics
    """The runs, with their responses as fractions unaffected."""

    correlations: Correlations
    variances: Floats
    mode: Tangent
    parameter_draws: Floats
    """Posterior draws of u, as draws × parameters."""

    log_evidence: float
    """The log marginal likelihood of the readings, in response units."""

    converged: bool

    @property
    def error_variance(self) -> float:
        return float(self.scale.span**2 * self.variances[residual.ERROR])

    @functools.cached_property
    def _run_solution(self) -> tuple[Floats, Floats, Floats]:
        """The runs' amplitudes, L⁻¹ for their covariance C = LLᵀ, and each draw's C⁻¹(y − m)."""
        surfaces, a = _compute_surfaces_and_amplitudes(self.mean, self.parameter_draws, self.runs.x)
        whitener = _compute_whitener(self.runs, self.correlations, a, self.variances)
        return a, whitener, (self.runs.mean - surfaces) @ whitener.T @ whitener

    def _condition_on_draws(self, x: Floats) -> tuple[Floats, Floats, Floats]:
        """Return each draw's mean at `x`, the amplitudes, and the covariance with the runs."""
        run_amplitudes, _, weights = self._run_solution
        surfaces, a = _compute_surfaces_and_amplitudes(self.mean, self.parameter_draws, x)
        correlations = self.kernel.compute_correlations(x, self.runs.x)
        cross = correlations.compute_covariance(self.variances, np.outer(a, run_amplitudes))
        return surfaces + weights @ cross.T, a, cross

    def _split_batches(self, x: Floats) -> list[Floats]:
        return np.array_split(x, len(x) // max(_MAX_BATCH_ELEMENTS // len(self.runs), 256) + 1)

    def predict(self, x: Floats, jobs: int | None = None) -> tuple[Floats, Floats]:
        """Return the posterior mean and SD of the true response at each row of `x`."""
        whitener = self._run_solution[1]

        def predict_batch(x: Floats) -> Floats:
            means, a, cross = self._condition_on_draws(x)
            whitened = linalg.blas.dtrmm(1.0, whitener, cross.T, lower=True, overwrite_b=True)
            prior = self.kernel.compute_diagonal(x).compute_covariance(self.variances, a**2)
            variance = np.maximum(prior - (whitened**2).sum(axis=0), 0)
            variance += residual.compute_nugget(self.variances, a)
            return np.array([means.mean(axis=0), means.var(axis=0) + variance])

        mean, variance = np.hstack(map_threads(predict_batch, self._split_batches(x), jobs=jobs))
        return self.scale.from_fraction(mean), abs(self.scale.span) * np.sqrt(variance)

    @functools.cached_property
    def _fit_at_mode(self) -> Self:
        return attrs.evolve(self, parameter_draws=self.mode.at[None])

    def predict_at_mode(self, x: Floats) -> Floats:
        """Return the mean given the posterior mode of u alone, which is faster to search."""
        means = [self._fit_at_mode._condition_on_draws(b)[0][0] for b in self._split_batches(x)]
        return self.scale.from_fraction(np.concatenate(means))

    def predict_jointly(self, x: Floats) -> tuple[Floats, Floats]:
        """Return the posterior mean and covariance at the distinct rows of `x`."""
        means, a, cross = self._condition_on_draws(x)
        whitened, deviations = cross @ self._run_solution[1].T, means - means.mean(axis=0)
        correlations = self.kernel.compute_correlations(x, x)
        covariance = correlations.compute_covariance(self.variances, np.outer(a, a))
        covariance += deviations.T @ deviations / len(deviations) - whitened @ whitened.T
        covariance[np.diag_indices_from(covariance)] += residual.compute_nugget(self.variances, a)
        return self.scale.from_fraction(means.mean(axis=0)), self.scale.span**2 * covariance

    def predict_leave_one_out(self) -> tuple[Floats, Floats]:
        """Predict each run's mean from the other runs, with its SD, by linearising the curves."""
        residuals, covariance = _linearize_curves(self.mode, self.runs)
        a = self._run_solution[0]
        covariance += compute_run_covariance(self.runs, self.correlations, a, self.variances)
        precision = invert_positive_definite(covariance)
        mean = self.runs.mean - precision @ residuals / np.diag(precision)
        return self.scale.from_fraction(mean), abs(self.scale.span) / np.sqrt(np.diag(precision))


def fit_curves(
    mean: CurveMean, model: Model, runs: RunStatistics, scale: Scale, rng: np.random.Generator
) -> CurveFit:
    """Fit the curves and their residual, whose smooth component has the kernel and φ of `model`."""
    runs = runs.standardize_response(scale.full_effect, scale.span)
    kernel = ResidualKernel.from_design(model, runs.x)
    correlations = kernel.compute_correlations(runs.x, runs.x)

    # An initial fit to a subset of the runs finds the mode's neighbourhood at low cost.
    subset_size = max(_MAX_INITIAL_RUNS, 2 * mean.parameter_count)
    subset = runs.select_runs(np.sort(rng.permutation(len(runs))[:subset_size]))
    u = _fit_initial_curves(mean, subset, rng)
    subset_correlations = kernel.compute_correlations(subset.x, subset.x)
    _, variance_mode = _fit_variances(mean, u, subset, subset_correlations, residual.INITIAL_U)

    a = _compute_surfaces_and_amplitudes(mean, u[None], runs.x)[1]
    whitener = _compute_whitener(runs, correlations, a, variance_mode.likelihood.variances)
    surface = functools.partial(mean.compute_surfaces, doses=mean.to_doses(runs.x))
    u, curves_converged = _fit_whitened_curves(surface, whitener, runs.mean, u)
    mode, variance_mode = _fit_variances(mean, u, runs, correlations, variance_mode.u)
    variances, a = variance_mode.likelihood.variances, variance_mode.likelihood.amplitudes
    if len(runs) <= _MAX_RUNS_FOR_CHAIN:
        draws = variance_mode.sample_likelihoods(_CHAIN, rng)
        variances = np.mean([draw.variances for draw in draws], axis=0)
    whitener = _compute_whitener(runs, correlations, a, variances)
    log_jacobian = float(runs.independent_counts.sum() * np.log(abs(scale.span)))
    return CurveFit(
        mean=mean,
        kernel=kernel,
        scale=scale,
        runs=runs,
        correlations=correlations,
        variances=variances,
        mode=mode,
        parameter_draws=_sample_parameters(surface, whitener, runs.mean, mode, rng),
        log_evidence=variance_mode.log_evidence - log_jacobian,
        converged=variance_mode.converged and curves_converged,
    )


def _compute_surfaces_and_amplitudes(
    mean: CurveMean, u: Floats, x: Floats
) -> tuple[Floats, Floats]:
    doses, amplitude_draws = mean.to_doses(x), u[:_AMPLITUDE_DRAW_COUNT]
    stencil = np.vstack([doses, doses * _DOSE_FACTOR, doses / _DOSE_FACTOR])
    surfaces, higher, lower = np.hsplit(mean.compute_surfaces(amplitude_draws, stencil), 3)
    if len(other_draws := u[_AMPLITUDE_DRAW_COUNT:]):
        surfaces = np.vstack([surfaces, mean.compute_surfaces(other_draws, doses)])
    slopes = (higher - lower) / (2 * np.log(_DOSE_FACTOR))
    return surfaces, residual.compute_amplitudes(surfaces, slopes)


def _compute_whitener(
    runs: RunStatistics, correlations: Correlations, amplitudes: Floats, variances: Floats
) -> Floats:
    covariance = compute_run_covariance(runs, correlations, amplitudes, variances)
    return invert_cholesky(compute_cholesky(covariance))


def _linearize_curves(mode: Tangent, runs: RunStatistics) -> tuple[Floats, Floats]:
    """Return y − m₀ and JJᵀ, where m(u) ≈ m₀ + Ju."""
    return runs.mean - mode.value + mode.jacobian @ mode.at, mode.jacobian @ mode.jacobian.T


def _fit_initial_curves(mean: CurveMean, runs: RunStatistics, rng: np.random.Generator) -> Floats:
    """Return the best u from a few starts, treating the residuals as independent."""
    start_count = _MAX_INITIAL_EVALUATIONS // (mean.parameter_count * runs.x.size)
    starts = 0.7 * rng.standard_normal(
        (np.clip(start_count, 1, _MAX_INITIAL_STARTS), mean.parameter_count)
    )
    starts[0] = 0
    weights = np.full(len(runs), _INITIAL_NOISE_SD**-2)
    surface = functools.partial(mean.compute_surfaces, doses=mean.to_doses(runs.x))
    result = solve_least_squares(surface, starts, runs.mean, weights, 1.0, _MAX_STEPS)
    return np.asarray(result.solutions[result.costs.argmin()])


def _fit_whitened_curves(
    surface: least_squares.Model, whitener: Floats, observed: Floats, start: Floats
) -> tuple[Floats, bool]:
    """Return the u that minimises ‖L⁻¹(y − m(u))‖² + ‖u‖², and whether the solver converged."""

    def compute_whitened_surface(u: Floats) -> Floats:
        return surface(u) @ whitener.T

    data = whitener @ observed, np.ones(len(observed))
    result = solve_least_squares(compute_whitened_surface, start[None], *data, 0.5, _MAX_STEPS)
    if result.converged[0]:
        return result.solutions[0], True
    # The step limit is low because each draw is refitted, so measure what further steps would gain.
    refined = solve_least_squares(compute_whitened_surface, result.solutions, *data, 0.5)
    is_near_minimum = result.costs[0] - refined.costs[0] < MAX_DEVIANCE_EXCESS
    return result.solutions[0], bool(refined.converged[0] and is_near_minimum)


def _fit_variances(
    mean: CurveMean, u: Floats, runs: RunStatistics, correlations: Correlations, start: Floats
) -> tuple[Tangent, PosteriorMode[residual.ResidualLikelihood]]:
    """Linearise the curves at `u`, and search from `start` for the variances' posterior mode."""
    curves = tangent(functools.partial(mean.compute_surfaces, doses=mean.to_doses(runs.x)), u)
    a = _compute_surfaces_and_amplitudes(mean, u[None], runs.x)[1]
    linearization = _linearize_curves(curves, runs)
    posterior = residual.build_variance_posterior(runs, correlations, a, *linearization)
    return curves, find_posterior_mode(posterior, start)


def _sample_parameters(
    surface: least_squares.Model,
    whitener: Floats,
    observed: Floats,
    mode: Tangent,
    rng: np.random.Generator,
) -> Floats:
    """Draw u by minimising ‖L⁻¹(y − m(u)) + e‖² + ‖u − c‖², for standard normal e and c.

    Every Gauss-Newton step uses the Jacobian at the mode, so each costs one surface. The first is
    exact for linear curves. A step that does not lower a draw's cost is halved.
    """
    # Antithetic pairs cancel most of the sampling error of the mean.
    perturbations = rng.standard_normal((_DRAW_COUNT // 2, len(mode.at) + len(observed)))
    c, e = np.hsplit(np.vstack([perturbations, -perturbations]), [len(mode.at)])
    jacobian = whitener @ mode.jacobian
    covariance = invert_positive_definite(jacobian.T @ jacobian + np.eye(len(mode.at)))

    def compute_residuals_and_costs(u: Floats) -> tuple[Floats, Floats]:
        residuals = (observed - surface(u)) @ whitener.T + e
        return residuals, (residuals**2).sum(axis=1) + ((u - c) ** 2).sum(axis=1)

    u = mode.at + (c + e @ jacobian) @ covariance
    (residuals, costs), step_sizes = compute_residuals_and_costs(u), np.ones((_DRAW_COUNT, 1))
    for _ in range(_STEPS_PER_DRAW):
        trials = u + step_sizes * (residuals @ jacobian + c - u) @ covariance
        trial_residuals, trial_costs = compute_residuals_and_costs(trials)
        is_better = trial_costs < costs
        u[is_better], costs[is_better] = trials[is_better], trial_costs[is_better]
        residuals[is_better] = trial_residuals[is_better]
        step_sizes[~is_better] /= 2
    return np.asarray(u)
