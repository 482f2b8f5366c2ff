"""The schedule of sweeps that optimises one start: ascent, simulated annealing, and refinement."""

from collections.abc import Callable, Sequence

import attrs
import numpy as np

from synkit.design import moves
from synkit.design.exchange import Exchange, compute_median_magnitude
from synkit.design.moves import Proposer
from synkit.design.ties import argsort_with_tolerance, find_best_index
from synkit.runtime.arrays import Ints

PROGRESS_TICKS = 20
"""The number of times that `optimize_design` reports progress."""
_WORK_BUDGET = 7e7
"""The work that one start may spend on annealing, in the units of `_count_affordable_sweeps`."""
_INITIAL_TEMPERATURE, _FINAL_TEMPERATURE = 0.7, 0.08
"""Temperatures, relative to the median absolute gain of a run's best move."""
_SCREENED_MOVE_BUDGET = 5500
"""The total number of moves offered in the refinement, where approximate gains screen them."""
_TRACKER_RESET_INTERVAL, _MIN_REVISITED_RUNS = 25, 50


@attrs.frozen(eq=False)
class SearchResult:
    """The new runs of a design, as level indices (runs, drugs), and the whole design's score.

    A run that is repeated has a row for each repeat.
    """

    points: Ints
    score: float


def select_best_result(results: Sequence[SearchResult]) -> SearchResult:
    return results[find_best_index([result.score for result in results])]


def select_initial_proposer(exchange: Exchange) -> Proposer:
    """Select the first moves. Reflections are few, and suffice for unconstrained corner points."""
    region = exchange.problem.region
    is_extreme = (exchange.points == 0) | (exchange.points == region.lattice.levels - 1)
    can_reflect = is_extreme.all() and not region.constrained
    return moves.propose_reflection if can_reflect else moves.propose_any_level


def _select_refinement_proposer(exchange: Exchange, initial_proposer: Proposer) -> Proposer:
    """Select the later moves. In a large design, nearly all that improve it are of one level."""
    region = exchange.problem.region
    use_steps = (
        initial_proposer is moves.propose_any_level
        and exchange.has_fast_path
        and (not region.constrained or exchange.is_screened(moves.propose_one_step))
        and (region.size or np.inf) > moves.SMALL_LATTICE_SIZE
        and 2 * region.lattice.drugs < (region.lattice.levels - 1).sum() <= moves.MAX_CHOICES
        and _count_affordable_sweeps(exchange, initial_proposer) < 2
    )
    return moves.propose_one_step if use_steps else moves.propose_any_level


def _count_affordable_sweeps(exchange: Exchange, propose: Proposer) -> int:
    """Return the sweeps that fit `_WORK_BUDGET`. Work is counted, not timed, so results repeat."""
    n = len(exchange.points) + len(exchange.problem.done)
    work_per_move = (n + exchange.tracker_width / 2 + 50) * (1 + n / 300)
    work_per_move *= 1 if exchange.has_fast_path else max(n / 4, 8)
    move_count = len(exchange.points) * exchange.count_choices(propose)
    return int(_WORK_BUDGET / (move_count * work_per_move))


