"""The Excel workbook of a layout: its tables, and a map of every plate."""

import datetime
import io
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from synkit.lab.dispensers.echo import SOURCE_FORMAT
from synkit.models.plates import Plate

ROLE_COLORS = {
    "combination": "#BBDDF5",
    "single": "#F7D699",
    "control": "#A6DDCB",
    "positive": "#E8C2D8",
    "blank": "#DDDDDD",
}
"""Tints of Okabe and Ito's palette, which colour-blind readers can tell apart."""


def build_workbook(
    tables: Mapping[str, pd.DataFrame],
    maps: pd.DataFrame,
    doses: pd.DataFrame,
    plate: Plate,
    source_plate: pd.DataFrame | None,
) -> bytes:
    """Build a sheet for each table, and one for each plate with a grid of labels and of each drug.

    `maps` (plate, well, role, label) and `doses` (a column for each drug) have a row per well.
    """
    import xlsxwriter

    buffer = io.BytesIO()
    options = {"in_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with xlsxwriter.Workbook(buffer, options) as book:
        # With a fixed date, the same layout gives the same bytes.
        book.set_properties({"created": datetime.datetime(2000, 1, 1)})
        writer = _WorkbookWriter(book)
        for name, table in tables.items():
            writer.add_table(name, table)
        for number, wells in maps.groupby("plate"):
            writer.add_plate_sheet(f"Plate {number}", plate)
            writer.add_grid(f"Plate {number}", wells["well"], wells["label"], wells["role"])
            for drug, column in doses.loc[wells.index].items():
                dosed = wells[column > 0]
                writer.add_grid(str(drug), dosed["well"], column[column > 0], dosed["role"])
        if source_plate is not None:
            for source, wells in source_plate.groupby("plate", sort=False):
                writer.add_plate_sheet(str(source), SOURCE_FORMAT)
                for title in ("content", "dilution", "fill_ul"):
                    writer.add_grid(title, wells["well"], wells[title], ["blank"] * len(wells))
    return buffer.getvalue()


class _WorkbookWriter:
    """Adds sheets to a workbook, and grids to its latest sheet."""

    def __init__(self, book: Any) -> None:
        self.book = book
        self.bold = book.add_format({"bold": True})
        self.heading = book.add_format({"bold": True, "align": "center"})
        cell = {"border": 1, "border_color": "#999999", "align": "center", "shrink": True}
        self.role_formats = {
            role: book.add_format({"bg_color": color, **cell})
            for role, color in ROLE_COLORS.items()
        }

    def add_table(self, name: str, table: pd.DataFrame) -> None:
        sheet = self.book.add_worksheet(name)
        sheet.freeze_panes(1, 0)
        for index, (title, column) in enumerate(table.items()):
            sheet.set_column(index, index, max(12, len(str(title)) + 2))
            sheet.write_string(0, index, title, self.bold)
            for row, value in enumerate(column.tolist(), start=1):
                _write_cell(sheet, row, index, value)

    def add_plate_sheet(self, name: str, plate: Plate) -> None:
        self.sheet, self.plate, self.next_row = self.book.add_worksheet(name), plate, 0
        self.well_indices = {well: index for index, well in enumerate(plate.well_names)}
        self.page_breaks: list[int] = []
        self.sheet.set_landscape()
        self.sheet.fit_to_pages(1, 0)
        self.sheet.set_column(0, 0, 4)
        self.sheet.set_column(1, plate.columns, 10)

    def add_grid(
        self, title: str, wells: Iterable[str], values: Iterable[Any], roles: Iterable[str]
    ) -> None:
        sheet, title_row = self.sheet, self.next_row
        sheet.write_string(title_row, 0, title, self.bold)
        sheet.write_row(title_row + 1, 1, range(1, self.plate.columns + 1), self.heading)
        sheet.write_column(title_row + 2, 0, self.plate.row_names, self.heading)
        for well, value, role in zip(wells, values, roles, strict=True):
            row, column = divmod(self.well_indices[well], self.plate.columns)
            _write_cell(sheet, title_row + 2 + row, 1 + column, value, self.role_formats[role])
        self.next_row += self.plate.rows + 3
        self.page_breaks.append(self.next_row)
        sheet.set_h_pagebreaks(self.page_breaks)


def _write_cell(sheet: Any, row: int, column: int, value: str | float, style: Any = None) -> None:
    """Write a string literally, even one that looks like a formula, and leave NaN empty."""
    if isinstance(value, str):
        sheet.write_string(row, column, value, style)
    elif not pd.isna(value):
        sheet.write_number(row, column, value, style)
