"""The tables in the report of a comparison of designs."""

from collections.abc import Collection, Mapping

import attrs
import pandas as pd

from synkit.report.comparison.data import ComparisonData
from synkit.report.summary import Table

MEASURE_NAMES = {
    "overall_armse": "overall ARMSE",
    "true_rmse": "true error",
    "regret": "regret",
    "power": "power",
}

_VISIBLE_ROWS = 120
_LABEL_HEADINGS = {"name": "Design", "runs": "Runs", "wells": "Wells"}
_MODEL_HEADINGS = {
    "overall_armse": "Overall ARMSE",
    "overall_armse_error": "SE",
    "armse": "ARMSE",
    "worst_variance": "Worst variance",
    "f_explained": "Detail explained",
    "rmse": "Expected error",
}
_TRUTH_HEADINGS = {
    "true_rmse": "True error",
    "true_rmse_error": "SE",
    "coverage": "Coverage",
    "regret": "Regret",
    "overall_armse": "Overall ARMSE",
}
_HEADINGS_BY_MEASURE = {
    "overall_armse": _MODEL_HEADINGS,
    "true_rmse": _TRUTH_HEADINGS,
    "regret": {"regret": "Regret", "regret_error": "SE", "true_rmse": "True error"},
    "power": {"power": "Power", "power_error": "SE", "overall_armse": "Overall ARMSE"},
}


def format_wells_to_match(ranking: pd.DataFrame) -> pd.Series[str]:
    """Format `wells_to_match` as "39" or "over 192", or as "" if no larger design was tried."""
    lower_bounds = ranking["wells_tried"].map("over {:,}".format)
    lower_bounds[ranking["wells_tried"] <= ranking["wells"]] = ""
    texts: pd.Series[str] = ranking["wells_to_match"].map("{:,.0f}".format)
    return texts.where(ranking["wells_to_match"].notna(), lower_bounds)


def build_ranking_table(data: ComparisonData) -> Table:
    """Build the main table, which starts with the measure that ranks the designs.

    Standard errors and coverage are never emphasised, since their extreme is not their best.
    """
    headings = _HEADINGS_BY_MEASURE[data.measure]
    fraction_headings = {"Detail explained", "Coverage", "Power"}
    table = _build_metric_table(
        data, headings, fraction_headings | ({"SE"} if data.measure == "power" else set())
    )
    frame = table.frame
    if data.ranking["wells_tried"].notna().any():
        frame = frame.assign(**{"Wells to match": format_wells_to_match(data.ranking)})
    is_best = pd.DataFrame(table.emphasis).drop(columns=["SE", "Coverage"], errors="ignore")
    emphasis = is_best.reindex(columns=frame.columns, fill_value=False)
    return attrs.evolve(table, frame=frame, emphasis=emphasis)


def build_detail_tables(data: ComparisonData) -> list[Table]:
    """Build the tables of what the main table omits: model-based errors and efficiencies."""
    tables = []
    if data.measure != "overall_armse":
        caption = "Each design's precision under the model."
        headings = {key: text for key, text in _MODEL_HEADINGS.items() if text != "SE"}
        tables.append(_build_metric_table(data, headings, {"Detail explained"}, caption))
    if headings := {f"{name} efficiency": name for name in data.criteria}:
        caption = "Each design's efficiency under each criterion, against the best of its size."
        tables.append(_build_metric_table(data, headings, data.criteria, caption))
    return tables


def _build_metric_table(
    data: ComparisonData,
    headings: Mapping[str, str],
    fraction_headings: Collection[str],
    caption: str = "",
) -> Table:
    """Tabulate the columns in `headings`, with the best value at each size emphasised.

    The best is the largest in `fraction_headings`, which show as percentages, else the smallest.
    """
    labels = data.ranking[list(_LABEL_HEADINGS)].rename(columns=_LABEL_HEADINGS)
    metrics = data.ranking.filter(list(headings)).dropna(axis=1, how="all").rename(columns=headings)
    if data.seed_count < 2:
        metrics = metrics.drop(columns="SE", errors="ignore")
    scores = metrics * [1 if heading in fraction_headings else -1 for heading in metrics]
    is_best = scores >= scores.groupby(data.ranking["wells"]).transform("max") - data.tie_tolerance
    formats = {
        heading: ("{:.1%}" if heading in fraction_headings else "{:#.4g}").format
        for heading in headings.values()
    }
    frame = pd.concat([labels, metrics], axis=1)
    emphasis = pd.concat([labels.isna(), is_best], axis=1)
    return Table(frame, caption, visible_rows=_VISIBLE_ROWS, formats=formats, emphasis=emphasis)


def build_difference_tables(data: ComparisonData) -> list[Table]:
    """Build the table of paired tests against the baseline, if any was made."""
    headings = {
        "name": "Design",
        "wells": "Wells",
        "ratio": "Ratio",
        "difference": "Difference",
        "std_error": "Standard error",
        "p_value": "Adjusted p",
        "exceeds_chance": "Exceeds chance",
    }
    frame = data.ranking.dropna(subset="p_value")[list(headings)].dropna(axis=1, how="all")
    caption = f"The {MEASURE_NAMES[data.measure]} against that of {data.baseline}, paired by seed."
    formats = {"Exceeds chance": lambda is_significant: "yes" if is_significant else "no"}
    table = Table(
        frame.rename(columns=headings), caption, visible_rows=_VISIBLE_ROWS, formats=formats
    )
    return [table] if len(frame) else []
