"""The page of one block."""

import itertools
from collections.abc import Callable
from functools import partial
from typing import Any

import attrs
import numpy as np
import pandas as pd

from synkit.plugin.chart import Checkerboard
from synkit.report.analysis import block_plots as plots
from synkit.report.analysis import methods, phrases
from synkit.report.analysis.block_data import BlockData
from synkit.report.analysis.block_summary import SCORE_LABELS, summarize_block
from synkit.report.figures import charts, method_charts
from synkit.report.formatting import format_number, format_signed
from synkit.report.page import Page, Panel, Section
from synkit.report.summary import HALF, THIRD, TWO_THIRDS, Summary, Table
from synkit.runtime.wording import format_list, pluralize

_SCORE_QUESTIONS = {
    "Loewe": "asks whether a mixture does more than a larger dose of either drug would",
    "Bliss": "asks whether it does more than two drugs that act independently would",
    "ZIP": "asks the same as Bliss, of fitted curves",
    "HSA": "asks only whether it beats the better drug alone",
}


def build_block_page(block: BlockData) -> Page:
    analysis, summary = block.analysis, _add_page_notes(block)
    sections, main_panels = _build_sections(block)
    has_parts = analysis.defines.surface and len(block.drugs) > 2
    return Page(
        topic="Combination analysis",
        summary=attrs.evolve(
            summary,
            title=summary.title if len(block.drugs) <= 4 else format_list(block.drugs, 3),
            notes=[*summary.notes, phrases.describe_scope(analysis)],
            glossary=methods.build_glossary(analysis),
        ),
        sections=sections,
        methods=methods.describe_block_methods(analysis) + f" {methods.PARTS}" * has_parts,
        references=methods.list_block_references(analysis),
        settings=methods.list_settings(analysis),
        input_files=analysis.input_files,
        main_panels=[Panel(item.draw, "") for item in main_panels if isinstance(item, Panel)],
    )


def build_chapter(block: BlockData) -> list[Section]:
    """Return a block's whole page as sections of the page of a few blocks."""
    title = block.wells.name
    if not phrases.has_descriptive_name(block.row):
        title = f"{phrases.format_subject(block.row)} (block {title})"
    sections = [attrs.evolve(section, is_subsection=True) for section in _build_sections(block)[0]]
    return [Section(title, "", [], _add_page_notes(block)), *sections]


def _add_page_notes(block: BlockData) -> Summary:
    """Return the block's summary, with the notes that explain the page's evidence."""
    summary = summarize_block(block)
    notes = [*summary.notes, _explain_opposite_scores(block)]
    if block.model is None:
        notes.append(
            "Smooth figures are omitted, and this page shows only the saved tables and wells. "
            + block.missing_model_reason
        )
    return attrs.evolve(summary, notes=list(filter(None, notes)))


def _explain_opposite_scores(block: BlockData) -> str:
    """Name and explain the scores whose sign is opposite to the verdict."""
    row = block.row
    sign = {"synergy": 1, "antagonism": -1}.get(row["verdict"], 0)
    if not (names := [name for name in _SCORE_QUESTIONS if sign * row[name.lower()] < 0]):
        return ""
    scores = format_list([f"{name} ({format_signed(row[name.lower()])})" for name in names])
    sentences = [f"{scores} {pluralize(len(names), 'points', 'point')} the other way."]
    if row.get("extent") == "local":
        sentences.append("A score is a mean over all combinations, and this finding is local.")
    compared = {*names, "Loewe"} | ({"Bliss"} if "ZIP" in names else set())
    questions = [f"{name} {text}" for name, text in _SCORE_QUESTIONS.items() if name in compared]
    if len(questions) > 1:
        sentences.append(f"The references differ by design: {'; '.join(questions)}.")
    return " ".join(sentences)


def _build_sections(block: BlockData) -> tuple[list[Section], list[Any]]:
    """Return the block's sections, and the items of its main figure."""
    method_section, single_drugs = _build_method_section(block), _build_single_drugs(block)
    if not block.analysis.defines.surface:
        sections = [
            method_section,
            single_drugs,
            Section("Other measures", "", [_build_score_table(block)]),
        ]
        return sections, list(method_section.items or single_drugs.items)
    pairs = (pair for pair in block.pairs if _has_two_drug_wells(block, pair))
    isolated_pairs = list(itertools.islice(pairs, 3))
    interaction = _build_interaction(block)
    sections = [interaction, method_section, *_build_pair_maps(block, isolated_pairs)]
    if block.analysis.transform is None:  # the remaining figures need the analysis scale
        sections += [single_drugs, Section("Other measures", "", [_build_score_table(block)])]
        return sections, list(interaction.items)
    surfaces = _build_surfaces(block, isolated_pairs[:1])
    sections += [surfaces, _build_slices(block), single_drugs, _build_checks(block)]
    items = [*single_drugs.items[:2], *surfaces.items[2:]]
    if len(block.drugs) > 2:
        items = list(single_drugs.items[:3])
    return sections, [*items, *interaction.items, _make_panel(block, plots.draw_dose_slice)]


