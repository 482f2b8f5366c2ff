"""A plate reader's export as plates, each with its parsed readouts."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd

from synkit.contracts.guard import wrap_plugin_errors
from synkit.io.cells.numbers import MISSING, is_ambiguous
from synkit.io.cells.sheets import FRAME, CellSheet, Source, is_filled, open_sheets
from synkit.io.cells.text import fold
from synkit.io.instruments.rows import DEFAULT_SHEET_NAME, make_row_error, make_series_error
from synkit.io.instruments.values import infer_decimal_mark, is_saturated, parse_readings
from synkit.io.instruments.well_codes import decode_wells, encode_wells, format_well
from synkit.plugin.options import configure_plugin
from synkit.plugin.reader import ExportReader, PlateReadout
from synkit.plugin.registry import load_registry
from synkit.runtime.arrays import Bools, Floats, Ints
from synkit.runtime.errors import InputError, warn
from synkit.runtime.version import DISTRIBUTION

_TIME_POINT = re.compile(
    r"(?i)\b(?:cycle|kinetic read|read ?#|time(?: ?point)?) ?\d|\d:\d\d:\d\d\)"
)


@attrs.frozen(eq=False)
class ParsedReadout:
    """One readout of one plate. Each array has an entry for each cell of `raw`."""

    source: str
    name: str
    raw: PlateReadout
    wells: Ints
    values: Floats
    is_invalid: Bools

    def reject_invalid_cells(self, indices: Ints) -> None:
        for index in indices[self.is_invalid[indices]][:1]:
            cell = str(self.raw.cells[index])[:60]
            cause = "is not a number. Correct it, or empty the cell if it is a failed reading."
            if is_ambiguous(cell):
                cause = (
                    "could have a decimal mark or a thousands mark. Export the numbers with no "
                    "thousands marks, or save the file as .xlsx."
                )
            message = f"{cell!r} in well {format_well(self.wells[index])} {cause}"
            raise make_row_error(self.source, self.raw.rows[index] - 1, message)

    def find_filled_cells(self) -> Ints:
        """Return the indices of the cells that hold a number or a flag."""
        has_content = ~np.isnan(self.values)
        for index in np.flatnonzero(~has_content).tolist():
            has_content[index] = is_filled(self.raw.cells[index])
        return np.flatnonzero(has_content)

    def describe_missing(self, index: int) -> str:
        """Say why a cell has no value. An `index` of −1 is a well that the readout lacks."""
        text = str(self.raw.cells[index]).strip() if index >= 0 else ""
        if fold(text) in MISSING:
            return "no reading"
        return f"a saturated reading ({text})" if is_saturated(text) else f"no number ({text[:20]})"


@attrs.frozen(eq=False)
class ExportedPlate:
    """The readouts of one plate, and every name that may identify it."""

    readouts: list[ParsedReadout]
    title: str
    aliases: tuple[str, ...]
    sheet_name: str
    """Empty if the file has one sheet."""

    file_stem: str

    @property
    def location(self) -> str:
        return f"{self.readouts[0].source} from row {min(self.readouts[0].raw.rows)}"


def list_readers(base_class: type) -> list[Any]:
    """List the installed readers of `base_class`, with the general built-in ones last."""
    entries = [e for e in load_registry("readers").entries if issubclass(e.plugin, base_class)]
    entries.sort(key=lambda entry: entry.source == DISTRIBUTION)
    return [configure_plugin(entry.plugin, "") for entry in entries]


def read_export(source: Source) -> list[ExportedPlate]:
    """Read every plate of a file, in order."""
    is_file = isinstance(source, str | Path)
    if isinstance(source, pd.DataFrame) and source.index.inferred_type == "string":
        source = source.reset_index()
    file_stem = Path(str(source)).stem if is_file else ""
    plates = read_sheets(open_sheets(source), list_readers(ExportReader), file_stem)
    if not plates:
        raise InputError(
            f"{source if is_file else FRAME} has no readings. Export a grid with letters down the "
            "side and 1, 2, 3... along the top, or a list with the columns 'well' and 'value'."
        )
    return plates


def read_sheets(
    sheets: Sequence[CellSheet], readers: Sequence[ExportReader], file_stem: str = ""
) -> list[ExportedPlate]:
    """Read each sheet with the first of `readers` that recognises it."""
    plates = []
    for sheet in sheets:
        sheet_name = sheet.name if len(sheets) > 1 else ""
        for readouts in _group_by_plate(_parse_readouts(sheet, _run_reader(sheet, readers))):
            raw = readouts[0].raw
            plates.append(ExportedPlate(readouts, raw.plate, raw.aliases, sheet_name, file_stem))
    return plates


def _run_reader(sheet: CellSheet, readers: Sequence[ExportReader]) -> list[PlateReadout]:
    for reader in readers:
        with wrap_plugin_errors(reader, "recognises"):
            if not reader.recognises(sheet):
                continue
        with wrap_plugin_errors(reader, "read"):
            readouts = list(reader.read(sheet))
            for readout in readouts:
                if not len(readout.wells) == len(readout.cells) == len(readout.rows):
                    raise ValueError("a readout's wells, cells and rows differ in length")
        if not readouts and sheet.name:
            warn(
                f"{sheet.source} looks like an export ({reader}), but no readings were found in it."
            )
        return readouts
    return []


def _parse_readouts(sheet: CellSheet, readouts: Iterable[PlateReadout]) -> list[ParsedReadout]:
    """Parse the cells, with one decimal mark and one notation of rows for the whole sheet."""
    readouts = [readout for readout in readouts if any(map(is_filled, readout.cells))]
    if not readouts:
        return []
    cells = [cell for readout in readouts for cell in readout.cells]
    decimal_mark = infer_decimal_mark(cells, sheet.separator)
    codes = encode_wells([well for readout in readouts for well in readout.wells])
    offsets = np.cumsum([len(readout.wells) for readout in readouts])[:-1]
    parsed = []
    for readout, wells in zip(readouts, np.split(codes, offsets), strict=True):
        for index in np.flatnonzero(wells < 0)[:1].tolist():
            message = f"{readout.wells[index]!r} is not a well. Write it like A1 or A01."
            raise make_row_error(sheet.source, readout.rows[index] - 1, message)
        if np.bincount(wells).max() > 1:
            index = int(pd.Index(wells).duplicated().argmax())
            raise make_row_error(
                sheet.source,
                readout.rows[index] - 1,
                f"well {format_well(wells[index])} appears twice on one plate. Keep one row for "
                "each well, and tell the rest apart by a column 'plate' or 'readout'.",
            )
        values, is_invalid = parse_readings(readout.cells, decimal_mark)
        name = readout.name or "value"
        parsed.append(ParsedReadout(sheet.source, name, readout, wells, values, is_invalid))
    return parsed


def _group_by_plate(readouts: list[ParsedReadout]) -> list[list[ParsedReadout]]:
    """Group by the plate's names. A repeated readout name starts another plate."""
    plates: list[list[ParsedReadout]] = []
    latest: dict[tuple[str, ...], list[ParsedReadout]] = {}
    for readout in readouts:
        names = (readout.raw.plate, *readout.raw.aliases)
        if names not in latest or any(other.name == readout.name for other in latest[names]):
            latest[names] = []
            plates.append(latest[names])
        latest[names].append(readout)
    for plate in plates:
        time_points = [readout for readout in plate if _TIME_POINT.search(readout.name)]
        if len(time_points) > 1:
            raise make_series_error(time_points[0].source, time_points[0].raw.rows[0] - 1)
    return plates


