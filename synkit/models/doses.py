"""Functions of dose arrays, whose last axis runs over the drugs."""

import numpy as np

from synkit.numerics.memoize import memoize_by_array
from synkit.runtime.arrays import Bools, Floats, Ints

MAX_LEVEL_WIDTHS = (1e-5, 0.0201)
"""The maximum range of one level in log dose, for each pass of `merge_dose_levels`.

The first covers digits lost in saving a file, and applies even within a fine series. The second
covers a dispensing error of ±1%.
"""

MIN_SEPARATION_RATIO = 1.4
"""The minimum distance from a level to the next dose, as a multiple of the level's range.

In a real series that ratio is about 1. Steps of 5% with errors of ±1% give 1.44.
"""


def count_dosed_drugs(doses: Floats) -> Ints:
    """Count the positive doses in each row: 0 for a control, and 1 for a monotherapy."""
    return np.asarray((doses > 0).sum(axis=-1))


def is_combination(doses: Floats) -> Bools:
    return count_dosed_drugs(doses) > 1


@memoize_by_array
def rank_doses(doses: Floats) -> Ints:
    """Return each dose's zero-based rank among the distinct doses of its drug."""
    return np.column_stack([np.searchsorted(np.unique(column), column) for column in doses.T])


@memoize_by_array
def is_grid(doses: Floats) -> bool:
    """Return whether the distinct rows `doses` cover over half of their full factorial grid."""
    return bool(2 * len(doses) > np.prod([float(len(np.unique(column))) for column in doses.T]))


def merge_dose_levels(doses: Floats) -> Floats:
    """Return `doses` with those that differ only by rounding or dispensing error made equal.

    Each drug is treated separately. Its doses form a level, at their median, if they all lie
    within 1% of one value and are well separated from the next, so that a series of fine steps
    stays distinct. The order of the rows has no effect.

    :param doses: Shape (wells, drugs).
    """
    levels = np.array(doses, dtype=float)
    for column in levels.T:
        dosed_indices = np.flatnonzero(column > 0)
        dosed_indices = dosed_indices[np.argsort(column[dosed_indices])]
        for max_width in MAX_LEVEL_WIDTHS:
            column[dosed_indices] = _merge_clusters(column[dosed_indices], max_width)
    return levels


def _merge_clusters(sorted_doses: Floats, max_width: float) -> Floats:
    """Replace each separated cluster that spans at most `max_width` in log dose by its median."""
    log_doses = np.log(sorted_doses)
    steps = log_doses[1:] - log_doses[:-1]
    if not ((steps > 0) & (steps <= max_width)).any():
        return sorted_doses
    padded_steps = np.concatenate([[np.inf], steps, [np.inf]])
    boundaries = np.flatnonzero(padded_steps > max_width)
    first, last = boundaries[:-1], boundaries[1:] - 1
    widths = log_doses[last] - log_doses[first]
    separations = np.minimum(padded_steps[first], padded_steps[last + 1])
    is_level = (widths <= max_width) & (separations > MIN_SEPARATION_RATIO * widths)
    medians = (sorted_doses[(first + last) // 2] + sorted_doses[(first + last + 1) // 2]) / 2
    sizes = np.diff(boundaries)
    return np.where(np.repeat(is_level, sizes), np.repeat(medians, sizes), sorted_doses)
