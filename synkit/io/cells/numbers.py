"""Numbers as people write them: decimal commas, thousands marks, percent signs, gaps."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

from synkit.runtime.arrays import Bools, Floats

MISSING = frozenset(
    {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "nd", "n/d", "."}
    | {"n.a", "n.a.", "n.d", "n.d.", "-", "--", "---", "–", "—"}
)
"""What stands for a value that was not measured."""

_NUMBER = re.compile(r"[+-]?(?:\d[\d.,]*|[.,]\d+)(?:e[+-]?\d+)?")
_SPACED = re.compile(r"[+-]?\d{1,3}(?:[ '’]\d{3})+(?:[.,]\d*)?")
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}(?:\.\d{3})+(?:,\d*)?"),
}


def _tidy(text: str) -> str:
    if text.isascii() and text.replace(".", "", 1).isdigit():
        return text
    text = text if text.isascii() else unicodedata.normalize("NFKC", text).replace("−", "-")
    text = text.lower().removesuffix("%").strip()
    return re.sub("[ '’]", "", text) if _SPACED.fullmatch(text) else text


def is_number(cell: object) -> bool:
    if isinstance(cell, str):
        return not cell[:1].isalpha() and bool(_NUMBER.fullmatch(_tidy(cell)))
    return isinstance(cell, int | float | np.number) and not isinstance(cell, bool) and cell == cell


def is_ambiguous(cell: object) -> bool:
    """Whether the mark could be a decimal mark or a thousands mark, as in 1,234."""
    return isinstance(cell, str) and bool(_EITHER.fullmatch(_tidy(cell)))


def _own_mark(text: str) -> str:
    """The decimal mark that this one number proves, or none."""
    if ("." not in text and "," not in text) or _EITHER.fullmatch(text):
        return ""
    if text.replace(".", "", 1).isdigit():
        return "."
    for mark, pattern in _GROUPED.items():
        if pattern.fullmatch(text):
            return mark
    if text.count(".") + text.count(",") > 1 or not _NUMBER.fullmatch(text):
        return ""
    return "." if "." in text else ","


def decimal_marks(cells: Iterable[object]) -> str:
    """The decimal marks that the cells prove: none, ".", "," or both."""
    marks = {_own_mark(_tidy(cell)) for cell in set(cells) if isinstance(cell, str)}
    return "".join(sorted(marks))


def find_thousands_conflict(cells: Sequence[object], file_marks: str) -> tuple[str, str] | None:
    """Return two cells such as 41.916 and 950, if the first would be read as a decimal.

    A column that is written to three decimals has no whole numbers, save for 0, 1 and 100.
    """
    ambiguous, whole = [], []
    for text in (_tidy(cell) for cell in cells if isinstance(cell, str)):
        if _own_mark(text):
            return None
        if _EITHER.fullmatch(text):
            ambiguous.append(text)
        elif text.isdigit() and len(text) <= 3 and int(text) not in (0, 1, 100):
            whole.append(text)
    if len(ambiguous) < 5 or not whole or ambiguous[0][-4] != (file_marks or "."):
        return None
    return ambiguous[0], whole[0]


def parse(cells: Sequence[object], file_marks: str) -> tuple[Floats, Bools]:
    """The cells' values, NaN where there is none, and which cells hold something unreadable.

    A number such as 1,234 follows the decimal mark of its column, or else that of the file.
    """
    if "," not in file_marks and (plain := _plain(cells)) is not None:
        return plain, np.isinf(plain)
    marks = decimal_marks(cells) or file_marks
    values = np.array([_value(cell, marks) for cell in cells], dtype=np.float64)
    bad = np.isinf(values)
    values[bad] = np.nan
    return values, bad


def _plain(cells: Sequence[object]) -> Floats | None:
    try:
        values = np.array([np.nan if cell == "" else cell for cell in cells], dtype=np.float64)
    except TypeError, ValueError:
        return None
    # Python reads both True and "1_2" as numbers.
    odd = any(isinstance(cell, bool) or (isinstance(cell, str) and "_" in cell) for cell in cells)
    return None if odd else values


def _value(cell: object, marks: str) -> float:
    """Infinite where the cell is unreadable."""
    if not isinstance(cell, str):
        return float(str(cell)) if is_number(cell) else _value(str(cell), marks)
    text = _tidy(cell)
    if text in MISSING:
        return np.nan
    if not _NUMBER.fullmatch(text):
        return np.inf
    mark = _own_mark(text)
    if _EITHER.fullmatch(text):
        if len(marks) != 1 and "," in text + marks:
            return np.inf
        mark = marks or "."
    if mark:
        text = text.replace("," if mark == "." else ".", "").replace(",", ".")
    try:
        return float(text)
    except ValueError:
        return np.inf
