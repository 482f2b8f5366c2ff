"""Predictions from a method's surface at any dose, in the units that users see."""

import itertools
from collections.abc import Iterator

import attrs
import numpy as np

from synkit.analysis.calls import compute_sign_probability
from synkit.contracts.guard import validate_array, wrap_plugin_errors
from synkit.fitting.margins import Margins
from synkit.models.block import Block, Scale
from synkit.models.dose_groups import DoseGroups
from synkit.models.doses import count_dosed_drugs, is_combination
from synkit.models.link import Link
from synkit.plugin import Departure, Fit, Settings, Surface
from synkit.plugin.fit import CHUNK_SIZE
from synkit.runtime.arrays import Bools, Columns, Floats, Ints
from synkit.runtime.errors import InputError

SURFACE_COLUMNS = (
    *("additive", "fitted", "departure", "std_error", "lower", "upper"),
    *("band_lower", "band_upper", "sign_probability", "synergy", "extrapolated"),
)


@attrs.frozen(eq=False)
class Predictor:
    """A fitted block at any dose.

    In `predict` and `parts`, doses have a column for each of the block's drugs. Elsewhere, as in
    the method's fit and in `margins`, they have a column only for each drug that was dosed.
    """

    block: Block
    settings: Settings
    is_dosed: Bools
    method_fit: Fit
    margins: Margins
    """The curves fitted to the single-drug wells only, as fractions on ``block.scale``."""

    link: Link
    """The analysis scale: the response's own units, or a transform of them."""

    scale: Scale
    """The block's scale, or the fitted scale if that is provisional."""

    @property
    def groups(self) -> DoseGroups:
        return self.method_fit.groups

    @property
    def surface(self) -> Surface:
        if self.method_fit.surface is None:
            raise InputError(f"The method '{self.settings.method}' fits no response surface.")
        return self.method_fit.surface

    @property
    def transform(self) -> str:
        return self.link.transform

    def to_response(self, values: Floats) -> Floats:
        """Convert `values` from the analysis scale to the response's own units."""
        link = self.link
        return link.scale.from_fraction(link.to_fraction((values - link.offset) / link.gain))

    def predict_additive(self, doses: Floats) -> Floats:
        """Return the additive surface, as the fraction unaffected or its transform."""
        surface = self.surface
        with wrap_plugin_errors(self.settings.method, "additive"):
            return np.asarray(surface.additive(doses), dtype=float).reshape(len(doses))

    def predict_departure(self, doses: Floats) -> Departure:
        """Return the departure from `predict_additive`, on the same scale."""
        surface, method, row_count = self.surface, self.settings.method, len(doses)
        with wrap_plugin_errors(method, "departure"):
            departure = surface.departure(doses)
            validate_array(method, "departure", (row_count,), departure.value)
            validate_array(
                method, "departure", (row_count, departure.root.shape[1]), departure.root
            )
        return departure

    def predict_synergy(self, doses: Floats) -> Departure:
        """Return the synergy in points, with its covariance by the delta method."""
        departure = self.predict_departure(doses)
        to_points = 100 * self.block.scale.span / self.scale.span
        if self.transform == "identity":
            remainder = to_points**2 * departure.remainder
            return Departure(-to_points * departure.value, to_points * departure.root, remainder)
        additive, inverse_link, step = self.predict_additive(doses), self.link.to_fraction, 1e-6
        fitted = additive + departure.value
        slope = to_points * (inverse_link(fitted + step) - inverse_link(fitted)) / step
        synergy = to_points * (inverse_link(additive) - inverse_link(fitted))
        return Departure(synergy, slope[:, None] * departure.root, slope**2 * departure.remainder)

    def predict(self, doses: Floats) -> Columns:
        """Return the columns of ``points.csv`` that need no observation, except `call`."""
        doses = self._validate_doses(doses)
        starts = range(0, len(doses), CHUNK_SIZE)
        chunks = [self._predict_chunk(doses[start : start + CHUNK_SIZE]) for start in starts]
        return {name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]}

    def parts(self, doses: Floats) -> dict[tuple[str, ...], Columns]:
        """Split the departure by Möbius inversion over the faces of the dose space.

        Each pair's part is the departure with the other drugs at dose 0. The part that no pair
        explains is listed under all the drugs. Each has `departure`, `std_error`, `lower` and
        `upper` at every dose, and the same in points as `synergy` with its limits.
        """
        parts = self._iter_parts(self._validate_doses(doses))
        return {drugs: self._tabulate_part(part) for drugs, part in parts}

    def compute_part_means(self) -> dict[tuple[str, ...], tuple[float, float, float]]:
        """Return each part's mean synergy over `select_part_rows`, as (mean, lower, upper).

        They are in points, or else in the units of the transform, and positive for synergy.
        """
        doses, means = self.groups.doses, {}
        to_points = 100 * self.link.gain / self.scale.span if self.transform == "identity" else 1.0
        for drugs, part in self._iter_parts(doses):
            rows = select_part_rows(doses * np.isin(self.margins.drugs, drugs), len(drugs))
            if len(rows):
                mean = -to_points * float(part.value[rows].mean())
                std_error = float(np.linalg.norm(part.root[rows].mean(axis=0)))
                half_width = to_points * self.surface.pointwise * std_error
                means[drugs] = mean, mean - half_width, mean + half_width
        return means

    def _iter_parts(self, doses: Floats) -> Iterator[tuple[tuple[str, ...], Departure]]:
        drugs, residual = self.margins.drugs, self.predict_departure(doses)
        for pair in itertools.combinations(range(len(drugs)), 2):
            face_doses = doses * np.isin(np.arange(len(drugs)), pair)
            distinct_doses, rows = np.unique(face_doses, axis=0, return_inverse=True)
            departure = self.predict_departure(distinct_doses)
            part = Departure(departure.value[rows], departure.root[rows])
            yield tuple(drugs[i] for i in pair), part
            residual = Departure(residual.value - part.value, residual.root - part.root)
        if len(drugs) > 2:
            yield drugs, residual

    def _validate_doses(self, doses: Floats) -> Floats:
        """Check `doses`, and drop the columns of drugs that were never dosed."""
        doses, drugs = np.asarray(doses, dtype=float), self.block.drugs
        if doses.ndim != 2 or doses.shape[1] != len(drugs) or not len(doses):
            expected = f"one or more rows, with columns for {', '.join(drugs)}"
            raise InputError(f"`doses` must have {expected}, got the shape {doses.shape}.")
        if (invalid := np.flatnonzero(~((doses >= 0) & np.isfinite(doses)).all(axis=1))).size:
            raise InputError(f"Row {invalid[0] + 1} of the doses is negative, missing or infinite.")
        if (untested := np.flatnonzero(doses.any(axis=0) & ~self.is_dosed)).size:
            raise InputError(f"{drugs[untested[0]]} was never given in this block: use dose 0.")
        return np.ascontiguousarray(doses[:, self.is_dosed])

    def _tabulate_departure(self, departure: Departure) -> Columns:
        value = self.link.gain * departure.value + 0.0  # adding zero clears the sign of −0
        std_error = abs(self.link.gain) * departure.std_error
        half_width = self.surface.pointwise * std_error
        lower, upper = value - half_width, value + half_width
        return {"departure": value, "std_error": std_error, "lower": lower, "upper": upper}

    def _tabulate_part(self, departure: Departure) -> Columns:
        """Add the synergy columns: NaN on a transformed scale, where parts do not sum in points."""
        columns = self._tabulate_departure(departure)
        to_points = -100 / self.scale.span if self.transform == "identity" else np.nan
        bounds = to_points * columns["lower"] + 0.0, to_points * columns["upper"] + 0.0
        return columns | {
            "synergy": to_points * columns["departure"] + 0.0,
            "synergy_lower": np.minimum(*bounds),
            "synergy_upper": np.maximum(*bounds),
        }

    def _predict_chunk(self, doses: Floats) -> Columns:
        surface, link, span = self.surface, self.link, self.scale.span
        on_link, departure = self.predict_additive(doses), self.predict_departure(doses)
        columns = self._tabulate_departure(departure)
        additive = np.where(np.isfinite(on_link), link.offset + link.gain * on_link, np.nan)
        fitted = additive + columns["departure"]
        synergy = 100 * (self.to_response(additive) - self.to_response(fitted)) / span
        std_error, df = columns["std_error"], surface.posterior_df or np.nan
        half_band = (surface.simultaneous or np.nan) * std_error
        return {
            "additive": additive,
            "fitted": fitted,
            **columns,
            "band_lower": columns["departure"] - half_band,
            "band_upper": columns["departure"] + half_band,
            "sign_probability": compute_sign_probability(columns["departure"], std_error, df),
            "synergy": synergy,
            "extrapolated": self._is_extrapolated(doses, link.to_fraction(on_link)),
        }

    def _is_extrapolated(self, doses: Floats, additive: Floats) -> Bools:
        """Mark doses above those tested, and `additive` fractions outside the curves' range."""
        groups = self.groups
        is_above_range: Bools = (doses > groups.doses.max(axis=0) * (1 + 1e-9)).any(axis=1)
        if self.settings.marginal.extrapolates:
            return is_above_range
        top_doses = groups.doses[groups.drugs_given == 1].max(axis=0)
        top_fractions = self.link.to_fraction(self.predict_additive(np.diag(top_doses)))
        # Beyond a drug's effect at its top dose, its equally effective dose is censored. That
        # matters if it holds for every drug, or if dose / top dose allows a Loewe term above ½.
        is_censored = additive[:, None] < top_fractions + 1e-9
        is_unidentified = (is_censored | (doses == 0)).all(axis=1)
        is_unidentified |= (is_censored & (doses > top_doses / 2)).any(axis=1)
        return np.asarray(is_above_range | (is_unidentified & is_combination(doses)))


def select_part_rows(doses: Floats, drug_count: int) -> Ints:
    """Return the distinct rows that have a part: both drugs of a pair, or any three of more.

    `doses` is 0 for every drug outside the part, which has `drug_count` drugs.
    """
    rows = np.flatnonzero(count_dosed_drugs(doses) >= min(drug_count, 3))
    return rows[np.unique(doses[rows], axis=0, return_index=True)[1]]
