import itertools

import numpy as np
import pandas as pd
import pytest

from synkit.api.prediction.fit import fit_response
from synkit.api.study import Drug, Study
from synkit.prediction import curve_fit, posterior_mode
from synkit.runtime.errors import InputError, SynkitWarning

DOSES = [0, 1, 2, 3, 4]
NAMES = ["A", "B", "rank"]
STUDY = Study([Drug(name, DOSES, "uM") for name in NAMES])
LATTICE = np.array(list(itertools.product(DOSES, repeat=3)), dtype=float)

# On noiseless data, the Newton search stalls where the minimum nugget makes the likelihood kinked.
ignore_unconverged = pytest.mark.filterwarnings("ignore:.*did not converge")


def compute_viability(doses):
    """Return a surface whose best drug is A, and whose best pair, B + rank, is antagonised by A."""
    a, b, c = np.asarray(doses).T / 4
    return 100 - 40 * a - 10 * b - 10 * c - 60 * b * c * (1 - a)


@pytest.fixture(scope="module")
def wells():
    rng = np.random.default_rng(0)
    doses = np.tile(rng.permutation(LATTICE)[:50], (2, 1))
    return pd.DataFrame(doses, columns=NAMES).assign(
        viability=compute_viability(doses) + rng.normal(0, 1.5, 100)
    )


@pytest.fixture(scope="module")
def result(wells):
    return fit_response(STUDY, wells)


def get_best_doses(result, max_drugs):
    return result.best.to_numpy()[result.best["max_drugs"] == max_drugs][0, 2:5].tolist()


def test_small_lattice_is_predicted_in_full(result):
    table = result.predictions
    assert list(table) == [*NAMES, "predicted", "std_error", "lower", "upper"]
    assert table[NAMES].to_numpy().tolist() == LATTICE.tolist()
    assert np.std(table["predicted"] - compute_viability(LATTICE)) < 1.5
    assert np.allclose(table["upper"] - table["predicted"], 1.959964 * table["std_error"])


def test_best_combinations_respect_max_drugs(result):
    assert [get_best_doses(result, max_drugs) for max_drugs in (1, 2, 3)] == [
        [4, 0, 0],
        [0, 4, 4],
        [0, 4, 4],
    ]
    assert "B (4 uM) + rank (4 uM)" in str(result).splitlines()[1]


def test_best_combinations_follow_direction_and_constraints(wells):
    inhibition = wells[NAMES].assign(inhibition=100 - wells["viability"])
    assert get_best_doses(fit_response(STUDY, inhibition), 3) == [0, 4, 4]
    constrained = fit_response(STUDY.with_constraints(never_combine=[["B", "rank"]]), wells)
    assert get_best_doses(constrained, 3) in ([4, 4, 0], [4, 0, 4])
    assert not (constrained.predictions["B"] * constrained.predictions["rank"]).any()


def test_predictions_are_invariant_to_row_order_column_order_and_jobs(wells, result):
    shuffled = fit_response(STUDY, wells.sample(frac=1, random_state=0).iloc[:, ::-1], jobs=1)
    pd.testing.assert_frame_equal(shuffled.predictions, result.predictions, check_exact=True)


def test_predict_accepts_array_or_table_in_other_units(result):
    table = pd.DataFrame({"rank": [1.0], "A (nM)": [2500.0], "B": [0.5]})
    pd.testing.assert_frame_equal(result.predict(table), result.predict([2.5, 0.5, 1]))
    with pytest.raises(InputError, match="one column for each"):
        result.predict([1, 2])


def test_outlier_and_missing_readings_are_reported(wells):
    corrupted = wells.copy()
    corrupted.loc[[7, 57], "viability"] -= 25
    corrupted.loc[0, "viability"] = np.nan
    result = fit_response(STUDY, corrupted)
    worst = result.leave_one_out.loc[result.leave_one_out["z_score"].idxmin()]
    assert worst[NAMES].tolist() == wells.loc[7, NAMES].tolist()
    assert "the others predict: 1." in str(result)
    assert "1 with no reading" in str(result)


def test_untested_drug_is_not_recommended(wells):
    with pytest.warns(SynkitWarning, match="no well with A"):
        result = fit_response(STUDY, wells.query("A == 0"))
    assert not result.best["A"].any()


