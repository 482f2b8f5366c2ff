"""Plate-shaped maps: a grid for each attribute of the wells.

A grid's title says what it holds, as a column's name would. A workbook may instead have a sheet
for each grid, with no letters or numbers, whose cell A1 is the well A1.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import attrs
import numpy as np
import pandas as pd

from synkit.io.cells.numbers import MISSING, decimal_marks, is_number, parse
from synkit.io.cells.sheets import Row
from synkit.io.cells.text import cell_text, fold
from synkit.io.cells.vocabulary import Role, heading, role_of, split_dose
from synkit.io.instruments.grids import Grid, find_grids, make_unlabelled_grid
from synkit.io.instruments.headers import has_grid, make_header, parse_headers
from synkit.io.instruments.readers.plain import find_plate_name
from synkit.io.instruments.rows import DEFAULT_SHEET_NAME, list_texts, make_row_error, read_head
from synkit.models.addresses import MAX_COLUMNS, ROW_NAMES
from synkit.models.units import is_unit
from synkit.plugin.reader import LayoutReader, Sheet
from synkit.runtime.errors import InputError

_TREATMENT = re.compile(r"(.+?)[\s:=@(]+(\d[\d.,]*(?:[eE][+-]?\d+)?)\s*([^\d\s)][^\s)]*)?\)?")
_DOSE_FIRST = re.compile(r"(\d[\d.,]*(?:[eE][+-]?\d+)?)\s*([^\d\s]\S*)\s+(.+)")


@attrs.frozen(eq=False)
class _Layer:
    source: str
    plate: str
    title: str
    cells: dict[str, tuple[object, int]]
    """Each filled well's cell, and its row in the file."""

    @property
    def is_numeric(self) -> bool:
        """Whether it holds amounts, apart from words such as DMSO or blank."""
        cells = [c for c, _ in self.cells.values() if role_of(cell_text(c)) < Role.CONTROL]
        return 2 * sum(is_number(split_dose(cell)[0]) for cell in cells) > len(cells)


@attrs.frozen
class PlateMaps(LayoutReader):
    """Plate-shaped maps of drugs, doses, samples and roles."""

    name = "plate-map"

    def recognises(self, sheets: Sequence[Sheet]) -> bool:
        heads = [read_head(sheet, 60) for sheet in sheets]
        if any(_is_table_header(row) for rows in heads for row in rows[:10]):
            return False
        if all(_is_unlabelled_map(sheet, rows) for sheet, rows in zip(sheets, heads, strict=True)):
            return any(heading(sheet.name).kind in ("drug", "dose") for sheet in sheets)
        return any(map(has_grid, heads))

    def read(self, sheets: Sequence[Sheet]) -> pd.DataFrame:
        plates: dict[str, list[_Layer]] = defaultdict(list)
        for sheet in sheets:
            for layer in _read_layers(sheet, is_only_sheet=len(sheets) == 1):
                if any(fold(other.title) == fold(layer.title) for other in plates[layer.plate]):
                    raise InputError(
                        f"{layer.source} has two maps titled {layer.title!r}. Title each after "
                        "what it holds, and put a line such as 'Plate 2' above each plate's maps."
                    )
                plates[layer.plate].append(layer)
        shared = plates.pop("") if len(plates) > 1 and "" in plates else []
        rows = [
            row for plate, layers in plates.items() for row in _iter_wells(plate, shared + layers)
        ]
        return pd.DataFrame(rows)

    def example(self) -> str:
        return "MEKi (nM),1,2,3\nA,0,10,100\nB,0,10,100\n\nPI3Ki (nM),1,2,3\nA,0,0,0\nB,30,30,30\n"


def _is_table_header(row: Row) -> bool:
    kinds = [heading(text).kind for text in list_texts(row[:60]) if not is_number(text)]
    return (
        len(kinds) > 2 and ("well" in kinds or kinds.count("dose") > 1) and not parse_headers(row)
    )


