"""Agilent BioTek Gen5.

A `Layout` grid of text comes before the results. Further readouts follow each row on lines that
have no letter, and every line is labelled at its right.
"""

import re
from collections.abc import Iterator

import attrs

from synkit.io.instruments.grids import find_grids
from synkit.io.instruments.lists import find_lists, reject_series
from synkit.io.instruments.rows import find_rows, find_setting, get_first_text, read_head
from synkit.plugin.reader import ExportReader, PlateReadout, Sheet

_SIGNATURE = r"software version|procedure (?:details|summary)|experiment file path|reader type:"
_MEASURED = re.compile(r"(?!blank)(?:.*:)?(?:\d{3}[\d/, ]*|lum)(?: ?\[\d+\])?", re.IGNORECASE)
"""Gen5 names a read after its wavelengths: 570, Lum, or Read 2:485/20,528/20."""

_LAYOUT_LABELS = ("well id", "conc/dil", "name")


@attrs.frozen
class Gen5(ExportReader):
    """Agilent BioTek Gen5: matrices, and tables by row or by column."""

    name = "gen5"

    def recognises(self, sheet: Sheet) -> bool:
        rows = read_head(sheet)
        return bool(
            find_rows(rows, _SIGNATURE)
            or (find_rows(rows, "layout$") and find_rows(rows, "results$"))
        )

    def read(self, sheet: Sheet) -> Iterator[PlateReadout]:
        rows = list(sheet.rows())
        reject_series(sheet.source, rows)
        readouts = [
            (grid.header_index, grid.to_readout(_choose_name(grid.title, grid.side_label)))
            for grid in find_grids(sheet.source, rows)
            if grid.has_readings()
            and grid.title.casefold() != "layout"
            and grid.side_label.casefold() not in _LAYOUT_LABELS
        ]
        if not readouts:
            lists = find_lists(sheet.source, rows)
            readouts = [
                (well_list.header_index, readout)
                for well_list in lists
                for readout in well_list.readouts
            ]
        has_measured = any(_MEASURED.fullmatch(readout.name) for _, readout in readouts)
        number, barcode, start = "", "", 0
        contents_read: set[tuple[str, tuple[object, ...]]] = set()
        for header_index, readout in readouts:
            preamble, start = rows[start:header_index], header_index
            if find_rows(preamble, "plate number|barcode|plate id"):
                number, contents_read = find_setting(preamble, "plate number"), set()
                barcode = find_setting(preamble, "barcode|plate id")
            elif title_indices := find_rows(preamble, r"plate \d+$"):
                number, barcode, contents_read = (
                    get_first_text(preamble[title_indices[-1]]),
                    "",
                    set(),
                )
            # A report may print the same results twice, as tables of statistics do.
            if (content := (readout.name, tuple(readout.cells))) in contents_read:
                continue
            contents_read.add(content)
            yield attrs.evolve(
                readout,
                plate=readout.plate or barcode or number,
                aliases=(number,) if barcode and number else (),
                calculated=has_measured and not _MEASURED.fullmatch(readout.name),
            )

    def example(self) -> str:
        return (
            "Software Version\t3.12\n\nPlate Number\tPlate 1\n\nResults\n\t1\t2\t3\n"
            "A\t0.91\t0.52\t0.13\t570\n\t0.04\t0.05\t0.04\t690\n"
            "B\tOVRFLW\t0.55\t0.16\t570\n\t0.05\t0.04\t0.04\t690\n"
        )


def _choose_name(title: str, side_label: str) -> str:
    """Prefer `side_label`, unless `title` has the time of a kinetic read, which only it shows."""
    return title if re.search(r"\d:\d\d:\d\d\)", title) or not side_label else side_label
