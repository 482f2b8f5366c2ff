"""A block's wells grouped by dose, and checks that they can be analysed."""

import functools
from typing import Self

import attrs
import numpy as np

from synkit.models.block import Block
from synkit.models.doses import count_dosed_drugs, merge_dose_levels
from synkit.numerics.memoize import memoize_by_array
from synkit.runtime.arrays import Bools, Floats, Ints
from synkit.runtime.errors import BlockError

MAX_DRUGS = 30
MAX_DOSES = 50_000

_merge_levels_cached = memoize_by_array(merge_dose_levels)


@attrs.frozen(eq=False)
class DoseGroups:
    """Distinct doses, and the wells at each. Both are sorted, so a file's order has no effect."""

    doses: Floats
    """Shape (distinct doses, drugs)."""

    group: Ints
    """For each well, its row index in `doses`."""

    well: Ints
    """For each well, its index in the block."""

    counts: Floats = attrs.field(init=False)
    drugs_given: Ints = attrs.field(init=False)

    @counts.default
    def _count_wells(self) -> Floats:
        return np.bincount(self.group).astype(float)

    @drugs_given.default
    def _count_drugs(self) -> Ints:
        return count_dosed_drugs(self.doses)

    @classmethod
    def of(cls, block: Block) -> Self:
        """Group a block's wells. Doses that differ only by rounding are one level.

        :param block: The block.
        """
        levels = _merge_levels_cached(block.doses)
        order = np.lexsort([block.response * np.sign(block.scale.span), *levels.T[::-1]])
        doses = levels[order]
        is_group_start = np.concatenate([[True], (doses[1:] != doses[:-1]).any(axis=1)])
        return cls(doses[is_group_start], np.cumsum(is_group_start) - 1, order)

    @functools.cached_property
    def combined(self) -> Bools:
        """The mask of the rows of `doses` that hold two or more drugs."""
        return self.drugs_given > 1

    @functools.cached_property
    def doses_alone(self) -> Ints:
        """The number of monotherapy doses of each drug."""
        return np.asarray((self.doses[self.drugs_given == 1] > 0).sum(axis=0))

    def mean(self, per_well: Floats) -> Floats:
        """Average `per_well` over the wells of each dose.

        :param per_well: A value for each well, in the order of `well`.
        """
        return np.bincount(self.group, per_well) / self.counts

    def subset(self, keep: Bools) -> DoseGroups:
        """Select some of the doses, with their wells.

        :param keep: For each row of `doses`, whether to keep it.
        """
        well_mask = keep[self.group]
        new_group = (np.cumsum(keep) - 1)[self.group[well_mask]]
        return DoseGroups(self.doses[keep], new_group, self.well[well_mask])

    def without_copies(self, block: Block) -> DoseGroups:
        """Drop duplicates: where each reading of a dose occurs a multiple of k times, keep 1 in k.

        :param block: The block that was grouped.
        """
        response = block.response[self.well]
        is_group_start = np.diff(self.group, prepend=-1) > 0
        tie_starts = np.flatnonzero(is_group_start | (np.diff(response, prepend=np.nan) != 0))
        if len(tie_starts) == len(response):
            return self
        tie_sizes = np.diff(tie_starts, append=len(response))
        copy_counts = np.gcd.reduceat(tie_sizes, np.flatnonzero(is_group_start[tie_starts]))
        index_in_group = np.arange(len(response)) - np.flatnonzero(is_group_start)[self.group]
        well_mask = index_in_group % copy_counts[self.group] == 0
        return DoseGroups(self.doses, self.group[well_mask], self.well[well_mask])


def require_combinations(block: Block, groups: DoseGroups) -> None:
    """Raise `BlockError` if no method could analyse the block."""
    if len(block.drugs) > MAX_DRUGS or len(groups.doses) > MAX_DOSES:
        raise BlockError(
            f"it has {len(block.drugs)} drugs and {len(groups.doses):,} distinct doses, and the "
            f"limits are {MAX_DRUGS} and {MAX_DOSES:,}. Split it with `block`"
        )
    if not groups.combined.any():
        raise BlockError("no well holds two drugs at once, so there is no combination to judge")
    if np.ptp(block.response) == 0:
        raise BlockError("every well has the same reading. Check the response column")


def require_curves(block: Block, groups: DoseGroups) -> None:
    """Raise `BlockError` if a drug has too few monotherapy doses for a curve."""
    require_single_drugs(block, groups, 2)


def require_single_drugs(block: Block, groups: DoseGroups, min_dose_count: int) -> None:
    """Raise `BlockError` if a drug has fewer than `min_dose_count` monotherapy doses."""
    dose_counts = groups.doses_alone
    if not dose_counts.any():
        raise BlockError(
            "it has no single-drug wells, so no additive reference exists. "
            "Add each drug alone, at two or more doses"
        )
    for drug, count in zip(block.drugs, dose_counts, strict=True):
        if count < min_dose_count:
            raise BlockError(
                f"{drug} was tested alone at {'only one dose' if count else 'no dose'}, so it has "
                "no curve and no additive reference exists. Add single-drug wells at two or more"
            )
