"""The test of a pooled surface, and its verdict.

A few experiments cannot estimate the covariance between regions, and adjusting for all regions
would leave the t-test with no power. So one region is selected by a rule that needs no adjustment
(Läuter 1996): it maximises the uncentred sum of squares

    Σ_j x_jr² / e_r + 2 log w_r,

where w_r is the region's fraction of alpha, as for a single block. Under no departure this is
independent of the t statistic, so the test of that region is exact for any correlation. A second
region, negatively correlated with the first, is selected likewise and counts only on rejection.

The mean over all doses is also tested if it reaches `min_effect`, so that a verdict never
contradicts its interval. Where its sum of squares allows that, the region is tested at half of
alpha. The two tests are strongly correlated, so their joint error rate is close to alpha.
"""

from collections.abc import Sequence

import numpy as np

from synkit.analysis.repeats.measurements import SetMeasurements
from synkit.analysis.repeats.shrinkage import VarianceShrinkage
from synkit.analysis.repeats.variance import MAX_LOCAL_SD, MeanError, SufficientStatistics
from synkit.analysis.scan_statistic import MIN_P_VALUE
from synkit.analysis.verdict import VerdictResult, derive_verdict
from synkit.plugin import Settings
from synkit.plugin.fit import Regions, ScanStatisticResult
from synkit.runtime.arrays import Bools, Floats

MIN_SCORE_FRACTION = 0.8
"""Of the regions with this fraction of the best score, the largest is selected, so that noise does
not narrow a broad departure's finding."""


def assess_pools(
    sets: Sequence[SetMeasurements],
    mean_error: MeanError,
    block_p_values: Floats,
    shrinkage: VarianceShrinkage,
    settings: Settings,
) -> list[VerdictResult]:
    """Return each set's verdict, by the rule for a block.

    :param sets: Every repeated set, and any others.
    :param mean_error: The error of each set's mean synergy.
    :param block_p_values: The block's p-value for a set of one block, and otherwise 0.
    """
    level, min_effect = settings.level, settings.min_effect
    selected = np.array([_select_regions(pool, min_effect) for pool in sets])
    first, second = (
        SufficientStatistics.concatenate(
            [
                (pool.stats, pool.layout.mean_synergy + region)
                for pool, region in zip(sets, regions.tolist(), strict=True)
            ]
        )
        for regions in selected.T
    )
    # The prior is fitted to the selected regions, whose variance exceeds that of others.
    prior = shrinkage.fit_prior(first, MAX_LOCAL_SD)
    errors = [prior.compute_error(first), prior.compute_error(second)]

    means = np.array([pool.stats.mean[pool.layout.mean_synergy] for pool in sets])
    mean_p_values = np.where(np.abs(means) >= min_effect, mean_error.compute_p_value(means), 1)
    is_halved = np.array([_reaches_min_effect(pool, min_effect)[0] for pool in sets])
    region_p_values = errors[0].compute_p_value(first.mean) * np.where(is_halved, 2, 1)
    p_values = np.minimum(region_p_values, mean_p_values).clip(MIN_P_VALUE)
    # Pooling never lowers the p-value of an unrepeated block.
    p_values = np.maximum(p_values, block_p_values)
    mean_half_widths = mean_error.compute_half_width(level)
    half_widths = np.column_stack(
        [
            mean_half_widths,
            *(
                np.where(
                    is_halved, x.compute_half_width((1 + level) / 2), x.compute_half_width(level)
                )
                for x in errors
            ),
        ]
    )
    results = []
    for index, pool in enumerate(sets):
        regions, tested = pool.shared.regions, [0, *selected[index]]
        scan = ScanStatisticResult(
            Regions(regions.members[tested], regions.alpha_fractions[tested]),
            half_widths[index],
            float(p_values[index]),
        )
        # With this factor every standard error is 1, so the critical values are in points.
        synergy = pool.stats.mean[pool.layout.synergy]
        results.append(
            derive_verdict(
                scan, synergy, np.ones((len(synergy), 1)), mean_half_widths[index], settings
            )
        )
    return results


def _reaches_min_effect(pool: SetMeasurements, min_effect: float) -> Bools:
    """Mark the regions whose root mean square over the experiments reaches `min_effect`."""
    return np.asarray((pool.values[:, pool.layout.regions] ** 2).mean(axis=0) >= min_effect**2)


def _select_regions(pool: SetMeasurements, min_effect: float) -> tuple[int, int]:
    """Select two regions, from the experiments' uncentred sums of squares and products."""
    means, regions = pool.values[:, pool.layout.regions], pool.shared.regions
    squares = (means**2).sum(axis=0)
    score = squares / pool.stats.noise[pool.layout.regions] + 2 * np.log(regions.alpha_fractions)

    def select_best(mask: Bools) -> int:
        top = score[mask].max()
        is_near_best = mask & (score >= min(top, MIN_SCORE_FRACTION * top))
        return int(np.argmax(is_near_best * regions.members.sum(axis=1)))

    is_large = _reaches_min_effect(pool, min_effect)
    first = select_best(is_large if is_large.any() else ~is_large)
    is_opposed = is_large & (means[:, first] @ means < 0)
    return first, select_best(is_opposed) if is_opposed.any() else first
