"""The model of variation between experiments, on numbers alone."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from synkit.analysis.repeats.forecast import _find_quantiles
from synkit.analysis.repeats.variance import (
    MAX_MEAN_SD,
    StudentError,
    SufficientStatistics,
    VariancePrior,
    compute_experiment_weights,
)


def make_statistics(values, error=1e-3):
    """From experiments × pairs."""
    values = np.reshape(values, (len(values), -1)).astype(float)
    return SufficientStatistics.from_values(
        values, np.full(values.shape, error), np.full(len(values), 1 / len(values))
    )


def estimate_error(values, error=1e-3, max_sd=np.inf):
    statistics = make_statistics(values, error)
    return VariancePrior.fit(
        statistics, (statistics.count - 1).sum(), len(statistics.mean), max_sd
    ).compute_error(statistics)


@given(st.lists(st.integers(-400, 400), min_size=2, max_size=8, unique=True))
def test_a_pair_alone_gets_students_t(tenths):
    values = np.array(tenths) / 10
    error, test = estimate_error(values), stats.ttest_1samp(values, 0)
    assert error.compute_p_value(np.array([values.mean()])) == pytest.approx(test.pvalue, rel=1e-4)
    assert values.mean() + error.compute_half_width(0.9) == pytest.approx(
        test.confidence_interval(0.9).high, 1e-4
    )


@given(st.integers(0, 99), st.integers(2, 5), st.sampled_from([0.8, 0.95, 0.99]))
def test_the_interval_ends_where_the_p_value_reaches_its_level(seed, experiments, level):
    rng = np.random.default_rng(seed)
    values = rng.normal(0, rng.uniform(0.2, 20), (experiments, rng.integers(1, 6)))
    error = estimate_error(values, 2, MAX_MEAN_SD)
    np.testing.assert_allclose(
        error.compute_p_value(error.compute_half_width(level)), 1 - level, rtol=1e-6
    )


def test_interval_is_at_least_as_wide_as_the_noise_gives():
    half_width = estimate_error([7.0, 7.001], error=3).compute_half_width(0.95)
    assert half_width == pytest.approx(stats.norm.ppf(0.975) * 3 / np.sqrt(2))


def test_interval_of_two_large_values_excludes_zero():
    values = [25.0, 35.0]
    assert stats.ttest_1samp(values, 0).pvalue > 0.1
    assert estimate_error(values, 1, MAX_MEAN_SD).compute_half_width(0.95) < 30


def test_a_screen_recovers_the_variances_that_made_it():
    rng = np.random.default_rng(0)
    errors = rng.lognormal(0.5, 0.6, 4000)
    variances = (1.5 * errors**2 + 6) * 4 / rng.chisquare(4, 4000)
    values = rng.normal(0, np.sqrt(variances), (3, 4000))
    statistics = SufficientStatistics.from_values(
        values, np.tile(errors, (3, 1)), np.full(3, 1 / 3)
    )
    prior = VariancePrior.fit(statistics, 8000, 4000)
    assert prior.prior_df == 4
    assert prior.predict_variance(np.array([1.0, 10.0])) == pytest.approx([7.5, 21], rel=0.15)
    covered = np.abs(statistics.mean) <= prior.compute_error(statistics).compute_half_width(0.95)
    assert covered.mean() == pytest.approx(0.95, abs=0.01)


@pytest.mark.parametrize("pairs", [2, 5])
def test_small_screen_keeps_its_coverage(pairs):
    rng, missed = np.random.default_rng(pairs), []
    for _ in range(1500 // pairs):
        values = rng.normal(0, 5, (2, pairs))
        missed += [*(np.abs(values.mean(axis=0)) > estimate_error(values).compute_half_width(0.95))]
    assert np.mean(missed) < 0.06


def test_small_variance_barely_shrinks_the_only_other_one():
    values = np.array([[-0.5, -6], [0, 0], [0.5, 6]])
    alone = stats.ttest_1samp(values[:, 1], 0).confidence_interval().high
    assert estimate_error(values).compute_half_width(0.95)[1] > 0.7 * alone


def test_a_difference_is_welchs():
    one, other = np.array([1.0, 4, 9]), np.array([0.0, 1, 1.5, 2])
    parts = (
        StudentError(np.array([x.var(ddof=1) / len(x)]), np.array([len(x) - 1]))
        for x in (one, other)
    )
    p_value = next(parts).add(next(parts), np.array([5])).compute_p_value(one.mean() - other.mean())
    assert p_value == pytest.approx(stats.ttest_ind(one, other, equal_var=False).pvalue)


def test_only_a_very_noisy_experiment_counts_for_less():
    usual, noisier, failed = compute_experiment_weights(np.array([1.0, 3.0, 30.0]))
    assert noisier > 0.9 * usual > 5 * failed


@given(st.integers(0, 999), st.sampled_from([0.005, 0.025, 0.25, 0.975]))
def test_a_mixtures_quantile(seed, probability):
    rng = np.random.default_rng(seed)
    weights = rng.dirichlet(np.full(8, 0.3), 20)
    centres, sds = rng.normal(0, 10, (20, 8)), rng.lognormal(1, 0.8, (20, 8))
    point = _find_quantiles(weights, centres, sds, probability)
    reached = (weights * stats.norm.cdf(point[:, None], centres, sds)).sum(axis=1)
    np.testing.assert_allclose(reached, probability, atol=1e-3)