def _is_unlabelled_map(sheet: Sheet, rows: Sequence[Row]) -> bool:
    is_plate_sized = len(rows) <= len(ROW_NAMES) and max(map(len, rows), default=0) <= MAX_COLUMNS
    has_headings = any(heading(text).kind == "dose" for row in rows[:3] for text in list_texts(row))
    return bool(sheet.name) and is_plate_sized and not has_headings and not has_grid(rows)


def _read_layers(sheet: Sheet, *, is_only_sheet: bool) -> Iterator[_Layer]:
    rows = list(sheet.rows())
    grids = find_grids(sheet.source, rows)
    sheet_title = "" if DEFAULT_SHEET_NAME.fullmatch(sheet.name) else sheet.name
    if not grids and heading(sheet_title).kind and _is_unlabelled_map(sheet, rows):
        grids = [make_unlabelled_grid(rows, range(len(rows)), make_header(max(map(len, rows))))]
    is_plate = len(grids) > 1 or bool(find_plate_name([[sheet.name]]))
    plate = sheet.name if is_plate and not is_only_sheet else ""
    for grid in grids:
        plate_name = find_plate_name([[grid.title]])
        plate = (
            plate_name or find_plate_name(rows[grid.preamble.start : grid.preamble.stop]) or plate
        )
        title = grid.side_label or ("" if plate_name else grid.title)
        if (
            not is_plate
            and sheet_title
            and not heading(title).kind
            and (not is_only_sheet or not title)
        ):
            title = title if heading(title).unit else sheet_title
        yield _Layer(sheet.source, plate, title, dict(_iter_filled_cells(grid)))


def _iter_filled_cells(grid: Grid) -> Iterator[tuple[str, tuple[object, int]]]:
    for well, cell, row in zip(grid.wells, grid.cells, grid.row_numbers, strict=True):
        if fold(cell_text(cell)) not in MISSING:
            yield well, (cell, row)


type _Entry = tuple[str, object, str, _Layer]
"""A well's drug, unparsed dose and unit, and the layer that holds them."""


@attrs.define
class _Slot:
    """One drug of a combination: its doses, and its name as a title or as a map."""

    doses: _Layer | None = None
    drugs: _Layer | None = None
    units: _Layer | None = None
    name: str = ""


def _classify_layers(layers: list[_Layer]) -> tuple[list[_Slot], list[_Layer], list[_Layer]]:
    """Return the drug slots, the layers of treatments as text, and the layers of labels."""
    slots: dict[str, _Slot] = defaultdict(_Slot)
    treatment_layers: list[_Layer] = []
    labels: list[_Layer] = []
    has_doses = any(heading(layer.title).kind == "dose" for layer in layers)
    for layer in layers:
        title = heading(layer.title)
        number = title.slot or "1"
        if title.is_logarithm:
            raise InputError(f"{layer.source}: {layer.title!r} holds logarithms. Give the doses.")
        if title.kind == "dose":
            slots[number].doses, slots[number].name = layer, title.stem
        elif title.kind == "unit":
            slots[number].units = layer
        elif title.kind in ("", "named dose", "drug") and layer.is_numeric and layer.title:
            if title.kind == "drug" and has_doses:
                slots[number].drugs = layer
            else:
                slots[layer.title] = _Slot(doses=layer, name=title.stem)
        elif not has_doses and any(
            _parse_treatments(cell_text(c)) for c, _ in layer.cells.values()
        ):
            is_label = title.kind not in ("", "drug", "role")
            (labels if is_label else treatment_layers).append(layer)
        elif title.kind in ("drug", "drug id"):
            slots[number].drugs = layer
        elif layer.title:
            labels.append(layer)
    if len(treatment_layers) and any(slot.doses for slot in slots.values()):
        treatment_layers, labels = [], labels + [layer for layer in treatment_layers if layer.title]
    shared_units = slots["1"].units if "1" in slots else None
    for slot in slots.values():
        slot.units = slot.units or shared_units
    return [slot for slot in slots.values() if slot.doses or slot.drugs], treatment_layers, labels


