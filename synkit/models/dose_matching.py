"""Matching recorded doses to the doses that a study lists."""

from collections.abc import Sequence

import numpy as np

from synkit.runtime.arrays import Floats


def snap_to_listed_doses(
    doses: Floats, listed_doses: Sequence[Sequence[float]], tolerance: float
) -> Floats:
    """Replace each dose by the nearest listed dose, if it is within `tolerance` of it.

    `doses` has shape (wells, drugs), `listed_doses` holds each drug's doses in ascending order,
    and `tolerance` is a fraction of the listed dose, so a positive dose never becomes 0.
    """
    snapped = doses.copy()
    for column, levels in zip(snapped.T, map(np.array, listed_doses), strict=True):
        nearest = levels[np.searchsorted((levels[1:] + levels[:-1]) / 2, column)]
        column[:] = np.where(np.abs(column - nearest) <= tolerance * nearest, nearest, column)
    return snapped
