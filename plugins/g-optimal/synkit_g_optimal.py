"""G-optimal designs, which minimise the maximum prediction variance."""

import functools

import attrs
import numpy as np

from synkit.gp import Problem
from synkit.plugin import Criterion, Floats, Ints, Register, Tracker, hookimpl

INITIAL_BATCH_SIZE = 48
"""The number of points of largest variance among which the maximum is sought first."""


@functools.lru_cache(maxsize=4)
def select_evaluation_points(problem: Problem, max_count: int) -> Floats:
    """Return all candidates, or a sample of `max_count` of which up to 3/4 are corners.

    The variance tends to peak at corners, which a random sample of many drugs would miss.
    """
    sample, region = problem.sample, problem.region
    if len(sample) <= max_count:
        return sample
    max_levels = region.lattice.levels - 1
    is_upper_half = np.concatenate(
        [2 * region.points >= max_levels, 2 * region.points > max_levels]
    )
    corners = region.lattice.distinct(is_upper_half * max_levels)
    corners = corners[region.allows(corners)][: 3 * max_count // 4]
    return np.concatenate([region.lattice.coordinates(corners), sample])[:max_count]


@attrs.frozen
class GOptimal(Criterion):
    """The least maximum, over the candidates, of the mean squared error of prediction."""

    name = "g-optimal"

    points: int = attrs.field(
        default=2048, validator=[attrs.validators.ge(2), attrs.validators.le(4096)]
    )
    """The maximum number of candidates over which the maximum is taken."""

    def score(self, designs: Floats, problem: Problem) -> Floats:
        points = select_evaluation_points(problem, self.points)
        return -np.array([problem.model.condition(x).variance(points).max() for x in designs])

    def track(self, design: Floats, problem: Problem) -> Tracker:
        return VarianceTracker(design, problem, select_evaluation_points(problem, self.points))

    def efficiency(self, score: float, best: float, runs: int, problem: Problem) -> float:
        """Return the ratio of the two maximum variances."""
        return best / score if score else 1.0


class VarianceTracker(Tracker):
    """A tracker of the variance at `points`. A move removes one run and adds another."""

    def __init__(self, design: Floats, problem: Problem, points: Floats) -> None:
        self._design, self._model, self._points = design.copy(), problem.model, points
        self.width = len(points)
        self._nugget = self._model.nugget(len(design))
        self._inverse = np.linalg.inv(self._model.C(design))
        cross = self._model.covariance(design, points)
        self._weights = self._inverse @ cross
        self._variance = self._model.prior_variance(points) - (cross * self._weights).sum(axis=0)

    def _compute_leave_one_out(self, runs: Ints) -> Floats:
        """Compute the variances with each of `runs` removed, shaped (runs, points)."""
        return self._variance + self._weights[runs] ** 2 / self._inverse[runs, runs][:, None]

    def _condition_new_points(self, runs: Ints, x: Floats) -> tuple[Floats, Floats, Floats]:
        """Compute each new point's covariance with the design, kriging weights and variance.

        Row i of `x` replaces ``runs[i]``. Its covariance with that run is set so that the run gets
        zero weight, which conditions on the other runs only.
        """
        cross, rows = self._model.covariance(x, self._design), self._inverse[runs]
        cross[np.arange(len(x)), runs] -= np.vecdot(cross, rows) / self._inverse[runs, runs]
        weights = cross @ self._inverse
        new_variance = self._model.prior_variance(x) - np.vecdot(cross, weights)
        return cross, weights, np.maximum(new_variance, 0) + self._nugget[runs]

    def gains(self, runs: Ints, candidates: Floats) -> Floats:
        """Skip the points whose variance is already below the maximum: a new run only lowers it."""
        x = candidates.reshape(-1, candidates.shape[2])
        run_indices = np.repeat(np.arange(len(runs)), candidates.shape[1])
        cross, _, new_variance = self._condition_new_points(runs[run_indices], x)
        loo_variance = self._compute_leave_one_out(runs)
        maxima = np.full(len(x), -np.inf)
        unvisited, batch_size = loo_variance.copy(), INITIAL_BATCH_SIZE
        while len(pending := np.flatnonzero(maxima < unvisited.max(axis=1)[run_indices])):
            lower_bounds = maxima.reshape(len(runs), -1).min(axis=1, keepdims=True).clip(0)
            excess = (unvisited - lower_bounds).max(axis=0)
            batch = np.argpartition(-excess, min(batch_size, len(excess) - 1))[:batch_size]
            covariance = self._model.covariance(x[pending], self._points[batch])
            covariance -= cross[pending] @ self._weights[:, batch]
            reduction = covariance**2 / new_variance[pending, None]
            updated = loo_variance[:, batch][run_indices[pending]] - reduction
            maxima[pending] = np.maximum(maxima[pending], updated.max(axis=1))
            unvisited[:, batch], batch_size = -np.inf, 3 * batch_size
        return self._variance.max() - maxima.reshape(len(runs), -1)

    def replace(self, run: int, point: Floats) -> None:
        runs = np.array([run])
        (cross,), (weights,), (new_variance,) = self._condition_new_points(runs, point[None])
        covariance = self._model.covariance(self._points, point[None])[:, 0] - cross @ self._weights
        weights[run] = -1
        directions = np.array([self._inverse[run], weights])
        scaled = directions.T / [-self._inverse[run, run], new_variance]
        self._variance = self._compute_leave_one_out(runs)[0] - covariance**2 / new_variance
        self._weights += scaled @ np.array([self._weights[run], -covariance])
        self._inverse += scaled @ directions
        self._design[run] = point


@hookimpl
def register_criteria(register: Register) -> None:
    register(GOptimal)
