"""The predictor: a mixture of the curves and the paper's terms, bounded at full effect."""

from collections.abc import Callable
from typing import NamedTuple, Self

import attrs
import numpy as np
from scipy.special import expit, ndtr

from synkit.gp import Model
from synkit.models.block import Scale
from synkit.numerics.distributions import compute_normal_critical_value
from synkit.prediction.curve_fit import CurveFit, fit_curves
from synkit.prediction.curves import CurveMean
from synkit.prediction.runs import RunStatistics
from synkit.prediction.term_fit import TermFit, fit_terms
from synkit.runtime.arrays import Floats
from synkit.runtime.errors import InputError
from synkit.runtime.parallel import Progress
from synkit.runtime.seeds import spawn_rng

MIN_RUNS, MAX_RUNS = 4, 3000
MEANS = ("auto", "curves", "terms")

EFFECTIVE_RUN_COUNT = 6
"""A Bayes factor that favours the curves is tempered to that of this many average runs: neither
model is true, and the terms still correct some of the curves' bias. Curves that fit worse add
little but bias, so a factor against them is not tempered."""

MAX_CURVE_WEIGHT_WITH_GAPS = 0.85
"""The limit where a wide gap in the doses leaves the curves' shape untested."""

MIN_WEIGHT = 0.1
"""A model with less weight is dropped, which saves time and changes little."""

MIN_FLOOR = -0.1
"""A fraction unaffected that is significantly below this shows that the scale has no floor."""


class Prediction(NamedTuple):
    predicted: Floats
    std_error: Floats
    lower: Floats
    upper: Floats

    @classmethod
    def from_normal(cls, mean: Floats, sd: Floats, level: float) -> Self:
        half_width = compute_normal_critical_value(level) * sd
        return cls(mean, sd, mean - half_width, mean + half_width)


class Bounds(NamedTuple):
    """Bounds on the fraction unaffected, which is 0 at full effect and 1 at none."""

    floor: float = -np.inf
    ceiling: float = np.inf
    interval_floor: float = -np.inf
    """The bound on an interval's lower limit: `floor`, unless a reading lies below that."""


