"""The default predictor, on true surfaces outside its model."""

import numpy as np
import pandas as pd
import pytest

import synkit
import synkit.plots
from synkit import InputError, Study, fit_response
from synkit.api.study import Drug
from synkit.report.figures import maps

DOSES = np.array([0, 0.1, 0.3, 1, 3, 10])
NAMES = list("ABCD")
STUDY = Study([Drug(name, DOSES) for name in NAMES]).with_model(replicates=1)
TEST_DOSES = np.random.default_rng(0).choice(DOSES, (300, 4))


def compute_viability(doses, max_effect=0.85):
    """Combine Weibull curves by the 1.5-norm of their hazards, with synergy between A and B."""
    effect = max_effect * (1 - np.exp(-((np.asarray(doses) / [1, 3, 0.7, 5]) ** 1.3)))
    hazard = np.linalg.norm(np.log(1 - effect), 1.5, axis=1)
    return 100 * np.exp(-hazard * (1 + effect[:, 0] * effect[:, 1]))


def simulate_results(doses, seed=0, truth=compute_viability, name="viability", noise=4):
    readings = truth(doses) + np.random.default_rng(seed).normal(0, noise, len(doses))
    return pd.DataFrame(doses, columns=NAMES).assign(**{name: readings})


def sample_doses(seed, run_count=40):
    return np.random.default_rng([seed, 1]).choice(DOSES, (run_count, 4))


def compute_rmse(result, truth=compute_viability):
    return np.sqrt(np.mean((result.predict(TEST_DOSES)["predicted"] - truth(TEST_DOSES)) ** 2))


def compute_coverage(result):
    predictions, expected = result.predict(TEST_DOSES), compute_viability(TEST_DOSES)
    return np.mean((predictions["lower"] <= expected) & (expected <= predictions["upper"]))


@pytest.fixture(scope="module")
def fits():
    return [fit_response(STUDY, simulate_results(sample_doses(seed), seed)) for seed in range(6)]


def test_curves_beat_terms_and_their_intervals_cover(fits):
    terms = [
        fit_response(STUDY, simulate_results(sample_doses(s), s), mean="terms") for s in range(6)
    ]
    assert np.mean([*map(compute_rmse, fits)]) < 0.7 * np.mean([*map(compute_rmse, terms)])
    assert np.mean([*map(compute_coverage, fits)]) > 0.92
    assert terms[0].curves.empty


def test_curves_are_recovered_without_monotherapy_wells():
    def compute_bliss(doses):
        return 100 * (1 - 0.5 * doses / (doses + np.array([0.3, 1, 3, 1]))).prod(axis=1)

    doses = sample_doses(0, 200)
    fit = fit_response(
        STUDY, simulate_results(doses[(doses > 0).sum(axis=1) > 1], truth=compute_bliss, noise=0.5)
    )
    ec50 = fit.curves.query("parameter == 'ec50'")["estimate"]
    assert ec50.tolist() == pytest.approx([0.3, 1, 3, 1], rel=0.3)


@pytest.mark.parametrize("name", ["viability", "inhibition"])
def test_predictions_are_bounded_at_full_effect(name):
    def compute_lethal_response(doses):
        viability = compute_viability(doses, max_effect=0.99)
        return viability if name == "viability" else 100 - viability

    for seed in range(3):
        fit = fit_response(
            STUDY, simulate_results(sample_doses(seed), seed, compute_lethal_response, name)
        )
        for values in (fit.predictions["predicted"], fit.sample(TEST_DOSES[:50], 50).ravel()):
            assert values.min() >= 0 if name == "viability" else values.max() <= 100
        _, doses, (_, lower, upper) = fit.leaders[-1]
        assert lower <= compute_lethal_response(doses[None])[0] <= upper


def test_unbounded_scale_gets_no_floor():
    def compute_log_response(doses):
        return np.log2(compute_viability(doses) / 20)

    table = simulate_results(
        sample_doses(0, 60), truth=compute_log_response, name="response", noise=0.2
    )
    auto, terms = (
        fit_response(STUDY, table, direction="decreasing", mean=mean) for mean in ("auto", "terms")
    )
    assert auto.predictions["predicted"].min() < -2
    assert compute_rmse(auto, compute_log_response) < 1.05 * compute_rmse(
        terms, compute_log_response
    )


def test_nonmonotone_surface_gives_curves_no_weight():
    def compute_sinusoid(doses):
        a, b, c, _ = STUDY.coordinates(doses).T
        return 50 + 25 * np.sin(5 * a) * np.cos(3 * b) + 10 * c

    table = simulate_results(sample_doses(0, 100), truth=compute_sinusoid, noise=1)
    auto, curves = (fit_response(STUDY, table, mean=mean) for mean in ("auto", "curves"))
    assert auto.fit.curve_weight == 0
    assert compute_rmse(auto, compute_sinusoid) < compute_rmse(curves, compute_sinusoid)


@pytest.mark.parametrize(("mean", "min_coverage"), [("auto", 0.92), ("terms", 0.75)])
def test_intervals_cover_between_only_two_tested_doses(mean, min_coverage):
    corners = np.tile(10.0 * np.indices([2] * 4).reshape(4, -1).T, (2, 1))
    assert (
        compute_coverage(fit_response(STUDY, simulate_results(corners), mean=mean)) > min_coverage
    )


