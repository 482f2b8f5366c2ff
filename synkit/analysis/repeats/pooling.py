"""The pooled tables of a method that fits a surface."""

from collections.abc import Sequence

import attrs
import numpy as np
from scipy.special import chdtrc

from synkit.analysis.repeats.findings import assess_pools
from synkit.analysis.repeats.measurements import BlockMeasurements, SetMeasurements
from synkit.analysis.repeats.rows import call_doses, make_dose_columns, make_pooled_row
from synkit.analysis.repeats.shrinkage import VarianceShrinkage, gather_statistics
from synkit.analysis.repeats.variance import SufficientStatistics
from synkit.analysis.screen.tables import Row, enumerate_columns
from synkit.analysis.verdict import VerdictResult
from synkit.plugin import Settings
from synkit.runtime.arrays import Bools, Columns
from synkit.runtime.levels import compute_alpha

UNPOOLED_NOTE = "With one experiment, and too few repeats in the file, it has no pooled answer."


def pool_surfaces(
    sets: Sequence[SetMeasurements],
    fits: BlockMeasurements,
    shrinkage: VarianceShrinkage | None,
    settings: Settings,
) -> tuple[list[Row], Columns]:
    """Return the rows of ``pooled.csv`` and the columns of ``pooled_points.csv``."""
    rows = {pool: _make_row(pool, fits) for pool in sets}
    is_transferable = shrinkage is not None and shrinkage.is_transferable
    pooled = [pool for pool in sets if is_transferable or pool.count > 1]
    for pool, row in rows.items():
        if not is_transferable and pool.count == 1:
            row["notes"] = f"{row['notes']} {UNPOOLED_NOTE}".strip()
    if shrinkage is None:
        limits = {"synergy_lower": np.nan, "synergy_upper": np.nan}
        return [row | limits for row in rows.values()], {}

    means = gather_statistics(pooled, lambda layout: layout.mean_synergy)
    error = shrinkage.mean_synergy_prior.compute_error(means)
    if settings.method.defines.test:
        block_p_values = np.array([_get_block_p_value(pool, fits) for pool in pooled])
        results = assess_pools(pooled, error, block_p_values, shrinkage, settings)
    else:
        blank = VerdictResult(verdict="", p_value=np.nan)
        results = [
            attrs.evolve(blank, synergy=mean, synergy_lower=mean - x, synergy_upper=mean + x)
            for mean, x in zip(means.mean, error.compute_half_width(settings.level), strict=True)
        ]
    variance = shrinkage.mean_synergy_prior.moderate_variance(means)
    between_sd = np.sqrt((variance - means.noise).clip(0))
    disagree = _detect_heterogeneity(pooled, means, settings)
    for index, pool in enumerate(pooled):
        rows[pool] |= results[index].to_row() | {"between_sd": between_sd[index]}
        rows[pool]["disagree"] |= bool(disagree[index])
    return list(rows.values()), _tabulate_points(pooled, results, shrinkage, settings)


def _make_row(pool: SetMeasurements, fits: BlockMeasurements) -> Row:
    synergy = pool.stats.mean[pool.layout.synergy]
    row = make_pooled_row(pool.members, fits) | {
        "synergy": pool.stats.mean[pool.layout.mean_synergy],
        "peak_synergy": synergy[np.abs(synergy).argmax()],
        "effect": pool.stats.mean[pool.layout.mean_effect],
        **enumerate_columns("unit", pool.shared.units),
    }
    if not all(pool.views[index].is_tested_design for index in pool.members.blocks):
        note = "The experiments used other doses, and are pooled where their ranges overlap."
        row["notes"] = f"{note} {row['notes']}".strip()
    return row


def _get_block_p_value(pool: SetMeasurements, fits: BlockMeasurements) -> float:
    blocks = pool.members.blocks
    return float(fits.summary["p_value"][blocks[0]]) if len(blocks) == 1 else 0.0


def _detect_heterogeneity(
    sets: Sequence[SetMeasurements], means: SufficientStatistics, settings: Settings
) -> Bools:
    """Mark the sets whose means differ by Cochran's Q, and by at least `min_effect`."""
    stats, ranges = np.zeros((2, len(sets)))
    for index, pool in enumerate(sets):
        if pool.count > 1:
            mean_index = pool.layout.mean_synergy
            values, weights = pool.values[:, mean_index], pool.errors[:, mean_index] ** -2.0
            stats[index] = weights @ (values - weights @ values / weights.sum()) ** 2
            ranges[index] = values.max() - values.min()
    p_values = chdtrc((means.count - 1).clip(1), stats)
    return np.asarray((p_values <= compute_alpha(settings.level)) & (ranges >= settings.min_effect))


def _tabulate_points(
    sets: Sequence[SetMeasurements],
    results: Sequence[VerdictResult],
    shrinkage: VarianceShrinkage,
    settings: Settings,
) -> Columns:
    synergy = gather_statistics(sets, lambda layout: layout.synergy)
    error = shrinkage.fit_quantity_prior("synergy").compute_error(synergy)
    half_width = error.compute_half_width(settings.level)
    masks = [
        result.finding.members if result.finding else np.zeros(pool.layout.dose_count, bool)
        for pool, result in zip(sets, results, strict=True)
    ]
    columns = (
        make_dose_columns(sets)
        | {
            "synergy": synergy.mean,
            "synergy_lower": synergy.mean - half_width,
            "synergy_upper": synergy.mean + half_width,
            "effect": gather_statistics(sets, lambda layout: layout.effect).mean,
            "in_finding": np.concatenate(masks),
        }
        | call_doses(sets, synergy.mean, error, [result.verdict for result in results], settings)
    )
    if not settings.method.defines.test:
        columns["in_finding"] = np.full(len(half_width), np.nan)
        columns["call"] = np.full(len(half_width), "", dtype=object)
    return columns
