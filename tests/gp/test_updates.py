"""The trackers' rank-two and Woodbury updates, against dense inverses and determinants."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synkit.gp import InformationTracker, LogDetTracker, TraceTracker
from synkit.gp.large_tracker import LargeTraceTracker
from tests.gp.strategies import draw_move_batches, draw_problem_and_design

TOLERANCE = 1e-5
"""An updated inverse has rounding error of order ε × cond(C)², and cond(C) reaches 1e5 here."""


@st.composite
def draw_case(draw):
    problem, design = draw(draw_problem_and_design())
    new_runs = range(len(problem.done), len(design))
    return problem, design, draw(draw_move_batches(problem.region.lattice, new_runs))


def check_moves(tracker, design, batches, compute_score):
    """Apply `batches`, check each gain against `compute_score`, and return the final design."""
    design = design.copy()
    for runs, points, floors in batches:
        changed_designs = np.repeat(design[None], len(runs), axis=0)
        changed_designs[np.arange(len(runs)), runs] = points
        expected = np.array([compute_score(x) for x in changed_designs]) - compute_score(design)
        np.testing.assert_allclose(tracker.gains(runs, points[:, None])[:, 0], expected, atol=1e-7)
        is_accepted = tracker.exchange(runs, points, floors)
        np.testing.assert_array_equal(is_accepted, floors < 0)
        design[runs[is_accepted]] = points[is_accepted]
    return design


@given(draw_case())
def test_log_det_updates_equal_dense_inverses_and_determinants(case):
    problem, design, batches = case
    model = problem.model
    tracker = LogDetTracker(design, [model, model.without_terms()], [1, -1])

    def compute_score(x):
        return np.linalg.slogdet(model.C(x)).logabsdet - np.linalg.slogdet(model.V(x)).logabsdet

    design = check_moves(tracker, design, batches, compute_score)
    expected = np.linalg.inv([model.C(design), model.V(design)])
    np.testing.assert_allclose(tracker._inverses, expected, atol=TOLERANCE)


@pytest.mark.parametrize("tracker_class", [TraceTracker, LargeTraceTracker])
@given(draw_case())
def test_trace_updates_equal_dense_inverse_and_moments(tracker_class, case):
    problem, design, batches = case
    model, tracker = problem.averaged_model, tracker_class(design, problem)

    def compute_moments(x):
        c = model.covariance(x, problem.sample)
        return c @ c.T / len(problem.sample)

    def compute_score(x):
        return np.trace(np.linalg.inv(model.C(x)) @ compute_moments(x))

    design = check_moves(tracker, design, batches, compute_score)
    np.testing.assert_allclose(tracker._inverse, np.linalg.inv(model.C(design)), atol=TOLERANCE)
    np.testing.assert_allclose(tracker._moment_matrix, compute_moments(design), atol=1e-7)


@given(draw_case())
def test_information_updates_equal_dense_inverse_and_determinant(case):
    problem, design, batches = case
    model, drug_count = problem.model, design.shape[1]
    # The corners of the cube keep ZᵀWZ nonsingular, wherever the other runs move.
    design = np.vstack([design, list(np.ndindex((2,) * drug_count))])
    tracker = InformationTracker(design, model, rows=model.Z)

    def compute_information(x):
        return model.Z(x).T @ np.diag(model.W(len(x))) @ model.Z(x)

    def compute_score(x):
        return np.linalg.slogdet(compute_information(x)).logabsdet

    design = check_moves(tracker, design, batches, compute_score)
    expected = np.linalg.inv(compute_information(design))
    np.testing.assert_allclose(tracker._inverse, expected, atol=TOLERANCE)
