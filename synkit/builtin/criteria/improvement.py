"""Expected improvement: a batch of runs chosen to find the most effective combination."""

import numpy as np

from synkit.builtin.criteria.variance import IntegratedVariance
from synkit.gp import FittedSurface, Problem
from synkit.gp.candidates import find_top_candidates
from synkit.plugin import Criterion, Tracker
from synkit.runtime.arrays import Floats, Ints
from synkit.runtime.seeds import spawn_rng

_POOL_SIZE, _CANDIDATE_COUNT = 8000, 300
_OUTCOME_COUNT = 128
"""The number of simulated outcomes of the round, over which the improvement is averaged."""
_TOP_K = 24
"""In each outcome, the number of lowest-cost candidates that one more reading may rank first."""


class ExpectedImprovement(Criterion):
    """How much the round's readings should improve the best prediction. It may repeat a well.

    With μ the current posterior mean cost, and μ′ that after the round, the score is
    min μ − E min μ′, in fractions of the span. This is expected improvement for noisy readings,
    also called the knowledge gradient. Runs are selected greedily, each for its marginal gain.
    Before there are readings, it is `integrated-variance`.
    """

    name = "expected-improvement"

    def choose(self, problem: Problem, runs: int, rng: np.random.Generator) -> Ints | None:
        if problem.fitted is None:
            return None
        candidate_count = max(_CANDIDATE_COUNT, min(2 * runs, 1000))
        points = _find_candidates(problem, problem.fitted, candidate_count)
        x = problem.region.lattice.coordinates(points)
        mean, covariance = problem.fitted.joint(x)
        nugget = problem.fitted.noise(x) / problem.model.replicates + 1e-12
        outcomes, selected_indices = np.tile(mean, (_OUTCOME_COUNT, 1)), []
        for _ in range(runs):
            # Row i: the change in every posterior mean if the reading at i is one SD high.
            shifts = covariance / np.sqrt(np.maximum(np.diag(covariance), 0) + nugget)[:, None]
            z = rng.standard_normal(_OUTCOME_COUNT // 2)
            z = rng.permutation(np.concatenate([z, -z]))
            index = int(_compute_expected_minima(outcomes, shifts, np.abs(z)).argmin())
            selected_indices.append(index)
            outcomes += np.outer(z, shifts[index])
            covariance -= np.outer(shifts[index], shifts[index])
        return points[selected_indices]

    def score(self, designs: Floats, problem: Problem) -> Floats:
        if problem.fitted is None:
            return IntegratedVariance().score(designs, problem)
        points = _find_candidates(problem, problem.fitted, _CANDIDATE_COUNT)
        candidates, scores = problem.region.lattice.coordinates(points), []
        for batch in designs[:, len(problem.done) :]:
            mean, covariance = problem.fitted.joint(np.vstack([batch, candidates]))
            nugget = problem.fitted.noise(batch) / problem.model.replicates + 1e-12
            c_batch, c_cross = np.vsplit(covariance[:, : len(batch)], [len(batch)])
            shifts = np.linalg.solve(np.linalg.cholesky(c_batch + np.diag(nugget)), c_cross.T)
            z = spawn_rng(0, "improvement").standard_normal((4 * _OUTCOME_COUNT, len(batch)))
            outcomes = mean[len(batch) :] + np.vstack([z, -z]) @ shifts
            scores.append(mean[len(batch) :].min() - outcomes.min(axis=1).mean())
        return np.array(scores)

    def track(self, design: Floats, problem: Problem) -> Tracker | None:
        return IntegratedVariance().track(design, problem) if problem.fitted is None else None

    def efficiency(self, score: float, best: float, runs: int, problem: Problem) -> float:
        if problem.fitted is None:
            return IntegratedVariance().efficiency(score, best, runs, problem)
        return score / best if best > 0 else 1.0


def _find_candidates(problem: Problem, surface: FittedSurface, count: int) -> Ints:
    pool = problem.region.points[: _POOL_SIZE if problem.region.listed else _POOL_SIZE // 4]
    return find_top_candidates(problem.region, surface, np.vstack([problem.taken, pool]), count)


def _compute_expected_minima(outcomes: Floats, shifts: Floats, z_scores: Floats) -> Floats:
    """Return E min μ′ after a reading at each candidate, over `outcomes` (outcomes, candidates).

    The readings are antithetic, at ±z, so one that changes no choice gains exactly 0.
    """
    top_indices = np.argsort(outcomes, axis=1)[:, :_TOP_K]
    shifts_by_target, total = np.ascontiguousarray(shifts.T), np.zeros(len(shifts))
    for costs, indices, z in zip(outcomes, top_indices, z_scores, strict=True):
        top_costs, top_shifts = costs[indices, None], z * shifts_by_target[indices]
        min_if_low = np.minimum((top_costs - top_shifts).min(axis=0), costs - z * np.diag(shifts))
        total += (top_costs + top_shifts).min(axis=0) + min_if_low
    return total / (2 * len(outcomes))
