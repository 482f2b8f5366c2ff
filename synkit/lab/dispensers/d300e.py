"""A protocol for a Tecan or HP D300e digital dispenser.

The protocol holds concentrations, from which the instrument computes volumes. This module
reproduces its volume steps only to choose the stock dilutions and to total the solvent.
"""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import attrs
import numpy as np

from synkit.models.drug import Drug
from synkit.models.units import parse_unit
from synkit.plugin.dispenser import DOSE_TOLERANCE, DispenseOrder, DispensePlan, Dispenser
from synkit.runtime.arrays import Floats
from synkit.runtime.errors import InputError
from synkit.runtime.wording import format_count

PROTOCOL_FILE_NAME = "d300e_protocol.hpdd"

# The instrument's volume steps and limit for fluids in DMSO.
FINE_STEP_NL, MAX_FINE_NL, COARSE_STEP_NL = 0.02, 3.6, 0.4
MAX_FLUID_NL = 10_000.0
MAX_PLATES = 32

_DMSO_CLASS_ID = "0"
_DEFAULT_DMSO_FRACTION = 0.01
_UNITS = {
    "molar": {0: "M", -3: "mM", -6: "µM", -9: "nM", -12: "pM"},
    "mass": {0: "mg_mL", -3: "µg_mL", -6: "ng_mL"},
}
"""The instrument's units, by decimal exponent relative to mol/L or g/L."""

_DEFAULT_EXPONENT = -6
_ROLES_WITHOUT_BACKFILL = ("blank", "positive")
"""These get no solvent, because a solvent-only well is imported as an untreated control."""


def _round_to_steps(volumes_nl: Floats) -> Floats:
    step = np.where(volumes_nl <= MAX_FINE_NL, FINE_STEP_NL, COARSE_STEP_NL)
    return np.asarray((np.rint(volumes_nl / step) * step).round(2))


@attrs.frozen
class D300e(Dispenser):
    """A Tecan or HP D300e: a protocol to open in its software."""

    name = "d300e"

    def plan(self, order: DispenseOrder) -> DispensePlan:
        plate_count = order.wells["plate"].nunique()
        if plate_count > MAX_PLATES:
            raise InputError(
                f"A D300e protocol holds {MAX_PLATES} plates, and this layout has {plate_count}. "
                "Use larger plates, or split the design."
            )
        dilutions = np.ones_like(order.stock_nl)
        # Dilute tenfold until the rounding error of each volume is within DOSE_TOLERANCE.
        while True:
            volumes = _round_to_steps(exact_nl := order.stock_nl * dilutions)
            is_inaccurate = np.abs(volumes - exact_nl) > DOSE_TOLERANCE * exact_nl
            if not is_inaccurate.any():
                break
            dilutions[is_inaccurate] *= 10
        if volumes.max() > MAX_FLUID_NL:
            raise InputError(
                f"A D300e gives a well at most {MAX_FLUID_NL / 1000:g} µL of a fluid, and "
                f"{order.drugs[volumes.max(axis=0).argmax()].name} needs "
                f"{volumes.max() / 1000:.3g}. Use a stronger stock."
            )
        return DispensePlan(
            volumes_nl=volumes,
            dilutions=dilutions,
            doses=order.doses,
            files={
                PROTOCOL_FILE_NAME: _build_protocol(order, dilutions, volumes.sum(axis=1).max())
            },
            summary=f"D300e protocol: {format_count(plate_count, 'plate')}, "
            f"in {PROTOCOL_FILE_NAME}.",
            method="Doses were dispensed digitally from stocks in DMSO",
        )


def _choose_unit_exponents(drugs: Sequence[Drug]) -> dict[str, int]:
    """Return the exponent of the molar and the mass unit: the drugs' if they agree, else micro."""
    units = [parse_unit(drug.unit) for drug in drugs]
    for drug, (kind, _) in zip(drugs, units, strict=True):
        if kind not in _UNITS:
            raise InputError(
                f"A D300e takes molar or mass concentrations, and {drug.name} is in "
                f"{drug.unit!r}. Change its unit, or omit its stock and add it by hand."
            )
    exponents = {}
    for kind, supported in _UNITS.items():
        used = {exponent for unit_kind, exponent in units if unit_kind == kind}
        exponents[kind] = (
            min(used) if len(used) == 1 and used <= set(supported) else _DEFAULT_EXPONENT
        )
    return exponents


def _add_children(parent: Element, **values_by_tag: object) -> None:
    for tag, value in values_by_tag.items():
        SubElement(parent, tag).text = _format_value(value)


