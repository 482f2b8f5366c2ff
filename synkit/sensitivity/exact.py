"""The exact functional ANOVA on a lattice, by one orthogonal transform along each axis."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
import scipy.linalg

from synkit.runtime.arrays import Floats
from synkit.runtime.parallel import map_threads
from synkit.sensitivity.indices import Indices, check_nonconstant
from synkit.sensitivity.integrand import Integrand

MAX_POINTS = 2**25
MAX_DRUGS = 20
_MAX_BATCH_SIZE = 20_000


def can_tabulate(shape: Sequence[int]) -> bool:
    """Return whether a lattice of `shape`, its transform and a row per term fit in about 1 GB."""
    return math.prod(shape) <= MAX_POINTS and len(shape) <= MAX_DRUGS


def compute_exact_indices(integrand: Integrand) -> Indices:
    """Compute every term's index from the response at every point of the lattice."""
    values = _tabulate_response(integrand)
    check_nonconstant(values)
    mean, shape = float(values.mean()), values.shape
    values -= mean
    # Each product moves the leading axis to the end, so one pass over the axes restores the order.
    for size in shape:
        values = values.reshape(size, -1).T @ scipy.linalg.helmert(size, full=True).T
    np.square(values, out=values)
    for size in shape:
        is_constant = np.arange(size) == 0
        indicators = np.column_stack([is_constant, ~is_constant]).astype(float)
        values = values.reshape(size, -1).T @ indicators
    variances = values.ravel()[1:] / math.prod(shape)
    bitmasks = np.arange(1, 2 ** len(shape))
    terms = np.column_stack([(bitmasks >> bit) % 2 == 1 for bit in reversed(range(len(shape)))])
    index = variances / variances.sum()
    index[index < 1e-24] = 0  # squared rounding error
    return Indices(
        terms=terms,
        index=index,
        error=np.zeros(len(index)),
        total=np.array([index[has_drug].sum() for has_drug in terms.T]),
        total_error=np.zeros(len(shape)),
        mean=mean,
        variance=float(variances.sum()),
        method="exact",
    )


def _tabulate_response(integrand: Integrand) -> Floats:
    """Evaluate the lattice in batches, each of which fixes the leading axes and spans the rest."""
    levels = [axis.to_values(axis.nodes) for axis in integrand.axes]
    shape = [len(values) for values in levels]
    splits = (k for k in range(len(shape)) if math.prod(shape[k:]) <= _MAX_BATCH_SIZE)
    split = next(splits, len(shape) - 1)
    template = np.zeros((math.prod(shape[split:]), len(shape)))
    for k, grid in enumerate(np.meshgrid(*levels[split:], indexing="ij"), start=split):
        template[:, k] = grid.ravel()
    prefixes = list(itertools.product(*levels[:split]))
    table = np.empty((len(prefixes), len(template)))

    def fill_row(row: int) -> None:
        points = template.copy()
        points[:, :split] = prefixes[row]
        table[row] = integrand.function(points)

    rows, label = range(len(prefixes)), "Evaluating the lattice"
    map_threads(fill_row, rows, jobs=integrand.jobs, progress=integrand.progress, label=label)
    return table.reshape(shape)
