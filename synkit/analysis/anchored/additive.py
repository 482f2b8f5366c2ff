"""The additive surface A, and the design matrices that depend on the fitted curves."""

import functools

import attrs
import numpy as np

from synkit.analysis.anchored.mixed import ComponentArrays
from synkit.analysis.anchored.priors import Component
from synkit.fitting.least_squares import Model, Tangent
from synkit.fitting.margins import Family
from synkit.models.dose_groups import DoseGroups
from synkit.models.doses import is_combination
from synkit.plugin import Reference
from synkit.runtime.arrays import Floats

LOG_DOSE_STEP = 0.05
"""The finite-difference step of ∂A/∂log dᵢ."""

SECANT_STEP = 0.01
"""The least difference step of J, in prior SDs. A has kinks at the floor and at each plateau, so
its exact derivative is discontinuous in θ, and each solver step would amplify rounding errors."""

POTENCY_FOLD = 1.6
"""The factor on all doses in the central difference that gives the potency shift's column."""

TERMINAL_LOG_RANGE = 0.5
"""The range of log dose searched for the terminal slope: one step of a fine series is too noisy."""

MAX_CURVE_KNOTS = 12
"""A curve's lack of fit has a knot at each monotherapy dose, up to this number."""


@attrs.frozen(eq=False)
class CurveDeviation:
    """Basis functions for the deviation of one drug's true curve from the marginal."""

    knots: Floats
    """Increasing log doses, which end at the highest monotherapy dose."""

    terminal_slope: float
    """The steepest decrease per log dose in `TERMINAL_LOG_RANGE`, less its standard error."""

    max_decrease: float
    """The response at the highest dose, minus the floor."""

    def evaluate_lack_of_fit(self, log_dose: Floats) -> Floats:
        """Return a radial function one dilution step wide for each knot, shaped (doses, knots).

        Their sum with N(0, 1) weights has unit variance, and tapers to zero below the first knot.
        """
        ranks = np.arange(len(self.knots))
        radial = np.exp(-((np.interp(log_dose, self.knots, ranks)[:, None] - ranks) ** 2))
        taper = np.exp(np.minimum(log_dose - self.knots[0], 0))
        return np.asarray(radial * (taper / np.sqrt(np.vecdot(radial, radial)))[:, None])

    def evaluate_extrapolation(self, log_dose: Floats, height: Floats) -> Floats:
        """Return three decreases above the last knot, shaped (doses, 3).

        They have the terminal slope, a third of it, and the terminal slope up to `height`, which is
        A minus the floor.
        """
        decrease = self.terminal_slope * np.maximum(log_dose - self.knots[-1], 0)
        columns = np.column_stack([decrease, decrease / 3, np.minimum(decrease, height)])
        return np.asarray(np.minimum(columns, self.max_decrease))


@attrs.frozen(eq=False)
class AdditiveTerms:
    """A at some doses, shaped (doses,), and the design matrices that are derived from it."""

    value: Floats
    slopes: Floats
    """∂A/∂log dᵢ, shaped (drugs, doses)."""

    departures: ComponentArrays
    """The designs of the potency shift and the curve drift, which are part of f."""

    deviations: ComponentArrays
    """The designs of δ."""


