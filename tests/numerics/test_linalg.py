import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from synkit.numerics import linalg


@st.composite
def generate_positive_definite(draw):
    size = draw(st.integers(1, 12))
    columns = draw(arrays(float, (size, size), elements=st.floats(-3, 3)))
    return columns @ columns.T + draw(st.floats(0.01, 10)) * np.eye(size)


@given(generate_positive_definite())
def test_inverses_equal_the_lu_inverse(matrix):
    expected = np.linalg.inv(matrix)
    factor = linalg.compute_covariance_factor(matrix)
    np.testing.assert_allclose(linalg.invert_positive_definite(matrix), expected, atol=1e-8)
    np.testing.assert_allclose(factor @ factor.T, expected, atol=1e-8)
    assert not np.tril(factor, -1).any()


def test_invert_positive_definite_rejects_indefinite_matrix():
    with pytest.raises(np.linalg.LinAlgError, match="minor 2"):
        linalg.invert_positive_definite(np.array([[1.0, 2.0], [2.0, 1.0]]))
