"""The number of independent experiments that the pooled analysis needs.

The experiments of a trial have the same truth. In each, one normal deviate shifts the departure of
every combination, so the mean synergy varies between experiments with the SD `between_sd`.
"""

from functools import partial

import attrs
import numpy as np

from synkit.analysis.repeats.measure import analyze_and_measure
from synkit.analysis.repeats.plan import plan_repeats
from synkit.analysis.repeats.tables import with_repeats
from synkit.analysis.screen.accumulator import TableAccumulator
from synkit.simulation.power.layouts import PowerLayout
from synkit.simulation.power.trials import TrialBatch, TrialConfig, TrialOutcomes, TrialRunner

MAX_EXPERIMENTS = 12
PILOT_TRIAL_COUNT, FINAL_TRIAL_COUNT = 40, 400
"""Pilot trials estimate the number of experiments, and final trials give the reported powers."""

type OutcomesByCount = dict[int, TrialOutcomes]


def estimate_pooled_power(
    runner: TrialRunner, layout: PowerLayout, between_sd: float, target_power: float
) -> OutcomesByCount:
    """Return outcomes by experiment count, from 2 to the first that reaches `target_power`."""

    def run_series(series: str, trial_count: int, counts: range) -> OutcomesByCount:
        function = partial(_simulate_pooled_successes, runner.config, between_sd, counts)
        request = TrialBatch(layout, series, range(trial_count))
        successes = runner.map_trials("Pooling experiments", function, [request], batch_size=4)[0]
        return dict(zip(counts, map(TrialOutcomes, np.array(successes).T), strict=True))

    def find_required_count(outcomes: OutcomesByCount) -> int:
        sufficient_counts = (count for count in outcomes if outcomes[count].power >= target_power)
        return next(sufficient_counts, MAX_EXPERIMENTS)

    pilot = run_series("rough repeats", PILOT_TRIAL_COUNT, range(2, MAX_EXPERIMENTS + 1))
    max_count = find_required_count(pilot) + 1
    final: OutcomesByCount = {}
    while (required_count := find_required_count(final)) not in final:
        counts = range(max(final, default=1) + 1, min(max_count, MAX_EXPERIMENTS) + 1)
        final |= run_series("repeats", FINAL_TRIAL_COUNT, counts)
        max_count += 3
    return {count: outcomes for count, outcomes in final.items() if count <= required_count}


def _simulate_pooled_successes(
    config: TrialConfig, between_sd: float, counts: range, batch: TrialBatch
) -> list[list[bool]]:
    """Return whether pooling the first k experiments succeeds, for each trial and k in `counts`."""
    settings, successes = config.settings, []
    for index in batch.indices:
        truth, rng = config.sample_truth(batch.series, index)
        blocks = []
        for experiment in range(counts[-1]):
            name, shift = f"{batch.series} {index}, {experiment}", rng.normal(0, between_sd)
            block = config.simulate_block(batch.layout, truth, rng, name, shift)
            blocks.append(attrs.evolve(block, experiment=str(experiment)))
        # All blocks have the same doses, so one fit of each serves every count.
        views = plan_repeats(blocks, settings.method, None).views
        block_tables = [analyze_and_measure(([block], views), settings) for block in blocks]
        trial_successes = []
        for count in counts:
            accumulators = {name: TableAccumulator() for name in block_tables[0]}
            for tables in block_tables[:count]:
                for name, accumulator in accumulators.items():
                    accumulator.add(tables[name])
            tables = {name: accumulator.get_columns() for name, accumulator in accumulators.items()}
            plan = plan_repeats(blocks[:count], settings.method, None)
            verdicts = with_repeats(tables, plan, settings)["pooled"].get("verdict", ())
            trial_successes.append(config.expected_verdict in list(verdicts))
        successes.append(trial_successes)
    return successes
