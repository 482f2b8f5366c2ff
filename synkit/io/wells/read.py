"""A table's wells as arrays: the drugs, doses, reading and position of each."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from synkit.io.cells import numbers
from synkit.io.cells.sheets import FRAME
from synkit.io.cells.text import cell_text, fold, key
from synkit.io.cells.vocabulary import Role, heading, role_of, split_repeat_label
from synkit.io.columns.recognise import ColumnUses
from synkit.io.options import LOGARITHM_BASES
from synkit.io.table.codes import Codes, Labels
from synkit.io.table.model import Column, DataTable
from synkit.models.addresses import PLATE_SHAPES, parse_row_labels, parse_well_addresses
from synkit.models.doses import count_dosed_drugs, is_combination
from synkit.runtime.arrays import Bools, Floats, Ints
from synkit.runtime.errors import InputError


@attrs.frozen(eq=False, kw_only=True)
class Wells:
    """Doses, drugs and units are wells × dose columns. The empty drug is no drug."""

    doses: Floats
    drugs: Labels
    units: Labels
    named: bool
    """Whether each row names its drugs, rather than each dose column."""

    by_identifier: bool
    """Whether blocks with different identifiers may differ in ways that the file does not name."""

    response: Floats
    """NaN where the reading is missing."""

    roles: Codes
    rows: Ints
    row_indices: Codes
    """Each well's index in the table, where `rows` has its row number in the file."""

    exclusions: Labels
    """The reason for which a well was given the role UNUSED, if the file did not give it that."""

    block: Labels
    sample: Labels
    condition: Labels
    experiment: Labels
    plate: Labels
    positions: Codes | None = None
    totals: Floats | None = None
    positives: Floats | None = None
    """For a signal that rises, the mean of the positive controls that go with each well."""

    starts: Floats | None = None
    """For growth rates, the signal at time 0 that goes with each well."""

    def exclude(self, is_excluded: Bools, reason: str) -> Wells:
        return attrs.evolve(
            self,
            roles=np.where(is_excluded, Role.UNUSED, self.roles),
            exclusions=self.exclusions.fill(is_excluded, reason),
        )

    def read_as(self, role: int) -> Bools:
        """Return a mask of the wells that have this role and a reading."""
        return np.asarray((self.roles == role) & ~np.isnan(self.response))

    def contexts(self) -> list[Codes]:
        """Return the codes of the labels that no block spans."""
        return [labels.codes for labels in (self.experiment, self.sample, self.condition)]

    def drugs_in_units(self) -> Ints:
        """Return a code for each drug and unit, under which doses can be compared."""
        return self.drugs.codes * np.int64(len(self.units.names)) + self.units.codes

    def plate_shape(self) -> tuple[int, int] | None:
        """Return the rows and columns of the smallest standard plate that holds these wells."""
        if self.positions is None:
            return None
        last = self.positions.max(axis=0)
        return next(shape for shape in PLATE_SHAPES if (last < shape).all())

    def take(self, rows: Ints | Bools) -> Wells:
        taken: dict[str, Any] = {
            name: part.take(rows) if isinstance(part, Labels) else part[rows]
            for name, part in attrs.asdict(self, recurse=False).items()
            if isinstance(part, Labels | np.ndarray)
        }
        return attrs.evolve(self, **taken)


