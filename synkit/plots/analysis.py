"""Public plots of analysis results.

If today's fit does not reproduce a saved analysis, they show its saved values at the tested doses.
"""

from collections.abc import Sequence

from matplotlib.axes import Axes

from synkit.api.analysis.result import AnalysisResult, BlockName
from synkit.models.validators import make_choice_validator
from synkit.report.analysis import block_plots, repeats_plots, screen_plots
from synkit.report.analysis.block_data import FixedDoses
from synkit.report.analysis.block_plots import MAX_PARTS
from synkit.report.analysis.repeats_plots import MAX_HEAT_MAP_ROWS
from synkit.report.analysis.screen_plots import MAX_RANKED
from synkit.report.figures.canvas import ensure_axes

_check_measure = make_choice_validator("synergy", "effect")


def departure_map(
    result: AnalysisResult,
    ax: Axes | None = None,
    *,
    block: BlockName = None,
    drugs: Sequence[str] | None = None,
    at: FixedDoses = None,
) -> Axes:
    """Map the fitted synergy and outline the called doses: Figure 1H of Kong & Lee (2008).

    :param result: An analysis.
    :param ax: The Axes to draw on. By default, a new figure's.
    :param block: The block's name, if there are several.
    :param drugs: The two drugs on the axes. By default, the pair that departs most.
    :param at: The doses of the other drugs, by name. An omitted drug is at 0.
    """
    return block_plots.draw_departure_map(result._get_block_data(block), ensure_axes(ax), drugs, at)


def surface(
    result: AnalysisResult,
    ax: Axes | None = None,
    *,
    kind: str = "fitted",
    block: BlockName = None,
    drugs: Sequence[str] | None = None,
    at: FixedDoses = None,
) -> Axes:
    """Map the response over two drugs' doses: Figure 1M, E and I of Kong & Lee (2008).

    :param result: An analysis.
    :param ax: The Axes to draw on. By default, a new figure's.
    :param kind: "observed", "additive" or "fitted".
    :param block: The block's name, if there are several.
    :param drugs: The two drugs on the axes. By default, the pair that departs most.
    :param at: The doses of the other drugs, by name. An omitted drug is at 0.
    """
    kind = make_choice_validator("observed", "additive", "fitted")(kind, "`kind`")
    return block_plots.draw_surface(result._get_block_data(block), ensure_axes(ax), kind, drugs, at)


def isobologram(
    result: AnalysisResult,
    ax: Axes | None = None,
    *,
    effect: float | None = None,
    block: BlockName = None,
    drugs: Sequence[str] | None = None,
    at: FixedDoses = None,
) -> Axes:
    """Draw the additive and the fitted isobole: the doses that give one effect.

    :param result: An analysis.
    :param ax: The Axes to draw on. By default, a new figure's.
    :param effect: The effect in points. By default 50, or less if the drugs do not reach it.
    :param block: The block's name, if there are several.
    :param drugs: The two drugs on the axes. By default, the pair that departs most.
    :param at: The doses of the other drugs, by name. An omitted drug is at 0.
    """
    return block_plots.draw_isobologram(
        result._get_block_data(block), ensure_axes(ax), effect, drugs, at
    )


def single_drug_curve(
    result: AnalysisResult,
    ax: Axes | None = None,
    *,
    drug: str | None = None,
    block: BlockName = None,
) -> Axes:
    """Draw one drug's curve with its wells: Figure 1A and B of Kong & Lee (2008).

    The line is the curve that the analysis used. The interval is from single-drug wells alone.

    :param result: An analysis.
    :param ax: The Axes to draw on. By default, a new figure's.
    :param drug: The drug on the x axis. By default, the first.
    :param block: The block's name, if there are several.
    """
    return block_plots.draw_single_drug_curve(result._get_block_data(block), ensure_axes(ax), drug)


