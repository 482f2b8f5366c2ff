"""Empirical Bayes shrinkage of each set's variance towards that of the file's repeats."""

import math
import operator
from collections import defaultdict
from collections.abc import Callable, Sequence

import attrs
import numpy as np

from synkit.analysis.repeats.measure import MeasurementLayout
from synkit.analysis.repeats.measurements import SetMeasurements
from synkit.analysis.repeats.variance import (
    MAX_LOCAL_SD,
    MAX_MEAN_SD,
    MIN_TRANSFER_DF,
    SufficientStatistics,
    VariancePrior,
)
from synkit.models.block import Block

MAX_RESIDUAL_Z = 3.0
"""The limit at which standardised residuals are winsorized, to estimate their correlation."""


def gather_statistics(
    sets: Sequence[SetMeasurements], quantity: Callable[[MeasurementLayout], slice | int]
) -> SufficientStatistics:
    return SufficientStatistics.concatenate([(pool.stats, quantity(pool.layout)) for pool in sets])


@attrs.frozen(eq=False)
class VarianceShrinkage:
    """The repeated sets, from which the variance prior of each pooled quantity is fitted."""

    repeated: Sequence[SetMeasurements]
    mean_synergy_prior: VariancePrior

    @classmethod
    def fit(
        cls, sets: Sequence[SetMeasurements], blocks: Sequence[Block]
    ) -> VarianceShrinkage | None:
        """Fit the prior of mean synergy. Return None if no set is repeated."""
        repeated = [pool for pool in sets if pool.count > 1]
        if not repeated:
            return None
        means = gather_statistics(repeated, lambda layout: layout.mean_synergy)
        prior = VariancePrior.fit(means, float((means.count - 1).sum()), len(repeated), MAX_MEAN_SD)
        sds = np.sqrt(prior.predict_variance(means.noise))
        df = min(
            _compute_effective_df(repeated, sds.tolist(), blocks, by_sample=by_sample)
            for by_sample in (False, True)
        )
        return cls(repeated, attrs.evolve(prior, df=df))

    @property
    def df(self) -> float:
        return self.mean_synergy_prior.df

    @property
    def is_transferable(self) -> bool:
        """Whether the repeats have enough degrees of freedom to apply to unrepeated blocks."""
        return sum(pool.count - 1 for pool in self.repeated) >= MIN_TRANSFER_DF

    def fit_prior(self, stats: SufficientStatistics, max_sd: float = math.inf) -> VariancePrior:
        """Fit the variance prior of another quantity of the same sets."""
        return VariancePrior.fit(stats, self.df, len(self.repeated), max_sd)

    def fit_quantity_prior(self, quantity: str) -> VariancePrior:
        """Return the variance prior of `quantity`, a property of `MeasurementLayout`."""
        if quantity == "mean_synergy":
            return self.mean_synergy_prior
        stats = gather_statistics(self.repeated, operator.attrgetter(quantity))
        return self.fit_prior(stats, MAX_LOCAL_SD if quantity == "synergy" else math.inf)


def _compute_effective_df(
    repeated: Sequence[SetMeasurements],
    sds: list[float],
    blocks: Sequence[Block],
    *,
    by_sample: bool,
) -> float:
    """Return D, reduced for the correlation between the pairs of one experiment.

    If a shift that they share is the fraction ρ of the variance, with F degrees of freedom, then

        1 / D' = ρ / F + (1 − ρ) / D,

    which weights the two parts' t quantiles by their variances, as Cochran and Cox do.
    Satterthwaite's rule, with ρ², overstates D' when F is 1. ρ is estimated as the correlation
    between the residuals of two sets in the same experiment.
    """
    day_residuals: dict[object, list[float]] = defaultdict(list)
    run_dfs: dict[object, int] = {}
    for pool, sd in zip(repeated, sds, strict=True):
        labels = [blocks[indices[0]].experiment for indices in pool.members.experiments]
        if not all(labels):
            continue
        run = frozenset(labels), pool.members.repeat_set.sample if by_sample else ""
        run_dfs[run] = pool.count - 1
        mean_index = pool.layout.mean_synergy
        residuals = (pool.values[:, mean_index] - pool.stats.mean[mean_index]) / sd
        for label, residual in zip(labels, residuals.tolist(), strict=True):
            day_residuals[run, label].append(max(-MAX_RESIDUAL_Z, min(residual, MAX_RESIDUAL_Z)))
    total = float(sum(pool.count - 1 for pool in repeated))
    sizes = np.array([len(day) for day in day_residuals.values()])
    sums = np.array([sum(day) for day in day_residuals.values()])
    squares = np.array([sum(residual**2 for residual in day) for day in day_residuals.values()])
    if not ((sizes - 1) @ squares):
        return total
    correlation = float(np.clip((sums**2 - squares).sum() / ((sizes - 1) @ squares), 0, 1))
    return min(total, 1 / (correlation / sum(run_dfs.values()) + (1 - correlation) / total))