def read_wells(
    table: DataTable,
    columns: ColumnUses,
    readings: Sequence[Floats],
    exclusions: Labels,
    dose_scale: str | None,
) -> Wells:
    """Return a well for each row and replicate. `readings` and `exclusions` are per row."""
    is_excluded = exclusions.codes > 0
    amounts = [column.as_doses() for column in columns.doses]
    doses = np.column_stack([table.numbers(column, ~is_excluded) for column, _ in amounts])
    _convert_logarithms(doses, columns.doses, dose_scale)
    drugs = _read_drugs(table, columns)
    roles = _read_roles(table, columns, doses, is_excluded)
    if columns.drugs:
        drugs = _drop_placeholders(table, columns, drugs, doses, roles)
    _fill_gaps(table, columns, doses, drugs, roles, np.asarray(np.isnan(readings).all(axis=0)))
    is_unmarked = roles <= Role.TREATED
    roles[is_unmarked] = np.where(count_dosed_drugs(doses[is_unmarked]), Role.TREATED, Role.CONTROL)
    is_assayed = roles <= Role.CONTROL
    for label_columns, is_required in (
        (columns.experiment + columns.sample + columns.conditions, is_assayed),
        (columns.block, is_assayed & is_combination(doses)),
        (columns.plate, roles != Role.UNUSED),
    ):
        for column in label_columns:
            if column not in columns.drugs:
                message = f"column {column.name!r} is empty. Fill it in on every row."
                table.refuse(is_required & column.is_empty(), message)
    condition, experiment = join_context_labels(columns, len(table))
    wells = Wells(
        doses=doses,
        drugs=drugs,
        units=_read_units(columns, [units for _, units in amounts], len(table)),
        named=bool(columns.drugs),
        by_identifier=all(heading(name).kind in ("dose", "drug") for name in drugs.names[1:])
        or any(c.heading.kind != "block" and c not in columns.drugs for c in columns.block),
        response=readings[0],
        roles=roles,
        rows=table.rows,
        row_indices=np.arange(len(table), dtype=np.int32),
        exclusions=exclusions,
        block=Labels.join([column.labels(exact=True) for column in columns.block], len(table)),
        sample=Labels.join([column.labels() for column in columns.sample], len(table)),
        condition=condition,
        experiment=experiment,
        plate=Labels.join([column.labels() for column in columns.plate], len(table)),
        positions=parse_positions(columns.well),
        totals=_read_totals(table, columns.total[0], readings, is_excluded)
        if columns.total
        else None,
    )
    if len(readings) > 1:
        wells = wells.take(np.tile(np.arange(len(table)), len(readings)))
        wells = attrs.evolve(wells, response=np.concatenate(readings))
    for column in columns.background:
        background = np.nan_to_num(table.numbers(column))[wells.row_indices]
        wells = attrs.evolve(wells, response=wells.response - background)
    if wells.totals is not None:
        wells = attrs.evolve(wells, response=wells.response / wells.totals)
    return wells


def join_context_labels(columns: ColumnUses, row_count: int) -> tuple[Labels, Labels]:
    """Return each row's condition and experiment."""

    def get_labels(column: Column, part_index: int) -> Labels:
        codes, texts = column.texts()
        if column in columns.conditions and column in columns.experiment:
            texts = [split_repeat_label(text)[part_index] for text in texts]
        labels = Labels.merge(codes, texts)
        is_self_explanatory = column.heading.kind in ("experiment", "date") and part_index
        if is_self_explanatory or column.name in ("sheet", "title"):
            return labels
        return labels.titled(column.name)

    return (
        Labels.join([get_labels(column, 0) for column in columns.conditions], row_count),
        Labels.join([get_labels(column, 1) for column in columns.experiment], row_count),
    )


def _convert_logarithms(doses: Floats, columns: list[Column], dose_scale: str | None) -> None:
    """Convert, in place, the columns that are named as logarithms, or all if none is."""
    is_logarithm = [column.heading.is_logarithm for column in columns]
    if dose_scale == "linear" or not (dose_scale or any(is_logarithm)):
        return
    base = LOGARITHM_BASES[dose_scale or "log10"]  # with no `dose_scale`, a question is open
    for index in np.flatnonzero(is_logarithm) if any(is_logarithm) else range(len(columns)):
        values = doses[:, index]
        is_absent = np.isnan(values) if np.isnan(values).any() else values == 0
        doses[:, index] = np.where(is_absent, 0, base ** np.clip(values, -99, 99))


def parse_positions(columns: list[Column]) -> Codes | None:
    """Return each row's position on its plate, if every address can be read."""
    if not columns:
        return None
    first = columns[0].labels(exact=True)
    if len(columns) == 1:
        positions = np.column_stack(parse_well_addresses(first.names))[first.codes]
    else:
        index_by_letter = parse_row_labels(first.names)
        row_positions = np.array([index_by_letter.get(name, -1) for name in first.names])[
            first.codes
        ]
        numbers = np.nan_to_num([column.parsed[0] for column in columns]) - 1
        positions = np.column_stack([row_positions if index_by_letter else numbers[0], numbers[1]])
    is_on_plate = positions.min() >= 0 and (positions.max(axis=0) < PLATE_SHAPES[-1]).all()
    return positions.astype(np.int8) if is_on_plate else None


