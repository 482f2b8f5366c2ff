"""The invariants of a criterion's `choose`, and of its use of earlier readings."""

import functools
from typing import Any

import attrs
import numpy as np
import pandas as pd

from synkit.api.design.build import build_design
from synkit.contracts.guard import wrap_plugin_errors
from synkit.design.search import get_min_runs, search_design
from synkit.gp import Problem, Region
from synkit.models.drug import Drug
from synkit.plugin import Criterion
from synkit.runtime.arrays import Bools, Floats, Ints
from synkit.study.definition import Study
from synkit.testing.invariant import NotApplicable, make_rng, require

_DOSES = (0, 0.3, 1, 3, 10)


def _is_feasible(x: Floats) -> Bools:
    """Exclude over half of the lattice, with its centre and its least and most effective points."""
    return np.asarray((x.sum(axis=1) > 0.1) & (x.sum(axis=1) < 1.3))


@functools.cache
def _build_fitted_problem() -> Problem:
    """Build a constrained problem whose `fitted` is a real fit to a first round."""
    drugs: Any = [Drug(name, _DOSES, "µM", ic50=1.0) for name in "ABC"]
    study, rng = Study(drugs), make_rng()
    doses = np.vstack([np.zeros(3), rng.choice(_DOSES, (15, 3))])
    viability = rng.normal(100 / (1 + doses.sum(axis=1)), 2)
    readings = pd.DataFrame(doses, columns=list(study.names)).assign(viability=viability)
    problem = build_design(study, 1, augment=readings, starts=1, sweeps=0, jobs=1).problem
    return attrs.evolve(problem, region=Region(problem.region.lattice, predicate=_is_feasible))


def _count_runs(criterion: Criterion, problem: Problem) -> int:
    return max(get_min_runs(criterion, problem), 6)


def _choose_batch(criterion: Criterion, problem: Problem) -> Ints | None:
    with wrap_plugin_errors(criterion, "choose"):
        return criterion.choose(problem, _count_runs(criterion, problem), make_rng())


def _list_batches(criterion: Criterion) -> list[tuple[Problem, Ints]]:
    """Return the result of `choose` for a first round and for a later one, where it gives any."""
    later = _build_fitted_problem()
    first = Problem(attrs.evolve(later.model, wells=()), later.region, drugs=later.drugs)
    batches = [
        (problem, np.array(batch))
        for problem in (first, later)
        if (batch := _choose_batch(criterion, problem)) is not None
    ]
    if not batches:
        raise NotApplicable("It leaves the choice to a search.")
    return batches


def check_choose_reproducibility(criterion: Criterion) -> None:
    """Any choose() gives the same runs for the same rng."""
    for problem, batch in _list_batches(criterion):
        is_equal = np.array_equal(batch, np.array(_choose_batch(criterion, problem)))
        require(is_equal, "Two calls gave different runs. Draw every random number from `rng`.")


def check_choose_feasibility(criterion: Criterion) -> None:
    """Any choose() gives as many runs as requested, all of which satisfy the constraints."""
    for problem, _ in _list_batches(criterion):  # `search_design` validates the batch
        search_design(criterion, problem, _count_runs(criterion, problem), seed=0, jobs=1)


def check_fitted_problem(criterion: Criterion) -> None:
    """It designs a later round, in which problem.fitted holds the earlier readings."""
    problem = _build_fitted_problem()
    run_count = _count_runs(criterion, problem)
    score = search_design(criterion, problem, run_count, seed=0, starts=1, sweeps=0, jobs=1).score
    with wrap_plugin_errors(criterion, "efficiency"):
        criterion.efficiency(score, score, len(problem.done) + run_count, problem)


INVARIANTS = {
    "choose_uses_only_rng": check_choose_reproducibility,
    "choose_satisfies_constraints": check_choose_feasibility,
    "accepts_fitted_surface": check_fitted_problem,
}
