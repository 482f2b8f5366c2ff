"""What a screen lends, on invented measurements, so that thousands of sets cost no fits."""

import numpy as np
import pytest

import synkit
from synkit.plugin.fit import DEPARTURE_VERDICTS
from tests.support.repeat_plates import (
    COMBINATION_COUNT,
    DayVariation,
    pool_estimates,
    simulate_repeats,
)


def test_searching_the_regions_makes_no_false_verdicts():
    """Every dose varies by itself, so some region of most pairs looks convincing."""
    pooled, _ = pool_estimates(np.random.default_rng(0).normal(0, 15, (1000, 3, COMBINATION_COUNT)))
    assert pooled["verdict"].isin(DEPARTURE_VERDICTS).mean() < 0.06


def test_testing_both_the_mean_and_a_region_makes_no_more_false_verdicts():
    """Both vary by far more than the smallest effect, and each by itself."""
    rng = np.random.default_rng(9)
    synergy = rng.normal(0, 6, (3000, 3, 1)) + rng.normal(0, 12, (3000, 3, COMBINATION_COUNT))
    assert pool_estimates(synergy)[0]["verdict"].isin(DEPARTURE_VERDICTS).mean() < 0.06


def test_a_local_departure_is_found_where_the_mean_shows_none():
    synergy = np.random.default_rng(1).normal(0, 1, (20, 3, COMBINATION_COUNT))
    synergy[0] += np.where(np.isin(np.arange(COMBINATION_COUNT), [7, 11, 12, 13, 17]), 12, -3)
    first = pool_estimates(synergy)[0].iloc[0]
    assert (first["verdict"], first["extent"]) == ("synergy", "local")
    assert first["finding_lower"] < 12 < first["finding_upper"]


def test_opposite_departures_are_mixed():
    synergy = np.random.default_rng(1).normal(0, 1, (20, 3, COMBINATION_COUNT))
    synergy[0] += np.repeat([15, 15, 0, -15, -15], 5)
    assert pool_estimates(synergy)[0]["verdict"][0] == "mixed"


def test_a_screen_gives_two_experiments_power():
    values = np.random.default_rng(2).normal(0, 3, (40, 2))
    values[0] = [8, 12]
    assert pool_estimates(values[:1])[0]["verdict"][0] == "inconclusive"
    assert pool_estimates(values)[0]["verdict"][0] == "synergy"


def test_a_shift_that_a_whole_day_shares_is_seen_only_once():
    """All pairs read high on both days, by about as much as the days differ."""
    pooled, _ = pool_estimates(np.random.default_rng(3).normal([6, 12], 1, (100, 2)))
    assert pooled["verdict"].isin(DEPARTURE_VERDICTS).mean() < 0.05


def test_the_expected_repeat_matches_the_normal_closed_form():
    """With truths of SD 8 and days of SD 6, a repeat is N(0.64 x, 36 · 1.64)."""
    rng = np.random.default_rng(4)
    values = rng.normal(rng.normal(0, 8, (1500, 1)), 6, (1500, 2))
    values[1000:, 1] = np.nan
    alone = pool_estimates(values)[1].query("pair >= 1000")
    assert np.polyfit(alone["synergy"], alone["repeat"], 1)[0] == pytest.approx(0.64, abs=0.06)
    width = (alone["repeat_upper"] - alone["repeat_lower"]).median()
    assert width == pytest.approx(2 * 1.96 * 6 * np.sqrt(1.64), rel=0.1)


def test_repeats_that_agree_closely_promise_no_more_than_a_blocks_own_interval():
    rng = np.random.default_rng(8)
    blocks = pool_estimates(rng.normal(rng.normal(0, 8, (12, 1)), 0.1, (12, 2)), standard_error=3)[
        1
    ]
    assert (blocks["repeat_upper"] - blocks["repeat_lower"]).min() > 2 * 1.95 * 3


def test_rare_true_hits_are_not_shrunk_away():
    rng = np.random.default_rng(5)
    values = rng.normal(20.0 * (np.arange(400) % 10 == 0)[:, None], 3, (400, 2))
    values[200:, 1] = np.nan
    alone = pool_estimates(values)[1].query("pair >= 200")
    assert alone.query("pair % 10 == 0")["repeat"].mean() == pytest.approx(20, abs=2)
    assert alone.query("pair % 10 > 0 and synergy > 3")["repeat"].mean() < 1.5


@pytest.mark.parametrize("rest", ["kept", "deleted"])
def test_repeating_only_the_leaders_causes_no_bias(rest):
    rng = np.random.default_rng(6)
    truth = rng.normal(0, 4, 3000)
    values = rng.normal(truth[:, None], 6, (3000, 2))
    leaders = values[:, 0] > 8
    values[~leaders, 1] = np.nan
    hidden = leaders & (np.arange(3000) % 4 == 0)
    values[hidden, 1] = np.nan
    shown = leaders | (rest == "kept")
    blocks = pool_estimates(values[shown])[1]
    expected = blocks["repeat"][hidden[shown][blocks["pair"]]].mean()
    assert expected == pytest.approx(truth[hidden].mean(), abs=1.5)


def test_few_repeats_give_no_forecast():
    values = np.random.default_rng(7).normal(10, 1, (30, 2))
    values[3:, 1] = np.nan
    pooled, blocks = pool_estimates(values)
    assert blocks["repeat"].isna().all()
    assert pooled["p_value"].notna().tolist() == [True] * 3 + [False] * 27


def test_effect_of_single_experiments_allows_for_variation_between_days():
    """Two days of one sample differ only in potency, by a factor with a log SD of 0.42."""
    wells = simulate_repeats([0] * 40, 2, DayVariation(0))
    result = synkit.analyze(
        wells.rename(columns={"experiment": "sample"}), against="day 01", jobs=1
    )
    assert not result.contrasts["allows_for_repeats"].any()
    assert (result.contrasts["effect_p_value"] <= 0.05).sum() <= 2
