"""Penalised nonlinear least squares for a batch of problems that share one model."""

import functools
from collections.abc import Callable

import attrs
import numpy as np

from synkit.compiled.least_squares import FINITE_DIFFERENCE_STEP, advance_marquardt
from synkit.numerics.linalg import compute_covariance_factor
from synkit.runtime.arrays import Bools, Floats

type Model = Callable[[Floats], Floats]
"""A map from sets × parameters, each with a standard normal prior, to sets × data."""

MAX_STEPS = 60


@attrs.frozen(eq=False)
class Tangent:
    """A model's `value` and Jacobian at the parameter vector `at`."""

    at: Floats
    value: Floats
    jacobian: Floats
    """Shape data × parameters."""

    converged: bool = True
    """False if `at` comes from a solver that stopped before it met its tolerance."""

    def root(self, weight: Floats) -> Floats:
        """Return U such that U Uᵀ = (Jᵀ diag(weight²) J + I)⁻¹, the parameters' covariance.

        :param weight: 1 / the SD of each datum's error.
        """
        weighted = self.jacobian * weight[:, None]
        return compute_covariance_factor(weighted.T @ weighted + np.eye(len(self.at)))


@attrs.frozen(eq=False)
class LeastSquaresResult:
    """The outcome of `solve_least_squares`. The first axis of each array is the problem."""

    solutions: Floats
    costs: Floats
    linearisations: Floats
    """Shape problems × (1 + parameters) × data: the model's value, then its derivatives."""

    converged: Bools
    iteration_count: int


@functools.cache
def _make_perturbations(size: int, step: float) -> Floats:
    """Return forward-difference offsets: a row of zeros, then a row for each parameter."""
    return step * np.eye(size + 1, size, -1)


def tangent(model: Model, at: Floats) -> Tangent:
    """Linearise a model by forward differences.

    :param model: Maps sets × parameters, each with a standard normal prior, to sets × data.
    :param at: One parameter vector.
    """
    values = model(at + _make_perturbations(len(at), FINITE_DIFFERENCE_STEP))
    with np.errstate(invalid="ignore"):  # an infinite value has no derivative
        return Tangent(at, values[0], (values[1:] - values[0]).T / FINITE_DIFFERENCE_STEP)


def solve_least_squares(
    model: Model,
    starts: Floats,
    targets: Floats,
    weights: Floats,
    tolerance: float,
    max_steps: int = MAX_STEPS,
    difference_step: float = FINITE_DIFFERENCE_STEP,
) -> LeastSquaresResult:
    """Minimise Σ weight (target − model(x))² + ‖x‖² from each start, by Levenberg–Marquardt.

    The result has `solutions`, `costs` and `linearisations`, as `minimise` returns them,
    `converged` for each problem, and `iteration_count`.

    :param model: Maps sets × parameters, each with a standard normal prior, to sets × data.
    :param starts: Shape problems × parameters.
    :param targets: The data: one row for all problems, or a row for each.
    :param weights: 1 / the variance of each datum.
    :param tolerance: A problem has converged if its cost is finite, and the next step's predicted
        reduction of the cost is below this.
    :param max_steps: The iteration limit.
    :param difference_step: The step of the forward differences, in prior SDs.
    """
    problem_count, size = starts.shape
    trials, solutions, offsets = (
        starts.copy(),
        starts.copy(),
        _make_perturbations(size, difference_step),
    )
    linearisations = np.zeros((problem_count, size + 1, len(weights)))
    costs, reductions = np.full((2, problem_count), np.inf)
    targets = np.full((problem_count, len(weights)), targets)
    state = trials, solutions, linearisations, costs, np.ones(problem_count), reductions
    iteration_count, max_reduction = 0, np.inf
    while iteration_count < max_steps and max_reduction >= tolerance:
        values = model((trials[:, None] + offsets).reshape(-1, size))
        values = np.ascontiguousarray(values).reshape(linearisations.shape)
        max_reduction = advance_marquardt(values, targets, weights, difference_step, *state)
        iteration_count += 1
    converged = (reductions < tolerance) & np.isfinite(costs)
    return LeastSquaresResult(solutions, costs, linearisations, converged, iteration_count)


def minimise(
    model: Model,
    starts: Floats,
    targets: Floats,
    weights: Floats,
    tolerance: float,
    max_steps: int = MAX_STEPS,
) -> tuple[Floats, Floats, Floats]:
    """Run `solve_least_squares`, without its report of convergence.

    Returns each problem's solution, its cost, and the model with its derivatives there.

    :param model: Maps sets × parameters, each with a standard normal prior, to sets × data.
    :param starts: Shape problems × parameters.
    :param targets: The data: one row for all problems, or a row for each.
    :param weights: 1 / the variance of each datum.
    :param tolerance: The predicted reduction of the cost below which the solver stops.
    :param max_steps: The iteration limit.
    """
    result = solve_least_squares(model, starts, targets, weights, tolerance, max_steps)
    return result.solutions, result.costs, result.linearisations


def best_fit(
    model: Model,
    starts: Floats,
    target: Floats,
    weights: Floats,
    tolerance: float = 0.2,
    difference_step: float = FINITE_DIFFERENCE_STEP,
) -> Tangent:
    """Solve one problem from several starts, and return the solution with the lowest cost.

    :param model: Maps sets × parameters, each with a standard normal prior, to sets × data.
    :param starts: Shape starts × parameters.
    :param target: The data.
    :param weights: 1 / the variance of each datum.
    :param tolerance: The predicted reduction of the cost below which the solver stops.
    :param difference_step: The step of the forward differences, in prior SDs.
    """
    result = solve_least_squares(
        model, starts, target, weights, tolerance, MAX_STEPS, difference_step
    )
    index = np.argmax(result.costs < result.costs.min() + 10 * tolerance)  # the first of any ties
    rows = result.linearisations[index]
    return Tangent(result.solutions[index], rows[0], rows[1:].T, bool(result.converged[index]))
