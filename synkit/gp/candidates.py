"""The search for the candidates that could be the most effective, given a fitted surface."""

import numpy as np

from synkit.gp.problem import FittedSurface
from synkit.gp.region import Region
from synkit.runtime.arrays import Ints

_LOWER_BOUND_MULTIPLIER = 2.0
"""The lower confidence bound is the posterior mean cost less this many posterior SDs."""
_TOP_K, _MAX_ITERATIONS = 4, 12


def find_top_candidates(region: Region, surface: FittedSurface, starts: Ints, count: int) -> Ints:
    """Return up to `count` feasible points, from `starts` and a local search around the best.

    The first third have the lowest mean cost, and the others the lowest lower confidence bound.
    """
    lattice = region.lattice
    points, means, lower_bounds = starts[:0], np.empty(0), np.empty(0)
    frontier = starts
    for _ in range(_MAX_ITERATIONS):
        frontier = lattice.without(lattice.distinct(frontier), points)
        if not len(frontier := frontier[region.allows(frontier)]):
            break
        mean, sd = surface.predict(lattice.coordinates(frontier))
        points, means = np.vstack([points, frontier]), np.r_[means, mean]
        lower_bounds = np.r_[lower_bounds, mean - _LOWER_BOUND_MULTIPLIER * sd]
        top_indices = np.r_[np.argsort(means)[:_TOP_K], np.argsort(lower_bounds)[:_TOP_K]]
        frontier = _list_neighbors(points[top_indices], lattice.levels)
    ranking = np.r_[np.argsort(means)[: count // 3], np.argsort(lower_bounds)[:count]]
    return lattice.distinct(points[ranking])[:count]


def _list_neighbors(points: Ints, level_counts: Ints) -> Ints:
    """Return each point with one drug moved up or down a level, or to an end of its range."""
    steps = np.eye(len(level_counts), dtype=np.int64)
    moves = np.vstack([steps, -steps, steps * level_counts, -steps * level_counts])
    return np.clip(points[:, None] + moves, 0, level_counts - 1).reshape(-1, len(level_counts))
