"""BMG Labtech MARS and SMART Control.

`Raw Data (...)` titles what was measured, and any other title what was calculated from it.
"""

import re
from collections.abc import Iterator

import attrs

from synkit.io.instruments.grids import find_grids
from synkit.io.instruments.lists import find_lists, reject_series
from synkit.io.instruments.rows import (
    find_rows,
    find_setting,
    list_texts,
    make_series_error,
    read_head,
)
from synkit.plugin.reader import ExportReader, PlateReadout, Sheet

_CYCLE = r"(?:cycle|interval):? *\d"


@attrs.frozen
class Bmg(ExportReader):
    """BMG Labtech MARS: the plate view and the table view."""

    name = "bmg"

    def recognises(self, sheet: Sheet) -> bool:
        cells = [cell for row in read_head(sheet, 40) for cell in list_texts(row[:6])]
        pattern = r"(?i)test ?name:|test run no|test id:|(?:\d+\. )?raw data +\("
        return any(re.match(pattern, cell) for cell in cells)

    def read(self, sheet: Sheet) -> Iterator[PlateReadout]:
        rows = list(sheet.rows())
        reject_series(sheet.source, rows)
        if len(cycle_indices := find_rows(rows, _CYCLE)) > 1:
            raise make_series_error(sheet.source, cycle_indices[0])
        readouts = [
            (grid.preamble, grid.to_readout(grid.side_label or grid.title))
            for grid in find_grids(sheet.source, rows)
            if grid.has_readings()
        ]
        if not readouts:
            lists = find_lists(sheet.source, rows)
            readouts = [
                (well_list.preamble, readout)
                for well_list in lists
                for readout in well_list.readouts
            ]
        identifiers = [""]
        has_raw = any("raw data" in readout.name.casefold() for _, readout in readouts)
        for preamble, readout in readouts:
            values = [
                find_setting(rows[preamble.start : preamble.stop], f"id ?{n}") for n in (1, 2, 3)
            ]
            identifiers = list(filter(None, values)) or identifiers
            name = " ".join(re.sub(r"^\d+\. ", "", readout.name).split())
            yield attrs.evolve(
                readout,
                name=name,
                plate=readout.plate or identifiers[0],
                aliases=tuple(identifiers[1:]),
                calculated=has_raw and not name.casefold().startswith("raw data"),
            )

    def example(self) -> str:
        return (
            "Test name: CTG,Date: 1/9/2024\nID1: X1,ID2:\n\nRaw Data (No filter)\n\n"
            ",1,2,3\nA,9100,5200,1300\nB,9400,5500,1600\n"
        )
