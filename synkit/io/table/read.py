"""A file or DataFrame as one `DataTable`: its header is found, and its sheets are stacked."""

import io
import itertools
import re
import statistics
import warnings
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd

from synkit.io.cells.numbers import decimal_marks, is_ambiguous, is_number
from synkit.io.cells.sheets import (
    FRAME,
    CellSheet,
    Row,
    Source,
    is_filled,
    open_sheets,
)
from synkit.io.cells.text import cell_text, fold
from synkit.io.cells.vocabulary import SUMMARIES, heading
from synkit.io.table.codes import Labels
from synkit.io.table.matrices import is_matrix, read_matrices
from synkit.io.table.model import Column, DataTable
from synkit.models.units import is_unit
from synkit.runtime.errors import InputError, warn

HEAD = 500
"""The number of leading rows from which a file's header and number format are inferred."""


def read_table(source: Source, opened: Sequence[CellSheet] = ()) -> DataTable:
    """`opened` holds the file's sheets, if they have been read already."""
    if isinstance(source, pd.DataFrame):
        return _from_frame(source)
    sheets = list(opened) or open_sheets(source)
    table = sheet_table(sheets[0]) if len(sheets) == 1 else _read_sheets(source, sheets)
    return attrs.evolve(table, hidden_sheets=sheets[0].hidden_names)


def _read_sheets(source: Source, sheets: list[CellSheet]) -> DataTable:
    likeness = [_likeness(sheet) for sheet in sheets]
    wanted = [sheet for sheet, own in zip(sheets, likeness, strict=True) if own == max(likeness)]
    if max(likeness) < 2:
        wanted = wanted[:1]
    if others := [repr(sheet.name) for sheet in sheets if sheet not in wanted]:
        warn(f"{source}: no table of wells was found in sheet {', '.join(others)}.")
    tables = [sheet_table(sheet) for sheet in wanted]
    return tables[0] if len(tables) == 1 else _stack(str(source), tables, wanted)


def _from_frame(frame: pd.DataFrame) -> DataTable:
    names = [_flat_name(name) for name in frame.columns.tolist()]
    if len(names) > 2 and all(map(is_number, names)):
        if not isinstance(frame.columns, pd.RangeIndex):  # a pivot table: the index holds doses
            titles = frame.index.name, frame.columns.name
            corner = " \\ ".join(map(str, titles)) if all(titles) else ""
            return sheet_table(open_sheets(frame.reset_index(names=corner))[0])
        if not all(map(is_number, frame.iloc[:1].to_numpy().ravel().tolist())):
            return sheet_table(open_sheets(frame)[0])  # read without its header
    elif is_matrix([names]) or (names and names[0].endswith(":")):
        return sheet_table(open_sheets(frame)[0])
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        return _from_frame(frame.reset_index(allow_duplicates=True))
    columns = list(
        map(Column.from_values, names, (column.array for _, column in frame.items()), strict=False)
    )
    if marks := decimal_marks(cell for column in columns for cell in (column.cells or ())[:HEAD]):
        columns = [attrs.evolve(column, marks=marks) for column in columns]
    return DataTable.from_columns(FRAME, columns, np.arange(2, len(frame) + 2))


def _flat_name(name: object) -> str:
    return " ".join(map(cell_text, name)).strip() if isinstance(name, tuple) else cell_text(name)


def sheet_table(sheet: CellSheet) -> DataTable:
    head = list(itertools.islice(sheet.rows(), HEAD))
    if is_matrix(head):
        return read_matrices(sheet)
    top = _header_row(head)
    names = [cell_text(cell) for cell in head[top]]
    if len(names) > 1 and all(map(is_number, names)):
        raise InputError(
            f"{sheet.source}, row {top + 1}: there are numbers where column names should be. "
            "Add a row of names, or empty the corner cell if this is a dose matrix."
        )
    if top + 1 < len(head) and _is_units(head[top + 1]):
        top += 1
        units = itertools.chain(map(cell_text, head[top]), itertools.repeat(""))
        names = [f"{n} ({u})" if is_unit(u) else n for n, u in zip(names, units, strict=False)]
    body = head[top + 1 :]
    if _has_row_names(names, body):
        names = ["", *names]
    marks = decimal_marks(cell for row in body for cell in row)
    if sheet.separator:
        arrays = _parse_csv(sheet, top + 1, body, len(names), marks)
    else:
        rows = itertools.islice(sheet.rows(), top + 1, None)
        arrays = [list(cells) for cells in itertools.zip_longest(*rows, fillvalue="")]
    count = len(arrays[0]) if arrays else 0
    arrays += [[""] * count] * (len(names) - len(arrays))
    pairs = itertools.zip_longest(names, arrays, fillvalue="")
    columns = (Column.from_values(name, array, marks) for name, array in pairs)
    return _tidied(
        DataTable.from_columns(sheet.source, columns, np.arange(count) + top + 2), len(names)
    )


def _header_row(head: Sequence[Row]) -> int:
    """The row with the most names, known ones first, among those about as wide as the table."""
    filled = [[cell for cell in row if is_filled(cell)] for row in head[:100]]
    width = statistics.median([len(cells) for cells in filled if cells] or [0])

    def score(place: int) -> tuple[bool, int, int]:
        cells = filled[place]
        names = {cell_text(cell) for cell in cells if not is_number(cell)}
        kinds = [heading(name).kind for name in names]
        return len(cells) > width / 2, sum(map(bool, kinds)), len(names)

    # No header stands below two full rows of numbers.
    full = (sum(map(is_number, cells)) > max(2, width / 2) for cells in filled)
    last = (i for i, pair in enumerate(itertools.pairwise(full)) if all(pair))
    return max(range(next(last, len(filled) - 1) + 1), key=score)


