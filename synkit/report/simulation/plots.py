"""The figures of a simulation study. `table` is `SimulationResult.summary` throughout."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from synkit.report import style
from synkit.report.figures import canvas, charts, curves, maps
from synkit.report.figures.doses import DoseAxis
from synkit.report.formatting import format_number
from synkit.report.simulation import summary
from synkit.runtime.errors import InputError, format_suggestion

MAX_BARS = 24
_NO_COMBINATION_TEXT = "The first two drugs are never combined"


def label_rows(table: pd.DataFrame) -> pd.Series[str]:
    """Label each row by its scenario, its analysis, or both if both vary."""
    analyses = summary.label_analyses(table[summary.get_plugin_columns(table)])
    scenarios = table["scenario"].astype(str)
    if scenarios.nunique() == 1:
        return analyses
    return scenarios if analyses.nunique() == 1 else scenarios + ": " + analyses


def draw_performance(table: pd.DataFrame, measure: str, ax: Axes | None) -> Axes:
    if not (label := summary.MEASURE_LABELS.get(measure)):
        suggestion = format_suggestion(measure, summary.MEASURE_LABELS)
        raise InputError(f"There is no measure '{measure}'. {suggestion}")
    is_fraction = measure in summary.FRACTION_MEASURES
    rows = table[[measure, f"{measure}_error"]].dropna(subset=measure).head(MAX_BARS)
    values, std_errors = (100 if is_fraction else 1) * rows.to_numpy().T
    ax = canvas.ensure_axes(ax, (6.0, charts.compute_figure_height(len(values))))
    charts.draw_bars(ax, label_rows(table)[rows.index].tolist(), values, 2 * std_errors)
    if is_fraction:
        ax.set_xlim(0, 100)
    canvas.set_labels(ax, f"{label} (%)" if is_fraction else label)
    return ax


def select_points(table: pd.DataFrame, points: pd.DataFrame, row: int) -> pd.DataFrame:
    """Return the points of one `row`, synergy positive, with later drugs at their highest doses."""
    if row not in range(len(table)):
        raise InputError(f"`row` must be from 0 to {len(table) - 1}, got {row!r}.")
    keys = ["scenario", *summary.get_plugin_columns(table)]
    points = points[(points[keys] == table[keys].iloc[row]).all(axis=1)]
    if points.empty:
        raise InputError(f"Every run of `row={row}` failed, so it has no estimates to plot.")
    for column in points.dropna(axis=1).filter(regex=r"^dose\d+$").columns[2:]:
        points = points[points[column] == points[column].max()]
    return points.assign(truth=-points["truth"], estimate=-points["estimate"])


def _build_dose_axis(points: pd.DataFrame, drug_number: int) -> DoseAxis:
    return DoseAxis(f"Dose of drug {drug_number}", points[f"dose{drug_number}"].to_numpy())


def draw_truth_map(points: pd.DataFrame, ax: Axes | None) -> Axes:
    ax, doses = canvas.ensure_axes(ax), points[["dose1", "dose2"]].to_numpy()
    if not doses.any(axis=0).all():
        return canvas.draw_placeholder(ax, _NO_COMBINATION_TEXT)
    scale = maps.ColorScale.make_diverging(max(points["truth"].abs().max(), 0.2), "True synergy")
    plane = maps.DosePlane(_build_dose_axis(points, 1), _build_dose_axis(points, 2))
    maps.draw_readings(ax, plane, doses, points["truth"].to_numpy(), scale)
    return ax


def draw_truth_slice(points: pd.DataFrame, dose: float | None, ax: Axes | None) -> Axes:
    """Plot along the first drug, with the second at its tested dose nearest to `dose`."""
    ax, doses = canvas.ensure_axes(ax), points["dose2"]
    if not points[["dose1", "dose2"]].any().all():
        return canvas.draw_placeholder(ax, _NO_COMBINATION_TEXT)
    dose = doses.max() if dose is None else doses.iloc[(doses - dose).abs().argmin()]
    rows = points[doses == dose]
    x, truth, mean, variance = rows[["dose1", "truth", "estimate", "variance"]].to_numpy().T
    canvas.draw_zero_line(ax)
    band = curves.draw_band(ax, x, mean - 2 * variance**0.5, mean + 2 * variance**0.5)
    (truth_line,) = ax.plot(x, truth, color=style.INK, lw=1, ls="--")
    (mean_line,) = ax.plot(x, mean, "o-", color=style.ACCENT, lw=1.6, ms=3)
    band_limit = np.nanmax(points["estimate"].abs() + 2 * points["variance"].fillna(0) ** 0.5)
    y_limit = 1.08 * max(band_limit, points["truth"].abs().max(), 1e-3)
    ax.set_ylim(-y_limit, y_limit)
    _build_dose_axis(points, 1).apply(ax, "x")
    canvas.add_legend(ax, [(truth_line, "truth"), (mean_line, "mean"), (band, "±2 SD")])
    canvas.set_labels(ax, y="Synergy (analysis scale)", title=f"Drug 2 at {format_number(dose)}")
    return ax
