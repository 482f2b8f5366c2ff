"""The invariants of wild-bootstrap weights."""

import numpy as np

from synkit.plugin import Weights
from synkit.runtime.arrays import Floats
from synkit.testing.common import check_analysis_runs
from synkit.testing.invariant import call_pure, make_rng, require

Z_THRESHOLD = 5
"""The tolerance on a sample mean, in standard errors: a false failure rate of 1 in 1.7 million."""


def _draw_weights(weights: Weights, shape: tuple[int, int] = (2000, 500)) -> Floats:
    return call_pure(weights, "draw", shape, make_rng(), shape)


def _require_mean(values: Floats, expected: float, label: str) -> None:
    # The second term allows for centring, which by itself changes the variance of weights of ±1.
    tolerance = Z_THRESHOLD * values.std() / values.size**0.5 + Z_THRESHOLD**2 / values.size
    mean = values.mean()
    require(abs(mean - expected) <= tolerance, f"{label} must be {expected:g}, got {mean:.4g}.")


def check_shapes(weights: Weights) -> None:
    """draw() fills any shape with finite numbers."""
    for shape in ((1, 1), (1, 7), (5, 1), (3, 11)):
        _draw_weights(weights, shape)


def check_reproducibility(weights: Weights) -> None:
    """All of its randomness comes from the generator that it is given."""
    shape, rng = (20, 30), make_rng()
    first, second = (call_pure(weights, "draw", shape, rng, shape) for _ in range(2))
    require(np.array_equal(first, _draw_weights(weights, shape)), "One seed gave two results.")
    require(not np.array_equal(first, second), "Two consecutive draws gave the same weights.")


def check_mean(weights: Weights) -> None:
    """The weights have mean 0."""
    _require_mean(_draw_weights(weights), 0, "The mean")


def check_variance(weights: Weights) -> None:
    """The weights have variance 1."""
    draws = _draw_weights(weights)
    _require_mean((draws - draws.mean()) ** 2, 1, "The variance")


def check_autocovariance(weights: Weights) -> None:
    """Neighbouring wells and resamples get uncorrelated weights."""
    draws = _draw_weights(weights)
    draws = draws - draws.mean()
    _require_mean(draws[:, 1:] * draws[:, :-1], 0, "The covariance within a resample")
    _require_mean(draws[1:] * draws[:-1], 0, "The covariance between resamples")


INVARIANTS = {
    "fills_any_shape": check_shapes,
    "follows_the_seed": check_reproducibility,
    "has_mean_zero": check_mean,
    "has_variance_one": check_variance,
    "is_uncorrelated": check_autocovariance,
    "runs_in_an_analysis": check_analysis_runs,
}
