"""One block's saved tables and wells, and the fitted model behind its smooth figures."""

import functools
import itertools
from collections.abc import Mapping, Sequence
from typing import Protocol

import attrs
import numpy as np
import pandas as pd

from synkit.models.block import Block, Scale
from synkit.models.doses import is_combination
from synkit.models.link import Link
from synkit.plugin.chart import Chart, Checkerboard
from synkit.plugin.fit import DEPARTURE_VERDICTS
from synkit.report.analysis.data import AnalysisData, Row, extract_doses
from synkit.report.formatting import format_mixture, truncate_text
from synkit.runtime.arrays import Bools, Columns, Floats, Ints
from synkit.runtime.errors import InputError, format_suggestion

type FixedDoses = Mapping[str, float] | None
"""The doses of the drugs that are not on an axis, by name. An omitted drug is at 0."""


class BlockModel(Protocol):
    """An already fitted model that reproduces a block's saved tables."""

    def predict(self, doses: Floats) -> Columns:
        """Return the surface columns of `points` at `doses`, of shape (rows, drugs)."""

    def predict_monotherapy(self, drug: str, doses: Floats) -> list[Floats]:
        """Return the response and its lower and upper bounds, from single-drug wells alone."""

    def compute_part_means(self) -> pd.DataFrame:
        """Return `synergy`, `lower` and `upper`, in the layout of `BlockData.part_means`."""

    def get_charts(self) -> Sequence[Chart | Checkerboard]:
        """Return the method's own figures."""

    def get_outlier_indices(self) -> Ints:
        """Return the indices of the wells that the fit excluded as outliers."""


