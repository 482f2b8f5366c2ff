"""The page of several blocks, with any pooled answers and contrasts first."""

from collections.abc import Callable
from functools import partial

import attrs
import pandas as pd

from synkit.report.analysis import methods, repeats_plots, screen_plots
from synkit.report.analysis.block_data import BlockData
from synkit.report.analysis.block_page import build_chapter
from synkit.report.analysis.data import MAX_DETAILED_BLOCKS, AnalysisData, Row
from synkit.report.analysis.repeats_summary import CONTRAST_PREFIXES, summarize_pool
from synkit.report.analysis.screen_payload import list_measures, serialize_screen
from synkit.report.analysis.summary import summarize_topics
from synkit.report.figures.charts import compute_figure_height
from synkit.report.page import Browser, Page, Panel, Section
from synkit.report.summary import FULL, HALF, THIRD, Summary, Table
from synkit.runtime.wording import format_count

MAX_MAPPED_POOLS = 3
"""The number of pools, and of contrasts, whose maps are drawn."""

MAX_MAPPED_EXPERIMENTS = 6


def build_screen_page(analysis: AnalysisData, get_block: Callable[[str], BlockData]) -> Page:
    """Build the page. `get_block` is called only for the blocks that get a full chapter."""
    summaries = summarize_topics(analysis)
    lead = summaries.pop(next(iter(summaries)))
    if (contrasts := summaries.get("contrasts")) and contrasts.headline:
        lead = attrs.evolve(lead, notes=[*lead.notes, f"{contrasts.title}: {contrasts.headline}."])
    is_screen = len(analysis.summary) > MAX_DETAILED_BLOCKS
    sections = [
        *_build_pool_sections(analysis),
        *_build_contrast_sections(analysis, contrasts),
    ]
    samples = _build_sample_sections(analysis, summaries.get("samples"))
    overview = _build_overview(analysis, summaries.get("blocks"), is_screen)
    sections += [*samples, overview] if "blocks" in summaries else [overview, *samples]
    panel_lists = ([x for x in section.items if isinstance(x, Panel)] for section in sections)
    main_panels = next(filter(None, panel_lists))
    if is_screen:
        sections += _build_browser_sections(analysis)
    else:
        for name in analysis.fitted_blocks["block"]:
            sections += build_chapter(get_block(name))
    skipped = analysis.summary.loc[analysis.summary["status"] != "ok", ["block", "reason"]]
    sections.append(Section("Skipped blocks", "", [Table(skipped)] if len(skipped) else []))

    glossary = {"A block": "is one set of drugs in one sample and experiment."}
    glossary |= methods.build_glossary(analysis)
    if analysis.defines.test:
        glossary["A hit"] = (
            "is a verdict that stands once the p-values are adjusted for the number of blocks (q)."
        )
    paragraph, references = methods.describe_screen_methods(analysis)
    return Page(
        topic="Combination screen" if is_screen else "Combination analysis",
        summary=attrs.evolve(lead, glossary=glossary),
        sections=sections,
        methods=paragraph,
        references=references,
        settings=methods.list_settings(analysis),
        input_files=analysis.input_files,
        main_panels=main_panels,
    )


def _build_overview(analysis: AnalysisData, summary: Summary | None, is_screen: bool) -> Section:
    defines, panels = analysis.defines, []
    if is_screen and defines.test and defines.surface:
        caption = "Each block's mean synergy against the evidence for a departure at any doses."
        panels.append(Panel(partial(screen_plots.draw_volcano, analysis), caption, HALF, 3.9))
    intervals = f"{analysis.interval_label}s"
    caption = f"The most synergistic, with {intervals} that make no allowance for selection."
    if defines.test:
        caption += (
            " Hits are orange for synergy, blue for antagonism and purple for both; grey is none."
        )
    height = 3.9 if is_screen else compute_figure_height(len(analysis.fitted_blocks))
    panels.append(Panel(partial(screen_plots.draw_ranking, analysis), caption, HALF, height))
    title = "The whole screen" if is_screen else "Side by side"
    return Section(summary.title if summary else title, "", panels, summary)


def _build_browser_sections(analysis: AnalysisData) -> list[Section]:
    summary, measure_names = analysis.summary, list_measures(analysis)[0].columns
    names = ["block", *summary.filter(regex=r"^drug\d+$"), "sample", *measure_names, "verdict"]
    fallback = summary[names].replace("", None).dropna(axis=1, how="all").head(50)
    browser = Browser(partial(serialize_screen, analysis), Table(fallback, visible_rows=50))
    text = "Choose a row, by mouse or by the arrows and Enter, to see its maps and curves."
    tables = [Table(analysis.parameters, visible_rows=15)] if analysis.defines.parameters else []
    return [Section("Block by block", text, [browser]), Section("Parameters", "", tables)]


