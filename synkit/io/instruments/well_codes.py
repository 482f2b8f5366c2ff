"""Well addresses as integers: row index × `MAX_COLUMNS` + column index."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from synkit.models.addresses import MAX_COLUMNS, ROW_NAMES, format_well_name, parse_well_addresses
from synkit.runtime.arrays import Ints
from synkit.runtime.wording import format_list

WELL_CODE_COUNT = len(ROW_NAMES) * MAX_COLUMNS


def encode_wells(addresses: Sequence[str]) -> Ints:
    """Return the code of each address, or −1 if it is invalid."""
    indices, distinct = pd.factorize(np.array(addresses, dtype=object))
    rows, columns = parse_well_addresses(list(map(str, distinct)))
    return np.asarray(np.where(rows < 0, -1, rows * MAX_COLUMNS + columns)[indices])


def format_well(code: int) -> str:
    return format_well_name(*divmod(int(code), MAX_COLUMNS))


def decode_wells(codes: Ints) -> np.ndarray:
    distinct, indices = np.unique(codes, return_inverse=True)
    return np.array(list(map(format_well, distinct)), dtype=object)[indices]


def format_well_ranges(codes: Ints) -> str:
    """Format wells as in "A1, B2–B11 and C4"."""
    codes = np.sort(codes)
    runs = np.split(codes, np.flatnonzero(np.diff(codes) > 1) + 1)
    names = ["–".join(dict.fromkeys(map(format_well, run[[0, -1]]))) for run in runs if len(run)]
    return format_list(names, max_count=16)
