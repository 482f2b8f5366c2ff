"""The numbers in an export's cells, and the flags that instruments write instead of them."""

import re
from collections.abc import Sequence

from synkit.io.cells import numbers
from synkit.io.cells.text import cell_text
from synkit.runtime.arrays import Bools, Floats

_SATURATED = re.compile(
    r"(?i)\W*(?:ovrflw|over(?:flow|load|range)?|ovf|sat\w*|range\?|max)\W*|\*+|>.*"
)
_FLAG = re.compile(r"[<>].*|\*.*\*|\D*")
"""Out of range, masked by the user, or a word."""

_SAMPLE_SIZE = 5000


def is_saturated(cell: object) -> bool:
    return bool(_SATURATED.fullmatch(str(cell).strip()))


def infer_decimal_mark(cells: Sequence[object], separator: str) -> str:
    """Return the decimal mark of `cells`, or both marks if a number like 42.416 is ambiguous."""
    sample = cells[:: 1 + len(cells) // _SAMPLE_SIZE]
    texts = [cell for cell in sample if isinstance(cell, str) and not cell.isdecimal()]
    if marks := numbers.decimal_marks(filter(numbers.is_number, texts)):
        return marks
    ambiguous = [text.strip() for text in texts if numbers.is_ambiguous(text)]
    if not ambiguous:
        return ""
    mark, other_mark = (".", ",") if "." in ambiguous[0] else (",", ".")
    has_integers = any(re.fullmatch(r"-?[1-9]\d{0,2}", cell_text(cell)) for cell in sample)
    # No decimal format writes both 41.080 and 244.
    if has_integers and any(text.endswith("0") for text in ambiguous):
        return other_mark
    # Locales that separate cells by semicolons group thousands by points.
    return ",." if has_integers or mark == "," or separator == ";" else mark


def parse_readings(cells: Sequence[object], decimal_mark: str) -> tuple[Floats, Bools]:
    """Return the values, NaN if missing, and a mask of cells that are neither number nor flag."""
    unflagged = [
        ""
        if isinstance(cell, str)
        and (not cell[-1:].isdigit() or cell[0] in "<>")
        and _FLAG.fullmatch(cell.strip())
        else cell
        for cell in cells
    ]
    return numbers.parse(unflagged, decimal_mark)
