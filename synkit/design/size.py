"""The smallest design whose ARMSE is at most δ: section 4.2 of Huang, Fang & Tan (2018).

The paper builds a design at every size in turn. Here approximate designs locate the size, one
full search is made there, and runs are added to it or removed until the size is bracketed.
"""

import math
from collections.abc import Callable

import attrs
import numpy as np

from synkit.design.annealing import SearchResult, select_initial_proposer
from synkit.design.exchange import Exchange
from synkit.design.moves import propose_any_level
from synkit.design.precision import Precision, evaluate_precision
from synkit.design.ranking import interpolate_required_wells
from synkit.design.search import get_max_runs, sort_runs
from synkit.design.starts import complete_design, sample_random_design, select_start
from synkit.gp import Problem
from synkit.plugin import Criterion
from synkit.runtime.arrays import Ints
from synkit.runtime.parallel import Progress
from synkit.runtime.seeds import spawn_rng

_INITIAL_RUN_COUNT, _MAX_APPROXIMATE_TRIALS, _MAX_RANDOM_RUNS = 24, 10, 1000
_REVISITED_RUN_COUNT = 200
"""The number of runs that are offered a move after a change of size."""


@attrs.frozen(eq=False)
class SizeTrial:
    """The design tried at one size, as level indices (runs, drugs), and its precision."""

    points: Ints
    precision: Precision

    @property
    def run_count(self) -> int:
        return len(self.points)

    @property
    def armse_upper_bound(self) -> float:
        """ARMSE plus two standard errors. A trial meets δ only if this is at most δ."""
        return self.precision.armse + 2 * self.precision.armse_error


