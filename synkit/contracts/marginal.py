"""The contract for single-drug curves."""

from abc import abstractmethod
from typing import ClassVar

import attrs
import numpy as np

from synkit.contracts.base import Plugin
from synkit.models.link import Link, Transform
from synkit.runtime.arrays import Floats

LOG_DOSE_LIMIT = 100.0
"""The bound on the absolute log dose within which `Marginal.inverse` searches."""

SCAN_STEP = 0.05
"""The grid step, in log dose, for a non-monotone curve. A narrower dip may be missed."""


@attrs.frozen
class Estimate:
    """A quantity of one drug's curve, with its confidence interval: a row of ``curves.csv``."""

    drug: str
    parameter: str
    estimate: float
    lower: float = np.nan
    upper: float = np.nan


class Marginal(Plugin):
    """A family of dose-response curves. Only `parameters`, `curve` and `start` are required.

    Doses are in the user's units. Responses are the fraction unaffected (1 for no effect, 0 for
    full effect) in either direction of the readout, passed through the transform of `link`.
    Parameters are unconstrained, so fit the logarithm of one that must be positive.
    Invariant: the fitted curve does not depend on the dose unit, and any closed form of `inverse`,
    `exact_fit` or `loewe` equals the numerical solution.
    """

    kind: ClassVar[str] = "marginal"

    parameters: ClassVar[tuple[str, ...]]

    shared: ClassVar[tuple[str, ...]] = ()
    """The parameters that all the drugs of a block have in common, such as the baseline."""

    extrapolates: ClassVar[bool] = True
    """Whether the curve's form is valid for effects beyond those observed."""

    monotone: ClassVar[bool] = True
    """Whether the curve is monotone for all parameters. If not, some references reject it."""

    @abstractmethod
    def curve(self, dose: Floats, params: Floats) -> Floats:
        """Evaluate the response of each parameter set at each dose, shaped (fits, doses).

        :param dose: One drug's doses, which may include zero, shaped (doses,).
        :param params: A batch of parameter sets, shaped (fits, parameters).
        """

    @abstractmethod
    def start(self, dose: Floats, response: Floats) -> Floats:
        """Estimate finite initial values for the fit, shaped (parameters,).

        :param dose: One drug's positive doses, in increasing order.
        :param response: Its mean response at each dose.
        """

    def link(self) -> Transform:
        """Return the transform from the fraction unaffected to the scale of `curve`."""
        return "identity"

    def prior(self, dose: Floats, response: Floats) -> Floats:
        """Return the means (row 0) and SDs (row 1) of weak normal priors, shaped (2, parameters).

        :param dose: One drug's positive doses, in increasing order.
        :param response: Its mean response at each dose.
        :return: By default, `start` with SDs of 2. An SD of 0 fixes a parameter at its mean.
        """
        start = self.start(dose, response)
        return np.array([start, np.full(len(start), 2.0)])

    def report(self, params: Floats, link: Link) -> dict[str, Floats]:
        """Compute the quantities to list in ``curves.csv``, each shaped (fits,).

        One named ``log_x`` is listed as ``x``, with an interval computed on the log scale.

        :param params: A batch of parameter sets, shaped (fits, parameters).
        :param link: The map from the curve's scale to the readout's.
        """
        return dict(zip(self.parameters, params.T, strict=True))

    def inverse(self, response: Floats, params: Floats) -> Floats:
        """Find the lowest dose at which each curve is <= each response, shaped (fits, responses).

        It is 0 for a response reached without drug, and infinity for one that is never reached.
        The default solves numerically; override it with a closed form for speed.

        :param response: The targets on the curve's scale, shaped (fits, responses).
        :param params: A batch of parameter sets, shaped (fits, parameters).
        """
        # Bisection finds the start of a plateau, where SciPy's `find_root` may return any point
        # of it, and is several times faster on arrays this small.
        doses = np.empty(response.shape)
        for row, (target, fit_params) in enumerate(zip(response, params[:, None], strict=True)):
            low, high = _find_log_dose_bracket(self, target, fit_params)
            for _ in range(50):
                middle = (low + high) / 2
                with np.errstate(over="ignore"):
                    is_too_low = self.curve(np.exp(middle), fit_params)[0] > target
                low, high = np.where(is_too_low, middle, low), np.where(is_too_low, high, middle)
            limit_masks = [low == -LOG_DOSE_LIMIT, high == LOG_DOSE_LIMIT]
            doses[row] = np.select(limit_masks, [0, np.inf], np.exp(high))
        return doses

    def exact_fit(self, doses: Floats, counts: Floats, responses: Floats) -> Floats | None:
        """Solve least squares in closed form: (resamples, drugs, parameters). Optional, for speed.

        :param doses: Monotherapy doses, shaped (doses, drugs), with one positive entry per row.
        :param counts: The number of wells at each row, which is its weight.
        :param responses: The mean response at each row, shaped (resamples, doses).
        """
        return None

    def loewe(self, doses: Floats, params: Floats) -> Floats | None:
        """Compute the Loewe surface on the curve's scale: (fits, doses). Optional, for speed.

        :param doses: The dose combinations, shaped (doses, drugs).
        :param params: Every drug's parameters, shaped (fits, drugs, parameters).
        """
        return None


def _find_log_dose_bracket(
    marginal: Marginal, target: Floats, params: Floats
) -> tuple[Floats, Floats]:
    """Return the log doses on either side of the curve's first descent to each `target`."""
    if marginal.monotone:
        return np.full(len(target), -LOG_DOSE_LIMIT), np.full(len(target), LOG_DOSE_LIMIT)
    grid = np.linspace(-LOG_DOSE_LIMIT, LOG_DOSE_LIMIT, round(2 * LOG_DOSE_LIMIT / SCAN_STEP) + 1)
    with np.errstate(over="ignore"):
        running_minimum = np.fmin.accumulate(marginal.curve(np.exp(grid), params)[0])
    crossing_index = np.searchsorted(-running_minimum, -target).clip(1, len(grid) - 1)
    return grid[crossing_index - 1], grid[crossing_index]
