"""The protocol of a Tecan or HP D300e: a .tdd or .hpdd file, which is XML."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import attrs
import pandas as pd

from synkit.models.addresses import MAX_COLUMNS, ROW_NAMES, format_well_name
from synkit.models.units import parse_unit
from synkit.plugin.reader import LayoutReader, Sheet
from synkit.runtime.errors import InputError

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

DILUTION_SUFFIX = re.compile(r"\s+-\s+1:\d[\d.,]*$")
"""The end of the name of a diluted stock."""


def parse_xml(sheet: Sheet) -> Element:
    from defusedxml import DefusedXmlException, ElementTree

    try:
        root: Element = ElementTree.fromstring(sheet.text.lstrip("\ufeff \t\r\n"))
    except (ElementTree.ParseError, DefusedXmlException) as error:
        raise InputError(
            f"{sheet.source} is not readable XML ({error}). Save it again from the dispenser."
        ) from None
    return root


@attrs.frozen
class D300eProtocol(LayoutReader):
    """The protocol of a Tecan or HP D300e (.tdd, .hpdd): the doses as planned."""

    name = "d300e-protocol"

    def recognises(self, sheets: Sequence[Sheet]) -> bool:
        start = sheets[0].text[:2000].lstrip("\ufeff \t\r\n")
        return start.startswith("<") and bool(re.search(r"<Protocol[\s>]", start))

    def read(self, sheets: Sequence[Sheet]) -> pd.DataFrame:
        root, source = parse_xml(sheets[0]), sheets[0].source
        try:
            rows = list(_iter_wells(next(root.iter("Protocol"))))
        except (KeyError, ValueError, StopIteration) as error:
            raise InputError(
                f"{source} is not a whole D300e protocol ({type(error).__name__}: {error}). "
                "Save it again from the dispenser's software."
            ) from None
        return pd.DataFrame(rows, columns=["plate", "well", "drug", "dose", "unit"])

    def example(self) -> str:
        fluids = "".join(
            f'<Fluid ID="{number}"><Name>{name}</Name><ConcentrationUnit>mM</ConcentrationUnit>'
            "</Fluid>"
            for number, name in enumerate(["MEKi", "PI3Ki"])
        )
        well = '<Well Row="1" Col="1"><Fluid ID="0">0.3</Fluid><Fluid ID="1">2</Fluid></Well>'
        return (
            f"<Protocol>\n<Fluids>{fluids}</Fluids>\n"
            f"<Plates><Plate><Wells>{well}</Wells></Plate></Plates>\n</Protocol>\n"
        )


def _parse_fluids(protocol: Element) -> dict[str, tuple[str, str]]:
    """Map each fluid's ID to its drug and unit. The protocol's unit overrides the fluid's."""
    molar = protocol.findtext("MolarityConcentrationUnit") or protocol.findtext("ConcentrationUnit")
    mass = protocol.findtext("MassConcentrationUnit") or "ng_mL"
    fluids = {fluid.attrib["ID"]: fluid for fluid in protocol.iterfind("Fluids/Fluid")}
    drugs = {}
    for number, fluid in fluids.items():
        for _ in fluids:
            fluid = fluids.get(fluid.findtext("RootFluidID", ""), fluid)
        unit = (fluid.findtext("ConcentrationUnit") or "M").replace("_", "/")
        if fluid.findtext("ByVol", "").casefold() == "true":
            unit = protocol.findtext("VolumeUnit") or "nL"
        elif (kind := parse_unit(unit)[0]) in ("molar", "mass"):
            unit = (molar or "µM") if kind == "molar" else mass.replace("_", "/")
        name = (fluid.findtext("Name") or "").strip() or f"Fluid {number}"
        drugs[number] = DILUTION_SUFFIX.sub("", name), unit
    return drugs


def _parse_position(well: Element, row: str, column: str) -> tuple[int, int]:
    position = int(well.attrib[row]), int(well.attrib[column])
    if not (0 <= position[0] < len(ROW_NAMES) and 0 <= position[1] < MAX_COLUMNS):
        raise ValueError(f"no plate has a well in row {position[0]} and column {position[1]}")
    return position


def _iter_wells(protocol: Element) -> Iterator[tuple[str, str, str, float, str]]:
    fluids = _parse_fluids(protocol)
    plates = protocol.findall("Plates/Plate")
    names = [(plate.findtext("Name") or "").strip() for plate in plates]
    backfilled: dict[int, set[tuple[int, int]]] = {index: set() for index in range(len(plates))}
    for well in protocol.iterfind("Backfills/Backfill/Wells/Well"):
        backfilled[int(well.attrib["P"])].add(_parse_position(well, "R", "C"))
    for number, (plate, name) in enumerate(zip(plates, names, strict=True)):
        if not name or names.count(name) > 1:
            name = f"{name} ({number + 1})" if name else str(number + 1)
        # R and C are the well that is dispensed into, and ToR and ToC the well as designed.
        physical_positions = {
            _parse_position(well, "ToR", "ToC"): _parse_position(well, "R", "C")
            for well in plate.iterfind("Randomize/Well")
        }
        wells = {_parse_position(well, "Row", "Col"): well for well in plate.iterfind("Wells/Well")}
        for position in sorted(wells.keys() | backfilled[number]):
            address = format_well_name(*physical_positions.get(position, position))
            well_fluids = wells[position].findall("Fluid") if position in wells else []
            for fluid in well_fluids:
                drug, unit = fluids[fluid.attrib["ID"]]
                yield name, address, drug, float(fluid.text or ""), unit
            if not well_fluids and position in backfilled[number]:
                yield name, address, "", 0.0, ""
