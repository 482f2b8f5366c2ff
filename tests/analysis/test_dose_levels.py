"""Merging nearly equal doses into one level."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synkit.models.doses import merge_dose_levels


@given(st.integers(0, 2**32), st.sampled_from([1.05, 1.5, 2, 10]), st.integers(2, 6))
def test_merge_dose_levels_absorbs_dispensing_error(seed, dilution_factor, replicate_count):
    rng = np.random.default_rng(seed)
    nominal = np.repeat([0, *dilution_factor ** np.arange(7)], replicate_count)[:, None]
    levels = merge_dose_levels(nominal * rng.uniform(0.99, 1.01, nominal.shape))
    assert len(np.unique(levels)) == 8
    np.testing.assert_allclose(levels, nominal, rtol=0.01)


@pytest.mark.parametrize(
    "series", [1.005 ** np.arange(30), 1.02 ** np.arange(4), np.arange(52.0), np.arange(300.0)]
)
def test_merge_dose_levels_keeps_a_fine_series_distinct_despite_rounding(series):
    np.testing.assert_array_equal(merge_dose_levels(series[:, None])[:, 0], series)
    with_rounded_copies = np.concatenate([series, series.astype(np.float32)])[:, None]
    assert len(np.unique(merge_dose_levels(with_rounded_copies))) == len(series)


def test_merge_dose_levels_is_independent_of_row_order():
    doses = np.array([[1, 0], [1.004, 3], [0.998, 3.01], [2, 0]])
    np.testing.assert_array_equal(merge_dose_levels(doses[::-1]), merge_dose_levels(doses)[::-1])
