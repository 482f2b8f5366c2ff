"""Robust (Huber) fits of the curves to the single-drug and control wells."""

import numpy as np

from synkit.contracts.marginal import Marginal
from synkit.contracts.reference import Reference
from synkit.fitting.least_squares import Tangent, best_fit
from synkit.fitting.margins import Family, Margins, build_link
from synkit.models.block import Block
from synkit.models.dose_groups import DoseGroups, require_curves
from synkit.runtime.arrays import Floats
from synkit.runtime.errors import BlockError

INITIAL_NOISE_SD, MIN_NOISE_SD = 0.05, 1e-4
"""The SD of one well that a fit starts from, and a floor that only simulated data reach."""

HUBER_THRESHOLD, WINSORIZED_VARIANCE = 2.0, 0.9205
"""Huber's constant, and the variance of a standard normal variable that is clipped there."""


def single_drug_margins(
    block: Block, groups: DoseGroups, marginal: Marginal, reference: Reference
) -> tuple[Margins, float]:
    """Return every drug's fitted curve, and the SD of one well as a fraction of the block's span.

    :param block: The wells.
    :param groups: The wells to use, grouped by dose. Combinations among them are ignored.
    :param marginal: The family of curves.
    :param reference: Any reference model: all agree where only one drug is dosed.
    """
    require_curves(block, groups)
    monotherapy = groups.subset(~groups.combined)
    fractions = block.scale.to_fraction(block.response[monotherapy.well])
    link = build_link(marginal, block.scale)
    family = Family.of(marginal, link, monotherapy.doses, monotherapy.mean(fractions))
    fit, noise_sd = _fit_huber(family, reference, monotherapy, fractions)
    return Margins.at(block.drugs, family, fit, np.sqrt(monotherapy.counts) / noise_sd), noise_sd


def fit_initial_curves(
    family: Family, reference: Reference, doses: Floats, means: Floats, weights: Floats
) -> Tangent:
    """Fit `means` by weighted least squares, from the marginal's start and from the prior mean."""
    if not doses[0].any() and not np.isfinite(family.curves(family.start).baseline()):
        raise BlockError(
            f"the marginal '{family.marginal}' has no value for its control wells. "
            "Choose another `marginal`, or transform=logit"
        )
    starts = np.array([family.start, np.zeros(len(family.start))])
    return best_fit(family.surface(reference, doses), starts, means, weights)


def _fit_huber(
    family: Family, reference: Reference, groups: DoseGroups, fractions: Floats
) -> tuple[Tangent, float]:
    """Return the fit and the SD of one well, by iteratively reweighted least squares."""
    model, counts, sd = family.surface(reference, groups.doses), groups.counts, INITIAL_NOISE_SD
    means = groups.mean(fractions)
    fit = fit_initial_curves(family, reference, groups.doses, means, counts / sd**2)
    for _ in range(4):
        hat_factor = fit.jacobian @ fit.root(np.sqrt(counts) / sd) / sd
        residual_scale = np.sqrt(np.maximum(1 - np.vecdot(hat_factor, hat_factor), 0.01))
        residuals = (fractions - fit.value[groups.group]) / residual_scale[groups.group]
        previous_sd, sd = sd, _estimate_huber_scale(residuals)
        well_weights = 1 / np.maximum(np.abs(residuals) / (HUBER_THRESHOLD * sd), 1)
        mean_weights = groups.mean(well_weights)
        means = groups.mean(well_weights * fractions) / mean_weights
        fit = best_fit(model, fit.at[None], means, mean_weights * counts / sd**2)
        if abs(np.log(sd / previous_sd)) < 0.3 and well_weights.min() > 0.7:
            break
    return fit, sd


def _estimate_huber_scale(residuals: Floats) -> float:
    squares = residuals**2
    variance = np.sort(squares)[len(squares) // 2] / 0.455  # the median of χ²(1)
    for _ in range(4):
        winsorized = np.minimum(squares, HUBER_THRESHOLD**2 * variance)
        variance = winsorized.sum() / (WINSORIZED_VARIANCE * len(squares))
    return max(float(variance) ** 0.5, MIN_NOISE_SD)
