"""A lower bound on a design's efficiency, by the general equivalence theorem.

Let the information Φ be concave in the well counts w of the candidates, with gradient g. Then no
allocation of N new wells has more than Φ(w) + N max g − wᵀg, whatever w is. The bound is the
design's Φ over the least such value found.
"""

import math

import numpy as np

from synkit.contracts.guard import validate_array, wrap_plugin_errors
from synkit.gp import Problem
from synkit.plugin import Criterion
from synkit.runtime.arrays import Floats

_ROUND_COUNT, _STEP_COUNT, _ADDED_POINT_COUNT = 4, 12, 16
_MAX_SUPPORT_SIZE, _MAX_CANDIDATE_COUNT = 150, 10_000
"""A larger problem is bounded at the design's own w alone, which is faster and less tight."""
_MIN_INITIAL_BOUND = 0.25
"""Below this, the optimal w is usually spread over more candidates than the rounds can add."""
_ADDED_WELL_FRACTION = 0.1
_BATCH_ENTRIES = 1_000_000


def compute_efficiency_bound(criterion: Criterion, problem: Problem, design: Floats) -> float:
    """Bound the efficiency of `design` among all designs with as many new wells, or return NaN.

    `design` holds coordinates (runs, drugs), and begins with `problem.done`. The result is NaN if
    the criterion has no `linearize_information`, or the candidates are too many to enumerate.
    """
    done_count, region = len(problem.done), problem.region
    done_counts, new_counts = np.split(problem.model.W(len(design)), [done_count])
    support, run_indices = np.unique(design[done_count:], axis=0, return_inverse=True)
    w, total = np.bincount(run_indices, new_counts), new_counts.sum()

    def linearize(x: Floats) -> tuple[float, Floats]:
        """Return Φ and g at `x`, for the current `support` and `w`. Both are NaN if undefined."""
        with wrap_plugin_errors(criterion, "linearize_information"):
            runs, well_counts = np.vstack([problem.done, support]), np.r_[done_counts, w]
            if (result := criterion.linearize_information(runs, well_counts, x, problem)) is None:
                return math.nan, np.full(len(x), np.nan)
            gradient = validate_array(criterion, "linearize_information", (len(x),), result[1])
            return float(result[0]), gradient

    information, support_gradient = linearize(support)
    if not (information > 0 and region.listed):
        return math.nan
    candidates = region.lattice.coordinates(region.points)
    batch_size = max(_BATCH_ENTRIES // len(design), 4 * len(design))
    batches = np.split(candidates, range(batch_size, len(candidates), batch_size))
    is_small = done_count + len(support) <= _MAX_SUPPORT_SIZE
    round_count = _ROUND_COUNT if is_small and len(candidates) <= _MAX_CANDIDATE_COUNT else 0
    value, upper_bound = information, math.inf
    for round_index in range(round_count + 1):
        gradient = np.concatenate([linearize(batch)[1] for batch in batches])
        gap = total * gradient.max() - w @ support_gradient
        upper_bound = float(np.fmin(upper_bound, value + gap))
        is_improvable = 1.001 * value < upper_bound < information / _MIN_INITIAL_BOUND
        if round_index == round_count or not is_improvable:
            break
        # Move w towards the optimum: add the steepest candidates, then take multiplicative steps.
        added = candidates[np.argsort(-gradient, kind="stable")[:_ADDED_POINT_COUNT]]
        support = np.vstack([support, added])
        w = np.r_[w, np.full(len(added), _ADDED_WELL_FRACTION * total / len(added))]
        value, support_gradient = linearize(support)
        for _ in range(_STEP_COUNT):
            if not support_gradient.max() > 0:
                break
            w *= np.maximum(support_gradient / support_gradient.max(), 0.1)
            w *= total / w.sum()
            value, support_gradient = linearize(support)
    return float(min(information / upper_bound, 1.0))