def _make_panel(
    block: BlockData,
    draw: Callable[..., Any],
    caption: str = "",
    width: int = THIRD,
    **options: Any,
) -> Panel:
    has_colorbar = draw in (plots.draw_departure_map, plots.draw_surface)
    height = 3.9 if caption else 2.75
    return Panel(partial(draw, block, **options), caption, width, height, has_colorbar)


def _has_two_drug_wells(block: BlockData, pair: tuple[str, str]) -> bool:
    return bool((block.mask_slice(block.doses, None, pair) & block.combination_mask).any())


def _select_dose_levels(block: BlockData, drug: str) -> list[float]:
    """Return a low, a middle and the highest of the drug's positive doses in combinations."""
    doses = block.doses[block.combination_mask, block.get_drug_index(drug)]
    if not len(levels := np.unique(doses[doses > 0])):
        return []
    return sorted(set(np.quantile(levels, [0.15, 0.6, 1], method="nearest").tolist()))


def _build_interaction(block: BlockData) -> Section:
    title = "Where the drugs interact"
    caption = "Orange is more effect than the reference expects, and blue is less. " + (
        f"{methods.describe_outlines(block.analysis)} The strips below the lowest doses are faded."
        if block.model
        else "A dot marks each combination that was called synergistic or antagonistic."
    )
    if block.model and pd.notna(block.row.get("finding")) and not block.has_called_departure:
        caption += " Rings mark the finding: its mean departs, but none of its doses is called."
    if len(block.drugs) == 2:
        panels = [_make_panel(block, plots.draw_departure_map, caption, HALF)]
        if block.model:
            caption = (
                "An isobologram: each line joins the doses that give one effect. Where the fitted "
                "line bows below the additive one, less drug does as much. The shading is a "
                "pointwise interval."
            )
            panels.append(_make_panel(block, plots.draw_isobologram, caption, HALF))
        return Section(title, "", panels)
    peak = block.peak_doses
    pair = next(pair for pair in block.pairs if all(peak[drug] for drug in pair))
    caption = f"The plane through the largest departure. {caption}"
    plane = _make_panel(block, plots.draw_departure_map, caption, HALF, drugs=pair, at=peak)
    caption = (
        "A pair's part is its departure with the other drugs left out; the higher-order part is "
        "what no pair explains. Each is a mean over its doses"
    ) + (", with its interval." if block.model else ".")
    if len(block.pairs) > plots.MAX_PARTS:
        caption += f" Only the {plots.MAX_PARTS} largest pairs are shown."
    height = max(charts.compute_figure_height(min(len(block.pairs), plots.MAX_PARTS) + 1), 3.9)
    parts = Panel(partial(plots.draw_interaction_parts, block), caption, HALF, height)
    return Section(title, _interpret_parts(block), [plane, parts])


def _interpret_parts(block: BlockData) -> str:
    """State whether the intervals of the largest pair and the higher-order part exclude 0."""
    if block.model is None:
        return ""
    means = block.model.compute_part_means()
    is_significant = (means["lower"] > 0) | (means["upper"] < 0)
    pair_names, pair = ["*".join(pair) for pair in block.pairs], " + ".join(block.pairs[0])
    text = f"No pair clearly leads: the largest is {pair}."
    if is_significant[pair_names[0]]:
        text = f"{pair} drives the interaction."
    subject = "The triple adds" if len(block.drugs) == 3 else "Three or more drugs at once add"
    for name in means.index.drop(pair_names):
        direction = "synergy" if block.part_means[name] > 0 else "antagonism"
        text += f" {subject} {direction if is_significant[name] else 'nothing clear'}"
        text += " beyond the pairs."
    return text


def _build_method_section(block: BlockData) -> Section:
    panels = []
    for chart in block.model.get_charts() if block.model else ():
        is_board = isinstance(chart, Checkerboard)
        draw = partial(method_charts.draw_chart, chart=chart)
        width, height = (TWO_THIRDS, 4.6) if is_board else (HALF, 3.9)
        panels.append(Panel(draw, chart.caption, width, height, is_board))
    return Section("The method's figures", "", panels)


