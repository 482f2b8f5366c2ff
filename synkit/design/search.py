"""The multi-start search for an optimal design under any criterion."""

import itertools
from concurrent.futures import CancelledError
from threading import Event

import numpy as np

from synkit.builtin.criteria.determinants import MaxEntropy
from synkit.builtin.criteria.uniform import Uniform
from synkit.contracts.guard import validate_array, wrap_plugin_errors
from synkit.design.annealing import (
    PROGRESS_TICKS,
    SearchResult,
    optimize_design,
    select_best_result,
)
from synkit.design.column_swaps import minimize_discrepancy
from synkit.design.exchange import Exchange
from synkit.design.scoring import score_design
from synkit.design.starts import select_start
from synkit.gp import Problem, Region
from synkit.plugin import Criterion
from synkit.runtime.arrays import Floats, Ints
from synkit.runtime.errors import InputError, PluginError
from synkit.runtime.parallel import Progress, limit_blas_threads, map_threads
from synkit.runtime.seeds import spawn_rng

MAX_RUNS = 3000
"""The maximum size of a design, counting the runs already done."""


class TooFewRunsError(InputError):
    """No design of this size has a finite score."""


def get_default_start_count(run_count: int) -> int:
    """Return the number of random starts. Their results differ less as designs grow."""
    return 4 if run_count <= 100 else 2


def get_min_runs(criterion: Criterion, problem: Problem) -> int:
    with wrap_plugin_errors(criterion, "min_runs"):
        return max(int(criterion.min_runs(problem)) - len(problem.done), 1)


def get_max_runs(region: Region, done: Floats) -> int:
    """Return the number of known candidates that are not among the coordinates `done`."""
    used_points = region.lattice.points_among(done)
    if not region.constrained:
        return region.lattice.size - len(used_points)
    return len(region.lattice.without(region.points, used_points))


def check_runs(region: Region, done: Floats, run_count: int) -> None:
    """Raise `InputError` if `run_count` exceeds the unused candidates, or `MAX_RUNS`."""
    max_count = get_max_runs(region, done)
    if run_count > max_count and (region.size is not None or max_count < MAX_RUNS):
        source = "there are" if region.size is not None else "sampling found"
        qualifier = " not yet run" if len(done) else ""
        qualifier += f" under {', '.join(region.constraints)}" if region.constrained else ""
        raise InputError(
            f"{run_count:,} distinct runs were requested, but {source} only {max_count:,} feasible "
            f"candidates{qualifier}. Request fewer runs with more replicates, or list more doses."
        )
    check_design_size(done, run_count)


def check_design_size(done: Floats, run_count: int) -> None:
    if run_count + len(done) > MAX_RUNS:
        raise InputError(
            f"A design may have at most {MAX_RUNS:,} runs, counting those already done, "
            f"got {run_count + len(done):,}. Request fewer runs with more replicates."
        )


def search_design(
    criterion: Criterion,
    problem: Problem,
    run_count: int,
    *,
    seed: int,
    starts: int | None = None,
    sweeps: int | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> SearchResult:
    """Return the best design from `starts` random starts, each annealed for `sweeps` sweeps."""
    with limit_blas_threads():
        if (batch := _call_choose(criterion, problem, run_count, seed)) is not None:
            return SearchResult(batch, score_design(criterion, problem.design(batch), problem))
    check_design_size(problem.done, run_count)
    if run_count < (min_count := get_min_runs(criterion, problem)):
        raise TooFewRunsError(
            f"The criterion '{criterion}' needs at least {min_count} runs for this model's "
            f"{len(problem.model.terms)} terms, counting the intercept, got {run_count}. "
            "Request more runs, list fewer terms, or choose integrated-variance."
        )
    start_count = starts or get_default_start_count(run_count)
    cancel_event, ticks = Event(), itertools.count(1)

    def report_tick() -> None:
        if cancel_event.is_set():
            raise CancelledError
        if progress:
            progress(f"{criterion}, {run_count} runs", next(ticks), start_count * PROGRESS_TICKS)

    def optimize_start(start_index: int) -> SearchResult:
        rng = spawn_rng(seed, "start", run_count, start_index)
        if type(criterion) is Uniform and not (problem.region.constrained or len(problem.done)):
            points = minimize_discrepancy(problem, run_count, sweeps, rng, report_tick)
            return SearchResult(points, score_design(criterion, problem.design(points), problem))
        points = select_start(criterion, problem, run_count, rng)
        exchange = Exchange(criterion, problem, points, rng, cancel_event)
        if not exchange.has_fast_path and start_index % 2:
            # Scores are expensive without a fast path, so try a space-filling start too.
            points = select_start(MaxEntropy(), problem, run_count, rng)
            entropy_exchange = Exchange(MaxEntropy(), problem, points, rng, cancel_event)
            points = optimize_design(entropy_exchange, sweep_count=20).points
            alternative = Exchange(criterion, problem, points, rng, cancel_event)
            exchange = max(exchange, alternative, key=Exchange.compute_score)
        return optimize_design(exchange, sweeps, report_tick)

    try:
        results = map_threads(optimize_start, range(start_count), jobs=jobs)
    finally:
        cancel_event.set()
    best_result = select_best_result(results)
    if best_result.score == -np.inf:
        raise TooFewRunsError(
            f"Every design of {run_count} runs that was tried is singular under '{criterion}'. "
            "Request more runs, drop terms that the constraints rule out, or choose "
            "integrated-variance."
        )
    return SearchResult(sort_runs(best_result.points), best_result.score)


def sort_runs(points: Ints) -> Ints:
    """Return the rows of `points` in lexicographic order."""
    return points[np.lexsort(points.T[::-1])]


def _call_choose(criterion: Criterion, problem: Problem, run_count: int, seed: int) -> Ints | None:
    """Return the validated batch from `criterion.choose`, or None if it leaves it to a search."""
    with wrap_plugin_errors(criterion, "choose"):
        batch = criterion.choose(problem, run_count, spawn_rng(seed, "choose", run_count))
    if batch is None:
        return None
    lattice = problem.region.lattice
    points = validate_array(criterion, "choose", (run_count, lattice.drugs), batch).astype(np.int64)
    is_level_index = (points == batch) & (points >= 0) & (points < lattice.levels)
    if not (is_level_index.all() and problem.region.allows(points).all()):
        raise PluginError(
            f"The criterion plugin '{criterion}' returned from choose() a run that is not a row "
            "of level indices, or that breaks a constraint."
        )
    return points