def _parse_treatments(text: str) -> list[tuple[str, str, str]]:
    """Return each drug, dose and unit of "MEKi 10 nM + PI3Ki 3 nM"."""
    treatments = []
    for part in re.split(r"\s*(?:(?<![eE])\+|;|\n)\s*", text):
        if (match := _DOSE_FIRST.fullmatch(part)) and is_unit(match[2]):
            treatments.append((match[3], match[1], match[2]))
        elif (match := _TREATMENT.fullmatch(part)) and (not match[3] or is_unit(match[3])):
            treatments.append((match[1], match[2], match[3] or ""))
        else:
            return []
    return treatments


def _iter_wells(plate: str, layers: list[_Layer]) -> Iterator[dict[str, object]]:
    slots, treatment_layers, labels = _classify_layers(layers)
    if not slots and not treatment_layers:
        raise InputError(
            f"{layers[0].source} has plate-shaped grids, but no map of doses. Title each map with "
            "its drug, such as 'Erlotinib (nM)'. If it is a plate reader's export, give it with "
            "`readings`, beside a layout."
        )
    amounts = [split_dose(cell)[0] for layer in layers for cell, _ in layer.cells.values()]
    decimal_mark = decimal_marks(amounts)
    roles = [layer for layer in labels if heading(layer.title).kind == "role"]
    for well in dict.fromkeys(well for layer in layers for well in layer.cells):
        entries = [entry for slot in slots if (entry := _read_slot(slot, well))]
        entries += [entry for layer in treatment_layers for entry in _read_treatments(layer, well)]
        if not entries and (role_layers := [layer for layer in roles if well in layer.cells]):
            entries = [("", 0, "", role_layers[0])]
        well_labels = {layer.title: layer.cells.get(well, ("", 0))[0] for layer in labels}
        for drug, amount, unit, layer in entries:
            (dose,), (is_invalid,) = parse([amount], decimal_mark)
            row = layer.cells[well][1]
            if is_invalid or np.isnan(dose):
                message = f"well {well} has {str(amount)!r} for a dose. Write a number, or 0."
                raise make_row_error(layer.source, row - 1, message)
            position = {"plate": plate, "well": well, "row": row}
            yield well_labels | position | {"drug": drug, "dose": dose, "unit": unit}


def _get_well_text(layer: _Layer | None, well: str) -> str:
    return cell_text(layer.cells[well][0]) if layer and well in layer.cells else ""


def _read_slot(slot: _Slot, well: str) -> _Entry | None:
    drug, dose_text = _get_well_text(slot.drugs, well), _get_well_text(slot.doses, well)
    if slot.drugs and drug and not dose_text:
        if role_of(drug) < Role.CONTROL:
            row = slot.drugs.cells[well][1] - 1
            message = f"well {well} has {drug!r} but no dose. Give one."
            raise make_row_error(slot.drugs.source, row, message)
        return drug, 0, "", slot.drugs
    if not slot.doses or not dose_text:
        return None
    cell, row = slot.doses.cells[well]
    if not is_number(cell) and role_of(dose_text) >= Role.CONTROL:
        return dose_text, 0, "", slot.doses
    amount, unit = split_dose(cell)
    if slot.drugs and not drug and parse([amount], ".")[0][0] != 0:
        message = f"well {well} has a dose but no drug. Name it."
        raise make_row_error(slot.doses.source, row - 1, message)
    unit = unit or _get_well_text(slot.units, well) or heading(slot.doses.title).unit
    return drug if slot.drugs else slot.name, amount, unit, slot.doses


def _read_treatments(layer: _Layer, well: str) -> list[_Entry]:
    text = _get_well_text(layer, well)
    if not text:
        return []
    if role_of(text) >= Role.CONTROL:
        return [(text, 0, "", layer)]
    if treatments := _parse_treatments(text):
        return [
            (drug, dose, unit or heading(layer.title).unit, layer)
            for drug, dose, unit in treatments
        ]
    raise make_row_error(
        layer.source,
        layer.cells[well][1] - 1,
        f"{text!r} in well {well} is not a treatment. Write it like 'MEKi 10 nM + PI3Ki 3 nM', "
        "or write control, blank, positive or empty.",
    )
