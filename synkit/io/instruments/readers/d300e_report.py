"""The report of a Tecan or HP D300e: the doses as they were delivered.

*Tabular detail* has a row for each well and fluid, and *Tabular* a column for each fluid.
"""

import re
from collections.abc import Iterator, Sequence

import attrs
import numpy as np
import pandas as pd

from synkit.io.cells.numbers import decimal_marks, parse
from synkit.io.cells.sheets import Row
from synkit.io.cells.text import key
from synkit.io.instruments.readers.d300e_protocol import DILUTION_SUFFIX, parse_xml
from synkit.io.instruments.rows import get_text, make_row_error, read_head
from synkit.plugin.reader import LayoutReader, Sheet
from synkit.runtime.arrays import Floats
from synkit.runtime.errors import InputError

_EXCEL = "{urn:schemas-microsoft-com:office:spreadsheet}"
_WELL, _DOSE = "dispensedwell", "dispensedconcentration"
_CONCENTRATION = re.compile(r"(?i)conc(?:\.|entration)? *\((.+?)\) *(.+)")
_VOLUME = re.compile(r"(?i)volume *\(.+?\) *(.+)")
_MAX_COLUMN_COUNT = 16_384


@attrs.frozen
class D300eReport(LayoutReader):
    """The report of a Tecan or HP D300e, as CSV, a workbook or XML: the doses as delivered."""

    name = "d300e-report"

    def recognises(self, sheets: Sequence[Sheet]) -> bool:
        if _is_xml(sheets[0]):
            return bool(re.search(r"(?i)>Dispensed(?:\s|&#1[03];)*well<", sheets[0].text))
        return any(_find_header(read_head(sheet, 30)) is not None for sheet in sheets)

    def read(self, sheets: Sequence[Sheet]) -> pd.DataFrame:
        source = sheets[0].source
        if _is_xml(sheets[0]):
            tables = list(_iter_worksheets(sheets[0]))
        else:
            tables = [list(sheet.rows()) for sheet in sheets]
        reports = [
            _Report.from_rows(source, rows, header_index)
            for rows in tables
            if (header_index := _find_header(rows)) is not None
        ]
        for report in reports:
            if _DOSE in report.keys:
                return report.read_detail_table()
        for report in reports:
            if any(map(_CONCENTRATION.fullmatch, report.names)):
                return report.read_wide_table()
        raise InputError(f"{source} gives no concentrations. Export the table 'Tabular detail'.")

    def example(self) -> str:
        return (
            "Plate,Dispensed well,Fluid name,Dispensed concentration,Units\n"
            "1,B02,MEKi,0.3,uM\n1,B02,PI3Ki,2,uM\n1,B03,DMSO normalization,,\n"
        )


def _is_xml(sheet: Sheet) -> bool:
    return _EXCEL[1:-1] in sheet.text[:2000]


def _find_header(rows: Sequence[Row]) -> int | None:
    is_header = (any(isinstance(c, str) and key(c) == _WELL for c in row[:60]) for row in rows[:30])
    return next((index for index, is_match in enumerate(is_header) if is_match), None)


def _iter_worksheets(sheet: Sheet) -> Iterator[list[Row]]:
    """Yield the rows of each sheet of an Excel 2003 XML file, restoring its empty cells."""
    for table in parse_xml(sheet).iter(f"{_EXCEL}Table"):
        rows: list[Row] = []
        for row in table.iterfind(f"{_EXCEL}Row"):
            cells: list[object] = []
            for cell in row.iterfind(f"{_EXCEL}Cell"):
                index = min(int(cell.get(f"{_EXCEL}Index", 0)), _MAX_COLUMN_COUNT)
                cells += [""] * (index - 1 - len(cells))
                data = cell.find(f"{_EXCEL}Data")
                cells.append("" if data is None else "".join(data.itertext()))
                cells += [""] * min(int(cell.get(f"{_EXCEL}MergeAcross", 0)), _MAX_COLUMN_COUNT)
            rows.append(cells)
        yield rows


