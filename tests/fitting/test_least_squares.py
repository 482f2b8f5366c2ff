"""The batched Levenberg–Marquardt solver: its optimum, and its report of convergence."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special

from synkit.fitting import best_fit, least_squares, minimise, solve_least_squares, tangent


def evaluate_valley(vectors):
    """Return Rosenbrock's residuals, whose curved valley takes many steps to follow."""
    return np.column_stack([10 * (vectors[:, 1] - vectors[:, 0] ** 2), vectors[:, 0]])


VALLEY_TARGET, VALLEY_WEIGHTS = np.array([0.0, 1.0]), np.full(2, 1e4)
VALLEY_STARTS = np.array([[-1.2, 1.0], [1.0, 1.0]])


def solve_valley(**options):
    return solve_least_squares(
        evaluate_valley, VALLEY_STARTS, VALLEY_TARGET, VALLEY_WEIGHTS, 0.01, **options
    )


@st.composite
def generate_problems(draw):
    """Return a linear model or a Hill curve, with a row of targets for each problem."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    if draw(st.booleans()):
        size, data_count = draw(st.integers(1, 8)), draw(st.integers(1, 30))
        design = rng.normal(size=(size, data_count)) * draw(st.floats(0.01, 3))

        def evaluate_model(vectors):
            return vectors @ design
    else:
        size, data_count = 4, draw(st.integers(6, 24))
        log_doses = np.linspace(-4, 4, data_count)

        def evaluate_model(vectors):
            parameters = [1.0, 0.8, 0.0, 0.0] + vectors * [0.05, 0.15, 0.7, 0.3]
            baseline, effect, log_ec50, log_slope = parameters.T[..., None]
            return baseline - effect * special.expit(np.exp(log_slope) * (log_doses - log_ec50))

    weight_factors = st.lists(st.floats(0.2, 5), min_size=data_count, max_size=data_count)
    weights = np.array(draw(weight_factors)) / draw(st.floats(0.005, 0.1)) ** 2
    means = evaluate_model(rng.uniform(-1.5, 1.5, (draw(st.integers(1, 4)), size)))
    return evaluate_model, size, means + rng.normal(size=means.shape) / np.sqrt(weights), weights


@given(generate_problems())
def test_solver_reaches_scipy_optimum(problem):
    model, size, targets, weights = problem
    result = solve_least_squares(model, np.zeros((len(targets), size)), targets, weights, 1e-7)
    assert result.converged.all()
    for target, solution, cost in zip(targets, result.solutions, result.costs, strict=True):

        def compute_residuals(vector, target=target):
            return np.append(np.sqrt(weights) * (target - model(vector[None])[0]), vector)

        expected = optimize.least_squares(compute_residuals, np.zeros(size), ftol=1e-13, xtol=1e-13)
        assert cost == pytest.approx(2 * expected.cost, abs=1e-4)
        assert solution == pytest.approx(expected.x, abs=1e-2)


def test_solver_reports_convergence_of_each_problem_at_iteration_limit():
    result = solve_valley(max_steps=3)
    assert result.converged.tolist() == [False, True]
    assert result.iteration_count == 3


def test_solver_stops_once_all_problems_converge():
    result = solve_valley()
    assert result.converged.all()
    assert 3 < result.iteration_count < least_squares.MAX_STEPS


def test_solver_does_not_converge_on_undefined_model():
    result = solve_least_squares(
        lambda vectors: vectors * np.nan, np.zeros((1, 2)), np.ones(2), np.ones(2), 0.01
    )
    assert not result.converged.any()


def test_minimise_returns_solutions_costs_and_linearisations():
    solutions, costs, linearisations = minimise(
        evaluate_valley, VALLEY_STARTS, VALLEY_TARGET, VALLEY_WEIGHTS, 0.01
    )
    assert costs == pytest.approx(solve_valley().costs)
    assert linearisations[0, 0] == pytest.approx(evaluate_valley(solutions)[0])
    assert pytest.approx(tangent(evaluate_valley, solutions[0]).jacobian) == linearisations[0, 1:].T


def test_best_fit_reports_convergence_of_selected_start(monkeypatch):
    monkeypatch.setattr(least_squares, "MAX_STEPS", 3)
    assert best_fit(evaluate_valley, VALLEY_STARTS, VALLEY_TARGET, VALLEY_WEIGHTS).converged
    assert not best_fit(evaluate_valley, VALLEY_STARTS[:1], VALLEY_TARGET, VALLEY_WEIGHTS).converged
