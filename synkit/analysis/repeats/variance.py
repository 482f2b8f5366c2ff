"""The variance between experiments, and the error of a mean over them.

A quantity, such as a pair's mean synergy, has the value x_j in experiment j of k, with the
variance e within an experiment. Its total variance σ² includes e and the variation between days.
Each pair has its own σ², with the prior

    σ² ~ (a·e + b) · d₀ / χ²(d₀).

a, b and d₀ are fitted to all the file's repeats, which have D degrees of freedom. A pair with the
sum of squares S then has the moderated variance of Smyth (2004),

    σ̂² = (d₀ (a·e + b) + S) / (d₀ + k − 1),   1 / df = 1 / (d₀ + k − 1) + u / D,

where u = d₀ / (d₀ + k − 1) is the prior's weight. The last term allows for the error in a and b.
In a small file d₀ is discounted, and a file of one pair gets Student's ordinary t.
"""

import math
from collections.abc import Sequence

import attrs
import numpy as np
from scipy.special import erfc, gammaln, stdtr, stdtrit

from synkit.numerics.distributions import compute_normal_critical_value
from synkit.runtime.arrays import Floats

MAX_MEAN_SD, MAX_LOCAL_SD, MAX_SD_DF = 12.0, 24.0, 4.0
"""SDs between experiments that real screens seldom exceed, in points: of mean synergy, and of local
synergy. Two experiments cannot bound the SD, so an interval is at most as wide as after `MAX_SD_DF`
further experiments with this SD."""

MIN_TRANSFER_DF = 8
"""The degrees of freedom that a file's repeats need for their variance to apply to unrepeated
blocks. With fewer, their SD is uncertain by more than a factor of two."""

PRIOR_DF_GRID = np.array([1.5, 2.5, 4.0, 6.0, 10.0, 20.0])
DEFAULT_PRIOR_DF = 4.0
"""The candidate values of d₀, and the centre of its hyperprior. It is small because in real screens
some pairs vary far more than others."""

HALF_WEIGHT_SET_COUNT = 6
"""The number of other sets at which d₀ is discounted by half. Without the discount, a control line
with a small variance would shrink the variance of a line in which the drugs act."""

CONSTANT_FRACTIONS = np.array([0.05, 0.3, 0.6, 0.85, 1.0])
"""The candidate fractions of b in the variance of a pair with the median noise."""

EM_STEP_COUNT = 12

MAX_FITTED_ROWS = 4000
"""The size of the subsample to which a prior is fitted."""


@attrs.frozen(eq=False)
class SufficientStatistics:
    """The statistics of some quantities over their experiments, each shaped (quantities,)."""

    mean: Floats
    squares: Floats
    """S, the sum of squares about the mean."""

    noise: Floats
    """e, the mean variance within an experiment."""

    count: Floats
    """k, the number of experiments."""

    @classmethod
    def from_values(cls, values: Floats, errors: Floats, weights: Floats) -> SufficientStatistics:
        """Summarise `values`, shaped (experiments, quantities), with `weights` that sum to 1."""
        count, mean = len(weights), weights @ values
        squares, noise = count * weights @ (values - mean) ** 2, count * weights**2 @ errors**2
        return cls(mean, squares, noise, np.full(len(mean), float(count)))

    @classmethod
    def concatenate(
        cls, parts: Sequence[tuple[SufficientStatistics, slice | int]]
    ) -> SufficientStatistics:
        """Concatenate the quantities that each part's slice or index selects."""
        spans = [
            (part, slice(index, index + 1) if isinstance(index, int) else index)
            for part, index in parts
        ]
        return cls(
            np.concatenate([part.mean[index] for part, index in spans]),
            np.concatenate([part.squares[index] for part, index in spans]),
            np.concatenate([part.noise[index] for part, index in spans]),
            np.concatenate([part.count[index] for part, index in spans]),
        )


def compute_experiment_weights(errors: Floats) -> Floats:
    """Return inverse-variance weights, assuming an SD of `MAX_MEAN_SD` between experiments.

    They are nearly equal unless an experiment is very noisy. With two or three experiments, weights
    from an estimated SD would invalidate the t-test (Ibragimov & Müller 2010).
    """
    weights = 1 / (errors**2 + MAX_MEAN_SD**2)
    return np.asarray(weights / weights.sum())


@attrs.frozen(eq=False)
class StudentError:
    """An error that follows Student's t."""

    variance: Floats
    df: Floats

    def compute_half_width(self, level: float) -> Floats:
        distinct, index = np.unique(self.df, return_inverse=True)
        return np.asarray(stdtrit(distinct, (1 + level) / 2)[index] * np.sqrt(self.variance))

    def compute_p_value(self, estimate: Floats) -> Floats:
        return np.asarray(2 * stdtr(self.df, -np.abs(estimate) / np.sqrt(self.variance)))

    def add(self, other: StudentError, max_df: Floats) -> StudentError:
        """Return the sum of two errors, with Welch–Satterthwaite df of at most `max_df`."""
        total = self.variance + other.variance
        inverse_df_weight = self.variance**2 / self.df + other.variance**2 / other.df
        return StudentError(total, np.minimum(total**2 / inverse_df_weight, max_df))


