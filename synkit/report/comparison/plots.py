"""Plots that compare the precision of designs."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from synkit.numerics.distributions import compute_t_critical_value
from synkit.report.comparison.data import ComparisonData
from synkit.report.comparison.tables import MEASURE_NAMES
from synkit.report.design import plots as design_plots
from synkit.report.figures import canvas, charts
from synkit.runtime import defaults
from synkit.runtime.errors import InputError
from synkit.runtime.wording import format_count

_AXIS_LABELS = {
    "overall_armse": "Overall ARMSE (lower is better)",
    "true_rmse": "True error (lower is better)",
    "regret": "Regret (lower is better)",
    "power": "Power (higher is better)",
}


def _compute_half_widths(data: ComparisonData, std_errors: pd.Series[float]) -> Any:
    """Return the half-widths of confidence intervals over the seeds: NaN with one seed."""
    return compute_t_critical_value(defaults.LEVEL, data.seed_count - 1) * std_errors.to_numpy()


def _format_title(data: ComparisonData, well_count: int | None = None) -> str:
    size = [format_count(well_count, "well")] if well_count else []
    return ", ".join([*size, *(["one seed: chance not tested"] if data.seed_count < 2 else [])])


def draw_fraction_of_space(data: ComparisonData, ax: Axes, run_count: int | None = None) -> None:
    """Draw the designs with the wells of one of `run_count` runs, by default the main size."""
    curves, rows = data.fraction_of_space, data.main_ranking
    if run_count is not None and (rows := data.ranking[data.ranking["runs"] == run_count]).empty:
        sizes = data.ranking["runs"].unique().tolist()
        raise InputError(f"`runs` must be one of the sizes {sizes}, got {run_count!r}.")
    well_count = rows["wells"].iloc[0]
    groups = curves[curves["wells"] == well_count].groupby("name", sort=False)
    curves_by_name = {str(name): rows for name, rows in groups}
    design_plots.draw_fraction_of_space(curves_by_name, ax, _format_title(data, well_count))
    for line, curve in zip(ax.lines[-len(groups) :], curves_by_name.values(), strict=True):
        mean, half_width = (
            curve["relative_mse"],
            _compute_half_widths(data, curve["relative_mse_error"]),
        )
        bounds = mean - half_width, mean + half_width
        ax.fill_between(curve["fraction"], *bounds, color=line.get_color(), alpha=0.13, lw=0)


def draw_precision(data: ComparisonData, measure: str, ax: Axes) -> None:
    """Draw `measure` with confidence intervals: against wells, or as bars if there is one size."""
    table = data.ranking.sort_index()
    if table["wells"].nunique() > 1:
        _draw_against_wells(data, table, measure, f"{measure}_error", ax)
        return
    table = table.sort_values(measure, ascending=measure != "power", kind="stable")
    half_widths = np.nan_to_num(_compute_half_widths(data, table[f"{measure}_error"]))
    charts.draw_bars(ax, table["name"].tolist(), table[measure], half_widths)
    ax.set_xlim(left=0)
    canvas.set_labels(ax, _AXIS_LABELS[measure], title=_format_title(data, table["wells"].iloc[0]))


def draw_rounds(data: ComparisonData, rounds: pd.DataFrame, ax: Axes) -> None:
    """Draw the regret after each round, for the designs of the main size."""
    rows = rounds[rounds["total_wells"] == data.main_ranking["wells"].iloc[0]]
    _draw_against_wells(data, rows, "regret", "regret_std_error", ax)


def _draw_against_wells(
    data: ComparisonData, table: pd.DataFrame, measure: str, error_column: str, ax: Axes
) -> None:
    groups = {str(name): rows for name, rows in table.groupby("name", sort=False)}
    # Series are offset sideways, so that their error bars do not overlap.
    offsets = np.ptp(table["wells"]) * np.linspace(-0.025, 0.025, len(groups))
    series = {
        name: (rows["wells"] + offset, rows[measure])
        for (name, rows), offset in zip(groups.items(), offsets, strict=True)
    }
    legend_entries = charts.draw_series(ax, series)
    for line, name in legend_entries:
        (x, y), half_widths = series[name], _compute_half_widths(data, groups[name][error_column])
        ax.vlines(x, np.maximum(y - half_widths, 0), y + half_widths, line.get_color(), lw=0.8)
    ax.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=True))
    canvas.add_legend(ax, legend_entries)
    canvas.set_labels(ax, "Wells", _AXIS_LABELS[measure], _format_title(data))


def draw_baseline_tests(data: ComparisonData, ax: Axes) -> None:
    """Draw each paired ratio or difference against the baseline, at the main size."""
    rows = data.main_ranking.dropna(subset="p_value")
    is_ratio = rows["ratio"].notna().all()
    columns = ("log_ratio", "log_ratio_error") if is_ratio else ("difference", "std_error")
    half_widths = _compute_half_widths(data, rows[columns[1]])
    estimates = rows[[columns[0]]].to_numpy(float) + np.outer(half_widths, [0, -1, 1])
    estimates, origin = (np.exp(estimates), 1) if is_ratio else (estimates, 0)
    charts.draw_intervals(ax, rows["name"].tolist(), estimates, origin=origin)
    label = f"{'Ratio of' if is_ratio else 'Difference in'} {MEASURE_NAMES[data.measure]}"
    canvas.set_labels(ax, label, title=f"Against {data.baseline}")
