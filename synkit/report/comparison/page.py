"""The page of a comparison of designs."""

from functools import partial

import attrs
from matplotlib.axes import Axes

from synkit.report.comparison import plots, tables
from synkit.report.comparison.data import ComparisonData
from synkit.report.comparison.summary import build_comparison_summary
from synkit.report.design import page as design_page
from synkit.report.design.methods import describe_methods
from synkit.report.design.plots import draw_runs
from synkit.report.figures import canvas
from synkit.report.page import Page, Panel, Section
from synkit.report.summary import HALF
from synkit.runtime.wording import format_count

MAX_PROJECTED_DRUGS, MAX_PROJECTED_DESIGNS = 5, 8


def build_comparison_page(data: ComparisonData) -> Page:
    """Build the page, which shows the summary's table below the figures."""
    summary = build_comparison_summary(data)
    metric_tables = [*summary.tables, *tables.build_detail_tables(data)]
    sections = [
        _build_precision_section(data),
        Section(
            "Head to head",
            "The best value of each size is in bold, significant or not.",
            metric_tables,
        ),
        Section("Which differences exceed chance", "", tables.build_difference_tables(data)),
        _build_runs_section(data),
    ]
    sizes = ", ".join(map(str, data.ranking["wells"].unique()))
    return design_page.assemble_page(
        data.context,
        "Comparison of designs",
        attrs.evolve(summary, tables=()),
        sections,
        _describe_comparison_methods(data),
        {
            "criteria": ", ".join(data.criteria),
            "wells": sizes,
            "baseline": data.baseline,
            "seeds": data.seed_count,
        },
    )


def _build_precision_section(data: ComparisonData) -> Section:
    captions = {
        "overall_armse": "The squared error that the model expects, relative to no data.",
        "true_rmse": f"The error of predictions against {data.truth}.",
        "regret": "How much less effective the combination predicted best is than the true best.",
        "power": "How often the analysis gives the right verdict.",
    }
    figures = [(partial(plots.draw_precision, data, data.measure), captions[data.measure])]
    if data.main_ranking["p_value"].notna().any():
        caption = "Paired by seed. The intervals are not adjusted for the number of designs."
        figures.append((partial(plots.draw_baseline_tests, data), caption))
    if data.rounds is not None:
        figures.append((partial(plots.draw_rounds, data, data.rounds), "Regret after each round."))
    if data.measure != "overall_armse":
        figures.append(
            (partial(plots.draw_precision, data, "overall_armse"), captions["overall_armse"])
        )
    figures.append(
        (partial(plots.draw_fraction_of_space, data), design_page.FRACTION_OF_SPACE_CAPTION)
    )
    text = "With one seed there are no error bars, and chance was not tested."
    if data.seed_count > 1:
        text = f"Error bars and bands are 95% confidence intervals over {data.seed_count} seeds."
    return Section("Precision", text, [Panel(*figure, HALF, 4.1) for figure in figures])


def _build_runs_section(data: ComparisonData) -> Section:
    study, ranking = data.context.study, data.main_ranking
    drug_names = study.names[:MAX_PROJECTED_DRUGS]
    text = f"The designs of {format_count(ranking['wells'].iloc[0], 'well')}, in order of rank. "
    text += design_page.PROJECTIONS_CAPTION
    if len(study.names) > len(drug_names):
        text += f" The first {len(drug_names)} drugs are shown."

    def draw_design(row_index: int, ax: Axes) -> None:
        draw_runs(study, data.designs[row_index], ax, drug_names)
        canvas.set_labels(ax, title=ranking["name"][row_index])

    row_indices = ranking.index[: MAX_PROJECTED_DESIGNS if len(drug_names) > 1 else 0]
    panels = [Panel(partial(draw_design, index), "", HALF, 4.2) for index in row_indices]
    return Section(design_page.PROJECTIONS_TITLE, text, panels)


def _describe_comparison_methods(data: ComparisonData) -> str:
    text = describe_methods(
        data.context,
        "a design of each size was built by an exchange search under each criterion "
        f"({', '.join(data.criteria)}), and judged under this one model "
        "beside a random design, a Latin hypercube and scrambled Sobol points.",
    )
    if data.truth:
        text += (
            f" Each design was also run on {data.truth}, and its readings were fitted afresh, "
            "parameters included, by synkit's default predictor. All designs of a seed were tested "
            "on the same combinations."
        )
    if data.rounds is not None:
        text += (
            f" Designs were built in {format_count(data.rounds['round'].max(), 'round')}, and the "
            "criteria saw the fit to all earlier readings. A criterion that needs readings chose "
            "its first round by integrated variance."
        )
    if data.seed_count > 1:
        text += (
            f" All this was repeated at {data.seed_count} seeds. Each design was compared with "
            f"{data.baseline} at equal wells by a paired t-test at the 5% level, on log ratios for "
            "errors, with Holm's adjustment over those tests. A design is called best only if it "
            "is significantly better than every other."
        )
    return text
