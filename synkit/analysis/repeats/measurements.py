"""The measurements of fitted blocks, grouped by repeat set and experiment."""

from collections import Counter
from collections.abc import Sequence

import attrs
import numpy as np

from synkit.analysis.repeats.measure import MeasurementLayout, count_quantities
from synkit.analysis.repeats.plan import Plan
from synkit.analysis.repeats.sets import RepeatSet, group_by_experiment
from synkit.analysis.repeats.shared_doses import SharedDoses, View
from synkit.analysis.repeats.variance import SufficientStatistics, compute_experiment_weights
from synkit.runtime.arrays import Columns, Floats
from synkit.runtime.wording import format_list


@attrs.frozen(eq=False)
class IncludedBlocks:
    """The blocks of a set that are pooled, as indices grouped by experiment."""

    repeat_set: RepeatSet
    experiments: list[list[int]]
    exclusions: dict[int, str]
    """The reason for each excluded block, by index."""

    reference: str

    @property
    def blocks(self) -> list[int]:
        return [index for experiment in self.experiments for index in experiment]


@attrs.frozen(eq=False)
class SetMeasurements:
    """A set's measurements at some shared doses."""

    members: IncludedBlocks
    shared: SharedDoses
    views: dict[int, View]
    values: Floats
    """Experiments × the quantities of a measurement."""

    errors: Floats
    stats: SufficientStatistics

    @property
    def layout(self) -> MeasurementLayout:
        return MeasurementLayout(len(self.shared.doses))

    @property
    def count(self) -> int:
        return len(self.values)


@attrs.define
class BlockMeasurements:
    """The measurements of every block. The rows of `summary` are in the order of the blocks."""

    plan: Plan
    summary: Columns
    _measured: Columns
    _originals: dict[int, int]
    _starts: dict[tuple[int, View], int]

    @classmethod
    def from_tables(
        cls, plan: Plan, summary: Columns, measured: Columns, copies: Sequence[list[int]]
    ) -> BlockMeasurements:
        starts, start = {}, 0
        for index, block in enumerate(plan.blocks if plan.views else ()):
            for view in plan.views[block.name] if summary["status"][index] == "ok" else ():
                starts[index, view] = start
                start += count_quantities(view)
        originals = {index: group[0] for group in copies for index in group}
        return cls(plan, summary, measured, originals, starts)

    def get_values(self, index: int, view: View) -> tuple[Floats, Floats]:
        """Return the values and standard errors of block `index` at `view`."""
        start = self._starts[index, view]
        rows = slice(start, start + count_quantities(view))
        return self._measured["value"][rows], self._measured["error"][rows]

    def select_blocks(
        self, repeat_set: RepeatSet, views: Sequence[View | None] | None = None
    ) -> IncludedBlocks:
        """Select the fitted blocks that are no copies, and share the doses and the reference."""
        kept: list[int] = []
        exclusions, seen_originals = {}, set()
        for position, index in enumerate(repeat_set.blocks):
            original = self._originals.get(index, index)
            if self.summary["status"][index] != "ok":
                exclusions[index] = "skipped"
            elif views is not None and views[position] is None:
                exclusions[index] = "no doses in common with the rest"
            elif original in seen_originals:
                exclusions[index] = "a copy of another"
            else:
                seen_originals.add(original)
                kept.append(index)
        references = [self.summary["reference"][index] for index in kept]
        reference = references[0] if kept else ""
        if len(set(references)) > 1:
            reference = Counter(references).most_common(1)[0][0]
            for index, block_reference in zip(kept, references, strict=True):
                if block_reference != reference:
                    exclusions[index] = (
                        f"judged against {block_reference}, and the rest against {reference}"
                    )
            kept = [index for index in kept if index not in exclusions]
        return IncludedBlocks(
            repeat_set, group_by_experiment(self.plan.blocks, kept), exclusions, reference
        )

    def measure_set(
        self, repeat_set: RepeatSet, shared: SharedDoses, views: Sequence[View | None]
    ) -> SetMeasurements | None:
        """Return None if no block is included. `views` has an item for each block of the set."""
        members = self.select_blocks(repeat_set, views)
        if not members.experiments:
            return None
        block_views = {
            index: view for index, view in zip(repeat_set.blocks, views, strict=True) if view
        }
        rows = [self._average_blocks(indices, block_views) for indices in members.experiments]
        values, errors = np.array([row[0] for row in rows]), np.array([row[1] for row in rows])
        weights = compute_experiment_weights(
            errors[:, MeasurementLayout(len(shared.doses)).mean_synergy]
        )
        return SetMeasurements(
            members,
            shared,
            block_views,
            values,
            errors,
            SufficientStatistics.from_values(values, errors, weights),
        )

    def _average_blocks(self, indices: list[int], views: dict[int, View]) -> tuple[Floats, Floats]:
        """Average the blocks of one experiment, which count as one measurement."""
        if len(indices) == 1:
            return self.get_values(indices[0], views[indices[0]])
        values, errors = np.array(
            [self.get_values(index, views[index]) for index in indices]
        ).swapaxes(0, 1)
        return values.mean(axis=0), np.linalg.norm(errors, axis=0) / len(indices)

    def are_copies(self, first: IncludedBlocks, second: IncludedBlocks) -> bool:
        originals = {self._originals.get(index, index) for index in first.blocks}
        return any(self._originals.get(index, index) in originals for index in second.blocks)

    def describe_exclusions(self, members: IncludedBlocks) -> list[str]:
        """Return a sentence for each reason for which a block was excluded."""
        names: dict[str, list[str]] = {}
        for index, reason in members.exclusions.items():
            names.setdefault(reason, []).append(f"'{self.plan.blocks[index].name}'")
        return [
            f"Left out ({reason}): {format_list(block_names)}."
            for reason, block_names in names.items()
        ]
