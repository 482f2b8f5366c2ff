import numpy as np
import pandas as pd

from synkit.io.storage import csv_file


def test_write_csv_reads_back_like_pandas_to_csv(tmp_path, monkeypatch):
    monkeypatch.setattr(csv_file, "CHUNK_ROW_COUNT", 2)
    table = pd.DataFrame(
        {
            "text": ['a,"b"', "=1+1", "", "5-FU/β\nnext", None],
            "x": [0.1, -1e-300, np.nan, 1 / 3, 1e22],
            "y": np.random.default_rng(0).normal(size=5),
            "count": pd.array([1, 2, None, 4, 5], dtype="Int64"),
            "z": np.nan,
            "hit": [True, False, True, True, False],
        }
    )
    csv_file.write_csv(table, tmp_path / "actual.csv")
    table.replace("=1+1", "'=1+1").to_csv(tmp_path / "expected.csv", index=False)
    actual, expected = (
        pd.read_csv(tmp_path / name, converters={"x": lambda x: float(x or "nan"), "y": float})
        for name in ("actual.csv", "expected.csv")
    )
    pd.testing.assert_frame_equal(actual, expected, check_exact=True)
    assert actual.text[1] == "'=1+1"
