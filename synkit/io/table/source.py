"""A file or DataFrame that several readers share, so that it is parsed only once."""

import functools

import attrs
import pandas as pd

from synkit.io.cells.sheets import CellSheet, Source, open_sheets
from synkit.io.table.model import DataTable
from synkit.io.table.read import read_table


@attrs.frozen(eq=False)
class CachedSource:
    """A source whose sheets and table are each parsed on first use, and then kept."""

    source: Source

    @functools.cached_property
    def sheets(self) -> list[CellSheet]:
        return open_sheets(self.source)

    @functools.cached_property
    def table(self) -> DataTable:
        return read_table(self.source, () if isinstance(self.source, pd.DataFrame) else self.sheets)


def cache_source(source: Source | CachedSource) -> CachedSource:
    return source if isinstance(source, CachedSource) else CachedSource(source)
