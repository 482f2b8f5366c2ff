"""Paired tests against a baseline, and the ranking of designs that have equal wells."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from synkit.design.ranking import TIE_TOLERANCE
from synkit.runtime import defaults
from synkit.runtime.arrays import Floats
from synkit.runtime.levels import compute_alpha
from synkit.simulation.comparison.strategies import get_design_names
from synkit.simulation.paired import PairedTest, adjust_holm, run_paired_t_test

RATIO_MEASURES = ("true_rmse", "overall_armse", "armse")
"""The measures that are compared as log ratios. The others may be 0, and are subtracted."""
_MIN_ERROR = 1e-12
"""The floor under a logarithm: a design that holds every candidate has an ARMSE of 0."""
_ALPHA = compute_alpha(defaults.LEVEL)


def _test_measure(measure: str, first: Floats, second: Floats) -> PairedTest:
    if measure in RATIO_MEASURES:
        first, second = np.log(np.maximum([first, second], _MIN_ERROR))
    return run_paired_t_test(first, second)


def _get_values(comparison: pd.DataFrame, seeds: pd.DataFrame, measure: str) -> Floats:
    """Return `measure` with a row for each row of `comparison`, and a column for each seed."""
    return np.asarray(seeds[measure].to_numpy(float).reshape(len(comparison), -1))


def build_difference_table(
    comparison: pd.DataFrame, seeds: pd.DataFrame, baseline: str
) -> pd.DataFrame:
    """Test each design against the `baseline` of equal wells, on each measure.

    Holm's adjustment is over the designs of one size and measure.
    """
    table = comparison.assign(design=get_design_names(comparison), against=baseline)
    is_baseline = table["design"] == baseline
    baseline_indices = dict(zip(table["wells"][is_baseline], table.index[is_baseline], strict=True))
    table = table[~is_baseline & table["wells"].isin(baseline_indices)]
    rows: list[Mapping[str, object]] = []
    for measure in seeds.columns.intersection([*RATIO_MEASURES, "regret", "power"]):
        values = _get_values(comparison, seeds, measure)
        for index, labels in zip(table.index, table.to_dict("records"), strict=True):
            pair = values[index], values[baseline_indices[labels["wells"]]]
            test = _test_measure(measure, *pair)
            row = run_paired_t_test(*pair)._asdict() | {"measure": measure, "p_value": test.p_value}
            if measure in RATIO_MEASURES:
                row |= {"log_ratio": test.difference, "log_ratio_error": test.std_error}
                row["ratio"] = math.exp(test.difference)
            rows.append({key: labels[key] for key in ("runs", "wells", "design", "against")} | row)
    columns = ["runs", "wells", "measure", "design", "against", "difference", "std_error"]
    tests = pd.DataFrame(
        rows, columns=[*columns, "ratio", "log_ratio", "log_ratio_error", "p_value"]
    )
    p_values = tests.groupby(["wells", "measure"])["p_value"].transform(adjust_holm).astype(float)
    is_significant = (p_values <= _ALPHA).astype("boolean").mask(p_values.isna())
    return tests.assign(p_value=p_values, exceeds_chance=is_significant)


def rank_designs(
    comparison: pd.DataFrame, seeds: pd.DataFrame, differences: pd.DataFrame, measure: str
) -> pd.DataFrame:
    """Sort `comparison` by `wells` and then from the best mean `measure`, and add columns.

    - `name`: the criterion, with any swept settings.
    - The columns of `differences` from `difference` on, for `measure`.
    - `is_better`, `is_worse`: whether it differs significantly from the baseline, either way.
    - `is_best`: whether its mean ties with that of the leader, which is the first of its size.
    - `trails_leader`: whether the leader is significantly better. If that holds for all other
      designs, the leader is the best at the same level (an intersection-union test).
    """
    sign, values = -1 if measure == "power" else 1, _get_values(comparison, seeds, measure)
    table = comparison.assign(name=get_design_names(comparison), loss=sign * comparison[measure])
    tests = differences[differences["measure"] == measure].drop(columns=["runs", "measure"])
    keys = pd.MultiIndex.from_frame(table[["wells", "name"]])
    tests = tests.set_index(["wells", "design"]).reindex(keys).set_axis(table.index)
    is_significant = tests["exceeds_chance"].fillna(False).astype(bool)
    excess = sign * tests["log_ratio" if measure in RATIO_MEASURES else "difference"].astype(float)
    table = table.join(tests).assign(
        is_better=is_significant & (excess < 0), is_worse=is_significant & (excess > 0)
    )
    rankings = []
    for _, rows in table.sort_values("loss", kind="stable").groupby("wells"):
        leader = rows.iloc[0]
        leads = [_test_measure(measure, values[i], values[rows.index[0]]) for i in rows.index]
        trails = np.array([sign * t.difference > 0 and t.p_value <= _ALPHA for t in leads])
        # A pair with the baseline must also pass its adjusted test, which the page shows.
        trails[(rows["name"] == leader["against"]).to_numpy()] &= leader["is_better"]
        trails &= (rows["against"] != leader["name"]) | rows["is_worse"]
        is_best = np.isclose(rows["loss"], leader["loss"], rtol=TIE_TOLERANCE, atol=0)
        rankings.append(rows.assign(is_best=is_best, trails_leader=trails))
    return pd.concat(rankings)
