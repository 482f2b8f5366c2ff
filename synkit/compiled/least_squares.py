"""One Levenberg-Marquardt step for each of a batch of small problems."""

import numpy as np

from synkit.compiled.jit import compile_function
from synkit.runtime.arrays import Floats

FINITE_DIFFERENCE_STEP = 1e-6
"""The step of the forward differences, in prior SDs."""


@compile_function
def _solve_in_place(matrix: Floats, vector: Floats) -> None:
    """Overwrite `vector` with `matrix`⁻¹ `vector`, and destroy the positive definite `matrix`."""
    size = len(vector)
    for pivot in range(size):
        for row in range(pivot + 1, size):
            factor = matrix[row, pivot] / matrix[pivot, pivot]
            vector[row] -= factor * vector[pivot]
            for column in range(pivot + 1, size):
                matrix[row, column] -= factor * matrix[pivot, column]
    for row in range(size - 1, -1, -1):
        for column in range(row + 1, size):
            vector[row] -= matrix[row, column] * vector[column]
        vector[row] /= matrix[row, row]


@compile_function
def advance_marquardt(
    values: Floats,
    targets: Floats,
    weights: Floats,
    difference_step: float,
    trials: Floats,
    solutions: Floats,
    linearisations: Floats,
    costs: Floats,
    damping: Floats,
    reductions: Floats,
) -> float:
    """Accept each trial that lowers Σ weight (target − value)² + ‖x‖², and propose the next.

    `values` is problems × (1 + parameters) × data: the model at the trial, then with each
    parameter perturbed. `linearisations` holds the model at `solutions`, then its derivatives, and
    `reductions` each proposal's predicted reduction of the cost, of which the largest is returned.
    The last six arguments are updated in place. Indices: i problems, j data, p and q parameters.
    """
    problem_count, size = trials.shape
    data_count = len(weights)
    max_reduction = 0.0
    normal_matrix, descent, step = np.empty((size, size)), np.empty(size), np.empty(size)
    for i in range(problem_count):
        model, trial_cost = linearisations[i], 0.0
        for j in range(data_count):
            trial_cost += weights[j] * (targets[i, j] - values[i, 0, j]) ** 2
        for p in range(size):
            trial_cost += trials[i, p] ** 2
        if trial_cost < costs[i]:
            costs[i] = trial_cost
            damping[i] /= 4
            for j in range(data_count):
                model[0, j] = values[i, 0, j]
            for p in range(size):
                solutions[i, p] = trials[i, p]
                for j in range(data_count):
                    difference = values[i, p + 1, j] - values[i, 0, j]
                    model[p + 1, j] = difference / difference_step
        else:
            damping[i] = 8 * damping[i] + 4
        for p in range(size):
            total = -solutions[i, p]
            for j in range(data_count):
                total += weights[j] * model[p + 1, j] * (targets[i, j] - model[0, j])
            descent[p] = step[p] = total
            for q in range(p + 1):
                total = 1 + damping[i] if p == q else 0.0
                for j in range(data_count):
                    total += weights[j] * model[p + 1, j] * model[q + 1, j]
                normal_matrix[p, q] = normal_matrix[q, p] = total
        _solve_in_place(normal_matrix, step)
        reduction, step_divisor = 0.0, 1.0
        for p in range(size):
            reduction += step[p] * descent[p]
            step_divisor = max(step_divisor, abs(step[p]))
        for p in range(size):
            trials[i, p] = solutions[i, p] + step[p] / step_divisor  # at most one prior SD
        reductions[i], max_reduction = reduction, max(max_reduction, reduction)
    return max_reduction
