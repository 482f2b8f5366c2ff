"""Public plots of simulation results."""

from matplotlib.axes import Axes

from synkit.api.simulation.simulate import SimulationResult
from synkit.report.simulation import plots


def performance(result: SimulationResult, ax: Axes | None = None, *, measure: str = "rmse") -> Axes:
    """Plot one column of the summary, with a bar for each scenario and analysis.

    :param result: A simulation study.
    :param ax: The Axes to draw on. By default, a new figure's.
    :param measure: The column of the summary.
    """
    return plots.draw_performance(result.summary, measure, ax)


def truth_map(result: SimulationResult, ax: Axes | None = None, *, row: int = 0) -> Axes:
    """Plot the true synergy for one `row` of the summary: Figure 2A of Kong & Lee (2008).

    :param result: A simulation study.
    :param ax: The Axes to draw on. By default, a new figure's.
    :param row: The row of the summary.
    """
    return plots.draw_truth_map(plots.select_points(result.summary, result.points, row), ax)


def truth_slice(
    result: SimulationResult, ax: Axes | None = None, *, row: int = 0, dose: float | None = None
) -> Axes:
    """Plot the estimates and the truth along the first drug: Kong & Lee's Figure 2B.

    :param result: A simulation study.
    :param ax: The Axes to draw on. By default, a new figure's.
    :param row: The row of the summary.
    :param dose: The second drug's dose. The nearest tested dose is used, by default the highest.
    """
    return plots.draw_truth_slice(plots.select_points(result.summary, result.points, row), dose, ax)
