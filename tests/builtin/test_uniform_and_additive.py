"""The uniform design against SciPy, and the additive kernel against its definition."""

import itertools

import numpy as np
import pytest
from scipy.stats import qmc

import synkit
from synkit.builtin.criteria.uniform import Uniform
from synkit.builtin.kernels import Additive
from synkit.gp import Lattice, Model, Problem, Region
from synkit.plugin import CoordinateKernel


def make_study(*levels):
    return synkit.Study([synkit.Drug(f"D{i}", range(q)) for i, q in enumerate(levels)])


def test_uniform_score_equals_scipy_centered_discrepancy():
    levels = np.array([20, 20, 20, 20])
    result = synkit.build_design(make_study(*levels), 20, criterion="uniform", jobs=1)
    cells = (result.design.iloc[:, 1:].to_numpy() + 0.5) / levels
    assert -result.score == pytest.approx(qmc.discrepancy(cells, method="CD"))


def test_full_constrained_region_has_zero_discrepancy():
    study = make_study(4, 4, 4).with_constraints(max_drugs_per_well=2)
    problem = synkit.build_design(study, 5, criterion="uniform", jobs=1).problem
    candidates, subset = problem.sample, problem.sample[::2]
    assert Uniform().score(candidates[None], problem)[0] == pytest.approx(0, abs=1e-12)
    assert Uniform().score(subset[None], problem)[0] < -1e-4


@pytest.mark.parametrize("order", [1, 2, 3, 6])
def test_additive_kernel_equals_mean_over_drug_subsets(order):
    x, y = np.random.default_rng(0).random((2, 5, 4))
    factors = np.exp(-((x[:, None] - y) ** 2))
    orders = [
        np.mean(
            [factors[..., drugs].prod(axis=-1) for drugs in itertools.combinations(range(4), m)], 0
        )
        for m in range(1, min(order, 4) + 1)
    ]
    np.testing.assert_allclose(Additive(order=order).between(x, y), np.mean(orders, axis=0))


class Brownian(CoordinateKernel):
    def between(self, x, y):
        return np.minimum(x[:, None], y).sum(axis=-1)


def test_posterior_variance_matches_formula_for_nonstationary_kernel():
    model = Model(terms=[()], prior=[4], kernel=Brownian(), phi=[4, 9], noise_ratio=0.2)
    x = Problem(model, Region(Lattice([4, 5]))).sample
    prior = 4 + np.minimum(x[:, None], x) @ [2, 3]
    conditional = prior - prior[:, :6] @ np.linalg.solve(prior[:6, :6] + 0.2 * np.eye(6), prior[:6])
    np.testing.assert_allclose(model.condition(x[:6]).variance(x), conditional.diagonal())
    designs = np.array([x[[0, 1, 2]], x[[0, 1, 7]]])
    np.testing.assert_allclose(model.C(designs), [model.C(design) for design in designs])


def test_analysis_rejects_kernel_without_interaction_variance(examples):
    with pytest.raises(synkit.InputError, match="sum over single drugs"):
        synkit.analyze(examples / "umscc22b.csv", kernel="additive:order=1")
