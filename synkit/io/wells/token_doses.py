"""Doses such as 1e-9 that stand for 0, so that controls can be drawn on a logarithmic axis."""

import attrs
import numpy as np

from synkit.io.cells.vocabulary import Role
from synkit.io.columns.guesses import PLAIN_GAP
from synkit.io.wells.read import Wells
from synkit.models.doses import count_dosed_drugs

LEAST_GAP = 100
"""A token lies at least this many times below a drug's next dose, and three of its widest steps.
Short of `PLAIN_GAP`, it counts only in a file that would otherwise have no controls."""


def without_tokens(wells: Wells) -> tuple[Wells, list[float]]:
    """The wells with each token dose made 0, and the tokens."""
    drugs, given = wells.drugs_in_units(), wells.doses > 0
    lowest, second = np.full((2, int(drugs.max()) + 1), np.inf)
    np.minimum.at(lowest, drugs[given], wells.doses[given])
    above = wells.doses > lowest[drugs]
    np.minimum.at(second, drugs[above], wells.doses[above])
    gaps = np.divide(second, lowest, out=np.zeros(len(second)), where=second < np.inf)
    for drug in np.flatnonzero(gaps >= LEAST_GAP):
        steps = np.diff(np.log10(np.unique(wells.doses[above & (drugs == drug)])))
        if np.log10(gaps[drug]) < 3 * (steps.max() if len(steps) else 1) - 1e-9:
            gaps[drug] = 0
    if not (gaps >= LEAST_GAP).any():
        return wells, []
    is_token = given & ~above & (gaps >= LEAST_GAP)[drugs]
    kept = wells.roles <= Role.CONTROL
    makes_controls = (kept & given.any(axis=1) & (is_token | ~given).all(axis=1)).any()
    if (
        count_dosed_drugs(wells.doses)[wells.roles == Role.CONTROL] == 0
    ).any() or not makes_controls:
        is_token &= (gaps >= PLAIN_GAP)[drugs]
    doses = np.where(is_token, 0, wells.doses)
    roles = np.where(kept & (count_dosed_drugs(doses) == 0), Role.CONTROL, wells.roles)
    return attrs.evolve(wells, doses=doses, roles=roles), np.unique(wells.doses[is_token]).tolist()
