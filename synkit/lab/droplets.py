"""Converting doses to integer numbers of droplets of a stock, or of a dilution of it."""

import math
from collections.abc import Sequence

import numpy as np

from synkit.models.dose_matching import snap_to_listed_doses
from synkit.plugin.dispenser import DOSE_TOLERANCE
from synkit.runtime.arrays import Floats, Ints

_MAX_REUSE_FRACTION = 0.0005
"""The fraction of a well's volume that one transfer may take in order to reuse a dilution."""

_ROUNDING_GUARD = 1 + 1e-9
"""A factor that keeps floating-point error from moving a floor or a ceiling by 1."""


def floor_droplets(droplets: float) -> int:
    """Round a volume, measured in droplets, down to an integer."""
    return math.floor(droplets * _ROUNDING_GUARD)


def plan_droplets(
    stock_volumes: Floats, top_dose_volumes: Floats, well_volume: float, max_droplets: int
) -> tuple[Ints, Floats]:
    """Return the droplet counts and the stock's dilution factors, both of shape (wells, drugs).

    All volumes are in droplets. `stock_volumes` (wells, drugs) is the undiluted stock that gives
    each dose exactly, and `top_dose_volumes` (drugs,) is that of each drug's top dose. Each dose
    is met within `DOSE_TOLERANCE`, and none is rounded above the top dose.

    Dilutions are made by hand, so the first plan shares them between doses. If it puts more than
    `max_droplets` in a well, the plan with the least solvent replaces it. The caller checks
    whether that plan meets the limit.
    """
    max_volumes = np.maximum(top_dose_volumes, stock_volumes.max(axis=0))
    for max_reuse_count in (floor_droplets(well_volume * _MAX_REUSE_FRACTION), 0):
        plans = [
            _plan_drug(volumes, max_volume, max_reuse_count)
            for volumes, max_volume in zip(stock_volumes.T, max_volumes, strict=True)
        ]
        droplet_counts = np.column_stack([counts for counts, _ in plans])
        dilutions = np.column_stack([factors for _, factors in plans])
        if droplet_counts.sum(axis=1).max() <= max_droplets:
            break
    _trim_excess_droplets(droplet_counts, stock_volumes * dilutions, max_droplets)
    return droplet_counts, dilutions


def restore_planned_doses(delivered: Floats, listed_doses: Sequence[Sequence[float]]) -> Floats:
    """Undo the rounding to droplets in `delivered`, which has shape (wells, drugs)."""
    return snap_to_listed_doses(delivered, listed_doses, DOSE_TOLERANCE + 1e-5)


def _plan_drug(volumes: Floats, max_volume: float, max_reuse_count: int) -> tuple[Ints, Floats]:
    """Return each well's droplet count and dilution factor, for one drug's stock `volumes`."""
    levels, level_indices = np.unique(volumes, return_inverse=True)
    counts, dilutions = np.zeros(len(levels), dtype=np.int64), np.ones(len(levels))
    prepared_dilutions = [1.0]
    for index, volume in enumerate(levels):
        if volume == 0:
            continue
        min_count = math.ceil(volume / _ROUNDING_GUARD)
        max_count = max(min_count, max_reuse_count)
        transfer = _find_reusable_dilution(volume, prepared_dilutions, max_volume, max_count)
        if transfer is None:
            transfer = min_count, _round_dilution_up(min_count / volume)
            prepared_dilutions = sorted([*prepared_dilutions, transfer[1]])
        counts[index], dilutions[index] = transfer
    return counts[level_indices], dilutions[level_indices]


def _find_reusable_dilution(
    volume: float, dilutions: Sequence[float], max_volume: float, max_count: int
) -> tuple[int, float] | None:
    """Return (droplet count, factor) for the first of `dilutions` that can deliver `volume`."""
    for factor in dilutions:
        count = min(round(volume * factor), floor_droplets(max_volume * factor))
        if count <= max_count and abs(count / (volume * factor) - 1) <= DOSE_TOLERANCE:
            return count, factor
    return None


def _round_dilution_up(factor: float) -> float:
    """Round up to three significant digits, which a person can pipette."""
    exponent = math.floor(math.log10(factor)) - 2
    return float(f"{math.ceil(factor / 10.0**exponent / _ROUNDING_GUARD)}e{exponent}")


def _trim_excess_droplets(counts: Ints, exact_counts: Floats, max_droplets: int) -> None:
    """Reduce `counts` in place to `max_droplets` per well, where `DOSE_TOLERANCE` permits it."""
    for well in np.flatnonzero(counts.sum(axis=1) > max_droplets):
        drugs = np.flatnonzero(counts[well])
        min_counts = np.ceil(exact_counts[well, drugs] * (1 - DOSE_TOLERANCE))
        excess_count = counts[well].sum() - max_droplets
        if excess_count > (counts[well, drugs] - min_counts).sum():
            continue
        for _ in range(excess_count):
            dose_fractions = (counts[well, drugs] - 1) / exact_counts[well, drugs]
            counts[well, drugs[np.argmax(dose_fractions)]] -= 1


def round_doses(doses: Floats) -> Floats:
    """Round `doses` to six significant digits."""
    values, indices = np.unique(doses, return_inverse=True)
    return np.array([float(f"{value:.6g}") for value in values])[indices].reshape(doses.shape)