def _build_pair_maps(block: BlockData, isolated_pairs: list[tuple[str, str]]) -> list[Section]:
    if len(block.drugs) == 2:
        return []
    make_map, panels = partial(_make_panel, block, plots.draw_departure_map), []
    if len(block.drugs) == 3:
        (third,) = set(block.drugs) - set(block.pairs[0])
        panels = [make_map(at={third: dose}) for dose in _select_dose_levels(block, third)]
    text = "Of the pairs that were tested with no other drug, those that depart most."
    return [
        Section("As the third drug is added", "", panels),
        Section("Pairs on their own", text, [make_map(drugs=pair) for pair in isolated_pairs]),
    ]


def _build_surfaces(block: BlockData, pairs: list[tuple[str, str]]) -> Section:
    text = (
        "The mean readings, what the single drugs predict if they do not interact, and the fit. "
        "Darker is more effect."
    ) + (" The other drugs are left out." if len(block.drugs) > 2 else "")
    panels = [
        _make_panel(block, plots.draw_surface, kind=kind, drugs=pair)
        for pair in pairs
        for kind in ("observed", "additive", "fitted")
    ]
    return Section("Response surfaces", text, panels)


def _build_slices(block: BlockData) -> Section:
    if len(block.drugs) > 2:
        peak, drugs = block.peak_doses, dict.fromkeys(itertools.chain(*block.pairs))
        slices = [(drug, peak) for drug in sorted(drugs, key=lambda drug: not peak[drug])[:3]]
    else:
        first, second = block.drugs
        slices = [(first, {second: dose}) for dose in _select_dose_levels(block, second)]
    text = "Along one drug's dose, with the rest held fixed. Dots are wells."
    if block.analysis.defines.band:
        text += " The interval holds at each dose, and the paler band for all tested doses at once."
    width = THIRD if len(slices) == 3 else HALF
    panels = [
        _make_panel(block, plots.draw_dose_slice, "", width, drug=drug, at=at, show=show)
        for show in ("response", "synergy")
        for drug, at in slices
    ]
    return Section("Slices", text, panels)


def _build_single_drugs(block: BlockData) -> Section:
    analysis, width = block.analysis, THIRD if len(block.drugs) > 2 else HALF
    curves = block.select_rows(analysis.curves).dropna(subset="estimate")
    cells = phrases.format_estimates(curves, ["estimate", "lower", "upper"], format_number)
    frame = curves.assign(cell=cells).pivot(index="drug", columns="parameter", values="cell")
    frame = frame.reindex(index=list(block.drugs), columns=curves["parameter"].unique())
    frame = frame.rename(columns={"ec50": "EC50", "ic50": "IC50"})
    table = Table(
        frame.rename(columns=lambda name: name.replace("_", " ")).reset_index(),
        f"Estimates with {analysis.interval_label}s. The EC50 gives half of a drug's own full "
        "effect. The IC50 gives 50 points, and is listed only if the doses reach it.",
    )
    text = "Dots are wells."
    if block.model:
        purpose = "additive surface" if analysis.defines.surface else "usual scores"
        text += (
            f" The line is the curve behind the {purpose}, and the shading is what the "
            "single-drug wells alone allow."
        )
    make_curve = partial(_make_panel, block, plots.draw_single_drug_curve, "", width)
    return Section("Single drugs", text, [*(make_curve(drug=name) for name in block.drugs), table])


def _build_checks(block: BlockData) -> Section:
    make_residuals = partial(_make_panel, block, plots.draw_residuals)
    x_names = ["observed"] if len(block.drugs) > 2 else [*block.drugs, "observed"]
    panels = [make_residuals(model="additive", against=name) for name in x_names]
    panels += [make_residuals(), _make_panel(block, plots.draw_residual_quantiles)]
    text = (
        "A pattern in the wells' distance from the additive surface is interaction. What the fit "
        "leaves should show none."
    )
    return Section("Checks", text, [*panels, _build_score_table(block)])


def _build_score_table(block: BlockData) -> Table:
    names = [name for name in SCORE_LABELS if pd.notna(block.row[name])]
    suffixes = ["", "_lower", "_upper"]
    values = [[block.row.get(name + suffix) for suffix in suffixes] for name in names]
    cells = phrases.format_estimates(pd.DataFrame(values, columns=suffixes), suffixes)
    return Table(
        pd.DataFrame({"Score": [SCORE_LABELS[name] for name in names], "Points": cells}),
        "Mean excess over each of the field's usual references: independent action (Bliss, and "
        "ZIP on fitted curves), the better drug alone (HSA) and dose equivalence (Loewe). CSS "
        "measures sensitivity, not synergy.",
        THIRD,
    )
