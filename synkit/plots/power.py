"""Public plots of power results."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from synkit.api.power.result import PowerResult
from synkit.report.figures.canvas import ensure_axes
from synkit.report.power import plots
from synkit.runtime.errors import InputError, format_suggestion


def power_by_wells(result: PowerResult, ax: Axes | None = None) -> Axes:
    """Plot the power of each evaluated layout against its wells, with one standard error.

    :param result: A plan from `plan_power`.
    :param ax: The Axes to draw on, by default those of a new figure.
    """
    return plots.draw_power_by_wells(result, ensure_axes(ax))


def power_layout(
    result: PowerResult, ax: Axes | None = None, *, drugs: Sequence[str] | None = None
) -> Axes:
    """Plot the chosen layout's well count at each pair of two drugs' doses.

    :param result: A plan from `plan_power`.
    :param ax: The Axes to draw on, by default those of a new figure.
    :param drugs: The two to show, by default the first two. Wells are summed over a third.
    """
    all_names = result.study.names
    names = list(all_names[:2] if drugs is None else drugs)
    if len(set(names)) != 2 or len(names) != 2:
        raise InputError(f"`drugs` must name two of the study's drugs, got {drugs!r}.")
    for name in set(names) - set(all_names):
        hint = format_suggestion(name, all_names)
        raise InputError(f"`drugs`: no drug is named '{name}'. {hint}")
    return plots.draw_layout(result, names, ensure_axes(ax))