@attrs.define
class SampleSizeSearch:
    """The search over sizes for one problem. Trials made for one δ are reused for the next."""

    criterion: Criterion
    problem: Problem
    run_counts: Ints
    """The allowed numbers of runs, in increasing order."""
    seed: int
    search_design: Callable[[Criterion, Problem, int], SearchResult]
    """The full search, at the requested effort."""
    progress: Progress | None = None
    approximate_trials: dict[int, SizeTrial] = attrs.field(factory=dict)
    """By run count, the approximate designs, which have had only a few sweeps."""
    trials: dict[int, SizeTrial] = attrs.field(factory=dict)
    """By run count, the optimised designs."""

    def find_smallest_design(self, delta: float) -> SizeTrial:
        """Return a trial that meets δ where the next smaller size fails, or else the largest."""
        count = self._locate_size(delta)
        if count not in self.trials:
            self._run_full_search(count)
        for attempt in range(len(self.run_counts)):
            lower, upper = self._find_bracket(delta)
            interior = self.run_counts[(self.run_counts > lower) & (self.run_counts < upper)]
            if not len(interior):
                break
            count = _round_up_to(interior, self._extrapolate_size(self.trials, delta))
            if attempt >= 2 and lower > 0 and upper < math.inf:
                count = int(interior[len(interior) // 2])
            elif attempt >= 2:  # The bracket is still open on one side: double the step.
                step = min(2 ** (attempt - 1), len(interior)) - 1
                count = max(count, interior[step]) if lower else min(count, interior[-1 - step])
            self._resize_nearest_trial(int(count))
        return self.trials[int(min(self._find_bracket(delta)[1], self.run_counts[-1]))]

    def _locate_size(self, delta: float) -> int:
        """Estimate the run count that meets δ, from approximate designs."""
        estimate = (
            self._extrapolate_size(self.approximate_trials, delta)
            if self.approximate_trials
            else _INITIAL_RUN_COUNT
        )
        count = _round_up_to(self.run_counts, estimate)
        for _ in range(_MAX_APPROXIMATE_TRIALS):
            if any(
                abs(count - tried_count) <= 0.06 * count for tried_count in self.approximate_trials
            ):
                break
            rng = spawn_rng(self.seed, "rough", count)
            start = select_start(self.criterion, self.problem, count, rng)
            exchange = Exchange(self.criterion, self.problem, start, rng)
            for _ in range(2 if count <= 2 * _REVISITED_RUN_COUNT else 0):
                exchange.run_sweep(select_initial_proposer(exchange))
            for _ in range(2):
                exchange.run_sweep(propose_any_level)
            self.approximate_trials[count] = self._evaluate_trial(exchange.points)
            count = _round_up_to(
                self.run_counts, self._extrapolate_size(self.approximate_trials, delta)
            )
        return count

    def _run_full_search(self, run_count: int) -> None:
        result = self.search_design(self.criterion, self.problem, run_count)
        self.trials[run_count] = self._evaluate_trial(result.points)

    def _resize_nearest_trial(self, run_count: int) -> None:
        """Add a trial by resizing the nearest, or by a full search if that is distant or small."""
        nearest = min(self.trials.values(), key=lambda trial: abs(trial.run_count - run_count))
        if abs(nearest.run_count - run_count) > 0.2 * run_count or run_count <= _INITIAL_RUN_COUNT:
            return self._run_full_search(run_count)
        rng = spawn_rng(self.seed, "resize", run_count)
        recombined_points = rng.permuted(nearest.points, axis=0)
        points = np.concatenate([rng.permutation(nearest.points), recombined_points])
        points = complete_design(self.problem, points, run_count, rng)
        exchange = Exchange(self.criterion, self.problem, points, rng)
        for _ in range(6 if run_count > nearest.run_count else 0):
            exchange.run_sweep(propose_any_level, runs=np.arange(nearest.run_count, run_count))
        for _ in range(2 if run_count <= 2 * _REVISITED_RUN_COUNT else 1):
            revisited_runs = rng.permutation(run_count)[:_REVISITED_RUN_COUNT]
            exchange.run_sweep(propose_any_level, runs=revisited_runs)
        if exchange.compute_score() == -np.inf:
            return self._run_full_search(run_count)
        self.trials[run_count] = self._evaluate_trial(sort_runs(exchange.points))
        return None

    def _evaluate_trial(self, points: Ints) -> SizeTrial:
        if self.progress:
            self.progress(f"Evaluating {len(points)} runs", 0, 1)
        return SizeTrial(points, evaluate_precision(self.problem, self.problem.design(points)))

    def _find_bracket(self, delta: float) -> tuple[float, float]:
        """Return (lower, upper): the smallest size that met δ is `upper`, and `lower` failed it."""
        upper = min(
            (t.run_count for t in self.trials.values() if t.armse_upper_bound <= delta),
            default=math.inf,
        )
        return max((count for count in self.trials if count < upper), default=0), upper

    def _extrapolate_size(self, trials: dict[int, SizeTrial], delta: float) -> float:
        """Extrapolate from the trial nearest to δ, on the approximate trials' log-log slope."""

        def compute_excess(trial: SizeTrial) -> float:
            return math.log(max(trial.armse_upper_bound, 1e-12) / delta)

        anchor = min(trials.values(), key=lambda trial: abs(compute_excess(trial)))
        neighbors = sorted(
            self.approximate_trials.values(),
            key=lambda t: abs(math.log(t.run_count / anchor.run_count)),
        )
        slope = -0.5
        if len(neighbors) > 1:
            a, b = neighbors[:2]
            slope = min(
                (compute_excess(a) - compute_excess(b)) / math.log(a.run_count / b.run_count), -0.05
            )
        max_step = math.log(3 if anchor.run_count < _REVISITED_RUN_COUNT / 2 else 2)
        log_step = -compute_excess(anchor) / slope
        return anchor.run_count * math.exp(min(max(log_step, -max_step), max_step))


def estimate_equivalent_random_runs(
    problem: Problem, run_count: int, armse: float, seed: int
) -> tuple[float, int]:
    """Return the size at which random designs attain `armse` (or NaN), and the largest tried."""
    max_count = min(4 * run_count, _MAX_RANDOM_RUNS, get_max_runs(problem.region, problem.done) - 1)
    counts, errors = [run_count], []
    while True:
        count = counts[-1]
        rng, draws = spawn_rng(seed, "random", count), max(1, min(6, 200 // count))
        designs = [problem.design(sample_random_design(problem, count, rng)) for _ in range(draws)]
        errors.append(np.mean([evaluate_precision(problem, design).armse for design in designs]))
        if errors[-1] <= armse or count >= max_count:
            return interpolate_required_wells(armse, np.array(counts), np.array(errors)), count
        counts.append(min(2 * count, max_count))


def _round_up_to(allowed_counts: Ints, count: float) -> int:
    """Return the smallest of the sorted `allowed_counts` that is >= `count`, or else the last."""
    return int(allowed_counts.take(np.searchsorted(allowed_counts, count), mode="clip"))