def test_samples_match_predictions_and_are_correlated(fits):
    doses = np.array([[1, 0, 0, 0], [1.1, 0, 0, 0], [1, 0, 0, 0], [0, 10, 3, 10]])
    samples, predicted = fits[0].sample(doses, 4000, rng=1), fits[0].predict(doses)
    assert samples.mean(axis=0) == pytest.approx(predicted["predicted"].to_numpy(), abs=0.5)
    assert samples.std(axis=0) == pytest.approx(predicted["std_error"].to_numpy(), rel=0.05)
    assert np.corrcoef(samples.T)[0, 1] > 0.8
    np.testing.assert_array_equal(samples[:, 0], samples[:, 2])
    np.testing.assert_array_equal(samples, fits[0].sample(doses, 4000, rng=1))
    with pytest.raises(InputError, match="too many"):
        fits[0].sample(doses, 10**8)


def test_chance_best_increases_with_margin_and_run_count():
    def compute_weak_response(doses):
        return compute_viability(doses, max_effect=0.4)

    def compute_best_probability(run_count, margin):
        table = simulate_results(sample_doses(0, run_count), truth=compute_weak_response)
        return fit_response(STUDY, table, margin=margin).chance_best

    assert (
        compute_best_probability(12, 1)
        < compute_best_probability(12, 5)
        < compute_best_probability(150, 5)
    )


@pytest.mark.parametrize(
    "plugins", [{"marginal": "log-linear"}, {"marginal": "monotone-spline"}, {"reference": "hsa"}]
)
def test_fit_response_accepts_other_marginals_and_references(plugins):
    fit = fit_response(STUDY, simulate_results(sample_doses(0, 60)), mean="curves", **plugins)
    assert compute_rmse(fit) < 0.4 * compute_viability(TEST_DOSES).std()
    assert all(name in str(fit) for name in plugins.values())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mean": "curve"}, "Did you mean 'curves'"),
        ({"mean": "terms", "reference": "bliss"}, "fits no curves"),
        ({"marginal": "hil"}, "hill"),
        ({"margin": -1}, "`margin`"),
    ],
)
def test_fit_response_rejects_invalid_options(options, message):
    with pytest.raises(InputError, match=message):
        fit_response(STUDY, simulate_results(sample_doses(0)), **options)


def test_rounded_doses_snap_to_listed_doses():
    table = simulate_results(np.tile(sample_doses(0, 25), (2, 1)))
    delivered = table.copy()
    delivered[NAMES] *= np.random.default_rng(0).uniform(0.992, 1.008, (50, 4))
    expected, actual = (fit_response(STUDY, wells).predictions for wells in (table, delivered))
    pd.testing.assert_frame_equal(expected, actual)


def test_files_on_different_scales_are_merged():
    table = simulate_results(sample_doses(0))
    second_round = table[20:].assign(inhibition=100 - table["viability"]).drop(columns="viability")
    expected, actual = (
        fit_response(STUDY, sources).predictions for sources in (table, [table[:20], second_round])
    )
    pd.testing.assert_frame_equal(expected, actual, atol=1e-3)


def test_later_round_of_lethal_wells_keeps_first_rounds_scale():
    first_round = simulate_results(sample_doses(0))
    second_round = pd.DataFrame(10.0 - np.eye(4) * 7, columns=NAMES).assign(
        viability=[0.9, 0.4, 1.0, 0.7]
    )
    separate, concatenated = (
        fit_response(STUDY, t)
        for t in ([first_round, second_round], pd.concat([first_round, second_round]))
    )
    pd.testing.assert_frame_equal(separate.predictions, concatenated.predictions)


def test_surface_plot_assigns_drugs_to_named_axes(fits, monkeypatch):
    calls = []
    monkeypatch.setattr(
        maps, "draw_surface", lambda _, plane, values, *__: calls.append((plane, values))
    )
    ax = synkit.plots.predicted_surface(fits[0], drugs=["D", "C"], at={"B": 1})
    ((plane, values),) = calls
    assert (plane.x_axis.title, ax.get_title("left")) == ("D", "With B (1)")
    assert values[0, -1] == pytest.approx(fits[0].predict([0, 1, 0, 10])["predicted"][0])


def test_drug_names_may_equal_column_names(tmp_path):
    names = ["wells", "observed", "rank", "max_drugs"]
    study = Study([Drug(name, DOSES) for name in names])
    table = simulate_results(sample_doses(0)).set_axis([*names, "viability"], axis=1)
    synkit.fit_response(study, table).save(tmp_path)
    written = pd.read_csv(tmp_path / "leave_one_out.csv")
    assert written["wells"].isin(DOSES).all()
    assert written["wells_"].sum() == 40
    assert pd.read_csv(tmp_path / "best.csv")["rank_"].max() == 5


def test_forty_wells_predict_real_three_drug_surface(public_data):
    table = pd.read_csv(public_data / "plates" / "ncats_3drugs.csv").query("block_id == 1")
    table = table.rename(
        columns={"conc1": "A", "conc2": "B", "conc3": "C", "response": "viability"}
    )
    table = table[[*"ABC", "viability"]]
    study = Study([Drug(name, np.unique(table[name])) for name in "ABC"]).with_model(replicates=1)
    errors = []
    for seed in range(3):
        wells = synkit.build_design(study, 40, rng=seed, jobs=1).design.merge(table)
        fit = fit_response(study, wells, at=table[[*"ABC"]])
        errors.append(
            np.sqrt(np.mean((fit.predictions["predicted"] - table["viability"].values) ** 2))
        )
    assert np.mean(errors) < 8.5