def _format_value(value: object) -> str:
    return f"{value:.13G}" if isinstance(value, float) else str(value)


def _build_protocol(order: DispenseOrder, dilutions: Floats, solvent_nl: float) -> bytes:
    exponents = _choose_unit_exponents(order.drugs)
    molar_unit, mass_unit = (_UNITS[kind][exponents[kind]] for kind in ("molar", "mass"))
    units = [parse_unit(drug.unit) for drug in order.drugs]
    scales = np.array([10.0 ** (exponent - exponents[kind]) for kind, exponent in units])
    root = Element("Protocol")
    _add_children(root, Version=3, VolumeUnit="nL", ConcentrationUnit=molar_unit)
    _add_children(root, MolarityConcentrationUnit=molar_unit, MassConcentrationUnit=mass_unit)
    fluid_ids = _add_fluids(SubElement(root, "Fluids"), order.drugs, scales, dilutions, mass_unit)
    _add_children(root, ShakePerFluid=False, ShakePlateDuration=5, ShakePerWell=False)
    _add_children(root, ShakeThresholdVolume=100, BackfillOrder="Mixed", BackfillNoDispense=False)
    plates = SubElement(root, "Plates")
    backfill = SubElement(SubElement(root, "Backfills"), "Backfill")
    backfill.attrib |= {"ClassID": _DMSO_CLASS_ID, "Type": "ToMaxVolume"}
    backfill_wells = SubElement(backfill, "Wells")
    doses = (order.doses * scales).tolist()
    wells_by_plate = order.wells.reset_index(drop=True).groupby("plate", sort=False)
    for plate_index, (name, table) in enumerate(wells_by_plate):
        wells = _add_plate(plates, order, str(name), solvent_nl)
        for index, row, column, role in table[["row", "column", "role"]].itertuples():
            if role not in _ROLES_WITHOUT_BACKFILL:
                SubElement(backfill_wells, "Well", P=str(plate_index), R=str(row), C=str(column))
            if any(doses[index]):
                well = SubElement(wells, "Well", Row=str(row), Col=str(column))
                for drug in np.flatnonzero(doses[index]).tolist():
                    fluid = SubElement(well, "Fluid", ID=fluid_ids[drug, dilutions[index, drug]])
                    fluid.text = _format_value(doses[index][drug])
    indent(root)
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True))


def _add_fluids(
    parent: Element, drugs: Sequence[Drug], scales: Floats, dilutions: Floats, mass_unit: str
) -> dict[tuple[int, float], str]:
    """Add each stock and its dilutions, and return their IDs by drug index and dilution factor."""
    ids: dict[tuple[int, float], str] = {}
    for drug_index, drug in enumerate(drugs):
        for factor in np.union1d(dilutions[:, drug_index], [1.0]).tolist():
            ids[drug_index, factor] = str(len(ids))
            fluid = SubElement(parent, "Fluid", ID=ids[drug_index, factor])
            if factor == 1:
                _add_children(fluid, Name=drug.name)
            else:
                _add_children(fluid, Name=f"{drug.name} - 1:{factor:.0f}")
                _add_children(
                    fluid, RootFluidID=ids[drug_index, 1.0], DilutionFactor=f"{factor:.0f}"
                )
            # Concentration is in the protocol's unit. ConcentrationUnit affects only the display.
            concentration = float((drug.stock_dose or 0.0) * scales[drug_index] / factor)
            display_unit = "mM" if parse_unit(drug.unit)[0] == "molar" else mass_unit
            _add_children(fluid, ByVol=False, Concentration=concentration)
            _add_children(fluid, ConcentrationUnit=display_unit, ClassID=_DMSO_CLASS_ID)
    return ids


def _add_plate(parent: Element, order: DispenseOrder, name: str, solvent_nl: float) -> Element:
    """Add a plate to `parent`, and return its empty Wells element."""
    well_nl = 1000.0 * order.plate.well_volume_ul
    limit_nl = min(order.max_solvent_nl, max(_DEFAULT_DMSO_FRACTION * well_nl, solvent_nl))
    plate = SubElement(parent, "Plate")
    _add_children(plate, PlateType=f"Default{order.plate.size}")
    _add_children(plate, Rows=order.plate.rows, Cols=order.plate.columns, Name=name)
    _add_children(plate, AssayVolume=well_nl, DMSOLimit=float(limit_nl / well_nl), DontShake=False)
    wells = SubElement(plate, "Wells")
    SubElement(plate, "Randomize")
    return wells
