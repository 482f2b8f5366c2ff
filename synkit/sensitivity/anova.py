"""The functional ANOVA, by the most accurate method that the function allows."""

import math

from synkit.runtime.errors import InputError, format_suggestion
from synkit.runtime.parallel import limit_blas_threads
from synkit.runtime.seeds import spawn_rng
from synkit.sensitivity import exact
from synkit.sensitivity.cross import fit_tensor_train
from synkit.sensitivity.indices import Indices
from synkit.sensitivity.integrand import DiscreteAxis, Integrand
from synkit.sensitivity.sampling import estimate_indices
from synkit.sensitivity.train import compute_train_indices

METHODS = ("auto", "exact", "train", "sampling")
MAX_TRAIN_ERROR = 0.02
"""The relative RMSE above which a tensor train is less accurate than sampling."""


def decompose_variance(
    integrand: Integrand, seed: int, method: str = "auto", max_evaluations: float = math.inf
) -> Indices:
    """Compute the sensitivity indices of equation 6, in descending order.

    The method "auto" is exact only on a lattice of at most `max_evaluations` points.
    """
    if method not in METHODS:
        suggestion = format_suggestion(str(method), METHODS)
        raise InputError(f"`method` cannot be {method!r}. {suggestion}")
    shape = [len(axis.values) for axis in integrand.axes if isinstance(axis, DiscreteAxis)]
    can_tabulate = len(shape) == len(integrand.axes) and exact.can_tabulate(shape)
    if method == "exact" and not can_tabulate:
        raise InputError(
            f"Exact indices need a lattice of at most {exact.MAX_POINTS:,} points and "
            f"{exact.MAX_DRUGS} drugs. List fewer doses, or leave `method` at auto."
        )
    is_within_budget = can_tabulate and math.prod(shape) <= max_evaluations
    with limit_blas_threads():
        if method == "exact" or (method == "auto" and is_within_budget):
            return exact.compute_exact_indices(integrand).sort_terms()
        if method != "sampling":
            train = fit_tensor_train(integrand, spawn_rng(seed, "train"))
            if method == "train" or train.relative_error <= MAX_TRAIN_ERROR:
                return compute_train_indices(integrand, train).sort_terms()
        return estimate_indices(integrand, spawn_rng(seed, "sampling")).sort_terms()
