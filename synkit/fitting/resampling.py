"""Wild-bootstrap weights, in batches of bounded size."""

from collections.abc import Iterator

import numpy as np

from synkit.contracts.guard import call_checked
from synkit.contracts.weights import Weights
from synkit.runtime.arrays import Floats

BATCH_SIZE = 36_000
"""The number of weights drawn at once. Arrays of this size stay in the processor's cache."""


def wild_batches(
    weights: Weights, rng: np.random.Generator, resamples: int, width: int
) -> Iterator[Floats]:
    """Yield arrays of wild-bootstrap weights, with a row for each resample.

    :param weights: The plugin that draws them.
    :param rng: The random number generator.
    :param resamples: The number of rows in all the arrays together.
    :param width: The number of weights in a row.
    """
    batch_rows = max(100, BATCH_SIZE // width)
    for start in range(0, resamples, batch_rows):
        shape = (min(batch_rows, resamples - start), width)
        yield call_checked(weights, "draw", shape, rng, shape)