@attrs.frozen
class _Report:
    source: str
    names: list[str]
    keys: list[str]
    rows: dict[int, Row]
    decimal_mark: str

    @classmethod
    def from_rows(cls, source: str, rows: Sequence[Row], header_index: int) -> _Report:
        names = [
            " ".join(get_text(rows[header_index], index).split())
            for index in range(len(rows[header_index]))
        ]
        keys = list(map(key, names))
        well = keys.index(_WELL)
        body = {
            index: row
            for index, row in enumerate(rows[header_index + 1 :], header_index + 1)
            if key(get_text(row, well)) not in ("", _WELL)
        }
        decimal_mark = decimal_marks(cell for row in list(body.values())[:500] for cell in row)
        return cls(source, names, keys, body, decimal_mark)

    def get_texts(self, name: str, start: int = 0) -> list[str]:
        index = self.keys.index(name, start) if name in self.keys[start:] else -1
        return [get_text(row, index) for row in self.rows.values()]

    def parse_numbers(self, index: int) -> Floats:
        cells = [row[index] if index < len(row) else "" for row in self.rows.values()]
        values, is_invalid = parse(cells, self.decimal_mark)
        for i in np.flatnonzero(is_invalid)[:1]:
            message = f"{cells[i]!r} under {self.names[index]!r} is not a number. Correct it."
            raise make_row_error(self.source, list(self.rows)[i], message)
        return values

    def read_wells(self) -> pd.DataFrame:
        ordinals, names = self.get_texts("plate"), self.get_texts("plateid")
        pairs = set(zip(ordinals, names, strict=True))
        is_named = all(names) and len(set(names)) == len(pairs)
        plates, rows = names if is_named else ordinals, [index + 1 for index in self.rows]
        return pd.DataFrame({"plate": plates, "well": self.get_texts(_WELL), "row": rows})

    def read_detail_table(self) -> pd.DataFrame:
        index = self.keys.index(_DOSE)
        if not self.rows:
            return self.read_wells()
        fluids, doses = self.get_texts("fluidname"), self.parse_numbers(index)
        is_solvent = np.array(
            [key(fluid).endswith(("normalization", "normalisation")) for fluid in fluids]
        )
        units = np.array(self.get_texts("units", index), dtype=object)
        # A fluid that is dispensed by volume has no concentration.
        if (is_by_volume := np.isnan(doses) & ~is_solvent).any() and "dispensedvolume" in self.keys:
            index = self.keys.index("dispensedvolume")
            doses = np.where(is_by_volume, self.parse_numbers(index), doses)
            units = np.where(is_by_volume, self.get_texts("units", index), units)
        return self.read_wells().assign(
            drug=np.where(is_solvent, "", [DILUTION_SUFFIX.sub("", fluid) for fluid in fluids]),
            dose=np.where(is_solvent, 0.0, doses),
            unit=[unit.replace("_", "/") for unit in units],
        )

    def read_wide_table(self) -> pd.DataFrame:
        wells, parts = self.read_wells(), []
        for index, name in enumerate(self.names):
            if match := _CONCENTRATION.fullmatch(name):
                drug, unit = DILUTION_SUFFIX.sub("", match[2]), match[1].replace("_", "/")
                parts.append(wells.assign(drug=drug, dose=self.parse_numbers(index), unit=unit))
        # The table may list wells that received nothing, not even solvent.
        volumes = [
            self.parse_numbers(index)
            for index, name in enumerate(self.names)
            if _VOLUME.fullmatch(name)
        ]
        is_used = np.any(np.array(volumes) > 0, axis=0) if volumes else np.ones(len(wells), bool)
        solvent = wells[is_used].assign(drug="", dose=0.0, unit="")
        return pd.concat([*(part[part["dose"] > 0] for part in parts), solvent])
