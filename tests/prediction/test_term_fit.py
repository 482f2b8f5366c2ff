import itertools
from functools import partial

import attrs
import numpy as np
import pytest
from scipy import stats

from synkit.builtin.kernels import Gaussian, Matern52, PowerExponential
from synkit.gp import Lattice, Model, Region
from synkit.prediction import lattice_search
from synkit.prediction.runs import RunStatistics
from synkit.prediction.term_fit import fit_terms
from synkit.prediction.term_likelihood import TermLikelihood

PARAMETERS = np.log([0.7, 1.4, 0.1, 0.3, 0.5, 2.0, 4.0])


def fit_model(model, runs, rng):
    return fit_terms(model, runs.with_proportional_noise()).with_posterior_draws(rng)


def make_model(phi=(1.5, 1.5, 1.5), kernel=None):
    terms = [(), (0,), (1,), (0, 2)]
    return Model(terms=terms, prior=[4.0] * 4, kernel=kernel or Gaussian(), phi=phi, noise_ratio=0)


def simulate_wells(run_count=20, seed=0):
    rng = np.random.default_rng(seed)
    x = np.repeat(rng.random((run_count, 3)), rng.integers(1, 4, run_count), axis=0)
    return x, np.sin(3 * x[:, 0]) + x[:, 1] * x[:, 2] + 0.1 * rng.standard_normal(len(x))


def build_dense_terms(x):
    return np.column_stack([x[:, 0] ** 0, *(x[:, :2] - 0.5).T, (x[:, 0] - 0.5) * (x[:, 2] - 0.5)])


def compute_dense_covariance(parameters, x, y):
    f, tau, _, _, *phi = np.exp(parameters)
    prior = np.array([10, *[4 * tau * f] * 3])
    r = np.exp(-((x[:, None] - y) ** 2 * phi).sum(axis=2))
    return build_dense_terms(x) * prior @ build_dense_terms(y).T + f * r, prior


def compute_well_covariance(parameters, x):
    error, shared = np.exp(parameters[2:4])
    is_same_run = (x[:, None] == x).all(axis=2)
    return compute_dense_covariance(parameters, x, x)[0] + error * (
        np.eye(len(x)) + shared * is_same_run
    )


def test_likelihood_of_runs_matches_dense_density_of_wells():
    x, y = simulate_wells()
    evaluate = partial(TermLikelihood.from_parameters, make_model(), RunStatistics.from_wells(x, y))
    offsets = [
        evaluate(p).cost + stats.multivariate_normal(cov=compute_well_covariance(p, x)).logpdf(y)
        for p in (PARAMETERS, PARAMETERS[::-1], 0 * PARAMETERS)
    ]
    assert np.ptp(offsets) < 1e-8


@pytest.mark.parametrize("kernel", [Gaussian(), PowerExponential(p=1.3), Matern52()])
def test_likelihood_gradient_matches_finite_differences(kernel):
    evaluate = partial(
        TermLikelihood.from_parameters,
        make_model(kernel=kernel),
        RunStatistics.from_wells(*simulate_wells()),
    )
    differences = [
        (evaluate(PARAMETERS + step).cost - evaluate(PARAMETERS - step).cost) / 2e-5
        for step in 1e-5 * np.eye(7)
    ]
    gradient, _ = evaluate(PARAMETERS).compute_gradient_and_information()
    assert gradient == pytest.approx(differences, abs=1e-3)


