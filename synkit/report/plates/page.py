"""The page of a plate layout, and the sections that other pages embed."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from matplotlib.axes import Axes

from synkit.report.figures import canvas, layouts
from synkit.report.page import Page, Panel, Section
from synkit.report.plate_grid import PlateMap
from synkit.report.plates import summary
from synkit.report.plates.data import PlatesData
from synkit.report.summary import FULL, HALF, Table

MAX_DRAWN_PLATES = 8
MAX_LISTED_WELLS = 30_000
"""The limit on wells listed with their doses, which keeps the page to a few megabytes."""


def draw_plate(data: PlatesData, plate_number: int, ax: Axes) -> Axes:
    """Draw the wells of one plate, coloured by role."""
    wells = data.maps[data.maps["plate"] == plate_number]
    layouts.draw_wells(ax, wells, data.plate.row_names, data.plate.columns, data.role_colors)
    canvas.set_labels(ax, title=f"Plate {plate_number}")
    return ax


def build_plate_sections(data: PlatesData) -> list[Section]:
    """Build the sections of plate maps, dispensing tables and each well's doses."""
    numbers = data.plate_numbers
    text = "Numbers are the design's runs. " if data.plate.size == 96 else ""
    if len(numbers) > MAX_DRAWN_PLATES:
        text += f"The first {MAX_DRAWN_PLATES} of {len(numbers):,} plates are shown. "
    size = (FULL, 6.9) if data.plate.size > 384 else (HALF, 3.7)
    panels = [
        Panel(partial(draw_plate, data, number), "", *size) for number in numbers[:MAX_DRAWN_PLATES]
    ]
    tables = []
    if dispensing := data.dispensing:
        make_table = partial(Table, visible_rows=100, collapsed=True)
        if dispensing.source_plate is not None:
            tables.append(make_table(dispensing.source_plate, "The source plate"))
        tables.append(make_table(dispensing.delivered_doses, "The doses delivered"))
    caution = "The dispenser's files have not been tried on an instrument: check them before use."
    return [
        Section("Plate maps", text.strip(), panels),
        Section("Dispensing", caution, tables),
        _build_well_doses_section(data),
    ]


def _build_well_doses_section(data: PlatesData) -> Section:
    doses = data.wells[list(data.study.names)].to_numpy()
    plate_maps = [
        PlateMap(
            title=f"Plate {number}",
            rows=data.plate.row_names,
            columns=data.plate.columns,
            wells=wells,
            doses=doses[wells.index],
            drugs=data.study.names,
            units=[drug.unit for drug in data.study.drugs],
            colors=data.role_colors,
        )
        for number, wells in data.maps.groupby("plate")
        if wells.index[0] < MAX_LISTED_WELLS
    ]
    text = "Printed, each plate starts a page."
    if len(plate_maps) < len(data.plate_numbers):
        text += f" The first {len(plate_maps):,} plates are here, and plates.xlsx has them all."
    return Section("Each well's drugs and doses", text, plate_maps)


def build_plates_page(data: PlatesData, input_files: Sequence[Path]) -> Page:
    replicates = summary.format_replicate_range(data)
    return Page(
        topic="Plates",
        summary=summary.build_plate_summary(data),
        sections=build_plate_sections(data),
        methods=summary.describe_plate_methods(data),
        settings=summary.get_plate_settings(data) | {"replicates": replicates, "seed": data.seed},
        input_files=input_files,
    )
