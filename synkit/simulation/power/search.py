"""The search for the layout with the fewest wells that reaches a target power.

Screening trials estimate the size that a targeted layout needs, and the best variant at that size.
The standard layouts are screened at that size, and again at their own estimated size. The best of
many noisy estimates is biased upwards, so no layout is chosen on screening trials. The smallest
that appears to reach the target gets final trials, on independent truths, whose estimate replaces
the first. If it fails, the next is tested; if it passes by a wide margin, a smaller one.
"""

import math
from collections.abc import Sequence

import attrs
import numpy as np
from scipy.special import ndtri

from synkit.numerics.distributions import compute_normal_critical_value
from synkit.simulation.power.allocation import RHO_BY_VARIANT, TargetedAllocation
from synkit.simulation.power.layouts import PowerLayout, build_standard_layouts
from synkit.simulation.power.trials import TrialBatch, TrialOutcomes, TrialRunner

PILOT_TRIAL_COUNT, SCREENING_TRIAL_COUNT, FINAL_TRIAL_COUNT = 80, 160, 800
"""At a power of 80%, these give standard errors of 4.5, 3.2 and 1.4 points."""

STAGE_TRIAL_COUNT = 200
"""Final trials stop for futility after a stage of this many, if power + SE is below the target."""

SLOPE_PRIOR_MEAN, SLOPE_PRIOR_SD = 0.8, 0.25
"""The normal prior of b in Φ⁻¹(power) = a + b log(wells). A z-test has b = 1.4 near a power of
80%, and heterogeneous truths flatten the curve."""

PROBIT_MARGIN = 0.05
"""The margin added to Φ⁻¹(target power) in choosing a size, until some layout has passed."""


@attrs.frozen(eq=False)
class Evaluation:
    """A layout and the outcomes of its screening trials, or of its final trials."""

    layout: PowerLayout
    outcomes: TrialOutcomes = attrs.field(factory=TrialOutcomes)
    is_final: bool = False


def run_final_trials(runner: TrialRunner, layout: PowerLayout, min_power: float = 0) -> Evaluation:
    """Run the trials on which a reported power rests, stopping early if it is below `min_power`."""
    outcomes, label = TrialOutcomes(), f"Testing {layout.well_count:,} wells"
    stage_size = STAGE_TRIAL_COUNT if min_power else FINAL_TRIAL_COUNT
    for start in range(0, FINAL_TRIAL_COUNT, stage_size):
        request = TrialBatch(layout, "final", range(start, start + stage_size))
        outcomes += runner.run_trials(label, [request])[0]
        if outcomes.power + outcomes.standard_error < min_power:
            break
    return Evaluation(layout, outcomes, is_final=True)


