"""Tecan i-control, SparkControl and Magellan.

A grid or a list has `<>` in its corner. Its readout is named by a title just above it, or by the
`Label:` or `Name` among the settings before it.
"""

import re
from collections.abc import Iterator, Sequence

import attrs

from synkit.io.cells.sheets import Row
from synkit.io.instruments.grids import find_grids
from synkit.io.instruments.lists import find_lists, reject_series
from synkit.io.instruments.rows import (
    DEFAULT_SHEET_NAME,
    find_rows,
    find_setting,
    get_first_text,
    list_texts,
    read_head,
)
from synkit.plugin.reader import ExportReader, PlateReadout, Sheet

_SIGNATURE = r"(?:application|programm): *(?:tecan|spark)|<>$"
_BARCODE = r"plate-id[^:]*|platten-id[^:]*|barcode"
_DERIVED = re.compile(r"(?i)differen|ratio|polari[sz]ation|anisotropy|corrected")


@attrs.frozen
class Tecan(ExportReader):
    """Tecan i-control, SparkControl and Magellan: grids and lists, with a sheet for each plate."""

    name = "tecan"

    def recognises(self, sheet: Sheet) -> bool:
        return bool(find_rows(read_head(sheet), _SIGNATURE))

    def read(self, sheet: Sheet) -> Iterator[PlateReadout]:
        rows = list(sheet.rows())
        reject_series(sheet.source, rows)
        sections = [
            (grid.header_index, [grid.to_readout(grid.side_label)])
            for grid in find_grids(sheet.source, rows)
            if grid.has_readings()
        ]
        grid_indices = {row - 1 for _, (readout,) in sections for row in readout.rows}
        grid_indices |= {header_index for header_index, _ in sections}
        other_rows = [() if index in grid_indices else row for index, row in enumerate(rows)]
        sections += [
            (well_list.header_index, well_list.readouts)
            for well_list in find_lists(sheet.source, other_rows)
        ]
        sections.sort(key=lambda item: item[0])
        sheet_name = "" if DEFAULT_SHEET_NAME.fullmatch(sheet.name) else sheet.name
        barcode, start = "", 0
        names: list[str] = []
        for header_index, readouts in sections:
            preamble = rows[start:header_index]
            start = max(max(readout.rows) for readout in readouts)
            if find_rows(preamble, f"application|programm|{_BARCODE}"):
                barcode, names = find_setting(preamble, _BARCODE), []
            elif title_indices := find_rows(preamble, r"plate \d+$"):
                barcode, names = get_first_text(preamble[title_indices[-1]]), []
            for readout in readouts:
                name = _find_readout_name(preamble) or readout.name
                if len(readouts) > 1 and name != readout.name:
                    name = f"{name} {readout.name}"
                names.append(name)
                if name and names.count(name) > 1:
                    name = f"{name} ({names.count(name)})"
                yield attrs.evolve(
                    readout,
                    name=name,
                    plate=readout.plate or sheet_name or barcode,
                    aliases=(barcode,) if sheet_name and barcode else (),
                    calculated=bool(_DERIVED.search(name)),
                )

    def example(self) -> str:
        return (
            "Application: Tecan i-control\nLabel: CTG\nMode,,,,Luminescence\n\n"
            "<>,2,3,4\nB,9100,5200,1300\nC,9400,5500,1600\n\nEnd Time:,3:57 PM\n"
        )


def _find_readout_name(preamble: Sequence[Row]) -> str:
    lines = [cells for cells in map(list_texts, preamble) if cells]
    last_line = lines[-1] if lines else []
    if len(last_line) == 1 and not re.match(r"(?i)temp|start|end|label|plate|appl", last_line[0]):
        return last_line[0]
    mode_indices = find_rows(preamble, "mode$|modus$")
    name = find_setting(preamble[mode_indices[-1] :], "name") if mode_indices else ""
    return find_setting(preamble, "label") or name or find_setting(preamble, "mode|modus")
