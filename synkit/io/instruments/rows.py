"""Searches over a sheet's rows, shared by the readers."""

import itertools
import re
from collections.abc import Iterable, Sequence

from synkit.io.cells.sheets import Row
from synkit.io.cells.text import cell_text
from synkit.plugin.reader import Sheet
from synkit.runtime.errors import InputError

DEFAULT_SHEET_NAME = re.compile(r"(?i)(?:(?:result )?sheet|tabelle|feuil|hoja|foglio|blad)? ?\d*")

_TEXT_FORMULA = re.compile(r'="(.*)"')


def read_head(sheet: Sheet, row_count: int = 200) -> list[Row]:
    """Read the first rows, which identify a format, since instruments list their settings first."""
    return list(itertools.islice(sheet.rows(), row_count))


def get_text(row: Row, index: int) -> str:
    """Return a cell's text, without the ="..." that stops Excel from converting a barcode."""
    text = cell_text(row[index]) if 0 <= index < len(row) else ""
    return match[1] if text[:1] == "=" and (match := _TEXT_FORMULA.fullmatch(text)) else text


def get_cells(row: Row, indices: Iterable[int]) -> list[object]:
    """Return the cells at `indices`, which are empty past the end of `row`."""
    return [row[index] if index < len(row) else "" for index in indices]


def list_texts(row: Row) -> list[str]:
    """List the text of each non-empty cell."""
    return [text for index, cell in enumerate(row) if cell != "" and (text := get_text(row, index))]


def get_first_text(row: Row) -> str:
    return next((text for cell in row if cell != "" and (text := cell_text(cell))), "")


def find_rows(rows: Sequence[Row], pattern: str) -> list[int]:
    """Return the indices of the rows whose first text starts with `pattern`, ignoring case."""
    match = re.compile(pattern, re.IGNORECASE).match
    return [index for index, row in enumerate(rows) if match(get_first_text(row))]


def find_setting(rows: Sequence[Row], pattern: str) -> str:
    """Return the last value of the key `pattern`: after its colon, or in the next filled cell."""
    match_key = re.compile(rf"(?:{pattern})\s*(?::\s*(.*))?", re.IGNORECASE).fullmatch
    for row in reversed(rows):
        texts = list_texts(row)
        for index, text in enumerate(texts):
            if match := match_key(text):
                next_text = "".join(texts[index + 1 : index + 2])
                return match[1] or ("" if re.match(r"[^\d\W][\w ]*:", next_text) else next_text)
    return ""


def make_row_error(source: str, row_index: int, message: str) -> InputError:
    return InputError(f"{source}, row {row_index + 1}: {message}")


def make_series_error(source: str, row_index: int, kind: str = "kinetic read") -> InputError:
    return make_row_error(
        source,
        row_index,
        f"this is a {kind}, with many readings of each well, and synkit takes an endpoint. "
        "Export one reading of each well, or a value that the reader's software derives from them.",
    )
