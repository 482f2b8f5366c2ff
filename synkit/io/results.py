"""A study's results or pilot, as one block of its drugs."""

from collections.abc import Sequence
from typing import Unpack

import attrs
import numpy as np

from synkit.io.cells.sheets import Source
from synkit.io.cells.vocabulary import Role, heading
from synkit.io.columns.doses import match_drug
from synkit.io.doses import convert_to_unit
from synkit.io.options import Options, ReadoutOptions
from synkit.io.prepare import Prepared, prepare
from synkit.io.statement import describe_read_metadata
from synkit.io.table.codes import Labels
from synkit.io.table.source import CachedSource
from synkit.io.wells.read import Wells
from synkit.io.wells.readout import UNSETTLED
from synkit.models.block import Block
from synkit.runtime.arrays import Bools, Floats
from synkit.runtime.errors import BlockError, InputError, format_suggestion, warn

MAX_RANGE_GAP = 5
"""The factor by which all of a drug's doses may miss the study's range before a unit is needed."""


def read_results(
    source: Source | CachedSource,
    drugs: Sequence[str],
    *,
    units: Sequence[str] | None = None,
    listed_doses: Sequence[Sequence[float]] = (),
    need_direction: bool = True,
    **reading: Unpack[ReadoutOptions],
) -> Block:
    """All of a file's wells as one block of these drugs, from any layout that `analyze` reads.

    A drug that the file lacks has dose 0. Doses are converted to `units`, one for each drug,
    where the file gives units too. Without `need_direction`, an unclear direction is no error,
    and the scale's basis is then `UNSETTLED`. The block's `notes` say how the file was read.
    Doses with no unit must overlap each drug's `listed_doses`, if those are given.
    """
    options = Options(reading, tuple(drugs), need_direction)
    prepared = prepare(source, options)
    name, builder = prepared.table.source, prepared.builder
    if prepared.table.layout != "table" and builder.wells.drugs.names[1:] == ["drug1", "drug2"]:
        prepared.questions.append(
            f"{name}: the matrix does not name its drugs. Write them in its corner, the one down "
            f"the side first, as in '{drugs[0]} \\ {drugs[-1]}'."
        )
    prepared.raise_questions()
    wells, is_in_study = _recode_drugs(name, builder.wells, drugs)
    _check_one_sample(prepared, is_in_study)
    # Separate experiments have separate controls, as plates do.
    parts = [wells.experiment, wells.plate]
    treated_blocks = np.unique(wells.block.codes[wells.roles == Role.TREATED])
    if np.isin(treated_blocks, wells.block.codes[wells.roles == Role.CONTROL]).all():
        parts.insert(1, wells.block)
    plates = Labels.join(parts, len(wells.rows))
    is_raw = builder.readout.scale is None and not options.declines("plate")
    by_plate = builder.by_plate or (
        is_raw and len(np.unique(plates.codes)) > 1 and bool((wells.roles == Role.CONTROL).any())
    )
    builder = attrs.evolve(builder, wells=attrs.evolve(wells, plate=plates), by_plate=by_plate)
    try:
        block = builder.build(name, range(1, len(drugs) + 1), np.flatnonzero(is_in_study))
    except BlockError as error:
        raise InputError(f"{name}: {error}.") from None
    targets = [
        study_unit or file_unit
        for study_unit, file_unit in zip(units or block.units, block.units, strict=True)
    ]
    columns = zip(drugs, block.doses.T, block.units, targets, strict=True)
    doses = np.column_stack([convert_to_unit(name, *column) for column in columns])
    for index, listed in enumerate(listed_doses):
        if not block.units[index]:
            _check_dose_range(name, drugs[index], doses[:, index], np.array(listed), targets[index])
    statement = prepared.complete_statement([block.scale.basis])
    statement |= {"wells": len(doses), "missing": block.missing}
    scale = block.scale
    if builder.readout.reason == UNSETTLED:
        scale = attrs.evolve(scale, basis=UNSETTLED, provisional=True)
        statement |= {"direction": "not clear", "direction_from": "the readings"}
    notes = tuple(describe_read_metadata(statement))
    return attrs.evolve(block, doses=doses, units=tuple(targets), scale=scale, notes=notes)


def _check_dose_range(source: str, drug: str, doses: Floats, listed: Floats, unit: str) -> None:
    """Reject doses that lie outside the study's range, or match its series only in another unit."""
    doses, listed = np.unique(doses[doses > 0]), listed[listed > 0]
    if not len(doses) or not len(listed):
        return

    def is_listed(factor: float) -> bool:
        return bool(np.isclose(factor * doses[:, None], listed, 0.01, 0).any(axis=1).all())

    is_outside = doses[-1] < listed.min() / MAX_RANGE_GAP or doses[0] > listed.max() * MAX_RANGE_GAP
    if is_outside or (not is_listed(1) and (is_listed(1e3) or is_listed(1e-3))):
        raise InputError(
            f"{source}: the doses of {drug} have no unit and run from {doses[0]:g} to "
            f"{doses[-1]:g}, but the study's run from {listed.min():g} to {listed.max():g} {unit}. "
            f"Write their unit in the heading, as in '{drug} ({unit or 'uM'})'."
        )


def _recode_drugs(source: str, wells: Wells, drugs: Sequence[str]) -> tuple[Wells, Bools]:
    """The wells with the study's codes for drugs, and which of them hold no other drug."""
    names = ["", *drugs]
    matches = [
        match_drug(name, drugs) or _match_name_with_unit(name, drugs) for name in wells.drugs.names
    ]
    is_dosed = wells.doses > 0
    codes = np.array([names.index(match or "") for match in matches])[wells.drugs.codes]
    is_foreign = is_dosed & (codes == 0)
    if is_foreign.any():
        others = [wells.drugs.names[code] for code in np.unique(wells.drugs.codes[is_foreign])]
        location = f"{source}, row {wells.rows[is_foreign.any(axis=1)].min()}"
        if absent := [drug for drug in drugs if drug not in matches]:
            raise InputError(
                f"{location}: {others[0]!r} is not a drug of the study. Rename it or delete it. "
                + format_suggestion(others[0], absent)
            )
        count = np.count_nonzero(is_foreign.any(axis=1))
        warn(f"{location}: {count} wells were left out, as the study lacks {', '.join(others)}.")
    return attrs.evolve(wells, drugs=Labels(codes, names)), ~is_foreign.any(axis=1)


def _match_name_with_unit(name: str, drugs: Sequence[str]) -> str | None:
    """The drug whose own name was taken for a name and a unit, like "Radiation (Gy)"."""
    return next((drug for drug in drugs if name and heading(drug).stem == name), None)


def _check_one_sample(prepared: Prepared, is_in_study: Bools) -> None:
    wells, columns = prepared.builder.wells, prepared.columns
    for labels, label_columns in (
        (wells.sample, columns.sample),
        (wells.condition, columns.conditions),
    ):
        if len(codes := np.unique(labels.codes[is_in_study])) > 1:
            name = label_columns[0].name
            raise InputError(
                f"{prepared.table.source}: column {name!r} has both "
                f"{labels.names[codes[0]]!r} and {labels.names[codes[1]]!r}, which one model "
                f'cannot describe. Keep the rows of one, or give `ignore="{name}"`.'
            )
