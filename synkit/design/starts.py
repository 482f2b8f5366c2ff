"""Starting designs and the two baselines. Each is an array of level indices, (runs, drugs)."""

import numpy as np
from numpy.random import Generator

from synkit.design.scoring import score_design
from synkit.design.ties import find_best_index
from synkit.gp import Problem
from synkit.plugin import Criterion
from synkit.runtime.arrays import Ints

_TWO_LEVEL_INSETS = (0.0, 0.25, 0.375)
"""The distances of a two-level design's levels from the ends, as fractions of the range."""
_PERTURBATION_PROBABILITY, _MAX_ATTEMPTS = 0.35, 20


def sample_random_design(problem: Problem, run_count: int, rng: Generator) -> Ints:
    return problem.region.draw(run_count, rng, problem.taken)


def sample_latin_hypercube(problem: Problem, run_count: int, rng: Generator) -> Ints:
    """Use each drug's levels equally often. Random runs replace duplicate or infeasible ones."""
    lattice = problem.region.lattice
    strata = rng.permuted(np.tile(np.arange(run_count)[:, None], lattice.drugs), axis=0)
    points = ((strata + rng.random(lattice.drugs)) / run_count * lattice.levels).astype(np.int64)
    return complete_design(problem, points, run_count, rng)


def complete_design(problem: Problem, points: Ints, run_count: int, rng: Generator) -> Ints:
    """Return the first distinct, feasible, unused `points`, filled to `run_count` at random."""
    region = problem.region
    points = region.lattice.without(region.lattice.distinct(points), problem.taken)
    points = points[region.allows(points)][:run_count]
    if len(points) == run_count:
        return points
    extra_points = region.draw(run_count - len(points), rng, np.vstack([problem.taken, points]))
    return np.vstack([points, extra_points])


def select_start(criterion: Criterion, problem: Problem, run_count: int, rng: Generator) -> Ints:
    """Return the best of a random design and a few random two-level designs, some perturbed.

    Many criteria favour two levels of each drug, and such a start has no run at the middle level,
    where a product term vanishes and single moves stall.
    """
    max_levels = problem.region.lattice.levels - 1
    low_levels = np.floor(np.outer(_TWO_LEVEL_INSETS, max_levels) + 0.25).astype(np.int64)
    for _ in range(_MAX_ATTEMPTS):
        starts = [sample_random_design(problem, run_count, rng)]
        for low in np.unique(low_levels, axis=0):
            points = np.where(rng.random((3 * run_count, len(low))) < 0.5, low, max_levels - low)
            starts.append(complete_design(problem, points, run_count, rng))
            if low.any():
                random_points = rng.integers(max_levels + 1, size=points.shape)
                is_perturbed = rng.random(points.shape) < _PERTURBATION_PROBABILITY
                points = np.where(is_perturbed, random_points, points)
                starts.append(complete_design(problem, points, run_count, rng))
        starts = [fill_with_repeats(problem, start, run_count, rng) for start in starts]
        scores = [score_design(criterion, problem.design(start), problem) for start in starts]
        if max(scores) > -np.inf:
            break
    return starts[find_best_index(scores)]


def fill_with_repeats(problem: Problem, points: Ints, run_count: int, rng: Generator) -> Ints:
    """Fill `points` to `run_count` with every candidate in turn, if the unused ones ran out."""
    if len(points) == run_count:
        return points
    shape = (run_count - len(points), points.shape[1])
    return np.vstack([points, np.resize(rng.permutation(problem.region.points), shape)])
