"""Public plots of sensitivity results."""

from matplotlib.axes import Axes

from synkit.api.sensitivity.result import SensitivityResult
from synkit.report.sensitivity.plots import MAX_BARS, draw_indices, draw_pilot_fit, draw_totals
from synkit.runtime.errors import InputError


def indices(result: SensitivityResult, ax: Axes | None = None, *, most: int = MAX_BARS) -> Axes:
    """Plot the largest terms' sensitivity indices, as percentages of the variance.

    :param result: A result of `sensitivity_indices`.
    :param ax: The axes to draw on. By default, those of a new figure.
    :param most: The maximum number of terms to show.
    """
    return draw_indices(result.indices, ax, most)


def total_indices(
    result: SensitivityResult, ax: Axes | None = None, *, most: int = MAX_BARS
) -> Axes:
    """Plot each drug's total index, which includes all its interactions.

    :param result: A result of `sensitivity_indices`.
    :param ax: The axes to draw on. By default, those of a new figure.
    :param most: The maximum number of drugs to show.
    """
    return draw_totals(result.totals, ax, most)


def pilot_fit(result: SensitivityResult, ax: Axes | None = None) -> Axes:
    """Plot the pilot's wells against the calibrated network.

    :param result: A result of `sensitivity_indices`.
    :param ax: The axes to draw on. By default, those of a new figure.
    """
    if result.fit is None:
        raise InputError("The network was not calibrated: the study has no [pilot].")
    return draw_pilot_fit(result.fit.wells, ax)