def _build_pool_sections(analysis: AnalysisData) -> list[Section]:
    pools, items = analysis.repeated_pools, list[Panel | Table]()
    if analysis.defines.surface and len(pools) > 1:
        caption = f"The highest pooled values, with {analysis.interval_label}s."
        items.append(
            Panel(partial(repeats_plots.draw_pooled_ranking, analysis), caption, HALF, 3.9)
        )
        caption = "A repeat would lie on the diagonal if it agreed exactly."
        items.append(Panel(partial(repeats_plots.draw_agreement, analysis), caption, HALF, 3.9))
    if len(pools) and len(analysis.pooled) > 1:
        notes = analysis.pooled.loc[analysis.pooled["notes"] != "", ["pool", "notes"]]
        frames = {"Pooled parameters": analysis.pooled_parameters, "Notes on pooling": notes}
        items += [
            Table(frame, name, collapsed=True) for name, frame in frames.items() if len(frame)
        ]
    sections = [Section("Pooled over experiments", "", items)]
    if analysis.defines.surface and len(pools):
        # Map the strongest pools, hits first, and the one whose experiments disagree most.
        pools = pools[pools["experiments"] > 1]
        ranked = pools.sort_values(["hit", "synergy"], key=abs, ascending=False, kind="stable")
        discordant = pools[pools["disagree"]].nlargest(1, "between_sd")
        mapped = pd.concat([ranked.head(MAX_MAPPED_POOLS), discordant]).drop_duplicates("pool")
        sections += [_build_pool_maps(analysis, row) for _, row in mapped.iterrows()]
    return sections


def _build_pool_maps(analysis: AnalysisData, row: Row) -> Section:
    block_names = analysis.select_pool_blocks(row["pool"])["block"]
    draw_map = partial(repeats_plots.draw_pooled_map, analysis, pool=row["pool"])
    draw_intervals = partial(repeats_plots.draw_experiments, analysis, pool=row["pool"])
    caption = "An experiment's interval describes that experiment; the pooled one, all like them."
    panels = [
        Panel(draw_map, "The mean over the experiments.", HALF, 3.3, has_colorbar=True),
        Panel(draw_intervals, caption, HALF, max(3.3, compute_figure_height(len(block_names) + 1))),
    ]
    for name in block_names.head(MAX_MAPPED_EXPERIMENTS):
        panels.append(Panel(partial(draw_map, block=name), "", THIRD, has_colorbar=True))
    if len(analysis.pooled) == 1:
        return Section("The experiments side by side", "", panels)
    return Section(row["pool"], "", panels, summarize_pool(analysis, row))


def _build_contrast_sections(analysis: AnalysisData, summary: Summary | None) -> list[Section]:
    if analysis.contrasts.empty:
        return []
    pools, items = analysis.estimated_contrasts["pool"], list[Panel | Table]()
    height = compute_figure_height(min(len(pools), screen_plots.MAX_RANKED))
    intervals = f"{analysis.interval_label}s"
    for measure in CONTRAST_PREFIXES if len(pools) else ():
        caption = f"The largest differences in mean {measure}, either way, with {intervals}."
        draw = partial(repeats_plots.draw_contrast_ranking, analysis, measure=measure)
        items.append(Panel(draw, caption, HALF, height))
    for pool in pools.head(MAX_MAPPED_POOLS):
        for measure in CONTRAST_PREFIXES:
            caption = (
                f"{pool}: the difference in {measure}. Dots mark the called doses or, if there "
                "are none, those that survive false-discovery control."
            )
            draw = partial(repeats_plots.draw_contrast_map, analysis, pool=pool, measure=measure)
            items.append(Panel(draw, caption, HALF, 3.2, has_colorbar=True))
    missing = analysis.contrasts.loc[analysis.contrasts["difference"].isna(), ["pool", "notes"]]
    if len(missing):
        items.append(Table(missing, "Contrasts that could not be made", collapsed=True))
    return [Section(f"Contrasts against {analysis.options['against']}", "", items, summary)]


def _build_sample_sections(analysis: AnalysisData, summary: Summary | None) -> list[Section]:
    if summary is None:
        return []
    row_count, column_count = repeats_plots.pivot_samples(analysis)[0].shape
    pair_count = len(analysis.pair_summary)
    caption = "Each sample's mean is over its own doses."
    if (row_count, column_count) != (pair_count, analysis.pair_samples["sample"].nunique()):
        caption += (
            f" Shown are {row_count:,} of {pair_count:,} sets of drugs, those that depart most, "
            f"in {format_count(column_count, 'sample')}. All are in pair_samples.csv."
        )
    draw = partial(repeats_plots.draw_sample_heat_map, analysis)
    panel = Panel(draw, caption, FULL, compute_figure_height(row_count) + 0.7, has_colorbar=True)
    return [Section(summary.title, "", [panel], summary)]
