"""Joining a plate reader's exports to a layout, by plate and well."""

import re
from collections import defaultdict

import attrs
import numpy as np
import pandas as pd

from synkit.io.cells.text import closest_spellings, fold
from synkit.io.cells.vocabulary import Role, response_name
from synkit.io.instruments.exports import (
    ExportedPlate,
    ParsedReadout,
    choose_plate_names,
    read_export,
)
from synkit.io.instruments.fit_checks import PlateMatch, read_design
from synkit.io.instruments.orientation import (
    ORIENTATIONS,
    UPRIGHT,
    compose_orientations,
    infer_orientation,
    reorient_wells,
)
from synkit.io.instruments.pairing import pair_plates
from synkit.io.instruments.positions import find_plate_columns, parse_layout_positions
from synkit.io.instruments.values import is_saturated
from synkit.io.instruments.well_codes import WELL_CODE_COUNT, format_well, format_well_ranges
from synkit.io.options import Options
from synkit.io.table.codes import Labels
from synkit.io.table.model import Column, DataTable
from synkit.runtime.arrays import Floats, Ints
from synkit.runtime.errors import InputError, format_suggestion, warn
from synkit.runtime.wording import format_count, format_list

MAX_SATURATED_FRACTION = 0.25
"""Of a plate's wells. Above it, the remaining controls would be the lowest ones."""

_REPLICATE_NUMBER = re.compile(
    r"(?i)(?:^|(?<![a-z])(?:plate|tray|rep\w*?|run|[pr]))[\W_]*\d{1,3}(?!\d)"
)
_UNLISTED = "no entry in the layout"


@attrs.frozen(eq=False)
class JoinedReadings:
    table: DataTable
    """The layout, repeated for each plate if it is one map for many."""

    response: Floats
    """The reading for each row of `table`, or NaN."""

    origins: dict[str, str]
    """The file and row of each plate's readings."""

    title: str
    """The readout's name."""

    notes: list[tuple[str, str]]
    """Headings and texts, on the choice of readout and the wells that were left out."""

    unlisted_wells: pd.DataFrame
    """The readings that the layout has no well for, as rows of ``excluded_wells.csv``."""


def join_readings(table: DataTable, options: Options) -> JoinedReadings:
    """Look up the reading of each row of the layout `table` in `options.readings`."""
    plates, wells = parse_layout_positions(table, options)
    exports = [plate for source in options.readings for plate in read_export(source)]
    notes = []
    if find_plate_columns(table, options) or len(exports) == 1:
        names = [plates.names[code] for code in np.unique(plates.codes)]
        paired = pair_plates(table.source, names, exports, options.given.get("plate_order", ()))
    else:
        paired = dict(zip(choose_plate_names(exports), exports, strict=True))
        if not any(
            "plate" in options.columns(k) for k in ("sample", "block", "experiment", "plate")
        ):
            _require_replicate_names(table.source, list(paired))
            notes.append(("Replicate plates of one layout", format_list(list(paired))))
        table, plates = _repeat_layout(table, list(paired))
        wells = np.tile(wells, len(paired))
    readouts = {plate: _select_readout(export, options.readout) for plate, export in paired.items()}
    readout_names = list(dict.fromkeys(readout.name for readout in readouts.values()))
    if len(readout_names) > 1 or any(len(export.readouts) > 1 for export in paired.values()):
        notes.append(("Readout", format_list(readout_names)))
    response, omitted = _look_up_readings(table, plates, wells, readouts, options)
    for reason, wells_by_plate in omitted.items():
        description = _describe_wells(wells_by_plate)
        notes.append((f"Left out for {reason}", description))
        hint = "Check that the export covers the layout, and that these wells failed."
        if "saturated" in reason:
            hint = "A lower gain would bring them within the reader's range."
        if reason != _UNLISTED:
            warn(f"{table.source}: left out for {reason}: {description}. {hint}")
    origins = {plate: export.location for plate, export in paired.items()}
    unlisted_wells = _tabulate_unlisted(omitted.get(_UNLISTED, {}), readouts)
    return JoinedReadings(table, response, origins, readout_names[0], notes, unlisted_wells)


