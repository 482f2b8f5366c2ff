"""One block's figures. `synkit.plots.analysis` documents their parameters.

Where the block has no model, they show the saved values at the tested doses.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from synkit.report.analysis.block_data import BlockData, FixedDoses, convert_to_response
from synkit.report.analysis.phrases import capitalize_first
from synkit.report.figures import canvas, charts, curves, maps, method_charts, tiles
from synkit.report.figures.doses import DoseAxis
from synkit.report.formatting import format_number, format_percent, format_with_unit
from synkit.runtime.arrays import Columns, Floats
from synkit.runtime.errors import InputError, format_suggestion

MIN_COLOR_LIMIT = 20.0
"""The smallest limit of a synergy colour scale, in points, so that a small departure is pale."""

MIN_ISOBOLE_EFFECT = 10.0
PROFILE_POINT_COUNT = 70
MAX_PARTS = 12

type Pair = Sequence[str] | None


def resolve_pair(drugs: Pair, default: Sequence[str]) -> Sequence[str]:
    """Return the two drugs for the axes of a map."""
    pair = default if drugs is None else drugs
    if isinstance(pair, str) or len(pair) != 2 or pair[0] == pair[1]:
        raise InputError(
            f"`drugs` must name two different drugs, such as {tuple(default)}, got {drugs!r}."
        )
    return pair


def _build_axis(block: BlockData, drug: str) -> DoseAxis:
    index = block.get_drug_index(drug)
    return DoseAxis(format_with_unit(drug, block.wells.units[index]), block.doses[:, index])


def _set_map_title(
    block: BlockData, ax: Axes, title: str, at: FixedDoses, pair: Sequence[str]
) -> Axes:
    max_length = canvas.get_title_capacity(ax) - len(title) - len(" with ")
    if mixture := block.format_doses(block.build_dose_row(at, pair), max_length):
        title = f"{title} with {mixture}".strip()
    canvas.set_labels(ax, title=capitalize_first(title))
    return ax


def draw_departure_map(
    block: BlockData, ax: Axes, drugs: Pair = None, at: FixedDoses = None
) -> Axes:
    pair = resolve_pair(drugs, block.pairs[0])
    axes = _build_axis(block, pair[0]), _build_axis(block, pair[1])
    plane = maps.DosePlane(*axes)
    grid = block.evaluate_slice(dict(zip(pair, plane.grid, strict=True)), at)
    color_limit = max(MIN_COLOR_LIMIT, abs(block.row["peak_synergy"]))
    color_scale = maps.ColorScale.make_diverging(color_limit, "Synergy (points)")
    mask = block.mask_slice(block.doses, at, pair) & block.combination_mask
    tested = block.doses[mask][:, [*map(block.get_drug_index, pair)]]
    points = block.points[mask].reindex(columns=["synergy", "call", "in_finding"])
    synergy, calls, in_finding = (points[name].to_numpy() for name in points)
    if block.model is None:
        if not mask.any():
            return canvas.draw_placeholder(ax, "No combination was tested at these doses")
        titles, is_called = [axis.title for axis in axes], np.isin(calls, list(maps.OUTLINES))
        tiles.draw_dose_map(ax, titles, tested, synergy, color_scale, is_called, "called")
        return _set_map_title(block, ax, "", at, pair)
    regions = _compute_call_margins(block, grid)
    is_ringed = (in_finding == 1) & (not block.has_called_departure)
    maps.draw_departure(ax, plane, grid["synergy"], color_scale, regions, tested, calls, is_ringed)
    return _set_map_title(block, ax, "", at, pair)


def _compute_call_margins(block: BlockData, grid: Columns) -> dict[str, Floats]:
    """Return, for each call of departure, values on `grid` that are positive where it is made."""
    analysis, synergy, verdict = block.analysis, grid["synergy"], block.row["verdict"]
    if analysis.defines.band:
        limits = grid["call_limit"]
        if "call_limit" not in block.points:  # 0.1.0 and 0.2.0 called by the band alone
            half_band = 100 * (grid["band_upper"] - grid["departure"]) / abs(block.scale.span)
            limits = half_band.clip(analysis.options["min_effect"])
        limits = np.where(grid["extrapolated"], np.abs(synergy) + 1, limits)
        lower, upper = synergy - limits, synergy + limits
    else:
        lower, upper = block.compute_synergy_bounds(grid)
    # On the axes both bounds can be exactly 0, which must belong to neither region.
    margins = {"synergy": lower - 1e-6, "antagonism": -upper - 1e-6}
    is_any_allowed = pd.isna(verdict) or verdict == "mixed"
    return {
        call: margin if is_any_allowed or call == verdict else np.full_like(margin, -1)
        for call, margin in margins.items()
    }


def draw_surface(
    block: BlockData, ax: Axes, kind: str, drugs: Pair = None, at: FixedDoses = None
) -> Axes:
    if kind != "observed":
        block.analysis.require_surface()
    pair = resolve_pair(drugs, block.pairs[0])
    plane = maps.DosePlane(_build_axis(block, pair[0]), _build_axis(block, pair[1]), 35)
    mask = block.mask_slice(block.doses, at, pair)
    tested = block.doses[mask][:, [*map(block.get_drug_index, pair)]]
    names = ["fitted", "additive"] if block.analysis.defines.surface else ["observed"]
    responses = convert_to_response(block.points[names].to_numpy(), block.link)
    max_effect = np.clip(np.nanmax(block.compute_effect(responses)), 20, 100)
    baseline, strongest = block.scale.from_fraction(np.array([1, 1 - max_effect / 100])).tolist()
    color_scale = maps.ColorScale.make_sequential(
        baseline, strongest, block.analysis.response_label
    )
    if kind == "observed" or block.model is None:
        values = convert_to_response(block.points[kind].to_numpy()[mask], block.link)
        maps.draw_readings(ax, plane, tested, values, color_scale)
    else:
        grid = block.evaluate_slice(dict(zip(pair, plane.grid, strict=True)), at)
        values = convert_to_response(grid[kind], block.link)
        maps.draw_surface(ax, plane, values, color_scale, tested)
    return _set_map_title(block, ax, kind, at, pair)


def draw_isobologram(
    block: BlockData,
    ax: Axes,
    effect: float | None = None,
    drugs: Pair = None,
    at: FixedDoses = None,
) -> Axes:
    if block.model is None:
        return canvas.draw_placeholder(ax, "No isobole: the saved fit cannot be reproduced")
    axes = {drug: _build_axis(block, drug) for drug in resolve_pair(drugs, block.pairs[0])}
    coarse_doses = {drug: axis.make_grid(28) for drug, axis in axes.items()}
    grid = block.evaluate_slice(coarse_doses, at)
    additive, fitted = (
        block.compute_effect(block.compute_response(grid, name)) for name in (None, "departure")
    )
    max_effect = np.nanmax([additive, fitted])
    if effect is None:
        effect = 50 if max_effect >= 55 else max(0.7 * max_effect // 5 * 5, MIN_ISOBOLE_EFFECT)
    if not 0 < effect < max_effect:
        return canvas.draw_placeholder(ax, "No isobole: the effect is too small")
    fine_doses = {}
    for other_axis, (drug, doses) in enumerate(coarse_doses.items()):
        # Each axis ends just past the highest dose at which either surface is below `effect`.
        below_indices = np.flatnonzero((np.minimum(additive, fitted) < effect).any(other_axis))
        last_dose = doses[min(int(below_indices.max(initial=0)) + 1, len(doses) - 1)]
        fine_doses[drug] = min(1.15 * last_dose, doses[-1]) * np.linspace(0, 1, 36) ** 2
    grid = block.evaluate_slice(fine_doses, at)
    additive = block.compute_effect(block.compute_response(grid)) - effect
    lower, upper = block.compute_synergy_bounds(grid)
    synergies = {"fitted": grid["synergy"], "least": lower, "most": upper}
    surfaces = {"additive": additive} | {
        name: additive + synergy for name, synergy in synergies.items()
    }
    (x, y), (x_axis, y_axis) = fine_doses.values(), axes.values()
    maps.draw_isoboles(ax, x, y, surfaces, (x_axis.title, y_axis.title))
    return _set_map_title(block, ax, f"Doses for {format_number(effect)}% effect", at, list(axes))


def _get_response_range(block: BlockData) -> list[float]:
    """Return values that every response axis includes, so that an inactive drug looks flat."""
    quantiles = np.quantile(block.wells.response, [0.005, 0.995])
    return [block.scale.no_effect, block.scale.full_effect, *quantiles]


def draw_single_drug_curve(block: BlockData, ax: Axes, drug: str | None = None) -> Axes:
    analysis, drug = block.analysis, drug or block.drugs[0]
    axis, index = _build_axis(block, drug), block.get_drug_index(drug)
    doses, line, bands = axis.make_grid(PROFILE_POINT_COUNT), None, {}
    if block.model:
        line, lower, upper = block.model.predict_monotherapy(drug, doses)
        bands[f"{format_percent(analysis.options['level'])} from these wells"] = lower, upper
    if analysis.defines.surface and analysis.transform:
        profile = block.evaluate_slice({drug: doses}, None)
        doses, line = profile["doses"][:, index], block.compute_response(profile)
    mask = block.mask_slice(block.wells.doses, None, [drug])
    wells = block.wells.doses[mask, index], block.wells.response[mask]
    if line is None:
        curves.draw_points(ax, *wells)
        axis.apply(ax, "x")
    else:
        y_range = _get_response_range(block)
        curves.draw_profile(ax, axis, doses, line, bands=bands, wells=wells, span=y_range)
    canvas.set_labels(ax, y=analysis.response_label)
    return ax


def draw_dose_slice(
    block: BlockData,
    ax: Axes,
    drug: str | None = None,
    at: FixedDoses = None,
    show: str = "synergy",
) -> Axes:
    block.analysis.require_surface()
    drug, at = drug or block.drugs[0], block.peak_doses if at is None else at
    axis, index = _build_axis(block, drug), block.get_drug_index(drug)
    profile = block.evaluate_slice({drug: axis.make_grid(PROFILE_POINT_COUNT)}, at)
    wells = block.match_wells()
    mask = block.mask_slice(wells["doses"], at, [drug])
    well_values = convert_to_response(wells["observed"][mask], block.link)
    options: dict[str, Any]
    if show == "response":
        additive, line, lower, upper = (
            block.compute_response(profile, name) for name in (None, "departure", "lower", "upper")
        )
        y_label, y_range = block.analysis.response_label, _get_response_range(block)
        options = {"bands": {"interval": (lower, upper)}, "additive": additive}
    else:
        additive_effect = block.compute_effect(block.compute_response(wells)[mask])
        line, well_values = profile["synergy"], block.compute_effect(well_values) - additive_effect
        points = {name: block.points[name].to_numpy() for name in ("additive", "lower", "upper")}
        extremes = np.nanquantile(block.compute_synergy_bounds(points), [0, 1])
        y_label, y_range = "Synergy (points)", [-10, 10, *(1.2 * extremes + [-8, 8])]
        bands = {block.analysis.interval_label: block.compute_synergy_bounds(profile)}
        options = {"bands": bands | {"band": block.compute_synergy_bounds(profile, "band_")}}
        canvas.draw_zero_line(ax)
    options |= {"wells": (wells["doses"][mask, index], well_values), "span": y_range}
    curves.draw_profile(ax, axis, profile["doses"][:, index], line, **options)
    max_length = canvas.get_title_capacity(ax) - len("With ")
    mixture = block.format_doses(block.build_dose_row(at, [drug]), max_length)
    canvas.set_labels(ax, y=y_label, title=f"With {mixture or 'no other drug'}")
    return ax


def draw_residuals(
    block: BlockData, ax: Axes, model: str = "fitted", against: str = "observed"
) -> Axes:
    block.analysis.require_surface()
    wells = block.match_wells()
    residuals = {name: wells["observed"] - wells[name] for name in ("additive", "fitted")}
    y_limit = float(np.nanmax(np.abs([*residuals.values()]))) or 1.0
    is_against_dose = against in block.drugs or against not in ("observed", "fitted")
    x = wells["doses"][:, block.get_drug_index(against)] if is_against_dose else wells[against]
    curves.draw_residuals(ax, x, residuals[model], wells["is_outlier"], y_limit)
    if is_against_dose:
        _build_axis(block, against).apply(ax, "x")
    else:
        quantity = "response" if block.has_identity_scale else block.analysis.transform
        canvas.set_labels(ax, x=f"{against.capitalize()} {quantity}")
    canvas.set_labels(ax, y=f"Observed − {model}")
    return ax


def draw_residual_quantiles(block: BlockData, ax: Axes) -> Axes:
    block.analysis.require_surface()
    wells = block.match_wells()
    curves.draw_normal_quantiles(ax, wells["observed"] - wells["fitted"])
    canvas.set_labels(ax, "Normal quantile", "Observed − fitted")
    return ax


def draw_interaction_parts(block: BlockData, ax: Axes | None, max_count: int = MAX_PARTS) -> Axes:
    if len(block.drugs) < 3:
        raise InputError(f"Parts need a block of three or more drugs, got {len(block.drugs)}.")
    block.analysis.require_surface()
    means = block.part_means.to_frame("synergy").assign(lower=np.nan, upper=np.nan)
    if block.model:
        means = block.model.compute_part_means()
    pair_names = ["*".join(pair) for pair in block.pairs]
    largest = means.loc[pair_names[:max_count]].sort_values("synergy", ascending=False)
    table = pd.concat([largest, means.drop(pair_names)])
    ax = canvas.ensure_axes(ax, (5.5, charts.compute_figure_height(len(table))))
    labels = [name.replace("*", " + ") for name in table.index]
    charts.draw_intervals(ax, labels, table.to_numpy(), synergy=True)
    unit = "points" if block.has_identity_scale else block.analysis.transform or "transformed"
    canvas.set_labels(ax, x=f"Mean synergy ({unit})")
    return ax


def draw_method_chart(block: BlockData, ax: Axes, name: str | None) -> Axes:
    if block.model is None:
        raise InputError(f"The method's figures need its fit. {block.missing_model_reason}")
    charts_by_name = {chart.name: chart for chart in block.model.get_charts()}
    if not charts_by_name:
        method = block.analysis.options["method"]
        raise InputError(f"The method '{method}' has no figure of its own.")
    name = next(iter(charts_by_name)) if name is None else name
    if name not in charts_by_name:
        raise InputError(f"There is no figure '{name}'. {format_suggestion(name, charts_by_name)}")
    return method_charts.draw_chart(ax, charts_by_name[name])