@attrs.frozen(eq=False)
class MeanError:
    """The error of a mean over experiments.

    Its interval is that of `student`, at most as wide as that of `capped` and at least as wide as
    the normal one of `within`. The p-value applies the same bounds, so the two always agree.
    """

    student: StudentError
    capped: StudentError
    within: Floats
    """The variance that the mean would have if the experiments differed by noise alone."""

    @classmethod
    def from_variance(
        cls, stats: SufficientStatistics, variance: Floats, df: Floats, max_sd: float
    ) -> MeanError:
        """Build it from σ̂², its degrees of freedom `df`, and the upper plausible SD."""
        student = capped = StudentError(variance / stats.count, df)
        if math.isfinite(max_sd):
            cap_squares, total_df = MAX_SD_DF * (max_sd**2 + stats.noise), df + MAX_SD_DF
            capped = StudentError((df * variance + cap_squares) / total_df / stats.count, total_df)
        return cls(student, capped, stats.noise / stats.count)

    def compute_half_width(self, level: float) -> Floats:
        """Return the half-width of the interval at the confidence `level`."""
        between = np.minimum(*(x.compute_half_width(level) for x in (self.student, self.capped)))
        within = compute_normal_critical_value(level) * np.sqrt(self.within)
        return np.asarray(np.maximum(between, within))

    def compute_p_value(self, estimate: Floats) -> Floats:
        """Return the two-sided p-value of `estimate`."""
        between = np.minimum(*(x.compute_p_value(estimate) for x in (self.student, self.capped)))
        return np.asarray(np.maximum(between, erfc(np.abs(estimate) / np.sqrt(2 * self.within))))


@attrs.frozen
class VariancePrior:
    """The prior of σ², fitted to a file's repeats."""

    slope: float
    """a."""

    constant: float
    """b."""

    prior_df: float
    """d₀."""

    df: float
    """D."""

    set_count: int
    """The number of repeated sets."""

    max_sd: float
    """The upper plausible SD, or infinity if none is known."""

    @classmethod
    def fit(
        cls, stats: SufficientStatistics, df: float, set_count: int, max_sd: float = math.inf
    ) -> VariancePrior:
        """Find the posterior mode of a, b and d₀, given S / ((k − 1)(a·e + b)) ~ F(k − 1, d₀)."""
        rows = np.flatnonzero(stats.count > 1)
        rows = rows[np.argsort(stats.squares[rows])]
        stride = -(-len(rows) // MAX_FITTED_ROWS)
        rows = rows[stride // 2 :: stride]
        residual_df, noise = stats.count[rows] - 1, stats.noise[rows]
        squares, median_noise = stats.squares[rows] + 1e-12 * noise, float(np.median(noise))
        prior, fraction = PRIOR_DF_GRID[:, None, None], CONSTANT_FRACTIONS[:, None]
        shape = fraction + (1 - fraction) * noise / median_noise
        scaled = squares / shape
        scale = np.tile(np.median(scaled / residual_df, axis=1, keepdims=True), (len(prior), 1, 1))
        for _ in range(EM_STEP_COUNT):  # the EM steps for the scale of a t distribution
            weight = (prior + residual_df) / (prior + scaled / scale)
            total_weight = (weight * residual_df).sum(2, keepdims=True)
            scale = (weight * scaled).sum(2, keepdims=True) / total_weight
        log_likelihood = gammaln((prior + residual_df) / 2) - gammaln(prior / 2)
        log_likelihood = log_likelihood - residual_df / 2 * np.log(prior * scale * shape)
        log_likelihood -= (prior + residual_df) / 2 * np.log1p(scaled / (prior * scale))
        # The doses of one pair are correlated, so their total weight is capped at D.
        log_posterior = log_likelihood.sum(axis=2) * min(df / residual_df.sum(), 1)
        log_posterior -= np.log(PRIOR_DF_GRID / DEFAULT_PRIOR_DF)[:, None] ** 2 / 2
        i, j = np.unravel_index(log_posterior.argmax(), log_posterior.shape)
        variance, constant = float(scale[i, j, 0]), float(CONSTANT_FRACTIONS[j])
        slope = variance * (1 - constant) / median_noise
        return cls(slope, variance * constant, float(PRIOR_DF_GRID[i]), df, set_count, max_sd)

    def predict_variance(self, noise: Floats) -> Floats:
        return self.slope * noise + self.constant

    def _compute_prior_df(self, residual_df: Floats) -> Floats:
        """Return d₀, discounted where `residual_df` is positive."""
        discount = (self.set_count - 1) / (self.set_count - 1 + HALF_WEIGHT_SET_COUNT)
        return self.prior_df * np.where(residual_df > 0, discount, 1)

    def moderate_variance(self, stats: SufficientStatistics) -> Floats:
        """Return σ̂², the variance of one experiment's value."""
        prior_df = self._compute_prior_df(stats.count - 1)
        squares = prior_df * self.predict_variance(stats.noise) + stats.squares
        return squares / (prior_df + stats.count - 1)

    def compute_total_df(self, residual_df: Floats) -> Floats:
        """Return the degrees of freedom of a σ̂² whose own data have `residual_df`."""
        prior_df = self._compute_prior_df(residual_df)
        return np.maximum((prior_df + residual_df) / (1 + prior_df / self.df), residual_df)

    def compute_error(self, stats: SufficientStatistics) -> MeanError:
        df = self.compute_total_df(stats.count - 1)
        return MeanError.from_variance(stats, self.moderate_variance(stats), df, self.max_sd)
