"""Targeted layouts, named "aimed" in results: wells are allocated where a synergy is expected.

Let truth t depart by δ_t(d) at the combination d, as a fraction of its peak, and let the n_d wells
at d have a common error with ρ times the variance of their independent error. The information on
the size of that departure is then

    I_t = 1 + Σ_d δ_t(d)² n_d / (1 + ρ n_d).

Wells are added greedily, each at the combination that most reduces the mean of 1 / I_t over the
truths: first where most truths depart, and then for the truths with the least information.
"""

from collections.abc import Mapping, Sequence
from typing import Self

import attrs
import numpy as np
from numpy.random import Generator

from synkit.analysis.regions import select_farthest_points
from synkit.runtime.arrays import Floats, Ints
from synkit.runtime.errors import InputError
from synkit.simulation.power.layouts import CandidateSet, PowerLayout
from synkit.simulation.power.truths import SHAPES, CurveAssumptions

RHO_BY_VARIANT = {"wide": 0.4, "narrow": 0.02}
"""A large ρ spreads the wells over many doses, which suits fine dilution steps. A small ρ
replicates the best few, which suits coarse steps. The search chooses a variant by simulation."""

MONOTHERAPY_FRACTION = 0.48
"""The fraction of treated wells that hold one drug. A departure is a difference between
combinations and monotherapy, and is estimated best with about half of the wells on each side."""

CONTROL_FRACTION, MIN_CONTROL_WELLS = 0.03, 2
MIN_COMBINATION_WELLS, MIN_MONOTHERAPY_WELLS = 4, 4
"""The fewest wells that locate a departure, and that fit one drug's curve."""

MAX_LOGIT_DISTANCE = 3.0
"""The largest |slope × log(dose / IC50)| of a candidate dose, which is 5% to 95% of the drug's
effect. The range is widened by `ic50_fold`."""

MAX_LEVEL_COUNT = 14
"""The limit on one drug's candidate doses. A longer list is thinned."""

TRUTH_COUNT = 200
"""The number of truths over which 1 / I_t is averaged."""