def dose_slice(
    result: AnalysisResult,
    ax: Axes | None = None,
    *,
    drug: str | None = None,
    at: FixedDoses = None,
    show: str = "synergy",
    block: BlockName = None,
) -> Axes:
    """Draw the fit along one drug's dose: Figure 2C of Kong & Lee (2008).

    :param result: An analysis.
    :param ax: The Axes to draw on. By default, a new figure's.
    :param drug: The drug on the x axis. By default, the first.
    :param at: The doses of the other drugs, by name. An omitted drug is at 0. By default, the
        doses of the largest departure.
    :param show: "synergy" or "response".
    :param block: The block's name, if there are several.
    """
    show = make_choice_validator("synergy", "response")(show, "`show`")
    return block_plots.draw_dose_slice(
        result._get_block_data(block), ensure_axes(ax), drug, at, show
    )


def residuals(
    result: AnalysisResult,
    ax: Axes | None = None,
    *,
    model: str = "fitted",
    against: str = "observed",
    block: BlockName = None,
) -> Axes:
    """Draw each well's residual: Figure 1C, D, F and G of Kong & Lee (2008).

    :param result: An analysis.
    :param ax: The Axes to draw on. By default, a new figure's.
    :param model: "additive" or "fitted".
    :param against: The x axis: "observed", "fitted" or a drug's name.
    :param block: The block's name, if there are several.
    """
    model = make_choice_validator("additive", "fitted")(model, "`model`")
    return block_plots.draw_residuals(
        result._get_block_data(block), ensure_axes(ax), model, against
    )


def residual_quantiles(
    result: AnalysisResult, ax: Axes | None = None, *, block: BlockName = None
) -> Axes:
    """Draw a normal quantile plot of the fit's residuals.

    :param result: An analysis.
    :param ax: The Axes to draw on. By default, a new figure's.
    :param block: The block's name, if there are several.
    """
    return block_plots.draw_residual_quantiles(result._get_block_data(block), ensure_axes(ax))


def interaction_parts(
    result: AnalysisResult,
    ax: Axes | None = None,
    *,
    most: int = MAX_PARTS,
    block: BlockName = None,
) -> Axes:
    """Draw the largest pairwise parts and the higher-order part, as means with intervals.

    :param result: An analysis.
    :param ax: The Axes to draw on. By default, a new figure's.
    :param most: The maximum number of pairs.
    :param block: The block's name, if there are several.
    """
    return block_plots.draw_interaction_parts(result._get_block_data(block), ax, most)


def method_chart(
    result: AnalysisResult,
    ax: Axes | None = None,
    *,
    name: str | None = None,
    block: BlockName = None,
) -> Axes:
    """Draw one of the method's own figures, such as the Fa–CI plot or the checkerboard.

    :param result: An analysis.
    :param ax: The Axes to draw on. By default, a new figure's.
    :param name: The figure's name. By default, the method's first.
    :param block: The block's name, if there are several.
    """
    return block_plots.draw_method_chart(result._get_block_data(block), ensure_axes(ax), name)


def volcano(result: AnalysisResult, ax: Axes | None = None) -> Axes:
    """Draw each block's mean synergy against −log₁₀ p, with the hits in colour.

    :param result: An analysis.
    :param ax: The Axes to draw on. By default, a new figure's.
    """
    return screen_plots.draw_volcano(result._data, ensure_axes(ax))


def ranking(result: AnalysisResult, ax: Axes | None = None, *, most: int = MAX_RANKED) -> Axes:
    """Draw the most synergistic blocks, by mean synergy or the method's index, with intervals.

    :param result: An analysis.
    :param ax: The Axes to draw on. By default, a new figure's.
    :param most: The maximum number of rows.
    """
    return screen_plots.draw_ranking(result._data, ax, most)


