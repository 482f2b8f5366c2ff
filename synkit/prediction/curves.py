"""The prior mean of a study's response: each drug's curve, combined by the reference models."""

import functools
from collections.abc import Sequence
from typing import Self

import attrs
import numpy as np

from synkit.contracts.guard import call_checked
from synkit.fitting.margins import Family
from synkit.models.drug import Drug
from synkit.models.link import Link
from synkit.plugin import Curves, Marginal, Reference
from synkit.runtime.arrays import Floats, Ints

# Priors as (mean, SD). They are tighter than a marginal's defaults, which must suit any block of a
# screen: a study's drugs were chosen for being active, and their doses to show it.
BASELINE_PRIOR = (1.0, 0.1)
EFFECT_PRIOR = (0.8, 0.33)
LOG_SLOPE_PRIOR = (0.35, 0.6)
"""Its 95% interval for the slope is 0.4 to 4.6."""

EC50_POSITION_PRIOR = (0.65, 0.4)
"""The log EC50, as a fraction of the range from the lowest positive log dose to the highest."""

MIN_LOG_DOSE_RANGE = 4.0
"""A narrower dose series constrains the EC50 no more than a 55-fold one does."""

STATED_VALUE_SDS = {"log_ec50": 0.8, "log_slope": 0.35, "effect": 0.2}
"""Prior SDs about a study's `ic50`, `slope` and `max_effect`: about twofold for the IC50."""

PRIOR_CORRELATIONS = {"effect": 0.3, "log_slope": 0.4}
"""The fraction of a prior's variance that is due to the assay, and so common to all drugs."""

REFERENCE_WEIGHT_SD = 0.35
"""The prior SD of each reference's weight about 1/n. A weight outside [0, 1] extrapolates."""

_SOFTPLUS_WIDTH = 0.04
"""A plateau is bounded at full effect by a softplus of this width, so that it keeps a gradient."""


@attrs.frozen(eq=False)
class CurveMean:
    """m(d; u) = Σ wᵣ(u) × referenceᵣ(curves(u), d): the fraction unaffected at doses d.

    The vector u is standard normal under the prior. It holds the curves' parameters, and then
    one element for each reference after the first. The weights w sum to 1.
    """

    drugs: tuple[Drug, ...]
    family: Family
    references: tuple[Reference, ...]

    @classmethod
    def from_drugs(
        cls, drugs: Sequence[Drug], marginal: Marginal, link: Link, references: Sequence[Reference]
    ) -> Self:
        """Build the prior that the drugs' doses, IC50s and slopes imply, without any readings."""
        mean, sd = np.stack([_build_drug_prior(drug, marginal, link) for drug in drugs], axis=1)
        rows = []
        for column, name in enumerate(marginal.parameters):
            correlation = 1.0 if name in marginal.shared else PRIOR_CORRELATIONS.get(name, 0.0)
            if correlation == 1:
                mean[:, column], sd[:, column] = mean[:, column].mean(), sd[:, column].mean()
            loading = np.zeros((len(drugs) + 1, *mean.shape))
            loading[0, :, column] = np.sqrt(correlation) * sd[:, column]
            loading[1:, :, column] = np.sqrt(1 - correlation) * np.diag(sd[:, column])
            rows += [row.ravel() for row in loading if row.any()]
        family = Family(marginal, link, mean, np.array(rows), np.zeros(len(rows)))
        return cls(tuple(drugs), family, tuple(references))

    @property
    def parameter_count(self) -> int:
        """The length of u."""
        return len(self.family.loading) + len(self.references) - 1

    def build_curves(self, u: Floats) -> Curves:
        """Build the curves for each row of `u`, with their plateaus bounded at full effect."""
        curves = self.family.curves(u[:, : len(self.family.loading)])
        names = self.family.marginal.parameters
        if {"baseline", "effect"} <= set(names) and curves.link.transform == "identity":
            baseline, effect = (curves.params[..., names.index(n)] for n in ("baseline", "effect"))
            plateau = _SOFTPLUS_WIDTH * np.logaddexp(0, (baseline - effect) / _SOFTPLUS_WIDTH)
            effect[:] = baseline - plateau
        return curves

    def compute_weights(self, u: Floats) -> Floats:
        """Return w, with a row for each row of `u` and a column for each reference."""
        weights = 1 / len(self.references) + REFERENCE_WEIGHT_SD * u[:, len(self.family.loading) :]
        return np.column_stack([1 - weights.sum(axis=1), weights])

    def compute_surfaces(self, u: Floats, doses: Floats) -> Floats:
        """Return m, with a row for each row of `u` and a column for each row of `doses`."""
        curves, total = self.build_curves(u), np.zeros((len(u), len(doses)))
        for reference, weight in zip(self.references, self.compute_weights(u).T, strict=True):
            surface = call_checked(reference, "surface", total.shape, curves, doses)
            total += weight[:, None] * surface
        return total

    def to_doses(self, x: Floats) -> Floats:
        """Convert rows of coordinates to doses, by a fast lookup if all are on the lattice."""
        positions = x * (self._level_counts - 1)
        levels = np.clip(np.rint(positions), 0, self._level_counts - 1)
        if np.abs(positions - levels).max(initial=0) < 1e-9:
            return np.asarray(self._dose_table[np.arange(len(self.drugs)), levels.astype(np.int64)])
        return np.column_stack([drug.dose(c) for drug, c in zip(self.drugs, x.T, strict=True)])

    @functools.cached_property
    def _level_counts(self) -> Ints:
        return np.array([len(drug.doses) for drug in self.drugs])

    @functools.cached_property
    def _dose_table(self) -> Floats:
        return np.array([np.resize(drug.doses, self._level_counts.max()) for drug in self.drugs])


def _build_drug_prior(drug: Drug, marginal: Marginal, link: Link) -> Floats:
    """Return the prior means and SDs of one drug's parameters, with shape (2, parameters).

    `marginal` derives them from a typical curve. Those named as in the Hill curve are overridden.
    """
    doses = np.array([dose for dose in drug.doses if dose > 0])
    if len(doses) == 1:
        doses = doses * [0.5, 1]
    (lowest, highest), (position, position_sd) = np.log(doses[[0, -1]]), EC50_POSITION_PRIOR
    log_ec50_sd = position_sd * max(highest - lowest, MIN_LOG_DOSE_RANGE)
    hill = {
        "baseline": BASELINE_PRIOR,
        "effect": EFFECT_PRIOR,
        "log_ec50": (lowest + position * (highest - lowest), log_ec50_sd),
        "log_slope": LOG_SLOPE_PRIOR,
    }
    if drug.ic50:
        hill["log_ec50"] = (np.log(drug.ic50), STATED_VALUE_SDS["log_ec50"])
    if drug.has_slope:
        hill["log_slope"] = (np.log(drug.slope), STATED_VALUE_SDS["log_slope"])
    if drug.has_max_effect:
        hill["effect"] = (drug.max_effect, STATED_VALUE_SDS["effect"])
    odds = np.exp(np.exp(hill["log_slope"][0]) * (hill["log_ec50"][0] - np.log(doses)))
    typical = link.to_curve(np.clip(1 - hill["effect"][0] / (1 + odds), 0.02, 0.98))
    prior = np.array(call_checked(marginal, "prior", (2, len(marginal.parameters)), doses, typical))
    for column, name in enumerate(marginal.parameters):
        if name in hill and link.transform == "identity" and prior[1, column] > 0:
            prior[:, column] = hill[name]
    return prior
