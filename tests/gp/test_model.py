"""The algebra, against direct implementations of the equations of Huang, Fang & Tan (2018)."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synkit.builtin.kernels import Gaussian, Matern32, PowerExponential
from synkit.gp import Lattice, Model, Problem, Region, log_det
from tests.gp.strategies import seeds


def make_random_model(rng, kernel):
    return Model(
        terms=[(), (1,), (0, 2), (0, 1, 2)],
        prior=rng.uniform(1, 6, 4),
        kernel=kernel,
        phi=rng.uniform(0.3, 4, 3),
        noise_ratio=0.3,
        replicates=3,
        wells=[1, 6],
    )


def list_lattice_coordinates(levels):
    return np.array(list(itertools.product(*(np.linspace(0, 1, q) for q in levels))))


@given(seeds, st.sampled_from([1, 5, 200]))
def test_equation_15(seed, row_count):
    rng = np.random.default_rng(seed)
    model = make_random_model(rng, PowerExponential(p=1.3))
    x, y = rng.random((row_count, 3)), rng.random((4, 3))
    expected = np.exp(-(model.phi * np.abs(x[:, None] - y) ** 1.3).sum(axis=2))
    np.testing.assert_allclose(model.R(x, y), expected)


@given(seeds)
def test_equation_20_and_its_mse(seed):
    rng = np.random.default_rng(seed)
    model, x, y = make_random_model(rng, Gaussian()), rng.random((9, 3)), rng.normal(size=5)
    a, b, c = (x - 0.5).T
    z = np.column_stack([a**0, b, a * c, a * b * c])
    joint = z @ np.diag(model.prior) @ z.T + np.exp(-((x[:, None] - x) ** 2) @ model.phi)
    observed = joint[:5, :5] + np.diag(0.3 / np.array([1, 6, 3, 3, 3]))
    weights = joint[5:, :5] @ np.linalg.inv(observed)
    posterior = model.condition(x[:5])
    np.testing.assert_allclose(model.C(x[:5]), observed)
    np.testing.assert_allclose(posterior.mean(x[5:], y), weights @ y)
    mse = np.diag(joint[5:, 5:] - weights @ joint[:5, 5:])
    np.testing.assert_allclose(posterior.variance(x[5:]), mse)


@given(seeds, st.integers(1, 11))
def test_equation_11_entropy_splits_into_the_design_and_the_rest(seed, run_count):
    rng = np.random.default_rng(seed)
    model, x = (
        make_random_model(rng, Gaussian()),
        rng.permutation(list_lattice_coordinates([2, 3, 2])),
    )
    design, unobserved = x[:run_count], x[run_count:]
    cross = model.covariance(design, unobserved)
    conditional = model.C(x)[run_count:, run_count:] - cross.T @ model.condition(design).solve(
        cross
    )
    assert log_det(model.C(design)) + log_det(conditional) == pytest.approx(
        np.linalg.slogdet(model.C(x))[1]
    )


@given(seeds, st.sampled_from([Gaussian(), PowerExponential(p=1), Matern32()]))
def test_moments_equal_the_mean_over_the_listed_lattice(seed, kernel):
    rng = np.random.default_rng(seed)
    model, design, x = (
        make_random_model(rng, kernel),
        rng.random((6, 3)),
        list_lattice_coordinates([2, 5, 4]),
    )
    moments = Problem(model, Region(Lattice([2, 5, 4]))).moments
    c = model.covariance(design, x)
    np.testing.assert_allclose(moments.M(design), c @ c.T / len(x))
    np.testing.assert_allclose(
        moments.compute_diagonal(design, moments.compute_features(design)), (c**2).mean(1)
    )
    assert moments.mean_prior_variance == pytest.approx(model.prior_variance(x).mean())


@given(seeds, st.integers(0, 3))
def test_stacked_covariance_equals_that_of_each_design(seed, varied_run_count):
    rng = np.random.default_rng(seed)
    model, stack = make_random_model(rng, Gaussian()), np.tile(rng.random((5, 3)), (4, 1, 1))
    stack[:, 1 : 1 + varied_run_count] = rng.random((4, varied_run_count, 3))
    np.testing.assert_allclose(model.C(stack), [model.C(design) for design in stack])


def test_log_det_is_negative_infinity_only_for_singular_matrices():
    z = np.random.default_rng(0).random((20, 3, 4))
    assert np.isneginf(log_det(z.mT @ z)).all()
    assert log_det(np.diag([1e-20, 4.0])) == pytest.approx(np.log(4e-20))


def test_model_rejects_a_prior_of_the_wrong_length():
    with pytest.raises(ValueError, match=r"`prior` must have shape \(2,\), got \(1,\)"):
        Model(terms=[(), (0,)], prior=[4], kernel=Gaussian(), phi=[1], noise_ratio=0.2)
