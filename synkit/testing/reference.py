"""The invariants of reference models."""

import attrs
import numpy as np

from synkit.builtin.marginals.hill import Hill
from synkit.plugin import Curves, Marginal, Reference
from synkit.runtime.arrays import Floats
from synkit.testing.common import check_analysis_runs
from synkit.testing.invariant import NotApplicable, call_pure, make_rng, require, require_close

FIT_COUNT = 5

TOLERANCE = 1e-3
"""The tolerance on a fraction unaffected, which allows for a surface that is solved numerically."""


class _Hormetic(Hill):
    """A Hill curve with a rise of 30 percentage points below its EC50."""

    monotone = False

    def curve(self, dose: Floats, params: Floats) -> Floats:
        x = 3 * dose / np.exp(params[:, 2:3])
        return np.asarray(super().curve(dose, params) + 0.6 * x / (1 + x**2))

    inverse = Marginal.inverse
    loewe = Marginal.loewe  # type: ignore[assignment]


def _make_example(drug_count: int) -> tuple[Curves, Floats]:
    """Make Hill curves that share only their baseline, and a full factorial of doses."""
    rng = make_rng()
    params = rng.uniform([0, 0.3, -1, -0.5], [0, 0.85, 1, 0.7], (FIT_COUNT, drug_count, 4))
    params[:, :, 0] = rng.uniform(0.9, 1.1, (FIT_COUNT, 1))
    levels = np.array([0, 0.2, 1, 8])
    return Curves(Hill(), params), levels[np.indices((4,) * drug_count).reshape(drug_count, -1).T]


def _evaluate_surface(reference: Reference, curves: Curves, doses: Floats) -> Floats:
    return call_pure(reference, "surface", (len(curves), len(doses)), curves, doses)


def check_finiteness(reference: Reference) -> None:
    """surface() is finite for two to four drugs, even if one is inactive or stimulates."""
    for drug_count in (2, 3, 4):
        curves, doses = _make_example(drug_count)
        curves.params[:2, 0, 1] = 0.0, -0.1
        is_finite = np.isfinite(_evaluate_surface(reference, curves, doses)).all()
        require(is_finite, f"It returned infinity for {drug_count} drugs.")


def check_monotherapy(reference: Reference) -> None:
    """With one drug given it is that drug's curve, and with none it is the baseline."""
    for drug_count in (2, 3):
        curves, doses = _make_example(drug_count)
        surface = _evaluate_surface(reference, curves, doses)
        for drug, dose in enumerate(doses.T):
            is_monotherapy = dose == doses.sum(axis=1)
            expected = curves.response(drug, dose[is_monotherapy])
            label = f"Drug {drug + 1} of {drug_count} alone"
            require_close(surface[:, is_monotherapy], expected, label, 1e-6)


def check_undosed_drug(reference: Reference) -> None:
    """A drug at a dose of zero changes nothing."""
    curves, doses = _make_example(3)
    doses, pair = doses[doses[:, 2] == 0], attrs.evolve(curves, params=curves.params[:, :2])
    expected = _evaluate_surface(reference, pair, doses[:, :2])
    require_close(_evaluate_surface(reference, curves, doses), expected, "With drug 3", TOLERANCE)


def check_drug_order_invariance(reference: Reference) -> None:
    """The order of the drugs changes nothing."""
    curves, doses = _make_example(3)
    order = [2, 0, 1]
    permuted = attrs.evolve(curves, params=curves.params[:, order])
    actual = _evaluate_surface(reference, permuted, doses[:, order])
    require_close(actual, _evaluate_surface(reference, curves, doses), "Reordered", TOLERANCE)


def check_batch_independence(reference: Reference) -> None:
    """Each fit and each dose gets the same value alone as in a batch."""
    curves, doses = _make_example(2)
    batched = _evaluate_surface(reference, curves, doses)
    fits = [attrs.evolve(curves, params=params[None]) for params in curves.params]
    by_fit = np.vstack([_evaluate_surface(reference, fit, doses) for fit in fits])
    require_close(batched, by_fit, "In a batch of fits", TOLERANCE)
    by_dose = np.hstack([_evaluate_surface(reference, curves, dose[None]) for dose in doses])
    require_close(batched, by_dose, "In a batch of doses", TOLERANCE)


def check_non_monotone_curves(reference: Reference) -> None:
    """If it needs no monotone curves, a trace of a second drug leaves a hormetic one as it is."""
    if reference.needs_monotone:
        raise NotApplicable("It needs monotone curves.")
    curves, doses = _make_example(2)
    curves = attrs.evolve(curves, marginal=_Hormetic())
    doses = doses[doses[:, 0] > 0] * [1, 0]
    monotherapy = curves.response(0, doses[:, 0])
    require_close(_evaluate_surface(reference, curves, doses), monotherapy, "With one drug", 1e-6)
    # The highest single agent may be the trace drug, whose response is the baseline.
    perturbed = _evaluate_surface(reference, curves, doses + np.array([0, 1e-12]))
    lower_bound = np.minimum(monotherapy, curves.baseline())
    is_bounded = (perturbed > lower_bound - TOLERANCE) & (perturbed < monotherapy + TOLERANCE)
    require(is_bounded.all(), "A trace of a second drug changed it. Declare needs_monotone = True.")


INVARIANTS = {
    "is_finite": check_finiteness,
    "reduces_to_the_single_drug": check_monotherapy,
    "ignores_an_absent_drug": check_undosed_drug,
    "ignores_drug_order": check_drug_order_invariance,
    "treats_each_alone": check_batch_independence,
    "takes_curves_that_turn": check_non_monotone_curves,
    "runs_in_an_analysis": check_analysis_runs,
}