@attrs.frozen(eq=False, kw_only=True)
class TargetedAllocation:
    """The priority of each combination and monotherapy dose, which gives a layout of any size."""

    candidates: CandidateSet
    combination_wells: Mapping[str, Floats]
    """For each variant, doses of shape (wells, drugs) in the order of greedy selection."""

    peak_rms_departure: float
    """The maximum over combinations of the root mean square of δ over truths."""

    monotherapy: Sequence[tuple[Floats, Floats]]
    """For each drug, its doses of shape (levels, drugs), and the fraction of its wells at each."""

    @classmethod
    def from_assumptions(
        cls, curves: CurveAssumptions, candidates: CandidateSet, max_wells: int, rng: Generator
    ) -> Self:
        levels = [_select_levels(curves, candidates, *drug) for drug in enumerate(curves.slope)]
        if not len(grid := candidates.build_grid(levels)):
            raise InputError(
                "The study's [constraints] allow no combination near the IC50s. Relax them."
            )
        truths = [curves.sample_truth(SHAPES[i % len(SHAPES)], rng) for i in range(TRUTH_COUNT)]
        departures = [t.compute_additive(grid) - t.compute_response(grid) for t in truths]
        delta_squared = (np.array(departures) / curves.effect) ** 2
        monotherapy = []
        for drug_index, max_effect in enumerate(curves.max_effect):
            # A steep curve gets the dose range of slope 1: the analysis must observe its plateau.
            slope = min(curves.slope[drug_index], 1)
            drug_levels = _select_levels(curves, candidates, drug_index, slope)
            doses = candidates.build_monotherapy(drug_index, drug_levels)
            h = np.array([1 - truth.compute_additive(doses) for truth in truths]) / max_effect
            # With h the occupancy, h(1 − h) locates the curve. A weak drug needs its plateau too.
            weights = (h * (1 - h) + h * (1 - max_effect) / 4).mean(axis=0).clip(1e-9)
            monotherapy.append((doses, weights / weights.sum()))
        well_count = max(max_wells, MIN_COMBINATION_WELLS)
        return cls(
            candidates=candidates,
            combination_wells={
                variant: grid[_allocate_greedily(delta_squared, rho, well_count)]
                for variant, rho in RHO_BY_VARIANT.items()
            },
            peak_rms_departure=float(delta_squared.mean(axis=0).max() ** 0.5),
            monotherapy=monotherapy,
        )

    @property
    def min_well_count(self) -> int:
        plate = self.candidates.plate
        control_count = plate.controls if plate else MIN_CONTROL_WELLS
        return MIN_MONOTHERAPY_WELLS * len(self.monotherapy) + MIN_COMBINATION_WELLS + control_count

    def build_layout(self, variant: str, well_count: int) -> PowerLayout:
        """Build a layout of at most `well_count` wells, which must be >= `min_well_count`."""
        drug_count, plate = len(self.monotherapy), self.candidates.plate
        control_count = max(round(CONTROL_FRACTION * well_count), MIN_CONTROL_WELLS)
        if plate:
            # A last plate with no room beyond its controls is omitted.
            full_count, remainder = divmod(well_count, plate.capacity + plate.controls)
            well_count -= remainder if remainder <= plate.controls else 0
            control_count = plate.controls * (full_count + (remainder > plate.controls))
        treated_count = well_count - control_count
        wells_per_drug = round(MONOTHERAPY_FRACTION * treated_count / drug_count)
        wells_per_drug = max(wells_per_drug, MIN_MONOTHERAPY_WELLS)
        combination_count = max(treated_count - wells_per_drug * drug_count, MIN_COMBINATION_WELLS)
        rows = [self.combination_wells[variant][:combination_count]]
        rows.append(np.zeros((control_count, drug_count)))
        for doses, weights in self.monotherapy:
            rows.append(np.repeat(doses, _allocate_by_weight(wells_per_drug, weights), axis=0))
        return PowerLayout.from_wells(f"aimed, {variant}", np.vstack(rows), plate)


def _allocate_greedily(delta_squared: Floats, rho: float, well_count: int) -> list[int]:
    """Return the combination index of each successive well. δ² has shape (truths, combinations)."""
    information, n, indices = np.ones(len(delta_squared)), np.zeros(delta_squared.shape[1]), []
    for _ in range(well_count):
        gain = (n + 1) / (1 + rho * (n + 1)) - n / (1 + rho * n)
        indices.append(best_index := int(np.argmax(gain * (information**-2 @ delta_squared))))
        information += gain[best_index] * delta_squared[:, best_index]
        n[best_index] += 1
    return indices


def _select_levels(
    curves: CurveAssumptions, candidates: CandidateSet, drug_index: int, slope: float
) -> Ints:
    """Return the drug's levels near its IC50, in ascending order."""
    doses = candidates.listed_doses[drug_index]
    levels = candidates.find_monotherapy_levels(drug_index)
    distance = np.abs(np.log(doses[levels] / curves.ic50[drug_index]))
    near_count = np.count_nonzero(distance <= MAX_LOGIT_DISTANCE / slope + np.log(curves.ic50_fold))
    nearest = np.argsort(distance, kind="stable")[: max(near_count, MIN_MONOTHERAPY_WELLS)]
    levels = levels[np.sort(nearest)]
    if len(levels) > MAX_LEVEL_COUNT:
        levels = levels[select_farthest_points(np.log(doses[levels])[:, None], MAX_LEVEL_COUNT)]
    return np.sort(levels)


def _allocate_by_weight(well_count: int, weights: Floats) -> Ints:
    """Divide the wells by rounding cumulative `weights`, so that even a few span the doses."""
    counts = np.diff(np.rint(well_count * np.cumsum(weights)), prepend=0).astype(np.int64)
    while np.count_nonzero(counts) < min(MIN_MONOTHERAPY_WELLS, len(weights)):
        counts[counts.argmax()] -= 1
        counts[np.where(counts == 0, weights, -1).argmax()] += 1
    return counts
