"""All the scores of one fitted block, in points, with positive meaning synergy."""

import attrs
import numpy as np

from synkit.analysis.fit import BlockFit
from synkit.analysis.scores import classic, potency
from synkit.analysis.scores.classic import MeanEffects, Score
from synkit.analysis.scores.layout import build_dose_layout
from synkit.models.dose_groups import DoseGroups
from synkit.numerics.distributions import compute_normal_critical_value
from synkit.plugin import Estimate
from synkit.runtime.arrays import Bools, Floats, Ints

PRIOR_DF = 2
"""The degrees of freedom with which each dose's variance is shrunk to the block's overall noise."""


@attrs.frozen(eq=False)
class BlockScores:
    """The scores' columns of ``summary.csv`` and ``points.csv``, and rows of ``curves.csv``."""

    summary: dict[str, float]
    points: dict[str, Floats]
    estimates: list[Estimate]


def compute_mean_effects(fit: BlockFit, groups: DoseGroups, outliers: Ints) -> MeanEffects:
    """Average the wells in `groups`, except those whose indices in the block are in `outliers`.

    `groups` includes the controls, and counts copied replicates once.
    """
    sd = estimate_well_sd(fit) / abs(fit.scale.span)
    dose_indices = np.arange(len(sd) - len(groups.doses), len(sd))  # a fit may omit the control
    if len(outliers):
        groups, has_wells = _exclude_wells(groups, outliers)
        dose_indices = dose_indices[has_wells]
    well_effects = 1 - fit.scale.to_fraction(fit.block.response[groups.well])
    means = groups.mean(well_effects)
    replicate_rss = np.bincount(groups.group, (well_effects - means[groups.group]) ** 2)
    prior_rss = PRIOR_DF * sd[dose_indices.clip(0)] ** 2
    variance = (replicate_rss + prior_rss) / (groups.counts - 1 + PRIOR_DF)
    layout = build_dose_layout(groups.doses[:, fit.is_dosed])
    return MeanEffects(layout, means, variance / groups.counts, dose_indices=dose_indices)


def _exclude_wells(groups: DoseGroups, well_indices: Ints) -> tuple[DoseGroups, Bools]:
    """Return `groups` without those wells, and the mask of the doses that remain.

    Wells stay if a score needs them: a drug's only monotherapy wells, or the only combinations.
    """
    is_kept = ~np.isin(groups.well, well_indices)
    is_monotherapy = (groups.doses.T > 0) & (groups.drugs_given == 1)
    for is_needed in np.vstack([is_monotherapy, groups.combined])[:, groups.group]:
        if not is_kept[is_needed].any():
            is_kept |= is_needed
    has_wells = np.bincount(groups.group, is_kept) > 0
    remaining = groups.subset(has_wells)
    is_kept = is_kept[has_wells[groups.group]]
    return DoseGroups(remaining.doses, remaining.group[is_kept], remaining.well[is_kept]), has_wells


def estimate_well_sd(fit: BlockFit) -> Floats:
    """Return the SD of one well at each of the fit's doses, in the response's own units."""
    means, sigma = fit.estimated_means, fit.details["sigma"]
    return np.abs(fit.to_response(means + sigma / 2) - fit.to_response(means - sigma / 2))


def score_block(fit: BlockFit, effects: MeanEffects) -> BlockScores:
    layout, z = effects.layout, compute_normal_critical_value(fit.settings.level)
    zip_score, css = Score(np.full(len(layout.combinations), np.nan), np.nan), np.nan
    if layout.slices is not None and fit.groups.doses_alone.min() >= 2:
        zip_score = classic.score_zip(effects, layout.slices)
        css = classic.compute_css(effects, layout.slices)
    scores = {
        "bliss": classic.score_bliss(effects),
        "hsa": classic.score_hsa(effects),
        "loewe": potency.score_loewe(fit, effects),
        "zip": zip_score,
    }

    def to_interval(mean: float, variance: float) -> tuple[float, float, float]:
        centre, half_width = 100 * float(mean), 100 * z * float(variance) ** 0.5
        return centre, centre - half_width, centre + half_width

    rows = effects.dose_indices[layout.combinations]
    summary, points = dict[str, float](), {}
    for name, score in scores.items():
        mean, lower, upper = to_interval(float(layout.weights @ score.excess), score.variance)
        summary |= {name: mean, f"{name}_lower": lower, f"{name}_upper": upper}
        points[name] = np.where(fit.groups.combined | np.isnan(mean), np.nan, 0.0)
        points[name][rows] = 100 * score.excess
    points["interaction_index"] = np.full(len(fit.doses), np.nan)
    points["interaction_index"][rows] = potency.compute_interaction_index(fit, effects)
    summary["css"] = 100 * css
    if fit.method_fit.surface:
        summary |= _find_best_window(fit)
    top_doses = fit.groups.doses[fit.groups.drugs_given == 1].max(axis=0)
    estimates = potency.estimate_potencies(fit, top_doses)
    inhibition = classic.compute_relative_inhibition(effects)
    for drug, mean, variance in zip(fit.margins.drugs, *inhibition, strict=True):
        estimates.append(Estimate(drug, "relative_inhibition", *to_interval(mean, variance)))
    return BlockScores(summary, points, estimates)


def _find_best_window(fit: BlockFit) -> dict[str, float]:
    """Return the `region_` columns: the window with the highest mean fitted synergy."""
    layout = build_dose_layout(fit.groups.doses)
    synergy, doses = fit.points["synergy"][layout.combinations], fit.doses[layout.combinations]
    is_present = layout.windows >= 0
    means = (synergy[layout.windows] * is_present).sum(axis=1) / is_present.sum(axis=1)
    best = means.argmax()
    columns = {"region_synergy": float(means[best])}
    for number, levels in enumerate(doses[layout.windows[best, is_present[best]]].T.tolist(), 1):
        columns |= {f"region_from{number}": min(levels), f"region_to{number}": max(levels)}
    return columns
