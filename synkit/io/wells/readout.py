"""What a file's readings are, and the reference wells that go with each."""

import attrs
import numpy as np

from synkit.io.cells.vocabulary import ResponseName, Role
from synkit.io.options import Options
from synkit.io.table.codes import combine, means
from synkit.io.wells import scale as scales
from synkit.io.wells.direction import UNSETTLED, settle_direction
from synkit.io.wells.evidence import TAIL, ScaleEvidence, quantile
from synkit.io.wells.read import Wells
from synkit.models.block import Direction, Scale
from synkit.runtime.arrays import Floats
from synkit.runtime.errors import InputError, warn

__all__ = ["UNSETTLED", "Readout", "reference_levels", "settle"]

DIM = 0.1  # of the top reading: controls below this may be mere background
KILLED = 0.2  # of the controls: positive controls below this mark the floor of a falling signal
PRECISE = 0.1  # the largest coefficient of variation at which dim controls still measure a gain


@attrs.frozen
class Readout:
    direction: Direction
    reason: str
    """What settled the direction."""

    scale: Scale | None
    """None for a signal, which gets a scale in each block."""

    divisible: bool
    """Whether a plate's readings can be divided by its controls."""

    firm: bool = True
    """Whether the scale holds even for a block whose controls lie elsewhere."""

    comparable: bool = False
    """Whether the plates of a signal seem normalised already, so that one may lack controls."""

    blanks: int = 0
    """The blank wells that were subtracted."""

    killed: int = 0
    """The positive controls that were subtracted instead."""


def reference_levels(wells: Wells, role: int) -> Floats:
    """For each well, the mean of the closest kin that have this role on its plate, or NaN."""
    levels = np.full(len(wells.response), np.nan)
    chosen = wells.read_as(role)
    keys = [wells.plate, wells.experiment, wells.condition, wells.sample, wells.block]
    # A blank has no cells, so it serves every sample. A positive control serves its own, or all.
    for depth in range(len(keys), 0, -1):
        codes, example = combine(labels.codes for labels in keys[:depth])
        found = means(codes[chosen], wells.response[chosen], len(example))[codes]
        levels = np.where(np.isnan(levels), found, levels)
        if depth <= 3 and keys[depth - 1].codes[chosen].all():
            break
    return levels


def settle(
    source: str, wells: Wells, name: ResponseName, options: Options
) -> tuple[Wells, Readout]:
    """Decide once for a file, and take the background off its wells."""
    blanks = int(np.count_nonzero(wells.read_as(Role.BLANK)))
    is_unnamed = not name.readout and name.measure in ("", "usually percent")
    if options.scale in ("signal", "gr") or (
        blanks and is_unnamed and np.nanmin(wells.response) > 0
    ):
        name = attrs.evolve(name, measure="signal")
    seen = ScaleEvidence(wells, name)
    direction, reason = settle_direction(source, seen, options)
    if wells.totals is not None:
        if options.scale:
            raise InputError(f"{source} holds counts and their totals. Leave out `scale`.")
        ends = (1.0, 0.0) if direction == "decreasing" else (0.0, 1.0)
        scale = Scale(*ends, "proportion of the number tested")
        return wells, Readout(direction, reason, scale, divisible=False)
    # Growth and inhibition have had their background taken off, and a blank reads as full effect.
    if direction == "increasing":
        if options.scale in ("percent", "fraction"):
            scale = scales.stated(source, seen, options.scale, rises=True)
            return wells, Readout(direction, reason, scale, divisible=False)
        if found := scales.rising(source, seen, may_ask=options.need_direction):
            return wells, Readout(direction, reason, found, divisible=False)
    elif options.scale == "growth" or (not options.scale and scales.is_growth(seen)):
        return wells, Readout(direction, reason, scales.growth(source, seen), divisible=False)
    if blanks:
        wells = _without_background(source, wells, Role.BLANK)
        seen = ScaleEvidence(wells, name)
    if direction == "decreasing":
        readout = attrs.evolve(_falling(source, seen, reason, options), blanks=blanks)
        kills = seen.positive is not None and seen.positive < KILLED * seen.base
        if kills and not blanks and readout.scale is None:
            killed = int(np.count_nonzero(wells.read_as(Role.POSITIVE)))
            wells = _without_background(source, wells, Role.POSITIVE)
            readout = attrs.evolve(readout, killed=killed)
        return wells, readout
    shows_gain = _shows_gain(wells) if seen.has_controls else seen.base > DIM * seen.top
    if seen.positive is not None:
        wells = attrs.evolve(wells, positives=reference_levels(wells, Role.POSITIVE))
    return wells, Readout(direction, reason, None, divisible=shows_gain, blanks=blanks)


def _falling(source: str, seen: ScaleEvidence, reason: str, options: Options) -> Readout:
    if options.scale in ("percent", "fraction"):
        scale = scales.stated(source, seen, options.scale, rises=False)
        is_firm = options.is_user_specified("scale") or not options.spec.renormalize
        return Readout("decreasing", reason, scale, divisible=True, firm=is_firm)
    base, lowest = seen.base, quantile(seen.response, 0.1)
    has_no_floor = base < -lowest / 2
    may_rise = reason == UNSETTLED and (seen.full_inhibition or base <= DIM * seen.top)
    if options.study and (has_no_floor or base <= 0 or may_rise):
        # A study's Gaussian process needs no floor, so logarithms and z-scores will do.
        end = base - (float(np.ptp(seen.response)) or abs(base) or 1)
        scale = Scale(base, end, "the readings as they are", provisional=True)
        return Readout("decreasing", reason, scale, divisible=False)
    if has_no_floor:
        raise InputError(
            f"{source}: the readings fall from about {base:.3g} to {lowest:.3g}, so 0 is not "
            "their floor. Undo any logarithm, or change their sign to make them inhibition."
        )
    found = scales.falling(source, seen, may_ask=options.need_direction)
    comparable = bool(seen.full_viability)
    return Readout("decreasing", reason, found, divisible=True, firm=False, comparable=comparable)


def _without_background(source: str, wells: Wells, role: int) -> Wells:
    background = reference_levels(wells, role)
    if (lacking := np.isnan(background) & (wells.roles != Role.UNUSED)).any():
        background[lacking] = np.sort(wells.response[wells.read_as(role)]).mean()
        kind = "blanks" if role == Role.BLANK else "positive controls"
        row = wells.rows[lacking].min()
        warn(f"{source}, row {row}: this plate has no {kind}, so the other plates' were used.")
    return attrs.evolve(wells, response=wells.response - background)


def _shows_gain(wells: Wells) -> bool:
    """Whether the controls of a rising signal measure their plates' gain, and not just noise."""
    level = reference_levels(wells, Role.CONTROL)
    read = ~np.isnan(wells.response + level) & (wells.roles <= Role.CONTROL)
    folds = wells.response[read] / np.maximum(level[read], 1e-9 * np.abs(level[read]).max() or 1)
    errors = folds[wells.roles[read] == Role.CONTROL] - 1
    errors = errors[errors != 0]  # a lone control is its own mean
    precise = len(errors) > 3 and np.sqrt((errors**2).mean()) < PRECISE
    is_bright = quantile(folds, 1 - TAIL) < 1 / DIM
    return quantile(level[read], 0.5) > 0 and bool(precise or is_bright)
