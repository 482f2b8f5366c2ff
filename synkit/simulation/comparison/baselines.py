"""The designs that need no model, against which criteria are compared."""

import numpy as np
from numpy.random import Generator

from synkit.design.starts import (
    complete_design,
    fill_with_repeats,
    sample_latin_hypercube,
    sample_random_design,
)
from synkit.gp import Problem
from synkit.runtime.arrays import Ints

_SOBOL_OVERSAMPLING = 16
"""Sobol points generated per run, since infeasible and duplicate ones are skipped."""


def sample_sobol_design(problem: Problem, run_count: int, rng: Generator) -> Ints:
    """Return the first distinct, feasible, unused points of a scrambled Sobol sequence."""
    from scipy.stats import qmc  # slow to import

    lattice = problem.region.lattice
    exponent = (_SOBOL_OVERSAMPLING * (run_count + len(problem.done))).bit_length()
    uniform = qmc.Sobol(lattice.drugs, rng=rng).random_base2(exponent)
    return complete_design(problem, (uniform * lattice.levels).astype(np.int64), run_count, rng)


BASELINES = {
    "random": sample_random_design,
    "latin-hypercube": sample_latin_hypercube,
    "sobol": sample_sobol_design,
}


def sample_baseline(name: str, problem: Problem, run_count: int, rng: Generator) -> Ints:
    """Return level indices, (runs, drugs). Runs repeat only once every candidate has been used."""
    return fill_with_repeats(problem, BASELINES[name](problem, run_count, rng), run_count, rng)
