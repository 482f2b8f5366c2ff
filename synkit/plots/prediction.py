"""Public plots of prediction results."""

from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes

from synkit.api.prediction.result import ResponseResult, build_report_data
from synkit.report.prediction import plots
from synkit.study.prediction_tables import drop_dose_columns


def best_combinations(result: ResponseResult, ax: Axes | None = None) -> Axes:
    """Plot the best predicted response with at most each number of drugs.

    :param result: A result of `fit_response`.
    :param ax: The axes to draw on. By default, those of a new figure.
    """
    return plots.draw_best_combinations(result.leaders, ax)


def predicted_surface(
    result: ResponseResult,
    ax: Axes | None = None,
    *,
    drugs: Sequence[str] | None = None,
    at: Mapping[str, float] | None = None,
) -> Axes:
    """Plot the response over two drugs' doses.

    :param result: A result of `fit_response`.
    :param ax: The axes to draw on. By default, those of a new figure.
    :param drugs: The two drugs. By default, those at the highest doses in the best combination.
    :param at: Doses of the other drugs, by name. An omitted drug is at its lowest dose. By default,
        all are at the best combination's doses.
    """
    return plots.draw_surface(build_report_data(result), ax, drugs, at)


def predicted_slice(
    result: ResponseResult,
    ax: Axes | None = None,
    *,
    drug: str | None = None,
    at: Mapping[str, float] | None = None,
) -> Axes:
    """Plot the response along one drug's dose.

    :param result: A result of `fit_response`.
    :param ax: The axes to draw on. By default, those of a new figure.
    :param drug: The drug. By default, the one at the highest dose in the best combination.
    :param at: Doses of the other drugs, by name. An omitted drug is at its lowest dose. By default,
        all are at the best combination's doses.
    """
    return plots.draw_slice(build_report_data(result), ax, drug, at)


def leave_one_out(result: ResponseResult, ax: Axes | None = None) -> Axes:
    """Plot each run's mean against its prediction from the other runs.

    :param result: A result of `fit_response`.
    :param ax: The axes to draw on. By default, those of a new figure.
    """
    return plots.draw_leave_one_out(drop_dose_columns(result.study, result.leave_one_out), ax)


def coefficients(
    result: ResponseResult, ax: Axes | None = None, *, most: int = plots.MAX_TERMS
) -> Axes:
    """Plot the largest coefficients of the regression terms, with their intervals.

    :param result: A result of `fit_response`.
    :param ax: The axes to draw on. By default, those of a new figure.
    :param most: The maximum number of terms to show.
    """
    return plots.draw_coefficients(result.coefficients, ax, most)