def optimize_design(
    exchange: Exchange, sweep_count: int | None, report_tick: Callable[[], None] = lambda: None
) -> SearchResult:
    """Ascend greedily, anneal to leave poor local optima, then refine until no move improves.

    `sweep_count` is the number of annealing sweeps. With None, it follows from `_WORK_BUDGET`.
    Runs stay distinct until the refinement, so that one is repeated only for a higher score. If
    one is, the design is annealed again with repeats. A reading without noise needs no repeat.
    """
    run_count, drug_count = exchange.points.shape
    initial_proposer = select_initial_proposer(exchange)
    refinement_proposer = _select_refinement_proposer(exchange, initial_proposer)
    is_reflecting = initial_proposer is moves.propose_reflection
    annealing_proposer = initial_proposer if is_reflecting else refinement_proposer
    if sweep_count is None:
        affordable_count = _count_affordable_sweeps(exchange, initial_proposer)
        max_sweeps = 300 if is_reflecting else 30
        sweep_count = round(min(affordable_count, max_sweeps) / exchange.tracker_cost)
    affordable_count = _count_affordable_sweeps(exchange, moves.propose_any_level)
    min_refinements = 3 if exchange.has_fast_path else 10
    max_refinements = min(max(affordable_count // 2, drug_count // 3, min_refinements), 30)
    ascent_proposers = [initial_proposer, annealing_proposer, annealing_proposer]
    if exchange.is_screened(refinement_proposer):
        ascent_proposers = [moves.propose_two_steps] * 2
        max_refinements = max(max_refinements, _SCREENED_MOVE_BUDGET // run_count)
    elif exchange.has_fast_path and not _count_affordable_sweeps(exchange, initial_proposer):
        ascent_proposers = [initial_proposer]
    planned_steps, finished_steps = len(ascent_proposers) + sweep_count + max_refinements, 0

    def advance_progress(step_count: int = 1) -> None:
        nonlocal finished_steps
        reported_ticks = finished_steps * PROGRESS_TICKS // planned_steps
        finished_steps += step_count
        for _ in range(reported_ticks, finished_steps * PROGRESS_TICKS // planned_steps):
            report_tick()

    for propose in ascent_proposers:
        exchange.run_sweep(propose)
        advance_progress()
    results = [SearchResult(exchange.points.copy(), exchange.compute_score())]
    _anneal_design(exchange, annealing_proposer, sweep_count, advance_progress)
    exchange.allows_repeats |= exchange.problem.model.noise_ratio > 0
    if is_reflecting:
        _refine_design(exchange, initial_proposer, 4 * max_refinements)
    _refine_design(exchange, refinement_proposer, max_refinements, advance_progress)
    results.append(SearchResult(exchange.points.copy(), exchange.compute_score()))
    if exchange.has_repeats:
        repeat_proposer = moves.make_repeat_proposer(exchange.points)
        affordable_count = _count_affordable_sweeps(exchange, repeat_proposer)
        _anneal_design(exchange, repeat_proposer, min(sweep_count, affordable_count))
        _refine_design(exchange, repeat_proposer, min(max_refinements, affordable_count + 2))
        results.append(SearchResult(exchange.points, exchange.compute_score()))
    advance_progress(planned_steps - finished_steps)
    return select_best_result(results)


def _anneal_design(
    exchange: Exchange,
    propose: Proposer,
    sweep_count: int,
    on_sweep: Callable[[], None] = lambda: None,
) -> None:
    """Sweep at temperatures that fall geometrically, in proportion to the latest gains."""
    gain_scale = compute_median_magnitude(exchange.gain_magnitudes)
    if gain_scale > exchange.tolerance:
        schedule = np.geomspace(_INITIAL_TEMPERATURE, _FINAL_TEMPERATURE, sweep_count)
        for sweep_index, temperature in enumerate(gain_scale * schedule):
            if sweep_index % _TRACKER_RESET_INTERVAL == 0:
                exchange.reset_tracker()
            exchange.run_sweep(propose, temperature)
            on_sweep()
    exchange.reset_tracker()


def _refine_design(
    exchange: Exchange,
    propose: Proposer,
    max_sweeps: int,
    on_sweep: Callable[[], None] = lambda: None,
) -> None:
    """Sweep at zero temperature until no run moves.

    Without a fast path, once few runs move, only those with the smallest gain magnitudes are tried.
    """
    run_count, active_runs = len(exchange.points), None
    for _ in range(max_sweeps):
        on_sweep()
        if not (move_count := exchange.run_sweep(propose, runs=active_runs)):
            break
        if not exchange.has_fast_path and move_count < run_count / 8:
            order = argsort_with_tolerance(exchange.gain_magnitudes, exchange.tolerance)
            active_runs = order[: max(run_count // 4, _MIN_REVISITED_RUNS)]