@ignore_unconverged
def test_unknown_direction_omits_only_best_combinations():
    a, b = LATTICE.T[:2]
    scores = pd.DataFrame(LATTICE, columns=NAMES).assign(response=np.sin(a) - np.sin(b) + 30)
    with pytest.warns(SynkitWarning, match="`direction`"):
        result = fit_response(STUDY, scores)
    assert result.best.empty
    assert "Leave-one-out" in str(result)
    assert np.allclose(result.predictions["predicted"], scores["response"], atol=0.02)
    assert get_best_doses(fit_response(STUDY, scores, direction="decreasing"), 1) == [0, 2, 0]


@ignore_unconverged
def test_noiseless_results_are_interpolated():
    exact = pd.DataFrame(LATTICE, columns=NAMES).assign(viability=compute_viability(LATTICE))
    predicted = fit_response(STUDY, exact).predictions["predicted"]
    assert predicted.to_numpy() == pytest.approx(compute_viability(LATTICE), abs=0.05)


@pytest.mark.parametrize(
    ("corrupt", "options", "message"),
    [
        (lambda wells: wells[:3], {}, "needs 4 to 3,000"),
        (lambda wells: wells.assign(viability=100.0), {}, "100 at every dose"),
        (lambda wells: wells, {"level": 95}, "`level` must be from 0.5 to 0.999"),
        (lambda wells: wells, {"max_drugs": 0}, "`max_drugs` must be integers >= 1"),
    ],
)
def test_fit_response_rejects_invalid_input(wells, corrupt, options, message):
    with pytest.raises(InputError, match=message):
        fit_response(STUDY, corrupt(wells), **options)


def test_held_out_error_on_twelve_drugs_beats_quadratic_regression(public_data):
    table = pd.read_csv(public_data / "plates" / "identifai_12drugs.csv")
    doses, y = table.iloc[:, 1:13], table.iloc[:, 13:].mean(axis=1).to_numpy()
    study = Study([Drug(name, np.unique(column)) for name, column in doses.items()])
    x = np.column_stack([np.ones(len(y)), doses / doses.max() - 0.5])
    z = np.column_stack([a * b for a, b in itertools.combinations_with_replacement(x.T, 2)])
    predicted, quadratic = np.empty((2, len(y)))
    for fold in range(5):
        is_held_out = np.arange(len(y)) % 5 == fold
        predicted[is_held_out] = fit_response(
            study, table[~is_held_out], at=doses[is_held_out]
        ).predictions["predicted"]
        quadratic[is_held_out] = (
            z[is_held_out] @ np.linalg.lstsq(z[~is_held_out], y[~is_held_out])[0]
        )
    assert np.mean((predicted - y) ** 2) < np.mean((quadratic - y) ** 2)


def test_stated_phi_per_drug_is_reported(wells):
    study = STUDY.with_model(phi={"A": 1, "B": 1.2, "rank": 1.1})
    result = fit_response(study, wells)
    assert (result.parameters["parameter"] == "phi").sum() == 3
    assert "phi for each drug" in str(result)


def test_batch_prediction_matches_single_predictions(result):
    doses = np.random.default_rng(0).uniform(0, 4, (300, 3))
    expected = pd.concat([result.predict(row) for row in doses[::100]])
    np.testing.assert_allclose(result.predict(doses)[::100], expected)


def test_converged_fit_has_no_convergence_note(result):
    assert result.fit.converged
    assert "converge" not in str(result)


@pytest.mark.parametrize(
    ("mean", "module", "name", "value"),
    [
        ("terms", posterior_mode, "_MAX_NEWTON_STEPS", 1),
        ("terms", posterior_mode, "_MAX_STEP_HALVINGS", 0),
        ("curves", posterior_mode, "_MAX_STEP_HALVINGS", 0),
        ("curves", curve_fit, "_MAX_STEPS", 1),
    ],
)
def test_unconverged_fit_warns_and_is_noted(wells, monkeypatch, mean, module, name, value):
    monkeypatch.setattr(module, name, value)
    with pytest.warns(SynkitWarning, match="did not converge"):
        result = fit_response(STUDY, wells, mean=mean)
    assert "did not converge" in str(result)