def _is_units(row: Row) -> bool:
    texts = [cell_text(cell) for cell in row]
    return any(map(is_unit, texts)) and not any(text[:1].isdigit() for text in texts)


def _has_row_names(names: list[str], body: Sequence[Row]) -> bool:
    """R's write.table numbers the rows in a column for which the header leaves no cell."""
    return len(body) > 1 and all(
        len(row) == len(names) + 1 and row[0] == str(i) and is_filled(row[-1])
        for i, row in enumerate(filter(None, body), 1)
    )


def _parse_csv(
    sheet: CellSheet, skip_count: int, sample_rows: Sequence[Row], name_count: int, marks: str
) -> list[Any]:
    """Parse a text file below its first `skip_count` rows, and return an array for each column.

    A column with many distinct decimals in `sample_rows` is parsed as floats, and any other as
    categories. pandas converts categories to numbers, so cells such as 007 or 41.916 are strings.
    """
    columns = list(itertools.zip_longest(*sample_rows, fillvalue=""))
    width = max(name_count, len(columns)) + 1
    floats = [
        i
        for i, cells in enumerate(columns)
        if len(marks) == 1 and len(set(cells)) > HEAD // 4 and decimal_marks(cells) == marks
    ]
    dtypes = {i: "category" for i in range(width) if i not in floats}
    for i, cells in enumerate(columns):
        distinct_cells = set(map(str, cells)) if i in dtypes else set()
        if any(re.match(r"0\d", cell) for cell in distinct_cells) or (
            any(map(is_ambiguous, distinct_cells)) and not decimal_marks(distinct_cells)
        ):
            dtypes[i] = "object"
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            frame = pd.read_csv(
                io.BytesIO(sheet.text.encode()),
                sep=sheet.separator,
                skiprows=skip_count,
                names=range(width),
                dtype=dtypes,
                keep_default_na=False,
                na_values={i: ["", "NA"] for i in floats},  # type: ignore[misc]
                decimal=marks if floats else ".",
                skipinitialspace=True,
                skip_blank_lines=False,
            )
    except pd.errors.ParserError as error:
        cause = str(error).rpartition("error: ")[2].strip()
        raise InputError(f"{sheet.source} is not a table ({cause}). Correct that row.") from None
    return [column.array for _, column in frame.items()]


def _tidied(table: DataTable, named: int) -> DataTable:
    """Refuse rows that cannot be wells, and drop columns with neither name nor content."""
    for column in table.columns[named:]:
        table.refuse(
            ~column.is_empty(),
            "there are more cells than column names. Name every column, and put quotes "
            "around any cell that holds the separator, such as a decimal comma.",
        )
    last = next(filter(None, (cell_text(column.cell(-1)) for column in table.columns)), "")
    if fold(last).rstrip(":") in SUMMARIES:
        raise table.error(-1, f"{last!r} marks a summary row, not a well. Delete the row.")
    kept = (column for column in table.columns if column.name or not column.is_empty().all())
    return attrs.evolve(table, columns=tuple(kept))


def _likeness(sheet: CellSheet) -> int:
    """3 for a table of treated wells, 2 for some list of wells, 1 for other numbers, or else 0."""
    head = list(itertools.islice(sheet.rows(), HEAD))
    if is_matrix(head):
        dosed_rows = sum(is_number(next(filter(is_filled, row), "")) for row in head)
        return 3 if dosed_rows > 2 else 0
    top = _header_row(head)
    if sum(sum(map(is_number, row)) > 1 for row in head[top:]) <= 2:
        return 0
    kinds = [heading(cell_text(cell)).kind for cell in head[top]]
    if "response" in kinds or kinds.count("dose") + kinds.count("named dose") > 1:
        return 3
    return 2 if "dose" in kinds or "well" in kinds else 1


def _add_missing_labels(tables: list[DataTable]) -> list[DataTable]:
    """Give each sheet of matrices the label columns that only others have."""
    names = dict.fromkeys(column.name for table in tables for column in table.columns[:-1])
    completed = []
    for table in tables:
        missing_names = names.keys() - {column.name for column in table.columns}
        added = (
            Column.from_values(name, [""] * len(table)) for name in names if name in missing_names
        )
        completed.append(attrs.evolve(table, columns=(*added, *table.columns)))
    return completed


def _stack(source: str, tables: list[DataTable], sheets: list[CellSheet]) -> DataTable:
    if tables[0].layout != "table":
        tables = _add_missing_labels(tables)
    parts = [sorted(table.columns, key=lambda column: fold(column.name)) for table in tables]
    names = [[fold(column.name) for column in part] for part in parts]
    for sheet, own in zip(sheets, names, strict=True):
        if own != names[0]:
            raise InputError(
                f"{source}: sheets {sheets[0].name!r} and {sheet.name!r} both hold wells, under "
                "different columns. Give them the same columns, or save each as its own file."
            )
    columns = []
    for same in sorted(zip(*parts, strict=True), key=lambda s: tables[0].columns.index(s[0])):
        columns.append(Column.concatenate(same[0].name, same))
    owner = np.repeat(np.arange(len(tables)), [len(table) for table in tables])
    labels = Labels.merge(owner, [sheet.name for sheet in sheets], exact=True)
    rows = np.concatenate([table.rows for table in tables])
    return DataTable(source, tuple(columns), rows, tables[0].layout, labels)
