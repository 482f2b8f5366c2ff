"""The wells that plates hold besides a design's runs, and what those leave of a budget."""

import math
from collections.abc import Sequence

import attrs
import numpy as np

from synkit.gp import Problem
from synkit.lab.layout import find_missing_monotherapy
from synkit.models.plates import Plate
from synkit.runtime.arrays import Floats, Ints
from synkit.runtime.errors import InputError, warn
from synkit.study.definition import Study
from synkit.study.runs import DesignTable


@attrs.frozen(eq=False)
class AddedWells:
    """The monotherapy and control wells that `plate_count` plates of one format will hold."""

    plate: Plate
    plate_count: int
    doses: Floats
    """Shape (treatments, drugs): each missing monotherapy dose, and last the untreated control."""
    well_counts: Ints

    @property
    def monotherapy_count(self) -> int:
        return int(self.well_counts[:-1].sum())

    @property
    def reserved_count(self) -> int:
        """The number of control, positive and blank wells on all plates."""
        return self.plate_count * self.plate.reserved_well_count

    def extend_problem(self, study: Study, problem: Problem) -> Problem:
        """Append these wells to the runs done, except those below some drug's lowest dose."""
        is_modeled = (self.doses >= [drug.doses[0] for drug in study.drugs]).all(axis=1)
        well_counts = np.r_[problem.model.W(len(problem.done)), self.well_counts[is_modeled]]
        done = np.vstack([problem.done, study.coordinates(self.doses[is_modeled])])
        model = attrs.evolve(problem.model, wells=well_counts)
        return attrs.evolve(problem, model=model, done=done)


def plan_added_wells(
    study: Study, rounds: Sequence[DesignTable], plate: Plate, run_count: int
) -> AddedWells:
    """Return what plates add to `run_count` runs, given the earlier `rounds`."""
    monotherapy = _list_monotherapy(study, rounds)
    plate_count = math.ceil((run_count + len(monotherapy)) * study.replicates / plate.capacity)
    return _build_added_wells(study, monotherapy, plate, plate_count)


def divide_budget(
    study: Study, rounds: Sequence[DesignTable], plate: Plate | None, well_count: int
) -> tuple[AddedWells, int]:
    """Divide `well_count` wells into those that plates add, and the number left to choose."""
    plate = plate or _select_default_plate(study, well_count)
    full_count, remainder = divmod(well_count, len(plate.inner_wells))
    if full_count and 0 < remainder <= plate.positives + plate.blanks:
        warn(
            f"{remainder} of `wells` = {well_count:,} stay unused: they would start a plate that "
            "holds only positives and blanks."
        )
        well_count -= remainder
    plate_count = _count_plates(plate, well_count)
    added = _build_added_wells(study, _list_monotherapy(study, rounds), plate, plate_count)
    free_count = well_count - added.monotherapy_count - added.reserved_count
    if free_count < 1:
        raise InputError(
            f"`wells` = {well_count:,} leaves no well to choose: the single drugs take "
            f"{added.monotherapy_count:,}, and the controls {added.reserved_count:,}. Raise "
            "`wells`, list fewer doses, or lower [model] replicates or [plates] controls."
        )
    return added, free_count


def _select_default_plate(study: Study, well_count: int) -> Plate:
    """Return the 96-well format if one plate suffices, or else that which reserves more wells."""
    large = Plate.from_size(384, study.plates)
    try:
        small = Plate.from_size(96, study.plates)
    except InputError:  # the study's [plates] need the larger format
        return large
    if _count_plates(small, well_count) == 1:
        return small
    return max(small, large, key=lambda p: _count_plates(p, well_count) * p.reserved_well_count)


def _count_plates(plate: Plate, well_count: int) -> int:
    return math.ceil(well_count / len(plate.inner_wells))


def _list_monotherapy(study: Study, rounds: Sequence[DesignTable]) -> Floats:
    earlier_doses = np.vstack([np.empty((0, len(study.drugs))), *(r.doses for r in rounds)])
    return find_missing_monotherapy(earlier_doses, [drug.doses for drug in study.drugs])


def _build_added_wells(
    study: Study, monotherapy: Floats, plate: Plate, plate_count: int
) -> AddedWells:
    well_counts = np.r_[np.full(len(monotherapy), study.replicates), plate_count * plate.controls]
    return AddedWells(plate, plate_count, np.pad(monotherapy, ((0, 1), (0, 0))), well_counts)
