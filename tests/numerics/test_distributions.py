"""Conversions between Student's t and the normal distribution, against `scipy.stats`."""

import sys

import numpy as np
import pytest
from scipy import special, stats

from synkit.numerics.distributions import (
    compute_normal_critical_value,
    compute_t_critical_value,
    convert_t_to_z,
    convert_z_to_t,
)

each_df = pytest.mark.parametrize("df", [1, 2, 3, 4.5, 17.3, 64, 1000, 1e5, 1e8, np.inf])


def test_normal_critical_value_matches_scipy():
    assert compute_normal_critical_value(0.9) == pytest.approx(stats.norm.ppf(0.95))


@each_df
def test_t_critical_value_matches_scipy(df):
    assert compute_t_critical_value(0.9, df) == pytest.approx(stats.t.ppf(0.95, df))


@each_df
def test_z_to_t_matches_scipy(df):
    z = np.linspace(0.1, 14, 60)
    expected = stats.t.isf(stats.norm.sf(z), df)
    np.testing.assert_allclose(convert_z_to_t(z, df), expected, rtol=1e-9)
    np.testing.assert_allclose(convert_z_to_t(-z, df), -expected, rtol=1e-9)


@each_df
def test_t_to_z_matches_scipy_until_tail_probability_underflows(df):
    t = np.append(np.geomspace(0.01, 1e12, 100), [29.99, 30.01, 35])
    t = t[stats.t.sf(t, df) > 1e-300]
    expected = stats.norm.isf(stats.t.sf(t, df))
    np.testing.assert_allclose(convert_t_to_z(t, df), expected, rtol=1e-9)
    np.testing.assert_allclose(convert_t_to_z(-t, df), -expected, rtol=1e-9)


def test_t_to_z_matches_closed_form_beyond_underflow():
    """On 2 degrees of freedom, P(T > t) tends to 1 / 2t²."""
    t = np.array([1e170, 1e300])
    assert special.log_ndtr(-convert_t_to_z(t, 2)) == pytest.approx(-np.log(2) - 2 * np.log(t))


@each_df
def test_conversions_are_finite_increasing_and_inverse_in_far_tails(df):
    t = np.concatenate([np.linspace(0, 60, 601), np.geomspace(61, 1e300, 600)])
    z = convert_t_to_z(t, df)
    assert np.isfinite(z).all()
    assert (np.diff(z) > 0).all()
    np.testing.assert_allclose(convert_z_to_t(z, df), t, rtol=1e-8, atol=1e-12)


def test_z_to_t_saturates_at_largest_float():
    assert convert_z_to_t(np.array([100.0, -100.0]), 3).tolist() == [
        sys.float_info.max,
        -sys.float_info.max,
    ]


@pytest.mark.parametrize("z", [3.2, 20.0])
def test_conversions_accept_zero_dimensional_arrays(z):
    assert float(convert_t_to_z(convert_z_to_t(np.array(z), 3), 3)) == pytest.approx(z)
