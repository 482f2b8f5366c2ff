"""The steps common to all dispensers: the solvent limit, and the table of delivered doses."""

import re

import attrs
import numpy as np
import pandas as pd

from synkit.contracts.guard import validate_array, wrap_plugin_errors
from synkit.lab.droplets import round_doses
from synkit.models.plates import Plate
from synkit.models.study import StudySpec
from synkit.plugin.dispenser import DispenseOrder, DispensePlan, Dispenser
from synkit.runtime.arrays import Floats
from synkit.runtime.errors import InputError, warn

MAX_SOLVENT_UL = 20.0
"""The limit on the total volume dispensed into one well."""

SOLVENT_WARNING_PERCENT = 1.0

_ROUNDING_FACTOR = 1 + 1e-6
_PLAIN_NAME = re.compile(r"\w[\w. -]*")
_RESERVED_NAME = re.compile(r"(?i)(?:plates|design|model|precision|delivered_doses|report)\..*")


@attrs.frozen(eq=False, kw_only=True)
class DispensingResult:
    """A dispenser's plan for a layout, and the doses that it delivers."""

    dispenser: Dispenser
    plan: DispensePlan
    delivered_doses: pd.DataFrame
    doses: Floats
    """The recorded doses, of shape (wells, drugs). A drug without a stock has its planned doses."""

    records_delivered_doses: bool
    """Whether rounding made the recorded doses differ from the planned ones."""

    solvent_percent: float


def plan_dispensing(
    dispenser: Dispenser, study: StudySpec, wells: pd.DataFrame, doses: Floats, plate: Plate
) -> DispensingResult | None:
    """Plan the dispensing of `doses` into labelled `wells`. Return None if no drug has a stock."""
    has_stock = np.array([drug.stock is not None for drug in study.drugs])
    if not has_stock.any():
        return None
    max_percent, well_nl = study.constraints.max_solvent_percent, 1000 * plate.well_volume_ul
    order = DispenseOrder(
        wells=wells[["plate", "well", "row", "column", "role"]],
        doses=doses[:, has_stock],
        drugs=tuple(drug for drug in study.drugs if drug.stock is not None),
        plate=plate,
        max_solvent_nl=min(well_nl * (max_percent or 100.0) / 100, 1000 * MAX_SOLVENT_UL),
    )

    def check_solvent(volumes_nl: Floats, hint: str) -> float:
        totals_nl = volumes_nl.sum(axis=1)
        percent = float(100 * totals_nl.max() / well_nl)
        if totals_nl.max() > order.max_solvent_nl * _ROUNDING_FACTOR:
            limit_name = "[constraints] max_solvent_percent" if max_percent else "dispensing"
            raise InputError(
                f"{study.label}: '{wells['label'].iloc[int(totals_nl.argmax())]}' needs "
                f"{percent:.3g}% solvent in {plate.well_volume_ul:g} µL, but {limit_name} allows "
                f"{100 * order.max_solvent_nl / well_nl:.3g}%. {hint}"
            )
        return percent

    check_solvent(order.stock_nl, "Use stronger stocks or lower doses, or allow more solvent.")
    plan = build_validated_plan(dispenser, order)
    percent = check_solvent(
        plan.volumes_nl,
        f"The dispenser ({dispenser}) gives each drug whole droplets: raise [plates] "
        "well_volume_ul, use larger wells or smaller droplets, or allow more solvent.",
    )
    if not max_percent and percent > SOLVENT_WARNING_PERCENT:
        warn(
            f"Every well will hold {percent:.3g}% solvent, which is more than most cells "
            "tolerate. Use stronger stocks, or set [constraints] max_solvent_percent."
        )
    if omitted := ", ".join(drug.name for drug in study.drugs if drug.stock is None):
        warn(f"The dispenser omits {omitted}: specify a stock, or add them by hand.")
    recorded_doses = doses.copy()
    recorded_doses[:, has_stock] = plan.doses
    return DispensingResult(
        dispenser=dispenser,
        plan=plan,
        delivered_doses=_tabulate_delivered_doses(order, plan),
        doses=recorded_doses,
        records_delivered_doses=not np.array_equal(recorded_doses, doses),
        solvent_percent=percent,
    )


def build_validated_plan(dispenser: Dispenser, order: DispenseOrder) -> DispensePlan:
    """Call `dispenser.plan`, and check the plan's arrays and file names."""
    with wrap_plugin_errors(dispenser, "plan"):
        plan = dispenser.plan(order)
        for array in (plan.volumes_nl, plan.dilutions, plan.doses):
            validate_array(dispenser, "plan", order.doses.shape, array)
        for name in plan.files:
            if not _PLAIN_NAME.fullmatch(name) or _RESERVED_NAME.fullmatch(name):
                raise ValueError(f"{name!r} is not a plain file name, or is reserved by synkit")
    return plan


def compute_delivered_doses(order: DispenseOrder, volumes_nl: Floats, dilutions: Floats) -> Floats:
    """Convert volumes to doses, of shape (wells, drugs). An exact volume gives the planned dose."""
    stocks = np.array([drug.stock_dose for drug in order.drugs])
    doses = volumes_nl / dilutions * stocks / (1000 * order.plate.well_volume_ul)
    return np.where(
        np.isclose(doses, order.doses, rtol=1e-9, atol=0), order.doses, round_doses(doses)
    )


def _tabulate_delivered_doses(order: DispenseOrder, plan: DispensePlan) -> pd.DataFrame:
    is_dosed = order.doses.T != 0
    planned = order.doses.T[is_dosed]
    delivered = compute_delivered_doses(order, plan.volumes_nl, plan.dilutions).T[is_dosed]
    drug_indices = is_dosed.nonzero()[0]
    table = pd.DataFrame(
        {
            "drug": drug_indices,
            "unit": np.array([drug.unit for drug in order.drugs])[drug_indices],
            "planned": planned,
            "delivered": delivered,
            "error_percent": (100 * delivered / planned - 100).round(2),
            "dilution": plan.dilutions.T[is_dosed],
            "volume_nl": plan.volumes_nl.T[is_dosed],
        }
    )
    table = table.drop_duplicates().sort_values(["drug", "planned", "delivered"], ignore_index=True)
    return table.assign(drug=[order.drugs[index].name for index in table["drug"]])
