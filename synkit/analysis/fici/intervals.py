"""Simulation intervals for the MICs and the FIC index.

They cover two errors. Noise can put a well on the wrong side of the threshold, so the board is
resampled. And growth stops between two dilutions, so each draw locates it there at random.
"""

import numpy as np

from synkit.analysis.fici.board import Board, Growth
from synkit.plugin import DoseGroups, Floats

THRESHOLD_MARGIN = 0.15
"""Noise is estimated from doses whose effect is at least the threshold minus this. Growing wells
are often far noisier, but are too far from the threshold to be misclassified."""

PRIOR_DF = 2
"""The degrees of freedom with which that estimate enters the variance at each dose."""

NORMAL_QUARTILE = 0.6745
BATCH_CELLS = 500_000


def estimate_mean_errors(
    board: Board, groups: DoseGroups, wells: Floats, threshold: float
) -> Floats:
    """Return the standard error of each dose's mean effect, with its variance shrunk to a prior."""
    means, residual_df = groups.mean(wells), groups.counts - 1
    sum_of_squares = np.bincount(groups.group, (wells - means[groups.group]) ** 2)
    is_near = means >= threshold - THRESHOLD_MARGIN
    if residual_df[is_near].sum() >= PRIOR_DF:
        prior_variance = float(sum_of_squares[is_near].sum() / residual_df[is_near].sum())
    else:
        prior_variance = (
            _estimate_unreplicated_sd(board.arrange_on_grid(means[None])[0], threshold) ** 2
        )
    variance = (sum_of_squares + PRIOR_DF * prior_variance) / (residual_df + PRIOR_DF)
    return np.asarray(np.sqrt(variance / groups.counts))


def _estimate_unreplicated_sd(effect: Floats, threshold: float) -> float:
    """Estimate one well's SD from the mixed second difference of each 2 × 2 square of wells.

    The difference cancels the trend in either dose, and has twice the SD of a well. The median
    ignores the squares that the boundary of growth crosses.
    """
    mixed_difference = np.diff(np.diff(effect, axis=0), axis=1)
    is_near = np.isfinite(mixed_difference) & (effect[1:, 1:] >= threshold - THRESHOLD_MARGIN)
    return (
        float(np.median(np.abs(mixed_difference[is_near]))) / (2 * NORMAL_QUARTILE)
        if is_near.any()
        else 0.0
    )


def simulate_boards(
    board: Board,
    means: Floats,
    errors: Floats,
    threshold: float,
    draw_count: int,
    rng: np.random.Generator,
) -> Floats:
    """Return shape (draw_count, 4): the two MICs, and the minimum and the maximum ΣFIC."""
    batch_size, batches = max(BATCH_CELLS // board.tested.size, 1), []
    for start in range(0, draw_count, batch_size):
        count = min(batch_size, draw_count - start)
        effects = means + errors * rng.standard_normal((count, len(means)))
        growth = Growth.from_inhibition(board, board.arrange_on_grid(effects) >= threshold)
        mics = growth.compute_mics(rng.random((count, 2)))
        # The minimum selects whichever of a few wells lies nearest the boundary.
        nearest = rng.random((count, 2)).min(axis=1, keepdims=True)
        min_sum = growth.find_min_sum(growth.compute_fic_sums(mics, nearest))
        max_sum = growth.find_max_sum(mics, rng.random((count, 1)))
        batches.append(np.column_stack([mics, min_sum, max_sum]))
    return np.vstack(batches)


def compute_intervals(observed: Floats, simulated: Floats, level: float) -> list[list[float]]:
    """Return [value, lower, upper] for each `observed` value. The interval contains the value."""
    rows = []
    for value, draws in zip(observed.tolist(), simulated.T, strict=True):
        if not np.isfinite(value):
            rows.append([np.nan] * 3)
            continue
        defined = np.append(draws[~np.isnan(draws)], value)
        lower, upper = np.quantile(defined, [(1 - level) / 2, (1 + level) / 2], method="nearest")
        rows.append([value, min(float(lower), value), max(float(upper), value)])
    return rows
