import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import false_discovery_control

from synkit.analysis.screen.discoveries import compute_q_values


@given(st.lists(st.floats(0, 1), min_size=1, max_size=30))
def test_q_values_match_scipy_and_ignore_skipped_blocks(p_values):
    q_values = compute_q_values(np.array([np.nan, *p_values]))
    assert np.isnan(q_values[0])
    np.testing.assert_allclose(q_values[1:], false_discovery_control(p_values), atol=1e-300)
