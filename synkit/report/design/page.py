"""The pages of a design and of a sample size."""

from collections.abc import Mapping, Sequence
from functools import partial

import attrs
import pandas as pd

from synkit.models.study import StudySpec
from synkit.report.design import plots
from synkit.report.design.data import DesignContext, DesignData, SizeData
from synkit.report.design.methods import describe_methods, describe_objective
from synkit.report.design.summary import (
    build_design_summary,
    build_size_summary,
    describe_earlier_runs,
)
from synkit.report.formatting import format_with_unit, truncate_text
from synkit.report.page import Page, Panel, Section
from synkit.report.plates.page import build_plate_sections
from synkit.report.plates.summary import describe_plate_methods, get_plate_settings
from synkit.report.summary import FULL, HALF, TWO_THIRDS, Summary, Table
from synkit.runtime import citations
from synkit.runtime.arrays import Floats
from synkit.runtime.wording import format_count

PROJECTIONS_TITLE = "The runs, two drugs at a time"
PROJECTIONS_CAPTION = "A dot's area is in proportion to the wells at those two doses."
FRACTION_OF_SPACE_CAPTION = (
    "The error of prediction, relative to that before any run, from the best-predicted "
    "combination to the worst. Lower and flatter is better."
)


def assemble_page(
    context: DesignContext,
    topic: str,
    summary: Summary,
    sections: Sequence[Section],
    methods: str,
    settings: Mapping[str, object],
) -> Page:
    """Build a page that also gives the model's notes and values, the seed and the input files."""
    model_settings = {
        key: f"{truncate_text(value, 400)} ({source})"
        for key, value, source in context.model_table.itertuples(index=False)
    }
    return Page(
        topic=topic,
        summary=attrs.evolve(summary, notes=[*summary.notes, *context.model_notes]),
        sections=sections,
        methods=methods,
        references=[citations.HUANG_FANG_TAN],
        settings={**settings, "seed": context.seed, **model_settings},
        input_files=context.input_files,
    )


def build_design_page(data: DesignData) -> Page:
    study = data.context.study
    draw = partial(plots.draw_fraction_of_space, {data.criterion: data.fraction_of_space})
    precision_panel = Panel(draw, FRACTION_OF_SPACE_CAPTION, TWO_THIRDS, 3.3)
    sections = [
        _build_runs_section(study, data.design, data.earlier_runs),
        Section("Precision", "", [precision_panel] if data.metrics["armse"] else []),
    ]
    algorithm = f"as the best of {format_count(data.start_count, 'start')} of an exchange search"
    if data.is_expected_improvement:
        algorithm = "one at a time, from a fit to their readings"
    replicates = format_count(study.replicates, "replicate")
    chosen = f"{format_count(data.run_count, 'run')} of {replicates} each"
    if data.is_budgeted:
        chosen = f"the doses of {format_count(data.run_count, 'well')}"
    if data.added_wells:
        algorithm += ", allowing for the single-drug and control wells"
    selection = (
        f"{chosen} were chosen {describe_objective(data.criterion)}{describe_earlier_runs(data)}, "
        f"{algorithm}."
    )
    methods = describe_methods(data.context, selection)
    settings = {"criterion": data.criterion, "starts": data.start_count}
    if data.plates:
        sections += build_plate_sections(data.plates)
        methods += f" {describe_plate_methods(data.plates)}"
        settings |= get_plate_settings(data.plates)
    summary = build_design_summary(data)
    page = assemble_page(data.context, "Design", summary, sections, methods, settings)
    # One drug has no projections to serve as the main figure.
    return page if len(study.drugs) > 1 else attrs.evolve(page, main_panels=[precision_panel])


def build_size_page(data: SizeData) -> Page:
    caption = (
        "Each mark is a design that was tried. Those far from a target were only roughly "
        "optimised, so the lines need not fall at every step."
    )
    panel = Panel(
        partial(plots.draw_size_search, data.trials, data.sizes), caption, TWO_THIRDS, 3.8
    )
    runs_section = _build_runs_section(data.context.study, data.design)
    if len(data.sizes) > 1:
        runs_section = attrs.evolve(runs_section, text="The first of the designs above.")
    selection = (
        f"runs were chosen {describe_objective(data.criterion)}, by an exchange search. The sample "
        "size is the smallest number of runs found to reach the target ARMSE, with two standard "
        "errors to spare where that was estimated."
    )
    return assemble_page(
        data.context,
        "Sample size",
        build_size_summary(data),
        [Section("Precision against runs", "", [panel]), runs_section],
        describe_methods(data.context, selection),
        {"criterion": data.criterion},
    )


def _build_runs_section(
    study: StudySpec, design: pd.DataFrame, earlier_runs: Floats | None = None
) -> Section:
    drug_count, caption = len(study.drugs), PROJECTIONS_CAPTION
    size = (HALF, 4.2) if drug_count < 4 else (TWO_THIRDS, 5.8) if drug_count < 7 else (FULL, 8.6)
    if drug_count > plots.MAX_PROJECTED_DRUGS:
        caption += f" The first {plots.MAX_PROJECTED_DRUGS} of {drug_count} drugs are shown."
    headings = {drug.name: format_with_unit(drug.name, drug.unit) for drug in study.drugs}
    frame = design.rename(columns=headings)
    table = Table(frame, "The runs, as in design.csv", visible_rows=100, collapsed=True)
    panel = Panel(
        partial(plots.draw_runs, study, design, earlier_runs=earlier_runs), caption, *size
    )
    return Section(PROJECTIONS_TITLE, "", [panel, table] if drug_count > 1 else [table])
