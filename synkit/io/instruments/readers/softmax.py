"""Molecular Devices SoftMax Pro.

A block runs from `Plate:` to `~End`. Its rows have no letters, its wavelengths stand side by
side, and its reduced values follow under headings that have no temperature.
"""

from collections.abc import Iterator, Sequence

import attrs

from synkit.io.cells.numbers import is_number
from synkit.io.cells.sheets import Row
from synkit.io.instruments.grids import Grid
from synkit.io.instruments.headers import parse_headers
from synkit.io.instruments.lists import parse_well_header
from synkit.io.instruments.rows import (
    find_rows,
    get_cells,
    get_text,
    list_texts,
    make_row_error,
    make_series_error,
    read_head,
)
from synkit.models.addresses import PLATE_SHAPES, ROW_NAMES
from synkit.plugin.reader import ExportReader, PlateReadout, Sheet

_SERIES_KINDS = {"kinetic": "kinetic read", "spectrum": "spectrum", "well scan": "well scan"}

# Offsets of fields in the line `Plate:`, from the field that is Raw, Reduced or Both.
_WAVELENGTH_OFFSET, _WELL_COUNT_OFFSET, _ABSORBANCE_ROW_OFFSET, _ROW_OFFSET = 9, 12, 13, 22


@attrs.frozen
class SoftMax(ExportReader):
    """Molecular Devices SoftMax Pro: text exports, as plates or in columns."""

    name = "softmax"

    def recognises(self, sheet: Sheet) -> bool:
        rows = read_head(sheet)
        return bool(find_rows(rows, "##BLOCKS")) or any(map(_is_plate_line, rows))

    def read(self, sheet: Sheet) -> Iterator[PlateReadout]:
        rows = list(sheet.rows())
        start = None
        for index, row in enumerate(rows):
            if get_text(row, 0).casefold() == "~end" and start is not None:
                yield from _read_block(sheet.source, rows, start, index)
                start = None
            elif _is_plate_line(row):
                start = index
        if start is not None:
            raise make_row_error(
                sheet.source, start, "this plate has no '~End'. Export the file again."
            )

    def example(self) -> str:
        return (
            "##BLOCKS= 1\nPlate:\tP1\t1.3\tPlateFormat\tEndpoint\tAbsorbance\tRaw\tFALSE\t1"
            "\t\t\t\t\t\t1\t570\t1\t3\t6\t1\t2\n\tTemperature(C)\t1\t2\t3\n"
            "\t25.0\t0.91\t0.52\t0.13\n\t\t0.94\t0.55\t0.16\n\n~End\n"
        )


def _is_plate_line(row: Row) -> bool:
    key, kind = get_text(row, 0), get_text(row, 3)
    return key.casefold() == "plate:" and kind.casefold().endswith("format")


@attrs.frozen
class _Settings:
    plate: str
    wavelengths: list[str]
    first_row: int
    row_count: int

    @classmethod
    def parse(cls, row: Row) -> _Settings:
        kinds = [get_text(row, index).casefold() for index in range(len(row))]
        base = next((i for i, kind in enumerate(kinds) if kind in ("raw", "reduced", "both")), 6)
        is_absorbance = kinds[5:6] == ["absorbance"]
        first = get_text(row, base + (_ABSORBANCE_ROW_OFFSET if is_absorbance else _ROW_OFFSET))
        row_counts = {str(rows * width): rows for rows, width in PLATE_SHAPES}
        wavelengths = get_text(row, base + _WAVELENGTH_OFFSET).split()
        return cls(
            get_text(row, 1),
            [get_text(row, 5) if length == "0" else length for length in wavelengths],
            int(first) if first.isdecimal() else 1,
            row_counts.get(get_text(row, base + _WELL_COUNT_OFFSET), 32),
        )

    def get_readout_name(self, index: int) -> str:
        wavelength = self.wavelengths[index : index + 1]
        if wavelength and self.wavelengths.count(wavelength[0]) == 1:
            return wavelength[0]
        return " ".join([*wavelength, f"Lm{index + 1}"])


def _read_block(source: str, rows: Sequence[Row], start: int, stop: int) -> Iterator[PlateReadout]:
    settings = _Settings.parse(rows[start])
    header_indices = [index for index in range(start + 1, stop) if _is_header(rows[index])]
    series = _SERIES_KINDS.get(get_text(rows[start], 4).casefold())
    raw_count = 0
    for header_index, end in zip(header_indices, [*header_indices, stop][1:], strict=True):
        is_raw = get_text(rows[header_index], 1).casefold().startswith("temp")
        is_raw &= "reduced" not in map(str.casefold, list_texts(rows[start])[5:])
        if series and is_raw:
            raise make_series_error(source, start, series)
        for grid in _read_grids(source, rows, range(header_index, end), settings):
            name = settings.get_readout_name(raw_count) if is_raw else "Reduced"
            raw_count += is_raw
            yield grid.to_readout(name, settings.plate, calculated=not is_raw)


def _is_header(row: Row) -> bool:
    if get_text(row, 1).casefold().startswith("temp") or parse_well_header(row):
        return True
    numbers = [header.numbers for header in parse_headers(row)[:1]]
    return any(numbers == [tuple(range(1, width + 1))] for _, width in PLATE_SHAPES)


def _read_grids(
    source: str, rows: Sequence[Row], span: range, settings: _Settings
) -> Iterator[Grid]:
    header_index = span.start
    filled_indices = [index for index in span[1:] if list_texts(rows[index][2:])]
    if wells := parse_well_header(rows[header_index]):
        for index in filled_indices:
            cells = get_cells(rows[index], wells)
            if any(map(is_number, cells)):
                row_numbers = [index + 1] * len(cells)
                yield Grid(
                    header_index, wells=list(wells.values()), cells=cells, row_numbers=row_numbers
                )
        return
    if not filled_indices:
        return
    # Rows that were not read are either empty or omitted.
    skipped_count = settings.first_row - 1 if filled_indices[0] == header_index + 1 else 0
    if filled_indices[-1] - header_index + skipped_count > settings.row_count:
        message = f"the plate has more than its {settings.row_count} rows. Export the file again."
        raise make_row_error(source, filled_indices[-1], message)
    for header in parse_headers(rows[header_index]):
        grid = Grid(header_index)
        for index in filled_indices:
            label = ROW_NAMES[index - header_index - 1 + skipped_count]
            grid.add_row(label, index, rows[index], header)
        yield grid
