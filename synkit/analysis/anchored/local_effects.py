"""A spike-and-slab prior for local departures, of which few of the many candidates are present.

For a candidate with the basis function s and the height h ~ N(0, H²), and with the overall scale of
Σ integrated out over N wells, the height's posterior variance, its mean and the inclusion odds are

    v = 1 / (sᵀΣ⁻¹s + 1/H²),    E h = v sᵀΣ⁻¹r,    odds ∝ √v/H · (1 − (E h)² / (v rᵀΣ⁻¹r))^(−N/2).

Its coefficient then gets the SD √(inclusion probability · E h²). Overlapping candidates compete
for inclusion, and distant ones do not.
"""

import numpy as np

from synkit.analysis.anchored.layout import Layout
from synkit.analysis.anchored.mixed import DoseMeans, Precision
from synkit.runtime.arrays import Bools, Floats

HEIGHT_SD, EXPECTED_COUNT = 0.3, 1.5
"""H, and the prior mean of the number of local effects in a block."""

MIN_LOCAL_SD = 1e-3
"""A local effect with a smaller SD is omitted."""

DECISIVE_ODDS = 100
"""The odds from which a local effect is included while the variance components are estimated.
Including the best of many improbable candidates would bias the noise variance downwards."""

MAX_LOG_ODDS = 600
"""Prevents overflow."""


def estimate_local_sds(
    layout: Layout, precision: Precision, residual: Floats, means: DoseMeans
) -> tuple[Floats, Bools]:
    """Return each candidate's SD, and whether its odds are decisive.

    `precision` must exclude the local effects.
    """
    solved = precision.multiply(layout.local)
    variance = 1 / (np.einsum("ij,ij->j", layout.local, solved) + HEIGHT_SD**-2)
    height = variance * (residual @ solved)
    explained_fraction = height**2 / variance / precision.compute_chi_square(residual, means)
    log_evidence = -means.counts.sum() / 2 * np.log1p(-explained_fraction)
    log_evidence *= MAX_LOG_ODDS / max(log_evidence.max(), MAX_LOG_ODDS)
    odds = EXPECTED_COUNT / len(height) * np.sqrt(variance) / HEIGHT_SD * np.exp(log_evidence)
    overlapping_odds = layout.overlap @ odds
    sds = np.sqrt(odds / (1 + overlapping_odds) * (height**2 + variance))
    return sds, (overlapping_odds > DECISIVE_ODDS) & (sds > MIN_LOCAL_SD)
