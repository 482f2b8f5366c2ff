"""The page of a fitted response."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from synkit.report.formatting import format_number, format_percent
from synkit.report.page import Page, Panel, Section
from synkit.report.prediction import plots
from synkit.report.prediction.data import PredictionData
from synkit.report.prediction.summary import build_summary, describe_methods
from synkit.report.summary import HALF, Table
from synkit.runtime import citations

_MAX_SLICES = 6


def build_page(data: PredictionData, input_files: Sequence[Path]) -> Page:
    drugs = plots.sort_drugs(data)[:_MAX_SLICES]
    slices = [Panel(partial(plots.draw_slice, data, drug=drug), "") for drug in drugs]
    fixed = "the best combination's doses" if data.best else "their lowest doses"
    settings = {name: getattr(data, name) for name in ("kernel", "level", "margin", "seed")}
    for name, drug, value in data.parameters.itertuples(index=False):
        settings[f"{name} {drug}".strip()] = f"{format_number(value)} (estimated)"
    return Page(
        topic="Predicted response",
        summary=build_summary(data),
        sections=[
            Section("The best combinations", "", _build_best_panels(data) if data.best else []),
            Section("Slices", f"One drug's dose varies, and any others stay at {fixed}.", slices),
            Section("The fit", "", _build_fit_items(data)),
        ],
        methods=describe_methods(data),
        references=[citations.HUANG_FANG_TAN],
        settings={"data": ". ".join(data.reading_notes), **settings},
        input_files=input_files,
    )


def _build_best_panels(data: PredictionData) -> list[Panel]:
    caption = f"With {format_percent(data.level)} intervals for the true response."
    intervals = Panel(partial(plots.draw_best_combinations, data.best), caption, HALF, 3.4)
    caption = "Darker is more effect."
    if len(data.study.drugs) > 2:
        caption += " The other drugs are held at the best combination's doses."
    surface = Panel(partial(plots.draw_surface, data), caption, HALF, 3.4, has_colorbar=True)
    return [intervals, surface] if len(data.study.drugs) > 1 else [intervals]


def _build_fit_items(data: PredictionData) -> list[Panel | Table]:
    level = format_percent(data.level)
    caption = f"Each run against what the rest predict for it, with {level} intervals."
    draw = partial(plots.draw_leave_one_out, data.leave_one_out)
    items: list[Panel | Table] = [Panel(draw, caption, HALF, 4.1)]
    if data.curve_weight < 1:
        caption = "The largest regression terms. The Gaussian process carries what they miss."
        items.append(Panel(partial(plots.draw_coefficients, data.coefficients), caption, HALF, 4.1))
    if len(data.curves):
        caption = "The curves, as in curves.csv"
        items.append(Table(data.curves, caption, visible_rows=400, collapsed=True))
    return items
