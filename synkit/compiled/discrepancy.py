"""Moves that lower the centred L2 discrepancy of a design, each evaluated in O(runs).

With z the centred coordinates, n² CD² = constant − 2n Σᵢ aᵢ + Σᵢⱼ Kᵢⱼ. Here aᵢ is the product over
drugs of 1 + ½|zᵢ| − ½zᵢ², and Kᵢⱼ that of 1 + ½|zᵢ| + ½|zⱼ| − ½|zᵢ − zⱼ|.
"""

from synkit.compiled.jit import compile_function
from synkit.runtime.arrays import Floats, Ints


@compile_function
def _compute_factor(x: float, y: float) -> float:
    return 1 + (abs(x) + abs(y) - abs(x - y)) / 2


@compile_function
def _compute_mean_ratio(new: float, old: float) -> float:
    return (2 + abs(new) - new * new) / (2 + abs(old) - old * old)


@compile_function
def _compute_change(column: Floats, row: Floats, mean: float, run: int, new: float) -> float:
    """Return the change in n² CD² if `column[run]` became `new`, given the run's K and a."""
    old, total = column[run], 0.0
    for j in range(len(column)):
        total += row[j] * (_compute_factor(new, column[j]) / _compute_factor(old, column[j]) - 1)
    # The sum took the diagonal entry as a pair of the new value with the old one.
    diagonal = _compute_factor(new, new) - 2 * _compute_factor(new, old)
    change: float = 2 * total + row[run] * (diagonal / _compute_factor(old, old) + 1)
    return change - 2 * len(column) * mean * (_compute_mean_ratio(new, old) - 1)


@compile_function
def _set_value(column: Floats, gram: Floats, means: Floats, run: int, new: float) -> None:
    old, row = column[run], gram[run]
    diagonal = row[run] * _compute_factor(new, new) / _compute_factor(old, old)
    for j in range(len(column)):
        row[j] *= _compute_factor(new, column[j]) / _compute_factor(old, column[j])
    row[run], column[run] = diagonal, new
    for j in range(len(column)):
        gram[j, run] = row[j]
    means[run] *= _compute_mean_ratio(new, old)


@compile_function
def apply_moves(
    z: Floats, gram: Floats, means: Floats, level_counts: Ints, moves: Ints, thresholds: Floats
) -> None:
    """Apply each move that changes n² CD² by less than its threshold, updating `z`, K and a.

    `z` is (drugs, n). The rows of `moves` hold a drug, a run and a partner. A partner below n is
    the run to swap levels with. Any other steps the level, up if it is odd and down if it is even.
    """
    for m in range(len(thresholds)):
        drug, run, partner = moves[0, m], moves[1, m], moves[2, m]
        column, is_swap = z[drug], partner < len(means)
        old = column[run]
        new = column[partner] if is_swap else old + (2 * (partner % 2) - 1) / level_counts[drug]
        if abs(new - old) < 1e-9 or abs(new) > 0.5:
            continue
        change = _compute_change(column, gram[run], means[run], run, new)
        if is_swap:
            change += _compute_change(column, gram[partner], means[partner], partner, old)
            # A swap leaves the pair's own entry as it is, and both sums changed it.
            both = _compute_factor(new, new) + _compute_factor(old, old)
            change -= 2 * gram[run, partner] * (both / _compute_factor(new, old) - 2)
        if change < thresholds[m]:
            _set_value(column, gram, means, run, new)
            if is_swap:
                _set_value(column, gram, means, partner, old)
