"""The visible sheets of a workbook as rows of cells, read in bounded memory."""

import io
import itertools
import re
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from synkit.io.cells.text import cell_text
from synkit.io.cells.vocabulary import heading, is_dose
from synkit.runtime.errors import InputError, warn
from synkit.runtime.wording import format_list

MAX_UNPACKED_BYTES = 500_000_000
MAX_EMPTY_CELL_COUNT = 3_000_000
"""The parser allocates every cell from A1 to the last row and column, at about 50 bytes each."""

MAX_GAP = 200
"""A cell is stray if more than this many empty rows or columns separate it from the data."""

MAX_STRAY_CELL_COUNT = 20

_CELL_START = rb'<(?:\w+:)?c\s[^>]*?\br="%s"[^>]*(?<!/)>'
_CELL = re.compile(_CELL_START % rb"([A-Z]+)(\d+)" + rb".*?</(?:\w+:)?c>", re.DOTALL)

type Grid = list[list[Any]]


def read_workbook(path: Path) -> tuple[dict[str, Grid], list[str]]:
    """Return the rows of each visible sheet that is not empty, and the hidden sheets' names."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    rows_by_sheet, hidden_names = {}, []
    has_merges = path.suffix.lower() != ".ods"
    try:
        workbook = CalamineWorkbook.from_filelike(_open_checked(path))
        for metadata in workbook.sheets_metadata:
            if metadata.visible != SheetVisibleEnum.Visible:
                hidden_names.append(metadata.name)
                continue
            sheet = workbook.get_sheet_by_name(metadata.name, load_merged_cells=has_merges)
            if rows := sheet.to_python(skip_empty_area=False):
                _fill_merged_cells(rows, sheet.merged_cell_ranges if has_merges else ())
                rows_by_sheet[metadata.name] = rows
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is not a readable workbook ({error}). Save it again.") from None
    if hidden_names:
        names = format_list(list(map(repr, hidden_names)))
        warn(f"{path}: hidden sheets were left out: {names}. Unhide a sheet to use it.")
    if not rows_by_sheet:
        raise InputError(f"{path} is empty. Check that it is the right file.")
    return rows_by_sheet, hidden_names


def _open_checked(path: Path) -> io.BytesIO:
    """Return the workbook's content without its stray cells, unless it is too large unpacked."""
    content = io.BytesIO(path.read_bytes())
    if content.getvalue()[:2] != b"PK":
        return content
    with zipfile.ZipFile(content) as archive:
        if (size := sum(member.file_size for member in archive.infolist())) > MAX_UNPACKED_BYTES:
            raise InputError(
                f"{path} unpacks to {size // 10**6:,} MB, and the limit is "
                f"{MAX_UNPACKED_BYTES // 10**6} MB. Save it as CSV, or split it by sample."
            )
        trimmed_sheets = {
            name: xml
            for name in archive.namelist()
            if re.search(r"worksheets/[^/]+\.xml$", name)
            and (xml := _remove_stray_cells(path, archive.read(name)))
        }
        if trimmed_sheets:
            content = io.BytesIO()
            with zipfile.ZipFile(content, "w") as copy:
                for name in archive.namelist():
                    copy.writestr(name, trimmed_sheets.get(name) or archive.read(name))
    content.seek(0)
    return content


def _remove_stray_cells(path: Path, xml: bytes) -> bytes | None:
    """Return a sheet's `xml` without stray cells, or None if it can be loaded as it is."""
    # Cells that have a format but no value are counted here, which only overstates the area.
    letters = re.findall(rb' r="([A-Z]+)\d', xml)
    row_count = max(map(int, re.findall(rb'row [^>]*?\br="(\d+)"', xml)), default=2**20)
    column_count = max(map(_parse_column_number, set(letters)), default=0)
    if row_count * column_count <= MAX_EMPTY_CELL_COUNT:
        return None
    row_numbers, column_letters, cell_count = set(), set(), 0
    for cell in re.finditer(_CELL_START % rb"([A-Z]+)(\d+)", xml):
        column_letters.add(cell[1])
        row_numbers.add(int(cell[2]))
        cell_count += 1
    column_numbers = set(map(_parse_column_number, column_letters))
    max_area = MAX_EMPTY_CELL_COUNT + 10 * cell_count
    if max(row_numbers, default=0) * max(column_numbers, default=0) <= max_area:
        return None
    last_row, last_column = map(_find_last_before_gap, (row_numbers, column_numbers))
    addresses = []

    def remove_if_stray(cell: re.Match[bytes]) -> bytes:
        if int(cell[2]) <= last_row and _parse_column_number(cell[1]) <= last_column:
            return cell[0]
        addresses.append((cell[1] + cell[2]).decode())
        return b""

    xml = _CELL.sub(remove_if_stray, xml)
    if len(addresses) > MAX_STRAY_CELL_COUNT or last_row * last_column > max_area:
        raise InputError(
            f"{path} has cells scattered over {max(row_numbers):,} rows and "
            f"{max(column_numbers):,} columns. Copy the data to the top left of a new workbook."
        )
    warn(f"{path}: cells far from the data were left out: {format_list(addresses)}.")
    return xml


def _parse_column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))


def _find_last_before_gap(numbers: set[int]) -> int:
    pairs = itertools.pairwise(sorted({0, *numbers}))
    return next((low for low, high in pairs if high - low > MAX_GAP), max(numbers))


def _fill_merged_cells(
    rows: Grid, ranges: Iterable[tuple[tuple[int, int], tuple[int, int]]]
) -> None:
    """Copy each merged value to the cells that it covers.

    Across columns, that holds for a dose, a response's heading and an entry of a plate map. Other
    text is a title, and a merge with a column that is otherwise empty only widens a cell.
    """
    is_column_used = [any(cell != "" for cell in cells) for cells in zip(*rows, strict=True)]
    for (top, left), (bottom, right) in ranges:
        if top >= len(rows) or left >= len(is_column_used):
            continue
        value = rows[top][left]
        leading_texts = [cell_text(cell) for cell in rows[top][:left] if cell != ""]
        spans_columns = leading_texts and (
            re.fullmatch("[A-Z]{1,2}", leading_texts[0])
            or heading(cell_text(value)).kind == "response"
        )
        if left < right and not (is_dose(value) or spans_columns):
            continue
        for column_index in range(left, min(right + 1, len(is_column_used))):
            for row in rows[top : bottom + 1] if is_column_used[column_index] else ():
                row[column_index] = value