def choose_plate_names(plates: Sequence[ExportedPlate]) -> list[str]:
    """Name the plates by title, sheet or file, whichever first distinguishes them all."""
    sheet_names = [plate.sheet_name for plate in plates]
    custom_names = ["" if DEFAULT_SHEET_NAME.fullmatch(name) else name for name in sheet_names]
    file_stems = [plate.file_stem for plate in plates] if len(plates) > 1 else [""]
    for names in ([plate.title for plate in plates], custom_names, file_stems, sheet_names):
        if all(names) and len(set(names)) == len(names):
            return names
    names = []
    counts: Counter[str] = Counter()
    for number, (plate, custom_name) in enumerate(zip(plates, custom_names, strict=True), 1):
        name = plate.title or custom_name or str(number)
        counts[name] += 1
        names.append(name if counts[name] == 1 else f"{name} ({counts[name]})")
    return names


def tabulate_plates(plates: Sequence[ExportedPlate]) -> pd.DataFrame:
    """Return a row for each plate, readout and well that was read."""
    names, wells, values = [], [], []
    for plate, name in zip(plates, choose_plate_names(plates), strict=True):
        for readout in plate.readouts:
            indices = readout.find_filled_cells()
            readout.reject_invalid_cells(indices)
            indices = indices[np.argsort(readout.wells[indices])]
            names.append((name, readout.name))
            wells.append(readout.wells[indices])
            values.append(readout.values[indices])
    labels = np.repeat(np.array(names, dtype=object), list(map(len, wells)), axis=0)
    return pd.DataFrame(
        {
            "plate": labels[:, 0],
            "well": decode_wells(np.concatenate(wells)),
            "readout": labels[:, 1],
            "value": np.concatenate(values),
        }
    )
