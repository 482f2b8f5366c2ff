"""The summaries of pooled experiments, of contrasts, and of drugs across samples."""

from typing import Any

import pandas as pd

from synkit.report.analysis import phrases
from synkit.report.analysis.data import SYNERGY_COLUMNS, AnalysisData, Row
from synkit.report.analysis.screen_summary import list_faults, summarize_screen
from synkit.report.formatting import format_signed
from synkit.report.summary import Fact, Summary, Table
from synkit.runtime.wording import format_count, format_list

CONTRAST_PREFIXES = {"synergy": "", "effect": "effect_"}
"""The prefix of each measure's columns in `contrasts` and `contrast_points`."""


def get_difference_columns(measure: str) -> list[str]:
    return [CONTRAST_PREFIXES[measure] + name for name in ("difference", "lower", "upper")]


def summarize_pool(analysis: AnalysisData, row: Row) -> Summary:
    """Summarise one row of `pooled`."""
    headline = f"pooled over {format_count(row['experiments'], 'experiment')}"
    if has_verdict := pd.notna(row["verdict"]):
        headline = f"{row['verdict']}, {headline} ({phrases.format_evidence(analysis, row)})"
    facts, sentences = [], []
    if analysis.defines.surface:
        facts.append(phrases.build_synergy_fact(analysis, row, "Mean synergy", "synergy"))
        facts.append(_build_sd_fact(row["between_sd"], "beyond their noise"))
    if pd.notna(row["finding"]):
        facts.append(phrases.build_synergy_fact(analysis, row, "Finding", "finding"))
        points = analysis.pooled_points[analysis.pooled_points["pool"] == row["pool"]]
        doses = phrases.describe_doses(row, points, points["in_finding"])
        sentences += phrases.describe_calls(row, points) if "call" in points else []
        sentences += [f"The finding is a mean over {doses}.", phrases.describe_extent(row)]
    if row["disagree"]:
        sentences.append("The experiments disagree by more than their noise explains.")
    parameters = analysis.pooled_parameters.dropna(subset="estimate")
    parameters = parameters[parameters["pool"] == row["pool"]]
    return Summary(
        title=phrases.format_subject(row),
        headline=headline,
        answer=" ".join(filter(None, sentences)),
        verdict=row["verdict"] if has_verdict else "",
        facts=facts,
        tables=phrases.build_parameter_tables(analysis, parameters, "Pooled parameters"),
        notes=[f"Notes: {row['notes']}"] if row["notes"] else [],
    )


def _build_sd_fact(between_sd: float, detail: str) -> Fact:
    return Fact("SD between experiments", f"{phrases.format_points(between_sd)} points", detail)


def summarize_pools(analysis: AnalysisData) -> Summary:
    """Summarise the rows of `pooled` that rest on repeats, of which there is at least one."""
    pools, facts, notes = analysis.repeated_pools, [], []
    if len(analysis.pooled) == 1:
        return summarize_pool(analysis, pools.iloc[0])
    headline = format_count(len(pools), "combination")
    if pools["q_value"].notna().any():
        headline = ": ".join(filter(None, phrases.describe_hits(analysis, pools, "combination")))
    if tally := phrases.format_tally(pools["verdict"]):
        facts.append(Fact("Pooled verdicts", tally))
    if pools["between_sd"].notna().any():
        facts.append(_build_sd_fact(pools["between_sd"].median(), "the median"))
    if names := pools["pool"][pools["disagree"]].tolist():
        notes.append(f"The experiments disagree for {len(names):,}: {format_list(names, 3)}")
    if excluded_count := (analysis.pooled_blocks["left_out"] != "").sum():
        excluded = format_count(excluded_count, "block")
        notes.append(f"Left out: {excluded}, for reasons given in pooled_blocks.csv")
    columns = {"combination": pools["pool"], "experiments": pools["experiments"]}
    columns |= phrases.format_answer_columns(analysis, pools) | {"disagree": pools["disagree"]}
    min_count, max_count = pools["experiments"].min(), pools["experiments"].max()
    range_start = "" if min_count == max_count else f"{min_count} to "
    return Summary(
        title=f"Pooled over {range_start}{format_count(max_count, 'experiment')}",
        headline=headline,
        facts=facts,
        tables=[Table(pd.DataFrame(columns), "From pooled.csv", visible_rows=phrases.VISIBLE_ROWS)],
        notes=notes,
    )


