import numpy as np

from synkit.numerics.memoize import MAX_CACHED_ROWS, memoize_by_array


def test_memoize_distinguishes_values_shapes_dtypes_and_other_arguments():
    calls = []

    @memoize_by_array
    def scale_array(array, factor):
        calls.append(factor)
        return array * factor

    zeros, ones = np.zeros((2, 3)), np.ones((2, 3))
    cases = [(zeros, 2), (zeros.T, 2), (zeros.astype(np.int64), 2), (ones, 2), (ones, 3)]
    for array, factor in cases * 2:
        np.testing.assert_array_equal(
            scale_array(array.copy(), factor), array * factor, strict=True
        )
    assert len(calls) == len(cases)


def test_memoize_does_not_retain_long_arrays():
    copy_array = memoize_by_array(np.copy)
    long_array = np.zeros(MAX_CACHED_ROWS + 1)
    assert copy_array(long_array) is not copy_array(long_array)
