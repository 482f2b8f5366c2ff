"""The BRAID and MuSyC surfaces of two drugs, for many sets of parameters.

`log_levels` holds both drugs' distinct log doses, `drugs` the drug (0 or 1) of each level, and
`indices` each well's two levels, so that a term in one drug is computed once for each level. Both
parameter vectors θ begin with the same seven elements: the baseline, two that set the drugs' full
effects, their log EC50s and their log slopes.
"""

import math

import numpy as np

from synkit.compiled.jit import compile_function
from synkit.runtime.arrays import Floats, Ints

MAX_EXPONENT = 200.0
"""A product of three exponentials of at most this does not overflow."""


@compile_function
def _compute_capped_exp(exponent: float) -> float:
    return math.exp(min(exponent, MAX_EXPONENT))


@compile_function
def evaluate_braid(params: Floats, log_levels: Floats, drugs: Ints, indices: Ints) -> Floats:
    """Return E of Twarog et al. (2016), as sets × wells. With x = (dose / EC50)^h and h̄ = √(h₁h₂):

        Dᵢ = (fᵢ xᵢ / (1 + (1 − fᵢ) xᵢ))^(1/h̄)
        E = baseline − effect / (1 + (D₁ + D₂ + κ √(D₁D₂))^−h̄)

    θ₁ and θ₂ are the logits of fᵢ, each drug's fraction of the overall effect. The last two are
    the inverse sinh of that effect, which the data may leave unbounded, and log(1 + κ/2).
    """
    surface, sqrt_d = np.empty((len(params), len(indices))), np.empty(len(log_levels))
    for row in range(len(params)):
        theta = params[row]
        slopes = math.exp(theta[5]), math.exp(theta[6])
        odds_against = _compute_capped_exp(-theta[1]), _compute_capped_exp(-theta[2])  # (1 − f) / f
        effect = math.sinh(theta[7])
        mean_slope, kappa = math.sqrt(slopes[0] * slopes[1]), 2 * math.expm1(theta[8])
        for level in range(len(log_levels)):
            i = drugs[level]
            inverse_x = math.exp(slopes[i] * (theta[3 + i] - log_levels[level]))
            log_odds = -math.log(odds_against[i] + (1 + odds_against[i]) * inverse_x)
            sqrt_d[level] = _compute_capped_exp(log_odds / (2 * mean_slope))
        for well in range(len(indices)):
            sqrt_d1, sqrt_d2 = sqrt_d[indices[well, 0]], sqrt_d[indices[well, 1]]
            total = sqrt_d1 * sqrt_d1 + sqrt_d2 * sqrt_d2 + kappa * sqrt_d1 * sqrt_d2
            fraction = 1 / (1 + math.exp(-mean_slope * math.log(total))) if total > 0 else 0.0
            surface[row, well] = theta[0] - effect * fraction
    return surface


@compile_function
def evaluate_musyc(params: Floats, log_levels: Floats, drugs: Ints, indices: Ints) -> Floats:
    """Return the steady state of the four-state model of Wooten et al. (2021), as sets × wells.

    Drug 1 acts on an unaffected cell at the rate a = (dose / EC50)^h, and on one affected by drug 2
    at a* = (α₂₁ dose / EC50)^(γ₂₁ h). Likewise b and b*. Each reverse rate is 1. By the Markov
    chain tree theorem, a state's weight is a sum over the four spanning trees rooted at it.

    θ₁ and θ₂ are the drugs' full effects. The last five are the full effect of both, and the logs
    of α₂₁, α₁₂, γ₂₁ and γ₁₂.
    """
    surface = np.empty((len(params), len(indices)))
    rates, star_rates = np.empty(len(log_levels)), np.empty(len(log_levels))
    for row in range(len(params)):
        theta = params[row]
        slopes = math.exp(theta[5]), math.exp(theta[6])
        star_slopes = math.exp(theta[5] + theta[10]), math.exp(theta[6] + theta[11])
        for level in range(len(log_levels)):
            i = drugs[level]
            log_ratio = log_levels[level] - theta[3 + i]
            rates[level] = _compute_capped_exp(slopes[i] * log_ratio)
            star_rates[level] = _compute_capped_exp(star_slopes[i] * (log_ratio + theta[8 + i]))
        for well in range(len(indices)):
            a, a_star = rates[indices[well, 0]], star_rates[indices[well, 0]]
            b, b_star = rates[indices[well, 1]], star_rates[indices[well, 1]]
            weight0 = 2 + a_star + b_star
            weight1 = a * (2 + a_star) + b * a_star
            weight2 = b * (2 + b_star) + a * b_star
            weight12 = a * b_star * (1 + a_star) + b * a_star * (1 + b_star)
            effect = theta[1] * weight1 + theta[2] * weight2 + theta[7] * weight12
            surface[row, well] = theta[0] - effect / (weight0 + weight1 + weight2 + weight12)
    return surface
