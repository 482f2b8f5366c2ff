"""All 1,023 indices of ten-drug functions, against SALib's first and second orders."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from benchmarks.harness import Row, make_speedup_row, print_rows, run_peer
from benchmarks.peers.sobol_functions import (
    DOSE_WEIGHTS,
    G_COEFFICIENTS,
    evaluate_saturating_sum,
    evaluate_sobol_g,
)
from benchmarks.peers.timing import measure_time
from synkit import sensitivity_indices

DRUG_COUNT = len(G_COEFFICIENTS)
SALIB_SAMPLE_COUNT = 2**14
LOW_ORDER_TERMS = [
    term for order in (1, 2) for term in itertools.combinations(range(DRUG_COUNT), order)
]


def compute_sobol_g_indices() -> np.ndarray:
    """Return the exact indices of `LOW_ORDER_TERMS`."""
    drug_variances = 1 / (3 * (1 + G_COEFFICIENTS) ** 2)
    term_variances = np.array([drug_variances[list(term)].prod() for term in LOW_ORDER_TERMS])
    return term_variances / (np.prod(1 + drug_variances) - 1)


def compute_saturating_sum_indices() -> np.ndarray:
    """Return the indices of `LOW_ORDER_TERMS`, by Gauss–Laguerre quadrature.

    1 / (1 + s) is the integral of exp(−t − ts) over t, and that integrand is a product over drugs.
    """
    t, weights = np.polynomial.laguerre.laggauss(150)
    rates = t[:, None] * DOSE_WEIGHTS
    means = -np.expm1(-rates) / rates
    rate_sums = rates[:, None] + rates
    cross_moments, mean_products = -np.expm1(-rate_sums) / rate_sums, means[:, None] * means
    total_variance = weights @ (cross_moments.prod(axis=2) - mean_products.prod(axis=2)) @ weights
    term_masks = [np.isin(range(DRUG_COUNT), term) for term in LOW_ORDER_TERMS]
    integrands = [
        np.where(mask, cross_moments - mean_products, mean_products).prod(axis=2)
        for mask in term_masks
    ]
    return np.array([weights @ integrand @ weights for integrand in integrands]) / total_variance


def compare_with_salib(name: str, function: Callable, expected: np.ndarray) -> Iterator[Row]:
    indices = sensitivity_indices(function, drugs=DRUG_COUNT).indices.set_index("term")["index"]
    term_names = ["*".join(f"A{drug + 1}" for drug in term) for term in LOW_ORDER_TERMS]
    first_order, second_order, peer_seconds = run_peer(
        "salib",
        "estimate_indices",
        function_name=function.__name__,
        drug_count=DRUG_COUNT,
        sample_count=SALIB_SAMPLE_COUNT,
        repeat_count=2,
    )
    seconds = measure_time(lambda: sensitivity_indices(function, drugs=DRUG_COUNT))
    label = f"{name}: {len(indices):,} indices"
    yield make_speedup_row(label, seconds, "SALib's 55", peer_seconds, 10)

    peer_indices = np.concatenate([first_order, second_order[np.triu_indices(DRUG_COUNT, 1)]])
    error = np.abs(indices[term_names].to_numpy() - expected).max()
    peer_error = np.abs(peer_indices - expected).max()
    measured = f"{error:.1e}; SALib {peer_error:.1e}"
    yield Row(f"{name}: largest error", measured, "no larger", bool(error <= peer_error))


def run_benchmark() -> Iterator[Row]:
    yield from compare_with_salib("Sobol' g, 10 drugs", evaluate_sobol_g, compute_sobol_g_indices())
    yield from compare_with_salib(
        "Saturating sum, 10 drugs", evaluate_saturating_sum, compute_saturating_sum_indices()
    )


if __name__ == "__main__":
    print_rows(run_benchmark())
