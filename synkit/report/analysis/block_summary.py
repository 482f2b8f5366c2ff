"""The summary of one block."""

import attrs
import pandas as pd

from synkit.report.analysis import phrases
from synkit.report.analysis.block_data import BlockData
from synkit.report.formatting import format_number, format_signed
from synkit.report.summary import Fact, Summary
from synkit.runtime.wording import format_count

SCORE_LABELS = {"bliss": "Bliss", "hsa": "HSA", "loewe": "Loewe", "zip": "ZIP", "css": "CSS"}

_VERDICT_SENTENCES = {
    "synergy": "The combination is synergistic.",
    "antagonism": "The combination is antagonistic.",
    "mixed": "The combination is synergistic at some doses and antagonistic at others.",
    "additive": "The combination is additive.",
    "inconclusive": "The data neither show an interaction nor rule one out.",
}


def summarize_block(block: BlockData) -> Summary:
    """Build the summary from the block's saved tables alone."""
    analysis, row, defines = block.analysis, block.row, block.analysis.defines
    details = {label: format_number(row[name], 5) for name, label in defines.headline.items()}
    facts = _list_surface_facts(block) if defines.surface else []
    if defines.verdict:
        headline = f"{row['verdict']} ({phrases.format_evidence(analysis, row)})"
        sentences = [_VERDICT_SENTENCES[row["verdict"]]]
        facts += [Fact(*detail) for detail in details.items()]
    else:
        headline = ", ".join(map(" = ".join, details.items()))
        sentences = [] if defines.surface else ["This method gives estimates, and no verdict."]
    if defines.surface:
        sentences += _describe_departure(block)
    scores = [
        f"{label} {phrases.format_points(row[name])}"
        for name, label in SCORE_LABELS.items()
        if pd.notna(row[name])
    ]
    notes = [_describe_parts(block), f"Scores: {', '.join(scores)}"]
    notes.append(row["notes"] and f"Notes: {row['notes']}")
    return Summary(
        title=phrases.format_subject(row),
        headline=headline,
        answer=" ".join(filter(None, sentences)),
        verdict=row["verdict"] if defines.verdict else "",
        facts=facts,
        tables=phrases.build_parameter_tables(analysis, block.select_rows(analysis.parameters), ""),
        notes=list(filter(None, notes)),
    )


def _describe_departure(block: BlockData) -> list[str]:
    """Describe the calls, and then the finding or else the mean over all combinations."""
    analysis, row = block.analysis, block.row
    has_finding = pd.notna(row.get("finding"))
    synergy = row["finding" if has_finding else "synergy"]
    mask = block.points["in_finding"] if has_finding else block.combination_mask
    reference = analysis.reference_phrases.get(row.get("reference"), analysis.reference_phrase)
    is_mixed = has_finding and row["verdict"] == "mixed"
    return [
        *phrases.describe_calls(row, block.points),
        f"The effect is on average {phrases.format_points(abs(synergy))} points "
        f"{'less' if synergy < 0 else 'more'} than {reference} predicts, over "
        f"{phrases.describe_doses(row, block.points, mask)}.",
        "That is the larger side: other doses depart the opposite way." if is_mixed else "",
        phrases.describe_extent(row),
    ]


def _list_surface_facts(block: BlockData) -> list[Fact]:
    analysis, row, calls = block.analysis, block.row, block.points["call"][block.combination_mask]
    facts = [
        Fact(f"Calls at {format_count(len(calls), 'combination')}", phrases.format_tally(calls))
    ]
    if pd.notna(row.get("finding")):
        finding = phrases.build_synergy_fact(analysis, row, "Finding", "finding")
        facts.append(attrs.evolve(finding, detail=f"{finding.detail}, allowing for the search"))
    facts.append(phrases.build_synergy_fact(analysis, row, "Mean synergy", "synergy"))

    peak_doses = block.build_dose_row(block.peak_doses)
    drug_count = (peak_doses > 0).sum()
    peak = block.format_doses(peak_doses, 120) if drug_count <= 4 else f"{drug_count} drugs"
    return [*facts, Fact("Peak", f"{format_signed(row['peak_synergy'])} points", f"at {peak}")]


def _describe_parts(block: BlockData) -> str:
    """List the three largest pairwise parts and the higher-order part, if they are in points."""
    means = block.part_means
    if means.empty or not block.has_identity_scale:
        return ""
    pair_names = ["*".join(pair) for pair in block.pairs]
    listed = pd.concat([means[pair_names[:3]], means.drop(pair_names)])
    return "Mean synergy by part: " + ", ".join(
        f"{name} {format_signed(mean)}" for name, mean in listed.items()
    )