def summarize_experiments(analysis: AnalysisData) -> Summary:
    """Summarise the separate blocks, for use after a pooled answer or contrasts."""
    pools = analysis.repeated_pools
    title = "Each experiment by itself" if len(pools) else "Each block by itself"
    if len(pools) == len(analysis.pooled) == 1:
        blocks = analysis.select_pool_blocks(pools["pool"].iloc[0])
        if index := analysis.defines.index:
            blocks = blocks.merge(analysis.summary[["block", *index.columns]], on="block")
        columns = {"experiment": blocks["label"]} | phrases.format_answer_columns(analysis, blocks)
        table = Table(pd.DataFrame(columns), visible_rows=2 * phrases.VISIBLE_ROWS)
        facts, notes = list_faults(analysis)
        notes.append(phrases.describe_scope(analysis))
        return Summary(title=title, facts=facts, tables=[table], notes=notes)
    screen = summarize_screen(analysis)
    is_all_pooled = len(pools) and (analysis.pooled["experiments"] > 1).all()
    return Summary(
        title=title,
        headline=": ".join(filter(None, [screen.title, screen.headline])),
        facts=screen.facts,
        tables=[] if is_all_pooled else screen.tables,
        notes=screen.notes,
    )


def describe_contrast_basis(analysis: AnalysisData) -> str:
    """State whether the contrasts allow for the variation between experiments."""
    contrasts = analysis.estimated_contrasts
    unrepeated = contrasts[contrasts["basis"] != "repeats"]
    if unrepeated.empty:
        return "They rest on repeats, and allow for the variation between experiments."
    subject = "They" if len(unrepeated) == len(contrasts) else f"Of them, {len(unrepeated):,}"
    if unrepeated["allows_for_repeats"].all():
        return f"{subject} rest on single experiments, with the variation of the file's repeats."
    basis = (
        f"{subject} rest on single experiments, so a difference between the samples cannot be told "
        "from one between two days."
    )
    if "effect_call" not in analysis.contrast_points:  # saved by 0.2.0, which assumed no such SD
        return basis
    return f"{basis} The intervals for effect allow for a typical one."


def summarize_contrasts(analysis: AnalysisData) -> Summary:
    title, contrasts = f"Against {analysis.options['against']}", analysis.estimated_contrasts
    missing = analysis.contrasts[analysis.contrasts["difference"].isna()]
    notes = [f"No contrast for {format_count(len(missing), 'combination')}"] if len(missing) else []
    notes += [f"{row.pool}: {row.notes}" for row in missing.head(3).itertuples()]
    if contrasts.empty:
        return Summary(title=title, notes=notes)
    hits = contrasts["difference"][contrasts["hit"]]
    directions = f" ({(hits > 0).sum():,} more, {(hits < 0).sum():,} less)" if len(hits) else ""
    columns: dict[str, Any] = {"combination": contrasts["pool"]}
    for measure, prefix in CONTRAST_PREFIXES.items():
        names = get_difference_columns(measure)
        columns[f"difference in {measure}"] = phrases.format_estimates(contrasts, names)
        columns[f"q, {measure}"] = phrases.format_q_values(contrasts, prefix)
    return Summary(
        title=title,
        headline=f"synergy differs in {len(hits):,} of {format_count(len(contrasts), 'contrast')}"
        f"{directions} and effect in {contrasts['effect_hit'].sum():,}, "
        f"{phrases.format_error_rate(analysis)}",
        answer=describe_contrast_basis(analysis),
        tables=[
            Table(pd.DataFrame(columns), "From contrasts.csv", visible_rows=phrases.VISIBLE_ROWS)
        ],
        notes=notes,
    )


def summarize_samples(analysis: AnalysisData) -> Summary:
    """Tabulate each set of drugs across its samples, listing last those with only one."""
    pairs = analysis.pair_summary.sort_values("samples", key=lambda n: n == 1, kind="stable")
    columns: dict[str, Any] = {"drugs": pairs["pair"], "samples": pairs["samples"]}
    columns["mean synergy"] = phrases.format_estimates(pairs, SYNERGY_COLUMNS)
    for name in ("highest", "lowest"):
        extremes = zip(pairs[name], pairs[f"{name}_sample"], strict=True)
        columns[name] = [f"{format_signed(synergy)} in {sample}" for synergy, sample in extremes]
    if analysis.defines.test:
        columns |= {f"{name} hits": pairs[f"{name}_hits"] for name in ("synergy", "antagonism")}
    table = Table(pd.DataFrame(columns), "From pair_summary.csv", visible_rows=5)
    return Summary(title="Across samples", tables=[table])
