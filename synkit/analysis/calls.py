"""The call at each dose, from estimates in points that are positive for synergy.

A posterior is called by its excursion set (Bolin & Lindgren 2015): doses are admitted in
descending order of sign probability, for as long as the joint probability that all of them have
their estimated sign is at least the confidence level. One critical value describes that set, and
so also its boundary between the tested doses.
"""

import math

import attrs
import numpy as np
from numpy.typing import NDArray
from scipy import special

from synkit.plugin import Departure, Settings
from synkit.runtime.arrays import Floats
from synkit.runtime.levels import compute_alpha

type Calls = NDArray[np.object_]

PEAK_FRACTION = 0.75
"""A departure below this fraction of `CallRule.peak` is called only outside the band, because
smoothing spreads part of a sharp peak to adjacent doses that have no departure."""

DRAW_COUNT = 4000
"""The number of posterior draws. A probability of 0.05 then has a standard error of 0.003."""

BATCH_SIZE = 64
"""The number of doses evaluated at once, which bounds memory and allows an early exit."""

_CALLS = np.array(["inconclusive", "additive", "synergy", "antagonism"], dtype=object)


@attrs.frozen
class CallRule:
    """The rule of one block whose surface has a simultaneous band."""

    verdict: str | None
    min_effect: float
    band_critical_value: float
    critical_value: float
    """The critical value of the excursion set, or that of the band if there is no posterior."""

    peak: float = 0.0
    """The maximum, over the tested doses, of the absolute synergy less its standard error."""

    def compute_limits(self, std_error: Floats) -> Floats:
        """Return the absolute synergy above which a dose with `std_error` is called."""
        limits = np.maximum(self.critical_value * std_error, PEAK_FRACTION * self.peak)
        return np.maximum(np.minimum(limits, self.band_critical_value * std_error), self.min_effect)

    def classify_doses(self, synergy: Floats, std_error: Floats) -> Calls:
        """Call a departure beyond its limit, or additivity if the band is within ±`min_effect`."""
        size = np.abs(synergy)
        is_additive = size + self.band_critical_value * std_error <= self.min_effect
        codes = np.where(size > self.compute_limits(std_error), 2 + (synergy < 0), is_additive)
        return restrict_calls(_CALLS[codes], self.verdict)


def classify_pointwise(synergy: Floats, half_width: Floats) -> Calls:
    """Return Kong & Lee's three-way calls: additive wherever the interval contains zero."""
    return np.take(_CALLS, np.select([synergy > half_width, synergy < -half_width], [2, 3], 1))


def restrict_calls(calls: Calls, verdict: str | None) -> Calls:
    """Make a call of departure inconclusive unless the block has a finding on the same side."""
    if verdict in (None, "mixed"):
        return calls
    is_unsupported = ((calls == "synergy") | (calls == "antagonism")) & (calls != verdict)
    return np.where(is_unsupported, "inconclusive", calls)


def compute_sign_probability(estimate: Floats, std_error: Floats, df: float) -> Floats:
    """Return the probability that each value has the sign of `estimate`; NaN if it is fixed."""
    t = np.abs(estimate) / np.where(std_error > 0, std_error, np.nan)
    return np.asarray(special.stdtr(df, t))


def count_excursion_doses(
    centre: Floats, factor: Floats, df: float, level: float, rng: np.random.Generator
) -> int:
    """Return the largest k such that P(the first k values have the signs of `centre`) ≥ `level`.

    :param centre: The centre of a multivariate t, shaped (doses,).
    :param factor: Shaped (doses, any), such that the scale matrix is ``factor @ factor.T``.
    :param df: The degrees of freedom, which may be infinite.
    """
    alpha = compute_alpha(level)
    relative_factor = factor / centre[:, None]  # a sign is wrong at a relative error below −1
    t = 1 / np.linalg.norm(relative_factor, axis=1).clip(1e-12)
    bonferroni_bounds = special.stdtr(df, -t).cumsum()
    if (bonferroni_bounds <= alpha).all():
        return len(centre)
    draws = rng.standard_normal((factor.shape[1], DRAW_COUNT), dtype=np.float32)
    if math.isfinite(df):
        draws /= np.sqrt(rng.chisquare(df, DRAW_COUNT) / df).astype(np.float32)
    has_wrong_sign = np.zeros(DRAW_COUNT, dtype=bool)
    # The leading doses are skipped while their total error probability is below one draw's.
    for start in range(np.searchsorted(bonferroni_bounds, 1 / DRAW_COUNT), len(t), BATCH_SIZE):
        rows = slice(start, start + BATCH_SIZE)
        is_wrong = relative_factor[rows].astype(np.float32) @ draws < -1
        is_wrong = np.logical_or.accumulate(is_wrong) | has_wrong_sign
        is_exceeded = np.minimum(is_wrong.mean(axis=1), bonferroni_bounds[rows]) > alpha
        if is_exceeded.any():
            return start + int(is_exceeded.argmax())
        has_wrong_sign = is_wrong[-1]
    return len(centre)


def fit_excursion_rule(
    band_rule: CallRule, posterior: Departure, df: float, level: float, rng: np.random.Generator
) -> CallRule:
    """Extend `band_rule` to the excursion set of `posterior`, the synergy at the tested doses.

    Each dose's own sign probability must reach `level`. That probability allows for
    `posterior.remainder`; the joint probability uses `posterior.root` alone.
    """
    synergy, std_error = posterior.value, posterior.std_error
    peak = float((np.abs(synergy) - std_error).max(initial=0))
    rule = attrs.evolve(band_rule, critical_value=float(special.stdtrit(df, level)), peak=peak)
    rows = np.flatnonzero(np.isin(rule.classify_doses(synergy, std_error), _CALLS[2:]))
    t = np.abs(synergy[rows]) / std_error[rows].clip(1e-12)
    order = np.argsort(-t, kind="stable")
    rows, t = rows[order], t[order]
    count = count_excursion_doses(synergy[rows], posterior.root[rows], df, level, rng)
    if count == len(rows):
        return rule
    # The boundary lies midway between the last dose admitted and the next.
    return attrs.evolve(rule, critical_value=float(t[max(count - 1, 0) : count + 1].mean()))


def classify_by_p_values(
    synergy: Floats,
    p_values: Floats,
    margin_p_values: Floats,
    verdict: str | None,
    settings: Settings,
) -> Calls:
    """Call estimates that are no posterior, by Holm's test in the direction of `verdict`.

    It bounds the probability of any wrong sign for any correlation between the doses.

    :param p_values: Two-sided, for no departure.
    :param margin_p_values: Two-sided, for a size of `min_effect`; 1 for an estimate beyond it.
    """
    alpha, size = compute_alpha(settings.level), np.abs(synergy)
    is_additive = margin_p_values <= alpha / len(size)
    codes = np.where(size > settings.min_effect, 2 + (synergy < 0), is_additive)
    calls = restrict_calls(_CALLS[codes], verdict)
    rows = np.flatnonzero(np.isin(calls, _CALLS[2:]))
    rows = rows[np.argsort(p_values[rows], kind="stable")]
    remaining_counts = (len(size) - np.arange(len(rows))) * (2 if verdict == "mixed" else 1)
    is_retained = np.logical_or.accumulate(p_values[rows] / 2 * remaining_counts > alpha)
    calls[rows[is_retained]] = "inconclusive"
    return calls
