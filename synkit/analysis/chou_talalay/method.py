"""The `chou-talalay` method plugin."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import attrs
import numpy as np

from synkit.analysis.chou_talalay.charts import LOGIT, build_charts
from synkit.analysis.chou_talalay.indices import MedianEffect
from synkit.analysis.chou_talalay.median_effect import MedianLine
from synkit.analysis.chou_talalay.rays import MIN_RAY_DOSES
from synkit.analysis.method_support import compute_fraction_affected
from synkit.models.dose_groups import require_curves
from synkit.plugin import (
    Block,
    Defines,
    DoseGroups,
    Estimate,
    Fit,
    Index,
    Method,
    Parameter,
    Settings,
)
from synkit.runtime.arrays import Bools, Floats
from synkit.runtime.citations import CHOU_TALALAY, LEE_KONG
from synkit.runtime.wording import format_count, format_list, pluralize

EFFECT_PERCENTS = (50, 75, 90, 95)

ADDITIVE_RANGE = 0.9, 1.1
"""Chou's range for an index that is nearly additive."""

MIN_CORRELATION = 0.9
"""The correlation below which a median-effect line is commonly held to fit badly."""

EFFECT_TOLERANCE = 1e-9
"""An effect this close to 0 or 1 is taken as equal to it, to allow for rounding error."""

_RATIOS = (
    "ci",
    *(f"{index}{percent}" for index in ("ci", "dri") for percent in EFFECT_PERCENTS),
    "dm",
)

_PARAGRAPH = (
    "Median-effect lines (Chou & Talalay, 1984) were fitted by least squares to the logits of the "
    "fractions affected, for each drug and each constant ratio. Wells at or beyond 0 or 100% "
    "effect have no logit, and were left out. Combination indices (CI, in the mutually exclusive "
    "form) and dose-reduction indices were computed at each combination and, for constant ratios, "
    "at 50, 75, 90 and 95% effect. Their {level:.3g}% intervals came from the delta method on the "
    "log scale (Lee & Kong, 2009). The mean CI is the geometric mean over the combinations, "
    "weighted by (fa·fu)². It was read as synergy or antagonism if it lay outside 0.9 to 1.1 and "
    "its interval excluded 1."
)


class ChouTalalay(Method):
    """Chou & Talalay (1984): the combination index from median-effect lines, as in CompuSyn."""

    name = "chou-talalay"
    defines = Defines(
        parameters=(*_RATIOS, "m", "r"), ratios=_RATIOS, index=Index("ci", "mean CI", 1.0, "below")
    )
    citations = (CHOU_TALALAY, LEE_KONG)

    def fit(
        self, block: Block, groups: DoseGroups, settings: Settings, rng: np.random.Generator
    ) -> Fit:
        require_curves(block, groups)
        effect = np.empty(len(block.response))
        effect[groups.well] = compute_fraction_affected(block, groups, settings)
        has_logit = (effect > EFFECT_TOLERANCE) & (effect < 1 - EFFECT_TOLERANCE)
        treated = groups.subset(groups.drugs_given > 0)
        usable = _select_wells(treated.without_copies(block), has_logit)
        model = MedianEffect.from_logits(
            block, usable, LOGIT.to_curve(effect[usable.well]), settings.level
        )

        # An error in a reading moves its logit by 1 / (fa fu), so its precision is (fa fu)².
        weights = np.cosh(model.logit[usable.combined] / 2) ** -4
        mean = Parameter(
            "ci",
            *model.compute_interval(*model.evaluate_at_doses().average_log_index(weights)).tolist(),
        )
        is_dropped = ~has_logit[groups.well] & (groups.drugs_given > 0)[groups.group]
        dropped_counts = np.bincount(groups.group, is_dropped).astype(float)
        points = _build_point_columns(model, groups.combined & (dropped_counts < groups.counts))
        return Fit(
            groups=groups,
            verdict=_derive_verdict(mean),
            parameters=[mean, *_list_ray_parameters(block, model)],
            points=points | {"no_logit": dropped_counts},
            estimates=[
                Estimate(drug, name, *values)
                for drug, line in zip(block.drugs, model.drugs, strict=True)
                for name, values in _get_line_estimates(model, line, 0.0).items()
            ],
            charts=partial(build_charts, block, model),
            notes=list(
                _iter_notes(block, model, np.sort(block.rows[groups.well[is_dropped]]).tolist())
            ),
        )

    def describe(self, options: Mapping[str, Any]) -> str:
        return _PARAGRAPH.format(level=100 * options["level"])