def _tabulate_unlisted(
    wells_by_plate: dict[str, list[int]], readouts: dict[str, ParsedReadout]
) -> pd.DataFrame:
    records = []
    for plate, wells in wells_by_plate.items():
        readout = readouts[plate]
        row_numbers = dict(zip(readout.wells.tolist(), readout.raw.rows, strict=True))
        reason = f"read in {readout.source}, with {_UNLISTED}"
        records += [(plate, format_well(well), row_numbers[well], reason) for well in wells]
    return pd.DataFrame(records, columns=["plate", "well", "row", "reason"])


def _require_replicate_names(source: str, names: list[str]) -> None:
    """Raise unless `names` differ only in the number of a plate, run or replicate."""
    if len({_REPLICATE_NUMBER.sub("", fold(name)) for name in names}) > 1:
        raise InputError(
            f"{source} names no plates, and `readings` holds {format_list(names)}. Say what they "
            'are: `sample="plate"` for different samples, `experiment="plate"` for independent '
            'repeats, or `plate="plate"` for replicates within one experiment.'
        )


def _repeat_layout(table: DataTable, names: list[str]) -> tuple[DataTable, Labels]:
    rows = np.tile(np.arange(len(table)), len(names))
    codes = np.repeat(np.arange(len(names)), len(table))
    columns = [column.take(rows) for column in table.columns if column.heading.kind != "plate"]
    repeated = attrs.evolve(
        table,
        columns=(*columns, Column("plate", codes, [*names, ""])),
        rows=table.rows[rows],
        sheets=table.sheets.take(rows) if table.sheets else None,
    )
    return repeated, Labels(codes + 1, ["", *names])


def _select_readout(export: ExportedPlate, requested: str | None) -> ParsedReadout:
    """Return the `requested` readout, or else the only one that was not calculated."""
    names = [readout.name for readout in export.readouts]
    text = str(requested or "").strip()
    indices = closest_spellings(text, names) if text else []
    if not indices and text.isdecimal() and 0 < int(text) <= len(names):
        indices = [int(text) - 1]
    if not indices:
        indices = [index for index, name in enumerate(names) if fold(text) in fold(name)]
        indices = [i for i in indices if not export.readouts[i].raw.calculated] or indices
    if len(indices) == 1:
        return export.readouts[indices[0]]
    cause = f"no one readout called {text!r}, but" if text else f"{len(names)} readouts:"
    raise InputError(
        f"{export.location} has {cause} {format_list(list(map(repr, names)), max_count=12)}. "
        "Choose with `readout`, by name or by number."
    )


def _parse_orientations(options: Options, plates: list[str]) -> dict[str, str]:
    """Return the orientation of each of `plates` for which `options` give one."""
    orientations: dict[str, str] = {}
    for item in options.given.get("orientation", ()):
        plate, _, name = item.rpartition(":")
        if name not in ORIENTATIONS:
            suggestion = format_suggestion(name, ORIENTATIONS)
            raise InputError(f"`orientation` cannot be {name!r}. {suggestion}")
        if plate and plate not in plates:
            suggestion = format_suggestion(plate, plates)
            raise InputError(f"`orientation` names no plate in {item!r}. {suggestion}")
        orientations = (
            orientations | {plate: name} if plate else dict.fromkeys(plates, name) | orientations
        )
    return orientations


