"""The column numbers and row labels by which a plate-shaped grid is recognised."""

import re
from collections.abc import Sequence

import attrs

from synkit.io.cells.numbers import is_number, parse
from synkit.io.cells.sheets import Row, any_filled, is_filled
from synkit.io.instruments.rows import get_text
from synkit.models.addresses import MAX_COLUMNS

_COLUMN_NUMBERS: dict[object, int] = {
    spelling: number
    for number in range(1, MAX_COLUMNS + 1)
    for spelling in (number, str(number), f"{number:02}")
}
_ROW_LABEL = re.compile(r"(?:[Rr]ow\W*)?\W*([A-Za-z]|[Aa][A-Fa-f]|[A-Ha-h][A-Da-d])\W*")


@attrs.frozen
class Header:
    """The columns of one grid: their indices in the sheet, and their numbers on the plate."""

    indices: tuple[int, ...]
    numbers: tuple[int, ...]

    @property
    def stop(self) -> int:
        return self.indices[-1] + 1


def make_header(column_count: int, start: int = 0) -> Header:
    return Header(tuple(range(start, start + column_count)), tuple(range(1, column_count + 1)))


def parse_headers(row: Row) -> list[Header]:
    """Return a header for each run of column numbers in `row`, such as 1, 2, 3."""
    if headers := _parse_runs(row, 0):
        return headers
    # A numeric setting may precede the empty cell above the row labels.
    for start in range(2, min(len(row) - 5, 10)):
        if row[start - 1] == "" and [*map(_COLUMN_NUMBERS.get, row[start : start + 3])] == [
            1,
            2,
            3,
        ]:
            return _parse_runs(row, start)
    return []


def _parse_runs(row: Row, start: int) -> list[Header]:
    runs: list[list[tuple[int, int]]] = []
    is_after_text = True
    for index, cell in enumerate(row[start:], start):
        number = _COLUMN_NUMBERS.get(cell)
        if number is None and cell != "" and is_number(cell):
            number = _COLUMN_NUMBERS.get(parse([cell], "")[0][0])
            if number is None:
                break
        if number is None:
            is_after_text |= is_filled(cell)
            continue
        last_index, last_number = runs[-1][-1] if runs else (index, number)
        if 0 < number - last_number == index - last_index <= 2:  # allows one overwritten number
            runs[-1] += zip(
                range(last_index + 1, index + 1), range(last_number + 1, number + 1), strict=True
            )
        elif number <= last_number or (is_after_text and number > last_number + 1):
            runs.append([(index, number)])
        else:
            runs[-1].append((index, number))
        is_after_text = False
    headers = [Header(*zip(*run, strict=True)) for run in runs]
    if headers and get_text(row, headers[0].indices[0] - 1) == "<>":
        return headers
    consecutive = [header for header in headers if header.numbers[1:2] == (header.numbers[0] + 1,)]
    return consecutive if headers[:1] == consecutive[:1] else []


def parse_row_label(text: str) -> str:
    """Return the letters of a plate's row, or "" if `text` is not a row label."""
    return match[1] if (match := _ROW_LABEL.fullmatch(text)) else ""


def get_left_text(row: Row, header: Header, min_index: int = 0) -> str:
    """Return the nearest text to the left of a grid, in a column from `min_index` on."""
    for index in range(min(header.indices[0], len(row)) - 1, min_index - 1, -1):
        if text := get_text(row, index):
            return text
    return ""


def get_row_label(row: Row, header: Header, min_index: int = 0) -> str:
    return parse_row_label(get_left_text(row, header, min_index))


def find_header_rows(rows: Sequence[Row], span: range) -> dict[int, list[Header]]:
    """Map the index of each header row in `span` to its headers.

    Small integer readings can resemble column numbers, so a row inside a grid is a header only if
    it repeats that grid's header exactly, or the row labels restart below it.
    """
    header_rows: dict[int, list[Header]] = {}
    active: list[Header] = []
    last_label = ""  # empty outside a grid
    for index in span:
        row = rows[index]
        if headers := parse_headers(row):
            next_row = next(filter(any_filled, rows[index + 1 : index + 4]), ())
            next_label = get_row_label(next_row, headers[0]).upper()
            if label := get_row_label(row, headers[0]).upper():
                # A drug's name in the corner, such as X, resembles a row label.
                is_header = "" < next_label <= label and headers[0].numbers[:6] == (*range(1, 7),)
            elif last_label and not get_left_text(row, active[0]):
                is_repeat = headers == active and not get_text(row, headers[-1].stop)
                is_header = is_repeat or "" < next_label <= last_label
            else:
                is_header = True
            if is_header:
                header_rows[index], active, last_label = headers, headers, ""
                continue
        if active and ((text := get_left_text(row, active[0])) or not any_filled(row)):
            last_label = parse_row_label(text).upper()
    return header_rows


def has_grid(rows: Sequence[Row]) -> bool:
    """Whether a header, with no other numbers to its right, has a labelled row below it."""
    for index, headers in find_header_rows(rows, range(len(rows))).items():
        if not any(map(is_number, rows[index][headers[-1].stop :])):
            next_rows = list(filter(any_filled, rows[index + 1 : index + 5]))[:2]
            if any(get_row_label(row, headers[0]) for row in next_rows):
                return True
    return False