@attrs.frozen(eq=False)
class AdditiveSurface:
    """A(d; θ), the reference surface bounded below by `floor`, as a fraction unaffected."""

    family: Family
    reference: Reference
    floor: float
    """Full effect (0), or the lowest dose mean if that is negative."""

    curve_deviations: tuple[CurveDeviation, ...]
    secant_steps: Floats | float = SECANT_STEP
    """The signed difference step of J in each element of the whitened θ."""

    @classmethod
    def from_means(
        cls,
        family: Family,
        reference: Reference,
        floor: float,
        groups: DoseGroups,
        means: Floats,
        variances: Floats,
    ) -> AdditiveSurface:
        """Build it from the mean fraction unaffected at each dose, and each mean's variance."""
        deviations = []
        for dose in groups.doses.T:
            rows = np.flatnonzero((groups.drugs_given == 1) & (dose > 0))
            rows = rows[::-1][:: 1 + (len(rows) - 1) // MAX_CURVE_KNOTS][::-1]
            knots, slope = np.log(dose[rows]), 0.0
            if len(rows) > 1:
                lower, upper = rows[:-1], rows[1:]
                std_errors = np.sqrt(variances[lower] + variances[upper])
                slopes = (means[lower] - means[upper] - std_errors) / (knots[1:] - knots[:-1])
                slope = max(0.0, *slopes[knots[1:] > knots[-1] - TERMINAL_LOG_RANGE].tolist())
            deviations.append(CurveDeviation(knots, slope, max(means[rows[-1]] - floor, 0)))
        return cls(family, reference, floor, tuple(deviations))

    def build_model(self, doses: Floats) -> Model:
        """Return the map from whitened θ, shaped (fits, parameters), to A, shaped (fits, doses)."""
        surface = self.family.surface(self.reference, doses)
        return lambda vectors: np.maximum(surface(vectors), self.floor)

    def linearise_curves(self, doses: Floats, vector: Floats) -> Tangent:
        """Return A and J at `doses`, for the whitened θ in `vector`."""
        offsets = self.secant_steps * np.eye(len(vector) + 1, len(vector), -1)
        values = self.build_model(doses)(vector + offsets)
        with np.errstate(invalid="ignore"):  # a line in log dose is infinite at dose 0
            jacobian = np.nan_to_num((values[1:] - values[0]).T / self.secant_steps)
        return Tangent(vector, values[0], jacobian)

    def compute_terms(self, doses: Floats, vector: Floats) -> AdditiveTerms:
        """Evaluate A and its design matrices at `doses`, for the whitened θ in `vector`.

        A deviation δᵢ of drug i's curve changes A by wᵢ δᵢ(Dᵢ). Under dose equivalence, Dᵢ is the
        equally effective dose, and wᵢ = dᵢ / Dᵢ is drug i's fraction of Σ |∂A/∂log dᵢ|. Otherwise
        Dᵢ = dᵢ, and wᵢ is A over drug i's own response, which is exact for Bliss.
        """
        drug_count = doses.shape[1]
        factors = _make_dose_factors(drug_count)
        perturbed = (doses * factors[:, None]).reshape(-1, drug_count)
        unbounded = self.family.fitted(self.reference, vector)(perturbed).reshape(len(factors), -1)
        values = np.maximum(unbounded, self.floor)
        is_dosed, is_combined = doses.T > 0, is_combination(doses)
        with np.errstate(invalid="ignore"):  # a line in log dose is infinite at dose 0
            slopes = np.where(is_dosed, values[1:-2] - values[0], 0.0) / LOG_DOSE_STEP
            potency = np.where(is_combined, values[-2] - values[-1], 0.0)
            sensitivities = np.where(is_dosed, np.abs(unbounded[1:-2] - unbounded[0]) + 1e-9, 0.0)
        if self.reference.dose_equivalence:
            weights = sensitivities / sensitivities.sum(axis=0).clip(1e-9)
            max_doses = np.exp([[deviation.knots[-1]] for deviation in self.curve_deviations])
            unobserved = ((doses.T / max_doses).clip(max=1) - weights).clip(0) * slopes.sum(axis=0)
            effective_doses = doses.T / weights.clip(1e-9)
        else:
            monotherapy = self.family.curves(vector[None]).singles(doses)[:, 0]
            ratios = unbounded[0].clip(1e-9) / monotherapy.clip(1e-9)
            weights = np.where(is_dosed, ratios.clip(0, 1), 0.0)
            effective_doses, unobserved = doses.T, 0 * slopes
        log_doses, height = np.log(effective_doses.clip(1e-300)), values[0] - self.floor
        drugs = list(zip(self.curve_deviations, log_doses, weights[..., None], strict=True))
        lack_of_fit = np.hstack([w * curve.evaluate_lack_of_fit(x) for curve, x, w in drugs])
        extrapolation = [w * curve.evaluate_extrapolation(x, height) for curve, x, w in drugs]
        # The unobserved term of Loewe's sum may vary linearly between weak and strong effects.
        unobserved = np.vstack([unobserved, unobserved * (2 * values[0].clip(0, 1) - 1)])
        departures = {
            Component.POTENCY: potency[:, None] / (2 * np.log(POTENCY_FOLD)),
            Component.CURVE_DRIFT: lack_of_fit * is_combined[:, None],
        }
        deviations = {
            Component.LACK_OF_FIT: lack_of_fit,
            Component.EXTRAPOLATION: np.hstack(extrapolation),
            Component.UNOBSERVED_EFFECT: unobserved.T,
        }
        return AdditiveTerms(values[0], slopes, departures, deviations)


@functools.cache
def _make_dose_factors(drug_count: int) -> Floats:
    """Return rows of factors on the doses: 1, a step in each drug, and `POTENCY_FOLD` to the ±1."""
    steps = np.exp(LOG_DOSE_STEP * np.eye(drug_count + 1, drug_count, -1))
    return np.vstack([steps, np.full((2, drug_count), [[POTENCY_FOLD], [1 / POTENCY_FOLD]])])
