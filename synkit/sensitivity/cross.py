"""Cross approximation, which fits a tensor train to a function from a few of its fibres.

A train writes f(x) = G₁(x₁) G₂(x₂) ⋯ G_s(x_s), a product of small matrices. Sums of products, and
smooth functions of them, need only small matrices whatever the number of drugs.
"""

import attrs
import numpy as np
import scipy.linalg
from scipy.sparse import csr_array

from synkit.runtime.arrays import Floats
from synkit.sensitivity.indices import check_nonconstant
from synkit.sensitivity.integrand import Integrand

_TEST_POINT_COUNT = 4096
_TOLERANCE = 1e-4
_SWEEPS = {4: np.inf, 6: np.inf, 10: 0.1, 14: 0.03, 20: 0.0}
"""Each sweep's maximum rank, and the relative error above which no further sweep is attempted."""


@attrs.frozen(eq=False)
class TensorTrain:
    cores: list[Floats]
    """For each axis, an array of shape (left rank, nodes, right rank)."""
    offset: float
    """A constant that was subtracted from the function first, for precision."""
    relative_error: float
    """The RMSE at random points, divided by the function's standard deviation."""


def fit_tensor_train(integrand: Integrand, rng: np.random.Generator) -> TensorTrain:
    """Return the most accurate train of a few sweeps of rising rank, in alternating directions."""
    axes = integrand.axes
    points = rng.random((_TEST_POINT_COUNT, len(axes)))
    values = integrand.evaluate(points)
    check_nonconstant(values)
    offset = float(values.mean())
    residuals = values - offset
    interpolators = [axis.build_interpolator(u) for axis, u in zip(axes, points.T, strict=True)]
    pivots = [np.empty((0, len(axes)))] * len(axes)
    best = TensorTrain([], offset, np.inf)
    for sweep, (max_rank, max_error) in enumerate(_SWEEPS.items()):
        worst_points = points[np.argsort(-np.abs(residuals))[:2]]
        new_pivots = np.vstack([worst_points, rng.random((4, len(axes)))])
        backward = sweep % 2 == 1
        cores, pivots, rank = _run_sweep(integrand, offset, pivots, new_pivots, max_rank, backward)
        residuals = values - offset - _evaluate_train(cores, interpolators)
        error = float(np.sqrt(np.mean(residuals**2)) / values.std())
        has_stalled = rank < max_rank - 1 and error > best.relative_error / 2
        if error < best.relative_error:
            best = TensorTrain(cores, offset, error)
        if has_stalled or not _TOLERANCE < best.relative_error <= max_error:
            break
        if integrand.progress:
            integrand.progress("Fitting a tensor train", sweep + 1, len(_SWEEPS))
    return best


def _run_sweep(
    integrand: Integrand,
    offset: float,
    pivots: list[Floats],
    new_pivots: Floats,
    max_rank: int,
    backward: bool,
) -> tuple[list[Floats], list[Floats], int]:
    """Return the cores, the pivots for the reverse sweep, and the largest rank used.

    Pivots are rows of quantiles. Those selected in this sweep fix the axes already visited, and
    `pivots` from the previous sweep, with `new_pivots`, fix the remaining axes.
    """
    axis_count = len(integrand.axes)
    order = list(range(axis_count))[:: -1 if backward else 1]
    prefixes, next_pivots, largest_rank = np.zeros((1, axis_count)), list(pivots), 1
    cores: list[Floats] = [np.empty(0)] * axis_count
    for position, k in enumerate(order):
        next_pivots[k] = prefixes
        nodes, remaining_axes = integrand.axes[k].nodes, order[position + 1 :]
        rows = np.repeat(prefixes, len(nodes), axis=0)
        rows[:, k] = np.tile(nodes, len(prefixes))
        suffixes = np.vstack([pivots[k], new_pivots])[: None if remaining_axes else 1]
        grid = np.repeat(rows[:, None], len(suffixes), axis=1)
        grid[:, :, remaining_axes] = suffixes[:, remaining_axes]
        fibers = integrand.evaluate(grid.reshape(-1, axis_count)).reshape(len(rows), -1) - offset
        if remaining_axes:
            u, singular_values, _ = np.linalg.svd(fibers, full_matrices=False)
            rank = np.count_nonzero(singular_values > 1e-8 * singular_values[0])
            basis = u[:, : np.clip(rank, 1, max_rank)]
            pivot_indices = _select_pivot_rows(basis)
            fibers, prefixes = basis @ np.linalg.pinv(basis[pivot_indices]), rows[pivot_indices]
            largest_rank = max(largest_rank, basis.shape[1])
        core = fibers.reshape(-1, len(nodes), fibers.shape[1])
        cores[k] = core.T if backward else core
    return cores, next_pivots, largest_rank


def _select_pivot_rows(basis: Floats) -> list[int]:
    """Select rows that span `basis` by pivoted QR, and 50% more by leverage for stability."""
    rank = basis.shape[1]
    selected: list[int] = scipy.linalg.qr(basis.T, pivoting=True, mode="r")[1][:rank].tolist()
    while len(selected) < min(len(basis), rank * 3 // 2):
        inverse_gram = np.linalg.inv(basis[selected].T @ basis[selected])
        leverage = np.einsum("ij,ij->i", basis @ inverse_gram, basis)
        leverage[selected] = -1
        selected.append(int(leverage.argmax()))
    return selected


def _evaluate_train(cores: list[Floats], interpolators: list[csr_array]) -> Floats:
    """Evaluate the train at the test points, to which `interpolators` map each axis's nodes."""
    product = np.ones((_TEST_POINT_COUNT, 1))
    for core, interpolator in zip(cores, interpolators, strict=True):
        matrices = interpolator @ core.transpose(1, 0, 2).reshape(core.shape[1], -1)
        product = (product[:, None] @ matrices.reshape(_TEST_POINT_COUNT, len(core), -1))[:, 0]
    return product[:, 0]
