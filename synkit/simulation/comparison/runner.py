"""Running every strategy's trials, and finding the wells at which each matches the best."""

import math
from collections.abc import Sequence
from concurrent.futures import Executor
from contextlib import closing
from typing import Any

import attrs
import numpy as np

from synkit.contracts.guard import wrap_plugin_errors
from synkit.design.ranking import interpolate_required_wells
from synkit.design.search import TooFewRunsError, get_max_runs
from synkit.runtime.batches import map_unordered
from synkit.runtime.parallel import Progress, resolve_worker_count
from synkit.simulation.comparison.strategies import DesignStrategy
from synkit.simulation.comparison.trials import DesignTrials, TrialResult

MAX_GROWTH, MAX_GROWTH_REFITTED = 8, 4
"""The largest multiple of a size that is tried to match the best: without and with a truth."""
MAX_GROWN_RUNS, MAX_GROWN_RUNS_UNTRACKED = 1200, 80
"""The most runs that are tried to match the best: with and without a criterion's tracker."""


@attrs.frozen(eq=False)
class EvaluatedDesign:
    """One strategy at one size, with a result for each seed. Counts include all rounds."""

    strategy: DesignStrategy
    run_count: int
    well_count: int
    results: list[TrialResult]

    @property
    def label(self) -> dict[str, Any]:
        strategy = self.strategy
        return {"criterion": strategy.name, "runs": self.run_count, **strategy.settings}

    def compute_mean(self, measure: str) -> float:
        return float(np.mean([result.measures[measure] for result in self.results]))


@attrs.define(eq=False)
class ComparisonRunner:
    trials: DesignTrials
    seeds: Sequence[int]
    executor: Executor | None
    progress: Progress | None
    notes: list[str] = attrs.field(factory=list)

    def evaluate_strategies(
        self, run_counts: list[int], skip_too_small: bool
    ) -> list[EvaluatedDesign]:
        """Evaluate each strategy at each of `run_counts` per round, and each user's design once.

        With `skip_too_small`, a criterion that needs more runs gets a note and raises no error.
        """
        strategies = self.trials.strategies
        requests = [(s, count) for count in run_counts for s in strategies if s.user_design is None]
        requests += [(s, 0) for s in strategies if s.user_design is not None]
        entries = self._run_trials(self.trials, requests, "Comparing designs", skip_too_small)
        for entry in entries:
            notes = [note for result in entry.results for note in result.notes]
            self.notes += [
                f"At {entry.well_count} wells, {entry.strategy.name} {n}" for n in notes[:1]
            ]
        return sorted(entries, key=lambda entry: entry.well_count)

    def find_wells_to_match(
        self, entries: list[EvaluatedDesign], measure: str, grow: bool
    ) -> list[dict[str, float]]:
        """Return, for each entry, the wells at which its strategy equals the best of its size.

        With `grow`, a strategy that falls short at every size is tried at doubled sizes.
        """
        series: dict[DesignStrategy, list[EvaluatedDesign]] = {}
        targets: dict[int, float] = {}
        for entry in entries:
            series.setdefault(entry.strategy, []).append(entry)
            target = targets.get(entry.well_count, math.nan)
            targets[entry.well_count] = np.fmin(target, entry.compute_mean(measure))

        def interpolate_wells(entry: EvaluatedDesign) -> dict[str, float]:
            larger = [e for e in series[entry.strategy] if e.well_count >= entry.well_count]
            wells, errors = np.array([(e.well_count, e.compute_mean(measure)) for e in larger]).T
            required = interpolate_required_wells(targets[entry.well_count], wells, errors)
            return {"wells_to_match": required, "wells_tried": larger[-1].well_count}

        limits = {strategy: self._get_run_limit(sizes[-1]) for strategy, sizes in series.items()}
        trials = attrs.evolve(self.trials, is_approximate=True, jobs=1)
        while grow:
            unmatched = {
                entry.strategy
                for entry in entries
                if math.isnan(interpolate_wells(entry)["wells_to_match"])
                and not math.isnan(targets[entry.well_count])
            }
            requests = [
                (strategy, min(2 * sizes[-1].run_count, limits[strategy]))
                for strategy, sizes in series.items()
                if strategy in unmatched and sizes[-1].run_count < limits[strategy]
            ]
            for entry in self._run_trials(trials, requests, "Finding the wells to match the best"):
                series[entry.strategy].append(entry)
            grow = bool(requests)
        return [interpolate_wells(entry) for entry in entries]

    def _get_run_limit(self, largest: EvaluatedDesign) -> int:
        strategy, refit, max_count = largest.strategy, self.trials.refit, MAX_GROWN_RUNS
        if strategy.user_design is not None:
            return largest.run_count
        if criterion := strategy.criterion:
            with wrap_plugin_errors(criterion, "track"):
                if criterion.track(largest.results[0].design, strategy.assumed_problem) is None:
                    max_count = MAX_GROWN_RUNS_UNTRACKED
        growth = MAX_GROWTH_REFITTED if refit else MAX_GROWTH
        region = refit.truth.get_design_region(self.seeds[0]) if refit else strategy.problem.region
        candidate_count = get_max_runs(region, strategy.problem.done)
        return min(growth * largest.run_count, max_count, candidate_count - 1)

    def _run_trials(
        self,
        trials: DesignTrials,
        requests: list[tuple[DesignStrategy, int]],
        label: str,
        skip_too_small: bool = False,
    ) -> list[EvaluatedDesign]:
        """Run each request, a strategy and its runs per round, at every seed."""
        tasks = [
            (trials.strategies.index(strategy), run_count, seed)
            for strategy, run_count in requests
            for seed in self.seeds
        ]
        # Searches already use threads, so only fits and analyses repay starting processes.
        jobs = resolve_worker_count(self.trials.jobs) if trials.refit or trials.power else 1
        completed = map_unordered(
            trials.run_trial, tasks, len(tasks), jobs=jobs, executor=self.executor
        )
        outcomes: dict[int, TrialResult | TooFewRunsError] = {}
        with closing(completed):
            for index, outcome in completed:
                if isinstance(outcome, TooFewRunsError) and not skip_too_small:
                    raise outcome
                outcomes[index] = outcome
                if self.progress:
                    self.progress(label, len(outcomes), len(tasks))
        entries, seed_count = [], len(self.seeds)
        for index, (strategy, run_count) in enumerate(requests):
            results = [outcomes[index * seed_count + offset] for offset in range(seed_count)]
            if errors := [result for result in results if isinstance(result, TooFewRunsError)]:
                self.notes.append(f"Left out: {errors[0]}")
                continue
            counts = strategy.count_runs_and_wells(trials.round_count * run_count)
            valid_results = [result for result in results if isinstance(result, TrialResult)]
            entries.append(EvaluatedDesign(strategy, *counts, valid_results))
        return entries
