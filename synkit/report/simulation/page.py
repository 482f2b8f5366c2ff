"""The page of a simulation study."""

from functools import partial

import numpy as np
import pandas as pd

from synkit.report.figures.charts import compute_figure_height
from synkit.report.page import Page, Panel, Section
from synkit.report.simulation import plots
from synkit.report.simulation.summary import build_simulation_summary, get_plugin_columns
from synkit.report.summary import HALF, Table
from synkit.runtime import citations

MAX_TRUTH_SECTIONS = 4
_METHODS = (
    "Experiments were simulated from a known truth and analysed with synkit, every analysis "
    "receiving the same experiments. Bias and root mean squared error (RMSE) are those of the "
    "fitted synergy at the combinations tested. Coverage is the fraction of pointwise intervals "
    "that contained the truth, and band coverage the fraction of experiments in which the band "
    "contained it at every combination. False calls are the fraction of the additive "
    "experiments analysed in which a departure was reported: by the verdict or, for a method with "
    "none, by any call. Power is the fraction of all non-additive experiments in which a departure "
    "was reported with no sign that the truth lacks. Pairs of analyses were compared by paired "
    "t-tests of squared error and exact McNemar tests of rates, with Holm's adjustment within each "
    "scenario and measure."
)


def build_simulation_page(
    table: pd.DataFrame, points: pd.DataFrame, differences: pd.DataFrame, level: float
) -> Page:
    """Build the page from the fields of a `SimulationResult`, whose `summary` is `table`."""
    panels = []
    for measure in ("rmse", "coverage", "false_calls", "power"):
        if bar_count := min(table[measure].count(), plots.MAX_BARS):
            draw = partial(plots.draw_performance, table, measure)
            panels.append(Panel(draw, "", HALF, compute_figure_height(bar_count)))
    text = "Error bars are two Monte Carlo standard errors."
    if len(table) > plots.MAX_BARS:
        text += f" The bars show the first {plots.MAX_BARS} rows."
    tests = differences.rename(columns=lambda name: name.replace("_", " ").capitalize())
    sections = [
        Section("Performance", text, panels),
        Section("Paired tests", "", [Table(tests)] if len(tests) else []),
    ]
    for row in table["rmse"].dropna().index[:MAX_TRUTH_SECTIONS]:
        row_points = plots.select_points(table, points, row)
        doses = np.unique(np.quantile(row_points["dose2"].unique(), [0.4, 1], method="nearest"))
        panels = [Panel(partial(plots.draw_truth_map, row_points), "", has_colorbar=True)]
        panels += [Panel(partial(plots.draw_truth_slice, row_points, dose), "") for dose in doses]
        sections.append(Section(f"Against the truth ({plots.label_rows(table)[row]})", "", panels))
    setting_names = ("scenario", *get_plugin_columns(table), "runs")
    return Page(
        topic="Simulation study",
        summary=build_simulation_summary(table, differences, level),
        sections=sections,
        methods=_METHODS,
        references=[citations.KONG_LEE, citations.HOLM],
        settings={name: "; ".join(table[name].astype(str).unique()) for name in setting_names},
    )
