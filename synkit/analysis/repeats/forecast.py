"""The forecast of a repeat's synergy, corrected for selection bias by empirical Bayes.

A set's experiments give

    x_j ~ N(θ, λ·m),   θ ~ N(centre, width²),

where m is the prior variance of a block with its noise. The set belongs to one component of a
mixture on a fixed grid, each with a centre, a width and a factor λ. The mixing proportions are
fitted to all the sets, repeated or not. So true synergy may be skewed or rare, strong pairs may
vary more than weak ones, and repeating only the hits causes no bias. A new experiment then follows
a mixture of normals, of which the mean and two quantiles are reported.

That assumes exchangeable experiments, which fails if a file holds only the pairs that were
followed up. So the forecast from each set's first experiment is compared with its later ones, and
the bias is subtracted, separately by sign and by whether the block has a verdict of departure.
"""

import itertools
from collections.abc import Sequence

import attrs
import numpy as np
from scipy import special

from synkit.analysis.repeats.measurements import BlockMeasurements, SetMeasurements
from synkit.analysis.repeats.shrinkage import VarianceShrinkage, gather_statistics
from synkit.analysis.repeats.variance import SufficientStatistics, VariancePrior
from synkit.numerics.distributions import compute_normal_critical_value, compute_t_critical_value
from synkit.plugin.fit import DEPARTURE_VERDICTS
from synkit.runtime.arrays import Bools, Columns, Floats, Ints

COLUMNS = ("repeat", "repeat_lower", "repeat_upper")

MIN_REPEATED_SETS = 5
"""The number of repeated sets that a forecast needs."""

CENTRE_SIZES = 1.6 ** np.arange(10)
"""The absolute centres, in points. A component's width is `RELATIVE_WIDTH` times its centre, so
that neighbours overlap."""

RELATIVE_WIDTH = 0.3

VARIANCE_FACTORS = np.array([0.3, 0.6, 1, 2, 5, 20])
"""The values of λ."""

PRIOR_SET_COUNT = 10.0
"""The weight, in sets, of the prior proportions: uniform in centre, and `VariancePrior`'s in λ."""

BIAS_PRIOR_SD = 0.2
"""The prior SD of the forecast's bias, as a fraction of the first value."""

EM_STEP_COUNT, MAX_FITTED_ROWS, CHUNK_SIZE = 100, 4000, 2048

_CENTRE, _FACTOR = np.array(
    list(itertools.product([*-CENTRE_SIZES, 0, *CENTRE_SIZES], VARIANCE_FACTORS))
).T
_VARIANCE = (RELATIVE_WIDTH * np.abs(_CENTRE).clip(CENTRE_SIZES[1])) ** 2


def forecast_repeats(
    sets: Sequence[SetMeasurements],
    fits: BlockMeasurements,
    shrinkage: VarianceShrinkage | None,
    level: float,
) -> Columns:
    """Return the `COLUMNS`, in the order of the blocks. They are NaN without enough repeats."""
    summary = fits.summary
    columns = np.full((len(COLUMNS), len(summary["block"])), np.nan)
    if shrinkage and shrinkage.is_transferable and len(shrinkage.repeated) >= MIN_REPEATED_SETS:
        means = gather_statistics(sets, lambda layout: layout.mean_synergy)
        mixture_prior = _Mixture.fit(means, shrinkage.mean_synergy_prior)
        indices, stats, noise = _collect_statistics(sets, means, fits, level)
        is_departure = np.array([verdict in DEPARTURE_VERDICTS for verdict in summary["verdict"]])
        biases = _estimate_biases(shrinkage.repeated, mixture_prior, is_departure)
        biases = biases[_classify_blocks(stats.mean, is_departure[indices])]
        for start in range(0, len(indices), CHUNK_SIZE):
            rows = slice(start, start + CHUNK_SIZE)
            part = SufficientStatistics.concatenate([(stats, rows)])
            limits = mixture_prior.predict(part, noise[rows], level)
            # Only one of a set's experiments is its first.
            bias = biases[rows] / part.count
            columns[:, indices[rows]] = limits - bias * part.mean
    return dict(zip(COLUMNS, columns, strict=True))


