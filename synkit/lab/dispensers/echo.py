"""A pick list for an Echo acoustic dispenser, and the contents of its source plates."""

from typing import Any, Literal

import attrs
import numpy as np
import pandas as pd

from synkit.lab.dispensing import compute_delivered_doses
from synkit.lab.droplets import floor_droplets, plan_droplets
from synkit.models.plates import Plate
from synkit.plugin.dispenser import DispenseOrder, DispensePlan, Dispenser
from synkit.runtime.arrays import Floats, Ints
from synkit.runtime.wording import format_count

PICK_LIST_FILE_NAME, SOURCE_PLATE_FILE_NAME = "echo_pick_list.csv", "source_plate.csv"
SOURCE_FORMAT = Plate.from_size(384)

WORKING_RANGE_UL = {"384PP": (20.0, 50.0), "384PP-65": (20.0, 65.0), "384LDV": (2.5, 12.0)}
"""The minimum and maximum volume of a source well, from the instrument's labware definitions."""

MIN_LDV_VOLUME_25_NL_UL = 3.75
"""The minimum volume of a 384LDV well with 25 nL droplets, from the same definitions."""

MAX_TRANSFER_NL = 10_000.0
"""The limit on one transfer in the definitions of 384PP plates."""


def _check_droplet(_: object, __: Any, value: float) -> None:
    if value not in (2.5, 25):
        raise ValueError(f"a droplet is 2.5 nL, or 25 on the Echo 525, got {value:g}")


@attrs.frozen
class Echo(Dispenser):
    """A Labcyte or Beckman Echo: a pick list, and the source plate to prepare."""

    name = "echo"

    droplet: float = attrs.field(default=2.5, validator=_check_droplet)
    """The volume of one droplet, in nL."""

    source: Literal["384PP", "384PP-65", "384LDV"] = attrs.field(
        default="384PP", validator=attrs.validators.in_(tuple(WORKING_RANGE_UL))
    )

    def _get_working_range_ul(self) -> tuple[float, float]:
        min_ul, max_ul = WORKING_RANGE_UL[self.source]
        return (max(min_ul, MIN_LDV_VOLUME_25_NL_UL) if self.droplet == 25 else min_ul), max_ul

    def plan(self, order: DispenseOrder) -> DispensePlan:
        well_nl = 1000 * order.plate.well_volume_ul
        max_fractions = np.array([drug.doses[-1] / (drug.stock_dose or 1) for drug in order.drugs])
        droplets, dilutions = plan_droplets(
            order.stock_nl / self.droplet,
            max_fractions * well_nl / self.droplet,
            well_nl / self.droplet,
            floor_droplets(order.max_solvent_nl / self.droplet),
        )
        transfers = self._plan_transfers(order.wells["plate"], droplets, dilutions)
        pick_list, sources = self._build_tables(order, transfers)
        volumes = droplets.astype(np.float64) * self.droplet
        return DispensePlan(
            volumes_nl=volumes,
            dilutions=dilutions,
            doses=compute_delivered_doses(order, volumes, dilutions),
            files={PICK_LIST_FILE_NAME: pick_list, SOURCE_PLATE_FILE_NAME: sources},
            summary=f"Echo pick list: {format_count(len(pick_list), 'transfer')} from "
            f"{format_count(len(sources), 'source well')} ({self.source}).",
            method=f"Acoustic transfers were planned in multiples of {self.droplet:g} nL",
        )

    def _plan_transfers(self, plates: pd.Series, droplets: Ints, dilutions: Floats) -> pd.DataFrame:
        """List each transfer, back-fill included. `refill` indexes a liquid's source wells."""
        min_ul, max_ul = self._get_working_range_ul()
        usable_nl = 1000 * (max_ul - min_ul)
        totals = droplets.sum(axis=1)
        droplets = np.column_stack([droplets, totals.max() - totals])
        dilutions = np.column_stack([dilutions, np.ones(len(plates))])
        target, liquid = np.nonzero(droplets)
        # A large volume is split into parts of at most half of a source well's usable volume.
        max_droplets = floor_droplets(min(MAX_TRANSFER_NL, usable_nl / 2) / self.droplet)
        part_counts = -(-droplets[target, liquid] // max_droplets)
        part_starts = np.repeat(part_counts.cumsum() - part_counts, part_counts)
        earlier_droplets = max_droplets * (np.arange(len(part_starts)) - part_starts)
        target, liquid = np.repeat(target, part_counts), np.repeat(liquid, part_counts)
        part_droplets = np.minimum(droplets[target, liquid] - earlier_droplets, max_droplets)
        transfers = pd.DataFrame(
            {
                "liquid": liquid,
                "dilution": dilutions[target, liquid],
                "target": target,
                "plate": plates.to_numpy()[target],
                "volume": part_droplets * float(self.droplet),
            }
        )
        # Each source well reserves its liquid's largest transfer, so its last transfer always fits.
        volumes = transfers.groupby(["liquid", "dilution"])["volume"]
        capacity_nl = usable_nl - volumes.transform("max")
        return transfers.assign(refill=(volumes.cumsum() - transfers["volume"]) // capacity_nl)

    def _build_tables(
        self, order: DispenseOrder, transfers: pd.DataFrame
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the pick list, and the table of source wells."""
        by_source = transfers.groupby(["liquid", "dilution", "refill"])
        sources = by_source["volume"].sum().reset_index()
        plate_indices, well_indices = np.divmod(np.arange(len(sources)), SOURCE_FORMAT.size)
        liquids, drugs = sources["liquid"].to_numpy(), order.drugs
        stocks = np.array([*(drug.stock_dose for drug in drugs), 0.0])
        min_ul = self._get_working_range_ul()[0]
        source_plate = pd.DataFrame(
            {
                "plate": [f"Source{index + 1}" for index in plate_indices],
                "well": np.array(SOURCE_FORMAT.well_names)[well_indices],
                "content": np.array([*(drug.name for drug in drugs), "solvent"])[liquids],
                "dilution": sources["dilution"],
                "concentration": stocks[liquids] / sources["dilution"],
                "unit": np.array([*(drug.unit for drug in drugs), ""])[liquids],
                "drawn_ul": sources["volume"] / 1000,
                "fill_ul": np.ceil(sources["volume"] / 500 + 2 * min_ul) / 2,
            }
        )
        # Sorting minimises plate changes, which dominate the instrument's run time.
        source = by_source.ngroup()
        transfers = transfers.assign(source=source, source_plate=plate_indices[source])
        transfers = transfers.sort_values(["source_plate", "plate", "source", "target"])
        pick_list = pd.DataFrame(
            {
                "Source Plate Name": source_plate["plate"].to_numpy()[transfers["source"]],
                "Source Well": source_plate["well"].to_numpy()[transfers["source"]],
                "Destination Plate Name": transfers["plate"].to_numpy(),
                "Destination Well": order.wells["well"].to_numpy()[transfers["target"]],
                "Transfer Volume": transfers["volume"].to_numpy(),
            }
        )
        return pick_list, source_plate