def pooled_ranking(
    result: AnalysisResult, ax: Axes | None = None, *, most: int = MAX_RANKED
) -> Axes:
    """Draw the highest pooled synergies with their intervals, and the experiments behind each.

    :param result: An analysis with repeats.
    :param ax: The Axes to draw on. By default, a new figure's.
    :param most: The maximum number of rows.
    """
    return repeats_plots.draw_pooled_ranking(result._data, ax, most)


def experiments(result: AnalysisResult, ax: Axes | None = None, *, pool: str | None = None) -> Axes:
    """Draw each experiment's mean synergy over the pooled doses, and the pooled mean.

    :param result: An analysis with repeats.
    :param ax: The Axes to draw on. By default, a new figure's.
    :param pool: The `pool` of a row of `pooled`, if there are several.
    """
    return repeats_plots.draw_experiments(result._data, ax, pool)


def agreement(result: AnalysisResult, ax: Axes | None = None) -> Axes:
    """Draw the mean synergy of each pool's first experiment against that of its repeats.

    :param result: An analysis with repeats.
    :param ax: The Axes to draw on. By default, a new figure's.
    """
    return repeats_plots.draw_agreement(result._data, ensure_axes(ax))


def pooled_map(
    result: AnalysisResult,
    ax: Axes | None = None,
    *,
    pool: str | None = None,
    block: BlockName = None,
    drugs: Sequence[str] | None = None,
    at: FixedDoses = None,
) -> Axes:
    """Map the pooled synergy at each combination, with dots on the calls, or else the finding.

    :param result: An analysis with repeats.
    :param ax: The Axes to draw on. By default, a new figure's.
    :param pool: The `pool` of a row of `pooled`, if there are several.
    :param block: One of the pool's blocks, to draw instead on the same colour scale.
    :param drugs: The two drugs on the axes. By default, the first two dosed at the peak.
    :param at: The doses of the other drugs, by name. By default, those at the peak.
    """
    return repeats_plots.draw_pooled_map(result._data, ensure_axes(ax), pool, block, drugs, at)


def contrast_map(
    result: AnalysisResult,
    ax: Axes | None = None,
    *,
    pool: str | None = None,
    measure: str = "synergy",
    drugs: Sequence[str] | None = None,
    at: FixedDoses = None,
) -> Axes:
    """Map the difference between two samples at each dose, with dots on the calls, or else hits.

    :param result: An analysis made with `against`.
    :param ax: The Axes to draw on. By default, a new figure's.
    :param pool: The `pool` of a row of `contrasts`, if there are several.
    :param measure: "synergy" or "effect".
    :param drugs: The two drugs on the axes. By default, the first two dosed at the peak.
    :param at: The doses of the other drugs, by name. By default, those at the peak.
    """
    measure = _check_measure(measure, "`measure`")
    return repeats_plots.draw_contrast_map(result._data, ensure_axes(ax), pool, measure, drugs, at)


def contrast_ranking(
    result: AnalysisResult,
    ax: Axes | None = None,
    *,
    measure: str = "synergy",
    most: int = MAX_RANKED,
) -> Axes:
    """Draw the largest absolute differences from the `against` sample, with their intervals.

    :param result: An analysis made with `against`.
    :param ax: The Axes to draw on. By default, a new figure's.
    :param measure: "synergy" or "effect".
    :param most: The maximum number of rows.
    """
    measure = _check_measure(measure, "`measure`")
    return repeats_plots.draw_contrast_ranking(result._data, ax, measure, most)


def sample_heat_map(
    result: AnalysisResult, ax: Axes | None = None, *, most: int = MAX_HEAT_MAP_ROWS
) -> Axes:
    """Map the mean synergy of each set of drugs in each sample, with a dot on each hit.

    :param result: An analysis in which some drugs were tested in several samples.
    :param ax: The Axes to draw on. By default, a new figure's.
    :param most: The maximum number of sets of drugs: those that depart most in any one sample.
    """
    return repeats_plots.draw_sample_heat_map(result._data, ax, most)
