"""One block from its wells: a unit for each drug, normalised plates and a scale."""

from collections.abc import Sequence

import attrs
import numpy as np

from synkit.io.blocks.scaling import scaled
from synkit.io.wells.read import Wells
from synkit.io.wells.readout import Readout
from synkit.models.block import Block
from synkit.models.units import convert_doses, parse_unit
from synkit.runtime.arrays import Floats, Ints
from synkit.runtime.errors import BlockError


@attrs.frozen(eq=False)
class BlockBuilder:
    wells: Wells
    readout: Readout
    by_plate: bool
    """Whether plates are to be normalised."""

    shape: tuple[int, int] | None
    """The plates' rows and columns, where the wells' positions are known."""

    def build(self, name: str, drugs: Sequence[int], members: Ints) -> Block:
        """Raises BlockError if these wells make no block."""
        wells = self.wells
        index = members[~np.isnan(wells.response[members])]
        if not len(index):
            raise BlockError("none of its wells has a reading")
        doses, units = self._doses(drugs, index)
        plates = wells.plate.codes[index]
        order = np.lexsort((wells.response[index], plates, *doses.T[::-1]))
        index, doses = index[order], doses[order]
        response, scale, codes = scaled(wells, index, self.readout, by_plate=self.by_plate)
        used = sorted(set(plates.tolist()))
        return Block(
            name=name,
            drugs=tuple(wells.drugs.names[drug] for drug in drugs),
            units=units,
            doses=doses,
            response=response,
            scale=scale,
            rows=wells.rows[index],
            plates=codes,
            plate_names=tuple(wells.plate.names[plate] for plate in used if plate),
            plate_codes=np.searchsorted(used, plates[order]) if used[0] else None,
            positions=None if wells.positions is None else wells.positions[index].astype(np.int64),
            plate_shape=self.shape,
            totals=None if wells.totals is None else wells.totals[index],
            sample=wells.sample.at(index[0]),
            condition=wells.condition.at(index[0]),
            series=wells.block.at(members[0]) if wells.by_identifier else "",
            experiment=wells.experiment.at(index[0]),
            missing=len(members) - len(index),
        )

    def _doses(self, drugs: Sequence[int], index: Ints) -> tuple[Floats, tuple[str, ...]]:
        """A column for each drug, in the unit that most of its doses are given in."""
        wells, names = self.wells, self.wells.units.names
        amounts, unit_codes = wells.doses[index], wells.units.codes[index]
        codes = np.where(amounts > 0, wells.drugs.codes[index], 0)
        doses = np.zeros((len(index), len(drugs)))
        units = []
        for place, drug in enumerate(drugs):
            here = np.nonzero(codes == drug)
            values, own = amounts[here], unit_codes[here]
            written = own.tolist()
            stated = sorted(set(written) - {0})
            unit = names[max(stated, key=written.count, default=0)]
            for code in stated if len(stated) > 1 else ():
                converted = convert_doses(values[own == code], names[code], unit)
                unstated = not own.all() and parse_unit(names[code]) != parse_unit(unit)
                if converted is None or unstated:
                    cause = "some have no unit" if unstated else "these cannot be converted"
                    raise BlockError(
                        f"the doses of {wells.drugs.names[drug]} are in {unit} and in "
                        f"{names[code]} (row {wells.rows[index[here[0][own == code]]].min()}), "
                        f"and {cause}. Give them all in one unit"
                    )
                values[own == code] = converted
            doses[:, place] = np.bincount(here[0], values, len(index))
            units.append(unit)
        return doses, tuple(units)
