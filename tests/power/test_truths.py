"""The simulated synergies match their definitions in the manual."""

import itertools

import numpy as np
import pytest

from synkit.simulation.power import truths
from synkit.simulation.power.truths import SHAPES, CurveAssumptions


def make_assumptions(drug_count=2, effect=0.1, slope=1.3, max_effect=1.0, ic50_fold=2.0):
    return CurveAssumptions(
        ic50=np.array([1.0, 40, 0.01])[:drug_count],
        slope=np.resize(slope, drug_count).astype(float),
        max_effect=np.resize(max_effect, drug_count).astype(float),
        ic50_fold=ic50_fold,
        drug_sets=[(0, 1)] if drug_count == 2 else [(0, 1), (1, 2), (0, 1, 2)],
        effect=effect,
    )


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"effect": -0.15},
        {"effect": 0.25, "slope": [0.7, 3.0]},
        {"max_effect": [0.9, 0.3]},
        {"max_effect": [0.02, 1]},
        {"drug_count": 3},
    ],
    ids=str,
)
def test_peak_departure_equals_effect_and_monotherapy_is_additive(shape, options):
    assumptions = make_assumptions(**options)
    steps = np.append(0, np.geomspace(1e-2, 1e2, 100 if len(assumptions.ic50) == 2 else 30))
    doses = (
        np.array(list(itertools.product(steps, repeat=len(assumptions.ic50)))) * assumptions.ic50
    )
    for seed in range(3):
        truth = assumptions.sample_truth(shape, np.random.default_rng(seed))
        departure = truth.compute_additive(doses) - truth.compute_response(doses)
        assert (departure / assumptions.effect).max() == pytest.approx(1, abs=0.07)
        assert (departure / assumptions.effect).min() > -1e-6
        assert np.abs(departure[(doses > 0).sum(axis=1) < 2]).max() < 1e-9


def test_interaction_shape_matches_greco_closed_form(monkeypatch):
    monkeypatch.setattr(truths, "SLOPE_FOLD", 1.0)
    truth = make_assumptions(ic50_fold=1).sample_truth("interaction", np.random.default_rng(0))
    a, b = np.random.default_rng(1).lognormal(0, 1.5, (2, 200))
    # An equal mixture acts as 1 + α/2 times its dose, which at most moves a Hill curve of slope m
    # by tanh(m log(1 + α/2) / 4).
    alpha = 2 * np.expm1(4 * np.arctanh(0.1) / 1.3)
    expected = 1 / (1 + (a + b + alpha * np.sqrt(a * b)) ** 1.3)
    assert truth.compute_response(np.column_stack([a, 40 * b])) == pytest.approx(
        expected, abs=0.002
    )


def test_sampled_ic50s_span_ic50_fold_independently():
    rng = np.random.default_rng(0)
    folds = np.array(
        [make_assumptions().sample_truth("local", rng).ic50 / [1, 40] for _ in range(300)]
    )
    assert folds.min(axis=0) == pytest.approx(0.5, abs=0.02)
    assert folds.max(axis=0) == pytest.approx(2, abs=0.06)
    assert abs(np.corrcoef(folds.T)[0, 1]) < 0.2
