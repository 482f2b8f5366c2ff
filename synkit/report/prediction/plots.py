"""The plots of a fitted response. `synkit.plots.prediction` documents their parameters."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from synkit.report.figures import canvas, charts, curves, maps
from synkit.report.figures.doses import DoseAxis
from synkit.report.formatting import format_percent, format_with_unit
from synkit.report.prediction.data import BestCombination, PredictionData
from synkit.runtime.arrays import Floats
from synkit.runtime.errors import InputError

MAX_TERMS = 15


def sort_drugs(data: PredictionData) -> list[str]:
    """List the drugs by descending coordinate in the best combination."""
    coordinates = data.study.coordinates(_resolve_fixed_doses(data, None))
    return [data.study.names[index] for index in np.argsort(-coordinates, kind="stable")]


def _resolve_fixed_doses(data: PredictionData, at: Mapping[str, float] | None) -> Floats:
    """Return the doses `at` and otherwise the lowest, or by default the best combination's."""
    if at is None and data.best:
        return data.best[-1].doses
    doses = np.array([drug.doses[0] for drug in data.study.drugs], dtype=float)
    for drug, dose in (at or {}).items():
        doses[data.study.indices([drug], "at")[0]] = dose
    return doses


def _build_dose_axis(data: PredictionData, name: str) -> DoseAxis:
    drug = data.study.drugs[data.study.indices([name], "drug")[0]]
    return DoseAxis(format_with_unit(name, drug.unit), np.array(drug.doses), drug.doses[0])


def _predict_grid(
    data: PredictionData, grids: Mapping[str, Floats], at: Mapping[str, float] | None
) -> tuple[pd.DataFrame, str]:
    """Predict over the product of `grids`, and return a title that gives the other drugs' doses."""
    names, fixed = data.study.names, _resolve_fixed_doses(data, at)
    meshes = np.meshgrid(*grids.values())
    doses = np.tile(fixed, (meshes[0].size, 1))
    for drug, mesh in zip(grids, meshes, strict=True):
        doses[:, names.index(drug)] = mesh.ravel()
    other_doses = data.format_doses(np.where(np.isin(names, list(grids)), 0, fixed))
    return data.predictor.predict(doses), f"With {other_doses}" if other_doses else ""


def draw_best_combinations(best: Sequence[BestCombination], ax: Axes | None) -> Axes:
    if not best:
        raise InputError("No combination is best until the response's `direction` is given.")
    limits, _, estimates = zip(*best, strict=True)
    ax = canvas.ensure_axes(ax, (5.0, charts.compute_figure_height(len(limits))))
    charts.draw_intervals(ax, list(map(str.capitalize, limits)), np.array(estimates), origin=None)
    canvas.set_labels(ax, "Predicted response")
    return ax


def draw_surface(
    data: PredictionData,
    ax: Axes | None,
    drugs: Sequence[str] | None = None,
    at: Mapping[str, float] | None = None,
) -> Axes:
    pair = sort_drugs(data)[:2] if drugs is None else drugs
    if len(data.study.indices(pair, "drugs")) != 2:
        raise InputError(f"A surface needs two drugs, got {list(pair)}.")
    ax = canvas.ensure_axes(ax)
    plane = maps.DosePlane(_build_dose_axis(data, pair[0]), _build_dose_axis(data, pair[1]), 21)
    table, title = _predict_grid(data, dict(zip(pair, plane.grid, strict=True)), at)
    values = table["predicted"].to_numpy().reshape(plane.points, -1)
    limits = values.min(), values.max() + 1e-3 * data.response_sd
    min_effect, max_effect = limits[::-1] if data.is_decreasing else limits
    color_scale = maps.ColorScale.make_sequential(min_effect, max_effect, "Predicted response")
    maps.draw_surface(ax, plane, values, color_scale, np.empty((0, 2)))
    canvas.set_labels(ax, title=title)
    return ax


def draw_slice(
    data: PredictionData, ax: Axes | None, drug: str | None, at: Mapping[str, float] | None = None
) -> Axes:
    ax, drug = canvas.ensure_axes(ax), drug or sort_drugs(data)[0]
    axis, observed = _build_dose_axis(data, drug), data.leave_one_out["observed"]
    doses = axis.make_grid(35)
    table, title = _predict_grid(data, {drug: doses}, at)
    mean, lower, upper = table[["predicted", "lower", "upper"]].to_numpy().T
    bands = {f"{format_percent(data.level)} interval": (lower, upper)}
    curves.draw_profile(ax, axis, doses, mean, bands=bands, span=[observed.min(), observed.max()])
    canvas.set_labels(ax, y="Predicted response", title=title)
    return ax


def draw_leave_one_out(table: pd.DataFrame, ax: Axes | None) -> Axes:
    ax, intervals = canvas.ensure_axes(ax), (table["lower"], table["upper"])
    curves.draw_agreement(ax, table["observed"], table["predicted"], intervals)
    canvas.set_labels(ax, "Observed", "Predicted by the other runs")
    return ax


def draw_coefficients(table: pd.DataFrame, ax: Axes | None, max_count: int = MAX_TERMS) -> Axes:
    terms = table.iloc[1:] if len(table) > 1 else table  # the intercept only if it is alone
    top = terms.loc[terms["estimate"].abs().nlargest(max_count).index]
    ax = canvas.ensure_axes(ax, (5.5, charts.compute_figure_height(len(top))))
    charts.draw_intervals(ax, top["term"].tolist(), top[["estimate", "lower", "upper"]].to_numpy())
    canvas.set_labels(ax, "Coefficient")
    return ax
