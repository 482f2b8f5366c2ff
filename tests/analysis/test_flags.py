"""The quality flags of a block."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import synkit
from synkit.analysis.anchored import mixed
from synkit.analysis.parametric import solution
from synkit.fitting import least_squares

DOSES = np.array([0, *2.0 ** np.arange(7)])


def make_plate(replicates=1, effect=0.9):
    a, b = np.repeat(DOSES, 8 * replicates), np.tile(np.repeat(DOSES, replicates), 8)
    viability = 100 * (1 - 0.9 * a / (a + 8)) * (1 - effect * b / (b + 8))
    noise = np.random.default_rng(0).uniform(-2, 2, len(a))
    return pd.DataFrame({"conc1": a, "conc2": b, "viability": viability + noise})


def shift_viability(table, condition, shift):
    table.loc[table.eval(condition), "viability"] += shift
    return table


def get_flags(table, **options):
    return synkit.analyze(table, **options).summary["flags"][0].split()


def test_clean_plate_has_no_flag():
    assert get_flags(make_plate(3)) == []


@pytest.mark.parametrize(
    ("flag", "table"),
    [
        ("weak-drug", make_plate(effect=0.1)),
        ("non-monotone", shift_viability(make_plate(), "conc1 == 64 and conc2 == 0", 40)),
        ("poor-controls", shift_viability(make_plate(2), "conc1 == 0 and conc2 == 0", 30)),
        ("poor-controls", shift_viability(make_plate(2), "conc1 == 0 and conc2 == 0", [-25, 25])),
        ("copied-replicates", pd.concat([make_plate()] * 3, ignore_index=True)),
    ],
)
def test_each_fault_is_flagged(flag, table):
    assert flag in get_flags(table)


def test_outlier_note_gives_file_row(tmp_path):
    shift_viability(make_plate(3), "index == 100", 50).to_csv(tmp_path / "plate.csv", index=False)
    row = synkit.analyze(tmp_path / "plate.csv").summary.iloc[0]
    assert "outliers" in row["flags"]
    assert "102" in row["notes"]


def test_copies_do_not_narrow_score_intervals():
    once, thrice = (synkit.analyze(pd.concat([make_plate()] * n)).summary for n in (1, 3))
    assert thrice.bliss_lower[0] == pytest.approx(once.bliss_lower[0], abs=0.01)


def test_ties_in_rounded_readings_are_not_flagged_as_copies():
    assert "copied-replicates" not in get_flags(make_plate(3).round())


def test_outlier_below_bonferroni_threshold_is_noted_but_not_flagged():
    table, rng = make_plate(3), np.random.default_rng(1)
    noisy = (table.assign(block=i, viability=rng.normal(table.viability, 4)) for i in range(30))
    summary = synkit.analyze(pd.concat(noisy), resamples=20, jobs=1).summary
    assert summary["notes"].str.contains("outlying").sum() > 6  # 192 wells × 0.14% each
    assert summary["flags"].str.contains("outliers").sum() <= 4


def assert_flagged_as_not_converged(result, subject):
    row = result.summary.iloc[0]
    assert "not-converged" in row["flags"].split()
    assert f"The fit of the {subject} did not converge" in row["notes"]


@pytest.mark.parametrize(
    ("method", "subject"), [("anchored", "model"), ("braid", "single-drug curves")]
)
def test_curve_fit_at_iteration_limit_is_flagged(method, subject, monkeypatch):
    monkeypatch.setattr(least_squares, "MAX_STEPS", 1)
    assert_flagged_as_not_converged(synkit.analyze(make_plate(), method=method), subject)


def test_variance_component_fit_at_iteration_limit_is_flagged(monkeypatch):
    monkeypatch.setattr(mixed, "MAX_STEPS", 0)
    assert_flagged_as_not_converged(synkit.analyze(make_plate()), "model")


@pytest.mark.parametrize("method", ["braid", "musyc"])
def test_parametric_fit_at_iteration_limit_is_flagged(method, monkeypatch):
    assert get_flags(make_plate(), method=method) == []
    solve_one_step = partial(least_squares.solve_least_squares, max_steps=1)
    monkeypatch.setattr(solution, "solve_least_squares", solve_one_step)
    assert_flagged_as_not_converged(synkit.analyze(make_plate(), method=method), "model")