def _classify_blocks(synergy: Floats, is_departure: Bools) -> Ints:
    """Return a category from 0 to 3, by the sign of `synergy` and by `is_departure`."""
    return np.asarray(2 * (synergy > 0) + is_departure)


def _estimate_biases(
    repeated: Sequence[SetMeasurements], mixture_prior: _Mixture, is_departure: Bools
) -> Floats:
    """Return the forecast's bias in each category, as a fraction of the first value.

    It is a ridge regression through the origin, weighted by each forecast's precision.
    """
    sets = repeated[:: len(repeated) // MAX_FITTED_ROWS + 1]
    values = [pool.values[:, pool.layout.mean_synergy] for pool in sets]
    noise = np.array([pool.errors[0, pool.layout.mean_synergy] for pool in sets]) ** 2
    first, later = np.array([[row[0], row[1:].mean()] for row in values]).T
    weights, centres, sds = mixture_prior.compute_components(
        SufficientStatistics(first, np.zeros(len(sets)), noise, np.ones(len(sets))), noise
    )
    forecast = np.vecdot(weights, centres)
    variance = np.vecdot(weights, sds**2 + centres**2) - forecast**2
    categories = _classify_blocks(first, is_departure[[pool.members.blocks[0] for pool in sets]])
    weighted_errors = np.bincount(categories, first * (forecast - later) / variance, 4)
    return weighted_errors / (np.bincount(categories, first**2 / variance, 4) + BIAS_PRIOR_SD**-2)


def _collect_statistics(
    sets: Sequence[SetMeasurements],
    means: SufficientStatistics,
    fits: BlockMeasurements,
    level: float,
) -> tuple[list[int], SufficientStatistics, Floats]:
    """Return the fitted blocks' indices, the statistics of their synergy, and their variances.

    The statistics are the set's if it was pooled over exactly the block's doses, else the block's.
    """
    summary = fits.summary
    noise = (
        (summary["synergy_upper"] - summary["synergy"]) / compute_normal_critical_value(level)
    ) ** 2
    stats = np.array([summary["synergy"], np.zeros(len(noise)), noise, np.ones(len(noise))])
    pooled = np.array([means.mean, means.squares, means.noise, means.count]).T
    for pool, row in zip(sets, pooled, strict=True):
        for index in pool.members.blocks:
            if (view := pool.views[index]).is_tested_design:
                stats[:, index] = row
                noise[index] = fits.get_values(index, view)[1][pool.layout.mean_synergy] ** 2
    indices = np.flatnonzero(np.isfinite(stats).all(axis=0))
    return indices.tolist(), SufficientStatistics(*stats[:, indices]), noise[indices]


@attrs.frozen(eq=False)
class _Mixture:
    prior: VariancePrior
    repeat_df: float
    proportions: Floats

    @classmethod
    def fit(cls, means: SufficientStatistics, variance_prior: VariancePrior) -> _Mixture:
        """Find the posterior mode of the mixing proportions by EM."""
        # The density of log λ, for λ ~ d₀ / χ²(d₀).
        prior = np.exp(-variance_prior.prior_df / 2 * (np.log(_FACTOR) + 1 / _FACTOR))
        prior /= prior.sum()
        (rows, weights), repeat_df = _subsample_rows(means), float((means.count - 1).sum())
        likelihoods = cls(variance_prior, repeat_df, prior).compute_likelihoods(
            SufficientStatistics(*(x[rows] for x in attrs.astuple(means)))
        )
        proportions = prior
        for _ in range(EM_STEP_COUNT):
            counts = proportions * ((weights / (likelihoods @ proportions)) @ likelihoods)
            proportions = (counts + PRIOR_SET_COUNT * prior) / (weights.sum() + PRIOR_SET_COUNT)
        return cls(variance_prior, repeat_df, proportions)

    def compute_likelihoods(self, stats: SufficientStatistics) -> Floats:
        """Return the likelihoods, shaped (sets, components), up to a factor for each set."""
        variance = _FACTOR * self.prior.predict_variance(stats.noise)[:, None]
        total = _VARIANCE + variance / stats.count[:, None]
        deviance = (stats.mean[:, None] - _CENTRE) ** 2 / total + np.log(total)
        deviance += stats.squares[:, None] / variance + np.outer(stats.count - 1, np.log(_FACTOR))
        return np.asarray(np.exp((deviance.min(axis=1, keepdims=True) - deviance) / 2))

    def compute_components(
        self, stats: SufficientStatistics, noise: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """Return each component's weight, mean and SD for an experiment with variance `noise`."""
        weights = self.compute_likelihoods(stats) * self.proportions
        weights /= weights.sum(axis=1, keepdims=True)
        mean_variance = _FACTOR * (self.prior.predict_variance(stats.noise) / stats.count)[:, None]
        reliability = _VARIANCE / (_VARIANCE + mean_variance)
        centres = _CENTRE + reliability * (stats.mean[:, None] - _CENTRE)
        sds = np.sqrt(
            reliability * mean_variance + _FACTOR * self.prior.predict_variance(noise)[:, None]
        )
        return weights, centres, sds

    def predict(self, stats: SufficientStatistics, noise: Floats, level: float) -> Floats:
        """Return the forecast's mean and its interval's limits, shaped (3, sets)."""
        weights, centres, sds = self.compute_components(stats, noise)
        mean = np.vecdot(weights, centres)
        # The mixture treats the prior variance as known, but it has only `repeat_df` df.
        z = compute_normal_critical_value(level)
        t_inflation = compute_t_critical_value(level, self.repeat_df) / z
        # As for a pooled mean, the interval is never narrower than the block's own.
        min_half_width, limits = z * np.sqrt(noise), [mean]
        for side in (-1, 1):
            quantile = _find_quantiles(weights, centres, sds, (1 + side * level) / 2)
            half_width = np.maximum(t_inflation * side * (quantile - mean), min_half_width)
            limits.append(mean + side * half_width)
        return np.array(limits)


def _subsample_rows(means: SufficientStatistics) -> tuple[Ints, Floats]:
    """Return evenly spaced rows of the repeated and unrepeated sets, with their weights."""
    rows, weights = [], []
    for mask in (means.count > 1, means.count == 1):
        candidates = np.flatnonzero(mask)
        stride = len(candidates) // MAX_FITTED_ROWS + 1
        rows.append(candidates[np.argsort(means.mean[candidates])][stride // 2 :: stride])
        weights.append(np.full(len(rows[-1]), float(stride)))
    return np.concatenate(rows), np.concatenate(weights)


def _find_quantiles(weights: Floats, means: Floats, sds: Floats, probability: float) -> Floats:
    """Return a quantile of each row's mixture of normals, which Chebyshev's bounds bracket."""
    from scipy.optimize.elementwise import find_root  # slow to import

    def compute_cdf_error(x: Floats, rows: Ints) -> Floats:
        z = (x[:, None] - means[rows]) / sds[rows]
        return np.asarray(np.vecdot(weights[rows], special.ndtr(z)) - probability)

    mean = np.vecdot(weights, means)
    variance = np.vecdot(weights, sds**2 + (means - mean[:, None]) ** 2)
    half_width = np.sqrt(variance / min(probability, 1 - probability))
    bracket, rows = (mean - half_width, mean + half_width), np.arange(len(mean))
    result = find_root(compute_cdf_error, bracket, args=(rows,), tolerances={"xatol": 1e-6})
    return np.asarray(result.x)
