"""Small synthetic plates with a known answer, each of a kind that misleads a simpler analysis."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import synkit
from synkit.plugin.fit import DEPARTURE_VERDICTS

DATA_DIRECTORY = Path(__file__).parent.parent / "data" / "faulty_analyses"


def analyze_file(name, **options):
    return synkit.analyze(DATA_DIRECTORY / f"{name}.csv", jobs=1, **options)


@pytest.mark.parametrize(
    "name", ["additive_4x4", "doses_exact", "plate_no_controls", "edge_10pct", "sham_stimulant"]
)
def test_additive_plates_show_no_departure(name):
    result = analyze_file(name)
    row = result.summary.iloc[0]
    assert row.verdict not in DEPARTURE_VERDICTS
    assert row.synergy_lower < 0 < row.synergy_upper
    assert not result.points.call.isin(DEPARTURE_VERDICTS).any()


@pytest.mark.parametrize(
    ("name", "note"),
    [("plate_no_controls", "gains seem to differ by 2"), ("edge_10pct", "% low")],
)
def test_gain_is_modelled_and_noted(name, note):
    row = analyze_file(name).summary.iloc[0]
    assert row.verdict == "additive"
    assert note in row.notes


def test_noise_of_small_plates_is_not_underestimated():
    """The true SD is 5."""
    summary = analyze_file("additive_4x4_x200").summary
    assert summary.sigma.min() > 1.5
    assert 4 < summary.sigma.median() < 6
    assert ((summary.synergy_lower < 0) & (summary.synergy_upper > 0)).mean() >= 0.92
    assert summary.verdict.isin(DEPARTURE_VERDICTS).mean() <= 0.06


@pytest.mark.parametrize("name", ["two_inactive", "two_inactive_x30"])
def test_two_inactive_drugs_with_joint_effect_are_synergistic(name):
    assert set(analyze_file(name).summary.verdict) == {"synergy"}


def test_rounded_doses_match_exact_doses():
    exact, rounded = analyze_file("doses_exact"), analyze_file("doses_rounded")
    assert len(rounded.points) == len(exact.points)
    assert rounded.summary.verdict[0] == exact.summary.verdict[0]
    np.testing.assert_allclose(rounded.points.synergy, exact.points.synergy, atol=0.1)


def test_block_with_empty_controls_is_rejected():
    with pytest.raises(synkit.InputError, match="controls"):
        analyze_file("control_row_empty")


def test_partner_at_one_dose_uses_bliss_reference():
    result = analyze_file("one_dose_partner")
    row = result.summary.iloc[0]
    monotherapy, with_partner = np.array([90, 75, 50, 25, 10]), np.array([65, 45, 20, 5, 1])
    assert row.bliss == pytest.approx(np.mean(0.8 * monotherapy - with_partner), abs=0.5)
    assert row.hsa == pytest.approx(np.mean(np.minimum(monotherapy, 80) - with_partner), abs=0.5)
    assert np.isnan(row.loewe)
    assert (row.verdict, row.reference) == ("synergy", "bliss")
    assert "the reference is Bliss" in str(result)
    assert "bliss reference" in str(result)
    assert "here by Bliss independence" in result.report()
    assert list(result.curves.query("drug == 'conc2'").parameter) == ["top_dose_effect"]
    assert analyze_file("one_dose_partner", reference="hsa").summary.reference[0] == "hsa"


@pytest.mark.parametrize(("joint_viability", "verdict"), [(15, "synergy"), (85, "antagonism")])
def test_two_by_two_factorial_uses_bliss_reference(joint_viability, verdict):
    wells = pd.DataFrame({"conc1": [0, 1, 0, 1] * 4, "conc2": [0, 0, 1, 1] * 4})
    wells["viability"] = np.random.default_rng(0).normal([100, 70, 70, joint_viability] * 4, 2)
    row = synkit.analyze(wells).summary.iloc[0]
    assert (row.verdict, row.reference) == (verdict, "bliss")
    assert row.synergy_lower < 49 - joint_viability < row.synergy_upper


def test_terminal_text_describes_local_finding():
    plate = synkit.PlateScenario(drugs=("weak", "weak"), sd=2)(np.random.default_rng(0))
    steps = np.log(plate.doses.clip(0.01)) / np.log(3)
    bump = 25 * np.exp(-((steps - 3) ** 2).sum(axis=1)) * plate.doses.all(axis=1)
    wells = pd.DataFrame(plate.doses, columns=["conc1", "conc2"])
    text = str(synkit.analyze(wells.assign(viability=100 * plate.response - bump)))
    assert "5 of 49 combinations, within conc1 9 to 81 with conc2 9 to 81" in text
    assert "The effect is local: the mean over all combinations shows no synergy." in text


def test_scores_leave_out_a_sentinel_reading():
    wells = pd.read_csv(DATA_DIRECTORY / "sentinel_999.csv")
    result = synkit.analyze(wells)
    expected = synkit.analyze(wells[wells.viability.abs() != 999]).summary.iloc[0]
    names = ["bliss", "hsa", "zip", "css"]
    assert result.summary.iloc[0][names].tolist() == pytest.approx(expected[names].tolist())
    assert result.summary.loewe[0] == pytest.approx(expected.loewe, abs=0.5)
    assert result.summary.bliss[0] == pytest.approx(-2.3, abs=0.1)


@pytest.mark.parametrize("replicates", [1, 3])
@pytest.mark.parametrize("dose_index", [0, 3, 7, 28, 63])
def test_bliss_score_equals_that_of_the_plate_without_its_outlier(replicates, dose_index):
    """The doses are the control, two of one drug alone, and two combinations.

    The plate has no other well near the outlier threshold, whose exclusion could differ.
    """
    plate = synkit.PlateScenario(sd=2, replicates=replicates)(np.random.default_rng(2))
    wells = pd.DataFrame(plate.doses, columns=["conc1", "conc2"])
    wells["viability"] = 100 * plate.response
    wells.loc[dose_index * replicates, "viability"] = 900
    options = {"scale": "percent", "resamples": 20}
    result = synkit.analyze(wells, **options)
    expected = synkit.analyze(wells.drop(dose_index * replicates), **options)
    assert result.summary.bliss[0] == pytest.approx(expected.summary.bliss[0])
    assert result.points.bliss.isna().sum() == (replicates == 1 and dose_index > 7)


def test_skipped_repeat_leaves_results_without_pooling():
    result = analyze_file("crash_repeat_skipped")
    assert set(result.summary.status) == {"ok", "skipped"}
    assert (result.pooled.experiments == 1).all()
    assert result.pooled.synergy_lower.isna().all()
    assert "no repeats could be pooled" in str(result)
    assert "no repeats could be pooled" in result.report()
