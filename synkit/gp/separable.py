"""Matrices whose entries are products over drugs. On a lattice, they need few kernel values."""

from collections.abc import Callable

import numpy as np

from synkit.compiled.products import factorize_columns, multiply_table_rows
from synkit.runtime.arrays import Floats

_MAX_BATCH_VALUES = 128


def multiply_over_drugs(x: Floats, compute_factors: Callable[[Floats], Floats]) -> Floats:
    """Return the product over drugs of the factors of `x` (points, drugs), as (points, columns).

    `compute_factors` maps coordinates (drugs, values) to their factors (drugs, values, columns).
    """
    x = np.ascontiguousarray(x, dtype=float)
    batches: list[Floats] = []
    while len(x) or not batches:
        values, indices = factorize_columns(x, _MAX_BATCH_VALUES)
        batches.append(multiply_table_rows(np.ascontiguousarray(compute_factors(values)), indices))
        x = x[len(indices) :]
    return batches[0] if len(batches) == 1 else np.concatenate(batches)


def bind_correlation(
    compute_profiles: Callable[[Floats, Floats], Floats], y: Floats
) -> Callable[[Floats], Floats]:
    """Return the function x → R(x, y), which evaluates the kernel once per distinct value of y."""
    columns = [np.unique(column, return_inverse=True) for column in y.T]
    max_value_count = max(len(values) for values, _ in columns)
    y_values = np.array([np.resize(values, max_value_count) for values, _ in columns])

    def compute_factors(values: Floats) -> Floats:
        tables, factors = compute_profiles(values, y_values), np.empty((*values.shape, len(y)))
        for table, (_, indices), out in zip(tables, columns, factors, strict=True):
            table.take(indices, axis=1, out=out, mode="clip")
        return factors

    return lambda x: multiply_over_drugs(x, compute_factors)
