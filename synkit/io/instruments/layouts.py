"""Opening a layout of any kind: a table, plate-shaped maps, a dispenser's file or a manifest."""

from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

import attrs
import numpy as np
import pandas as pd

from synkit.contracts.guard import wrap_plugin_errors
from synkit.io.cells.sheets import CellSheet, Source
from synkit.io.cells.text import key
from synkit.io.cells.vocabulary import Heading, Role, heading, role_of
from synkit.io.columns.recognise import recognise, well_columns
from synkit.io.instruments.dosing import Dosing
from synkit.io.instruments.exports import list_readers
from synkit.io.instruments.headers import has_grid
from synkit.io.instruments.positions import (
    find_plate_columns,
    parse_layout_positions,
    reject_reused_wells,
)
from synkit.io.instruments.readers.envision import EnVision
from synkit.io.instruments.readers.plain import PlainGrid, PlainList
from synkit.io.instruments.readers.softmax import SoftMax
from synkit.io.instruments.rows import list_texts, read_head
from synkit.io.instruments.well_codes import decode_wells
from synkit.io.options import Options
from synkit.io.table.model import Column, DataTable
from synkit.io.table.source import CachedSource, cache_source
from synkit.models.units import parse_unit
from synkit.plugin.reader import ExportReader, LayoutReader
from synkit.runtime.errors import InputError

_MAP_COLUMN_NAMES = ("template", "map", "platemap", "layout", "treatmentfile")


def open_table(
    data: Source | CachedSource, options: Options
) -> tuple[DataTable, Options, list[Path]]:
    """Return the table, `options` with what the file's format implies, and other files read."""
    layout, map_paths = _open_layout(data)
    for keyword in ("plate_order", "orientation", "controls"):
        if keyword in options and not options.readings:
            raise InputError(f"`{keyword}` applies to a layout's `readings`, and none were given.")
    if controls := options.columns("controls"):
        layout = _convert_to_dosing(layout).add_controls(controls)
    if isinstance(layout, DataTable):
        if not options.readings:
            reject_reused_wells(layout, options)
        return layout, options, map_paths
    table, dose_names = layout.to_table(by_pairs=not options.study)
    if not options.study and "doses" not in options and len(dose_names) > 1:
        options = attrs.evolve(options, given={**options.given, "doses": dose_names})
    return table, options, map_paths


def read_dosing(data: Source) -> Dosing:
    return _convert_to_dosing(_open_layout(data)[0])


def _open_layout(
    data: Source | CachedSource, *, can_be_manifest: bool = True
) -> tuple[DataTable | Dosing, list[Path]]:
    cached, directory = cache_source(data), Path()
    if not isinstance(cached.source, pd.DataFrame):
        _reject_export(cached.sheets[0])
        if dosing := _run_layout_reader(str(cached.source), cached.sheets):
            return dosing, []
        directory = Path(cached.source).parent
    table = cached.table
    if can_be_manifest and not well_columns(table.columns):
        for map_column in filter(_has_map_files, table.columns):
            for plate_column in find_plate_columns(table, Options({})):
                return _read_manifest(table, plate_column, map_column, directory)
    return table, []


def _has_map_files(column: Column) -> bool:
    names = column.labels().names[1:] if key(column.name) in _MAP_COLUMN_NAMES else []
    return bool(names) and all(Path(name).suffix[1:2].isalpha() for name in names)


def _reject_export(sheet: CellSheet) -> None:
    """Raise if `sheet` is an instrument's export to which no doses have been added."""
    if sheet.text.lstrip("\ufeff").startswith("<?xml"):
        return
    rows = read_head(sheet)
    texts = (text for row in rows for text in list_texts(row) if text[0].isalpha())
    if any(_is_dose_heading(heading(text)) for text in texts):
        return
    is_plate_shaped = has_grid(rows)
    for reader in list_readers(ExportReader):
        # A list under an instrument's header may be a table whose columns are named after drugs.
        is_conclusive = isinstance(reader, EnVision | SoftMax) or (
            is_plate_shaped and not isinstance(reader, PlainGrid | PlainList)
        )
        with wrap_plugin_errors(reader, "recognises"):
            if is_conclusive and reader.recognises(sheet):
                raise InputError(
                    f"{sheet.source} is a plate reader's export ({reader}), and has no doses. "
                    "Give a layout instead, and the export with `readings`."
                )


