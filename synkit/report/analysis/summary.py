"""The order of an analysis's summaries, and their rendering for the terminal."""

from collections.abc import Sequence

from synkit.report.analysis import phrases, repeats_summary
from synkit.report.analysis.block_data import BlockData
from synkit.report.analysis.block_summary import summarize_block
from synkit.report.analysis.data import AnalysisData
from synkit.report.analysis.screen_summary import summarize_screen
from synkit.report.summary import Summary


def summarize_topics(analysis: AnalysisData) -> dict[str, Summary]:
    """Summarise an analysis of several blocks by topic. The first summary is the main answer."""
    summaries = {}
    if len(analysis.repeated_pools):
        summaries["pools"] = repeats_summary.summarize_pools(analysis)
    if len(analysis.contrasts):
        summaries["contrasts"] = repeats_summary.summarize_contrasts(analysis)
    summarize = repeats_summary.summarize_experiments if summaries else summarize_screen
    summaries["blocks"] = summarize(analysis)
    if len(analysis.pair_summary):
        summaries["samples"] = repeats_summary.summarize_samples(analysis)
    return summaries


def render_screen_text(analysis: AnalysisData) -> str:
    lead, *others = summarize_topics(analysis).values()
    return lead.render_text(*(other.render_text() for other in others), _describe_run(analysis))


def render_block_text(block: BlockData, remarks: Sequence[str]) -> str:
    """Render one block's summary, followed by the method's `remarks`."""
    lines = [*remarks, phrases.describe_scope(block.analysis), _describe_run(block.analysis)]
    return summarize_block(block).render_text("\n".join(lines))


def _describe_run(analysis: AnalysisData) -> str:
    """List how the input was read, and the method with its plugins."""
    options = {**analysis.options, "reference": " or ".join(analysis.reference_phrases)}
    nouns = {"marginal": "curves", "reference": "reference", "kernel": "kernel"}
    choices = [f"{options[kind]} {noun}" for kind, noun in nouns.items() if options[kind]]
    if options["weights"]:
        choices.append(f"{options['resamples']:,} resamples with {options['weights']} weights")
    choices.append(f"seed {options['rng']}")
    method = ("Method", f"{options['method']}; {', '.join(choices)}")
    return "\n".join(map(": ".join, [*analysis.read_metadata, method]))
