"""Row labels and well addresses, in each notation that instruments use."""

import re
from collections.abc import Iterable, Sequence
from string import ascii_uppercase

import numpy as np

from synkit.runtime.arrays import Ints

ROW_NAMES = (*ascii_uppercase, *(f"A{letter}" for letter in ascii_uppercase[:22]))
"""A to Z, then AA to AV: the 48 rows of a 3,456-well plate."""

MAX_COLUMNS = 72

PLATE_SHAPES = (2, 3), (3, 4), (4, 6), (6, 8), (8, 12), (16, 24), (32, 48)

_ROW_INDEX = {name: index for index, name in enumerate(ROW_NAMES)}
_SUBROW_LABEL = re.compile("[A-H][A-D]")
_ADDRESS = re.compile(r"([A-Za-z]{1,2})[\s:_.,-]*0*([1-9]\d?)")


def format_well_name(row: int, column: int) -> str:
    """Format a zero-based row and column as an address such as A1."""
    return f"{ROW_NAMES[row]}{column + 1}"


def parse_row_labels(labels: Iterable[str]) -> dict[str, int]:
    """Map each of a plate's or a file's `labels` that names a row to its zero-based index.

    The 32 rows of a 1,536-well plate have three notations, which only the set of labels tells
    apart: A to Z then AA to AF; A to Z then a to f; or the subrows Aa, Ab, Ac, Ad, Ba, ..., Hd.
    """
    candidates = {label for label in set(labels) if label.isascii() and label.isalpha()}
    subrows = sorted(label for label in candidates if _SUBROW_LABEL.fullmatch(label.upper()))
    # Only AA to AD, with the second letter in the case of the first, could follow on from Z.
    has_subrows = any(label[0] not in "Aa" or label.istitle() for label in subrows)
    if has_subrows and not any(len(label) == 1 for label in candidates):
        return {
            label: 4 * _ROW_INDEX[label[0].upper()] + _ROW_INDEX[label[1].upper()]
            for label in subrows
        }
    rows = {label: _ROW_INDEX[label.upper()] for label in candidates if label.upper() in _ROW_INDEX}
    lowercase_labels = {label for label in rows if len(label) == 1 and label.islower()}
    # Capitals past P imply a 1,536-well plate. On a smaller one, case is ignored.
    is_large_plate = any(label.isupper() and row >= 16 for label, row in rows.items())
    if is_large_plate and lowercase_labels <= set("abcdef"):
        rows |= {label: 26 + rows[label] for label in lowercase_labels}
    return rows


def parse_well_addresses(addresses: Sequence[str]) -> tuple[Ints, Ints]:
    """Return the zero-based rows and columns of addresses such as A1, A01 or AF48, or else −1."""
    matches = [_ADDRESS.fullmatch(address.strip()) for address in addresses]
    rows = parse_row_labels(match[1] for match in matches if match)
    positions = np.full((len(matches), 2), -1)
    for index, match in enumerate(matches):
        if match and match[1] in rows and int(match[2]) <= MAX_COLUMNS:
            positions[index] = rows[match[1]], int(match[2]) - 1
    return positions[:, 0], positions[:, 1]
