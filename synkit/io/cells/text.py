"""The text of a cell, and the forms in which two spellings are compared."""

import re
import unicodedata
from collections.abc import Sequence

import pandas as pd

from synkit.io.storage.csv_file import unescape_formula

_WHOLE = re.compile(r"(\d+)\.0+")
_TYPESET = str.maketrans("‐–—−‘’′", "----'''")
_DIGITS = re.compile(r"([0-9]{1,18})")


def cell_text(cell: object) -> str:
    """A cell as a label. A spreadsheet's 12.0 is the label 12."""
    if isinstance(cell, str) and cell.isascii() and cell.isalnum():
        return cell
    if cell is None or cell is pd.NA or cell != cell or cell == "":
        return ""
    text = unescape_formula(
        unicodedata.normalize("NFC", str(cell)).strip(" \t\r\n\0\xa0\ufeff\u200b")
    )
    return whole[1] if (whole := _WHOLE.fullmatch(text)) else text


def fold(text: str) -> str:
    """What two spellings of one label have in common."""
    plain = unicodedata.normalize("NFKC", text).translate(_TYPESET)
    return " ".join(plain.casefold().split()).rstrip(".")


def key(text: str) -> str:
    """Text without its case and punctuation."""
    return re.sub(r"[\W_]", "", fold(text))


def natural(text: str) -> list[str | int]:
    """A sort key that puts plate 2 before plate 10."""
    if _DIGITS.fullmatch(text):
        return ["", int(text), ""]
    return [int(part) if i % 2 else part for i, part in enumerate(_DIGITS.split(text))]


def closest_spellings(name: str, names: Sequence[str]) -> list[int]:
    """Where a name stands among others: as it is, or else whatever its case and punctuation."""
    for form in (str, fold, key):
        if found := [place for place, other in enumerate(names) if form(other) == form(name)]:
            return found
    return []
