import numpy as np
import pandas as pd
import pytest
from scipy import stats

from synkit.simulation.comparison.ranking import build_difference_table, rank_designs


def rank_values(values, measure="true_rmse"):
    """Rank `values`, (designs, seeds), whose first row is the baseline's."""
    names = [f"design {index}" for index in range(len(values))]
    comparison = pd.DataFrame({"criterion": names, measure: values.mean(axis=1)})
    comparison, seeds = comparison.assign(runs=8, wells=16), pd.DataFrame({measure: values.ravel()})
    differences = build_difference_table(comparison, seeds, names[0])
    return differences, rank_designs(comparison, seeds, differences, measure)


def test_errors_are_tested_as_log_ratios_with_holm_over_baseline_pairs():
    rng = np.random.default_rng(1)
    log_errors = rng.normal(0, 1.5, 6) + rng.normal([[0], [-1], [0.8]], 0.2, (3, 6))
    differences, ranking = rank_values(np.exp(log_errors))
    p_values = np.array([stats.ttest_rel(row, log_errors[0]).pvalue for row in log_errors[1:]])
    expected = np.maximum(p_values, 2 * p_values.min())
    assert differences["p_value"].to_numpy() == pytest.approx(expected)
    assert differences["ratio"][0] == pytest.approx(
        stats.gmean(np.exp(log_errors[1] - log_errors[0]))
    )
    assert ranking.index.tolist() == [1, 0, 2]
    assert ranking["is_better"].tolist() == [True, False, False]
    assert ranking["is_worse"].tolist() == [False, False, True]
    assert ranking["trails_leader"].tolist() == [False, True, True]


def test_equal_designs_seldom_give_a_winner():
    rng = np.random.default_rng(2)
    rankings = [rank_values(rng.lognormal(size=(4, 5)))[1] for _ in range(40)]
    assert sum(ranking["trails_leader"].iloc[1:].all() for ranking in rankings) <= 2


def test_higher_power_ranks_first_and_constant_difference_needs_enough_seeds():
    for seed_count, is_significant in ((3, False), (8, True)):
        differences, ranking = rank_values(np.repeat([[0.5], [0.75]], seed_count, axis=1), "power")
        assert differences["p_value"][0] == stats.binomtest(0, seed_count).pvalue
        assert ranking.index.tolist() == [1, 0]
        assert ranking["is_better"][1] == ranking["trails_leader"][0] == is_significant
