"""A monotone spline: the nonparametric margin that Kong & Lee (2008) propose as an extension."""

import numpy as np

from synkit.models.link import Link
from synkit.plugin import Marginal
from synkit.runtime.arrays import Floats

BASIS_COUNT = 9
KNOT_SPACING = 1 / 6
"""The knot spacing on a scale where the highest dose tested is 1. The last basis functions lie
beyond that dose, so that the uncertainty includes the curve's unobserved continuation."""

_LOG_COEFFICIENT_NAMES = tuple(f"step{i}" for i in range(BASIS_COUNT))


def _evaluate_basis(position: Floats) -> Floats:
    """Evaluate quadratic I-splines, each rising from 0 to 1, shaped (BASIS_COUNT, positions)."""
    x = np.clip(position / KNOT_SPACING - np.arange(BASIS_COUNT)[:, None], -1, 1)
    basis = 0.5 + x - x * np.abs(x) / 2
    basis[0] = 2 * basis[0] - 1  # the first is centred on a dose of zero
    return np.asarray(basis)


class MonotoneSpline(Marginal):
    """A monotone spline in log dose, for curves of no standard shape. It cannot extrapolate."""

    name = "monotone-spline"
    parameters = ("baseline", "effect", "lowest", "highest", *_LOG_COEFFICIENT_NAMES)
    shared = ("baseline",)
    extrapolates = False

    def curve(self, dose: Floats, params: Floats) -> Floats:
        min_dose, max_dose = params[0, 2:4]  # fixed, so the same in every parameter set
        basis = _evaluate_basis(np.log1p(dose / min_dose) / np.log1p(max_dose / min_dose))
        coefficients = np.exp(params[:, 4:])
        normalizer = coefficients @ _evaluate_basis(np.ones(1))
        return np.asarray(params[:, :1] - params[:, 1:2] * (coefficients @ basis) / normalizer)

    def start(self, dose: Floats, response: Floats) -> Floats:
        return np.array([1.0, 1 - response[-1], dose[0], dose[-1], *np.zeros(BASIS_COUNT)])

    def prior(self, dose: Floats, response: Floats) -> Floats:
        mean = [1.0, 0.5, dose[0], dose[-1], *np.zeros(BASIS_COUNT - 2), -1.0, -2.0]
        return np.array([mean, [0.3, 0.5, 0.0, 0.0, *np.full(BASIS_COUNT, 1.5)]])

    def report(self, params: Floats, link: Link) -> dict[str, Floats]:
        return {
            "baseline": link.offset + link.gain * params[:, 0],
            "response_at_top_dose": link.offset + link.gain * (params[:, 0] - params[:, 1]),
        }
