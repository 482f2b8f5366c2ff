import numpy as np
import pytest
from scipy.optimize import minimize_scalar

from synkit.builtin.kernels import Gaussian, Matern32
from synkit.gp import Model
from synkit.prediction import pilot
from synkit.prediction.pilot import fit_pilot
from synkit.prediction.runs import RunStatistics
from synkit.runtime.errors import InputError, SynkitWarning


def make_monotherapy_design(drug_count, dose_count):
    steps = np.linspace(0, 1, dose_count)[1:, None]
    return np.vstack([np.zeros(drug_count), *(steps * axis for axis in np.eye(drug_count))])


def make_model(drug_count, terms, phi=1.0, kernel=None):
    return Model(
        terms=[(), *terms],
        prior=np.full(1 + len(terms), 4.0),
        kernel=kernel or Gaussian(),
        phi=np.full(drug_count, phi),
        noise_ratio=0.0,
    )


def simulate_runs(model, x, replicates, noise, rng):
    y = np.repeat(np.linalg.cholesky(model.C(x)) @ rng.standard_normal(len(x)), replicates)
    return RunStatistics.from_wells(
        np.repeat(x, replicates, axis=0), y + noise * rng.standard_normal(len(y))
    )


def test_fit_pilot_matches_equations_16_to_19():
    x = make_monotherapy_design(6, 5)
    runs = simulate_runs(make_model(6, [(0,)], phi=6.0), x, 2, 1e-5, np.random.default_rng(0))
    z, y = np.column_stack([np.ones(len(x)), runs.x[:, 0] - 0.5]), runs.mean

    def compute_dense_profile(phi):
        r = np.exp(-phi * ((runs.x[:, None] - runs.x) ** 2).sum(axis=2))
        inverse = np.linalg.inv(r)
        theta = np.linalg.solve(z.T @ inverse @ z, z.T @ inverse @ y)
        variance = (y - z @ theta) @ inverse @ (y - z @ theta) / len(y)
        return len(y) * np.log(variance) + np.linalg.slogdet(r)[1], variance

    phi = minimize_scalar(
        lambda phi: compute_dense_profile(phi)[0], bounds=(1, 30), method="bounded"
    ).x
    fit = fit_pilot(make_model(6, [(0,)]), runs, restricted=False)
    assert (fit.phi, fit.f_variance) == pytest.approx(
        (phi, compute_dense_profile(phi)[1]), rel=2e-3
    )


def test_restricted_variance_at_fixed_phi_matches_closed_form():
    model = make_model(4, [(0,), (1,)], phi=5.0, kernel=Matern32())
    runs = simulate_runs(model, make_monotherapy_design(4, 6), 2, 1e-5, np.random.default_rng(0))
    factor = np.linalg.cholesky(model.R(runs.x, runs.x))
    sum_of_squares = np.linalg.lstsq(
        *(np.linalg.solve(factor, a) for a in (model.Z(runs.x), runs.mean))
    )[1]
    fit = fit_pilot(model, runs, fix_phi=True)
    assert fit.phi is None
    assert fit.f_variance == pytest.approx(sum_of_squares[0] / (21 - 3), rel=1e-3)


def test_error_variance_is_pooled_over_unequal_replicates():
    runs = RunStatistics.from_wells(
        np.array([[0.0], [1], [0], [1], [1], [0.5]]), np.array([1.0, 4, 3, 5, 9, 7])
    )
    assert runs.mean.tolist() == [2, 7, 6]
    assert runs.pooled_variance == (2 + 14) / 3


def test_fit_pilot_recovers_parameters_with_main_effects():
    model, rng = make_model(10, [(drug,) for drug in range(10)], phi=10.0), np.random.default_rng(1)
    fits = [
        fit_pilot(model, simulate_runs(model, make_monotherapy_design(10, 8), 3, 0.2, rng))
        for _ in range(30)
    ]
    medians = np.median([(f.phi, f.f_variance, f.error_variance) for f in fits], axis=0)
    assert medians == pytest.approx([10.0, 1.0, 0.04], rel=0.25)


def test_fit_pilot_ignores_collinear_terms():
    main_effects = [(0,), (1,), (2,)]
    runs = simulate_runs(
        make_model(3, main_effects, phi=5.0),
        make_monotherapy_design(3, 8),
        2,
        0.1,
        np.random.default_rng(2),
    )
    expected = fit_pilot(make_model(3, main_effects), runs)
    actual = fit_pilot(make_model(3, [*main_effects, (0, 1), (0, 2), (1, 2), (0, 1, 2)]), runs)
    assert (actual.phi, actual.f_variance) == pytest.approx(
        (expected.phi, expected.f_variance), rel=1e-3
    )


def test_fit_pilot_handles_singular_correlation_matrix():
    model = make_model(8, [(0,)], phi=1.55)
    runs = simulate_runs(model, make_monotherapy_design(8, 25), 1, 0.0, np.random.default_rng(3))
    assert np.linalg.cond(model.R(runs.x, runs.x)) > 1e16
    fit = fit_pilot(model, runs)
    assert fit.phi == pytest.approx(1.55, rel=0.2)
    assert fit.error_variance is None


def test_fit_pilot_detects_no_f_in_pure_noise():
    x = np.repeat(make_monotherapy_design(5, 6), 3, axis=0)
    noise = np.random.default_rng(4).standard_normal(len(x))
    assert not fit_pilot(make_model(5, []), RunStatistics.from_wells(x, noise)).f_detected


@pytest.mark.parametrize(
    ("dose_count", "message"), [(2, "add doses"), (6, "exactly"), (600, "limit")]
)
def test_fit_pilot_rejects_unidentifiable_data(dose_count, message):
    x = make_monotherapy_design(2, dose_count)
    with pytest.raises(InputError, match=message):
        fit_pilot(make_model(2, [(0,), (1,)]), RunStatistics.from_wells(x, 1 - x.sum(axis=1)))


def test_fit_pilot_warns_at_iteration_limit(monkeypatch):
    model = make_model(3, [(0,)], phi=5.0)
    runs = simulate_runs(model, make_monotherapy_design(3, 8), 2, 0.1, np.random.default_rng(2))
    assert fit_pilot(model, runs).converged
    monkeypatch.setattr(pilot, "_MAX_STEPS", 2)
    with pytest.warns(SynkitWarning, match="pilot did not converge"):
        assert not fit_pilot(model, runs).converged
