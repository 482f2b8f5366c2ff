"""The Hill curve."""

import numpy as np

from synkit.compiled.hill_series import evaluate_hill_series
from synkit.compiled.loewe import solve_hill_loewe
from synkit.models.link import Link
from synkit.plugin import Marginal
from synkit.runtime.arrays import Floats, Ints

EFFECT_PRIOR_MEAN, BASELINE_PRIOR_SD = 0.7, 0.3
"""The prior mean of a drug's full effect, and the prior SD of the response without drug."""


def compute_log_ec50_prior_sd(min_log_dose: Floats, max_log_dose: Floats) -> Floats:
    """Return half the range of the log doses tested, but at least 2 (a factor of e²)."""
    return np.maximum(max_log_dose - min_log_dose, 4.0) / 2


def find_half_effect_index(effects: Floats) -> Ints:
    """Locate the EC50: the first index on the last axis with at least half the final effect."""
    final = effects[..., -1:]
    return np.asarray(((effects - final / 2) * final >= 0).argmax(axis=-1))


def compute_log_doses(doses: Floats) -> Floats:
    """Take the natural logarithm, with −inf for a dose of zero."""
    return np.log(doses, out=np.full(doses.shape, -np.inf), where=doses > 0)


class Hill(Marginal):
    """baseline − effect / (1 + (EC50 / dose)^slope), with one baseline for all drugs."""

    name = "hill"
    parameters = ("baseline", "effect", "log_ec50", "log_slope")
    shared = ("baseline",)

    def curve(self, dose: Floats, params: Floats) -> Floats:
        series_params = np.array(params, dtype=float)
        series_params[:, 1] = params[:, 0] - params[:, 1]  # the plateau replaces the effect
        responses = evaluate_hill_series(series_params[None], compute_log_doses(dose)[None])
        return np.asarray(responses[0])

    def start(self, dose: Floats, response: Floats) -> Floats:
        log_ec50 = np.log(dose[find_half_effect_index(1 - response)])
        return np.array([1.0, 1 - response[-1], log_ec50, 0.0])

    def prior(self, dose: Floats, response: Floats) -> Floats:
        """Return priors that any real curve dominates, but that identify an inactive drug's fit."""
        low, high = np.log(dose[0]), np.log(dose[-1])
        mean = [1.0, EFFECT_PRIOR_MEAN, high - (high - low) / 4, 0.0]
        # One dose shows only its own response, which a narrow prior would bias towards inhibition.
        effect_sd = 0.5 if high > low else 3.0
        sd = [BASELINE_PRIOR_SD, effect_sd, compute_log_ec50_prior_sd(low, high), 0.6]
        return np.array([mean, sd])

    def report(self, params: Floats, link: Link) -> dict[str, Floats]:
        baseline, effect, log_ec50, log_slope = params.T
        return {
            "baseline": link.offset + link.gain * baseline,
            "plateau": link.offset + link.gain * (baseline - effect),
            "log_ec50": log_ec50,
            "log_slope": log_slope,
        }

    def inverse(self, response: Floats, params: Floats) -> Floats:
        baseline, effect, log_ec50, log_slope = params.T[:, :, None]
        target_effect = baseline - response
        remaining_effect = np.where(target_effect > 0, effect - target_effect, 1.0)
        log_odds = compute_log_doses(target_effect) - compute_log_doses(remaining_effect)
        return np.asarray(np.exp(log_ec50 + log_odds / np.exp(log_slope)))

    def loewe(self, doses: Floats, params: Floats) -> Floats:
        baseline, effect, log_ec50, log_slope = np.ascontiguousarray(params.transpose(2, 0, 1))
        log_doses, slope, baseline = compute_log_doses(doses), np.exp(log_slope), baseline[:, :1]
        surface = baseline - solve_hill_loewe(log_doses, effect, log_ec50, slope)
        if effect.min() < 0:  # stimulants scale the fraction that the inhibitors leave
            surface *= 1 + solve_hill_loewe(log_doses, -effect, log_ec50, slope) / baseline
        return np.asarray(surface)