@attrs.frozen(eq=False)
class BlockData:
    analysis: AnalysisData
    wells: Block
    model: BlockModel | None = None
    missing_model_reason: str = ""

    def select_rows(self, table: pd.DataFrame) -> pd.DataFrame:
        return table[table["block"] == self.wells.name]

    @functools.cached_property
    def row(self) -> Row:
        """The block's row of `summary`."""
        return self.select_rows(self.analysis.summary).iloc[0]

    @functools.cached_property
    def points(self) -> pd.DataFrame:
        return self.select_rows(self.analysis.points)

    @functools.cached_property
    def doses(self) -> Floats:
        """The distinct tested doses, with one row for each row of `points`."""
        return extract_doses(self.points)

    @property
    def combination_mask(self) -> Bools:
        return is_combination(self.doses)

    @property
    def has_called_departure(self) -> bool:
        return bool(self.points["call"][self.combination_mask].isin(DEPARTURE_VERDICTS).any())

    @functools.cached_property
    def drugs(self) -> tuple[str, ...]:
        """The drugs that have a positive dose in any well."""
        return tuple(itertools.compress(self.wells.drugs, self.doses.any(axis=0)))

    @property
    def scale(self) -> Scale:
        """The fitted scale on which effects are expressed in points."""
        return Scale(self.row["no_effect"], self.row["full_effect"], "")

    @property
    def peak_doses(self) -> dict[str, float]:
        """The combination with the largest absolute fitted synergy."""
        magnitude = np.where(self.combination_mask, self.points["synergy"].abs(), -1)
        peak = self.doses[np.nanargmax(magnitude)]
        return {drug: float(peak[self.get_drug_index(drug)]) for drug in self.drugs}

    @functools.cached_property
    def part_means(self) -> pd.Series:
        """Mean synergy by part name: in points, or in units of a transformed analysis scale."""
        departures = self.select_rows(self.analysis.parts).groupby("part")["departure"].mean()
        span = self.scale.span
        return -departures * (100 / span if self.has_identity_scale else np.sign(span))

    @functools.cached_property
    def pairs(self) -> list[tuple[str, str]]:
        """The pairs of drugs that share a well, in descending order of their absolute part."""
        pairs = {"*".join(pair): pair for pair in itertools.combinations(self.drugs, 2)}
        if self.part_means.empty:
            return list(pairs.values())
        ranked = self.part_means.abs().sort_values(ascending=False, kind="stable")
        return [pairs[name] for name in ranked.index if name in pairs]

    @property
    def has_identity_scale(self) -> bool:
        return self.analysis.transform == "identity"

    @property
    def link(self) -> Link:
        if self.analysis.transform is None:
            raise InputError(f"This figure needs the analysis scale. {self.missing_model_reason}")
        return Link(self.analysis.transform, self.wells.scale)

    def get_drug_index(self, drug: str) -> int:
        if drug not in self.drugs:
            suggestion = format_suggestion(str(drug), self.drugs)
            raise InputError(f"The block has no drug '{drug}'. {suggestion}")
        return self.wells.drugs.index(drug)

    def build_dose_row(self, fixed_doses: FixedDoses, axis_drugs: Sequence[str] = ()) -> Floats:
        """Return `fixed_doses` as one dose for each drug, with 0 for the `axis_drugs`."""
        doses = np.zeros(len(self.wells.drugs))
        for drug, dose in (fixed_doses or {}).items():
            doses[self.get_drug_index(drug)] = 0 if drug in axis_drugs else dose
        return doses

    def mask_slice(
        self, doses: Floats, fixed_doses: FixedDoses, axis_drugs: Sequence[str]
    ) -> Bools:
        """Mark the rows of `doses` that match `fixed_doses` in all but the `axis_drugs`."""
        is_fixed = [drug not in axis_drugs for drug in self.wells.drugs]
        is_close = np.isclose(doses, self.build_dose_row(fixed_doses, axis_drugs), 1e-3, 0)
        return np.asarray(is_close[:, is_fixed].all(axis=1))

    def format_doses(self, doses: Floats, max_length: int) -> str:
        """Format a mixture in about `max_length` characters, truncating names and then drugs."""
        text, dosed_indices = "", np.flatnonzero(doses)
        for listed_count in range(len(dosed_indices), 0, -1):
            listed_doses = doses * np.isin(np.arange(len(doses)), dosed_indices[:listed_count])
            omitted_count = len(dosed_indices) - listed_count
            suffix = f" + {omitted_count} more" if omitted_count else ""
            for name_length in range(max_length, 4, -1):
                names = [truncate_text(drug, name_length) for drug in self.wells.drugs]
                text = format_mixture(names, listed_doses.tolist(), self.wells.units) + suffix
                if len(text) <= max_length:
                    return text
        return text

    def evaluate_slice(self, grids: Mapping[str, Floats], fixed_doses: FixedDoses) -> Columns:
        """Return the surface's columns along the drugs in `grids`, and the doses as `doses`.

        The model is evaluated on the grid, with shape (second drug's doses, first drug's doses)
        for two drugs. Without a model, the result is the saved rows that lie in the slice.
        """
        self.analysis.require_surface()
        if self.model is None:
            mask = self.mask_slice(self.doses, fixed_doses, list(grids))
            columns = {str(name): column.to_numpy()[mask] for name, column in self.points.items()}
            return columns | {"doses": self.doses[mask]}
        meshes = np.meshgrid(*grids.values())
        doses = np.tile(self.build_dose_row(fixed_doses, list(grids)), (meshes[0].size, 1))
        for drug, mesh in zip(grids, meshes, strict=True):
            doses[:, self.get_drug_index(drug)] = mesh.ravel()
        predicted = self.model.predict(doses).items()
        return {"doses": doses} | {name: x.reshape(meshes[0].shape) for name, x in predicted}

    def compute_response(self, columns: Columns, departure_name: str | None = None) -> Floats:
        """Return the additive response, shifted by the column `departure_name` if there is one."""
        departure = columns[departure_name] if departure_name else 0
        return convert_to_response(columns["additive"] + departure, self.link)

    def compute_effect(self, response: Floats) -> Floats:
        """Convert responses to effects in points."""
        return 100 * (1 - self.scale.to_fraction(response))

    def compute_synergy_bounds(self, columns: Columns, prefix: str = "") -> tuple[Floats, Floats]:
        """Convert the departure's bounds, `lower` and `upper` after `prefix`, to points."""
        additive, first, second = (
            self.compute_effect(self.compute_response(columns, name))
            for name in (None, f"{prefix}lower", f"{prefix}upper")
        )
        return np.minimum(first, second) - additive, np.maximum(first, second) - additive

    def match_wells(self) -> Columns:
        """Return `doses`, `observed`, `additive`, `fitted` and `is_outlier` for each fitted well.

        Responses are on the analysis scale. A well belongs to the row of `points` with the nearest
        dose levels, since the analysis merges doses that differ only by rounding.
        """
        wells, link, nearest_levels = self.wells, self.link, []
        for tested_doses, well_doses in zip(self.doses.T, wells.doses.T, strict=True):
            levels = np.unique(tested_doses)
            midpoints = (levels[1:] + levels[:-1]) / 2
            nearest_levels.append(levels[np.searchsorted(midpoints, well_doses)])
        tested = pd.MultiIndex.from_arrays(list(self.doses.T))
        row_indices = tested.get_indexer(pd.MultiIndex.from_arrays(nearest_levels))
        observed = link.offset + link.gain * link.to_curve(link.scale.to_fraction(wells.response))
        well_indices = np.flatnonzero((row_indices >= 0) & np.isfinite(observed))
        points = self.points.iloc[row_indices[well_indices]]
        outlier_indices = self.model.get_outlier_indices() if self.model else np.empty(0, int)
        return {
            "doses": wells.doses[well_indices],
            "observed": observed[well_indices],
            "additive": points["additive"].to_numpy(),
            "fitted": points["fitted"].to_numpy(),
            "is_outlier": np.isin(well_indices, outlier_indices),
        }


def convert_to_response(values: Floats, link: Link) -> Floats:
    """Convert `values` from the analysis scale to the units of the response."""
    return link.scale.from_fraction(link.to_fraction((values - link.offset) / link.gain))
