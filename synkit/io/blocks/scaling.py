"""A block's readings and their scale, with each plate measured against its own controls."""

import numpy as np

from synkit.io.cells.vocabulary import Role
from synkit.io.wells.evidence import OFF_SCALE
from synkit.io.wells.read import Wells
from synkit.io.wells.readout import Readout
from synkit.io.wells.scale import NEAR_NOMINAL
from synkit.models.block import Scale
from synkit.runtime.arrays import Bools, Floats, Ints
from synkit.runtime.errors import BlockError

OF_PLATE = "fraction of each plate's controls"
TO_POSITIVES = "from the controls to the positive controls"
OF_SPAN = "fraction of each plate's span from controls to positive controls"
GROWTH_RATE = "growth rate (GR), from 1 (untreated) to -1 (no cell left)"

EMPTY = 0.2
"""Controls of a falling signal hold no cells if they read less than this share of what the
brightest treated wells do. No drug feeds cells fivefold."""

LEAST_DOUBLINGS = 0.3
"""Where controls grow less than this, a growth rate is the ratio of two errors."""


def scaled(
    wells: Wells, index: Ints, readout: Readout, *, by_plate: bool
) -> tuple[Floats, Scale, Ints | None]:
    """The readings of these wells, their scale, and their plates if each was divided."""
    response, controls = wells.response[index], wells.roles[index] == Role.CONTROL
    positives = None if wells.positives is None else wells.positives[index]
    if positives is not None and np.isnan(positives).any():
        positives = None
    if by_plate and (readout.divisible or positives is not None):
        plates, codes = np.unique(wells.plate.codes[index], return_inverse=True)
        names = [wells.plate.names[plate] for plate in plates]
        counts = np.bincount(codes[controls], minlength=len(plates))
        if counts.all():
            control = (np.bincount(codes[controls], response[controls]) / counts)[codes]
            span = control if positives is None else positives - control
            if (span <= 0).any():
                floor = "are not above zero" if positives is None else "are not below its positives"
                plate = names[codes[span.argmin()]]
                raise BlockError(
                    f"the controls of plate {plate} {floor}. Check them and the blanks"
                )
            if positives is not None:
                return *_between_controls(response, control, positives, readout), None
            if readout.direction == "increasing":
                top = max(float((response / control).max()), 1.01)
                scale = Scale(1.0, top, f"{OF_PLATE}, over the fitted range", provisional=True)
                return response / control, scale, codes
            for code, name in enumerate(names if (response > control / EMPTY).any() else ()):
                here = codes == code
                _require_cells(response[here], controls[here], f"the controls of plate {name}")
            if wells.starts is not None:
                return *_growth_rates(response, control, wells.starts[index]), codes
            return response / control, Scale(1.0, 0.0, OF_PLATE), codes
        if len(plates) > 1 and readout.scale is None and not readout.comparable:
            raise BlockError(
                f"plate {names[counts.argmin()]} has no control with a reading, so its signal "
                "cannot be compared with the other plates'. Add its controls, or give "
                '`plate="none"` to use the readings as they are'
            )
    if readout.direction == "increasing":
        return response, readout.scale or _rising(response, controls, positives), None
    if readout.divisible:
        _require_cells(response, controls, "its controls")
    if wells.starts is not None:
        if not controls.any():
            raise BlockError("it has no controls, so it has no growth rates. Add untreated wells")
        control = np.full(len(response), response[controls].mean())
        return *_growth_rates(response, control, wells.starts[index]), None
    return response, _falling(response, controls, readout), None


def _require_cells(response: Floats, controls: Bools, whose: str) -> None:
    treated = np.sort(response[~controls])
    if not controls.any() or len(treated) < 3:
        return
    # Several wells must outshine the controls: one may be a slip.
    level, bright = response[controls].mean(), treated[-max(3, len(treated) // 10)]
    if level < EMPTY * bright:
        raise BlockError(
            f"{whose} read {level:.3g}, and treated wells {bright:.3g}, so they seem to hold no "
            "cells. Check them and `direction`, and empty the readings of wells that failed"
        )


def _growth_rates(response: Floats, control: Floats, start: Floats) -> tuple[Floats, Scale]:
    """GR = 2^(log₂(x / x₀) / log₂(x_control / x₀)) − 1, of Hafner et al. (2016)."""
    if not (start > 0).all():
        raise BlockError("its sample has no reading above zero at time 0. Add its time-0 wells")
    if (fold := float((control / start).min())) < 2**LEAST_DOUBLINGS:
        raise BlockError(
            f"its controls read {fold:.2f} times what they did at time 0, which is too little "
            'growth to measure a rate. Check the time-0 wells, or give `scale="signal"`'
        )
    rates = (np.maximum(response, 0) / start) ** (1 / np.log2(control / start)) - 1
    return rates, Scale(1.0, -1.0, GROWTH_RATE)


def _between_controls(
    response: Floats, control: Floats, positives: Floats, readout: Readout
) -> tuple[Floats, Scale]:
    """Two anchors set a plate's gain better than its dim controls alone can."""
    effect = (response - control) / (positives - control)
    if not readout.divisible or control.mean() <= 0:
        return effect, Scale(0.0, 1.0, OF_SPAN)
    fold = float(positives.mean() / control.mean())
    return 1 + effect * (fold - 1), Scale(1.0, fold, f"{OF_PLATE}, {TO_POSITIVES}")


def _falling(response: Floats, controls: Bools, readout: Readout) -> Scale:
    scale = readout.scale
    if scale and (readout.firm or _is_on_scale(response, controls, scale.no_effect)):
        return scale
    level = float(response[controls].mean() if controls.any() else response.max())
    if level <= 0:
        raise BlockError(
            "its untreated signal is not above zero, so a fall cannot be measured against it. "
            'Give readings that fall towards 0, or `direction="increasing"`'
        )
    if controls.any():
        return Scale(level, 0.0, "from the mean of the block's controls to zero")
    return Scale(level, 0.0, "from the fitted baseline to zero", provisional=True)


def _rising(response: Floats, controls: Bools, positives: Floats | None) -> Scale:
    low = float(response[controls].mean() if controls.any() else response.min())
    if positives is not None and controls.any() and positives.mean() > low:
        return Scale(low, float(positives.mean()), f"raw signal, {TO_POSITIVES}")
    high = float(response.max())
    if high <= low:
        high = low + (abs(low) or 1)
    return Scale(low, high, "raw signal, over the fitted range", provisional=True)


def _is_on_scale(response: Floats, controls: Bools, nominal: float) -> bool:
    """Whether a block's untreated level may be 1, as the rest of its file suggests.

    It is not for a block of fractions among percentages, or an absorbance that is merely near 1.
    """
    fractions = response / nominal
    top = np.sort(fractions)[-2:][0]  # one mistyped well must not decide
    if not 0.02 < top < 20:
        return False
    levels = fractions[controls]
    offset = abs(float(levels.mean()) - 1) if len(levels) else 0.0
    if offset <= OFF_SCALE:
        return True
    levels = np.unique(levels)  # copies of one well are no evidence
    if len(levels) < 3:
        # The highest readings can confirm a lone control of what may be an absorbance.
        if nominal == 1 and np.ptp([*np.sort(fractions)[-3:], *levels]) < offset / 2:
            return False
        return any(NEAR_NOMINAL[0] < level < NEAR_NOMINAL[1] for level in (top, levels.mean()))
    return bool(offset < 3 * levels.std(ddof=1) / np.sqrt(len(levels)))
