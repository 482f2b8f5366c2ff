"""MICs and the FICI, on boards that can be read by eye."""

import numpy as np
import pandas as pd
import pytest

import synkit
from synkit import plots

LEVELS = [0, 1, 2, 4, 8, 16, 32]


def make_board(grows, replicates=1, sd=0.0):
    """Return wells with full growth where `grows(dose1, dose2)` is true, and none elsewhere."""
    doses = np.repeat([(a, b) for a in LEVELS for b in LEVELS], replicates, axis=0)
    growth = np.random.default_rng(0).normal([100.0 * grows(a, b) for a, b in doses], sd)
    return pd.DataFrame(doses, columns=["dose1", "dose2"]).assign(viability=growth)


def analyze_board(wells, method="fici"):
    result = synkit.analyze(wells, method=method)
    return result.parameters.set_index("parameter"), result.summary.iloc[0]


def is_growing_if_additive(a, b):
    return a / 8 + b / 8 < 1


def is_growing_if_synergistic(a, b):
    return is_growing_if_additive(a, b) and min(a, b) < 2


def test_real_checkerboard_gives_its_mics_and_fici(public_data):
    parameters, row = analyze_board(public_data / "real" / "checkerboard_od600.xlsx")
    assert parameters.estimate[["mic1", "mic2", "fici"]].tolist() == [1000, 1, 0.5]
    assert row.verdict == "synergy"


@pytest.mark.parametrize(
    ("grows", "fici", "category"),
    [
        (is_growing_if_additive, 4 / 8 + 4 / 8, "no interaction"),
        (is_growing_if_synergistic, 2 / 8 + 2 / 8, "synergy"),
        (lambda a, b: b < 8 and a < (32 if b else 8), 32 / 8 + 4 / 8, "antagonism"),
    ],
)
def test_fici_falls_in_the_category_of_odds(grows, fici, category):
    parameters, row = analyze_board(make_board(grows))
    assert row.verdict == category.replace("no interaction", "additive")
    assert parameters.estimate[["mic1", "mic2", "fici"]].tolist() == [8, 8, fici]
    assert parameters.category["fici"] == category


def test_coarse_steps_alone_make_no_synergy():
    """Both true MICs are 32 and are read as 64, so the additive well at 16 + 16 gives 0.5."""
    fourfold = dict(zip(LEVELS, [0, 1, 4, 16, 64, 256, 1024], strict=True))
    wells = make_board(lambda a, b: fourfold[a] + fourfold[b] < 32)
    parameters, row = analyze_board(wells.replace({"dose1": fourfold, "dose2": fourfold}))
    assert parameters.category["fici"] == "synergy"
    assert row.verdict == "inconclusive"
    assert "drugs that only add could give it" in row.notes


def test_an_exact_reading_is_still_known_only_to_a_step():
    parameters, _ = analyze_board(make_board(is_growing_if_synergistic))
    assert parameters.loc["mic1", ["lower", "upper"]].tolist() == [4, 8]
    assert 0.25 <= parameters.lower["fici"] < 0.45
    assert 0.6 < parameters.upper["fici"] <= 1


def test_replicates_that_disagree_widen_the_interval():
    wells = make_board(is_growing_if_synergistic, replicates=3)
    wells.loc[(wells.dose1 == 8) & (wells.dose2 == 0), "viability"] = [-5, 5, 25]
    parameters, _ = analyze_board(wells)
    assert parameters.loc["mic1", ["estimate", "upper"]].tolist() == [
        8,
        pytest.approx(16, rel=0.15),
    ]
    assert parameters.upper["mic2"] == 8


def test_an_mic_above_the_doses_is_a_bound():
    parameters, row = analyze_board(make_board(lambda a, b: b < (2 if a >= 4 else 8)))
    assert np.isnan(parameters.estimate["mic1"])
    assert parameters.loc["mic1", ["lower", "bound"]].tolist() == [32, "above"]
    assert parameters.loc["fici", ["estimate", "lower", "bound"]].tolist() == [
        4 / 64 + 2 / 8,
        0,
        "at most",
    ]
    assert row.verdict == "synergy"
    assert "above its top dose, 32" in row.notes


def test_a_bound_that_spans_categories_gives_none():
    assert analyze_board(make_board(lambda a, b: b < 8))[1].verdict == "inconclusive"
    parameters, row = analyze_board(make_board(lambda a, b: a < 1 and b < 8))
    assert (parameters.bound["mic1"], parameters.lower["mic1"], row.verdict) == (
        "at most",
        0,
        "inconclusive",
    )


@pytest.mark.parametrize("well", [(1, 1), (16, 4), (2, 0)])
def test_a_skipped_well_is_reported_and_decides_nothing(well):
    parameters, row = analyze_board(
        make_board(lambda a, b: is_growing_if_additive(a, b) != ((a, b) == well))
    )
    assert parameters.estimate[["mic1", "fici", "fici_max"]].tolist() == [8, 1, 1.25]
    assert "1 skipped well" in row.notes
    assert f"{well[0]} + {well[1]}" in row.notes


def test_inhibition_option_sets_the_threshold():
    wells = make_board(is_growing_if_additive).eval("viability = 30 + 0.7 * viability")
    with pytest.raises(synkit.InputError, match="MICs are above 32"):
        analyze_board(wells)
    assert analyze_board(wells, "fici:inhibition=70")[0].estimate["mic1"] == 8
    with pytest.raises(synkit.InputError, match="a percentage"):
        analyze_board(wells, "fici:inhibition=0.9")


def test_ray_design_is_rejected():
    with pytest.raises(synkit.InputError, match="no checkerboard"):
        analyze_board(
            make_board(is_growing_if_additive).query("dose1 == dose2 or dose1 * dose2 == 0")
        )


def test_the_figure_bounds_the_inhibited_wells():
    result = synkit.analyze(make_board(lambda a, b: max(a, b) < 8), method="fici")
    corners = np.concatenate(plots.method_chart(result).collections[2].get_segments())
    assert set(corners.max(axis=1)) == {3.5}  # between the fourth level, 4, and the fifth
    with pytest.raises(synkit.InputError, match="checkerboard"):
        plots.method_chart(result, name="fa-ci")