def _read_totals(
    table: DataTable, column: Column, readings: Sequence[Floats], is_excluded: Bools
) -> Floats:
    counts = np.where(is_excluded, np.nan, readings)
    has_reading = np.asarray(~np.isnan(counts).all(axis=0))
    totals = table.numbers(column, has_reading)
    table.refuse(
        has_reading & ~((totals > 0) & (totals % 1 == 0)),
        f"column {column.name!r} must give the number tested, a whole number above 0. Correct it.",
    )
    table.refuse(
        ((counts < 0) | (counts > totals) | (np.nan_to_num(counts) % 1 != 0)).any(axis=0),
        f"the response is not a count from 0 to the number in column {column.name!r}. Correct it, "
        "or leave out `total` if the response is no count.",
    )
    return np.where(has_reading, totals, 1)


def _merge_label_columns(parts: Sequence[tuple[Codes, list[str]]]) -> Labels:
    """Return several columns of text under one set of codes."""
    texts: list[str] = []
    codes = np.empty((len(parts[0][0]), len(parts)), dtype=np.int32)
    for column_index, (column_codes, column_texts) in enumerate(parts):
        codes[:, column_index] = column_codes + len(texts)
        texts += column_texts
    return Labels.merge(codes, texts)


def _read_drugs(table: DataTable, columns: ColumnUses) -> Labels:
    if columns.drugs:
        return _merge_label_columns([column.texts() for column in columns.drugs])
    names = [column.heading.stem for column in columns.doses]
    if len(set(names)) < len(names):
        twice = max(names, key=names.count)
        raise InputError(f"{table.source} has two dose columns for {twice!r}. Rename or drop one.")
    codes = np.broadcast_to(np.arange(1, len(names) + 1), (len(table), len(names)))
    return Labels(codes, ["", *names])


def _read_units(columns: ColumnUses, units_by_column: list[list[str]], rows: int) -> Labels:
    """A dose's unit is in its own cell, or else in a column of units, or else in its heading."""
    parts = []
    for dose, column, cell_units in zip(columns.doses, columns.units, units_by_column, strict=True):
        codes, texts = column.texts() if column else (np.zeros(rows, dtype=np.int32), [""])
        default = dose.heading.unit
        texts = [default if fold(text) in numbers.MISSING else text for text in texts]
        if any(cell_units):
            has_cell_unit = np.array([bool(unit) for unit in cell_units])[dose.values]
            codes = np.where(has_cell_unit, dose.values.astype(np.int64) + len(texts), codes)
        parts.append((codes, texts + cell_units))
    return _merge_label_columns(parts)


def _read_roles(table: DataTable, columns: ColumnUses, doses: Floats, is_excluded: Bools) -> Codes:
    roles: Codes = np.full(len(table), Role.UNKNOWN, dtype=np.int8)
    is_untreated = count_dosed_drugs(doses) == 0
    for column in columns.role:
        roles = column.roles()
        if (is_unclear := is_untreated & ~is_excluded & (roles == Role.UNKNOWN)).any():
            raise table.error(
                row := int(is_unclear.argmax()),
                f"a well with no drug has the role {cell_text(column.cell(row))!r}. "
                "Write control, blank, positive, T0 or empty.",
            )
    # A well that is called a blank anywhere must never be taken for a control.
    contexts = columns.sample + columns.conditions + columns.plate
    for column in contexts + columns.block + columns.ignored if is_untreated.any() else ():
        if column.cells is not None and len(column.cells) < 2000:
            named_roles = column.roles()
            for role in (Role.BLANK, Role.POSITIVE, Role.START):
                is_marked = named_roles == role
                if is_untreated[is_marked].all() or (column not in contexts and role != Role.START):
                    roles[is_marked & is_untreated & (roles <= Role.TREATED)] = role
    roles[is_excluded] = Role.UNUSED
    return roles


