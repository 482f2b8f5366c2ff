"""BRAID and MuSyC, against their equations as published, and a general optimiser."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import synkit
from synkit import plots

DOSES = np.array(list(itertools.product([0, *3.0 ** np.arange(-3, 4)], repeat=2)))


def evaluate_braid(kappa, e0=1.0, e1=0.3, e2=0.2, ef=0.1, c1=1.0, c2=0.7, h1=1.2, h2=1.6):
    """Return the surface of Twarog et al. (2016) at `DOSES`."""
    h, terms = np.sqrt(h1 * h2), []
    for dose, e, c, slope in zip(DOSES.T, (e1, e2), (c1, c2), (h1, h2), strict=True):
        x, relative_effect = (dose / c) ** slope, (e - e0) / (ef - e0)
        terms.append((relative_effect * x / (1 + (1 - relative_effect) * x)) ** (1 / h))
    total = (terms[0] + terms[1] + kappa * np.sqrt(terms[0] * terms[1])) ** h
    return e0 + (ef - e0) * total / (1 + total)


def evaluate_musyc(alpha12=1.0, alpha21=1.0, e3=0.3, gamma12=1.0, e1=0.4):
    """Return the steady state of the four states' rate equations, by linear algebra."""
    surface = []
    for d1, d2 in DOSES:
        rates = np.zeros((4, 4))  # from row to column: neither, 1, 2, both
        rates[0, 1], rates[0, 2] = d1**1.2, d2**1.6
        rates[1, 3], rates[2, 3] = (alpha12 * d2) ** (1.6 * gamma12), (alpha21 * d1) ** 1.2
        rates[[1, 2, 3, 3], [0, 0, 1, 2]] = 1
        balance = np.vstack([(rates - np.diag(rates.sum(axis=1))).T[:3], np.ones(4)])
        surface.append(np.linalg.solve(balance, [0, 0, 0, 1]) @ [1, e1, 0.3, e3])
    return np.array(surface)


def make_plate(fractions, sd=0.0, seed=0):
    noisy = np.random.default_rng(seed).normal(fractions, sd)
    return pd.DataFrame(DOSES, columns=["dose1", "dose2"]).assign(viability=100 * noisy)


def fit_parameters(wells, method):
    return synkit.analyze(wells, method=method, jobs=1).parameters.set_index("parameter")


@pytest.mark.parametrize("kappa", [-1.2, 0, 2.5])
def test_braid_recovers_its_surface(kappa):
    result = synkit.analyze(make_plate(evaluate_braid(kappa)), method="braid")
    assert result.parameters.estimate.tolist() == pytest.approx([kappa, 10], abs=0.02)
    np.testing.assert_allclose(result.points.fitted, 100 * evaluate_braid(kappa), atol=0.01)
    np.testing.assert_allclose(result.points.additive, 100 * evaluate_braid(0), atol=0.05)
    curves = result.curves.set_index("parameter").estimate
    assert curves[["ec50", "plateau"]].tolist() == pytest.approx([1, 0.7, 30, 20], rel=0.01)
    assert result.summary.verdict[0] == {-1.2: "antagonism", 0: "additive", 2.5: "synergy"}[kappa]


def test_musyc_recovers_each_parameter():
    wells = make_plate(evaluate_musyc(alpha12=5, alpha21=0.5, e3=0.16, gamma12=1.5))
    estimates = fit_parameters(wells, "musyc:gamma=true").estimate
    truth = {"alpha12": 5, "alpha21": 0.5, "beta": 0.14 / 0.7, "gamma12": 1.5, "gamma21": 1}
    assert estimates[list(truth)].tolist() == pytest.approx(list(truth.values()), rel=0.01)
    assert "gamma12" not in fit_parameters(wells, "musyc").index


def test_kappa_interval_matches_profile_likelihood():
    wells = make_plate(evaluate_braid(1.0), 0.03)
    row, fractions = fit_parameters(wells, "braid").loc["kappa"], wells.viability.to_numpy() / 100

    def minimise_rss(kappa):
        start = [1, 0.3, 0.2, 0.1, 1, 0.7, 1.2, 1.6]
        return (
            2 * optimize.least_squares(lambda x: evaluate_braid(kappa, *x) - fractions, start).cost
        )

    min_rss, df = minimise_rss(row.estimate), len(fractions) - 9
    for bound in (row.lower, row.upper):
        t = np.sqrt((minimise_rss(bound) / min_rss - 1) * df)
        assert t == pytest.approx(stats.t.ppf(0.975, df), rel=0.02)


@pytest.mark.parametrize(
    ("method", "fractions", "name", "truth"),
    [
        ("braid", evaluate_braid(1.0), "kappa", 1.0),
        ("musyc", evaluate_musyc(4, 1, 0.1), "beta", 0.2 / 0.7),
    ],
)
def test_intervals_have_nominal_coverage(method, fractions, name, truth):
    wells = pd.concat(make_plate(fractions, 0.04, seed).assign(block=seed) for seed in range(120))
    row = fit_parameters(wells, method).loc[name]
    assert 0.89 <= ((row.lower < truth) & (truth < row.upper)).mean() < 1


def test_unidentified_parameter_has_open_interval():
    """The first drug does nothing, so the second cannot be seen to change its potency."""
    result = synkit.analyze(make_plate(evaluate_musyc(e1=1.0), 0.03), method="musyc")
    row = result.parameters.set_index("parameter").loc["alpha21"]
    assert row.upper / row.lower > 1e4
    assert "limit on alpha21" in result.summary.notes[0]


@pytest.mark.parametrize("method", ["braid", "musyc"])
def test_parameters_are_invariant_to_units_and_copied_wells(method):
    wells, columns = make_plate(evaluate_musyc(4, 2, 0.1), 0.04), ["estimate", "lower", "upper"]
    transformed = pd.concat([wells, wells]).eval("dose1 = 1e-9 * dose1")
    expected = fit_parameters(wells, method)[columns]
    np.testing.assert_allclose(fit_parameters(transformed, method)[columns], expected, 1e-3, 1e-3)


def test_plateau_beyond_full_effect_is_not_antagonism():
    wells = make_plate(np.maximum(evaluate_musyc(30, 30, e3=0.0, e1=-0.3), 0), 0.01)
    points = synkit.analyze(wells, method="musyc").points
    assert (points.additive >= points.fitted.clip(upper=0) - 1e-9).all()


def test_too_few_wells_or_three_drugs_are_rejected():
    wells = make_plate(evaluate_braid(0), 0.02)
    with pytest.raises(synkit.InputError, match="9 wells, too few"):
        fit_parameters(wells.query("dose1 in [0, 1, 9] and dose2 in [0, 1, 9]"), "braid")
    with pytest.raises(synkit.InputError, match="3 drugs, and musyc is defined for two"):
        fit_parameters(pd.concat([wells.assign(dose3=dose) for dose in (0, 1, 2)]), "musyc")


def test_potentiation_chart_starts_with_monotherapy_curve():
    result = synkit.analyze(make_plate(evaluate_braid(2.0)), method="braid")
    dose, effect = plots.method_chart(result, name="potentiation1").lines[0].get_data()
    np.testing.assert_allclose(effect, 70 / (1 + dose**-1.2), atol=0.05)
