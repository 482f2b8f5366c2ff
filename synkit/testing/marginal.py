"""The invariants of single-drug curves."""

from typing import get_args

import numpy as np

from synkit.builtin.marginals.hill import Hill
from synkit.builtin.references import Loewe, solve_tabulated_loewe
from synkit.contracts.guard import validate_array, wrap_plugin_errors
from synkit.fitting import Family, minimise
from synkit.plugin import Curves, Link, Marginal, Transform
from synkit.runtime.arrays import Floats
from synkit.testing.common import check_analysis_runs
from synkit.testing.invariant import NotApplicable, call_pure, make_rng, require, require_close

DOSES = np.geomspace(1 / 27, 27, 7)
"""The dilution series of each of three example drugs."""

FRACTIONS = Hill().curve(DOSES, np.array([[1, 0.9, 0, 0], [1, 0.6, -1, 0.3], [1, 0.8, 1, -0.2]]))
"""Their fractions unaffected, (drugs, doses): Hill curves of unequal plateau, EC50 and slope."""

BLOCK_DOSES: Floats = np.asarray(np.kron(np.eye(len(FRACTIONS)), DOSES[:, None]))
"""The same doses as the monotherapy rows of a block, shaped (21, drugs)."""

WIDE_DOSES: Floats = np.append(0, np.geomspace(1e-6, 1e6, 200))


def _make_family(marginal: Marginal, unit: float = 1.0) -> Family:
    return Family.of(marginal, Link(marginal.link()), BLOCK_DOSES * unit, FRACTIONS.ravel())


def _evaluate_curve(marginal: Marginal, dose: Floats, params: Floats) -> Floats:
    return call_pure(marginal, "curve", (len(params), len(dose)), dose, params)


def _evaluate_block(marginal: Marginal, params: Floats, unit: float = 1.0) -> Floats:
    """Evaluate `params`, shaped (fits, drugs, parameters), at `BLOCK_DOSES` times `unit`."""
    return np.hstack([_evaluate_curve(marginal, DOSES * unit, p) for p in params.swapaxes(0, 1)])


def _skip_unless_implemented(marginal: Marginal, method: str, *arrays: Floats) -> None:
    with wrap_plugin_errors(marginal, method):
        returned = getattr(marginal, method)(*map(np.copy, arrays))
    if returned is None:
        raise NotApplicable(f"It has no {method}().")


def _fit_params(marginal: Marginal, targets: Floats, counts: Floats, unit: float = 1.0) -> Floats:
    """Fit by iterative least squares, with weights so large that the priors are negligible."""
    family = _make_family(marginal, unit)

    def predict_block(vectors: Floats) -> Floats:
        return _evaluate_block(marginal, family.curves(vectors).params, unit)

    starts = np.tile(family.start, (len(targets), 1))
    return family.curves(minimise(predict_block, starts, targets, counts * 1e6, 1e-6)[0]).params


def _simulate_responses(marginal: Marginal) -> Floats:
    """Simulate six noisy copies of `FRACTIONS` on the curve's scale, shaped (6, 21)."""
    noise = make_rng().normal(0, 0.01, (6, FRACTIONS.size))
    return Link(marginal.link()).to_curve(FRACTIONS.ravel() + noise)


def _fit_example(marginal: Marginal) -> Curves:
    params = _fit_params(marginal, _simulate_responses(marginal), np.full(FRACTIONS.size, 0.01))
    return Curves(marginal, params, Link(marginal.link()))


def _sample_prior(marginal: Marginal) -> Floats:
    """Draw 200 parameter sets for the first drug, such as an optimiser might visit."""
    family = _make_family(marginal)
    return family.curves(make_rng().standard_normal((200, len(family.start)))).params[:, 0]


def check_declaration(marginal: Marginal) -> None:
    """It names its parameters, and gives each a finite start and prior."""
    names = getattr(marginal, "parameters", None)
    require(names and not isinstance(names, str), "`parameters` must be a tuple of names.")
    require(set(marginal.shared) <= set(marginal.parameters), "`shared` must name parameters.")
    require(marginal.link() in get_args(Transform), f"link() must be one of {get_args(Transform)}.")
    parameter_count = len(marginal.parameters)
    inactive, lethal = np.full(len(DOSES), 0.98), np.full(len(DOSES), 0.02)
    for fraction in (*FRACTIONS, inactive, lethal, FRACTIONS[0, ::-1]):
        response = Link(marginal.link()).to_curve(fraction)
        call_pure(marginal, "start", (parameter_count,), DOSES, response)
        sd = call_pure(marginal, "prior", (2, parameter_count), DOSES, response)[1]
        require((sd >= 0).all() and sd.any(), f"Prior SDs must be >= 0 and not all 0, got {sd}.")


