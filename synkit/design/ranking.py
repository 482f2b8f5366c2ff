"""The number of wells at which a design matches another."""

import math

from synkit.runtime.arrays import Floats

TIE_TOLERANCE = 1e-9
"""The relative difference below which two values are equal up to rounding."""


def interpolate_required_wells(target: float, wells: Floats, errors: Floats) -> float:
    """Return the well count at which the error first falls to `target`, or NaN if it never does.

    `errors` is known at the increasing counts `wells`, and follows a power law between them.
    """
    meets_target = errors <= target * (1 + TIE_TOLERANCE)
    if not meets_target.any():
        return math.nan
    i = int(meets_target.argmax())
    if i == 0 or not errors[i - 1] > errors[i] > 0:
        return float(wells[i])
    fraction = math.log(errors[i - 1] / target) / math.log(errors[i - 1] / errors[i])
    return float(math.ceil(wells[i - 1] * (wells[i] / wells[i - 1]) ** fraction - 1e-6))
