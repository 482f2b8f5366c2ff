"""The built-in models of no interaction."""

from collections.abc import Callable

import numpy as np

from synkit.builtin.marginals.hill import compute_log_doses
from synkit.compiled.loewe import solve_table_loewe
from synkit.contracts.guard import validate_array, wrap_plugin_errors
from synkit.models.doses import is_combination
from synkit.plugin import Curves, Reference, Register, hookimpl
from synkit.runtime.arrays import Floats

GRID_STEP = 0.04
"""The step in log dose, at which interpolating a Hill curve of slope 1 errs by under 2e-5."""

GRID_MARGIN = 14.0
"""The distance in log dose, beyond the highest dose, searched for an equally effective dose."""


def _tabulate_curves(curves: Curves, doses: Floats) -> tuple[Floats, Floats]:
    """Return grids of log doses (drugs, grid) that cover `doses`, and the responses on them."""
    log_doses = compute_log_doses(doses)
    starts = np.where(doses > 0, log_doses, np.inf).min(axis=0)
    starts = np.where(np.isfinite(starts), starts, 0.0) - GRID_STEP
    span = (np.maximum(log_doses.max(axis=0), starts) - starts).max() + GRID_MARGIN
    grids = starts[:, None] + np.arange(0, span, GRID_STEP)
    return grids, curves.singles(np.exp(grids.T))


def _build_surface(
    curves: Curves, doses: Floats, combine: Callable[[Curves, Floats], Floats]
) -> Floats:
    """Apply `combine` to combinations, and the exact curve where at most one drug is dosed."""
    is_single = ~is_combination(doses)
    surface = np.empty((len(curves), len(doses)))
    if is_single.any():
        drugs = doses[is_single].argmax(axis=1)
        surface[:, is_single] = curves.singles(doses[is_single])[drugs, :, np.arange(len(drugs))].T
    if not is_single.all():
        surface[:, ~is_single] = combine(curves, doses[~is_single])
    return surface


def _get_finite_baseline(curves: Curves) -> Floats:
    """Return the baseline, or 1 (no effect) for curves that are infinite at a dose of zero."""
    baseline = curves.baseline()
    return np.where(np.isfinite(baseline), baseline, 1.0)


def _combine_loewe(curves: Curves, doses: Floats) -> Floats:
    grids, responses = _tabulate_curves(curves, doses)
    baseline = _get_finite_baseline(curves)
    surface = np.repeat(baseline, len(doses), axis=1)
    for sign in (-1, 1):  # the drugs that lower the response, then those that raise it
        signed = sign * responses
        is_active = signed[:, :, -1:] > signed[:, :, :1]
        if is_active.any():
            tables = np.where(is_active, np.maximum.accumulate(signed, axis=2), 0.0)
            solution, _ = solve_table_loewe(compute_log_doses(doses), grids, tables)
            surface *= np.where(np.isnan(solution), 1.0, sign * solution / baseline)
    return surface


def _combine_generalized_loewe(curves: Curves, doses: Floats) -> Floats:
    grids, responses = _tabulate_curves(curves, doses)
    baseline = _get_finite_baseline(curves)
    effects = baseline - responses[:, :, -1:]
    occupancies = (baseline - responses) / np.where(effects == 0, np.inf, effects)
    tables = np.maximum.accumulate(occupancies, axis=2)
    occupancy, weights = solve_table_loewe(compute_log_doses(doses), grids, tables)
    return np.asarray(baseline - np.nan_to_num(occupancy) * (weights * effects).sum(axis=0))


def _combine_bliss(curves: Curves, doses: Floats) -> Floats:
    baseline = _get_finite_baseline(curves)
    fractions = np.where(doses.T[:, None] > 0, curves.singles(doses) / baseline, 1.0)
    return np.asarray(baseline * fractions.prod(axis=0))


def _combine_highest_single_agent(curves: Curves, doses: Floats) -> Floats:
    return np.asarray(np.where(doses.T[:, None] > 0, curves.singles(doses), np.inf).min(axis=0))


def solve_tabulated_loewe(curves: Curves, doses: Floats) -> Floats:
    """Compute the Loewe surface of any monotone curves by interpolation, shaped (fits, doses)."""
    return _build_surface(curves, doses, _combine_loewe)


class Loewe(Reference):
    """Dose equivalence. A drug adds nothing beyond its own plateau.

    No dose of a stimulant is equivalent to one of an inhibitor. So each group is additive within
    itself, and the two groups' fractions of the baseline multiply.
    """

    name = "loewe"
    dose_equivalence = True

    def surface(self, curves: Curves, doses: Floats) -> Floats:
        with wrap_plugin_errors(curves.marginal, "loewe"):
            specialized = curves.marginal.loewe(doses, curves.params)
        if specialized is None:
            return solve_tabulated_loewe(curves, doses)
        shape = (len(curves), len(doses))
        return curves.link.to_fraction(validate_array(curves.marginal, "loewe", shape, specialized))


class GeneralizedLoewe(Reference):
    """Dose equivalence in occupancy, with plateaus mixed by share (Van der Borght et al. 2017)."""

    name = "generalized-loewe"
    dose_equivalence = True

    def surface(self, curves: Curves, doses: Floats) -> Floats:
        return _build_surface(curves, doses, _combine_generalized_loewe)


class Bliss(Reference):
    """Independent action: the drugs' fractions of the baseline multiply."""

    name = "bliss"
    needs_monotone = False

    def surface(self, curves: Curves, doses: Floats) -> Floats:
        return _build_surface(curves, doses, _combine_bliss)


class HighestSingleAgent(Reference):
    """The effect of the most effective drug alone."""

    name = "hsa"
    needs_monotone = False

    def surface(self, curves: Curves, doses: Floats) -> Floats:
        return _build_surface(curves, doses, _combine_highest_single_agent)


@hookimpl
def register_references(register: Register) -> None:
    for reference in (Loewe, GeneralizedLoewe, Bliss, HighestSingleAgent):
        register(reference)
