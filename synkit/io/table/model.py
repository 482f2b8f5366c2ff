"""A table as named columns of cells, which knows where in its file each row came from."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from synkit.io.cells import numbers
from synkit.io.cells.text import cell_text, closest_spellings, fold
from synkit.io.cells.vocabulary import SWITCHES, Heading, heading, role_of, split_dose
from synkit.io.table.codes import Codes, Labels
from synkit.runtime.arrays import Bools, Floats, Ints
from synkit.runtime.errors import InputError, format_suggestion


@attrs.frozen(eq=False, slots=False)
class Column:
    """Either numbers, one per row, or distinct cells and the code of each row's cell."""

    name: str
    values: NDArray[Any]
    cells: Sequence[object] | None = None
    marks: str = ""
    """The decimal marks that the file as a whole is seen to use."""

    decimal: str = ""
    """The decimal mark that the user stated."""

    @classmethod
    def concatenate(cls, name: str, parts: Sequence[Column]) -> Column:
        cells = [part.cell(row) for part in parts for row in range(len(part.values))]
        return cls.from_values(name, cells, parts[0].marks)

    @classmethod
    def from_values(cls, name: str, values: Any, marks: str = "") -> Column:
        """From a list, or a NumPy or pandas array."""
        if isinstance(values, pd.Categorical):
            return cls(name, values.codes, [*values.categories, ""], marks)
        array = np.asarray(values, dtype=object if isinstance(values, list) else None)
        if array.dtype.kind in "iuf":
            return cls(name, array)
        try:
            codes, cells = pd.factorize(array)
        except TypeError:  # cells that hold lists
            codes, cells = pd.factorize(np.array([str(cell) for cell in array], dtype=object))
        return cls(name, codes, [*cells, ""], marks)  # a gap has the code -1

    @functools.cached_property
    def heading(self) -> Heading:
        return heading(self.name)

    def without_units(self) -> tuple[Column, list[str]]:
        """Amounts such as "10 nM" as a column of numbers, and the unit of each distinct cell."""
        if self.cells is None or not self.parsed[1].any():
            return self, []
        cells, units = zip(*map(split_dose, self.cells), strict=True)
        return attrs.evolve(self, cells=cells), list(units)

    def is_switch(self) -> bool:
        """Whether the column says only that something is present or absent, as yes and no do."""
        cells = self.cells or ()
        said = {SWITCHES.get(fold(str(cell))) for cell in cells[:20] if cell != ""}
        return len(cells) <= 20 and said == {0, 1}

    def as_doses(self) -> tuple[Column, list[str]]:
        """As `without_units`, and with the doses 1 and 0 for a drug that is present or absent."""
        if self.is_switch():
            cells = [SWITCHES.get(fold(str(cell)), "") for cell in self.cells or ()]
            return attrs.evolve(self, cells=cells), []
        return self.without_units()

    def may_be_titrated(self) -> bool:
        """Return whether the column holds a few distinct numbers, one of which is 0."""
        levels = np.unique(self.parsed[0])
        return bool(0 in levels and 2 < len(levels) <= len(self.values) / 3)

    def cell(self, row: int) -> object:
        return self.values[row] if self.cells is None else self.cells[self.values[row]]

    def take(self, rows: Ints | Bools) -> Column:
        return attrs.evolve(self, values=self.values[rows])

    @functools.cached_property
    def parsed(self) -> tuple[Floats, Bools]:
        """Each row's number, NaN where it has none, and the rows that hold something else."""
        if self.cells is None:
            return self.values.astype(np.float64, copy=False), np.isinf(self.values)
        values, bad = numbers.parse(self.cells, self.decimal or self.marks)
        return values[self.values], bad[self.values]

    def texts(self) -> tuple[Codes, list[str]]:
        """Each row's code, and the text of each code."""
        if self.cells is None:
            cells = np.unique(self.values)
            return cells.searchsorted(self.values), [cell_text(cell) for cell in cells.tolist()]
        codes = self.values.astype(np.int32)
        codes[codes < 0] = len(self.cells) - 1
        return codes, list(map(cell_text, self.cells))

    def labels(self, *, exact: bool = False) -> Labels:
        return Labels.merge(*self.texts(), exact=exact)

    def roles(self) -> Codes:
        """What each row's cell says that a well is for."""
        codes, texts = self.texts()
        return np.array([role_of(text) for text in texts], dtype=np.int8)[codes]

    def is_empty(self) -> Bools:
        if self.cells is None:
            return np.asarray(np.isnan(self.values))
        empty = np.array([isinstance(cell, str) and not cell.strip() for cell in self.cells])
        return np.asarray(empty[self.values])