def _select_wells(groups: DoseGroups, is_selected: Bools) -> DoseGroups:
    """Return `groups` with only the wells that `is_selected`, a mask over the block, marks."""
    is_kept = is_selected[groups.well]
    rows, group = np.unique(groups.group[is_kept], return_inverse=True)
    return DoseGroups(groups.doses[rows], group, groups.well[is_kept])


def _derive_verdict(mean: Parameter) -> str:
    low, high = ADDITIVE_RANGE
    if mean.upper < 1 and mean.estimate < low:
        return "synergy"
    if mean.lower > 1 and mean.estimate > high:
        return "antagonism"
    return "additive" if low <= mean.lower and mean.upper <= high else "inconclusive"


def _build_point_columns(model: MedianEffect, has_index: Bools) -> dict[str, Floats]:
    observed, index = model.evaluate_at_doses(), np.full((3, len(has_index)), np.nan)
    reduction = np.full((len(has_index), len(model.drugs)), np.nan)
    index[:, has_index] = model.compute_interval(observed.log_index, observed.index_error)
    reduction[has_index] = model.compute_interval(observed.log_reduction, 0.0)[0]
    columns = {
        "interaction_index": index[0],
        "interaction_index_lower": index[1],
        "interaction_index_upper": index[2],
        "dri": reduction,
    }
    return {name: np.where(np.isinf(values), np.nan, values) for name, values in columns.items()}


def _get_line_estimates(
    model: MedianEffect, line: MedianLine, log_total: float
) -> dict[str, list[Any]]:
    """Return Dm, m and r. `log_total` converts the line's log dose to the log summed dose."""
    median, covariance_factor = line.invert_logit(np.zeros(1))
    half_width = model.critical_value * line.slope_error
    return {
        "dm": model.compute_interval(
            median[0] + log_total, float(np.linalg.norm(covariance_factor))
        ).tolist(),
        "m": [line.slope, line.slope - half_width, line.slope + half_width],
        "r": [line.correlation],
    }


def _list_ray_parameters(block: Block, model: MedianEffect) -> list[Parameter]:
    """Return every ray's combination indices, then dose-reduction indices, then lines."""
    indices, reductions, lines = [], [], []
    for ray, line in model.increasing_rays:
        ray_indices = model.evaluate_on_ray(
            ray, line, LOGIT.to_curve(np.array(EFFECT_PERCENTS) / 100)
        )
        index = model.compute_interval(ray_indices.log_index, ray_indices.index_error).T.tolist()
        reduction = model.compute_interval(
            ray_indices.log_reduction, ray_indices.reduction_error
        ).T.tolist()
        ratio = {"ratio": ray.ratio}
        for percent, (estimate, lower, upper) in zip(EFFECT_PERCENTS, index, strict=True):
            indices.append(Parameter(f"ci{percent}", estimate, lower, upper, ratio))
        for drug in np.flatnonzero(np.isfinite(ray.log_offsets)):
            labels = ratio | {"drug": block.drugs[drug]}
            for percent, (estimate, lower, upper) in zip(
                EFFECT_PERCENTS, reduction[drug], strict=True
            ):
                reductions.append(Parameter(f"dri{percent}", estimate, lower, upper, labels))
        for name, values in _get_line_estimates(
            model, line, np.logaddexp.reduce(ray.log_offsets)
        ).items():
            lines.append(attrs.evolve(Parameter(name, *values), labels=ratio))
    return [*indices, *reductions, *lines]


def _iter_notes(block: Block, model: MedianEffect, dropped_rows: list[int]) -> Iterator[str]:
    if dropped_rows:
        rows = list(map(str, dict.fromkeys(dropped_rows)))
        subject = format_count(len(dropped_rows), "well has", "wells have")
        yield (
            f"{subject} no logit, being at or beyond 0 or 100% effect, and "
            f"{pluralize(len(dropped_rows), 'was', 'were')} left out "
            f"({pluralize(len(rows), 'row')} {format_list(rows, 20)})."
        )
    for drug, line in zip(block.drugs, model.drugs, strict=True):
        if line.correlation < MIN_CORRELATION:
            yield f"The median-effect line of {drug} fits badly (r = {line.correlation:.2f})."
    if flat_ratios := [ray.ratio for ray, line in model.rays if not line.is_increasing]:
        yield f"There is no ci50 at {format_list(flat_ratios)}: the effect does not rise with dose."
    if not model.rays:
        yield (
            f"No {MIN_RAY_DOSES} combinations with a logit share a ratio, so there is no ci50: see "
            "the index at each dose in points.csv."
        )
    if np.isnan(model.critical_value):
        yield "Every line passes through its two doses, so there are no intervals."
