"""Performance measures of analyses, with their Monte Carlo errors and paired tests.

`scores` has a row per simulated experiment, with the keys of `ScoredTrial.scores` as columns.
"""

import itertools
import math
from collections.abc import Mapping, Sequence

import pandas as pd

from synkit.simulation import paired
from synkit.simulation.trials import ScoredTrial

_CALLS = ("antagonism", "additive", "synergy")
_BINARY_MEASURES = ("band_coverage", "rejected", "false_calls", "power", "wrong_sign")
_TESTS = {
    "squared_error": paired.run_paired_t_test,
    "false_calls": paired.run_mcnemar_test,
    "power": paired.run_mcnemar_test,
}


def _compute_measures(scores: pd.DataFrame) -> pd.DataFrame:
    """Return each experiment's contribution to each measure, or NaN where it makes none.

    A failed analysis is a miss for `power`. The other measures omit it, so that failing cannot
    lower the rate of false calls.
    """
    names = ["bias", "squared_error", "coverage", "band_coverage", "band_half_width", "rejected"]
    is_additive = scores["additive"] == 1
    detected, wrong_sign = scores["detected"].astype(float), scores["wrong_sign"].astype(float)
    power = (detected - wrong_sign).mask(scores["failure"].notna(), 0)
    measures = scores[names].astype(float)
    return measures.assign(
        false_calls=detected.where(is_additive),
        power=power.mask(is_additive),
        wrong_sign=wrong_sign.mask(is_additive),
    )


def summarize_scores(scores: pd.DataFrame) -> pd.DataFrame:
    """Reduce `scores` to one row: each measure, and its standard error as `<measure>_error`."""
    row: dict[str, float] = {"runs": len(scores), "failed": scores["failure"].count()}
    for name, column in _compute_measures(scores).items():
        values = column.dropna()
        mean, std_error = values.mean(), paired.compute_standard_error(values)
        if name == "squared_error":  # by the delta method
            name, mean, std_error = "rmse", mean**0.5, std_error / (2 * mean**0.5 or 1)
        elif name in _BINARY_MEASURES and len(values):  # smoothed, so that it is never 0
            rate = (values.sum() + 0.5) / (len(values) + 1)
            std_error = math.sqrt(rate * (1 - rate) / len(values))
        row |= {str(name): mean, f"{name}_error": std_error}
    return pd.DataFrame([row])


def summarize_points(trials: Sequence[ScoredTrial]) -> pd.DataFrame:
    """Tabulate the error, the coverage and the frequency of each call at each combination."""
    if not (tables := [pd.DataFrame(trial.points) for trial in trials if trial.points]):
        return pd.DataFrame()
    points = pd.concat(tables)
    errors = points["estimate"] - points["truth"]
    call_masks = {call: points["call"] == call for call in _CALLS}
    points = points.assign(error=errors, squared_error=errors**2, **call_masks)
    return points.groupby(list(points.filter(regex=r"^dose\d+$")), as_index=False).agg(
        truth=("truth", "mean"),
        estimate=("estimate", "mean"),
        mse=("squared_error", "mean"),
        variance=("error", "var"),
        coverage=("covered", "mean"),
        **{call: (call, "mean") for call in _CALLS},
    )


def build_difference_table(
    scores_by_scenario: Mapping[str, Mapping[str, pd.DataFrame]], alpha: float
) -> pd.DataFrame:
    """Test each pair of analyses, with Holm's adjustment within a scenario and measure.

    `scores_by_scenario` holds the scores by scenario, and then by the analysis's label. A pair is
    compared on the experiments in which both have the measure.
    """
    rows = []
    for scenario, scores in scores_by_scenario.items():
        measures = {label: _compute_measures(table) for label, table in scores.items()}
        for name, labels in itertools.product(_TESTS, itertools.combinations(measures, 2)):
            pairs = pd.concat([measures[label][name] for label in labels], axis=1).dropna()
            if len(pairs) > 1:
                rows.append((scenario, name, *labels, *_TESTS[name](*pairs.to_numpy().T)))
    columns = ["scenario", "measure", "analysis", "against", *paired.PairedTest._fields]
    table = pd.DataFrame(rows, columns=columns)
    p_values = table.groupby(["scenario", "measure"])["p_value"].transform(paired.adjust_holm)
    return table.assign(p_value=p_values, exceeds_chance=p_values <= alpha)
