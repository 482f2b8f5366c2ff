"""Solvers for the Loewe equation, Σ dᵢ / Dᵢ(y) = 1 (equation 1 of Kong & Lee, 2008).

Dᵢ(y) is the dose of drug i alone that has the effect y. The sum is the interaction index, and both
solvers apply Newton's method to its logarithm. `log_doses` is shaped (doses, drugs), with −inf for
a dose of zero. The loops index doses by j, fits by b and drugs by i.
"""

import numpy as np

from synkit.compiled.jit import compile_function
from synkit.runtime.arrays import Floats


@compile_function
def _compute_step(
    x: float, residual: float, derivative: float, low: float, high: float, last_step: float
) -> tuple[float, float, float]:
    """Return a step towards the root of a decreasing function, and the narrowed bracket.

    The step is Newton's, or a bisection if that stalls or leaves the bracket (`low`, `high`).
    """
    if residual > 0:
        low = x
    else:
        high = x
    step = -residual / derivative
    is_stalled = abs(step) > 0.5 * abs(last_step) and np.isfinite(high - low)
    if is_stalled or not low <= x + step <= high:
        step = (low + high) / 2 - x
    return step, low, high


@compile_function
def solve_hill_loewe(log_doses: Floats, effect: Floats, log_ec50: Floats, slope: Floats) -> Floats:
    """Solve for the additive effect of Hill curves with unequal maximal effects: (fits, doses).

    The parameters are shaped (fits, drugs). A drug contributes nothing beyond its plateau, and one
    whose `effect` is not positive is ignored.
    """
    fit_count, drug_count = effect.shape
    additive = np.zeros((fit_count, len(log_doses)))
    for j in range(len(log_doses)):
        logit = np.nan  # of y / max_effect; each fit starts from the previous fit's solution
        for b in range(fit_count):
            active_count, strongest = 0, 0
            for i in range(drug_count):
                if log_doses[j, i] == -np.inf or effect[b, i] <= 0:
                    continue
                if active_count == 0 or effect[b, i] > effect[b, strongest]:
                    strongest = i
                active_count += 1
            if active_count == 0:
                continue
            max_effect = effect[b, strongest]
            low = slope[b, strongest] * (log_doses[j, strongest] - log_ec50[b, strongest])
            high = 40.0
            if active_count == 1 or low >= high:
                logit = low
            else:
                # The root is on this bound when the other drugs are past their plateaus.
                low = max(low, -300.0)
                logit, low, step = logit if logit > low else low, low - 1, np.inf
                for _ in range(200):
                    total, derivative = 0.0, 0.0
                    for i in range(drug_count):
                        # The log odds against drug i's occupancy, and minus their derivative.
                        log_odds, rate, ratio = -logit, 1.0, effect[b, i] / max_effect
                        if ratio <= 0 or log_doses[j, i] == -np.inf:
                            continue
                        if ratio < 1:
                            scaled_odds = ratio * np.exp(-logit)
                            odds = scaled_odds - (1 - ratio)
                            if odds <= 0:
                                continue
                            log_odds, rate = np.log(odds), scaled_odds / odds
                        term = np.exp(log_doses[j, i] - log_ec50[b, i] + log_odds / slope[b, i])
                        total += term
                        derivative -= term * rate / slope[b, i]
                    log_sum = np.log(total)
                    if abs(log_sum) < 1e-5:  # a final Newton step squares this error
                        logit -= log_sum * total / derivative
                        break
                    derivative /= total
                    step, low, high = _compute_step(logit, log_sum, derivative, low, high, step)
                    logit += step
                    if high - low < 1e-13:
                        break
            additive[b, j] = max_effect / (1 + np.exp(-logit))
    return additive


@compile_function
def _invert_table(table: Floats, grid: Floats, effect: float) -> tuple[float, float]:
    """Interpolate the log dose at which a non-decreasing `table` is `effect`, and its slope."""
    below, above = 0, len(table) - 1
    if effect >= table[above]:
        return np.inf, 0.0
    if effect < table[below]:
        return grid[below], 0.0
    while above - below > 1:
        middle = (below + above) // 2
        if table[middle] <= effect:
            below = middle
        else:
            above = middle
    slope = (grid[above] - grid[below]) / (table[above] - table[below])
    return grid[below] + slope * (effect - table[below]), slope


@compile_function
def solve_table_loewe(log_doses: Floats, grids: Floats, tables: Floats) -> tuple[Floats, Floats]:
    """Solve for the additive effect (fits, doses), and the terms dᵢ / Dᵢ (drugs, fits, doses).

    `tables` (drugs, fits, grid) holds non-decreasing effects at the log doses in `grids` (drugs,
    grid). A drug whose table is constant is ignored; if all dosed drugs are, the effect is NaN.
    """
    drug_count, fit_count, _ = tables.shape
    additive = np.full((fit_count, len(log_doses)), np.nan)
    terms = np.zeros((drug_count, fit_count, len(log_doses)))
    for j in range(len(log_doses)):
        effect = np.nan
        for b in range(fit_count):
            low, high, strongest = np.inf, -np.inf, -1
            for i in range(drug_count):
                if log_doses[j, i] > -np.inf and tables[i, b, -1] > tables[i, b, 0]:
                    low = min(low, tables[i, b, 0])
                    if tables[i, b, -1] > high:
                        high, strongest = tables[i, b, -1], i
            if strongest < 0:
                continue
            effect, step, total = effect if low < effect < high else (low + high) / 2, np.inf, 0.0
            for _ in range(200):
                total, derivative = 0.0, 0.0
                for i in range(drug_count):
                    if tables[i, b, -1] > tables[i, b, 0]:
                        log_equivalent_dose, slope = _invert_table(tables[i, b], grids[i], effect)
                        terms[i, b, j] = np.exp(log_doses[j, i] - log_equivalent_dose)
                        total += terms[i, b, j]
                        derivative -= terms[i, b, j] * slope
                log_sum = np.log(total)
                if abs(log_sum) < 1e-11 or high - low < 1e-14 * (1 + abs(effect)):
                    break
                derivative /= total
                step, low, high = _compute_step(effect, log_sum, derivative, low, high, step)
                effect += step
            additive[b, j] = effect
            for i in range(drug_count):
                terms[i, b, j] = terms[i, b, j] / total if total > 0 else 1.0 * (i == strongest)
    return additive, terms
