"""The randomised assignment of treatments to plates and wells."""

import math
from collections.abc import Sequence

import attrs
import numpy as np

from synkit.models.doses import count_dosed_drugs
from synkit.models.plates import Plate
from synkit.runtime.arrays import Floats, Ints
from synkit.runtime.errors import InputError

MAX_WELLS = 100_000
ROLES = ("combination", "single", "control", "positive", "blank")
COMBINATION, SINGLE, CONTROL, POSITIVE, BLANK = range(len(ROLES))


@attrs.frozen(eq=False, kw_only=True)
class PlateLayout:
    """The used wells, sorted by plate and well. Indices start at 0."""

    plate_indices: Ints
    well_indices: Ints
    role_indices: Ints
    """An index into `ROLES`."""

    run_indices: Ints
    """The index of the treatment, or −1 for a well that the layout added."""

    doses: Floats
    """Of shape (wells, drugs)."""


def assign_wells(
    treatments: Floats,
    replicates: Ints,
    plate: Plate,
    rng: np.random.Generator,
    min_control_count: int = 0,
) -> PlateLayout:
    """Assign the `replicates` of each row of `treatments`, and each plate's controls, to wells.

    At least `min_control_count` untreated wells are divided evenly among the plates.
    """
    treated_count, treatment_count = int(replicates.sum()), len(treatments)
    min_plate_count = math.ceil(
        (treated_count + min_control_count) / (plate.capacity + plate.controls)
    )
    plate_count = max(math.ceil(treated_count / plate.capacity), min_plate_count)
    extra_control_count = max(min_control_count - plate_count * plate.controls, 0)
    reserved_count = plate_count * plate.reserved_well_count
    if (well_count := treated_count + extra_control_count + reserved_count) > MAX_WELLS:
        raise InputError(
            f"This layout needs {well_count:,} wells, and the limit is {MAX_WELLS:,}. "
            "Split the design, or lower its replicates."
        )
    if extra_control_count:
        treatments = np.vstack([treatments, 0 * treatments[0]])
        replicates = np.r_[replicates, extra_control_count]
    roles = np.array([CONTROL, SINGLE, COMBINATION])[np.minimum(count_dosed_drugs(treatments), 2)]
    # Assigning the monotherapy wells first divides them evenly among the plates.
    order = np.lexsort((rng.random(len(roles)), roles != SINGLE))
    runs = np.repeat(order, replicates[order])
    counts_per_plate = [plate.controls, plate.positives, plate.blanks]
    reserved_roles = np.repeat([CONTROL, POSITIVE, BLANK], counts_per_plate)
    reserved_plates = np.repeat(np.arange(plate_count), plate.reserved_well_count)
    plates = np.r_[_assign_plates(replicates[order], plate_count, rng), reserved_plates]
    wells = np.empty_like(plates)
    for plate_index, count in enumerate(np.bincount(plates)):
        wells[plates == plate_index] = rng.choice(plate.inner_wells, count, replace=False)
    order = np.lexsort((wells, plates))
    return PlateLayout(
        plate_indices=plates[order],
        well_indices=wells[order],
        role_indices=np.r_[roles[runs], np.tile(reserved_roles, plate_count)][order],
        run_indices=np.r_[np.where(runs < treatment_count, runs, -1), np.full(reserved_count, -1)][
            order
        ],
        doses=np.pad(treatments[runs], ((0, reserved_count), (0, 0)))[order],
    )


def find_missing_monotherapy(runs: Floats, listed_doses: Sequence[Sequence[float]]) -> Floats:
    """Return a monotherapy row for each positive dose in `listed_doses` that `runs` lacks.

    A curve needs two doses, so a drug with one listed dose also gets half of that dose.
    """
    monotherapy, rows = runs[count_dosed_drugs(runs) == 1], []
    for drug_index, axis in enumerate(np.eye(len(listed_doses))):
        doses = [dose for dose in listed_doses[drug_index] if dose > 0]
        if len(doses) == 1:
            doses.append(doses[0] / 2)
        present_doses = monotherapy[:, drug_index]
        rows += [dose * axis for dose in doses if not np.isclose(present_doses, dose, atol=0).any()]
    return np.array(rows).reshape(-1, len(listed_doses))


def _assign_plates(replicates: Ints, plate_count: int, rng: np.random.Generator) -> Ints:
    """Return a plate index for each replicate: emptiest plates first, ties broken at random."""
    used_counts, assignments = np.zeros(plate_count), []
    for count in replicates:
        assignments.append(np.resize(np.argsort(used_counts + rng.random(plate_count)), count))
        used_counts += np.bincount(assignments[-1], minlength=plate_count)
    return np.concatenate(assignments)
