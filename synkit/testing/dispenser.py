"""The invariants of dispensers."""

import itertools

import numpy as np
import pandas as pd

from synkit.lab.dispensing import build_validated_plan, compute_delivered_doses
from synkit.models.drug import Drug
from synkit.models.plates import Plate
from synkit.plugin import DispenseOrder, Dispenser
from synkit.plugin.dispenser import DOSE_TOLERANCE
from synkit.testing.invariant import require

_DRUGS = (
    Drug(name="MEKi", doses=(0, 0.3, 7, 110, 3000), unit="nM", stock="10 mM"),
    Drug(name="5-FU <β>", doses=(0, 0.5, 4, 20), unit="µM", stock="20 mM"),
)
"""Drugs whose doses span four decades. The lowest needs far less than one droplet of stock."""


def _make_order() -> DispenseOrder:
    """Make an order for the full factorial of `_DRUGS` on each of two 96-well plates."""
    plate = Plate.from_size(96)
    doses = np.tile(list(itertools.product(*(drug.doses for drug in _DRUGS))), (2, 1))
    well_indices = np.tile(plate.inner_wells[: len(doses) // 2], 2)
    wells = pd.DataFrame(
        {
            "plate": np.repeat([3, 4], len(doses) // 2),
            "well": np.array(plate.well_names)[well_indices],
            "row": well_indices // plate.columns,
            "column": well_indices % plate.columns,
            "role": np.array(["control", "single", "combination"])[(doses > 0).sum(axis=1)],
        }
    )
    return DispenseOrder(wells=wells, doses=doses, drugs=_DRUGS, plate=plate, max_solvent_nl=5000)


def check_delivered_doses(dispenser: Dispenser) -> None:
    """Its volumes give every dose within 5%, and no drug to a well that should have none."""
    plan = build_validated_plan(dispenser, order := _make_order())
    require((plan.dilutions >= 1).all(), f"`dilutions` must be >= 1, got {plan.dilutions.min():g}.")
    delivered = compute_delivered_doses(order, plan.volumes_nl, plan.dilutions)
    is_close = np.allclose(delivered, order.doses, rtol=DOSE_TOLERANCE + 1e-5, atol=0)
    require(is_close, "`volumes_nl` and `dilutions` give a dose outside the tolerance.")


def check_recorded_doses(dispenser: Dispenser) -> None:
    """It records either the doses that were planned or those that its volumes give."""
    plan = build_validated_plan(dispenser, order := _make_order())
    delivered = compute_delivered_doses(order, plan.volumes_nl, plan.dilutions)
    is_either = any(np.allclose(plan.doses, d, rtol=1e-5, atol=0) for d in (order.doses, delivered))
    require(is_either, "The plan's `doses` equal neither the ordered nor the delivered doses.")


def check_solvent_limit(dispenser: Dispenser) -> None:
    """It keeps within a limit that leaves it ample room."""
    plan = build_validated_plan(dispenser, order := _make_order())
    total_nl, limit_nl = plan.volumes_nl.sum(axis=1).max(), order.max_solvent_nl
    require(total_nl <= limit_nl, f"A well gets {total_nl:g} nL; the limit is {limit_nl:g} nL.")


def check_deterministic_files(dispenser: Dispenser) -> None:
    """It writes a file or more, and the same order gives the same content."""
    first, second = (
        {
            name: content.to_csv() if isinstance(content, pd.DataFrame) else content
            for name, content in build_validated_plan(dispenser, _make_order()).files.items()
        }
        for _ in range(2)
    )
    require(first and all(first.values()), "The plan's `files` are missing or empty.")
    require(first == second, "The files differ between calls. Omit timestamps and random names.")


INVARIANTS = {
    "delivers_the_doses": check_delivered_doses,
    "records_the_doses": check_recorded_doses,
    "keeps_to_the_solvent_limit": check_solvent_limit,
    "writes_the_same_files": check_deterministic_files,
}
