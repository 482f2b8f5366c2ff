"""The doses at which several blocks can be compared.

These are the combinations that any of them tested, and that lie within the range of all. Each
block's fitted surface is evaluated there, so none is extrapolated.
"""

from collections import Counter
from collections.abc import Sequence

import attrs
import numpy as np

from synkit.analysis.regions import build_regions
from synkit.models.block import Block
from synkit.models.doses import MAX_LEVEL_WIDTHS, is_combination, merge_dose_levels
from synkit.models.units import convert_doses
from synkit.plugin.fit import Regions
from synkit.runtime.arrays import Bools, Floats


@attrs.frozen(eq=False)
class View:
    """Shared doses, in one block's units and order of drugs."""

    doses: Floats
    regions: Regions
    is_tested_design: bool
    """Whether they are just the combinations that the block tested."""


@attrs.frozen(eq=False)
class SharedDoses:
    doses: Floats
    units: tuple[str, ...]
    regions: Regions
    views: list[View | None]
    """One for each of the blocks. One that shares no doses with the rest has None."""


@attrs.frozen(eq=False)
class _Design:
    """A block's distinct combinations, with the drugs in the set's order."""

    doses: Floats
    units: tuple[str, ...]
    order: tuple[int, ...]
    """Each drug's column in the block."""


@attrs.define
class DoseMatcher:
    """Finds shared doses, and caches them, since a screen repeats a few designs many times."""

    _designs: dict[object, _Design] = attrs.field(factory=dict)
    _shared: dict[tuple[_Design, ...], SharedDoses] = attrs.field(factory=dict)
    _views: dict[object, View] = attrs.field(factory=dict)
    _regions: dict[object, Regions] = attrs.field(factory=dict)

    def match(self, blocks: Sequence[Block], drugs: Sequence[str]) -> SharedDoses:
        designs = tuple(self._get_design(block, drugs) for block in blocks)
        if designs not in self._shared:
            self._shared[designs] = self._match(designs)
        return self._shared[designs]

    def _get_design(self, block: Block, drugs: Sequence[str]) -> _Design:
        order = tuple(map(block.drugs.index, drugs))
        key = block.doses.tobytes(), block.units, order
        if key not in self._designs:
            levels = merge_dose_levels(block.doses)[:, order]
            units = tuple(block.units[column] for column in order)
            self._designs[key] = _Design(
                _sort_distinct_rows(levels[is_combination(levels)]), units, order
            )
        return self._designs[key]

    def _match(self, designs: tuple[_Design, ...]) -> SharedDoses:
        block_counts = Counter(designs)
        units = Counter(design.units for design in designs).most_common(1)[0][0]
        tested = {
            design: doses
            for design in block_counts
            if (doses := _convert_units(design.doses, design.units, units)) is not None
        }
        doses, kept = next(iter(tested.values())), list(tested)
        if len(tested) > 1:
            doses = _sort_distinct_rows(merge_dose_levels(np.vstack(list(tested.values()))))
            covers = np.array(
                [_is_within_range(doses, design_doses) for design_doses in tested.values()]
            )
            is_selected = _select_designs(
                covers, np.array([block_counts[design] for design in tested])
            )
            doses = doses[covers[is_selected].all(axis=0)]
            kept = [design for design, is_kept in zip(tested, is_selected, strict=True) if is_kept]
        regions = self._get_regions(doses)
        views = {design: self._get_view(design, doses, units, regions) for design in kept}
        return SharedDoses(doses, units, regions, [views.get(design) for design in designs])

    def _get_regions(self, doses: Floats) -> Regions:
        """Regions depend on the pattern of dilution, and not on the top doses."""
        pattern = doses / doses.max(axis=0, initial=0).clip(1e-300)
        key = pattern.shape, pattern.astype(np.float32).tobytes()
        if key not in self._regions:
            # Over repeats, each dose has several wells, and so may be a region by itself.
            self._regions[key] = build_regions(pattern, np.full(len(doses), 2))
        return self._regions[key]

    def _get_view(
        self, design: _Design, doses: Floats, units: tuple[str, ...], regions: Regions
    ) -> View:
        """Return one object for each design and doses, so that a block is evaluated only once."""
        key = design, doses.tobytes(), units
        if key not in self._views:
            block_doses = _convert_units(doses, units, design.units)
            assert block_doses is not None  # the design was converted the other way
            is_tested_design = block_doses.shape == design.doses.shape and (
                block_doses is design.doses
                or np.allclose(block_doses, design.doses, MAX_LEVEL_WIDTHS[-1], 0)
            )
            block_doses = design.doses if is_tested_design else block_doses
            self._views[key] = View(
                block_doses[:, np.argsort(design.order)], regions, is_tested_design
            )
        return self._views[key]


def _sort_distinct_rows(doses: Floats) -> Floats:
    ordered = doses[np.lexsort(doses.T[::-1])]
    is_first = np.ones(len(ordered), dtype=bool)
    is_first[1:] = (ordered[1:] != ordered[:-1]).any(axis=1)
    return ordered[is_first]


def _convert_units(doses: Floats, units: Sequence[str], targets: Sequence[str]) -> Floats | None:
    if units == targets:
        return doses
    columns = [convert_doses(*arguments) for arguments in zip(doses.T, units, targets, strict=True)]
    converted = [column for column in columns if column is not None]
    return np.column_stack(converted) if len(converted) == len(columns) else None


def _is_within_range(doses: Floats, tested: Floats) -> Bools:
    """Mark the `doses` within the range of the `tested` combinations of the same drugs."""
    tolerance = np.exp(MAX_LEVEL_WIDTHS[-1])
    within = np.zeros(len(doses), dtype=bool)
    for is_dosed in np.unique(tested > 0, axis=0):
        same_drugs = tested[((tested > 0) == is_dosed).all(axis=1)]
        low, top = same_drugs.min(axis=0) / tolerance, same_drugs.max(axis=0) * tolerance
        within |= ((doses >= low) & (doses <= top)).all(axis=1)
    return within


def _select_designs(covers: Bools, block_counts: Floats) -> Bools:
    """Mark the designs to keep: the most blocks that share a dose, and then the most doses."""
    choices, dose_counts = np.unique(covers.T, axis=0, return_counts=True)
    return np.asarray(choices[np.lexsort([dose_counts, choices @ block_counts])[-1]])
