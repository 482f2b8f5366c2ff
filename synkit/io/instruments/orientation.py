"""Detecting a plate that is rotated or mirrored against its layout.

The layout orders pairs of wells: of two wells of one sample, the one with no less of any drug
should show no less effect, and replicates should agree. A plate is suspect if many pairs violate
this by more than stimulation or noise explains, and another orientation of it removes the
violations. No curve is fitted, so an interaction of any size is not a violation.
"""

import functools
from collections.abc import Iterable, Iterator

import attrs
import numpy as np

from synkit.io.cells.vocabulary import Role
from synkit.models.addresses import MAX_COLUMNS
from synkit.runtime.arrays import Bools, Floats, Ints

UPRIGHT = "upright"
ORIENTATIONS = {
    UPRIGHT: (False, False),
    "rotated": (True, True),
    "mirrored-rows": (True, False),
    "mirrored-columns": (False, True),
}
"""Whether each orientation reverses the order of the rows, and of the columns."""

MAX_STIMULATION = 3
"""The factor by which a higher dose may raise the fraction unaffected."""

MIN_VIOLATION = 0.25
"""The smallest difference that violates the order, as a fraction of the plate's top signal."""

MIN_VIOLATION_RATE = 0.01
MIN_CONCORDANCE = 0.8
MIN_MONOTHERAPY_FRACTION = 0.75
"""Of an increasing signal's rise, the part that the single drugs must sum to."""

_MAX_CANDIDATE_PAIR_COUNT = 10_000
_OUTLIER_COUNT = 2


def compose_orientations(first: str, second: str) -> str:
    reversals = tuple(np.not_equal(ORIENTATIONS[first], ORIENTATIONS[second]))
    return next(name for name, other in ORIENTATIONS.items() if other == reversals)


def reorient_wells(wells: Ints, exported_wells: Ints, orientation: str) -> Ints:
    """Return the code under which each of `wells` was exported, or −1 if it is off the plate."""
    if orientation == UPRIGHT:
        return wells
    positions = np.array(np.divmod(wells, MAX_COLUMNS))
    bounds = np.array(np.divmod(exported_wells, MAX_COLUMNS))
    is_reversed = np.array(ORIENTATIONS[orientation])[:, None]
    reflected = bounds.min(axis=1, keepdims=True) + bounds.max(axis=1, keepdims=True) - positions
    rows, columns = np.where(is_reversed, reflected, positions)
    return np.where((rows >= 0) & (columns >= 0), rows * MAX_COLUMNS + columns, -1)


@attrs.frozen(eq=False)
class PlateDesign:
    """The wells of one plate. `doses` and `drug_codes` have the shape (wells, dose columns)."""

    doses: Floats
    drug_codes: Ints
    roles: Ints
    group_codes: Ints

    @property
    def is_control(self) -> Bools:
        return np.asarray(~self.doses.any(axis=1) & (self.roles <= Role.CONTROL))

    def split(self, plate_rows: Iterable[Ints]) -> Iterator[PlateDesign]:
        """Yield the design of each plate. Equal designs are one object, which caches `pairs`."""
        designs: dict[bytes, PlateDesign] = {}
        for rows in plate_rows:
            groups = self.group_codes[rows] - self.group_codes[rows].min()
            arrays = self.doses[rows], self.drug_codes[rows], self.roles[rows], groups
            yield designs.setdefault(
                b"".join(map(np.ndarray.tobytes, arrays)), PlateDesign(*arrays)
            )

    @functools.cached_property
    def pairs(self) -> tuple[Ints, Ints, Bools]:
        """Indices of wells with the lower and the higher doses, and a mask of the replicates."""
        count = len(self.doses)
        indices = np.arange(count**2)
        if len(indices) > _MAX_CANDIDATE_PAIR_COUNT:
            indices = np.random.default_rng(0).choice(indices, _MAX_CANDIDATE_PAIR_COUNT, False)
        lower, higher = np.divmod(indices, count)
        doses, roles = self.doses, np.maximum(self.roles, Role.CONTROL)
        is_same_drug = (self.drug_codes[lower] == self.drug_codes[higher]) | (doses[lower] == 0)
        is_ordered = (is_same_drug & (doses[lower] <= doses[higher])).all(axis=1)
        is_ordered &= (self.group_codes[lower] == self.group_codes[higher]) & (lower != higher)
        is_ordered &= roles[lower] == roles[higher]
        lower, higher = lower[is_ordered], higher[is_ordered]
        return lower, higher, (doses[lower] == doses[higher]).all(axis=1)

    def compute_violation_rate(self, fractions: Floats) -> float:
        """Return the fraction of violating pairs, without those of the worst two wells."""
        lower, higher, is_replicate = self.pairs
        is_violation = fractions[higher] - fractions[lower] > MIN_VIOLATION
        if not is_violation.any():
            return 0.0
        is_violation &= is_replicate | (fractions[higher] > MAX_STIMULATION * fractions[lower])
        pairs = np.array([lower, higher])[:, is_violation]
        for _ in range(_OUTLIER_COUNT):
            pairs = pairs[
                :, (pairs != np.bincount(pairs.ravel(), minlength=1).argmax()).all(axis=0)
            ]
        return float(pairs.shape[1] / len(lower))

    def compute_concordance(self, fractions: Floats) -> float:
        """Return Σd / Σ|d|, from −1 to 1, where d is the fall in `fractions` in a pair."""
        falls = fractions[self.pairs[0]] - fractions[self.pairs[1]]
        return float(np.nansum(falls) / (np.nansum(np.abs(falls)) or 1))

    def compute_monotherapy_fraction(self, fractions: Floats) -> float:
        """Return the sum of the largest single-drug effects, over the largest of all effects."""
        is_valid = ~np.isnan(fractions) & (self.roles <= Role.CONTROL)
        is_dosed, drug_codes = self.doses[is_valid] > 0, self.drug_codes[is_valid]
        drug_counts, fractions = is_dosed.sum(axis=1), fractions[is_valid]
        if not (drug_counts == 0).any() or not (drug_counts == 1).any():
            return 1.0
        effects = fractions[drug_counts == 0].mean() - fractions
        maxima = np.zeros(drug_codes.max() + 1)
        well_indices, slots = np.nonzero(is_dosed & (drug_counts == 1)[:, None])
        np.maximum.at(maxima, drug_codes[well_indices, slots], effects[well_indices])
        top_effect = np.sort(effects)[-1 - _OUTLIER_COUNT :][0]
        return float(np.sort(maxima)[-drug_counts.max() :].sum() / max(top_effect, 1e-9))


