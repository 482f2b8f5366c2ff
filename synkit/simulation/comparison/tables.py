"""A comparison's tables: a row for each design and seed, their means, and curves."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from synkit.contracts.guard import wrap_plugin_errors
from synkit.design.precision import DESIGN_SPACE_FRACTIONS
from synkit.design.scoring import score_design
from synkit.gp import Problem
from synkit.plugin import Criterion
from synkit.simulation.comparison.runner import EvaluatedDesign
from synkit.simulation.paired import compute_standard_error
from synkit.study.runs import make_precision_columns


def build_seed_table(
    entries: list[EvaluatedDesign],
    seeds: Sequence[int],
    criteria: list[Criterion],
    problem: Problem,
    f_variance: float | None,
) -> pd.DataFrame:
    """Build a row for each seed of each entry, with its score under each of `criteria`."""
    rows, row_counts = [], []
    for entry in entries:
        for seed, result in zip(seeds, entry.results, strict=True):
            row = (
                entry.label | {"seed": seed} | make_precision_columns(result.precision, f_variance)
            )
            row |= {"wells": entry.well_count} | result.measures
            row |= {
                str(c): score_design(c, result.design, entry.strategy.problem) for c in criteria
            }
            rows.append(row)
            row_counts.append(len(result.design))
    table = pd.DataFrame(rows)
    # Scores are comparable only between designs with equal numbers of wells and of rows.
    groups = table.groupby([table["wells"], table["seed"], pd.Series(row_counts)])
    for criterion in criteria:
        scores = groups[str(criterion)]
        best_scores = scores.transform("max").where(scores.transform("size") > 1)
        table[f"{criterion} efficiency"] = [
            _compute_efficiency(criterion, problem, *arguments)
            for arguments in zip(table[str(criterion)], best_scores, row_counts, strict=True)
        ]
    return table


def _compute_efficiency(
    criterion: Criterion, problem: Problem, score: float, best_score: float, run_count: int
) -> float:
    if math.isnan(best_score):
        return math.nan
    if score == -math.inf:
        return 0.0
    with wrap_plugin_errors(criterion, "efficiency"):
        return float(criterion.efficiency(score, best_score, run_count, problem))


def build_comparison_table(
    entries: list[EvaluatedDesign], seeds: pd.DataFrame, matches: list[dict[str, float]]
) -> pd.DataFrame:
    """Build a row for each entry: the means of the table `seeds`, with standard errors."""
    table = pd.DataFrame([entry.label for entry in entries])
    for column in seeds.columns.drop([*table.columns, "seed"]):
        values = seeds[column].to_numpy(float).reshape(len(entries), -1)
        table[column] = values.mean(axis=1)
        if column in ("true_rmse", "regret", "power"):
            table[f"{column}_error"] = list(map(compute_standard_error, values))
        if column == "wells":
            table[column] = [entry.well_count for entry in entries]
            columns = ["wells_to_match", "wells_tried"]
            table = table.join(pd.DataFrame(matches, columns=columns))
    sampling_errors = table["armse_error"].to_numpy()
    for column in ("armse", "overall_armse"):
        seed_errors = map(
            compute_standard_error, seeds[column].to_numpy().reshape(len(entries), -1)
        )
        table[f"{column}_error"] = np.hypot(sampling_errors, np.nan_to_num(list(seed_errors)))
    return table


def build_round_table(entries: list[EvaluatedDesign], round_count: int) -> pd.DataFrame:
    """Build a row for each entry and round: the cumulative wells, and the mean regret."""
    rows = []
    for entry in entries:
        count = round_count if entry.strategy.user_design is None else 1
        regrets = np.full((count, len(entry.results)), np.nan)
        for seed_index, result in enumerate(entry.results):
            regrets[: len(result.regrets), seed_index] = result.regrets
        rows += [
            {
                "criterion": entry.strategy.name,
                "round": number,
                "wells": entry.well_count * number // count,
                "regret": values.mean(),
                "regret_std_error": compute_standard_error(values),
                "total_wells": entry.well_count,
                **entry.strategy.settings,
            }
            for number, values in enumerate(regrets, 1)
        ]
    return pd.DataFrame(rows)


def build_fraction_curves(entries: list[EvaluatedDesign]) -> pd.DataFrame:
    """Build each entry's fraction-of-design-space curve: the mean over seeds, and its error."""
    curves = []
    for entry in entries:
        quantiles = np.array([result.precision.quantiles for result in entry.results])
        columns = {
            "fraction": DESIGN_SPACE_FRACTIONS,
            "relative_mse": quantiles.mean(axis=0),
            "relative_mse_error": list(map(compute_standard_error, quantiles.T)),
        }
        curves.append(pd.DataFrame({**columns, **entry.label, "wells": entry.well_count}))
    return pd.concat(curves, ignore_index=True)
