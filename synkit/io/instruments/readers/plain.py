"""Grids and lists from any other instrument, or assembled in a spreadsheet."""

import itertools
import re
from collections.abc import Iterator, Sequence

import attrs

from synkit.io.cells.numbers import is_number
from synkit.io.cells.sheets import Row, is_filled
from synkit.io.cells.vocabulary import heading
from synkit.io.instruments.grids import Grid, find_grids, make_unlabelled_grid
from synkit.io.instruments.headers import has_grid, make_header
from synkit.io.instruments.lists import find_lists, reject_series
from synkit.io.instruments.rows import find_setting, get_text, list_texts, read_head
from synkit.models.addresses import PLATE_SHAPES
from synkit.plugin.reader import ExportReader, PlateReadout, Sheet

_HEAD_ROW_COUNT = 1000
_PLATE = re.compile(r"(?i)(?:plate|tray|barcode)(?!s\b|[\W_]*(?:type|format|size|layout|map|read))")
_PLATE_KEY = re.compile(r"(?i)^(?:barcode\W*|plate\W*(?:barcode|id|name)\b\W*|plate *: *)")
_READOUT = re.compile(
    r"(?i)(?:[2-9]\d\d)(?:\W.*)?|.*\b(?:nm|od ?\d*|a\d{3}|abs\w*|lum\w*|fluor\w*|raw|blank\w*|ratio"
    r"|reference|label ?\d*|read(?:out)? ?\d*|channel|wavelength|cycle|corrected|filter)\b.*"
    r"|.*\dnm\b.*"
)


def _is_readout_name(title: str) -> bool:
    return bool(_READOUT.fullmatch(title)) or heading(title).kind == "response"


def find_plate_name(rows: Sequence[Row]) -> str:
    """Return the plate's name from the last of `rows` that mentions a plate or a barcode."""
    for row_index in reversed(range(len(rows))):
        texts = list_texts(rows[row_index])
        if not _PLATE.search(line := " ".join(texts)):
            continue
        for index in range(len(rows[row_index]) if len(texts) > 1 else 0):
            if key_match := _PLATE_KEY.match(text := get_text(rows[row_index], index)):
                if name := text[key_match.end() :]:
                    return name
                # Among several headings, the value is below its key and not beside it.
                if len(texts) > 2 and ":" not in line and row_index + 1 < len(rows):
                    return get_text(rows[row_index + 1], index)
        return _PLATE_KEY.sub("", line)
    return ""


def _find_unlabelled_grids(rows: Sequence[Row]) -> Iterator[Grid]:
    """Yield the blocks of numbers that have exactly a plate's shape, apart from any numbering."""

    def is_numeric(index: int) -> bool:
        return len(rows[index]) >= 12 and sum(map(is_number, rows[index])) > 6

    end = 0
    for is_block, run in itertools.groupby(range(len(rows)), is_numeric):
        indices = list(run)
        if not is_block or len(indices) > 33:
            continue
        filled = [i for index in indices for i, cell in enumerate(rows[index]) if is_filled(cell)]
        left, width = min(filled), max(filled) - min(filled) + 1
        preamble, end = range(end, indices[0]), indices[-1] + 1
        header_ends = [[str(last - 2), str(last - 1), str(last)] for last in (width, width - 1)]
        if list_texts(rows[indices[0]])[-3:] in header_ends:
            indices = indices[1:]
        if all(list_texts(rows[index])[0] == str(n) for n, index in enumerate(indices, 1)):
            left, width = left + 1, width - 1
        if (len(indices), width) in PLATE_SHAPES and len(indices) >= 8:
            title = next(filter(None, (list_texts(rows[i]) for i in reversed(preamble))), [])
            grid = make_unlabelled_grid(rows, indices, make_header(width, left))
            yield attrs.evolve(grid, preamble=preamble, title=" ".join(title))


def _is_next_layer(grid: Grid, previous: Grid) -> bool:
    is_interleaved = previous.row_numbers[0] < grid.row_numbers[0] <= previous.row_numbers[-1] + 1
    return previous.header_index == grid.header_index and is_interleaved


@attrs.frozen
class PlainGrid(ExportReader):
    """Any grid with letters down the side and numbers along the top, or with a plate's shape."""

    name = "grid"

    def recognises(self, sheet: Sheet) -> bool:
        # SkanIt's sheet of sample names, dilutions and concentrations.
        if sheet.name.casefold() == "layout definitions":
            return False
        rows = read_head(sheet, _HEAD_ROW_COUNT)
        return has_grid(rows) or any(_find_unlabelled_grids(rows))

    def read(self, sheet: Sheet) -> Iterator[PlateReadout]:
        rows = list(sheet.rows())
        reject_series(sheet.source, rows)
        grids = [grid for grid in find_grids(sheet.source, rows) if grid.has_readings()]
        grids = grids or list(_find_unlabelled_grids(rows))
        has_distinct_titles = len({grid.title for grid in grids}) > 1
        plate, layer = "", 0
        for index, grid in enumerate(grids):
            layer = layer + 1 if index and _is_next_layer(grid, grids[index - 1]) else 1
            preamble = rows[grid.preamble.start : grid.preamble.stop]
            name = "" if _PLATE.search(grid.title) else grid.title
            aliases: tuple[str, ...] = ()
            if plate_name := find_plate_name([[grid.title]]) or find_plate_name(preamble):
                plate = plate_name
            elif layer == 1 and not (name and (_is_readout_name(name) or _PLATE.search(plate))):
                # A title names a plate only if it distinguishes it from the others.
                plate = name if has_distinct_titles else ""
            if name and not _is_readout_name(name) and not _PLATE.search(plate):
                name, aliases = "", (name,)
            if (wavelength := find_setting(preamble, "wavelength")) not in name:
                name = f"{name} {wavelength}".strip()
            name = grid.side_label or (f"line {layer}" if layer > 1 else name)
            yield grid.to_readout(name, plate, aliases)

    def example(self) -> str:
        return "Plate 2\n,1,2,3\nA,9100,5200,1300\nB,9400,5500,1600\n"


@attrs.frozen
class PlainList(ExportReader):
    """Any list of wells, with a column for each readout and perhaps one of plates."""

    name = "list"

    def recognises(self, sheet: Sheet) -> bool:
        rows = read_head(sheet, _HEAD_ROW_COUNT)
        reject_series(sheet.source, rows)
        return bool(find_lists(sheet.source, rows))

    def read(self, sheet: Sheet) -> Iterator[PlateReadout]:
        rows = list(sheet.rows())
        for well_list in find_lists(sheet.source, rows):
            plate = find_plate_name(rows[well_list.preamble.start : well_list.preamble.stop])
            has_response = any(heading(r.name).kind == "response" for r in well_list.readouts)
            for readout in well_list.readouts:
                # Beside a column that is named as a response, the others are doses or results.
                is_derived = has_response and not _is_readout_name(readout.name)
                yield attrs.evolve(readout, plate=readout.plate or plate, calculated=is_derived)

    def example(self) -> str:
        return "plate,well,value\n1,A1,9100\n1,A2,5200\n2,A1,9400\n2,A2,5500\n"
