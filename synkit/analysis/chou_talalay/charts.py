"""The charts of CompuSyn: Fa–CI, isobologram, median-effect and Fa–DRI plots."""

import numpy as np

from synkit.analysis.chou_talalay.indices import MedianEffect
from synkit.analysis.chou_talalay.median_effect import MedianLine
from synkit.analysis.chou_talalay.rays import Ray, compute_mean_log_dose
from synkit.analysis.method_support import format_dose_titles
from synkit.plugin import Axis, Block, Chart, Floats, Link, Series

MAX_DRAWN_RAYS = 4
"""The rays with the most doses are drawn as lines. A grid has a dozen, which would overlap."""

ISOBOLE_EFFECTS = (0.5, 0.75, 0.9)
MAX_AXIS_FOLD = 30.0
"""The CI axis spans at most this factor on either side of 1."""

LOGIT = Link("logit")
_EFFECTS = np.linspace(0.05, 0.97, 47)
_FA_AXIS = Axis("Fraction affected (Fa)", limits=(0, 1))

type Rays = list[tuple[Ray, MedianLine]]


def build_charts(block: Block, model: MedianEffect) -> list[Chart]:
    rays = sorted(model.increasing_rays, key=lambda pair: -len(pair[0].dose_indices))[
        :MAX_DRAWN_RAYS
    ]
    charts = [_build_fa_ci_chart(model, rays)]
    if len(block.drugs) == 2:
        charts.append(
            _build_isobologram(block, model)
            if rays
            else _build_normalised_isobologram(block, model)
        )
    charts.append(_build_median_effect_chart(block, model, rays))
    return [*charts, _build_fa_dri_chart(block, model, *rays[0])] if rays else charts


def _build_fa_ci_chart(model: MedianEffect, rays: Rays) -> Chart:
    combined, observed = model.groups.combined, model.evaluate_at_doses()
    effect = LOGIT.to_fraction(model.logit[combined])
    intervals = model.compute_interval(observed.log_index, observed.index_error)
    series: list[Series] = []
    is_off_ray = np.ones(len(effect), dtype=bool)
    for ray, line in rays:
        ray_indices = model.evaluate_on_ray(ray, line, LOGIT.to_curve(_EFFECTS))
        index, lower, upper = model.compute_interval(ray_indices.log_index, ray_indices.index_error)
        is_on_ray = np.isin(np.flatnonzero(combined), ray.dose_indices)
        is_off_ray &= ~is_on_ray
        series += [
            Series(ray.ratio, _EFFECTS, index, interval=None if series else (lower, upper)),
            Series(ray.ratio, effect[is_on_ray], intervals[0, is_on_ray], "dots"),
        ]
    caption = "The Fa–CI plot. Below 1 is synergy. Dots are the combinations tested, "
    if not rays:
        series.append(Series("", effect, intervals[0], "dots", (intervals[1], intervals[2])))
        caption += "with their intervals."
    else:
        caption += f"lines follow constant ratios, and shading is the interval at {series[0].name}."
        if is_off_ray.any():
            series.append(Series("other", effect[is_off_ray], intervals[0, is_off_ray], "dots"))
    axis_fold = float(
        np.exp(np.clip(np.abs(observed.log_index).max() + 0.5, np.log(4), np.log(MAX_AXIS_FOLD)))
    )
    if hidden_count := int((np.abs(observed.log_index) > np.log(axis_fold)).sum()):
        caption += f" Dots beyond the axis: {hidden_count:,}."
    axis = Axis("Combination index (CI)", log=True, limits=(1 / axis_fold, axis_fold))
    return Chart(name="fa-ci", caption=caption, x=_FA_AXIS, y=axis, series=series, guide=1.0)


def _exponentiate_clipped(logs: Floats) -> Floats:
    """Return exp(`logs`) without overflow: a nearly flat line gives a dose beyond any axis."""
    return np.exp(np.minimum(logs, 30.0))


