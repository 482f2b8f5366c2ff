"""The search for a uniform design on a whole lattice, by annealed swaps within a column.

A swap keeps each drug's levels balanced, which a move of one run cannot.
"""

from collections.abc import Callable

import numpy as np

from synkit.builtin.criteria.uniform import get_discrepancy
from synkit.compiled.discrepancy import apply_moves
from synkit.design.annealing import PROGRESS_TICKS
from synkit.gp import Problem
from synkit.runtime.arrays import Ints

_MAX_DEFAULT_SWEEPS, _WORK_BUDGET = 200, 2e8
"""By default, sweeps × runs² × drugs stays within the budget."""
_INITIAL_TEMPERATURE, _FINAL_TEMPERATURE = 0.15, 0.015
"""Temperatures, relative to the start's n² CD² per entry of the design."""
_STEPS_PER_SWAP = 0.25


def minimize_discrepancy(
    problem: Problem,
    run_count: int,
    sweep_count: int | None,
    rng: np.random.Generator,
    report_tick: Callable[[], None],
) -> Ints:
    """Anneal a random Latin hypercube, and return its level indices (runs, drugs).

    A sweep tries as many moves as the design has entries. The last stages accept only gains.
    """
    lattice, discrepancy = problem.region.lattice, get_discrepancy(problem)
    strata = rng.permuted(np.tile(np.arange(run_count)[:, None], lattice.drugs), axis=0)
    points = (2 * strata + 1) * lattice.levels // (2 * run_count)
    x, z = lattice.coordinates(points), ((points + 0.5) / lattice.levels - 0.5).T.copy()
    gram, means = discrepancy.compute_gram(x, x), discrepancy.compute_region_mean(x)
    scale = run_count**2 * discrepancy.compute_squared(x) / points.size
    if sweep_count is None:
        sweep_count = min(int(_WORK_BUDGET / (run_count * points.size)), _MAX_DEFAULT_SWEEPS)
    move_count = points.size * max(sweep_count // PROGRESS_TICKS, 1)
    bounds = lattice.drugs, run_count, run_count + 2 + int(_STEPS_PER_SWAP * run_count)
    temperatures = np.geomspace(_INITIAL_TEMPERATURE, _FINAL_TEMPERATURE, PROGRESS_TICKS - 2)
    for temperature in np.r_[temperatures * (sweep_count > 0), 0, 0]:
        moves = np.array([rng.integers(bound, size=move_count) for bound in bounds])
        thresholds = scale * (temperature * rng.standard_exponential(move_count) - 1e-7)
        apply_moves(z, gram, means, lattice.levels, moves, thresholds)
        report_tick()
    return np.asarray(np.floor((z.T + 0.5) * lattice.levels), dtype=np.int64)