@attrs.frozen(eq=False, kw_only=True)
class ResponsePredictor:
    """A mixture of two fits. Methods take rows of coordinates, and return response units."""

    terms: TermFit
    curves: CurveFit | None
    curve_weight: float
    scale: Scale
    bounds: Bounds = attrs.field(factory=Bounds)
    relative_error: float = 0.0
    """The standard error of the control mean that every response was divided by, if any."""

    @property
    def runs(self) -> RunStatistics:
        return self.terms.runs

    @property
    def _components(self) -> list[tuple[float, TermFit | CurveFit]]:
        components = (1 - self.curve_weight, self.terms), (self.curve_weight, self.curves)
        return [(weight, fit) for weight, fit in components if weight and fit]

    @property
    def converged(self) -> bool:
        """Whether the solvers converged for each fit that has weight."""
        return all(fit.converged for _, fit in self._components)

    @property
    def error_variance(self) -> float:
        """The error variance of one well."""
        return sum(weight * fit.error_variance for weight, fit in self._components)

    def _combine_moments(
        self, compute_moments: Callable[[TermFit | CurveFit], tuple[Floats, Floats]]
    ) -> tuple[Floats, Floats]:
        weights = np.array([weight for weight, _ in self._components])
        means, sds = np.stack([compute_moments(fit) for _, fit in self._components], axis=1)
        mean = weights @ means
        return mean, np.sqrt(weights @ (sds**2 + (means - mean) ** 2))

    def predict_unbounded(self, x: Floats, jobs: int | None = 1) -> tuple[Floats, Floats]:
        """Return the mean and SD of the true response, without applying `bounds`."""
        mean, sd = self._combine_moments(lambda fit: fit.predict(x, jobs))
        return mean, np.hypot(sd, self.relative_error * mean)

    def predict(self, x: Floats, level: float, jobs: int | None = 1) -> Prediction:
        """Predict the true response, censored at full effect, with intervals of `level`."""
        scale, (floor, ceiling, interval_floor) = self.scale, self.bounds
        mean, sd = self.predict_unbounded(x, jobs)
        if floor == -np.inf:
            return Prediction.from_normal(mean, sd, level)
        mean, sd = np.minimum(scale.to_fraction(mean), ceiling), sd / abs(scale.span)
        half_width = compute_normal_critical_value(level) * sd
        limits = np.maximum(mean - half_width, interval_floor), np.maximum(mean, floor) + half_width
        lower, upper = np.sort(scale.from_fraction(np.array(limits)), axis=0)
        mean, sd = _compute_censored_moments(mean, sd, floor)
        return Prediction(scale.from_fraction(mean), abs(scale.span) * sd, lower, upper)

    def predict_at_mode(self, x: Floats) -> Floats:
        """Return the unbounded mean at the parameters' posterior mode, which is fast to search."""
        return np.asarray(sum(weight * fit.predict_at_mode(x) for weight, fit in self._components))

    def predict_jointly(self, x: Floats) -> tuple[Floats, Floats]:
        """Return the unbounded mean and covariance at the distinct rows of `x`."""
        moments = [(weight, *fit.predict_jointly(x)) for weight, fit in self._components]
        mean = np.sum([weight * fit_mean for weight, fit_mean, _ in moments], axis=0)
        covariance = self.relative_error**2 * np.outer(mean, mean)
        for weight, fit_mean, fit_covariance in moments:
            covariance += weight * (fit_covariance + np.outer(fit_mean - mean, fit_mean - mean))
        return mean, covariance

    def sample(self, x: Floats, draw_count: int, rng: np.random.Generator) -> Floats:
        """Return joint draws of the true response, as draws × points."""
        distinct, indices = np.unique(x, axis=0, return_inverse=True)
        mean, covariance = self.predict_jointly(distinct)
        draws = mean + rng.standard_normal((draw_count, len(mean))) @ _factorize(covariance).T
        bounded = np.maximum(self.scale.to_fraction(draws), self.bounds.floor)
        return self.scale.from_fraction(bounded)[:, indices]

    def predict_leave_one_out(self) -> tuple[Floats, Floats]:
        """Predict each run's mean from the other runs. The SD includes the run's error."""
        return self._combine_moments(lambda fit: fit.predict_leave_one_out())


@attrs.frozen(eq=False)
class CostSurface:
    """A predictor as a criterion's `FittedSurface`: the fraction unaffected, to be minimised."""

    fit: ResponsePredictor

    def predict(self, x: Floats) -> tuple[Floats, Floats]:
        mean, sd = self.fit.predict_unbounded(x)
        return self.fit.scale.to_fraction(mean), sd / abs(self.fit.scale.span)

    def joint(self, x: Floats) -> tuple[Floats, Floats]:
        distinct, rows = np.unique(x, axis=0, return_inverse=True)
        (mean, covariance), scale = self.fit.predict_jointly(distinct), self.fit.scale
        return scale.to_fraction(mean)[rows], covariance[np.ix_(rows, rows)] / scale.span**2

    def sample(self, x: Floats, draws: int, rng: np.random.Generator) -> Floats:
        return self.fit.scale.to_fraction(self.fit.sample(x, draws, rng))

    def noise(self, x: Floats) -> Floats:
        return np.full(len(x), self.fit.error_variance / self.fit.scale.span**2)


