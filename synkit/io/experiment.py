"""Reading a lab's file as blocks."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Unpack, overload

import attrs
import numpy as np
import pandas as pd

from synkit.io.blocks.builder import BlockBuilder
from synkit.io.blocks.grouping import (
    CONTROL,
    Grouping,
    WellGroup,
    group_wells,
    name_blocks,
    separate_shams,
)
from synkit.io.blocks.scaling import EMPTY
from synkit.io.cells.sheets import Source
from synkit.io.cells.vocabulary import Role
from synkit.io.columns.pool import of_kind
from synkit.io.options import Options, ReadingOptions, expand_reading_options
from synkit.io.prepare import Prepared, prepare
from synkit.io.spec import ImportSpec
from synkit.io.statement import describe_read_metadata
from synkit.io.table.codes import Labels, combine
from synkit.io.wells.accounting import tabulate_exclusions
from synkit.io.wells.evidence import OFF_SCALE
from synkit.io.wells.read import Wells
from synkit.models.block import Block
from synkit.runtime.errors import BlockError, InputError, warn
from synkit.runtime.wording import format_count


@attrs.frozen
class Skipped:
    """Wells that make no block, and why."""

    name: str
    drugs: tuple[str, ...]
    sample: str
    reason: str


@attrs.frozen(eq=False, repr=False)
class Blocks(Sequence[Block]):
    """A file's blocks, each built when it is asked for. A slice is a plain list."""

    names: tuple[str, ...]
    _groups: list[WellGroup]
    _grouping: Grouping
    _builder: BlockBuilder

    def __len__(self) -> int:
        return len(self.names)

    @overload
    def __getitem__(self, index: int) -> Block: ...
    @overload
    def __getitem__(self, index: slice) -> list[Block]: ...
    def __getitem__(self, index: int | slice) -> Block | list[Block]:
        if isinstance(index, slice):
            return [self[i] for i in range(len(self))[index]]
        group = self._groups[index]
        block = self._builder.build(self.names[index], group.drugs, self._grouping.wells(group))
        if group.has_opposite:
            labels = filter(None, [block.experiment, f"{block.drugs[0]} first"])
            return attrs.evolve(block, experiment=", ".join(labels))
        return block

    def __repr__(self) -> str:
        return f"<{len(self)} blocks>"


@attrs.frozen(eq=False)
class Experiment:
    """A file as it was read. `analyze` accepts it in place of the file."""

    blocks: Blocks
    """A sequence, with one block for each set of drugs in each sample."""

    skipped: tuple[Skipped, ...]
    """The wells that make no block, each group with its `name` and `reason`."""

    statement: dict[str, Any]
    """How the file was read, in plain values that JSON can hold."""

    inputs: tuple[Path, ...]
    """The files that were read."""

    import_spec: ImportSpec
    """The choices by which the file was read. The keyword `import_spec` applies them to another."""

    plate_quality: pd.DataFrame
    """One row per plate: its controls' count, mean and CV, Z′, status and the reason for that."""

    excluded_wells: pd.DataFrame
    """One row per reading that no block uses: its plate, well, row and the reason."""

    @property
    def source(self) -> str:
        """What messages call the file."""
        return str(self.statement["source"])

    @property
    def missing(self) -> int:
        """Wells with no reading. One that several blocks share is counted once."""
        return int(self.statement["missing"])

    def describe(self) -> list[str]:
        """The statement as lines of text."""
        return describe_read_metadata(self.statement)

    def __str__(self) -> str:
        skipped = f", and {len(self.skipped):,} skipped" if self.skipped else ""
        return "\n".join(
            [f"{self.source}: {format_count(len(self.blocks), 'block')}{skipped}", *self.describe()]
        )


@expand_reading_options
def read_experiment(data: Source, **reading: Unpack[ReadingOptions]) -> Experiment:
    """Read a file in any known layout. The keywords override what is recognised.

    Neither the blocks, their order nor the order of their wells depends on the order of rows.

    :param data: A file or a DataFrame.
    """
    return build_experiment(prepare(data, Options(reading)))


