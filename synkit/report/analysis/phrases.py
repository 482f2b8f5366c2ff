"""Phrases, facts and table columns that the summaries of blocks, screens and repeats share."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from synkit.models.doses import is_combination
from synkit.plugin.fit import DEPARTURE_VERDICTS
from synkit.report.analysis.data import SYNERGY_COLUMNS, AnalysisData, Row, extract_doses
from synkit.report.formatting import format_interval, format_number, format_percent, format_signed
from synkit.report.summary import Fact, Table
from synkit.runtime.arrays import Floats
from synkit.runtime.wording import format_count, format_list

VISIBLE_ROWS = 10
MAX_LISTED_DOSES = 4
MAX_LISTED_DRUGS = 4


def capitalize_first(text: str) -> str:
    return text[:1].upper() + text[1:]


def format_points(points: float) -> str:
    """Format like `format_signed`, without the plus sign."""
    return format_signed(points).removeprefix("+")


def _join_drugs(row: Row) -> str:
    return " + ".join(name for key, name in row.items() if key.startswith("drug") and name)


def format_subject(row: Row) -> str:
    """Format the drugs and sample of a row as "A + B in HeLa"."""
    return _join_drugs(row) + (f" in {row['sample']}" if row["sample"] else "")


def has_descriptive_name(row: Row) -> bool:
    """Return whether a block's name already contains its drugs and sample."""
    return _join_drugs(row) in row["block"] and row["sample"] in row["block"]


def format_row_interval(analysis: AnalysisData, row: Row, name: str) -> str:
    """Format the bounds of the column `name` as "95% interval +1.2 to +3.4"."""
    bounds = format_interval(row[f"{name}_lower"], row[f"{name}_upper"])
    return f"{analysis.interval_label} {bounds}"


def build_synergy_fact(analysis: AnalysisData, row: Row, label: str, name: str) -> Fact:
    value = f"{format_signed(row[name])} points"
    return Fact(label, value, format_row_interval(analysis, row, name))


def format_evidence(analysis: AnalysisData, row: Row) -> str:
    """Format the basis of a verdict: "p = 0.004", or "FICI 0.5, 95% interval 0.35 to 0.9"."""
    if pd.notna(row["p_value"]) or not (index := analysis.defines.index):
        return f"p = {format_number(row['p_value'], 2)}"
    estimate, lower, upper = (row[name] for name in index.columns)
    bounds = format_interval(lower, upper, format_number)
    return f"{index.label} {format_number(estimate)}, {analysis.interval_label} {bounds}"


def describe_extent(row: Row) -> str:
    """Return a sentence if the row's finding is local, and otherwise ""."""
    if pd.isna(row.get("finding")) or row["extent"] != "local":
        return ""
    direction = "synergy" if row["finding"] > 0 else "antagonism"
    return f"The effect is local: the mean over all combinations shows no {direction}."


def describe_doses(row: Row, points: pd.DataFrame, mask: Any) -> str:
    """Describe the combinations in `mask`, as "4 of 20 combinations: A 1 to 4 µM with B 2 µM".

    :param row: A row with `drug1`… and `unit1`….
    :param points: That block's or pool's rows of a table with `dose1`….
    :param mask: One flag for each row of `points`. Single-drug and control rows are ignored.
    """
    combination_mask = is_combination(doses := extract_doses(points))
    selected, doses = doses[combination_mask & np.asarray(mask, bool)], doses[combination_mask]
    if len(selected) == len(doses):
        return f"all {format_count(len(doses), 'combination')}"
    count_text = f"{len(selected):,} of {format_count(len(doses), 'combination')}"
    if not len(selected):
        return count_text
    lower, upper = selected.min(axis=0), selected.max(axis=0)
    ranges = _format_dose_ranges(row, lower, upper)
    is_unrestricted = (lower == 0) & (upper == doses.max(axis=0))
    if is_unrestricted.any() and np.count_nonzero(upper * ~is_unrestricted) > 1:
        ranges = _format_dose_ranges(row, lower, upper * ~is_unrestricted)
        names = [row[f"drug{index + 1}"] for index in np.flatnonzero(is_unrestricted)]
        ranges += f", with or without {format_list(names, MAX_LISTED_DRUGS)}"
    if ((lower <= doses) & (doses <= upper)).all(axis=1).sum() == len(selected):
        return f"{count_text}: {ranges}"
    if len(selected) <= MAX_LISTED_DOSES and doses.shape[1] == 2:
        mixtures = (_format_dose_ranges(row, mixture, mixture) for mixture in selected)
        return f"{count_text}: {'; '.join(mixtures)}"
    if len(corners := _find_lower_boundary(selected, doses)) and doses.shape[1] == 2:
        mixtures = (_format_dose_ranges(row, corner, corner) for corner in corners)
        return f"{count_text}: at or above {'; or '.join(mixtures)}"
    return f"{count_text}, within {ranges}"