@attrs.frozen(eq=False, slots=False)
class DataTable:
    source: str
    """What messages call the file."""

    columns: tuple[Column, ...]
    rows: Ints
    """As a spreadsheet numbers them."""

    layout: str = "table"
    sheets: Labels | None = None
    """Each row's sheet, where several sheets of a workbook were read."""

    hidden_sheets: tuple[str, ...] = ()

    @functools.cached_property
    def sheet_column(self) -> Column | None:
        """The sheets' names as a column, which options may name as "sheet"."""
        return Column("sheet", self.sheets.codes, self.sheets.names) if self.sheets else None

    def take(self, indices: Ints) -> DataTable:
        return attrs.evolve(
            self,
            columns=tuple(column.take(indices) for column in self.columns),
            rows=self.rows[indices],
            sheets=self.sheets.take(indices) if self.sheets else None,
        )

    @classmethod
    def from_columns(cls, source: str, columns: Iterable[Column], rows: Ints) -> DataTable:
        """A table without its empty rows."""
        table = cls(source, tuple(columns), rows)
        empty = np.ones(len(rows), dtype=bool)
        for column in table.columns:
            empty &= column.is_empty()
            if len(rows) and not empty.any():
                return table
        if empty.all():
            raise InputError(f"{source} has no rows of data. Check that it is the right file.")
        return cls(source, tuple(column.take(~empty) for column in table.columns), rows[~empty])

    def __len__(self) -> int:
        return len(self.rows)

    def refuse(self, wrong: Bools, message: str) -> None:
        """Raise an error that names the first wrong row, if there is one."""
        if wrong.any():
            raise self.error(wrong.argmax(), message)

    def error(self, row: int | np.integer[Any], message: str) -> InputError:
        sheet = f", sheet {self.sheets.at(int(row))!r}" if self.sheets else ""
        return InputError(f"{self.source}{sheet}, row {self.rows[row]}: {message}")

    def find(self, name: str, option: str) -> Column:
        """The column that an option names, whatever its case and punctuation."""
        found = closest_spellings(name, [column.name for column in self.columns])
        if len(found) > 1:
            raise InputError(f"{self.source} has two columns named {name!r}. Rename one.")
        if found:
            return self.columns[found[0]]
        if self.sheet_column and fold(name) == self.sheet_column.name:
            return self.sheet_column
        known = format_suggestion(name, (column.name for column in self.columns if column.name))
        raise InputError(f"{self.source} has no column {name!r}, which `{option}` names. {known}")

    def numbers(self, column: Column, needed: Bools | None = None) -> Floats:
        """A column's numbers, NaN where a cell is empty. Text in a needed row is an error."""
        values, bad = column.parsed
        if needed is not None:
            bad = bad & needed
        if not bad.any():
            return values
        row = int(bad.argmax())
        cell = column.cell(row)
        found = f"{str(cell)[:60]!r} in column {column.name!r}"
        if numbers.is_ambiguous(cell):
            raise self.error(
                row,
                f"{found} could have a decimal mark or a thousands mark. "
                'Give the decimal mark, as `decimal="."` or `decimal=","`.',
            )
        raise self.error(
            row,
            f"{found} is not a number. Correct it, delete the row if it is not a well, "
            "or empty the cell if it is a failed reading.",
        )
