"""The plate and well of each row of a table."""

import numpy as np
import pandas as pd

from synkit.io.columns.recognise import of_kind, recognise, well_columns
from synkit.io.instruments.well_codes import WELL_CODE_COUNT, encode_wells, format_well
from synkit.io.options import Options
from synkit.io.table.codes import Labels
from synkit.io.table.model import Column, DataTable
from synkit.models.addresses import ROW_NAMES
from synkit.runtime.arrays import Ints
from synkit.runtime.errors import InputError


def find_plate_columns(table: DataTable, options: Options) -> list[Column]:
    names = [name for name in options.columns("plate") if name != "plate"]
    return [table.find(name, "plate") for name in names] or [
        column for column in of_kind(table.columns, "plate") if not column.is_empty().all()
    ]


def join_labels(table: DataTable, columns: list[Column]) -> Labels:
    return Labels.join([column.labels() for column in columns], len(table))


def parse_layout_positions(table: DataTable, options: Options) -> tuple[Labels, Ints]:
    """Return each row's plate and well code. Raise unless all are valid and distinct."""
    columns = well_columns(table.columns)
    if not columns:
        raise InputError(
            f"{table.source} has no column 'well', which a layout needs. "
            "Add one with addresses such as A1."
        )
    codes, texts = _get_addresses(columns)
    wells = encode_wells(texts)[codes]
    for row in np.flatnonzero(wells < 0)[:1]:
        raise table.error(row, f"{texts[codes[row]]!r} is not a well. Write it like A1 or A01.")
    plates = join_labels(table, find_plate_columns(table, options))
    keys = pd.Index(plates.codes.astype(np.int64) * WELL_CODE_COUNT + wells)
    for row in np.flatnonzero(keys.duplicated())[:1]:
        raise _make_duplicate_error(table, row, wells[row], plates.at(row))
    return plates, wells


def reject_reused_wells(table: DataTable, options: Options) -> None:
    """Raise if one well of a named plate has two readings, as when rounds are concatenated.

    Rows that differ in a label, or that copy a shared well's reading, are not duplicates.
    """
    columns, plate_columns = well_columns(table.columns), find_plate_columns(table, options)
    if not columns or not plate_columns or options.declines("plate"):
        return
    codes, texts = _get_addresses(columns)
    plates, wells = join_labels(table, plate_columns), encode_wells(texts)[codes]
    keys = pd.DataFrame({"plate": plates.codes, "well": wells})
    if (wells < 0).any() or not keys.duplicated().any():
        return
    uses = recognise(table, options)
    per_well = [*uses.doses, *uses.response, *uses.role, *uses.total, *uses.background, *columns]
    for index, column in enumerate(table.columns):
        # A column with a value for most rows is a covariate or a row number, not a label.
        if column not in per_well and 4 * len(pd.unique(column.values)) <= len(table):
            keys[index] = column.values
    readings = {f"response {i}": column.values for i, column in enumerate(uses.response)}
    for row in np.flatnonzero(keys.duplicated() & ~keys.assign(**readings).duplicated())[:1]:
        raise _make_duplicate_error(table, row, wells[row], plates.at(row))


def _get_addresses(columns: list[Column]) -> tuple[Ints, list[str]]:
    """Return a code for each row and each code's address, from one column or a row and a column."""
    codes, texts = columns[0].texts()
    if len(columns) == 1:
        return codes.astype(np.int64), texts
    letters = {str(number): name for number, name in enumerate(ROW_NAMES, 1)}
    column_codes, numbers = columns[1].texts()
    pairs, codes = np.unique(codes * np.int64(len(numbers)) + column_codes, return_inverse=True)
    rows, count = [letters.get(text, text) for text in texts], len(numbers)
    return codes, [rows[pair // count] + numbers[pair % count] for pair in pairs]


def _make_duplicate_error(table: DataTable, row: int, well: int, plate: str) -> InputError:
    return table.error(
        row,
        f"well {format_well(well)} appears twice on {f'plate {plate}' if plate else 'one plate'}. "
        "Keep one row for each well and give each plate its own name, or name the columns that "
        "together identify a plate with `plate`.",
    )
