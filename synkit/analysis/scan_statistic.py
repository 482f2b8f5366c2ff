"""A scan statistic over regions of doses, and a simultaneous critical value for each region.

Region r has a score z_r, which is standard normal under no departure, and the fraction w_r of
alpha. The statistic is

    T = max_r (z_r² + 2 log w_r),

which is close to the smallest weighted p-value, p_r / w_r. Resamples under no departure give its
p-value and its upper quantile T*. Region r has the critical value c_r = √(T* − 2 log w_r), and
some score exceeds its critical value exactly when p is below alpha.

A region's interval is its mean ± c_r standard errors. A method may have scores that are larger
than mean / standard error. On the side of the best score the interval then inverts that test: it
excludes zero as the score exceeds c_r. It is never narrower than a pointwise interval.
"""

import math
from collections.abc import Iterable
from typing import Self

import attrs
import numpy as np
from scipy import special

from synkit.numerics.distributions import compute_t_critical_value, convert_t_to_z, convert_z_to_t
from synkit.plugin.fit import Regions, ScanStatisticResult
from synkit.runtime.arrays import Floats
from synkit.runtime.levels import compute_alpha

MIN_P_VALUE = 1e-12
"""No model of a plate's errors is valid for smaller p-values."""

MIN_STANDARD_ERROR = 1e-12
"""The floor on a standard error, which avoids division by zero."""

BATCH_SIZE = 1000
"""The number of resamples drawn at once, which bounds memory."""


@attrs.frozen(eq=False)
class RegionScores:
    """A statistic for each region, with mean 0 and variance 1 under no departure."""

    observed: Floats
    resampled: Iterable[Floats]
    """Batches of regions × resamples, under no departure. The scan overwrites them."""

    @classmethod
    def from_means(
        cls, regions: Regions, values: Floats, factor: Floats, count: int, rng: np.random.Generator
    ) -> Self:
        """Standardise the means of `values` ~ N(·, `factor` `factor`ᵀ), with `count` resamples."""
        mean_factor = regions.compute_means(factor)
        std_errors = np.linalg.norm(mean_factor, axis=1).clip(MIN_STANDARD_ERROR)
        unit_factor = (mean_factor / std_errors[:, None]).astype(np.float32)
        sizes = (min(BATCH_SIZE, count - start) for start in range(0, count, BATCH_SIZE))
        draws = (rng.standard_normal((factor.shape[1], size), dtype=np.float32) for size in sizes)
        return cls(
            regions.compute_means(values) / std_errors, (unit_factor @ batch for batch in draws)
        )


def scan_regions(
    regions: Regions,
    estimate: Floats,
    factor: Floats,
    scores: RegionScores,
    level: float,
    df: float = math.inf,
) -> ScanStatisticResult:
    """Test for a departure in any region, and compute each region's critical value.

    :param estimate: The departure at each combination, in any unit, signed as `scores` are.
    :param factor: Combinations × any width, such that its covariance is ``factor @ factor.T``.
    :param level: The confidence level.
    :param df: The degrees of freedom of the covariance's scale.
    """
    if not len(regions.alpha_fractions):
        return ScanStatisticResult(regions, np.zeros(0), 1.0)
    penalty = -2 * np.log(regions.alpha_fractions)
    statistics = convert_t_to_z(scores.observed, df) ** 2 - penalty
    p_value, threshold = _calibrate_scan(float(statistics.max()), scores.resampled, penalty, level)
    critical_values = convert_z_to_t(np.sqrt((threshold + penalty).clip(0)), df)

    side = np.sign(scores.observed[statistics.argmax()])
    std_errors = np.linalg.norm(regions.compute_means(factor), axis=1).clip(MIN_STANDARD_ERROR)
    wald, score = side * regions.compute_means(estimate) / std_errors, side * scores.observed
    is_score_larger = (wald > 0) & (wald < score)
    critical_values[is_score_larger] *= wald[is_score_larger] / score[is_score_larger]
    pointwise = compute_t_critical_value(level, df)
    return ScanStatisticResult(regions, np.maximum(critical_values, pointwise), p_value)


def _calibrate_scan(
    observed: float, resampled: Iterable[Floats], penalty: Floats, level: float
) -> tuple[float, float]:
    """Return the p-value of T = `observed`, and T*."""
    penalty_column, maxima = penalty[:, None].astype(np.float32), []
    for batch in resampled:
        batch *= batch
        batch -= penalty_column
        maxima.append(batch.max(axis=0))
    null = np.sort(np.concatenate(maxima))

    def bound_tail(statistic: float) -> float:
        """Return Bonferroni's bound on P(T > `statistic`), which extends beyond the resamples."""
        return float(special.erfc(np.sqrt((statistic + penalty).clip(0) / 2)).sum())

    exceedance_count = len(null) - int(np.searchsorted(null, observed))
    p_value = max(min((exceedance_count + 1) / (len(null) + 1), bound_tail(observed)), MIN_P_VALUE)

    alpha = compute_alpha(level)
    tail_count = int(alpha * (len(null) + 1) + 1e-9)
    threshold = float(null[-tail_count]) if tail_count else -2 * math.log(MIN_P_VALUE)
    if bound_tail(threshold) < alpha:  # Bonferroni's threshold is lower, as with few resamples
        from scipy.optimize import brentq  # slow to import, and seldom needed

        threshold = brentq(lambda x: bound_tail(x) - alpha, -penalty.max(), threshold)
    return p_value, threshold
