"""The plots of sensitivity indices. `synkit.plots.sensitivity` documents their parameters."""

import pandas as pd
from matplotlib.axes import Axes

from synkit.report.figures import canvas, charts, curves

MAX_BARS = 20


def draw_indices(indices: pd.DataFrame, ax: Axes | None, max_count: int = MAX_BARS) -> Axes:
    top = indices.head(max_count)
    ax, names = canvas.ensure_axes(ax, (5.5, charts.compute_figure_height(len(top)))), top["term"]
    charts.draw_bars(ax, names.tolist(), 100 * top["index"], 100 * top["error"], top["selected"])
    canvas.set_labels(ax, "Share of the variance (%)")
    return ax


def draw_totals(totals: pd.DataFrame, ax: Axes | None, max_count: int = MAX_BARS) -> Axes:
    top = totals.nlargest(max_count, "total")
    ax = canvas.ensure_axes(ax, (5.5, charts.compute_figure_height(len(top))))
    charts.draw_bars(ax, top["drug"].tolist(), 100 * top["total"], 100 * top["error"])
    canvas.set_labels(ax, "Total share of the variance (%)")
    return ax


def draw_pilot_fit(wells: pd.DataFrame, ax: Axes | None) -> Axes:
    ax = canvas.ensure_axes(ax)
    curves.draw_agreement(ax, wells.iloc[:, -1], wells.iloc[:, -2])  # a drug may be named "fitted"
    canvas.set_labels(ax, "Network (fraction of control)", "Observed (fraction of control)")
    return ax
