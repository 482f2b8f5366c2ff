"""The page of a power plan."""

import itertools
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import attrs
import pandas as pd

from synkit.report.formatting import format_percent
from synkit.report.page import Page, Panel, Section
from synkit.report.plates.data import PlatesData
from synkit.report.plates.page import build_plate_sections
from synkit.report.plates.summary import describe_plate_methods, get_plate_settings
from synkit.report.power import plots
from synkit.report.power.data import PowerData
from synkit.report.power.summary import build_power_summary
from synkit.report.summary import HALF, THIRD, Table

_POWER_CAPTION = "The dashed line is the target power, and bars are one standard error."


def build_power_page(
    data: PowerData, plates: PlatesData | None, slope_fold: float, input_files: Sequence[Path]
) -> Page:
    """Build the page. `slope_fold` is the largest factor between a true and an assumed slope."""
    request, summary, layouts = data.question, build_power_summary(data), _build_layout_panels(data)
    shapes = Panel(partial(plots.draw_power_by_shape, data), "The power for each shape.", HALF, 2.4)
    curves = data.curves.set_axis(["Drug", "Unit", "IC50", "Slope", "Max effect", "Source"], axis=1)
    design = Table(data.design, "design.csv", HALF, visible_rows=11)
    sections, main_panels = [Section("The layout", "", [*layouts, design])], [layouts[0], shapes]
    if data.searched:
        by_wells = Panel(partial(plots.draw_power_by_wells, data), _POWER_CAPTION, HALF, 3.8)
        table = _build_power_table(data.power, "Every layout evaluated.")
        sections.insert(0, Section("Power against wells", "", [by_wells, table]))
        main_panels = [by_wells, layouts[0]]
    if data.repeats is not None:
        draw = partial(plots.draw_pooled_power, data.repeats, request.power)
        table = _build_power_table(data.repeats, "The power of the pooled verdict.")
        sections.append(Section("Repeats", "", [Panel(draw, _POWER_CAPTION, HALF, 3.0), table]))
    curve_table = Table(curves, "The assumed single-drug curves.", HALF)
    sections.append(Section("Assumptions", "", [shapes, curve_table]))
    methods = _describe_methods(data, slope_fold)
    return Page(
        topic="Power",
        summary=attrs.evolve(summary, notes=[note.replace("`", "") for note in summary.notes]),
        sections=sections + build_plate_sections(plates) if plates else sections,
        methods=f"{methods} {describe_plate_methods(plates)}" if plates else methods,
        settings={
            **request.arguments,
            **(get_plate_settings(plates) if plates else {}),
        },
        input_files=input_files,
        main_panels=main_panels,
    )


def _build_layout_panels(data: PowerData) -> list[Panel]:
    pairs = list(itertools.combinations(data.study.names, 2))
    caption = "Each marker is a dose, labelled with its well count. Combinations are green."
    if len(pairs) > 1:
        caption += " Wells are summed over the third drug."
    size = (HALF, 3.8) if len(pairs) == 1 else (THIRD, 3.0)
    return [Panel(partial(plots.draw_layout, data, pair), caption, *size) for pair in pairs]


def _build_power_table(rows: pd.DataFrame, caption: str) -> Table:
    frame = rows.drop(columns=["chosen", "reached"], errors="ignore")
    frame = frame.rename(columns={"power_error": "error"}).rename(columns=str.capitalize)
    formats = dict.fromkeys(("Power", "Error"), format_percent)
    return Table(frame, caption, HALF, visible_rows=11, formats=formats)


def _describe_methods(data: PowerData, slope_fold: float) -> str:
    request = data.question
    text = (
        f"Power was estimated by simulation (synkit, seed {request.seed}). Each drug followed a "
        f"Hill curve whose IC50 lay within {request.ic50_fold:g}-fold, and whose slope within "
        f"{slope_fold:g}-fold, of the assumed value. The departure from Loewe additivity peaked "
        f"at {request.effect:+g} points and took four shapes in turn: an interaction term in the "
        "summed dose, potentiation of one drug by another, an extra effect, and a local peak. "
        f"Wells had normal errors with an SD of {request.sd:g} points. The power is the fraction "
        f"of {data.chosen['trials']:,} such experiments to which the method '{request.method}' "
        f"gave the verdict of {request.sought}, at a confidence level of "
        f"{format_percent(request.level)} and a smallest effect of {request.min_effect:g} points."
    )
    if data.searched:
        text += " They were independent of the experiments used to search among layouts."
    if data.repeats is not None:
        text += (
            " For repeats, the mean departure varied between experiments with an SD of "
            f"{request.between_sd:g} points, and the verdict was that of the pooled analysis."
        )
    return text
