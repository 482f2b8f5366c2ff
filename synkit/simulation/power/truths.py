"""The true response surfaces on which power is simulated.

Drug i has a Hill curve. With xᵢ its dose in units of its true IC50, its occupancy is
hᵢ = xᵢᵐ/(1 + xᵢᵐ). A(x) is the fraction unaffected under Loewe additivity, and y(x) that under a
synergy of one of four shapes:

    interaction    y = A(x · (1 + α Σ √(xᵢxⱼ) / Σ xᵢ)), which is Greco's form
    potentiation   y = A(x), but with the dose of one drug times 1 + α hⱼ of another
    extra effect   y = A(x) · (1 − α Π hᵢ)
    local          y = A(x) − α exp(−|log x − log c|² / 2w²)

α is such that the largest departure A − y, at any doses, is the stated effect. For an antagonism
the doses are divided by those factors, and the other two departures change sign.
"""

import functools
import itertools
from collections.abc import Sequence
from typing import Self

import attrs
import numpy as np

from synkit.builtin.marginals.hill import Hill, compute_log_doses
from synkit.runtime.arrays import Floats

SHAPES = ("interaction", "potentiation", "extra effect", "local")

SLOPE_FOLD = 1.25
"""The largest factor between a true slope and the assumed one."""

WEAK_EFFECT_RATIO = 0.5
"""A drug with less than this fraction of its partner's maximum effect has little effect to
potentiate, so it is always the potentiator."""

LOCAL_WIDTH = np.log(3)
"""w: a local synergy falls to 61% of its peak at a threefold step in one dose."""

LOCAL_TOTAL_FOLD, LOCAL_RATIO_FOLD = 2.0, 4.0
"""The largest factors between 1 and, in IC50 units, Σ cᵢ and any ratio cᵢ / cⱼ of the centre c."""


@attrs.frozen(eq=False, kw_only=True)
class TrueSurface:
    """One sampled truth: Hill margins, and a departure of one of the `SHAPES`."""

    ic50: Floats
    hill_params: Floats
    """Of shape (drugs, 4), for doses in units of the IC50."""

    shape: str
    interacting_drugs: list[int]
    """Drug indices, of which the first is the potentiator. "interaction" involves all drugs."""

    centre: Floats
    """c, for the `interacting_drugs`."""

    strength: float = 1.0
    """α, for the shapes in which it scales the doses. It is negative for an antagonism."""

    departure_scale: float = 1.0
    """The factor on the departure that makes its peak equal the stated effect."""

    def compute_additive(self, doses: Floats) -> Floats:
        """Return A at `doses`, of shape (n, drugs) and in the study's units."""
        return self._solve_loewe(doses / self.ic50)

    def compute_response(self, doses: Floats) -> Floats:
        """Return y at `doses`, clipped at 0, which is full effect."""
        x = doses / self.ic50
        additive = self._solve_loewe(x)
        return np.maximum(additive - self.departure_scale * self._compute_departure(x, additive), 0)

    def scale_peak(self, effect: float) -> Self:
        """Return a copy whose largest departure is `effect`."""
        if self.shape == "local":
            return attrs.evolve(self, departure_scale=effect)
        # The grid is centred on an equal mixture whose doses sum to one IC50.
        x = np.exp(_build_peak_grid(len(self.ic50)) / np.exp(self.hill_params[:, 3])) / 2
        additive, truth = self._solve_loewe(x), self
        if self.shape != "extra effect":
            # The peak is nearly proportional to α, so one rescaling brings it close to `effect`.
            truth = attrs.evolve(self, strength=8 * effect)
            peak = np.abs(truth._compute_departure(x, additive)).max()
            truth = attrs.evolve(self, strength=truth.strength * abs(effect) / peak)
        departure = truth._compute_departure(x, additive)
        return attrs.evolve(truth, departure_scale=effect / departure[np.abs(departure).argmax()])

    def _solve_loewe(self, x: Floats) -> Floats:
        return np.asarray(Hill().loewe(x, self.hill_params[None])[0])

    def _compute_departure(self, x: Floats, additive: Floats) -> Floats:
        drugs = self.interacting_drugs
        if self.shape == "local":
            distance = (compute_log_doses(x[:, drugs]) - np.log(self.centre)) / LOCAL_WIDTH
            return np.asarray(np.exp(-(distance**2).sum(axis=1) / 2))
        occupancy = 1 - 1 / (1 + x ** np.exp(self.hill_params[:, 3]))
        if self.shape == "extra effect":
            return np.asarray(additive * occupancy[:, drugs].prod(axis=1))
        dose_gain = np.zeros(x.shape)
        if self.shape == "potentiation":
            dose_gain[:, drugs[1:]] = occupancy[:, drugs[:1]]
        else:
            cross_terms = sum(np.sqrt(xi * xj) for xi, xj in itertools.combinations(x.T, 2))
            dose_gain += (cross_terms / x.sum(axis=1).clip(1e-300))[:, None]
        dose_factor = (1 + abs(self.strength) * dose_gain) ** np.sign(self.strength)
        return additive - self._solve_loewe(x * dose_factor)


@attrs.frozen(eq=False, kw_only=True)
class CurveAssumptions:
    """The distribution from which truths are sampled. Arrays have a value for each drug."""

    ic50: Floats
    """The dose that gives half of the drug's maximum effect."""

    slope: Floats
    max_effect: Floats
    ic50_fold: float
    """The largest factor between a true IC50 and the assumed one."""

    drug_sets: Sequence[tuple[int, ...]]
    """The indices of each set of two or three drugs that may share a well."""

    effect: float
    """The peak departure, as a fraction of the response span. It is negative for an antagonism."""

    def sample_truth(self, shape: str, rng: np.random.Generator) -> TrueSurface:
        """Sample a truth of this `shape`. Every random factor is log-uniform."""

        def sample_factors(fold: float) -> Floats:
            return np.asarray(fold ** rng.uniform(-1, 1, len(self.ic50)))

        ic50 = self.ic50 * sample_factors(self.ic50_fold)
        log_slope = np.log(self.slope * sample_factors(SLOPE_FOLD))
        drugs = rng.permutation(self.drug_sets[int(rng.integers(len(self.drug_sets)))])
        if self.max_effect[drugs[1:]].max() < WEAK_EFFECT_RATIO * self.max_effect[drugs[0]]:
            drugs = drugs[::-1]
        proportions = sample_factors(LOCAL_RATIO_FOLD**0.5)[drugs]
        return TrueSurface(
            ic50=ic50,
            hill_params=np.column_stack(np.broadcast_arrays(1, self.max_effect, 0, log_slope)),
            shape=shape,
            interacting_drugs=drugs.tolist(),
            centre=sample_factors(LOCAL_TOTAL_FOLD)[0] * proportions / proportions.sum(),
        ).scale_peak(self.effect)


@functools.cache
def _build_peak_grid(drug_count: int) -> Floats:
    """Return the grid of slope × log dose that is searched for a peak. −∞ is an absent drug."""
    steps = np.append(-np.inf, np.linspace(-3, 4, 15 if drug_count == 2 else 9))
    return np.array(list(itertools.product(steps, repeat=drug_count)))
