"""Layouts on a study's listed doses, and the standard checkerboards and rays."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Self

import attrs
import numpy as np

from synkit.models.doses import count_dosed_drugs, is_combination
from synkit.models.plates import Plate
from synkit.runtime.arrays import Bools, Floats, Ints
from synkit.study.definition import Study
from synkit.study.region import build_feasible_region

MAX_WELLS = 3072
"""The limit on a layout, which is analysed hundreds of times: two 1536-well plates."""


@attrs.frozen(eq=False)
class PowerLayout:
    """Distinct doses, monotherapy and control included, with the replicate count of each."""

    name: str
    doses: Floats
    replicates: Ints
    plate_count: int = 1
    """Wells are divided evenly among the plates, each of which is normalised by its controls."""

    @classmethod
    def from_wells(cls, name: str, well_doses: Floats, plate: Plate | None) -> Self:
        """Group `well_doses`, of shape (wells, drugs), adding any controls that `plate` needs."""
        plate_count, treated_count = 1, int(well_doses.any(axis=1).sum())
        if plate:
            plate_count = math.ceil(treated_count / plate.capacity)
            missing_count = max(plate_count * plate.controls - (len(well_doses) - treated_count), 0)
            well_doses = np.vstack([well_doses, np.zeros((missing_count, well_doses.shape[1]))])
        doses, replicates = np.unique(well_doses, axis=0, return_counts=True)
        order = np.argsort(-count_dosed_drugs(doses), kind="stable")
        return cls(name, doses[order], replicates[order], plate_count)

    @property
    def well_count(self) -> int:
        return int(self.replicates.sum())

    @property
    def mean_replicates(self) -> int:
        """The mean number of wells per combination, rounded."""
        return round(float(self.replicates[is_combination(self.doses)].mean()))

    @property
    def key(self) -> bytes:
        """A dictionary key, equal for layouts that differ only in `name`."""
        return self.doses.tobytes() + self.replicates.tobytes()


@attrs.frozen(eq=False)
class CandidateSet:
    """The doses that a layout may use. A level is an index into a drug's `listed_doses`."""

    listed_doses: Sequence[Floats]
    """Each drug's doses, in ascending order."""

    is_feasible: Callable[[Ints], Bools]
    """Tests levels of shape (n, drugs) against the study's constraints."""

    plate: Plate | None = None

    @classmethod
    def from_study(cls, study: Study, plate: Plate | None) -> Self:
        listed_doses = [np.array(drug.doses) for drug in study.drugs]
        return cls(listed_doses, build_feasible_region(study).allows, plate)

    def find_monotherapy_levels(self, drug_index: int) -> Ints:
        """Return the levels of the positive doses at which the drug is feasible by itself."""
        levels = np.flatnonzero(self.listed_doses[drug_index])
        axis = np.arange(len(self.listed_doses)) == drug_index
        return levels[self.is_feasible(np.outer(levels, axis))]

    def build_monotherapy(self, drug_index: int, levels: Ints) -> Floats:
        """Return the doses, of shape (levels, drugs), of the drug by itself at `levels`."""
        axis = np.arange(len(self.listed_doses)) == drug_index
        return np.outer(self.listed_doses[drug_index][levels], axis)

    def select_combinations(self, levels: Ints) -> Floats:
        """Return the doses of the rows of `levels` that are feasible combinations."""
        doses = np.column_stack(list(map(np.take, self.listed_doses, levels.T, strict=True)))
        return np.asarray(doses[is_combination(doses) & self.is_feasible(levels)])

    def build_grid(self, levels_by_drug: Sequence[Ints]) -> Floats:
        """Return every feasible combination of these levels, and of dose 0 where it is listed."""
        axes = [
            np.append(np.flatnonzero(doses == 0), levels)
            for doses, levels in zip(self.listed_doses, levels_by_drug, strict=True)
        ]
        return self.select_combinations(np.array(list(itertools.product(*axes))))


def build_standard_layouts(ic50s: Floats, candidates: CandidateSet) -> dict[str, Floats]:
    """Return the distinct doses of two checkerboards and a ray design, by layout name.

    As nearly as the listed doses allow, the small checkerboard has twofold steps up to twice the
    IC50, and the large one threefold steps on both sides of it. The rays use twofold steps too:
    one is an equal mixture, and each of the others has an excess of one drug.
    """
    drugs = range(len(ic50s))

    def match_series(count: int, fold: float, centres: Floats) -> list[Ints]:
        return [_match_dilutions(candidates, drug, count, fold, centres[drug]) for drug in drugs]

    def add_monotherapy_and_control(combinations: Floats, series: Sequence[Ints]) -> Floats:
        monotherapy = [candidates.build_monotherapy(drug, series[drug]) for drug in drugs]
        return np.unique(np.vstack([combinations, *monotherapy, np.zeros(len(drugs))]), axis=0)

    layouts = {}
    small_count, large_count = (5, 7) if len(drugs) == 2 else (3, 5)
    for series in (match_series(large_count, 3, ic50s), match_series(small_count, 2, ic50s / 2)):
        if len(combinations := candidates.build_grid(series)):
            shape = "×".join(str(len(levels) + 1) for levels in series)
            layouts[f"checkerboard {shape}"] = add_monotherapy_and_control(combinations, series)
    series = match_series(5, 2, ic50s / 2)
    ray_length = min(map(len, series))
    diagonal = np.column_stack([levels[-ray_length:] for levels in series])
    rays = [diagonal, *(np.where(axis, diagonal[1:], diagonal[:-1]) for axis in np.eye(len(drugs)))]
    if len(combinations := candidates.select_combinations(np.vstack(rays))):
        layouts[f"{len(rays)} rays"] = add_monotherapy_and_control(combinations, series)
    return layouts


def _match_dilutions(
    candidates: CandidateSet, drug_index: int, count: int, fold: float, centre: float
) -> Ints:
    """Return `count` evenly spaced levels nearest in log dose to a `fold` series about `centre`."""
    levels = candidates.find_monotherapy_levels(drug_index)
    count = min(count, len(levels))
    target = np.log(centre) + np.log(fold) * (np.arange(count) - (count - 1) / 2)
    subsets = [
        levels[start::stride][:count]
        for stride in range(1, len(levels))
        for start in range(len(levels) - stride * (count - 1))
    ]
    log_doses = np.log(candidates.listed_doses[drug_index][np.array(subsets)])
    return subsets[int(((log_doses - target) ** 2).sum(axis=1).argmin())]