def _is_dose_heading(name: Heading) -> bool:
    is_numbered = name.kind == "dose" and bool(name.slot) and len(name.stem) > len("D12")
    return is_numbered or parse_unit(name.unit)[0] in ("molar", "mass")


def _run_layout_reader(source: str, sheets: Sequence[CellSheet]) -> Dosing | None:
    for reader in list_readers(LayoutReader):
        with wrap_plugin_errors(reader, "recognises"):
            if not reader.recognises(sheets):
                continue
        with wrap_plugin_errors(reader, "read"):
            rows = reader.read(sheets)
            for name in ("plate", "well", "drug", "dose"):
                if len(rows) and name not in rows:
                    raise ValueError(f"its table has no column {name!r}")
        return Dosing.from_rows(source, rows)
    return None


def _get_texts(column: Column) -> np.ndarray:
    codes, texts = column.texts()
    return np.array(texts, dtype=object)[codes]


def _read_manifest(
    table: DataTable, plate_column: Column, map_column: Column, directory: Path
) -> tuple[Dosing, list[Path]]:
    """Give each plate the wells of the map that it names, and the manifest's other columns."""
    table.refuse(map_column.is_empty(), f"column {map_column.name!r} names no file. Fill it in.")
    columns = [c for c in table.columns if c.name and c not in (map_column, plate_column)]
    labels = {column.name: _get_texts(column) for column in columns}
    manifest = pd.DataFrame({"plate": _get_texts(plate_column), **labels, "row": table.rows})
    is_duplicate = manifest["plate"].duplicated().to_numpy()
    table.refuse(is_duplicate, "this plate is listed twice. Keep one row for each plate.")
    parts, paths = [], []
    for name, plates in manifest.groupby(_get_texts(map_column), sort=False):
        paths.append(directory / PureWindowsPath(str(name)).as_posix())
        rows = _convert_to_dosing(_open_layout(paths[-1], can_be_manifest=False)[0]).to_rows()
        rows = rows.drop(columns=plates.columns[1:], errors="ignore")
        if rows["plate"].nunique() == 1:
            parts.append(plates.merge(rows.drop(columns="plate"), how="cross"))
        elif missing := sorted(set(plates["plate"]) - set(rows["plate"])):
            raise InputError(
                f"{paths[-1]} has several plates, and none is called {missing[0]!r} as in "
                f"{table.source}. Use the same names in both."
            )
        else:
            parts.append(plates.merge(rows, on="plate"))
    return Dosing.from_rows(table.source, pd.concat(parts).sort_values("row", kind="stable")), paths


def _convert_to_dosing(table: DataTable | Dosing) -> Dosing:
    if isinstance(table, Dosing):
        return table
    options = Options({"readings": [table.source]})
    plates, codes = parse_layout_positions(table, options)
    uses = recognise(table, options)
    labels = [*uses.role, *uses.sample, *uses.conditions, *uses.experiment, *uses.block]
    wells = pd.DataFrame(
        {
            "plate": np.array(plates.names, dtype=object)[plates.codes],
            "well": decode_wells(codes),
            "row": table.rows,
            **{column.name: _get_texts(column) for column in labels},
        }
    )
    parts = []
    for slot, (column, unit_column) in enumerate(zip(uses.doses, uses.units, strict=True)):
        if column.heading.is_logarithm:
            raise InputError(f"{table.source}: {column.name!r} holds logarithms. Give the doses.")
        amounts, cell_units = column.without_units()
        units = pd.Series(np.array(cell_units)[column.values] if cell_units else "", wells.index)
        if unit_column:
            units = units.where(units != "", _get_texts(unit_column))
        units = units.replace("", column.heading.unit)
        drugs = _get_texts(uses.drugs[slot]) if uses.drugs else column.heading.stem
        parts.append(wells.assign(drug=drugs, dose=table.numbers(amounts), unit=units))
    rows = pd.concat(parts)
    rows = rows[rows["dose"].notna().groupby(level=0).transform("any") | bool(uses.role)]
    # An empty dose is unknown beside a drug's name, and 0 in a drug's own column.
    has_drug_name = rows["drug"].map(role_of).eq(Role.UNKNOWN) & bool(uses.drugs)
    doses = rows["dose"].where(has_drug_name | rows["dose"].notna(), 0.0)
    return Dosing.from_rows(table.source, rows.assign(dose=doses))