def build_experiment(prepared: Prepared) -> Experiment:
    """Sort the wells into blocks, unless a question is open."""
    prepared.raise_questions()
    source = prepared.table.source
    if len(prepared.columns.doses) < 2:
        raise InputError(
            f"{source} has one column of doses, so it holds no combination. "
            "If it has more, name them with `doses`."
        )
    wells = separate_shams(prepared.builder.wells)
    builder = attrs.evolve(prepared.builder, wells=wells)
    grouping = group_wells(wells)
    _order_drugs(wells, grouping)
    if control_groups := [group for group in grouping.unused if not group.drugs]:
        row = min(wells.rows[grouping.wells(group)].min() for group in control_groups)
        warn(f"{source}, row {row}: no block shares a plate and sample with these controls.")
    monotherapy_groups, unused_count = _split_unused_groups(wells, grouping)
    groups = grouping.blocks + monotherapy_groups
    drug_names = [[wells.drugs.names[drug] for drug in group.drugs] for group in groups]
    columns, table = prepared.columns, prepared.table
    names = name_blocks(
        wells,
        groups,
        drug_names,
        by_experiment=bool(of_kind(columns.experiment, "experiment") or table.sheets),
        # Identifiers alone say too little if they are generated, or if the label is unexpected.
        shows_condition=any(
            table.layout != "table" or not column.heading.kind
            for column in columns.conditions
            if column is not table.sheet_column
        ),
    )

    reasons = dict.fromkeys(
        range(len(grouping.blocks), len(groups)), "no well holds two or more drugs"
    )
    scales = set()
    for index in _select_blocks_to_check(builder, grouping):
        try:
            members = grouping.wells(groups[index])
            scales.add(builder.build(names[index], groups[index].drugs, members).scale.basis)
        except BlockError as error:
            reasons[index] = str(error)
    valid_indices = [index for index in range(len(groups)) if index not in reasons]
    blocks = Blocks(
        tuple(names[i] for i in valid_indices),
        [groups[i] for i in valid_indices],
        grouping,
        builder,
    )
    skipped = tuple(
        Skipped(names[i], tuple(drug_names[i]), wells.sample.at(groups[i].example), reason)
        for i, reason in sorted(reasons.items())
    )
    skip_reasons = {groups[index]: reason for index, reason in reasons.items()}
    unblocked = _list_unblocked_wells(wells, grouping, skip_reasons)
    excluded_wells = pd.concat([prepared.excluded_wells, unblocked])
    return Experiment(
        blocks,
        skipped,
        prepared.complete_statement(scales, unused_count),
        prepared.inputs,
        prepared.spec,
        prepared.plate_quality,
        excluded_wells.sort_values("row", kind="stable", ignore_index=True),
    )


def _list_unblocked_wells(
    wells: Wells, grouping: Grouping, skip_reasons: dict[WellGroup, str]
) -> pd.DataFrame:
    """List the readings that belong to no block, or only to skipped ones."""
    is_run_used = np.zeros(len(grouping.holds), dtype=bool)
    shared_runs: dict[int, list[int]] = {}
    for group in grouping.blocks:
        if group not in skip_reasons:
            is_run_used[group.own.start : group.own.stop] = True
            shared_runs |= {id(runs): runs for runs in group.shared}
    is_run_used[[run for runs in shared_runs.values() for run in runs]] = True
    is_unused = np.empty(len(wells.rows), dtype=bool)
    is_unused[grouping.order] = np.repeat(~is_run_used, np.diff(grouping.edges))
    reason_codes = np.ones(len(is_unused), dtype=np.int32)
    for code, group in enumerate(skip_reasons, 2):
        reason_codes[grouping.wells(group)] = code
    names = ["", "no block shares its plate, sample and experiment", *skip_reasons.values()]
    return tabulate_exclusions(wells, Labels(reason_codes * is_unused, names))