def check_batch_independence(marginal: Marginal) -> None:
    """curve() has a value at every dose from 0 up, the same alone as in a batch."""
    params, doses = _sample_prior(marginal)[:8], WIDE_DOSES[::20]
    batched = _evaluate_curve(marginal, doses, params)
    by_fit = np.vstack([_evaluate_curve(marginal, doses, row[None]) for row in params])
    require_close(batched, by_fit, "In a batch of parameter sets")
    by_dose = np.hstack([_evaluate_curve(marginal, dose[None], params) for dose in doses])
    require_close(batched, by_dose, "In a batch of doses")


def check_monotonicity(marginal: Marginal) -> None:
    """The curve is monotone for any parameters, unless it declares that it is not."""
    if not marginal.monotone:
        raise NotApplicable("It declares that it is not monotone.")
    params = _sample_prior(marginal)
    responses = _evaluate_curve(marginal, WIDE_DOSES, params)
    steps = np.diff(responses) / (1 + np.abs(responses[:, 1:]))
    has_reversal = (steps > 1e-9).any(axis=1) & (steps < -1e-9).any(axis=1)
    require(
        not has_reversal.any(),
        f"It both rises and falls with params = {params[has_reversal.argmax()].round(3)}. If that "
        "is intended, declare monotone = False.",
    )


def check_fitted_direction(marginal: Marginal) -> None:
    """Fitted to responses that fall, the curve falls."""
    first, last = _evaluate_curve(marginal, DOSES[[0, -1]], _fit_example(marginal).params[:, 0]).T
    require((first > last).all(), "Fitted to decreasing responses, it does not decrease.")


def check_inverse(marginal: Marginal) -> None:
    """inverse() undoes curve(), with 0 for a response met undosed and infinity if never met."""
    params = _fit_example(marginal).params[:, 0]
    response = _evaluate_curve(marginal, DOSES, params)
    doses = call_pure(marginal, "inverse", response.shape, response, params)
    round_trip = [_evaluate_curve(marginal, doses[i], params[[i]])[0] for i in range(len(params))]
    require_close(round_trip, response, "curve(inverse(response))", 1e-6)
    out_of_range = _evaluate_curve(marginal, np.array([0, 1e40]), params) + np.array([0.1, -0.1])
    out_of_range = np.where(np.isfinite(out_of_range), out_of_range, response[:, :1])
    expected = Marginal.inverse(marginal, out_of_range, params)
    is_limit = (expected == 0) | np.isinf(expected)
    actual = call_pure(marginal, "inverse", out_of_range.shape, out_of_range, params)
    require_close(actual[is_limit], expected[is_limit], "For a response outside the curve's range")


def check_unit_invariance(marginal: Marginal) -> None:
    """The fitted curve is the same in molar as in nanomolar."""
    targets, counts = _simulate_responses(marginal)[:1], np.full(FRACTIONS.size, 0.01)
    molar, nanomolar = (
        Link(marginal.link()).to_fraction(
            _evaluate_block(marginal, _fit_params(marginal, targets, counts, unit), unit)
        )
        for unit in (1e-6, 1e3)
    )
    require_close(molar, nanomolar, "Do start() and prior() scale with the doses? In molar", 0.02)


def check_report_shapes(marginal: Marginal) -> None:
    """report() gives each quantity one value for each parameter set."""
    curves = _fit_example(marginal)
    with wrap_plugin_errors(marginal, "report"):
        for values in marginal.report(curves.params[:, 0], curves.link).values():
            validate_array(marginal, "report", (len(curves),), values)


def check_exact_fit(marginal: Marginal) -> None:
    """exact_fit() finds the curves that plain least squares finds."""
    targets, counts = _simulate_responses(marginal), np.resize([1.0, 2, 3, 4], FRACTIONS.size)
    _skip_unless_implemented(marginal, "exact_fit", BLOCK_DOSES, counts, targets)
    iterative = _fit_params(marginal, targets, counts)
    exact = call_pure(marginal, "exact_fit", iterative.shape, BLOCK_DOSES, counts, targets)
    expected = _evaluate_block(marginal, iterative)
    require_close(_evaluate_block(marginal, exact), expected, "A fitted value", 1e-4)


def check_loewe(marginal: Marginal) -> None:
    """loewe() equals the Loewe surface found from curve() alone."""
    curves = _fit_example(marginal)
    doses = np.append(0, DOSES[::2])[np.indices((5, 5, 5)).reshape(3, -1).T]
    _skip_unless_implemented(marginal, "loewe", doses, curves.params)
    expected = solve_tabulated_loewe(curves, doses)
    require_close(Loewe().surface(curves, doses), expected, "A fraction unaffected", 1e-3)


INVARIANTS = {
    "declares_its_parameters": check_declaration,
    "treats_each_alone": check_batch_independence,
    "is_monotone": check_monotonicity,
    "falls_with_the_data": check_fitted_direction,
    "inverse_round_trips": check_inverse,
    "ignores_the_dose_unit": check_unit_invariance,
    "reports_each_fit": check_report_shapes,
    "exact_fit_is_least_squares": check_exact_fit,
    "loewe_equals_the_plain_one": check_loewe,
    "runs_in_an_analysis": check_analysis_runs,
}
