"""Orderings in which values that differ only by rounding error are tied, and the first one wins."""

from collections.abc import Sequence

import numpy as np

from synkit.runtime.arrays import Floats, Ints

_SCORE_TOLERANCE = 1e-11


def argmax_with_tolerance(values: Floats, tolerance: float) -> Ints:
    """Return the first index along the last axis that is within `tolerance` of the maximum."""
    return np.asarray((values >= values.max(axis=-1, keepdims=True) - tolerance).argmax(axis=-1))


def argsort_with_tolerance(values: Floats, tolerance: float) -> Ints:
    """Return a stable ascending order along the last axis. Gaps up to `tolerance` are ties."""
    order = np.argsort(values, axis=-1)
    ascending = np.take_along_axis(values, order, axis=-1)
    ranks = np.zeros_like(order)
    ranks[..., 1:] = np.cumsum(ascending[..., 1:] > ascending[..., :-1] + tolerance, axis=-1)
    return np.take_along_axis(order, np.lexsort((order, ranks)), axis=-1)


def find_best_index(scores: Sequence[float]) -> int:
    """Return the index of the first score that equals the maximum up to rounding error."""
    magnitude = max((abs(score) for score in scores if np.isfinite(score)), default=0.0)
    return int(argmax_with_tolerance(np.array(scores), _SCORE_TOLERANCE * magnitude))