def _split_unused_groups(wells: Wells, grouping: Grouping) -> tuple[list[WellGroup], int]:
    """Return the monotherapy groups to list as skipped, and the well count of the rest.

    A screen may test its drugs alone in many experiments that combine others. To list each would
    bury the blocks, so a drug is listed once for a sample, and only if it is not combined there.
    """
    groups = [group for group in grouping.unused if group.drugs]
    samples = wells.sample.codes
    blocks = grouping.blocks if groups else []
    listed_drugs = {(int(samples[block.example]), drug) for block in blocks for drug in block.drugs}
    monotherapy_groups, unused_count = [], 0
    for group in groups:
        sample_drugs = {(int(samples[group.example]), drug) for drug in group.drugs}
        if sample_drugs <= listed_drugs and len(sample_drugs) == 1 and not group.identifier:
            unused_count += len(grouping.wells(group))
        else:
            monotherapy_groups.append(group)
        listed_drugs |= sample_drugs
    return monotherapy_groups, unused_count


def _order_drugs(wells: Wells, grouping: Grouping) -> None:
    """Put each block's drugs in the order in which most of its rows name them."""
    if not wells.named or not grouping.blocks:
        return
    codes = wells.drugs.codes[grouping.order]
    starts = np.array([grouping.edges[group.own.start] for group in grouping.blocks])
    stops = np.array([grouping.edges[group.own.stop] for group in grouping.blocks])
    changes = np.concatenate([[0], np.cumsum((codes[1:] != codes[:-1]).any(axis=1))])
    is_uniform = (changes[starts] == changes[stops - 1]).tolist()
    for i, (group, first) in enumerate(zip(grouping.blocks, codes[starts].tolist(), strict=True)):
        if is_uniform[i]:
            group.drugs = tuple(filter(None, first))
        else:
            group_codes = codes[starts[i] : stops[i]]
            group.drugs = tuple(
                sorted(group.drugs, key=lambda d: np.nonzero(group_codes == d)[1].sum())
            )


def _select_blocks_to_check(builder: BlockBuilder, grouping: Grouping) -> Iterator[int]:
    """Yield the index of one ordinary block, and of each that may fail or have another scale.

    Building only these keeps a large screen fast to open.
    """
    wells = builder.wells
    is_control = wells.roles == Role.CONTROL
    is_suspect = np.isnan(wells.response)
    if wells.positives is not None or wells.starts is not None:
        is_suspect[:] = True
    if builder.readout.divisible:
        keys = [*wells.contexts(), wells.plate.codes] if builder.by_plate else wells.contexts()
        context = combine(keys)[0]
        max_responses = np.zeros(context.max() + 1)
        np.fmax.at(max_responses, context, wells.response)
        is_suspect |= is_control & (wells.response <= EMPTY * max_responses[context])
    if (scale := builder.readout.scale) and scale.no_effect and not builder.by_plate:
        is_suspect |= is_control & (np.abs(wells.response / scale.no_effect - 1) > OFF_SCALE)
    if len(wells.units.names) > 2:
        is_dosed = wells.doses > 0
        pairs = np.unique(
            wells.drugs.codes[is_dosed] * np.int64(2**32) + wells.units.codes[is_dosed]
        )
        has_mixed_units = np.bincount(pairs >> 32, minlength=len(wells.drugs.names)) > 1
        is_suspect |= (has_mixed_units[wells.drugs.codes] & is_dosed).any(axis=1)
    is_run_suspect = np.logical_or.reduceat(
        is_suspect[grouping.order], grouping.edges[:-1]
    ).tolist()
    has_sample = False
    for index, group in enumerate(grouping.blocks):
        runs = list(group.runs())
        plates = {grouping.plates[run] for run in runs}
        plates_with_controls = {
            grouping.plates[run] for run in runs if grouping.holds[run] == CONTROL
        }
        if plates != plates_with_controls or any(is_run_suspect[run] for run in runs):
            yield index
        elif not has_sample:
            has_sample = True
            yield index