def _drop_placeholders(
    table: DataTable, columns: ColumnUses, drugs: Labels, doses: Floats, roles: Codes
) -> Labels:
    """Take names such as DMSO as no drug. `doses` and `roles` change in place.

    A name is a drug's if it is titrated, or if it is an abbreviation such as BG or PC that is dosed
    together with another drug. A name that stands beside dosed drugs, as "Media" may, is a vehicle.
    """
    codes = drugs.codes
    named_roles = np.zeros(len(table), dtype=np.int64)
    is_vehicle_row = np.zeros(len(table), dtype=bool)
    drug_counts = count_dosed_drugs(doses)
    for code, name in enumerate(drugs.names):
        role = role_of(name)
        if not code or (role < Role.CONTROL and fold(name) not in numbers.MISSING | {"0"}):
            continue
        is_named = codes == code
        is_dosed, has_name = is_named & (doses > 0), is_named.any(axis=1)
        has_partner = has_name & (drug_counts > is_dosed.sum(axis=1))
        is_abbreviation = len(key(name)) <= 3 and key(name) not in ("pbs", "h2o", "veh")
        if len(np.unique(doses[is_dosed])) > (2 if role >= Role.CONTROL else 0) or (
            is_abbreviation and is_dosed[has_partner].any()
        ):
            continue
        codes[is_named], doses[is_named] = 0, 0
        named_roles = np.maximum(named_roles, np.where(has_name, role, Role.UNKNOWN))
        if role == Role.BLANK and has_partner.any():
            is_vehicle_row |= has_name
    if (lacks_name := (codes == 0) & (doses > 0) & (roles <= Role.CONTROL)[:, None]).any():
        row, column_index = np.argwhere(lacks_name)[0]
        raise table.error(
            row,
            f"{columns.doses[column_index].name!r} has a dose, but "
            f"{columns.drugs[column_index].name!r} names no drug. "
            "Fill in the name, or make the dose 0."
            + (" pandas reads the name NA as a gap." if table.source == FRAME else ""),
        )
    is_untreated = ~codes.any(axis=1) & (roles <= Role.TREATED)
    is_control = (count_dosed_drugs(doses) == 0) & (np.maximum(roles, named_roles) <= Role.CONTROL)
    if not is_control.any():
        named_roles[is_vehicle_row & (named_roles == Role.BLANK)] = Role.CONTROL
    is_marked = is_untreated & (named_roles >= Role.CONTROL)
    roles[is_marked] = named_roles[is_marked]
    return drugs


def _fill_gaps(
    table: DataTable,
    columns: ColumnUses,
    doses: Floats,
    drugs: Labels,
    roles: Codes,
    lacks_reading: Bools,
) -> None:
    """Make an empty dose 0 where it can only mean that, and refuse it elsewhere."""
    doses[(roles == Role.UNUSED)[:, None] & (doses < 0)] = 0
    if (is_negative := doses < 0).any():
        row, column_index = np.argwhere(is_negative)[0]
        raise table.error(
            row,
            f"the dose {doses[row, column_index]:g} in column "
            f"{columns.doses[column_index].name!r} is negative. "
            "Give doses as concentrations, or give `dose_scale` if they are logarithms.",
        )
    is_empty = np.isnan(doses)
    if not is_empty.any():
        return
    has_no_dose = is_empty.all(axis=1) & (roles < Role.CONTROL)
    if columns.drugs:
        roles[has_no_dose & lacks_reading & ~drugs.codes.any(axis=1)] = Role.UNUSED
        is_unclear = is_empty & (drugs.codes > 0)
    else:
        roles[has_no_dose & lacks_reading] = Role.UNUSED
        is_unclear = is_empty & (doses[roles < Role.CONTROL] == 0).any(axis=0)
    is_unclear = (is_unclear | has_no_dose[:, None]) & (roles < Role.CONTROL)[:, None]
    if is_unclear.any():
        row, column_index = np.argwhere(is_unclear)[0]
        raise table.error(
            row,
            f"column {columns.doses[column_index].name!r} has no dose. "
            "Write 0 if the drug is absent, or delete the row if the dose is unknown.",
        )
    doses[is_empty] = 0
