"""The summary of a comparison of designs."""

import pandas as pd

from synkit.report.comparison.data import ComparisonData
from synkit.report.comparison.tables import (
    MEASURE_NAMES,
    build_ranking_table,
    format_wells_to_match,
)
from synkit.report.design import summary as design_summary
from synkit.report.formatting import format_drugs, format_percent
from synkit.report.summary import Summary
from synkit.runtime.wording import format_count, format_list

_TRUTH_GLOSSARY = {
    "True error": "Each design was run on the truth, and its readings were fitted as by synkit "
    "predict. This is the root mean squared error of the predictions, in the truth's units.",
    "Coverage": "How often the 95% intervals held the truth. It should be near 95%.",
    "Regret": "How much less effective the combination predicted best is than the true best.",
}
_GLOSSARY = design_summary.GLOSSARY | {
    "Overall ARMSE": "ARMSE over all candidates, so that every design is evaluated on the same "
    "ones. ARMSE itself omits those that the design holds.",
    "Worst variance": "The variance of the least certain prediction, in units of the detail's.",
    "Wells to match": "How many wells a design of this kind needs to predict as well as the best "
    "design of its size.",
}


def build_comparison_summary(data: ComparisonData) -> Summary:
    """Build a summary whose answer is for the main size. The other sizes are in its notes."""
    findings = {rows["wells"].iloc[0]: _describe_size(data, rows) for rows in data.rankings_by_size}
    answer = findings.pop(data.main_ranking["wells"].iloc[0])
    notes = list(filter(None, findings.values()))
    if data.truth:
        notes.append(f"True error is the error of predictions against {data.truth}.")
    elif data.measure == "overall_armse":
        notes.append(
            'ARMSE favours the criterion that minimises it. `truth="hill"` is a fairer test.'
        )
    if data.seed_count < 2:
        notes.append("Give `seeds=8` or so, to learn which differences exceed chance.")
    drugs = format_drugs(data.context.study.names)
    return Summary(
        title=f"{format_count(len(data.ranking), 'design')} for {drugs}",
        answer=answer or "No two designs could be compared.",
        tables=[build_ranking_table(data)],
        notes=[
            *notes,
            *data.notes,
            "comparison.csv adds each design's score and efficiency under every criterion.",
            design_summary.describe_candidates(data.context.region),
        ],
        glossary=(_TRUTH_GLOSSARY if data.truth else {}) | _GLOSSARY,
    )


def _describe_size(data: ComparisonData, ranking: pd.DataFrame) -> str:
    """Describe the ranking at one size, one sentence per line."""
    size = format_count(ranking["wells"].iloc[0], "well")
    if len(ranking) == 1:
        return (
            f"Only {ranking['name'].iloc[0]} has {size}, so it is not ranked. To compare it, omit "
            "`runs` and `wells`, which then follow the design."
        )
    if len(ranking := ranking.dropna(subset=data.measure)) < 2:
        return ""
    sentences = [
        f"At {size}, {_describe_leader(data, ranking)}.",
        _describe_baseline_tests(data, ranking),
        _describe_baseline_wells(data, ranking),
    ]
    return "\n".join(filter(None, sentences))


def _describe_leader(data: ComparisonData, ranking: pd.DataFrame) -> str:
    """Name a winner only if its lead over every other design is significant."""
    leader, measure = ranking.iloc[0], data.measure
    value = design_summary.format_estimate(leader[measure], leader[f"{measure}_error"])
    extreme = f"the {'highest' if measure == 'power' else 'lowest'} {MEASURE_NAMES[measure]}"
    names = ranking["name"][ranking["is_best"]].tolist()
    if len(names) == len(ranking):
        return f"all designs have the same {MEASURE_NAMES[measure]}, {value}"
    observed = f"{format_list(names)} had {extreme}, {value}"
    if data.seed_count < 2:
        return f"{observed}. With one seed, chance was not tested"
    if unbeaten := ranking["name"][~ranking["trails_leader"]].iloc[1:].tolist():
        return (
            f"no design is shown to be best: {observed}, but over {data.seed_count} seeds "
            f"{leader['name']} cannot be distinguished from {format_list(unbeaten)}"
        )
    return (
        f"{leader['name']} is best: it has {extreme}, {value}, and over {data.seed_count} seeds "
        "its lead over every other design exceeds chance"
    )


def _describe_baseline_tests(data: ComparisonData, ranking: pd.DataFrame) -> str:
    if data.baseline not in ranking["name"].to_numpy():
        return f"The baseline {data.baseline} has no result of this size to test against."
    if data.seed_count < 2:
        return ""
    sentences = []
    for column, comparative in (("is_better", "Better"), ("is_worse", "Worse")):
        names = [
            name if pd.isna(ratio) else f"{name} (by {format_percent(round(abs(ratio - 1), 3))})"
            for name, ratio in ranking.loc[ranking[column], ["name", "ratio"]].to_numpy()
        ]
        if names:
            sentences.append(f"{comparative} than {data.baseline}: {format_list(names)}.")
    return " ".join(sentences) or f"No design differs from {data.baseline} by more than chance."


def _describe_baseline_wells(data: ComparisonData, ranking: pd.DataFrame) -> str:
    """State the wells that the baseline needs, unless the leader's advantage may be chance."""
    leader, rows = ranking.iloc[0], ranking[ranking["name"] == data.baseline]
    if not leader["is_better"] or rows["wells_tried"].isna().all():
        return ""
    if not (wells := format_wells_to_match(rows).iloc[0]):
        return ""
    return f"To match {leader['name']}, {data.baseline} needs {wells} wells."
