"""Revvity Kaleido, the software of the EnSight.

`Result for` names each grid's readout. The barcode follows it, as a table in version 3 and as
`Barcode: X, PlateRepeat: 1` in version 2.
"""

import re
from collections.abc import Iterator

import attrs

from synkit.io.instruments.grids import find_grids
from synkit.io.instruments.readers.plain import find_plate_name
from synkit.io.instruments.rows import find_rows, get_first_text, make_series_error, read_head
from synkit.plugin.reader import ExportReader, PlateReadout, Sheet

_TITLE = "results? for "


@attrs.frozen
class Kaleido(ExportReader):
    """Revvity Kaleido, for the EnSight: a grid for each readout."""

    name = "kaleido"

    def recognises(self, sheet: Sheet) -> bool:
        rows = read_head(sheet)
        return any(find_rows(rows[i + 1 : i + 3], "barcode") for i in find_rows(rows, _TITLE))

    def read(self, sheet: Sheet) -> Iterator[PlateReadout]:
        rows = list(sheet.rows())
        name, names_read = "", set()
        for grid in find_grids(sheet.source, rows):
            preamble = rows[grid.preamble.start : grid.preamble.stop]
            for index in find_rows(preamble, _TITLE):
                name = re.sub(f"(?i){_TITLE}", "", get_first_text(preamble[index]))
            if find_rows(preamble, "barcode") and grid.has_readings():
                plate = find_plate_name(preamble)
                if (plate, name) in names_read:
                    raise make_series_error(sheet.source, grid.header_index)
                names_read.add((plate, name))
                yield grid.to_readout(name, plate)

    def example(self) -> str:
        return (
            "EnSight Results from\n\nResult for Luminescence 1\nBarcode,Repeat,Loop no\nX1,1,\n\n"
            ",1,2,3\nA,9100,5200,1300\nB,9400,5500,1600\n"
        )