def test_predictions_coefficients_and_leave_one_out_match_dense_conditioning():
    x, y = simulate_wells()
    fit = fit_model(make_model(), RunStatistics.from_wells(x, y), np.random.default_rng(0))
    assert not fit.runs.proportional_fraction
    fit = attrs.evolve(fit, draws=(fit.mode.likelihood,))
    parameters, standardized = fit.mode.likelihood.log_parameters, (y - fit.center) / fit.scale
    covariance = compute_well_covariance(parameters, x)

    def condition_on_wells(cross, variance, rows=slice(None)):
        gain = np.linalg.solve(covariance[rows][:, rows], cross[:, rows].T).T
        conditional_variance = variance - (gain * cross[:, rows]).sum(axis=1)
        return fit.scale * gain @ standardized[rows], fit.scale * np.sqrt(conditional_variance)

    x_new = np.random.default_rng(1).random((5, 3))
    cross, prior = compute_dense_covariance(parameters, x_new, x)
    variance = (
        np.diag(compute_dense_covariance(parameters, x_new, x_new)[0])
        + fit.mode.likelihood.shared_variance
    )
    mean, error = condition_on_wells(cross, variance)
    np.testing.assert_allclose(fit.predict(x_new), [fit.center + mean, error], rtol=1e-6)

    mean, error = condition_on_wells((build_dense_terms(x) * prior).T, prior)
    mean[0] += fit.center
    np.testing.assert_allclose(fit.estimate_coefficients(), [mean, error], rtol=1e-6)

    for run, expected in enumerate(zip(*fit.predict_leave_one_out(), strict=True)):
        is_in_run = (x == fit.runs.x[run]).all(axis=1)
        mean, error = condition_on_wells(
            covariance[is_in_run].mean(axis=0)[None],
            covariance[is_in_run][:, is_in_run].mean(),
            ~is_in_run,
        )
        assert expected == pytest.approx((fit.center + mean[0], error[0]), rel=1e-6)


@pytest.mark.parametrize(("phi", "expected"), [((3, 3, 3), False), ((8, 0.02, 0.5), True)])
def test_phi_per_drug_is_selected_only_when_supported(phi, expected):
    rng = np.random.default_rng(0)
    x = rng.random((80, 3))
    y = np.linalg.cholesky(make_model(phi).C(x)) @ rng.standard_normal(80)
    fit = fit_model(
        make_model(), RunStatistics.from_wells(x, y + 0.05 * rng.standard_normal(80)), rng
    )
    assert fit.has_phi_per_drug == expected
    assert fit.model.phi == pytest.approx(phi, rel=0.5, abs=0.3)


def test_intervals_cover_truth_sampled_from_model():
    rng, covered = np.random.default_rng(0), []
    for _ in range(25):
        x = rng.random((190, 3))
        truth = np.linalg.cholesky(make_model((2, 4, 6)).C(x)) @ rng.standard_normal(190)
        y = np.repeat(truth[:90], 2) + 0.3 * rng.standard_normal(180)
        fit = fit_model(
            make_model(), RunStatistics.from_wells(np.repeat(x[:90], 2, axis=0), y), rng
        )
        mean, error = fit.predict(x[90:])
        covered.append(abs(mean - truth[90:]) < 1.96 * error)
    assert 0.92 <= np.mean(covered) <= 0.98


@pytest.mark.parametrize(("fixed", "proportional", "fraction"), [(1, 0, 0), (1, 0.03, 0.75)])
def test_proportional_noise_fraction_is_recovered(fixed, proportional, fraction):
    signal = np.repeat(np.linspace(1, 100, 300), 4)
    noise = np.hypot(fixed, proportional * signal) * np.random.default_rng(0).normal(size=1200)
    runs = RunStatistics.from_wells(signal[:, None], signal + noise).with_proportional_noise()
    assert runs.proportional_fraction == pytest.approx(fraction, rel=0.1)


def test_duplicated_readings_count_once():
    x, y = simulate_wells()
    x, y = np.unique(x, axis=0), y[:20]
    expected, actual = (
        fit_model(make_model(), RunStatistics.from_wells(*data), np.random.default_rng(0)).predict(
            x
        )
        for data in ((x, y), (np.tile(x, (3, 1)), np.tile(y, 3)))
    )
    np.testing.assert_allclose(expected, actual, rtol=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_local_search_matches_exhaustive_search(seed):
    rng, levels = np.random.default_rng(seed), [4] * 8
    slopes, pairs = rng.normal(-0.3, 1, 8), rng.normal(0, 0.4, (8, 8))

    def compute_cost(x):
        return x @ slopes + ((x @ pairs) * x).sum(axis=1)

    points = np.array(list(itertools.product(*map(range, levels))))[1:]
    costs, drug_counts = compute_cost(points / 3), (points > 0).sum(axis=1)
    no_drugs = np.zeros(8, dtype=bool)
    search = lattice_search.LatticeSearch(
        Region(Lattice(levels)), compute_cost, rng.random((40, 8)), no_drugs, no_drugs
    )
    assert len(points) > lattice_search.MAX_EXHAUSTIVE_POINTS
    for max_drugs in (1, 2, 3, 4, 8):
        assert compute_cost(search.find_best_points(max_drugs)[:1] / 3) == pytest.approx(
            costs[drug_counts <= max_drugs].min()
        )
