"""Scores and potencies that are computed from the analysis's own single-drug curves."""

import numpy as np

from synkit.analysis.fit import BlockFit
from synkit.analysis.scores.classic import MeanEffects, Score
from synkit.builtin.references import Loewe
from synkit.fitting.whitening import compute_intervals
from synkit.numerics.distributions import compute_normal_critical_value
from synkit.plugin import Curves, Estimate
from synkit.runtime.arrays import Floats


def _to_effect(fit: BlockFit, fraction: Floats) -> Floats:
    """Convert a fraction unaffected on the curves' scale, which may be provisional, to effect."""
    return 1 - fit.scale.to_fraction(fit.block.scale.from_fraction(fraction))


def _to_fraction(fit: BlockFit, effect: Floats) -> Floats:
    return fit.block.scale.to_fraction(fit.scale.from_fraction(1 - effect))


def _has_equivalent_doses(fit: BlockFit) -> bool:
    return Loewe().takes(fit.margins.family.marginal) and bool(fit.groups.doses_alone.min() > 1)


def score_loewe(fit: BlockFit, effects: MeanEffects) -> Score:
    """Return the excess over the Loewe surface, whatever the analysis's own reference."""
    rows, weights = effects.layout.combinations, effects.layout.weights
    doses = effects.layout.doses[rows]
    if not _has_equivalent_doses(fit):
        return Score(np.full(len(doses), np.nan), np.nan)
    expected, factor = fit.margins.linearise(lambda x: _to_effect(fit, Loewe().surface(x, doses)))
    variance = weights**2 @ effects.variance[rows] + ((weights @ factor) ** 2).sum()
    return Score(effects.combined - expected, float(variance))


def compute_interaction_index(fit: BlockFit, effects: MeanEffects) -> Floats:
    """Return Σ dose / the monotherapy dose with the observed effect (Kong & Lee, equation 1).

    It is NaN where the curves give that effect without any drug.
    """
    layout, curves = effects.layout, fit.margins.curves
    doses, target = layout.doses[layout.combinations], _to_fraction(fit, effects.combined)[None]
    if not _has_equivalent_doses(fit):
        return np.full(len(doses), np.nan)
    equivalent_doses = np.vstack([curves.dose(drug, target) for drug in range(doses.shape[1])]).T
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        index = np.where(layout.is_dosed, doses / equivalent_doses, 0.0).sum(axis=1)
    return np.where(np.isfinite(index), index, np.nan)


def estimate_potencies(fit: BlockFit, top_doses: Floats) -> list[Estimate]:
    """Estimate each drug's IC50, if it is within the tested doses, and its effect at its top dose.

    They are computed from the curves whose parameters are reported beside them.
    """
    drugs = fit.margins.drugs

    def compute_quantities(curves: Curves) -> Floats:
        half_effect = np.full((len(curves), 1), _to_fraction(fit, np.array(0.5)))
        with np.errstate(divide="ignore"):
            log_ic50 = [np.log(curves.dose(drug, half_effect)) for drug in range(len(drugs))]
        return np.hstack([*log_ic50, *(100 * _to_effect(fit, curves.singles(top_doses[None])))])

    values, factor = fit.reported_margins.linearise(compute_quantities)
    intervals = compute_intervals(values, factor, compute_normal_critical_value(fit.settings.level))
    log_ic50, top_effect = intervals.reshape(2, -1, 3)
    with np.errstate(over="ignore"):
        ic50 = np.exp(log_ic50)
    ic50[~((ic50[:, 0] > 0) & (ic50[:, 0] <= top_doses))] = np.nan
    return [
        Estimate(drug, name, *row)
        for name, rows in (("ic50", ic50), ("top_dose_effect", top_effect))
        for drug, row in zip(drugs, rows.tolist(), strict=True)
    ]