@attrs.define
class LayoutSearch:
    """The state of a search. A size sequence lists one variant's layouts by ascending size."""

    runner: TrialRunner
    allocation: TargetedAllocation
    target_power: float
    max_wells: int
    evaluations: dict[bytes, Evaluation] = attrs.field(factory=dict)
    """By `PowerLayout.key`."""

    def find_layout(self) -> Evaluation:
        """Return the smallest layout that reaches the target or, if none, the most powerful."""
        sequences = [self._build_size_sequence(variant) for variant in RHO_BY_VARIANT]
        size_index = self._estimate_initial_size_index(sequences[0])
        for _ in range(2):
            self._screen_layouts([sequences[0][size_index]], PILOT_TRIAL_COUNT)
            size_index = self._estimate_size_index(sequences[0])
        variants = [sequence[min(size_index, len(sequence) - 1)] for sequence in sequences]
        self._screen_layouts(variants, SCREENING_TRIAL_COUNT + PILOT_TRIAL_COUNT)
        powers = [self.evaluations[layout.key].outcomes.power for layout in variants]
        sequence = sequences[np.argmax(powers)]
        self._screen_standard_layouts(sequence[self._estimate_size_index(sequence)].well_count)

        while layout := self._select_next_layout(sequence):
            self.evaluations[layout.key] = run_final_trials(self.runner, layout, self.target_power)
            if self._incumbent is self.evaluations[layout.key]:
                # Smaller layouts are taken from the variant that has passed.
                matches = (seq for seq in sequences if layout.key in {item.key for item in seq})
                sequence = next(matches, sequence)
        if self._incumbent:
            return self._incumbent
        allowed = [e for e in self.evaluations.values() if e.layout.well_count <= self.max_wells]
        best = max(allowed, key=lambda e: e.outcomes.power - e.outcomes.standard_error)
        if len(best.outcomes) < FINAL_TRIAL_COUNT:
            self.evaluations[best.layout.key] = run_final_trials(self.runner, best.layout)
        return self.evaluations[best.layout.key]

    @property
    def _passing(self) -> list[Evaluation]:
        """The evaluations, screening or final, whose power reaches the target."""
        results = self.evaluations.values()
        return [result for result in results if result.outcomes.power >= self.target_power]

    @property
    def _incumbent(self) -> Evaluation | None:
        """The smallest layout that has passed its final trials."""
        final = [result for result in self._passing if result.is_final]
        return min(final, key=lambda e: (e.layout.well_count, -e.outcomes.power), default=None)

    def _build_size_sequence(self, variant: str) -> list[PowerLayout]:
        """Build targeted layouts in steps of about 10%, up to `max_wells`."""
        sizes, size = [], 4 * math.ceil(self.allocation.min_well_count / 4)
        while size < self.max_wells:
            sizes.append(size)
            size += max(4, 2 ** (size.bit_length() - 4))
        layouts = [self.allocation.build_layout(variant, size) for size in [*sizes, self.max_wells]]
        return list({layout.well_count: layout for layout in layouts}.values())

    def _estimate_initial_size_index(self, sequence: Sequence[PowerLayout]) -> int:
        """Size a two-sample z-test for a difference of half the expected departure."""
        config = self.runner.config
        z = ndtri(self.target_power) + compute_normal_critical_value(config.settings.level)
        difference = config.assumptions.effect * max(self.allocation.peak_rms_departure, 0.01) / 2
        well_count = (2 * z * config.sd / difference) ** 2
        return int(np.argmin([abs(layout.well_count - well_count) for layout in sequence]))

    def _screen_layouts(self, layouts: Sequence[PowerLayout], trial_count: int) -> None:
        """Extend each layout's screening trials to `trial_count`."""
        requests = []
        for key, layout in {layout.key: layout for layout in reversed(layouts)}.items():
            done_count = len(self.evaluations.setdefault(key, Evaluation(layout)).outcomes)
            if done_count < trial_count:
                requests.append(TrialBatch(layout, "rough", range(done_count, trial_count)))
        results = self.runner.run_trials("Searching", requests)
        for request, outcomes in zip(requests, results, strict=True):
            previous = self.evaluations[key := request.layout.key]
            self.evaluations[key] = Evaluation(previous.layout, previous.outcomes + outcomes)

    def _screen_standard_layouts(self, well_count: int) -> None:
        """Screen each standard layout at about `well_count` wells, then at its estimated size."""
        candidates = self.allocation.candidates
        designs = build_standard_layouts(self.runner.config.assumptions.ic50, candidates)

        def build_replicated(name: str, replicates: float) -> PowerLayout:
            doses = designs[name]
            count = max(min(round(replicates), self.max_wells // len(doses)), 1)
            return PowerLayout.from_wells(name, np.repeat(doses, count, axis=0), candidates.plate)

        initial = [build_replicated(name, well_count / len(designs[name])) for name in designs]
        self._screen_layouts(initial, SCREENING_TRIAL_COUNT)
        resized = []
        for layout in initial:
            replicates, evaluation = layout.mean_replicates, self.evaluations[layout.key]
            if evaluation.outcomes.power >= self.target_power:
                resized.append(build_replicated(layout.name, replicates - 1))
            else:
                required = replicates * self._estimate_well_count([evaluation]) / layout.well_count
                resized.append(build_replicated(layout.name, max(required, replicates + 1)))
        self._screen_layouts(resized, SCREENING_TRIAL_COUNT)

    def _estimate_well_count(self, evaluations: Sequence[Evaluation]) -> float:
        """Fit Φ⁻¹(power) = a + b log(wells) by weighted least squares, and solve for the target."""
        x = np.log([evaluation.layout.well_count for evaluation in evaluations])
        n, p = np.array([(len(e.outcomes), e.outcomes.smoothed_power) for e in evaluations]).T
        y = ndtri(p)
        weights = n * np.exp(-(y**2)) / (2 * np.pi * p * (1 - p))  # 1 / Var(y), by the delta method
        x_mean, y_mean = np.average(x, weights=weights), np.average(y, weights=weights)
        contrast, prior_precision = weights * (x - x_mean), SLOPE_PRIOR_SD**-2
        b = (contrast @ y + SLOPE_PRIOR_MEAN * prior_precision) / (contrast @ x + prior_precision)
        y_target = ndtri(self.target_power) + (0 if self._incumbent else PROBIT_MARGIN)
        return float(np.exp(x_mean + (y_target - y_mean) / max(b, SLOPE_PRIOR_SD)))

    def _estimate_size_index(self, sequence: Sequence[PowerLayout]) -> int:
        """Index the first layout predicted to pass, from complete final trials if there are any."""
        evaluated = [result for layout in sequence if (result := self.evaluations.get(layout.key))]
        complete = [result for result in evaluated if len(result.outcomes) == FINAL_TRIAL_COUNT]
        well_count = self._estimate_well_count(complete or evaluated)
        return min(sum(layout.well_count < well_count for layout in sequence), len(sequence) - 1)

    def _select_next_layout(self, sequence: Sequence[PowerLayout]) -> PowerLayout | None:
        """Return the smallest untested layout that may pass, if smaller than the incumbent."""
        max_wells = self._incumbent.layout.well_count - 1 if self._incumbent else self.max_wells
        layouts = [result.layout for result in self._passing]
        layouts += sequence[self._estimate_size_index(sequence) :]
        tested_keys = {key for key, result in self.evaluations.items() if result.is_final}
        layouts = [layout for layout in layouts if layout.well_count <= max_wells]
        layouts = [layout for layout in layouts if layout.key not in tested_keys]
        return min(layouts, key=lambda layout: layout.well_count, default=None)