def infer_orientation(
    design: PlateDesign, wells: Ints, exported_wells: Ints, values: Floats, direction: str | None
) -> str:
    """Return the orientation that the readings support, which is upright unless that is untenable.

    :param wells: The code of each well of `design`.
    :param exported_wells: The codes of the export's wells.
    :param values: The reading for each well code, NaN if missing, with a last NaN for the code −1.
    :param direction: The direction of the signal under an effective drug, if it is known.
    """
    readings = np.sort(values[exported_wells])
    readings = readings[~np.isnan(readings)]
    if len(readings) <= 2 * _OUTLIER_COUNT:
        return UPRIGHT
    bottom, top = readings[_OUTLIER_COUNT], readings[-1 - _OUTLIER_COUNT]
    if top <= max(bottom, 0):
        return UPRIGHT

    def get_fractions(orientation: str, direction: str | None) -> Floats:
        fractions: Floats = values[reorient_wells(wells, exported_wells, orientation)] / top
        return float(1 + bottom / top) - fractions if direction == "increasing" else fractions

    upright = get_fractions(UPRIGHT, direction)
    violation_rate = design.compute_violation_rate(upright)
    # A layout may land on empty wells, which violate nothing.
    has_controls = (upright[design.is_control] > MIN_VIOLATION / 2).any()
    has_signal = np.count_nonzero(upright > 0.5) > _OUTLIER_COUNT
    if violation_rate < MIN_VIOLATION_RATE and (has_signal or has_controls):
        return UPRIGHT
    max_violation_rate = max(violation_rate, MIN_VIOLATION_RATE) / 10
    concordances = {UPRIGHT: max(MIN_CONCORDANCE, design.compute_concordance(upright) + 0.1)}
    for orientation in list(ORIENTATIONS)[1:]:
        fractions = get_fractions(orientation, direction)
        if np.isnan(fractions).mean() < np.isnan(upright).mean() + 0.2 and (
            design.compute_violation_rate(fractions) <= max_violation_rate
        ):
            concordances[orientation] = design.compute_concordance(fractions)
    best = max(concordances, key=concordances.__getitem__)
    # A rotated checkerboard resembles an increasing signal, but its single drugs have no effect.
    rising = get_fractions(UPRIGHT, "increasing")
    is_increasing = (
        direction is None
        and design.compute_concordance(rising) > MIN_CONCORDANCE * concordances[best]
        and design.compute_violation_rate(rising) <= max_violation_rate
        and design.compute_monotherapy_fraction(rising) >= MIN_MONOTHERAPY_FRACTION
    )
    return UPRIGHT if is_increasing else best
