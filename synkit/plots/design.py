"""The public plots of designs, sample sizes, comparisons and plates."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from synkit.api.comparison.result import ComparisonResult
from synkit.api.design.build import DesignResult
from synkit.api.design.size import SizeResult
from synkit.api.plates.lay_out import PlatesResult, build_plates_data
from synkit.report.comparison import plots as comparison_plots
from synkit.report.design import plots as design_plots
from synkit.report.figures import canvas
from synkit.report.plates.page import draw_plate
from synkit.runtime.errors import InputError


def projections(
    result: DesignResult | SizeResult | ComparisonResult,
    ax: Axes | None = None,
    *,
    drugs: Sequence[str] | None = None,
    row: int = 0,
) -> Axes:
    """Plot the runs two drugs at a time, as in Figures 2 and 3 of Huang, Fang & Tan (2018).

    :param result: A design, a sample size or a comparison.
    :param ax: The Axes to draw on, by default those of a new figure.
    :param drugs: The drugs to show, by default the first ten.
    :param row: In a comparison, the design's row of the table.
    """
    if isinstance(result, ComparisonResult):
        if row not in result.designs:
            raise InputError(f"`row` must be from 0 to {len(result.designs) - 1}, got {row!r}.")
        return design_plots.draw_runs(result.study, result.designs[row], ax, drugs)
    earlier_runs = None
    if isinstance(result, DesignResult):
        earlier_runs = result.problem.done[: len(result.done)]  # plates' added wells follow these
    return design_plots.draw_runs(result.study, result.design, ax, drugs, earlier_runs)


def fraction_of_space(
    result: DesignResult | ComparisonResult, ax: Axes | None = None, *, runs: int | None = None
) -> Axes:
    """Plot the fraction of candidates predicted to within each error. Lower and flatter is better.

    :param result: A design or a comparison.
    :param ax: The Axes to draw on, by default those of a new figure.
    :param runs: In a comparison, the size to show, by default the largest.
    """
    ax = canvas.ensure_axes(ax)
    if isinstance(result, DesignResult):
        design_plots.draw_fraction_of_space({result.criterion: result.fraction_of_space}, ax)
    else:
        comparison_plots.draw_fraction_of_space(result._build_report_data(), ax, runs)
    return ax


def precision_by_runs(result: SizeResult | ComparisonResult, ax: Axes | None = None) -> Axes:
    """Plot ARMSE against the number of runs, as in Figure 1 of Huang, Fang & Tan (2018).

    :param result: A sample size, or a comparison. A comparison shows the measure that ranks
        it, against wells or, at a single size, as bars.
    :param ax: The Axes to draw on, by default those of a new figure.
    """
    ax = canvas.ensure_axes(ax)
    if isinstance(result, SizeResult):
        design_plots.draw_size_search(result.trials, result.sizes, ax)
    else:
        comparison_plots.draw_precision(result._build_report_data(), result.measure, ax)
    return ax


def plate_map(
    result: PlatesResult | DesignResult, ax: Axes | None = None, *, plate: int | None = None
) -> Axes:
    """Plot the role of each well of a plate.

    :param result: A layout, or a design that was built with `plate_size`.
    :param ax: The Axes to draw on, by default those of a new figure.
    :param plate: The plate's number, by default the first.
    """
    layout = result if isinstance(result, PlatesResult) else result.plates
    if layout is None:
        raise InputError("This design has no plates. Build it with `plate_size` 96, 384 or 1536.")
    data = build_plates_data(layout)
    numbers = data.plate_numbers
    if plate is not None and plate not in numbers:
        raise InputError(f"`plate` must be from {min(numbers)} to {max(numbers)}, got {plate!r}.")
    return draw_plate(data, plate or min(numbers), canvas.ensure_axes(ax, (6.5, 4.8)))
