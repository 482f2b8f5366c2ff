"""Doses of drugs that are known beforehand, from a study or a fitted block."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from synkit.io.cells.sheets import Source
from synkit.io.cells.vocabulary import Role, role_of
from synkit.io.columns.doses import drug_columns, match_drug
from synkit.io.columns.pool import of_kind
from synkit.io.table.model import Column, DataTable
from synkit.io.table.read import read_table
from synkit.io.table.source import CachedSource
from synkit.models.units import convert_doses
from synkit.runtime.arrays import Bools, Floats
from synkit.runtime.errors import InputError, format_suggestion

type Doses = Source | Mapping[str, ArrayLike] | ArrayLike
"""A file, a table, a mapping from drugs to their doses, or an array with a column per drug."""


def read_doses(
    doses: Doses | CachedSource | DataTable,
    drugs: Sequence[str],
    units: Sequence[str] | None = None,
    *,
    aliases: Sequence[str] = (),
) -> Floats:
    """Doses as rows × drugs. The controls and blanks of a plate layout are left out.

    :param doses: An array in the order of `drugs`, or a mapping, table or file whose columns are
        named after the drugs, or else ``dose1``, ``dose2``, ...
    :param drugs: The drugs' names.
    :param units: Each drug's unit, to which doses are converted if their heading or cell has one.
    :param aliases: Further names for the columns, one for each drug, tried last.
    """
    if isinstance(doses, pd.Series) and doses.index.inferred_type == "string":
        doses = dict(zip(doses.index, doses, strict=True))
    source = doses.source if isinstance(doses, CachedSource) else doses
    if isinstance(source, pd.DataFrame) and source.columns.equals(pd.RangeIndex(len(drugs))):
        return _check_array(source, drugs)
    if isinstance(doses, DataTable):
        table = doses
    elif isinstance(doses, CachedSource):
        table = doses.table
    elif isinstance(doses, Mapping):
        table = read_table(_convert_to_frame(doses))
    elif isinstance(doses, str | PathLike):
        table = read_table(Path(doses))
    elif isinstance(doses, pd.DataFrame):
        table = read_table(doses)
    else:
        return _check_array(doses, drugs)
    if (by_name := _read_drug_slots(table, drugs, units)) is not None:
        return by_name
    numbered = [f"dose{index + 1}" for index in range(len(drugs))]
    for names in (drugs, numbered, aliases):
        if len(names) == len(drugs) <= len(drug_columns(table, names)):
            return _read_named_columns(table, names, units)
    return _read_named_columns(table, drugs, units)


def _read_drug_slots(
    table: DataTable, drugs: Sequence[str], units: Sequence[str] | None
) -> Floats | None:
    """Return the doses of a table whose rows name their drugs, as in drug1, dose1, or else None."""
    dose_columns = {column.heading.slot: column for column in of_kind(table.columns, "dose")}
    name_columns = [c for c in of_kind(table.columns, "drug") if c.heading.slot in dose_columns]
    if not name_columns or drug_columns(table, drugs):
        return None
    doses = np.zeros((len(table), len(drugs)))
    unit_columns = {column.heading.slot: column for column in of_kind(table.columns, "unit")}
    for name_column in name_columns:
        labels, slot = name_column.labels(), name_column.heading.slot
        dose_column, unit_column = dose_columns[slot], unit_columns.get(slot, unit_columns.get(""))
        is_dosed = dose_column.as_doses()[0].parsed[0] != 0
        for code in np.unique(labels.codes[is_dosed]):
            name, is_named = labels.names[code], is_dosed & (labels.codes == code)
            if not (drug := match_drug(name, drugs)):
                is_absent = dose_column.is_empty() if not name else role_of(name) == Role.CONTROL
                table.refuse(
                    is_named & np.logical_not(is_absent),
                    f"{name!r} is not one of the drugs. {format_suggestion(name, drugs)}",
                )
                continue
            # In a sham, the second mention of a drug is the axis "A (2)".
            index = drugs.index(match_drug(f"{drug} ({slot})", drugs) or drug)
            unit = units[index] if units else ""
            converted = _read_dose_column(table, dose_column, is_named, unit, unit_column)
            doses[is_named, index] += converted[is_named]
    return doses


def _convert_to_frame(doses: Mapping[str, ArrayLike]) -> pd.DataFrame:
    try:
        columns = np.broadcast_arrays(*map(np.atleast_1d, doses.values()))
        return pd.DataFrame(dict(zip(doses, columns, strict=True)))
    except ValueError:
        raise InputError("Give each drug one dose, or lists of doses of one length.") from None


def _check_array(doses: ArrayLike, drugs: Sequence[str]) -> Floats:
    try:
        rows = np.array(doses, dtype=float, ndmin=2)
    except (TypeError, ValueError) as error:
        raise InputError(f"The doses must be rows of numbers: {error}.") from None
    if rows.shape[1:] != (len(drugs),) or not len(rows):
        raise InputError(
            f"The doses have shape {rows.shape}. Give rows with one column for each of "
            f"{', '.join(drugs)}."
        )
    if (is_invalid := ~np.isfinite(rows) | (rows < 0)).any():
        drug = drugs[np.argwhere(is_invalid)[0, 1]]
        raise InputError(f"A dose of {drug} is negative or missing. Give numbers from 0 up.")
    return rows


def _read_named_columns(
    table: DataTable, drugs: Sequence[str], units: Sequence[str] | None
) -> Floats:
    columns = drug_columns(table, drugs)
    is_selected = np.ones(len(table), dtype=bool)
    for column in of_kind(table.columns, "role"):
        if column not in columns:
            is_selected &= column.roles() < Role.CONTROL
    doses = np.empty((len(table), len(drugs)))
    for index, drug in enumerate(drugs):
        drug_matches = [column for column, name in columns.items() if name == drug]
        if len(drug_matches) > 1:
            raise InputError(f"{table.source} has two columns for {drug!r}. Delete one.")
        if not drug_matches:
            suggestion = format_suggestion(
                drug, (column.name for column in table.columns if column.name)
            )
            raise InputError(f"{table.source} needs a column of doses named {drug!r}. {suggestion}")
        doses[:, index] = _read_dose_column(
            table, drug_matches[0], is_selected, units[index] if units else ""
        )
    return doses[is_selected]


def _read_dose_column(
    table: DataTable,
    column: Column,
    is_selected: Bools,
    target: str,
    unit_column: Column | None = None,
) -> Floats:
    if column.heading.is_logarithm:
        raise InputError(f"{table.source}: {column.name!r} holds logarithms. Give the doses.")
    amounts, cell_units = column.as_doses()
    doses = table.numbers(amounts, is_selected).copy()
    hint = "Give a concentration, or 0 for none."
    table.refuse(is_selected & (doses < 0), f"the dose of {column.name!r} is negative. {hint}")
    table.refuse(is_selected & np.isnan(doses), f"the dose of {column.name!r} is missing. {hint}")
    row_units = np.array(cell_units)[column.values] if cell_units else np.full(len(table), "")
    if unit_column and not cell_units:
        codes, texts = unit_column.texts()
        row_units = np.array(texts)[codes]
    for unit in np.unique(row_units[is_selected]).tolist():
        source_unit = unit or column.heading.unit
        target = target or source_unit
        doses[row_units == unit] = convert_to_unit(
            table.source, column.name, doses[row_units == unit], source_unit, target
        )
    return doses


def convert_to_unit(source: str, drug: str, doses: Floats, unit: str, target: str) -> Floats:
    converted = convert_doses(doses, unit, target) if unit and target else doses
    if converted is None:
        raise InputError(
            f"{source}: the doses of {drug} are in {unit}, which cannot be converted to {target}. "
            f"Give them in {target}."
        )
    return converted
