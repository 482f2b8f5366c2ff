"""The page of sensitivity indices."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from synkit.report.figures.charts import compute_figure_height
from synkit.report.page import Page, Panel, Section
from synkit.report.sensitivity.plots import MAX_BARS, draw_indices, draw_pilot_fit, draw_totals
from synkit.report.sensitivity.summary import SensitivityData, build_summary, describe_methods
from synkit.report.summary import HALF, Table
from synkit.runtime import citations


def build_page(
    data: SensitivityData, condition_counts: Mapping[str, int], input_files: Sequence[Path]
) -> Page:
    height = compute_figure_height(min(max(len(data.indices), len(data.totals)), MAX_BARS))
    indices_caption = "The largest terms. A * joins drugs that interact."
    totals_caption = "Each drug with all its interactions, so the sum may pass 100%."
    items: list[Panel | Table] = [
        Panel(partial(draw_indices, data.indices), indices_caption, HALF, height),
        Panel(partial(draw_totals, data.totals), totals_caption, HALF, height),
        Table(data.indices, "The terms, as in indices.csv", visible_rows=100, collapsed=True),
    ]
    sections = [Section("Shares of the variance", "", items)]
    if data.pilot_wells is not None and data.potencies is not None:
        panel = Panel(partial(draw_pilot_fit, data.pilot_wells), "", HALF, 3.6)
        table = Table(data.potencies, "", HALF)
        sections.append(Section("The network against the pilot", "", [panel, table]))
    if data.unsigned is not None and len(data.unsigned):
        table = Table(data.unsigned, "Show them", visible_rows=100, collapsed=True)
        sections.append(Section("Relations left out", "They have no sign.", [table]))
    settings = {name: getattr(data, name) for name in ("method", "threshold", "floor", "seed")}
    return Page(
        topic="Sensitivity indices",
        summary=build_summary(data),
        sections=sections,
        methods=describe_methods(data),
        references=[citations.HUANG_FANG_TAN],
        settings=settings | {f"conditions {name}": n for name, n in condition_counts.items()},
        input_files=input_files,
    )
