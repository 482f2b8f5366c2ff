"""The built-in reference models, against root finding, closed forms and BIGL."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq

from synkit.builtin.marginals import Hill, Linear, LogLinear
from synkit.builtin.references import (
    Bliss,
    GeneralizedLoewe,
    HighestSingleAgent,
    Loewe,
    solve_tabulated_loewe,
)
from synkit.plugin import Curves

seeds = st.integers(0, 10_000)


def sample_hill_params(rng, drug_count, min_effect=0.05):
    effects = rng.uniform(min_effect, 1.1, drug_count)
    return np.column_stack(
        [np.ones(drug_count), effects, rng.normal(0, 2, drug_count), rng.normal(0, 0.6, drug_count)]
    )


def sample_doses(rng, drug_count):
    return np.exp(rng.normal(0, 2, (12, drug_count))) * (rng.random((12, drug_count)) > 0.2)


def solve_loewe_by_brent(dose, params):
    _, effect, log_ec50, log_slope = params.T
    ec50, slope = np.exp(log_ec50), np.exp(log_slope)

    def solve_one_sided(effect):
        is_active = (effect > 0) & (dose > 0)

        def compute_residual(e):
            return (dose / ec50 * ((effect - e).clip(0) / e) ** (1 / slope))[is_active].sum() - 1

        if compute_residual(1e-30) <= 0:
            return 0
        return brentq(compute_residual, 1e-30, effect[is_active].max(), xtol=1e-14)

    return (1 - solve_one_sided(effect)) * (1 + solve_one_sided(-effect))


@given(seeds, st.integers(2, 5))
def test_loewe_solves_its_equation(seed, drug_count):
    rng = np.random.default_rng(seed)
    params = np.array([sample_hill_params(rng, drug_count, -0.3) for _ in range(3)])
    doses = sample_doses(rng, drug_count)
    expected = [[solve_loewe_by_brent(dose, fit) for dose in doses] for fit in params]
    assert np.allclose(Loewe().surface(Curves(Hill(), params), doses), expected, atol=1e-8)
    assert np.allclose(solve_tabulated_loewe(Curves(Hill(), params), doses), expected, atol=1e-3)


@pytest.mark.parametrize(
    ("reference", "marginal", "params", "tolerance"),
    [
        (Loewe(), Hill(), [1, 0.8, 0.5, 0.3], 1e-9),
        (Loewe(), Hill(), [1, -0.6, 0.5, 0.3], 1e-9),
        (Loewe(), LogLinear(), [0.2, -0.5], 1e-9),
        (Loewe(), Linear(), [2, -0.5], 1e-9),
        (GeneralizedLoewe(), Hill(), [1, 0.8, 0.5, 0.3], 1e-4),
    ],
    ids=str,
)
@given(seed=seeds, drug_count=st.integers(2, 4))
def test_sham_combination_equals_monotherapy(
    reference, marginal, params, tolerance, seed, drug_count
):
    curves = Curves(marginal, np.tile(np.array(params, dtype=float), (1, drug_count, 1)))
    doses = sample_doses(np.random.default_rng(seed), drug_count)
    expected = curves.response(0, doses.sum(axis=1))
    assert np.allclose(reference.surface(curves, doses), expected, atol=tolerance)


@pytest.mark.parametrize(
    "reference", [Loewe(), GeneralizedLoewe(), Bliss(), HighestSingleAgent()], ids=str
)
@given(seed=seeds)
def test_surface_is_invariant_to_drug_order(reference, seed):
    rng = np.random.default_rng(seed)
    params, doses = sample_hill_params(rng, 3)[None], sample_doses(rng, 3)
    order = rng.permutation(3)
    shuffled = reference.surface(Curves(Hill(), params[:, order]), doses[:, order])
    assert np.allclose(shuffled, reference.surface(Curves(Hill(), params), doses))


def test_log_linear_loewe_is_the_papers_relative_potency():
    b0, b1, a0, a1, d1, d2 = 0.0973, -0.3373, 0.2303, -0.4672, 2.0, 0.5
    rho = brentq(lambda r: np.log(r) - (a0 - b0 + (a1 - b1) * np.log(d1 / r + d2)) / b1, 1e-3, 1e3)
    actual = LogLinear().loewe(np.array([[d1, d2]]), np.array([[[b0, b1], [a0, a1]]]))
    assert actual[0, 0] == pytest.approx(b0 + b1 * np.log(d1 + rho * d2))


@pytest.mark.parametrize("solve", [Loewe().surface, solve_tabulated_loewe])
def test_loewe_stimulant_scales_surviving_fraction(solve):
    """At its EC50 the stimulant adds a quarter, whether half of the cells survive or none."""
    curves = Curves(Hill(), np.array([[[0.8, -0.4, 0, 0], [0.8, 0.8, 0, 0]]]))
    surface = solve(curves, np.array([[1.0, 1.0], [1.0, 1e9]]))
    assert surface[0] == pytest.approx([0.4 * 1.25, 0], abs=1e-3)


def test_bliss_multiplies_fractions_of_the_baseline():
    curves = Curves(Hill(), np.array([[[0.8, 0.8, 0, 0], [0.8, 0.4, 0, 0]]]))
    assert Bliss().surface(curves, np.ones((1, 2)))[0, 0] == pytest.approx(0.8 * 0.5 * 0.75)


@pytest.mark.parametrize(
    ("reference", "column"),
    [(Loewe(), "loewe2"), (GeneralizedLoewe(), "loewe"), (HighestSingleAgent(), "hsa")],
    ids=str,
)
def test_surface_agrees_with_bigl(public_data, reference, column):
    fit = pd.read_csv(public_data / "expected" / "bigl_exp4_marginals.csv").iloc[0]
    expected = pd.read_csv(public_data / "expected" / "bigl_exp4_null_predictions.csv")
    params = [[1, 1 - fit[f"m{i}"] / fit.b, fit[f"e{i}"], np.log(fit[f"h{i}"])] for i in (1, 2)]
    doses = expected[["d1", "d2"]].to_numpy()
    actual = reference.surface(Curves(Hill(), np.array([params])), doses)
    assert np.abs(actual[0] - expected[column] / fit.b).max() < 1e-3