def _compute_censored_moments(mean: Floats, sd: Floats, floor: float) -> tuple[Floats, Floats]:
    """Return the mean and SD of max(Y, floor), for Y ~ N(mean, sd²)."""
    is_near = (mean - floor < 6 * sd) & (sd > 0)
    z = (mean[is_near] - floor) / sd[is_near]
    cdf, pdf = ndtr(z), np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
    first_moment, second_moment = z * cdf + pdf, (z**2 + 1) * cdf + z * pdf
    mean, sd = np.maximum(mean, floor), sd.copy()
    mean[is_near] = floor + sd[is_near] * np.maximum(first_moment, 0)
    sd[is_near] *= np.sqrt(np.maximum(second_moment - first_moment**2, 0))
    return mean, sd


def _factorize(covariance: Floats) -> Floats:
    """Return a matrix A with AAᵀ = `covariance`, which may be singular."""
    try:
        return np.asarray(np.linalg.cholesky(covariance), dtype=float)
    except np.linalg.LinAlgError:
        eigenvalues, eigenvectors = np.linalg.eigh(covariance)
        return np.asarray(eigenvectors * np.sqrt(np.maximum(eigenvalues, 0)))


def fit_predictor(
    model: Model,
    curve_mean: CurveMean,
    runs: RunStatistics,
    scale: Scale,
    mean: str,
    seed: int,
    progress: Progress | None = None,
) -> ResponsePredictor:
    """Fit the terms of `model` and, unless `mean` is "terms", the curves, and weight the two."""
    if not MIN_RUNS <= len(runs) <= MAX_RUNS:
        raise InputError(
            f"A fit needs {MIN_RUNS} to {MAX_RUNS:,} distinct combinations of doses with a "
            f"response, and there are {len(runs):,}."
        )
    if runs.mean.std() <= 1e-12 * abs(constant := runs.mean.mean()):
        raise InputError(f"The response is {constant:g} at every dose. Check its column.")
    report_progress = progress or (lambda *_: None)
    report_progress("Fitting the terms", 0, 3)
    runs = runs.with_proportional_noise()
    terms, curves, weight = fit_terms(model, runs), None, 0.0
    if mean != "terms":
        report_progress("Fitting the curves", 1, 3)
        curves = fit_curves(curve_mean, model, runs, scale, spawn_rng(seed, "curves"))
        weight = 1.0 if mean == "curves" else _compute_curve_weight(curves, terms)
    if weight < 0.5:  # the posterior mode is accurate enough for a minor component
        report_progress("Averaging over the parameters", 2, 3)
        terms = terms.with_posterior_draws(spawn_rng(seed, "predict"))
    fit = ResponsePredictor(terms=terms, curves=curves, curve_weight=weight, scale=scale)
    return attrs.evolve(fit, bounds=_infer_bounds(fit)) if curves else fit


def _compute_curve_weight(curves: CurveFit, terms: TermFit) -> float:
    log_odds = curves.log_evidence - terms.log_evidence
    if log_odds > 0:
        log_odds *= EFFECTIVE_RUN_COUNT / len(terms.runs)
    weight = min(float(expit(log_odds)), MAX_CURVE_WEIGHT_WITH_GAPS if terms.wide_gaps else 1)
    return weight if MIN_WEIGHT < weight < 1 - MIN_WEIGHT else float(round(weight))


def _infer_bounds(fit: ResponsePredictor) -> Bounds:
    """Bound the response at full effect and no effect, as far as the readings are consistent."""
    scale, observed = fit.scale, fit.scale.to_fraction(fit.runs.mean)
    if scale.provisional and scale.full_effect != 0:
        return Bounds()  # a rising signal, with no controls to fix its maximum
    mean, sd = fit.predict_unbounded(fit.runs.x[np.argsort(observed)[:20]])
    min_upper_limit = (scale.to_fraction(mean) + 3 * sd / abs(scale.span)).min()
    if min_upper_limit < MIN_FLOOR:
        return Bounds()
    floor = min(float(min_upper_limit), 0.0)
    interval_floor = floor if observed.min() > floor else -np.inf
    return Bounds(floor, np.inf if scale.provisional else max(observed.max(), 1.0), interval_floor)
