"""The summary of several blocks, each analysed separately."""

from synkit.report.analysis import phrases
from synkit.report.analysis.data import AnalysisData
from synkit.report.formatting import format_number, format_signed
from synkit.report.summary import Fact, Summary, Table
from synkit.runtime.wording import format_count, format_list


def summarize_screen(analysis: AnalysisData) -> Summary:
    fitted, defines = analysis.fitted_blocks, analysis.defines
    title, headline = format_count(len(fitted), "block"), ""
    tally, facts = phrases.format_tally(fitted["verdict"]), []
    if defines.test:
        title, headline = phrases.describe_hits(analysis, fitted, "block")
        lead = f"A hit departs from {analysis.reference_phrase}. "
        facts.append(Fact("Verdicts, block by block", tally))
    elif defines.index:
        title += ", judged one by one with no control of false discoveries"
        headline, lead = tally, ""
    else:
        table_name = "points" if defines.surface else "parameters"
        lead = f"This method has no verdicts: see {table_name}.csv. "
    fault_facts, notes = list_faults(analysis)
    return Summary(
        title=title,
        headline=headline,
        answer=lead + _describe_top_block(analysis),
        facts=facts + fault_facts,
        tables=[_build_ranking_table(analysis)],
        notes=[*notes, phrases.describe_scope(analysis)],
    )


def get_ranking_measure(analysis: AnalysisData) -> tuple[str, str]:
    """Return the column that ranks blocks where the method has no index, and its label."""
    return ("synergy", "mean synergy") if analysis.defines.surface else ("loewe", "Loewe score")


def _describe_top_block(analysis: AnalysisData) -> str:
    blocks = analysis.fitted_blocks
    if analysis.defines.index:
        row = blocks.iloc[0]
        evidence = phrases.format_evidence(analysis, row)
        return f"The first is {phrases.format_subject(row)} ({evidence})."
    name, label = get_ranking_measure(analysis)
    label = f"highest {label}"
    if analysis.defines.test and (mask := blocks["hit"] & (blocks["verdict"] == "synergy")).any():
        blocks, label = blocks[mask], "strongest synergistic hit"
    row = blocks.sort_values(name, ascending=False, kind="stable").iloc[0]
    return (
        f"The {label} is {phrases.format_subject(row)}, at {format_signed(row[name])} points "
        f"({phrases.format_row_interval(analysis, row, name)})."
    )


def list_faults(analysis: AnalysisData) -> tuple[list[Fact], list[str]]:
    """Return facts and notes on the blocks that were flagged, skipped or could not be pooled."""
    summary, facts, notes = analysis.summary, [], []
    if len(flags := summary["flags"][summary["flags"] != ""]):
        tally = phrases.format_tally(flags.str.split().explode())
        facts.append(Fact("Flagged", format_count(len(flags), "block"), tally))
    if copies := summary["block"][summary["flags"].str.contains("copied-block")].tolist():
        notes.append(f"Readings that are copies of another block's: {format_list(copies)}")
    if len(skipped := summary[summary["status"] != "ok"]):
        facts.append(Fact("Skipped", format_count(len(skipped), "block")))
        notes += [f"Skipped {row.block}: {row.reason}" for row in skipped.head(3).itertuples()]
    if analysis.repeated_pools.empty:
        excluded = analysis.pooled_blocks[analysis.pooled_blocks["left_out"] != ""].head(3)
        notes += [f"Did not pool {row.block}: {row.left_out}" for row in excluded.itertuples()]
    return facts, notes


def _build_ranking_table(analysis: AnalysisData) -> Table:
    fitted = analysis.fitted_blocks
    top = fitted.head(phrases.VISIBLE_ROWS)
    rows = top.to_dict("records")
    frame = top[["block"]]
    if not all(map(phrases.has_descriptive_name, rows)):
        frame["drugs"] = list(map(phrases.format_subject, rows))
    frame = frame.assign(**phrases.format_answer_columns(analysis, top))
    if "repeat" in top and top["repeat"].notna().any():
        names = ["repeat", "repeat_lower", "repeat_upper"]
        frame["in a repeat"] = phrases.format_estimates(top, names)
    for name, label in analysis.defines.headline.items():
        frame[label] = [format_number(value, 4) for value in top[name]]
    caption = f"The first {len(top)} of {len(fitted):,} blocks in summary.csv"
    return Table(frame, caption if len(fitted) > len(top) else "")
