import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.stats import false_discovery_control

import synkit
from synkit.builtin.marginals.hill import Hill
from tests.support.screens import simulate_screen

SUMMARY_COLUMNS = (
    "block drug1 drug2 status reason verdict hit p_value q_value synergy peak_synergy "
    "mean_departure mean_lower mean_upper bliss hsa loewe zip css"
)
PREDICTED_COLUMNS = "additive fitted departure std_error lower upper band_lower band_upper call"


@pytest.fixture(scope="module")
def case_result(examples):
    return synkit.analyze(examples / "umscc22b.csv")


@pytest.fixture(scope="module")
def table():
    """Six blocks, of which the third lacks one drug's monotherapy wells."""
    return simulate_screen(6).query("block_id != 3 or conc2 > 0 or conc1 == 0")


@pytest.fixture(scope="module")
def screen(table):
    return synkit.analyze(table)


def test_tables_have_the_documented_columns(case_result):
    assert set(SUMMARY_COLUMNS.split()) <= set(case_result.summary)
    assert {"block", "dose1", "dose2", "wells", "observed", *PREDICTED_COLUMNS.split()} <= set(
        case_result.points
    )
    assert list(case_result.curves) == ["block", "drug", "parameter", "estimate", "lower", "upper"]
    assert case_result.points.wells.sum() == len(case_result.wells()) == 210
    assert case_result.parts.empty


def test_kong_lee_leaves_undefined_columns_empty(examples):
    result = synkit.analyze(examples / "umscc22b.csv", method="kong-lee")
    assert result.summary[["verdict", "hit", "p_value", "q_value"]].isna().all(axis=None)
    assert result.points[["band_lower", "band_upper"]].isna().all(axis=None)
    assert "λ = 0.13698, σ = 0.21761" in str(result)  # as R's nlme gives them


def test_screen_is_ranked_and_skips_blocks_with_a_reason(screen):
    summary = screen.summary
    assert summary.synergy[:5].is_monotonic_decreasing
    assert summary.iloc[5][["block", "status", "hit"]].tolist() == ["3", "skipped", False]
    assert "A3 was tested alone at no dose" in summary.reason[5]
    assert set(screen.points.block) == set(screen.curves.block) == set("12456")
    assert "Skipped: 1 block" in str(screen)


def test_hits_are_verdicts_that_survive_false_discovery_control(screen):
    fitted = screen.summary[:5]
    q_values = false_discovery_control(fitted.p_value)
    np.testing.assert_allclose(fitted.q_value, q_values)
    is_departure = fitted.verdict.isin(["synergy", "antagonism", "mixed"])
    assert fitted.hit.tolist() == (is_departure & (q_values <= 0.05)).tolist()
    assert str(screen).startswith(f"{fitted.hit.sum()} hit")


def test_block_is_independent_of_row_order_and_other_blocks(table, screen):
    single_block = synkit.analyze(table.query("block_id == 5").sample(frac=1, random_state=0))
    screen_row = screen.summary.query("block == '5'").reset_index(drop=True)
    columns = single_block.summary.columns.drop(["q_value", "hit", "notes"])
    pd.testing.assert_frame_equal(
        single_block.summary[columns], screen_row[columns], check_dtype=False, rtol=1e-12
    )


def test_analyze_rejects_a_file_with_no_usable_block(table):
    with pytest.raises(synkit.InputError, match="block '3' cannot be analysed: A3 was tested"):
        synkit.analyze(table.query("block_id == 3"))


def test_plugin_error_stops_the_run(table):
    class Faulty(Hill):
        name = "faulty"

        def start(self, dose, response):
            raise KeyError("oops")

    with pytest.raises(synkit.PluginError, match="'faulty' raised KeyError"):
        synkit.analyze(table, marginal=Faulty())


def test_predict_reproduces_points_for_every_dose_format(screen):
    points = screen.points.query("block == '2'").reset_index(drop=True)
    doses = points[["dose1", "dose2"]]
    for dose_input in (
        doses.to_numpy(),
        points,
        doses.set_axis(["conc1", "conc2"], axis=1),
        doses.set_axis(["A2", "B0"], axis=1)[["B0", "A2"]],
        doses.to_dict("list"),
    ):
        predicted = screen.predict(dose_input, block=2)
        assert set(PREDICTED_COLUMNS.split()) <= set(predicted)
        pd.testing.assert_frame_equal(predicted, points[predicted.columns])


