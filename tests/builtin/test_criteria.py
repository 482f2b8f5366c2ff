"""Identities and limits that relate the criteria of Huang, Fang & Tan (2018)."""

import attrs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synkit.builtin.kernels import Gaussian
from synkit.gp import Lattice, Model, Problem, Region
from synkit.plugin import Criterion
from synkit.plugin.registry import resolve_plugin
from tests.gp.strategies import draw_problem_and_design, seeds

TERMS = [(), (0,), (1, 2), (0, 1, 2)]
LEVELS = np.array([3, 5, 4])


def make_design_and_model(seed, tau):
    rng = np.random.default_rng(seed)
    model = Model(
        terms=TERMS,
        prior=[tau] * 4,
        kernel=Gaussian(),
        phi=rng.uniform(0.5, 4, 3),
        noise_ratio=0.2,
        replicates=2,
    )
    return rng.random((12, 3)), model


def compute_score(name, design, model, levels=LEVELS):
    return resolve_plugin(Criterion, name).score(
        design[None], Problem(model, Region(Lattice(levels)))
    )[0]


@settings(max_examples=100)
@given(draw_problem_and_design())
def test_equation_22(problem_and_design):
    """det C = det V × det(ZᵀV⁻¹Z + I/τ) × Π τ."""
    problem, design = problem_and_design
    log_det_c, log_det_v, log_det_information = (
        resolve_plugin(Criterion, name).score(design[None], problem)[0]
        for name in ("max-entropy", "gp-only", "bayesian-d")
    )
    expected = log_det_v + log_det_information + np.log(problem.model.prior).sum()
    assert np.isfinite(expected)
    assert log_det_c == pytest.approx(expected)


@given(seeds)
def test_max_entropy_tends_to_equation_21_for_small_prior_ratio(seed):
    assert compute_score("max-entropy", *make_design_and_model(seed, 1e-9)) == pytest.approx(
        compute_score("gp-only", *make_design_and_model(seed, 4)), abs=1e-6
    )


@given(seeds)
def test_criteria_tend_to_d_optimality_for_large_prior_ratio(seed):
    design, model = make_design_and_model(seed, 1e8)
    z = model.Z(design)
    expected = np.linalg.slogdet(z.T @ np.linalg.inv(model.V(design)) @ z)[1]
    excess = compute_score("max-entropy", design, model) - compute_score("gp-only", design, model)
    assert excess - 4 * np.log(1e8) == pytest.approx(expected, abs=1e-3)
    # With no correlation left, V is 1.1 I, and the classical criterion appears.
    uncorrelated_model = attrs.evolve(model, phi=[1e7] * 3)
    classical = compute_score("d-optimal", design, uncorrelated_model) - 4 * np.log(2 * 1.1)
    assert compute_score("bayesian-d", design, uncorrelated_model) == pytest.approx(
        classical, abs=1e-3
    )


@pytest.mark.parametrize(
    "name", ["integrated-variance", "max-entropy", "d-optimal", "bayesian-d", "gp-only"]
)
@given(seed=seeds, run_order=st.permutations(range(12)), drug_order=st.permutations(range(3)))
def test_score_is_invariant_to_order_of_runs_and_drugs(name, seed, run_order, drug_order):
    design, model = make_design_and_model(seed, 4)
    permuted_model = attrs.evolve(
        model, phi=model.phi[drug_order], terms=[map(drug_order.index, t) for t in TERMS]
    )
    permuted_score = compute_score(
        name, design[run_order][:, drug_order], permuted_model, LEVELS[drug_order]
    )
    assert permuted_score == pytest.approx(compute_score(name, design, model))
