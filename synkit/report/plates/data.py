"""The values that the report of a plate layout shows."""

from collections.abc import Mapping

import attrs
import pandas as pd

from synkit.models.plates import Plate
from synkit.models.study import StudySpec
from synkit.plugin.dispenser import DispensePlan
from synkit.runtime.arrays import Ints


@attrs.frozen(eq=False, kw_only=True)
class DispensingData:
    """A dispenser's plan and the doses that it delivers."""

    dispenser_name: str
    plan: DispensePlan
    source_plate: pd.DataFrame | None
    delivered_doses: pd.DataFrame
    records_delivered_doses: bool
    """Whether the plate sheet holds the rounded, delivered doses rather than the planned ones."""
    solvent_percent: float


@attrs.frozen(eq=False, kw_only=True)
class PlatesData:
    """A plate layout. `wells` and `maps` are the tables of `PlatesResult`."""

    study: StudySpec
    plate: Plate
    seed: int
    wells: pd.DataFrame
    maps: pd.DataFrame
    role_colors: Mapping[str, str]
    """The colour of each well role, in the order of display."""
    replicate_counts: Ints
    """The number of wells of each treatment."""
    skipped_monotherapy_count: int
    """The number of single-drug doses omitted because an earlier round has them."""
    dispensing: DispensingData | None

    @property
    def plate_numbers(self) -> list[int]:
        return list(map(int, self.maps["plate"].unique()))
