"""The five-parameter logistic: a Hill curve with an asymmetry parameter."""

import numpy as np

from synkit.plugin import Floats, Link, Marginal, Register, hookimpl


def compute_log_odds(occupancy: Floats, log_asymmetry: Floats) -> Floats:
    """Solve for the x at which (1 + exp(x))^−asymmetry equals `occupancy`."""
    power = -np.log(occupancy) / np.exp(log_asymmetry)
    return power + np.log(-np.expm1(-power))


class Logistic5(Marginal):
    """baseline − effect / (1 + (c / dose)^slope)^asymmetry: the five-parameter logistic."""

    name = "logistic5"
    # The dose of half the effect replaces c, which would change with the asymmetry.
    parameters = ("baseline", "effect", "log_ec50", "log_slope", "log_asymmetry")
    shared = ("baseline",)

    def curve(self, dose: Floats, params: Floats) -> Floats:
        baseline, effect, log_ec50, log_slope, log_asymmetry = params.T[:, :, None]
        half_log_odds = compute_log_odds(np.array(0.5), log_asymmetry)
        with np.errstate(divide="ignore", over="ignore"):
            x = half_log_odds + np.exp(log_slope) * (log_ec50 - np.log(dose))
            softplus = np.where(x > 40, x, np.log1p(np.exp(x)))
        return baseline - effect * np.exp(-np.exp(log_asymmetry) * softplus)

    def start(self, dose: Floats, response: Floats) -> Floats:
        effect = 1 - response[-1]
        ec50_index = np.abs(1 - response - effect / 2).argmin()
        return np.array([1.0, effect, np.log(dose[ec50_index]), 0.0, 0.0])

    def prior(self, dose: Floats, response: Floats) -> Floats:
        """Shrink the asymmetry towards 1, a Hill curve, since a short series barely informs it."""
        low, high = np.log(dose[[0, -1]])
        mean = [1.0, 0.7, (low + 3 * high) / 4, 0.0, 0.0]
        return np.array([mean, [0.3, 0.5, max(high - low, 4) / 2, 0.6, 0.7]])

    def inverse(self, response: Floats, params: Floats) -> Floats:
        baseline, effect, log_ec50, log_slope, log_asymmetry = params.T[:, :, None]
        with np.errstate(all="ignore"):
            occupancy = (baseline - response) / effect
            half_log_odds = compute_log_odds(np.array(0.5), log_asymmetry)
            shift = half_log_odds - compute_log_odds(occupancy, log_asymmetry)
            dose = np.exp(log_ec50 + shift / np.exp(log_slope))
        return np.select([response >= baseline, response <= baseline - effect], [0, np.inf], dose)

    def report(self, params: Floats, link: Link) -> dict[str, Floats]:
        baseline, effect, *log_params = params.T
        return {
            "baseline": link.offset + link.gain * baseline,
            "plateau": link.offset + link.gain * (baseline - effect),
            **dict(zip(self.parameters[2:], log_params, strict=True)),
        }


@hookimpl
def register_marginals(register: Register) -> None:
    register(Logistic5)
