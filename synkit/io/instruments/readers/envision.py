"""PerkinElmer and Revvity EnVision.

Each grid has a section `Plate information`, before or after it. A grid may have no letters or
numbers, and then its empty rows and columns count towards a well's position.
"""

import bisect
import itertools
import re
from collections.abc import Iterator, Sequence

import attrs

from synkit.io.cells.numbers import is_number
from synkit.io.cells.sheets import Row, any_filled, is_filled
from synkit.io.instruments.grids import Grid, find_grids, make_unlabelled_grid
from synkit.io.instruments.headers import make_header
from synkit.io.instruments.lists import find_lists
from synkit.io.instruments.rows import (
    find_rows,
    get_text,
    list_texts,
    make_row_error,
    make_series_error,
    read_head,
)
from synkit.models.addresses import PLATE_SHAPES
from synkit.plugin.reader import ExportReader, PlateReadout, Sheet

_INFORMATION = "plate information"
_TITLE = "results for|calculated results"
_IGNORED_SECTION = (
    "basic assay information|protocol information|exported with envision|errors?( and warnings)?"
    "|warnings?|platemap|plate map"
)
_SECTION = f"{_INFORMATION}|background information|{_TITLE}|{_IGNORED_SECTION}"

_MAX_GAP_ROW_COUNT = 3
"""Empty rows between a grid and the next section."""


@attrs.frozen
class EnVision(ExportReader):
    """PerkinElmer and Revvity EnVision: grids, with or without letters, and lists."""

    name = "envision"

    def recognises(self, sheet: Sheet) -> bool:
        rows = read_head(sheet)
        next_rows = [row for i in find_rows(rows, _INFORMATION) for row in rows[i + 1 : i + 3]]
        titles = find_rows(rows, r"results for .* - channel|calculated results: calc")
        return bool(titles) or any(get_text(row, 0).casefold() == "plate" for row in next_rows)

    def read(self, sheet: Sheet) -> Iterator[PlateReadout]:
        rows = list(sheet.rows())
        section_indices = find_rows(rows, _SECTION)
        starts = [index for index in section_indices if find_rows([rows[index]], _INFORMATION)]
        records = [_parse_information(rows, start) for start in starts]
        grids = list(_read_grids(sheet.source, rows, section_indices))
        if not grids:
            for well_list in find_lists(sheet.source, rows):
                yield from well_list.readouts
            return
        offset = 0 if starts and grids[0].header_index < starts[0] else 1
        for grid in grids:
            index = bisect.bisect(starts, grid.header_index) - offset
            fields = records[index] if 0 <= index < len(records) else {}
            if _is_kinetic(fields, records):
                raise make_series_error(sheet.source, starts[index])
            number = fields.get("plate", "")
            plate = fields.get("barcode") or number
            calculated = "formula" in fields or grid.title.casefold().startswith("calculated")
            aliases = (number,) if number != plate else ()
            yield grid.to_readout(_choose_name(grid, fields), plate, aliases, calculated=calculated)

    def example(self) -> str:
        grid = "".join(f",{100 + row},{200 + row},,,,,,,,,,\n" for row in range(8))
        return f"Plate information\nPlate,Repeat,Barcode,Label,\n1,1,X1,LUM(1),\n\n{grid}\n"


def _parse_information(rows: Sequence[Row], start: int) -> dict[str, str]:
    lines: list[Row] = [*filter(any_filled, rows[start + 1 : start + 6]), (), ()]
    return {get_text(lines[0], i).casefold(): get_text(lines[1], i) for i in range(len(lines[0]))}


def _is_kinetic(fields: dict[str, str], records: list[dict[str, str]]) -> bool:
    """Whether `fields` describe a later repeat or cycle of a plate that has others in `records`."""
    if fields.get("repeat", "1") in ("", "1") and fields.get("kinetics", "0") <= "0":
        return False
    records = [record for record in records if record.get("plate") == fields.get("plate")]
    return any(len({r[key] for r in records if key in r}) > 1 for key in ("repeat", "kinetics"))


def _choose_name(grid: Grid, fields: dict[str, str]) -> str:
    if grid.title:
        name = re.sub(f"(?i)^(?:{_TITLE}):? *", "", grid.title)
    else:
        name = fields.get("formula") or fields.get("label", "")
        if "De=2nd" in fields.get("measinfo", ""):
            name += " - channel 2"
    return name.partition(" = ")[0]


def _read_grids(source: str, rows: Sequence[Row], section_indices: list[int]) -> Iterator[Grid]:
    """Yield the grids that follow each section's heading, or that start the file."""
    for index, stop in itertools.pairwise([-1, *section_indices, len(rows)]):
        heading = [rows[index]] if index >= 0 else []
        title, start = " ".join(list_texts(rows[index])) if heading else "", index + 1
        if find_rows(heading, _IGNORED_SECTION):
            continue
        if heading and not find_rows(heading, _TITLE):
            title, start = "", _skip_table(rows, start, stop)
        if not any(is_number(cell) for row in rows[start:stop] for cell in row):
            continue
        if labelled_grids := find_grids(source, rows, range(start, stop)):
            yield from (
                attrs.evolve(grid, title=title) for grid in labelled_grids if grid.has_readings()
            )
        elif all(_has_only_readings(row) for row in rows[start:stop]):
            yield _locate_grid(source, rows, range(start, stop), title)


def _skip_table(rows: Sequence[Row], start: int, stop: int) -> int:
    """Return the index of the row after a section's table and the empty row that ends it."""
    header_indices = [
        index
        for index in range(start, min(stop, start + 40))
        if not _has_only_readings(rows[index])
        and get_text(rows[index], 0)[:5].casefold() == "plate"
    ]
    index = header_indices[0] + 1 if header_indices else start
    while index < stop and not any_filled(rows[index]):
        index += 1
    while index < stop and any_filled(rows[index]):
        index += 1
    return min(index + 1, stop)


def _has_only_readings(row: Row) -> bool:
    """Whether `row` has only numbers, and at most one kind of flag."""
    if all(not isinstance(cell, str) or not cell or cell.isdecimal() for cell in row):
        return True
    filled = [cell for cell in row if is_filled(cell)]
    words = {cell for cell in filled if not is_number(cell)}
    return len(words) <= min(1, len(filled) - 1) or not filled


def _locate_grid(source: str, rows: Sequence[Row], span: range, title: str) -> Grid:
    """Position an unlabelled grid on the smallest plate that its rows, empty ones too, fill."""
    indices = list(span)
    filled = [index for index in indices if any_filled(rows[index])]
    width = 1 + max(i for index in filled for i, cell in enumerate(rows[index]) if is_filled(cell))
    # As the instrument writes it, an empty row of the plate has its commas and a gap has none.
    delimited = [index for index in indices if len(rows[index]) > 1]
    is_padded = len(delimited) == len(indices) or span.stop == len(rows)
    max_gap = len(indices) if is_padded else _MAX_GAP_ROW_COUNT
    for lines, gap in ((delimited, 0), (indices, max_gap)):
        for row_count, column_count in PLATE_SHAPES:
            is_match = row_count <= len(lines) <= row_count + gap and width <= column_count
            if is_match and filled[-1] <= lines[row_count - 1]:
                grid = make_unlabelled_grid(rows, lines[:row_count], make_header(column_count))
                return attrs.evolve(grid, title=title)
    raise make_row_error(
        source,
        filled[0],
        f"this grid has no letters, and its {len(filled)} rows and the empty ones around them "
        "make no whole plate, so its wells cannot be placed. Export it again, and leave its empty "
        "rows as they are.",
    )
