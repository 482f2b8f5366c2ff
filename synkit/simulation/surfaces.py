"""Random dose-response surfaces of many drugs, as ground truths for evaluating designs.

They lie outside every model that synkit fits: the curves are asymmetric, the drugs combine by a
rule between the standard references, and some pairs change each other's potency.
"""

import itertools
from collections.abc import Sequence

import attrs
import numpy as np
from numpy.typing import ArrayLike

from synkit.models.drug import Drug
from synkit.runtime.arrays import Floats

IC50_POSITION_RANGE = (0.3, 0.9)
"""The position of an unstated IC50 within the drug's dose range, which usually brackets it."""
LOG_IC50_SD = np.log(2) / 1.5
"""The SD of the true log IC50 about a stated one: 87% of true IC50s are within twofold."""
SLOPE_RANGE, ASYMMETRY_RANGE, OVERLAP_RANGE = (0.7, 2.5), (0.5, 2.0), (0.1, 3.0)
"""The bounds of log-uniform distributions."""
MAX_EFFECT_RANGE = (0.5, 1.0)
SHIFT_SD = 1.0
"""The SD of the log of the factor by which one drug of a pair changes the other's potency."""


@attrs.frozen(eq=False, kw_only=True)
class RandomSurface:
    """Viability, in percent of control, as a function of doses in the study's units.

    Drug i has the occupancy hᵢ = 1 − (1 + (2^(1/sᵢ) − 1)(d / IC50ᵢ)^mᵢ)^(−sᵢ), which is a Hill
    curve at `asymmetry` s = 1. Its dose is first multiplied by exp(Σⱼ shiftᵢⱼ hⱼ), and its fraction
    unaffected is then uᵢ = 1 − Eᵢhᵢ. That of the mixture is (1 + Σ (uᵢ^(−θ) − 1))^(−1/θ), with θ
    the `overlap`: Bliss's product as θ → 0, a sum of odds like Loewe's at θ = 1, and the highest
    single agent as θ → ∞.
    """

    ic50: Floats
    slope: Floats
    asymmetry: Floats
    max_effect: Floats
    shift: Floats
    overlap: float

    def __call__(self, doses: ArrayLike) -> Floats:
        """Return the viability at `doses`, of shape (..., drugs)."""
        doses = np.asarray(doses, dtype=float)
        effective_doses = doses * np.exp(self._compute_occupancy(doses) @ self.shift.T)
        unaffected = 1 - self.max_effect * self._compute_occupancy(effective_doses)
        odds = (np.maximum(unaffected, 1e-12) ** -self.overlap - 1).sum(axis=-1)
        return np.asarray(100 * (1 + odds) ** (-1 / self.overlap))

    def _compute_occupancy(self, doses: Floats) -> Floats:
        odds = (2 ** (1 / self.asymmetry) - 1) * (doses / self.ic50) ** self.slope
        return np.asarray(1 - (1 + odds) ** -self.asymmetry)


def sample_random_surface(
    drugs: Sequence[Drug], rng: np.random.Generator, pair_count: int | None = None
) -> RandomSurface:
    """Sample a plausible surface, consistent with any IC50, slope and maximum that `drugs` state.

    :param drugs: The study's drugs.
    :param rng: The random generator.
    :param pair_count: The number of interacting pairs. By default, one for every two drugs.
    """
    drug_count = len(drugs)

    def sample_log_uniform(low: float, high: float) -> Floats:
        return np.exp(rng.uniform(np.log(low), np.log(high), drug_count))

    ic50, slope = np.empty(drug_count), sample_log_uniform(*SLOPE_RANGE)
    max_effect = rng.uniform(*MAX_EFFECT_RANGE, drug_count)
    for index, drug in enumerate(drugs):
        if drug.ic50:
            ic50[index] = drug.ic50 * rng.lognormal(0, LOG_IC50_SD)
        else:
            ic50[index] = drug.dose(rng.uniform(*IC50_POSITION_RANGE))
        if drug.has_slope:
            slope[index] = drug.slope
        if drug.has_max_effect:
            max_effect[index] = drug.max_effect
    shift = np.zeros((drug_count, drug_count))
    all_pairs = list(itertools.combinations(range(drug_count), 2))
    for index in rng.permutation(len(all_pairs))[
        : drug_count // 2 if pair_count is None else pair_count
    ]:
        first, second = all_pairs[index]
        shift[first, second] = shift[second, first] = rng.normal(0, SHIFT_SD)
    return RandomSurface(
        ic50=ic50,
        slope=slope,
        asymmetry=sample_log_uniform(*ASYMMETRY_RANGE),
        max_effect=max_effect,
        shift=shift,
        overlap=float(sample_log_uniform(*OVERLAP_RANGE)[0]),
    )