def _find_lower_boundary(selected: Floats, doses: Floats) -> Floats:
    """Return the few rows of `selected` at or above which lie exactly those of `doses`, or none."""
    corners, remaining = list[Floats](), selected[np.lexsort(selected.T)]
    while len(remaining) and len(corners) < MAX_LISTED_DOSES:
        corners.append(remaining[0])
        remaining = remaining[(remaining < remaining[0]).any(axis=1)]
    covered_count = (doses[:, None] >= np.array(corners)).all(axis=2).any(axis=1).sum()
    is_exact = covered_count == len(selected) and not len(remaining)
    return np.array(corners[::-1] if is_exact else [])


def describe_calls(row: Row, points: pd.DataFrame) -> list[str]:
    """Return a sentence for each direction in which a combination of `points` is called."""
    is_combined = is_combination(extract_doses(points))
    sentences = [
        f"{call.capitalize()} is called at {describe_doses(row, points, mask)}."
        for call in ("synergy", "antagonism")
        if (mask := is_combined & (points["call"] == call)).any()
    ]
    if not sentences and row["verdict"] in DEPARTURE_VERDICTS:
        return ["No single dose is called, so the data do not say where."]
    return sentences


def _format_dose_ranges(row: Row, lower: Floats, upper: Floats) -> str:
    ranges = []
    for number, bounds in enumerate(zip(lower.tolist(), upper.tolist(), strict=True), 1):
        if any(bounds):
            doses = " to ".join(map(format_number, dict.fromkeys(bounds)))
            ranges.append(f"{row[f'drug{number}']} {doses} {row[f'unit{number}']}".strip())
    return f"{ranges[0]} with {format_list(ranges[1:], MAX_LISTED_DRUGS)}"


def format_tally(labels: pd.Series) -> str:
    """Count the `labels`, most frequent first, as "30 additive, 3 synergy"."""
    return ", ".join(f"{count:,} {label}" for label, count in labels.value_counts().items())


def format_error_rate(analysis: AnalysisData) -> str:
    return f"at a false-discovery rate of {format_percent(1 - analysis.options['level'])}"


def describe_hits(analysis: AnalysisData, table: pd.DataFrame, noun: str) -> tuple[str, str]:
    """Return "3 hits in 40 blocks, at a false-discovery rate of 5%" and the hits by verdict."""
    hits = table["verdict"][table["hit"]].tolist()
    counts = [f"{hits.count(name):,} {name}" for name in DEPARTURE_VERDICTS if name in hits]
    total = f"{format_count(len(hits), 'hit')} in {format_count(len(table), noun)}"
    return f"{total}, {format_error_rate(analysis)}", ", ".join(counts)


def format_estimates(
    table: pd.DataFrame, names: Sequence[str], formatter: Callable[[float], str] = format_signed
) -> list[str]:
    """Format the three columns `names` as "estimate (lower to upper)" for each row."""
    return [
        formatter(estimate)
        + (
            ""
            if np.isnan([lower, upper]).all()
            else f" ({format_interval(lower, upper, formatter)})"
        )
        for estimate, lower, upper in table[list(names)].to_numpy(float).tolist()
    ]


def format_q_values(table: pd.DataFrame, prefix: str = "") -> list[str]:
    rows = zip(table[f"{prefix}q_value"], table[f"{prefix}hit"], strict=True)
    return [format_number(q_value, 2) + (" (hit)" if is_hit else "") for q_value, is_hit in rows]


def format_answer_columns(analysis: AnalysisData, table: pd.DataFrame) -> dict[str, Any]:
    """Return whichever of synergy, index, q-value and verdict the method defines, by heading."""
    columns: dict[str, Any] = {}
    if analysis.defines.surface:
        columns[f"synergy ({analysis.interval_label})"] = format_estimates(table, SYNERGY_COLUMNS)
    if index := analysis.defines.index:
        heading = f"{index.label} ({analysis.interval_label})"
        columns[heading] = format_estimates(table, index.columns, format_number)
    if "q_value" in table and table["q_value"].notna().any():
        columns["q"] = format_q_values(table)
    if table["verdict"].notna().any():
        columns["verdict"] = table["verdict"]
    return columns


def build_parameter_tables(
    analysis: AnalysisData, parameters: pd.DataFrame, caption: str
) -> list[Table]:
    """Return one block's or one pool's `parameters` as one table, or none if there are none."""
    numeric_names = ["estimate", "lower", "upper"]
    labels = parameters.drop(columns=["block", "pool", "drugs", *numeric_names], errors="ignore")
    labels = labels.fillna("")
    labels = labels.loc[:, (labels != "").any()]
    if labels.empty:
        return []
    estimates = format_estimates(parameters, numeric_names, format_number)
    labels.insert(1, f"estimate ({analysis.interval_label})", estimates)
    return [Table(labels, caption, visible_rows=13)]


def describe_scope(analysis: AnalysisData) -> str:
    """State whether a block's interval covers the variation between experiments."""
    if "repeat" in analysis.summary and analysis.summary["repeat"].notna().any():
        return (
            "A block's interval describes its own experiment. What to expect of a repeat is "
            "estimated from the repeats in this file."
        )
    if len(analysis.repeated_pools):
        return "A block's interval describes its own experiment only."
    reason = "no repeats could be pooled" if len(analysis.pooled) else "there are no repeats"
    return f"Intervals describe this experiment only: {reason}."
