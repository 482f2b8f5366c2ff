"""The contract for dispensers."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import ClassVar

import attrs
import pandas as pd

from synkit.contracts.base import Plugin
from synkit.models.drug import Drug
from synkit.models.plates import Plate
from synkit.runtime.arrays import Floats

DOSE_TOLERANCE = 0.05
"""The maximum relative error of a delivered dose."""


@attrs.frozen(eq=False, kw_only=True)
class DispenseOrder:
    """The doses requested for each well.

    :param wells: A row for each well: `plate`, `well`, `row` and `column` (from 0), and `role`.
    :param doses: The doses, shaped (wells, drugs), each in its drug's unit.
    :param drugs: The drugs that have a stock. `stock_dose` is its concentration in the drug's unit.
    :param plate: The format, with `rows`, `columns` and `well_volume_ul`.
    :param max_solvent_nl: The maximum total volume dispensed into one well, in nL.
    """

    wells: pd.DataFrame
    doses: Floats
    drugs: tuple[Drug, ...]
    plate: Plate
    max_solvent_nl: float

    @property
    def stock_nl(self) -> Floats:
        """The volume of undiluted stock that gives each dose exactly, in nL: (wells, drugs)."""
        stock_doses = [drug.stock_dose or 0.0 for drug in self.drugs]
        return 1000 * self.plate.well_volume_ul * self.doses / stock_doses


@attrs.frozen(eq=False, kw_only=True)
class DispensePlan:
    """The transfers that fill an order. Solvent is assumed to equalise the wells' total volumes.

    :param volumes_nl: The volume of each stock or of its dilution, in nL, shaped (wells, drugs).
    :param dilutions: The dilution factor of that stock, 1 if undiluted, shaped (wells, drugs).
    :param doses: The doses that the plate sheet records, shaped (wells, drugs).
    :param files: The tables, text or bytes for the instrument and its operator, by file name.
    :param summary: A sentence that says what was written.
    :param method: A clause for a paper's methods, such as "Doses were pipetted by hand".
    """

    volumes_nl: Floats
    dilutions: Floats
    doses: Floats
    files: Mapping[str, pd.DataFrame | str | bytes]
    summary: str
    method: str = "Doses were dispensed from stocks"


class Dispenser(Plugin):
    """A converter from a plate layout to an instrument's files.

    Invariant: its volumes deliver every dose within 5%, and equal orders give equal bytes.
    """

    kind: ClassVar[str] = "dispenser"

    @abstractmethod
    def plan(self, order: DispenseOrder) -> DispensePlan:
        """Plan the transfers for `order`, or raise `InputError` if the instrument cannot fill it.

        :param order: The wells and their doses. synkit rejects a plan above `max_solvent_nl`.
        """
