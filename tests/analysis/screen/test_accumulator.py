import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from synkit.analysis.screen.accumulator import TableAccumulator


@given(st.lists(st.tuples(st.integers(0, 30), st.sets(st.sampled_from("xyz"))), max_size=8))
def test_accumulator_equals_concatenation(shapes):
    tables = [
        {"block": np.full(rows, str(n), dtype=object), **{c: np.arange(rows) + 0.5 for c in names}}
        for n, (rows, names) in enumerate([*shapes, (1, set("xyz"))])
    ]
    accumulator = TableAccumulator()
    for table in tables:
        accumulator.add(table)
    expected = pd.concat([pd.DataFrame(t) for t in tables if len(t["block"])], ignore_index=True)
    pd.testing.assert_frame_equal(
        pd.DataFrame(accumulator.get_columns()), expected, check_like=True
    )