def _build_isobologram(block: Block, model: MedianEffect) -> Chart:
    series = []
    for effect in ISOBOLE_EFFECTS:
        logit, name = LOGIT.to_curve(np.array([effect])), f"Fa = {effect:g}"
        first, second = np.diag(_exponentiate_clipped(model.invert_drug_lines(logit)[0][0]))
        log_doses = [
            line.invert_logit(logit)[0] + ray.log_offsets for ray, line in model.increasing_rays
        ]
        x, y = _exponentiate_clipped(np.transpose(log_doses))
        series += [Series(name, first, second), Series(name, x, y, "dots")]
    max_doses = np.max([(curve.x.max(), curve.y.max()) for curve in series], axis=0)
    limits, titles = (
        np.minimum(1.05 * max_doses, 10 * model.groups.doses.max(axis=0)),
        format_dose_titles(block),
    )
    return Chart(
        name="isobologram",
        caption="The isobologram. Each line joins the doses that give one effect alone, and each "
        "dot is what a constant ratio needs for it. A dot below its line is synergy.",
        x=Axis(titles[0], limits=(0, limits[0])),
        y=Axis(titles[1], limits=(0, limits[1])),
        series=series,
    )


def _build_normalised_isobologram(block: Block, model: MedianEffect) -> Chart:
    dose_fractions, (first, second) = (
        _exponentiate_clipped(-model.evaluate_at_doses().log_reduction).T,
        np.eye(2),
    )
    limit = float(np.clip(1.05 * dose_fractions.max(), 1.05, 3))
    x, y = (Axis(f"{drug}: fraction of its dose alone", limits=(0, limit)) for drug in block.drugs)
    return Chart(
        name="isobologram",
        caption="The normalised isobologram. Each dose is divided by the one that gives the "
        "combination's effect alone. A dot below the line is synergy.",
        x=x,
        y=y,
        series=[
            Series("combinations", dose_fractions[0], dose_fractions[1], "dots"),
            Series("additive", first, second, "dashes"),
        ],
    )


def _build_median_effect_chart(block: Block, model: MedianEffect, rays: Rays) -> Chart:
    doses, is_monotherapy = model.groups.doses, ~model.groups.combined
    lines = [
        (name, np.flatnonzero(is_monotherapy & (dose > 0)), line)
        for name, dose, line in zip(block.drugs, doses.T, model.drugs, strict=True)
    ]
    series = []
    for name, rows, line in [
        *lines,
        *((ray.ratio, ray.dose_indices, line) for ray, line in rays[:2]),
    ]:
        total_dose, fitted = (
            doses[rows].sum(axis=1),
            line.predict_logit(compute_mean_log_dose(doses[rows])),
        )
        series += [
            Series(name, total_dose, fitted / np.log(10)),
            Series(name, total_dose, model.logit[rows] / np.log(10), "dots"),
        ]
    return Chart(
        name="median-effect",
        caption="The median-effect plot. The indices hold only so far as these lines fit.",
        x=Axis("Dose, summed over the drugs", log=True),
        y=Axis("log₁₀ (Fa / Fu)"),
        series=series,
        guide=0.0,
    )


def _build_fa_dri_chart(block: Block, model: MedianEffect, ray: Ray, line: MedianLine) -> Chart:
    ray_indices = model.evaluate_on_ray(ray, line, LOGIT.to_curve(_EFFECTS))
    value, lower, upper = model.compute_interval(
        ray_indices.log_reduction, ray_indices.reduction_error
    )
    series = [
        Series(block.drugs[i], _EFFECTS, value[:, i], interval=(lower[:, i], upper[:, i]))
        for i in np.flatnonzero(np.isfinite(ray.log_offsets))
    ]
    clipped = np.clip([curve.y for curve in series], 1 / MAX_AXIS_FOLD, MAX_AXIS_FOLD**2)
    limits = min(clipped.min(), 1) / 2, 2 * max(clipped.max(), 1)
    return Chart(
        name="fa-dri",
        caption=f"How many times less of each drug is needed at {ray.ratio} than alone.",
        x=_FA_AXIS,
        y=Axis("Dose-reduction index (DRI)", log=True, limits=limits),
        series=series,
        guide=1.0,
    )
