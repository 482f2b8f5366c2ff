"""The uniform design, which needs no model of the response."""

import functools

import numpy as np

from synkit.gp import Problem
from synkit.gp.separable import multiply_over_drugs
from synkit.plugin import Criterion, Tracker
from synkit.runtime.arrays import Bools, Floats, Ints

_REGION_SAMPLE_SIZE = 1024
"""The number of candidates that represent a constrained region."""


class Uniform(Criterion):
    """−CD²: the least centred L2 discrepancy of Hickernell (1998), for an even spread."""

    name = "uniform"

    def score(self, designs: Floats, problem: Problem) -> Floats:
        discrepancy = get_discrepancy(problem)
        return -np.array([discrepancy.compute_squared(design) for design in designs])

    def track(self, design: Floats, problem: Problem) -> Tracker:
        return _DiscrepancyTracker(design, get_discrepancy(problem))

    def efficiency(self, score: float, best: float, runs: int, problem: Problem) -> float:
        """Return the best design's discrepancy over this design's."""
        return float(np.sqrt(max(-best, 1e-12) / max(-score, 1e-12)))


class _Discrepancy:
    """CD² = mean k(u, u′) − 2 mean k(run, u) + mean k(run, run′), for uniform u and u′.

    k = Π (1 + ½|z| + ½|z′| − ½|z − z′|), where z = (l + ½) / q − ½ for level l of q. Without
    constraints u is uniform on the cube, and the means over it have a closed form. With them, it
    is uniform on the candidates.
    """

    def __init__(self, problem: Problem) -> None:
        level_counts = problem.region.lattice.levels
        self._scales = (level_counts - 1) / level_counts
        self._sample = problem.sample[:_REGION_SAMPLE_SIZE] if problem.region.constrained else None
        if self._sample is None:
            self._constant = (13 / 12) ** len(level_counts)
        else:
            self._constant = float(self.compute_region_mean(self._sample).mean())

    def _compute_z(self, x: Floats) -> Floats:
        return np.asarray((x - 0.5) * self._scales)

    def compute_gram(self, x: Floats, y: Floats) -> Floats:
        """Return k between `x` (m, drugs) and `y` (n, drugs), as (m, n)."""
        z_y = self._compute_z(y).T[:, None, :]

        def compute_factors(values: Floats) -> Floats:
            z_x = values[:, :, None]
            return np.asarray(1 + (np.abs(z_x) + np.abs(z_y) - np.abs(z_x - z_y)) / 2)

        return multiply_over_drugs(self._compute_z(x), compute_factors)

    def compute_diagonal(self, x: Floats) -> Floats:
        return np.asarray((1 + np.abs(self._compute_z(x))).prod(axis=-1))

    def compute_region_mean(self, x: Floats) -> Floats:
        """Return the mean over u of k(x, u), for each row of `x`."""
        if self._sample is not None:
            return np.asarray(self.compute_gram(x, self._sample).mean(axis=1))
        z = self._compute_z(x)
        return np.asarray((1 + (np.abs(z) - z**2) / 2).prod(axis=-1))

    def compute_squared(self, design: Floats) -> float:
        design_mean = self.compute_gram(design, design).mean()
        return float(self._constant - 2 * self.compute_region_mean(design).mean() + design_mean)


get_discrepancy = functools.lru_cache(maxsize=4)(_Discrepancy)


class _DiscrepancyTracker(Tracker):
    """The tracker of −CD². A point's cost is its part of n² CD², given the other n − 1 runs."""

    def __init__(self, design: Floats, discrepancy: _Discrepancy) -> None:
        self._design, self._discrepancy = design.copy(), discrepancy

    def gains(self, runs: Ints, candidates: Floats) -> Floats:
        n, drug_count = self._design.shape
        points = np.concatenate([self._design[runs, None], candidates], axis=1)
        x = points.reshape(-1, drug_count)
        cross = self._discrepancy.compute_gram(x, self._design)
        cross[np.arange(len(x)), np.repeat(runs, points.shape[1])] = 0
        costs = self._discrepancy.compute_diagonal(x) + 2 * cross.sum(axis=1)
        costs = (costs - 2 * n * self._discrepancy.compute_region_mean(x)).reshape(len(runs), -1)
        return np.asarray((costs[:, :1] - costs[:, 1:]) / n**2)

    def replace(self, run: int, point: Floats) -> None:
        self._design[run] = point

    def exchange(self, runs: Ints, points: Floats, floors: Floats) -> Bools:
        gains, n = self.gains(runs, points[:, None])[:, 0], len(self._design)
        x = np.concatenate([points, self._design[runs]])
        k = self._discrepancy.compute_gram(x, x).reshape(2, len(runs), 2, len(runs))
        # Entry (i, j): the reduction in the gain of move j once move i is made.
        interactions = 2 * (k[0, :, 0] - k[0, :, 1] - k[1, :, 0] + k[1, :, 1]) / n**2
        is_accepted = np.zeros(len(runs), dtype=bool)
        for i in range(len(runs)):
            if gains[i] > floors[i]:
                is_accepted[i] = True
                gains -= interactions[i]
        self._design[runs[is_accepted]] = points[is_accepted]
        return is_accepted