@pytest.mark.parametrize(
    ("doses", "block", "message"),
    [
        ([1, 1], None, "There are 6 blocks"),
        ([1, 1], 9, "no block '9'"),
        ([1, 1], 3, "was skipped"),
        ([1, 1, 1], 1, "column for each of A1, B0"),
        ([1, -1], 1, "negative"),
        ([["a", 1]], 1, "rows of numbers"),
        (pd.DataFrame({"A1": [1], "x": [1]}), 1, "'B0'"),
    ],
)
def test_predict_rejects_invalid_doses_and_blocks(screen, doses, block, message):
    with pytest.raises(synkit.InputError, match=message):
        screen.predict(doses, block=block)


def test_result_can_be_pickled_after_predict(case_result):
    expected = case_result.predict([1, 1])
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(case_result)).predict([1, 1]), expected)


def test_parts_sum_to_the_departure_in_a_screen_of_pairs_and_triples(tmp_path):
    a, b, c = np.array(np.meshgrid(*[[0, 1, 4, 16]] * 3)).reshape(3, -1)
    viability = 100 / (1 + (a + b + c + a * b) / 8) + np.random.default_rng(0).normal(0, 2, 64)
    triple = pd.DataFrame({"drug1": "A", "drug2": "B", "drug3": "C", "conc1": a, "conc2": b})
    triple = triple.assign(conc3=c, viability=viability, block_id=9)
    result = synkit.analyze(pd.concat([simulate_screen(1).assign(drug3="", conc3=0), triple]))
    assert result.points.query("block == '1'").dose3.isna().all()
    parts = result.parts.set_index(["part", "dose1", "dose2", "dose3"]).departure
    keys = [("A*B", 4, 1, 0), ("A*C", 4, 0, 16), ("B*C", 0, 1, 16), ("higher-order", 4, 1, 16)]
    total = result.predict([4, 1, 16], block=9).departure[0]
    assert sum(parts[key] for key in keys) == pytest.approx(total)
    result.save(tmp_path, report=False)
    pd.testing.assert_frame_equal(synkit.load(tmp_path).parts, result.parts)


def test_predict_accepts_scalars_and_a_points_file(case_result, tmp_path):
    expected = case_result.predict([2, 1])
    pd.testing.assert_frame_equal(case_result.predict({"4-HPR": 1, "SCH66336": 2}), expected)
    case_result.save(tmp_path, report=False)
    np.testing.assert_allclose(
        case_result.predict(tmp_path / "points.csv").fitted, case_result.points.fitted
    )


def test_rising_signal_is_skipped_if_its_range_is_noise():
    active = simulate_screen(1).rename(columns={"viability": "signal"})
    rising = active.assign(signal=5000 - 40 * active.signal)
    inactive = active.assign(
        block_id=2, signal=np.random.default_rng(0).normal(1000, 100, len(active))
    )
    summary = synkit.analyze(pd.concat([rising, inactive])).summary
    assert summary.status.tolist() == ["ok", "skipped"]
    assert "positive controls" in summary.reason[1]
    with pytest.raises(synkit.InputError, match="Check `direction`"):
        synkit.analyze(active, direction="increasing")


def test_ranking_omits_drugs_that_the_block_name_contains(table):
    text = str(synkit.analyze(table.drop(columns="block_id").assign(cell_line="A549")))
    (table_row,) = [line for line in text.splitlines() if line.startswith("  A1 + B0")]
    assert table_row.count("A1 + B0") == 1


def test_summary_of_a_triple_names_the_interacting_pair():
    a, b, c = np.array(np.meshgrid(*[[0, 1, 4, 16]] * 3)).reshape(3, -1)
    inhibition = 100 - 100 / (1 + (a + b + c + a * c) / 8)
    noise = np.random.default_rng(0).normal(0, 2, 64)
    result = synkit.analyze(
        pd.DataFrame({"A": a, "B": b, "C": c, "inhibition": inhibition + noise})
    )
    assert "Mean synergy by part: A*C +" in str(result)


def test_ic50_and_top_dose_effect_lie_on_the_reported_curve(case_result):
    curves = case_result.curves.pivot(index="drug", columns="parameter", values="estimate")
    for drug, top_dose in (("SCH66336", 4), ("4-HPR", 2)):
        hill = curves.loc[drug]
        occupancy = 1 / (1 + (hill.ec50 / np.array([hill.ic50, top_dose])) ** hill.slope)
        unaffected = hill.baseline + (hill.plateau - hill.baseline) * occupancy
        np.testing.assert_allclose(unaffected, [0.5, 1 - hill.top_dose_effect / 100], rtol=1e-6)
