"""Incremental concatenation of tables, so that a screen is held in memory only once."""

from typing import Any

import attrs
import numpy as np
from numpy.typing import DTypeLike, NDArray

from synkit.runtime.arrays import Columns


def make_blank_column(length: int, dtype: DTypeLike) -> NDArray[Any]:
    """Return a column of empty strings, NaNs or zeros, according to `dtype`."""
    return np.full(length, {"O": "", "f": np.nan}.get(np.dtype(dtype).kind, 0), dtype=dtype)


def count_rows(table: Columns) -> int:
    return len(next(iter(table.values()), ()))


@attrs.define
class TableAccumulator:
    """A growing table. A column that an added table lacks is blank in that table's rows."""

    _columns: Columns = attrs.field(factory=dict)
    _row_count: int = 0

    def add(self, table: Columns) -> None:
        start = self._row_count
        self._row_count += count_rows(table)
        if not start:
            self._columns = {name: x.copy() for name, x in table.items() if self._row_count}
            return
        for name, values in table.items():
            if name not in self._columns:
                self._columns[name] = make_blank_column(start, values.dtype)
        for name, column in self._columns.items():
            if len(column) < self._row_count:
                column.resize(self._row_count * 9 // 8, refcheck=False)
            values = table[name] if name in table else make_blank_column(1, column.dtype)
            column[start : self._row_count] = values

    def get_columns(self) -> Columns:
        """Return the table as views, which a further `add` would invalidate."""
        return {name: column[: self._row_count] for name, column in self._columns.items()}
