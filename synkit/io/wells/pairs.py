"""A screen of pairs that is written with a dose column for each of its drugs."""

import attrs
import numpy as np

from synkit.io.cells.vocabulary import Role
from synkit.io.table.codes import Labels, combine
from synkit.io.wells.read import Wells
from synkit.models.doses import count_dosed_drugs

MIN_PAIR_POINT_COUNT = 4
"""The dose combinations that a typical pair needs to be a block of its own."""


def split_into_pairs(wells: Wells) -> Wells:
    """Name the two drugs of each well, if none has more and a block would otherwise mix pairs."""
    if wells.doses.shape[1] < 3:
        return wells
    drug_counts = count_dosed_drugs(wells.doses)
    is_pair = (drug_counts == 2) & (wells.roles == Role.TREATED)
    if drug_counts.max() != 2 or not is_pair.any():
        return wells
    slots = np.argsort(wells.doses == 0, axis=1, kind="stable")[:, :2]
    doses = np.take_along_axis(wells.doses, slots, axis=1)
    drugs = np.where(doses > 0, np.take_along_axis(wells.drugs.codes, slots, axis=1), 0)
    keys = [wells.block.codes, *wells.contexts(), *np.sort(wells.drugs.codes, axis=1).T]
    blocks, block_examples = combine(codes[is_pair] for codes in keys)
    pairs, pair_examples = combine([blocks, *drugs[is_pair].T])
    levels = (np.unique(column, return_inverse=True)[1] for column in doses[is_pair].T)
    point_counts = np.bincount(pairs[combine([pairs, *levels])[1]])
    if len(pair_examples) == len(block_examples) or np.median(point_counts) < MIN_PAIR_POINT_COUNT:
        return wells
    return attrs.evolve(
        wells,
        doses=doses,
        drugs=Labels(drugs, wells.drugs.names),
        units=Labels(np.take_along_axis(wells.units.codes, slots, axis=1), wells.units.names),
        named=True,
    )
