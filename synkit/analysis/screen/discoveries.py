"""False-discovery control across the blocks of a screen."""

import numpy as np

from synkit.plugin import Settings
from synkit.plugin.fit import DEPARTURE_VERDICTS
from synkit.runtime.arrays import Columns, Floats
from synkit.runtime.levels import compute_alpha


def compute_q_values(p_values: Floats) -> Floats:
    """Adjust `p_values` by Benjamini & Hochberg (1995). A NaN is not counted, and stays NaN."""
    test_count = int(np.isfinite(p_values).sum())
    order = np.argsort(p_values)[:test_count]
    scaled = p_values[order] * test_count / np.arange(1, test_count + 1)
    q_values = np.full(len(p_values), np.nan)
    q_values[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    return q_values


def add_hit_columns(table: Columns, settings: Settings) -> Columns:
    """Return a table of verdicts with the columns `q_value` and `hit` added."""
    q_values = compute_q_values(table["p_value"])
    if not settings.method.defines.test:
        return table | {"q_value": q_values, "hit": np.full(len(q_values), np.nan)}
    is_departure = np.array([verdict in DEPARTURE_VERDICTS for verdict in table["verdict"]])
    is_hit = is_departure & (q_values <= compute_alpha(settings.level))
    return table | {"q_value": q_values, "hit": is_hit}
