"""The algebra of the curve-based predictor and of the default prior, against dense references."""

import itertools

import attrs
import numpy as np
import pytest
from scipy import stats

from synkit.builtin.kernels import Gaussian
from synkit.builtin.marginals.hill import Hill
from synkit.builtin.references import Bliss, Loewe
from synkit.gp import Lattice, Model
from synkit.gp.moments import SampleMoments
from synkit.models.drug import Drug
from synkit.models.link import FRACTION_SCALE, Link
from synkit.prediction.curve_fit import fit_curves
from synkit.prediction.curves import CurveMean
from synkit.prediction.predictor import _compute_censored_moments
from synkit.prediction.prior import CurvePrior
from synkit.prediction.residual import ResidualKernel, build_variance_posterior
from synkit.prediction.runs import RunStatistics

DRUGS = [Drug("A", (0, 1, 3, 10, 30)), Drug("B", (0, 5)), Drug("C", (0, 2, 4, 8), ic50=3, slope=2)]
MEAN = CurveMean.from_drugs(DRUGS, Hill(), Link(), [Bliss(), Loewe()])
MODEL = Model(terms=[()], prior=[1], kernel=Gaussian(), phi=[1.5] * 3, noise_ratio=0)
LATTICE = Lattice([5, 2, 4])
X = LATTICE.coordinates(np.array(list(itertools.product(range(5), range(2), range(4)))))


def sample_prior(count):
    return np.random.default_rng(0).standard_normal((count, MEAN.parameter_count))


def test_curves_are_bounded_at_full_effect_and_centered_on_stated_ic50():
    curves = MEAN.build_curves(3 * sample_prior(500))
    assert curves.singles(np.full((1, 3), 1e9)).min() >= -1e-12
    _, _, log_ec50, log_slope = MEAN.build_curves(np.zeros((1, MEAN.parameter_count))).params[0, 2]
    assert np.exp([log_ec50, log_slope]) == pytest.approx([3, 2])


def test_to_doses_matches_drug_on_and_off_lattice():
    for x in (X, np.random.default_rng(0).random((9, 3))):
        expected = [drug.dose(column) for drug, column in zip(DRUGS, x.T, strict=True)]
        np.testing.assert_array_equal(MEAN.to_doses(x).T, expected)


@pytest.fixture(scope="module")
def problem():
    """The arguments of `build_variance_posterior`, for 14 runs of 2 wells."""
    rng = np.random.default_rng(0)
    runs = RunStatistics.from_wells(np.repeat(X[::3], 2, axis=0), rng.random(28))
    correlations = ResidualKernel.from_design(MODEL, runs.x).compute_correlations(runs.x, runs.x)
    jacobian = 0.1 * rng.standard_normal((14, 4))
    return runs, correlations, rng.random(14), runs.mean, jacobian @ jacobian.T


def test_residual_likelihood_matches_dense_normal_density(problem):
    runs, (smooth, rough, pairs, additive), a, _, curve_covariance = problem
    half_range = np.sqrt(runs.sums_of_squares / 2)
    wells = np.r_[runs.mean + half_range, runs.mean - half_range]

    def compute_dense_cost(v):
        c = np.outer(a, a) * (v[0] * smooth + v[1] * rough + v[2] * pairs)
        c += v[3] * smooth + v[4] * additive + np.diag(v[5] * a**2 + v[6])
        well_covariance = np.tile(c + curve_covariance, (2, 2)) + v[7] * np.eye(28)
        return -stats.multivariate_normal(cov=well_covariance).logpdf(wells)

    evaluate = build_variance_posterior(*problem).evaluate_likelihood
    v1, v2 = np.random.default_rng(1).uniform(0.01, 0.1, (2, 8))
    difference = evaluate(np.log(v1)).cost - evaluate(np.log(v2)).cost
    assert difference == pytest.approx(compute_dense_cost(v1) - compute_dense_cost(v2), rel=1e-6)


def test_residual_likelihood_gradient_matches_finite_differences(problem):
    evaluate = build_variance_posterior(*problem).evaluate_likelihood
    log_variances = np.log(np.linspace(0.01, 0.05, 8))
    differences = [
        (evaluate(log_variances + step).cost - evaluate(log_variances - step).cost) / 2e-5
        for step in 1e-5 * np.eye(8)
    ]
    gradient, _ = evaluate(log_variances).compute_gradient_and_information()
    assert gradient == pytest.approx(differences, abs=1e-5)


def test_joint_covariance_diagonal_matches_pointwise_prediction():
    rng = np.random.default_rng(0)
    y = MEAN.compute_surfaces(sample_prior(1), MEAN.to_doses(X[::2]))[
        0
    ] + 0.03 * rng.standard_normal(20)
    fit = fit_curves(MEAN, MODEL, RunStatistics.from_wells(X[::2], y), FRACTION_SCALE, rng)
    mean, covariance = fit.predict_jointly(X)
    np.testing.assert_allclose([mean, np.sqrt(np.diag(covariance))], fit.predict(X), atol=1e-9)
    assert np.linalg.eigvalsh(covariance).min() > 0


def test_censored_moments_match_quadrature():
    mean, sd = np.array([-0.3, -0.05, 0, 0.1, 2]), np.full(5, 0.1)
    quantiles = stats.norm.ppf((np.arange(20_000) + 0.5) / 20_000)
    censored = np.maximum(mean + sd * quantiles[:, None], 0)
    np.testing.assert_allclose(
        _compute_censored_moments(mean, sd, 0.0), [censored.mean(0), censored.std(0)], atol=1e-4
    )


def test_curve_prior_closed_form_moments_match_lattice_sum():
    model = CurvePrior.from_draws(MEAN, sample_prior(200), 3)
    assert model.terms == ((), (0,), (0,), (0,), (1,), (2,), (2,), (2,))
    design = np.vstack([X[::5], np.random.default_rng(0).random((3, 3))])
    exact, summed = model.lattice_moments(LATTICE), SampleMoments(model, X)
    np.testing.assert_allclose(exact.M(design), summed.M(design), rtol=1e-9)
    assert exact.mean_prior_variance == pytest.approx(summed.mean_prior_variance)
    c = attrs.evolve(model, noise_ratio=0).C(design)
    np.testing.assert_allclose(np.diag(c), model.prior_variance(design), rtol=1e-6)
    assert model.without_terms().Z(design).shape == (len(design), 0)
