"""The two classes of curve in Kong & Lee (2008): straight lines after a transform."""

from typing import ClassVar

import attrs
import numpy as np

from synkit.builtin.marginals.hill import compute_log_doses
from synkit.models.link import Link, Transform
from synkit.plugin import Marginal
from synkit.runtime.arrays import Floats

MIN_SLOPE = 1e-6
"""The minimum of −slope: a line in log dose has a Loewe surface only if it decreases.
A line that does not is fitted with this slope, as nearly constant."""


@attrs.frozen
class _Line(Marginal):
    parameters: ClassVar[tuple[str, ...]] = ("intercept", "slope")

    transform: Transform = "logit"

    def link(self) -> Transform:
        return self.transform

    def report(self, params: Floats, link: Link) -> dict[str, Floats]:
        intercept, slope = params.T
        return {"intercept": link.offset + link.gain * intercept, "slope": link.gain * slope}


class Linear(_Line):
    """g(E) = β₀ + β dose, with one intercept for all drugs: equation 3 of Kong & Lee (2008)."""

    name = "linear"
    shared = ("intercept",)

    def curve(self, dose: Floats, params: Floats) -> Floats:
        return params[:, :1] + params[:, 1:] * dose

    def start(self, dose: Floats, response: Floats) -> Floats:
        slope, intercept = np.polyfit(dose / dose[-1], response, 1)
        return np.array([intercept, slope / dose[-1]])

    def prior(self, dose: Floats, response: Floats) -> Floats:
        return np.array([self.start(dose, response), [3.0, 5.0 / dose[-1]]])

    def exact_fit(self, doses: Floats, counts: Floats, responses: Floats) -> Floats:
        weights, max_doses = np.sqrt(counts), doses.max(axis=0)
        design = np.column_stack([np.ones(len(doses)), doses / max_doses])
        beta = (responses * weights) @ np.linalg.pinv(design * weights[:, None]).T
        return np.stack(np.broadcast_arrays(beta[:, :1], beta[:, 1:] / max_doses), axis=2)

    def loewe(self, doses: Floats, params: Floats) -> Floats:
        """Evaluate g(E) = β₀ + Σ βᵢ doseᵢ: equation 4 of Kong & Lee (2008)."""
        return params[:, :1, 0] + params[:, :, 1] @ doses.T


class LogLinear(_Line):
    """g(E) = β₀ + β₁ log dose: equation 6 of Kong & Lee (2008)."""

    name = "log-linear"

    def curve(self, dose: Floats, params: Floats) -> Floats:
        return params[:, :1] + np.minimum(params[:, 1:], -MIN_SLOPE) * compute_log_doses(dose)

    def start(self, dose: Floats, response: Floats) -> Floats:
        return np.asarray(self.exact_fit(dose[:, None], np.ones(len(dose)), response[None])[0, 0])

    def prior(self, dose: Floats, response: Floats) -> Floats:
        # The intercept lies at a dose of 1, which may be far from those tested.
        max_abs_log_dose = np.abs(np.log(dose)).max()
        return np.array([self.start(dose, response), [10.0 + 3.0 * max_abs_log_dose, 3.0]])

    def exact_fit(self, doses: Floats, counts: Floats, responses: Floats) -> Floats:
        params = np.empty((len(responses), doses.shape[1], 2))
        for drug, dose in enumerate(doses.T):
            is_dosed = dose > 0
            x, y = np.log(dose[is_dosed]), responses[:, is_dosed]
            weights = counts[is_dosed] / counts[is_dosed].sum()
            centered = x - weights @ x
            slope = np.minimum(y @ (weights * centered) / (weights @ centered**2), -MIN_SLOPE)
            params[:, drug] = np.column_stack([y @ weights - slope * (weights @ x), slope])
        return params

    def inverse(self, response: Floats, params: Floats) -> Floats:
        return np.exp((response - params[:, :1]) / np.minimum(params[:, 1:], -MIN_SLOPE))

    def loewe(self, doses: Floats, params: Floats) -> Floats:
        """Solve log Σ dᵢ / Dᵢ(y) = 0, convex in y, by Newton's method from the strongest drug."""
        surface, is_dosed = np.full((len(params), len(doses)), np.inf), doses.any(axis=1)
        intercept, slope = np.ascontiguousarray(params.T)[:, :, None]
        rate = 1 / np.maximum(-slope, MIN_SLOPE)
        log_doses = compute_log_doses(np.ascontiguousarray(doses[is_dosed].T))
        monotherapy = intercept - log_doses[..., None] / rate
        y = monotherapy.min(axis=0)
        for _ in range(100):
            terms = np.exp((y - monotherapy) * rate)
            total = terms.sum(axis=0)
            log_sum = np.log(total)
            y -= log_sum * total / (terms * rate).sum(axis=0)
            if log_sum.max(initial=0) < 1e-4:  # the step just taken has squared this error
                break
        surface[:, is_dosed] = y.T
        return surface