def _look_up_readings(
    table: DataTable,
    plates: Labels,
    wells: Ints,
    readouts: dict[str, ParsedReadout],
    options: Options,
) -> tuple[Floats, dict[str, dict[str, list[int]]]]:
    """Return each row's reading, and the codes of the wells left out, by reason and plate."""
    layout = read_design(table, options)
    orientations = _parse_orientations(options, list(readouts))
    order = np.argsort(plates.codes, kind="stable")
    plate_rows = np.split(order, np.flatnonzero(np.diff(plates.codes[order])) + 1)
    needs_controls = not layout.is_control.any() and "controls" not in options
    response = np.full(len(table), np.nan)
    omitted: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    misoriented = []
    for rows, design in zip(plate_rows, layout.split(plate_rows), strict=True):
        plate = plates.at(rows[0])
        readout, is_used = readouts[plate], design.roles != Role.UNUSED
        if not is_used.any():
            continue
        exported = reorient_wells(wells[rows], readout.wells, orientations.get(plate, UPRIGHT))
        # The last entry serves the code −1.
        cell_indices = np.full(WELL_CODE_COUNT + 1, -1)
        cell_indices[readout.wells] = np.arange(len(readout.wells))
        values = np.append(readout.values, np.nan)[cell_indices]
        is_unlisted = np.append(~np.isnan(readout.values), False)
        is_unlisted[cell_indices[exported]] = False
        name = f"{table.source}, plate {plate}," if plate else table.source
        match = PlateMatch(name, design, exported, readout, is_unlisted[:-1])
        indices, rows = cell_indices[exported[is_used]], rows[is_used]
        response[rows] = values[exported[is_used]]
        is_missing = np.isnan(response[rows])
        _reject_unusable_cells(match, indices, indices[is_missing])
        # A stated rotation is checked too, since a reused specification may carry it over.
        if orientations.get(plate) != UPRIGHT and plate not in options.given.get("exclude", ()):
            match.reject_other_format()
            direction = _get_direction(options, readout)
            correction = infer_orientation(design, exported, readout.wells, values, direction)
            if correction != UPRIGHT:
                orientation = compose_orientations(orientations.get(plate, UPRIGHT), correction)
                misoriented.append(f"{plate}:{orientation}".removeprefix(":"))
                continue
            match.reject_empty_controls()
        if needs_controls:
            match.reject_unlisted_controls()
        for well, index in zip(wells[rows[is_missing]], indices[is_missing], strict=True):
            omitted[readout.describe_missing(index)][plate].append(well)
        if match.is_unlisted.any():
            omitted[_UNLISTED][plate] = readout.wells[match.is_unlisted].tolist()
    if misoriented:
        raise InputError(
            f"The readings contradict the doses of {table.source}, as if a plate were turned by "
            f'180° or mirrored. They follow them with `orientation="{",".join(misoriented)}"`. '
            'If the addresses are right as they are, give `orientation="upright"`, and check '
            "`direction`."
        )
    return response, omitted


def _get_direction(options: Options, readout: ParsedReadout) -> str | None:
    directions = {"viability": "decreasing", "inhibition": "increasing"}
    return options.direction or directions.get(response_name(readout.name).readout)


def _reject_unusable_cells(match: PlateMatch, indices: Ints, missing_indices: Ints) -> None:
    """Raise if the cells at `indices` are invalid, all missing, or too often saturated."""
    readout = match.readout
    readout.reject_invalid_cells(indices[indices >= 0])
    saturated_count = sum(is_saturated(readout.raw.cells[i]) for i in missing_indices if i >= 0)
    if saturated_count > MAX_SATURATED_FRACTION * len(indices):
        raise InputError(
            f"{readout.source}: {saturated_count} of the {len(indices)} wells in use in "
            f"{match.name} are saturated, so the rest would understate the controls. "
            "Read the plate again at a lower gain."
        )
    if len(missing_indices) == len(indices):
        filled = format_well_ranges(readout.wells[readout.find_filled_cells()])
        raise InputError(
            f"{readout.source} has no reading of any well of {match.name.rstrip(',')}. "
            f"It holds {filled}. Check both."
        )


def _describe_wells(wells_by_plate: dict[str, list[int]], max_plate_count: int = 4) -> str:
    parts = [
        format_well_ranges(np.array(wells)) + (f" on plate {plate}" if plate else "")
        for plate, wells in list(wells_by_plate.items())[:max_plate_count]
    ]
    if len(wells_by_plate) > max_plate_count:
        parts.append(f"others on {format_count(len(wells_by_plate) - max_plate_count, 'plate')}")
    well_count = sum(map(len, wells_by_plate.values()))
    return f"{format_count(well_count, 'well')} ({'; '.join(parts)})"
