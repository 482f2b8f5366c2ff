"""Sequential replacement of a design's runs, by rank-two (Woodbury) updates of an inverse.

Each routine takes one proposed point for each run index in `runs`. It accepts, in order, every
proposal whose gain exceeds its entry of `floors`, updates its matrices in place, and returns the
mask of accepted proposals. `cross` stacks matrices (proposals, n) between the proposals and the
n runs of the design, and `mutual` stacks those among the proposals.
"""

import numpy as np

from synkit.compiled.jit import compile_function
from synkit.runtime.arrays import Bools, Floats, Ints


@compile_function
def _compute_dot(x: Floats, y: Floats) -> float:
    total = 0.0
    for i in range(len(x)):
        total += x[i] * y[i]
    return total


@compile_function
def _copy_vector(source: Floats, target: Floats) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@compile_function
def _update_rank_two(matrix: Floats, x: Floats, a: float, y: Floats, b: float) -> None:
    """Add a xxᵀ − b yyᵀ to `matrix`."""
    for i in range(len(x)):
        row, ax, by = matrix[i], a * x[i], b * y[i]
        for j in range(len(x)):
            row[j] += ax * x[j] - by * y[j]


@compile_function
def _condition_point(inverse: Floats, run: int, c: Floats, variance: float, w: Floats) -> float:
    """Return the variance of a point given every run but `run`, from its covariances `c` (n,).

    `w` receives the point's kriging weights, with −1 at `run`.
    """
    for i in range(len(w)):
        w[i] = _compute_dot(inverse[i], c)
    downdate = w[run] / inverse[run, run]
    for i in range(len(w)):
        w[i] -= downdate * inverse[run, i]
    w[run] = 0.0
    conditional_variance = variance - _compute_dot(w, c)
    w[run] = -1.0
    return conditional_variance


@compile_function
def _update_later_proposals(cross: Floats, mutual: Floats, proposal: int, run: int) -> None:
    """Make column `run` of `cross` refer to the accepted `proposal`, for the proposals after it."""
    for i in range(proposal + 1, len(cross)):
        cross[i, run] = mutual[i, proposal]


@compile_function
def exchange_log_dets(
    inverses: Floats, signs: Floats, runs: Ints, cross: Floats, mutual: Floats, floors: Floats
) -> Bools:
    """Exchange runs under Σ sign × log det K. `inverses` stacks each K⁻¹, as (matrices, n, n)."""
    matrix_count, n = len(signs), inverses.shape[1]
    is_accepted = np.zeros(len(runs), dtype=np.bool_)
    w, variances, old_row = np.empty((matrix_count, n)), np.empty(matrix_count), np.empty(n)
    for i in range(len(runs)):
        run, gain = runs[i], 0.0
        for k in range(matrix_count):
            variances[k] = _condition_point(inverses[k], run, cross[k, i], mutual[k, i, i], w[k])
            gain += signs[k] * np.log(variances[k] * inverses[k, run, run])
        is_accepted[i] = floors[i] < gain < np.inf
        if is_accepted[i]:
            for k in range(matrix_count):
                _copy_vector(inverses[k, run], old_row)
                _update_rank_two(inverses[k], w[k], 1 / variances[k], old_row, 1 / old_row[run])
                _update_later_proposals(cross[k], mutual[k], i, run)
    return is_accepted


@compile_function
def exchange_trace(
    inverse: Floats, moments: Floats, runs: Ints, cross: Floats, mutual: Floats, floors: Floats
) -> Bools:
    """Exchange runs under tr(C⁻¹M), given C⁻¹ and M. `cross` and `mutual` each stack C on M."""
    n = len(inverse)
    is_accepted = np.zeros(len(runs), dtype=np.bool_)
    w, old_row = np.empty(n), np.empty(n)
    for i in range(len(runs)):
        run, m = runs[i], cross[1, i]
        variance = _condition_point(inverse, run, cross[0, i], mutual[0, i, i], w)
        _copy_vector(inverse[run], old_row)
        w[run] = 0.0
        increase, decrease = mutual[1, i, i] - 2 * _compute_dot(w, m), 0.0
        for j in range(n):
            increase += w[j] * _compute_dot(moments[j], w)
            decrease += old_row[j] * _compute_dot(moments[j], old_row)
        w[run] = -1.0
        is_accepted[i] = variance > 0 and increase / variance - decrease / old_row[run] > floors[i]
        if is_accepted[i]:
            _update_rank_two(inverse, w, 1 / variance, old_row, 1 / old_row[run])
            m[run] = mutual[1, i, i]
            for j in range(n):
                moments[run, j] = moments[j, run] = m[j]
            for k in range(2):
                _update_later_proposals(cross[k], mutual[k], i, run)
    return is_accepted


@compile_function
def exchange_rows(inverse: Floats, x: Floats, runs: Ints, new_x: Floats, floors: Floats) -> Bools:
    """Exchange rows of X (n, terms) under log det XᵀX, given (XᵀX)⁻¹: Fedorov's exchange."""
    term_count = len(inverse)
    is_accepted = np.zeros(len(runs), dtype=np.bool_)
    u, v = np.empty(term_count), np.empty(term_count)
    for i in range(len(runs)):
        old_row, new_row = x[runs[i]], new_x[i]
        for j in range(term_count):
            u[j], v[j] = _compute_dot(inverse[j], new_row), _compute_dot(inverse[j], old_row)
        add_ratio, cross_leverage = 1 + _compute_dot(u, new_row), _compute_dot(u, old_row)
        det_ratio = add_ratio * (1 - _compute_dot(v, old_row)) + cross_leverage * cross_leverage
        is_accepted[i] = det_ratio > 1e-6 and np.log(det_ratio) > floors[i]
        if is_accepted[i]:
            for j in range(term_count):
                v[j] -= u[j] * cross_leverage / add_ratio
            _update_rank_two(inverse, v, add_ratio / det_ratio, u, 1 / add_ratio)
            _copy_vector(new_row, old_row)
    return is_accepted
