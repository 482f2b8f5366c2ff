"""The excursion set against closed forms, and dose calls against known truths."""

import attrs
import numpy as np
import pytest
from scipy import stats

import synkit
from synkit import PlateScenario
from synkit.analysis.calls import (
    CallRule,
    classify_by_p_values,
    count_excursion_doses,
    fit_excursion_rule,
)
from synkit.analysis.fit import fit_block
from synkit.api.analysis.settings import resolve_settings
from synkit.plugin import Departure
from tests.support.paths import ROOT
from tests.support.repeat_plates import DayVariation, simulate_repeats

BAND_RULE = CallRule("mixed", min_effect=5, band_critical_value=3, critical_value=3)


def count_doses(centre, factor, df=np.inf):
    return count_excursion_doses(
        np.array(centre, float), factor, df, 0.95, np.random.default_rng(0)
    )


def test_call_needs_both_significance_and_min_effect():
    calls = BAND_RULE.classify_doses(np.array([9, -9, 9, 3, 3, 0]), np.array([1, 1, 4, 0.3, 1, 0]))
    assert list(calls) == [
        *["synergy", "antagonism", "inconclusive"],
        *["additive", "inconclusive", "additive"],
    ]


def test_independent_doses_multiply_their_sign_probabilities():
    """0.9995^k ≥ 0.95 up to k = 102, which spans two batches."""
    centre = stats.norm.ppf(0.9995) * np.resize([1, -1], 200)
    assert count_doses(centre, np.eye(200)) == pytest.approx(102, abs=20)


def test_perfectly_correlated_doses_need_no_adjustment():
    """The joint probability is the last dose's own, and 1.645 is the normal's 95% quantile."""
    centre = np.linspace(4, 1, 3001)
    assert centre[count_doses(centre, np.ones((3001, 1)))] == pytest.approx(1.645, abs=0.08)


def test_opposite_signs_of_one_error_add_their_probabilities():
    assert count_doses([1.8, 1.8], np.ones((2, 1))) == 2
    assert count_doses([1.8, -1.8], np.ones((2, 1))) == 1


def test_excursion_set_agrees_with_scipys_multivariate_t():
    centre, scale = np.linspace(5, 1.5, 8), 0.6 + 0.4 * np.eye(8)
    count = count_doses(centre, np.linalg.cholesky(scale), df=4)
    admitted, extended = (
        stats.multivariate_t(shape=scale[:k, :k], df=4, seed=0).cdf(centre[:k])
        for k in (count, count + 1)
    )
    assert admitted > 0.95 - 0.01  # three standard errors of the draws
    assert extended < 0.95 + 0.01


def test_departure_far_below_the_peak_needs_the_band():
    """The limit is 0.75 × (30 − 6) = 18, and the band is 3 standard errors."""
    synergy, std_error = np.array([30.0, 19, 17, 17]), np.array([6.0, 7, 7, 5])
    posterior = Departure(synergy, std_error[:, None])
    rule = fit_excursion_rule(BAND_RULE, posterior, np.inf, 0.95, np.random.default_rng(0))
    assert (rule.classify_doses(synergy, std_error) == "synergy").tolist() == [1, 1, 0, 1]


def test_case_study_is_called_at_the_higher_doses():
    """Kong & Lee find synergy at the higher doses, and additivity at the lowest."""
    result = synkit.analyze(ROOT / "synkit" / "examples" / "umscc22b.csv")
    points = result.points.query("dose1 > 0 and dose2 > 0")
    called = points[points.call == "synergy"]
    assert len(called) >= 8
    assert called[["dose1", "dose2"]].min(axis=None) > 0.1  # the lowest dose of each drug
    assert set(points.query("dose1 >= 1 and dose2 >= 1").call) == {"synergy"}
    assert (called.sign_probability >= 0.95).all()
    assert ((points.synergy > points.call_limit) == (points.call == "synergy")).all()
    predicted = result.predict(points[["dose1", "dose2"]])
    assert predicted.call.tolist() == points.call.tolist()
    assert predicted.sign_probability.tolist() == pytest.approx(points.sign_probability.tolist())
    normal_probabilities = stats.norm.cdf(points.departure.abs() / points.std_error)
    assert points.sign_probability.tolist() == pytest.approx(normal_probabilities, abs=0.01)


def test_calls_find_a_broad_synergy_that_the_band_misses():
    scenario, settings = PlateScenario(size=6, replicates=3, shape="broad"), resolve_settings()
    calls = []
    for seed in range(60):
        plate = scenario(np.random.default_rng(seed))
        fit = fit_block(plate.block("plate"), settings)
        truth = fit.groups.mean((plate.additive - plate.truth)[fit.groups.well])
        calls += fit.points["call"][truth >= 0.05].tolist()
    assert "antagonism" not in calls
    assert calls.count("synergy") >= 0.2 * len(calls)


def test_surface_that_is_no_posterior_is_called_by_its_band():
    settings = resolve_settings()

    class BandOnly(type(settings.method)):
        def fit(self, *arguments):
            fit = super().fit(*arguments)
            return attrs.evolve(fit, surface=attrs.evolve(fit.surface, posterior_df=None))

    block = PlateScenario(shape="bump", effect=30)(np.random.default_rng(1)).block("plate")
    points = fit_block(block, attrs.evolve(settings, method=BandOnly())).points
    expected = (points["band_upper"] < 0) & (points["synergy"] >= 5)
    assert expected.any()
    assert ((points["call"] == "synergy") == expected).all()
    assert np.isnan(points["sign_probability"]).all()


def test_pooled_estimates_are_called_by_holms_test():
    """One-sided p-values of 0.012, 0.016, 0.03 and 0.04 meet 0.05 / 4 and / 3, and not / 2."""
    p_values, settings = 2 * np.array([0.03, 0.012, 0.04, 0.016]), resolve_settings()
    calls = classify_by_p_values(np.full(4, 10.0), p_values, np.ones(4), "synergy", settings)
    assert (calls == "synergy").tolist() == [False, True, False, True]
    for verdict in ("antagonism", "inconclusive", "mixed"):
        calls = classify_by_p_values(np.full(4, 10.0), p_values, np.ones(4), verdict, settings)
        assert set(calls) == {"inconclusive"}


def test_pooled_maps_and_contrasts_call_only_the_synergistic_sample():
    wells = simulate_repeats([15, 0], 4, DayVariation(1))
    wells = wells.assign(
        sample=wells.drug1.map({"A00000": "tumour", "A00001": "normal"}), drug1="A"
    )
    result = synkit.analyze(wells, against="normal", jobs=1)
    calls = result.pooled_points.groupby("pool").call.agg(set)
    assert "synergy" in calls["A + B (tumour)"]
    assert calls["A + B (normal)"] <= {"additive", "inconclusive"}
    assert set(result.contrast_points.call) - {"same", "inconclusive"} == {"more"}
    tumour = synkit.analyze(wells.query("sample == 'tumour'"), jobs=1)
    assert "Synergy is called at" in str(tumour)
