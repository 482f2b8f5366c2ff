"""Which way the readings move when a drug works."""

import numpy as np

from synkit.io.options import Options
from synkit.io.wells.evidence import ScaleEvidence
from synkit.models.block import Direction
from synkit.runtime.errors import InputError

UNSETTLED = "the readings as they are, whose direction is not clear"

CLEAR_TREND = 3.0  # standard errors by which readings must follow the doses to give a direction
POSITIVE_GAP = 0.25  # of the readings' range: positive controls nearer than this show no direction
SLIGHT_RISE, CLEAR_RISE = 1.5, 2.0  # folds over the controls: cells may grow by the first


def settle_direction(source: str, seen: ScaleEvidence, options: Options) -> tuple[Direction, str]:
    """The direction, once for the whole file, and what shows it."""
    if options.scale in ("growth", "gr"):
        if options.direction == "increasing":
            raise InputError('Growth falls when a drug works. Leave out `direction="increasing"`.')
        return "decreasing", "the `scale` option"
    if options.direction:
        return options.direction, "the `direction` option"
    trend = seen.trend()[1]
    if found := _direction(seen, trend):
        return found
    if options.need_direction:
        raise _unclear_direction(source, seen, trend)
    return "decreasing", UNSETTLED


def _direction(seen: ScaleEvidence, trend: float) -> tuple[Direction, str] | None:
    """The direction and what shows it, or None where the evidence is lacking or at odds."""
    rises, falls = trend > CLEAR_TREND, trend < -CLEAR_TREND
    fold = seen.top / seen.base if seen.base > 0 else np.inf
    if seen.name.readout == "viability":
        return None if rises and not seen.full_viability else ("decreasing", "the response's name")
    if seen.name.readout == "inhibition":
        return None if falls and fold < SLIGHT_RISE else ("increasing", "the response's name")
    gap = 0.0 if seen.positive is None else seen.positive - seen.base
    if abs(gap) > POSITIVE_GAP * np.ptp(seen.response):
        return ("increasing" if gap > 0 else "decreasing"), "the positive controls"
    if falls:
        at_odds = seen.full_inhibition and fold > SLIGHT_RISE
        # Fractions of control may rise before they fall, but inhibition near 0 has negative noise.
        at_odds = at_odds and not (seen.full_viability and seen.response.min() >= 0)
        return None if at_odds else ("decreasing", "the readings, which fall with dose")
    if (full := seen.full_viability) and fold < CLEAR_RISE:
        # Drugs that do little, or that feed the cells, are common in a viability screen.
        # Without controls, readings that rise towards 100 may as well be strong inhibition.
        if not rises or (seen.has_controls and full == 100 and fold < SLIGHT_RISE):
            return "decreasing", f"untreated readings near {full:g}"
        return None
    if rises:
        return "increasing", "the readings, which rise with dose"
    if seen.full_inhibition and fold > CLEAR_RISE:
        return "increasing", "untreated readings near 0"
    return None


def _unclear_direction(source: str, seen: ScaleEvidence, trend: float) -> InputError:
    course = "rise with dose" if trend > 0 else "fall with dose"
    if abs(trend) <= CLEAR_TREND:
        course = "do not clearly follow the doses"
    if seen.name.readout:
        course += f", and the column's name means {seen.name.readout}"
    return InputError(
        f"{source}: it is not clear which way the response moves when a drug works. The readings "
        f'start near {seen.base:.3g} and {course}. Give `direction="decreasing"` (as for '
        'viability) or `direction="increasing"` (as for inhibition).'
    )
