"""The scores against SynergyFinder 3.7.3, closed forms and direct implementations."""

import itertools

import attrs
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import least_squares

import synkit
from synkit.analysis.scores import classic
from synkit.analysis.scores.hills import HillCurves
from synkit.analysis.scores.layout import build_dose_layout

DOSES = np.array([0, *2.0 ** np.arange(7)])


def make_grid(viability, *levels):
    doses = np.array(list(itertools.product(*(levels or (DOSES, DOSES)))), dtype=float)
    table = pd.DataFrame({f"conc{n}": dose for n, dose in enumerate(doses.T, 1)})
    return table.assign(viability=100 * viability(*doses.T))


def evaluate_hill(dose, ec50=8.0, slope=1.5, effect=0.9):
    return 1 - effect * dose**slope / (dose**slope + ec50**slope)


def evaluate_bliss(a, b):
    return evaluate_hill(a) * evaluate_hill(b, 16, 1, 0.7)


@pytest.fixture(scope="module")
def mathews(public_data):
    result = synkit.analyze(public_data / "plates" / "mathews_2blocks.csv")
    cells, means = (
        pd.read_csv(public_data / "expected" / f"synergyfinder_mathews_{name}.csv")
        for name in ("cells", "summary")
    )
    return result, cells.sort_values(["block_id", "conc1", "conc2"]), means


def test_bliss_and_hsa_equal_synergyfinder(mathews):
    result, cells, means = mathews
    summary = result.summary.sort_values("block")
    for column, reference_column in (("bliss", "Bliss_synergy"), ("hsa", "HSA_synergy")):
        np.testing.assert_allclose(
            result.points[column], cells[reference_column], rtol=0, atol=1e-6
        )
        np.testing.assert_allclose(summary[column], means[reference_column], rtol=0, atol=1e-6)


def test_css_and_relative_inhibition_are_near_synergyfinder(mathews):
    result, _, means = mathews
    assert result.summary.set_index("block").css["1"] == pytest.approx(means.css[0], abs=2)
    areas = result.curves.query("block == '1' and parameter == 'relative_inhibition'").estimate
    np.testing.assert_allclose(areas, [means.ri_1[0], means.ri_2[0]], atol=1)


def test_zip_differs_from_synergyfinder_only_by_its_flat_fit_to_ispinesib(mathews):
    result, cells, means = mathews
    effect = 1 - result.points.query("block == '1'").observed.to_numpy() / 100
    layout = build_dose_layout(result.fit("1").doses)
    monotherapy = effect[layout.margins.rows[0]]
    reference = cells.query("block_id == 1").ZIP_ref.to_numpy().reshape(6, 6)[1:, 1:] / 100
    effects = classic.MeanEffects(layout, effect, np.zeros(36))
    ibrutinib = effects.fitted_monotherapy[:5, 1]
    # SynergyFinder's reference implies that ispinesib has one effect at every dose: the mean of its
    # six wells, control included, which is below all five treated wells.
    implied = 1 - (1 - reference[:, -1]) / (1 - ibrutinib[-1])
    np.testing.assert_allclose(implied, monotherapy.mean(), atol=0.005)
    assert (monotherapy[1:] > monotherapy.mean() + 0.08).all()

    params = effects.curves.params.copy()
    params[0, :2] = monotherapy.mean()
    flat = attrs.evolve(effects, curves=attrs.evolve(effects.curves, params=params))
    delta = classic.score_zip(flat, layout.slices).excess
    assert 100 * delta.mean() == pytest.approx(means.ZIP_synergy[0], abs=2)


def test_loewe_differs_from_synergyfinder_only_where_its_reference_is_below_one_drug(mathews):
    result, cells, _ = mathews
    cells = cells.assign(loewe=result.points.loewe.to_numpy()).query("conc1 > 0 and conc2 > 0")
    is_below = cells.Loewe_ref < cells.HSA_ref - 10
    assert is_below.sum() == 2
    means = cells[~is_below].groupby("block_id").mean()
    np.testing.assert_allclose(means.loewe, means.Loewe_synergy, atol=2)


def test_scores_are_invariant_to_dose_units(public_data):
    table = pd.read_csv(public_data / "plates" / "mathews_2blocks.csv").query("block_id == 1")
    original = synkit.analyze(table).summary
    rescaled = synkit.analyze(table.assign(conc_r=table.conc_r / 1000, conc_r_unit="uM")).summary
    names = ["bliss", "hsa", "loewe", "zip", "css"]
    np.testing.assert_allclose(original[names], rescaled[names], atol=1e-3)


@pytest.mark.parametrize("first_dose", [0, 5], ids=["whole curve", "every dose on the plateau"])
def test_independent_drugs_score_zero(first_dose):
    result = synkit.analyze(make_grid(evaluate_bliss, DOSES * 4**first_dose, DOSES))
    assert np.abs(result.points.bliss).max() < 1e-9
    assert abs(result.summary.zip[0]) < 0.5


