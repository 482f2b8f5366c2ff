"""Bliss, HSA, ZIP and CSS, from the mean effect at each dose: 0 for none and 1 for full."""

import math

import attrs
import numpy as np

from synkit.analysis.scores.hills import HillCurves
from synkit.analysis.scores.layout import DoseLayout, DoseSeries
from synkit.runtime.arrays import Bools, Floats, Ints


@attrs.frozen(eq=False)
class Score:
    """The effect in excess of a reference at each combination, and the variance of its mean."""

    excess: Floats
    variance: float


@attrs.frozen(eq=False)
class MeanEffects:
    """The mean effect at each dose with its variance, and each drug's monotherapy Hill curve."""

    layout: DoseLayout
    mean: Floats
    variance: Floats
    dose_indices: Ints = attrs.field(kw_only=True, default=np.zeros(0, dtype=np.int64))
    """Each dose's row in the block's fit, or −1 for a control that the fit omits."""

    curves: HillCurves = attrs.field()
    fitted_monotherapy: Floats = attrs.field(init=False)
    """Combinations × drugs, and 0 for a drug that is not dosed."""

    @curves.default
    def _fit_curves(self) -> HillCurves:
        return HillCurves.fit_series(self.layout.margins, self.mean)

    @fitted_monotherapy.default
    def _predict_monotherapy(self) -> Floats:
        return self.curves.predict_effect(self.layout.log_dose).T * self.layout.is_dosed

    @property
    def combined(self) -> Floats:
        return self.mean[self.layout.combinations]

    @property
    def observed_monotherapy(self) -> Floats:
        """Combinations × drugs: the observed effect, or the fitted if that dose was not tested."""
        rows = self.layout.monotherapy_rows
        return np.where(rows >= 0, self.mean[rows], self.fitted_monotherapy)

    @property
    def monotherapy_range(self) -> Floats:
        """The rise of each drug's curve from its baseline to its top dose."""
        top_effect = self.curves.predict_effect(self.layout.margins.log_dose)[:, -1]
        return top_effect - self.curves.params[:, 0]

    def build_score(self, excess: Floats, slopes: Floats, is_observed: Bools) -> Score:
        """Attach the delta-method variance to `excess`.

        `slopes` are the reference's derivatives by each drug's monotherapy effect, which is fitted
        unless `is_observed`. Both are combinations × drugs.
        """
        layout = self.layout
        slopes = slopes * layout.is_dosed * layout.weights[:, None]
        gradient = np.zeros(len(self.mean))
        gradient[layout.combinations] = layout.weights
        np.subtract.at(gradient, layout.monotherapy_rows[is_observed], slopes[is_observed])
        if (curve_slopes := np.where(is_observed, 0.0, slopes)).any():
            influence = self.curves.compute_influence(layout.log_dose, curve_slopes.T)
            np.subtract.at(gradient, layout.margins.rows, influence)
        return Score(excess, float(gradient**2 @ self.variance))


def _combine_independently(effects: Floats) -> tuple[Floats, Floats]:
    """Return 1 − Π (1 − effect), and its slopes: the fraction unaffected by all but each drug."""
    slopes = np.where(np.eye(effects.shape[1], dtype=bool), 1.0, 1 - effects[:, None]).prod(axis=2)
    return 1 - slopes[:, 0] * (1 - effects[:, 0]), slopes


def score_bliss(effects: MeanEffects) -> Score:
    """Return the excess over 1 − Π (1 − monotherapy effect) (Bliss 1939)."""
    expected, slopes = _combine_independently(effects.observed_monotherapy)
    is_observed = effects.layout.monotherapy_rows >= 0
    return effects.build_score(effects.combined - expected, slopes, is_observed)


def score_hsa(effects: MeanEffects) -> Score:
    """Return the excess over the highest single agent."""
    monotherapy = np.where(effects.layout.is_dosed, effects.observed_monotherapy, -np.inf)
    expected, is_observed = monotherapy.max(axis=1), effects.layout.monotherapy_rows >= 0
    is_highest = monotherapy == expected[:, None]
    slopes = is_highest / is_highest.sum(axis=1, keepdims=True)
    return effects.build_score(effects.combined - expected, slopes, is_observed)


def score_zip(effects: MeanEffects, slices: DoseSeries) -> Score:
    """Return the delta of Yadav et al. (2015): fitted slices less the curves' independent effect.

    The curve along each slice starts from the fitted effect of the other drugs.
    """
    layout, is_present = effects.layout, slices.rows >= 0
    expected, slopes = _combine_independently(effects.fitted_monotherapy)
    indices = np.searchsorted(layout.combinations, slices.rows)
    curves = HillCurves.fit_series(slices, effects.mean, 1 - slopes[indices[:, 0], slices.drugs])
    slice_effects = curves.predict_effect(slices.log_dose)[is_present]
    fitted = np.bincount(indices[is_present], slice_effects) / np.bincount(indices[is_present])
    # A curve with a free plateau nearly preserves its data's mean, so the wells' variance applies.
    return effects.build_score(fitted - expected, slopes, np.zeros_like(layout.is_dosed))


def compute_css(effects: MeanEffects, slices: DoseSeries) -> float:
    """Return the combination sensitivity score (Malyutina et al. 2019), over all ordered pairs.

    One drug is fixed at its EC50, and the effect is averaged over its partner's log dose.
    """
    slice_effects = np.minimum(effects.mean[slices.padded_rows], 1.0)
    log_ec50 = effects.curves.params[:, 2].tolist()
    pair_curves: dict[tuple[int, int], list[tuple[float, float]]] = {}
    first_doses = effects.layout.doses[slices.rows[:, 0]].tolist()
    for row, (drug, doses) in enumerate(zip(slices.drugs.tolist(), first_doses, strict=True)):
        partners = [index for index, dose in enumerate(doses) if dose and index != drug]
        if len(partners) == 1:
            effect = np.interp(log_ec50[drug], slices.log_dose[row], slice_effects[row])
            point = math.log(doses[partners[0]]), effect
            pair_curves.setdefault((drug, partners[0]), []).append(point)
    pair_means = [
        np.trapezoid(y, x) / (x[-1] - x[0]) if len(x) > 1 else y[0]
        for x, y in (np.array(curve).T for curve in pair_curves.values())
    ]
    return float(sum(pair_means) / len(pair_means)) if pair_means else np.nan


def compute_relative_inhibition(effects: MeanEffects) -> tuple[Floats, Floats]:
    """Return each drug's monotherapy effect averaged over log dose, and the variance of that."""
    margins = effects.layout.margins
    steps = np.diff(margins.log_dose, axis=1)
    steps[np.isinf(steps)] = 0.0  # the step from the control
    weights = np.zeros(margins.log_dose.shape)
    weights[:, 1:] += steps
    weights[:, :-1] += steps
    totals = weights.sum(axis=1, keepdims=True)
    weights /= np.where(totals > 0, totals, np.nan)  # one dose spans no range
    # Padding repeats the top dose with a weight of zero.
    mean, variance = effects.mean[margins.padded_rows], effects.variance[margins.padded_rows]
    return (weights * mean).sum(axis=1), (weights**2 * variance).sum(axis=1)