def test_sham_combination_is_loewe_additive():
    result = synkit.analyze(make_grid(lambda a, b: evaluate_hill(a + b)))
    assert np.abs(result.points.loewe).max() < 0.5
    np.testing.assert_allclose(result.points.interaction_index.dropna(), 1, atol=0.1)
    curves = result.curves.set_index("parameter").estimate
    np.testing.assert_allclose(curves["ic50"], 8 * (0.5 / 0.4) ** (1 / 1.5), rtol=0.02)
    np.testing.assert_allclose(curves["top_dose_effect"], 100 * (1 - evaluate_hill(64)), atol=0.5)


def test_doubled_potency_halves_the_interaction_index():
    result = synkit.analyze(make_grid(lambda a, b: evaluate_hill((a + b) * (1 + (a * b > 0)))))
    index = result.points.query("0 < dose1 <= 8 and 0 < dose2 <= 8").interaction_index
    np.testing.assert_allclose(index, 0.5, atol=0.04)


def test_ic50_beyond_tested_doses_is_empty():
    curves = synkit.analyze(
        make_grid(lambda a, b: evaluate_hill(a) * evaluate_hill(b, effect=0.3))
    ).curves
    assert curves.query("parameter == 'ic50'").estimate.isna().tolist() == [False, True]


def test_css_is_the_mean_effect_with_the_partner_at_its_ec50():
    logs = np.log(DOSES[1:])
    areas = [
        np.trapezoid(1 - y, logs)
        for y in (evaluate_bliss(8, DOSES[1:]), evaluate_bliss(DOSES[1:], 16))
    ]
    css = synkit.analyze(make_grid(evaluate_bliss)).summary.css[0]
    assert css == pytest.approx(100 * np.mean(areas) / np.ptp(logs), abs=1)


def test_best_region_matches_planted_synergy():
    def compute_planted_synergy(a, b):
        return 0.2 * (np.isin(a, [1, 2, 4]) & np.isin(b, [2, 4, 8]))

    row = synkit.analyze(
        make_grid(lambda a, b: evaluate_hill(a + b) - compute_planted_synergy(a, b))
    ).summary.iloc[0]
    assert [row.region_from1, row.region_to1, row.region_from2, row.region_to2] == [1, 4, 2, 8]
    assert row.region_synergy == pytest.approx(20, abs=4)


def test_three_drugs_are_scored_where_all_are_dosed():
    levels = np.array([0, 1, 3, 9, 27, 81])
    table = make_grid(
        lambda a, b, c: (
            evaluate_hill(a) * evaluate_hill(b) * evaluate_hill(c) - 0.05 * (a * b * c > 0)
        ),
        *[levels] * 3,
    )
    row = synkit.analyze(table).summary.iloc[0]
    assert row.bliss == pytest.approx(5)
    assert row.zip == pytest.approx(5, abs=1)


def test_off_grid_bliss_uses_fitted_curves_and_zip_is_empty():
    a, b = 2 ** np.random.default_rng(0).uniform(0, 6, (2, 30))
    a, b = np.r_[a, DOSES, 0 * DOSES], np.r_[b, 0 * DOSES, DOSES]
    table = pd.DataFrame({"conc1": a, "conc2": b, "viability": 100 * evaluate_bliss(a, b)})
    row = synkit.analyze(table).summary.iloc[0]
    assert abs(row.bliss) < 0.5
    assert np.isnan([row.zip, row.css]).all()


def test_hill_fits_match_scipy():
    layout = build_dose_layout(make_grid(evaluate_bliss).to_numpy()[:, :2].copy())
    effect = 1 - evaluate_bliss(*layout.doses.T) + np.random.default_rng(1).normal(0, 0.01, 64)
    predictions = HillCurves.fit_series(layout.margins, effect).predict_effect(
        layout.margins.log_dose
    )
    for fitted, rows in zip(predictions, layout.margins.rows, strict=True):
        y = effect[rows]
        expected = least_squares(
            lambda p, y=y: p[0] + 1 - evaluate_hill(DOSES, *np.exp(p[1:3]), p[3]) - y,
            [0, 2, 0, 0.8],
        )
        np.testing.assert_allclose(fitted, y + expected.fun, atol=0.005)


@pytest.mark.parametrize("name", ["bliss", "hsa", "zip"])
def test_variances_match_simulation(name):
    layout = build_dose_layout(make_grid(evaluate_bliss).to_numpy()[:, :2].copy())
    truth, rng = 1 - evaluate_bliss(*layout.doses.T), np.random.default_rng(2)
    score = {
        "bliss": classic.score_bliss,
        "hsa": classic.score_hsa,
        "zip": lambda effects: classic.score_zip(effects, layout.slices),
    }[name]
    scores = [
        score(classic.MeanEffects(layout, rng.normal(truth, 0.03), np.full(64, 0.03**2)))
        for _ in range(300)
    ]
    reported_sd = np.sqrt(np.mean([result.variance for result in scores]))
    assert reported_sd == pytest.approx(
        np.std([result.excess.mean() for result in scores]), rel=0.15
    )
