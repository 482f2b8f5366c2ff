"""Products over drugs: regression terms, and Gram matrices of separable kernels."""

import numpy as np

from synkit.compiled.jit import compile_function
from synkit.runtime.arrays import Floats, Ints


@compile_function
def compute_term_products(x: Floats, drug_indices: Ints, bounds: Ints) -> Floats:
    """Return Π x as (rows, terms). Term t has the drugs ``drug_indices[bounds[t]:bounds[t+1]]``."""
    products = np.empty((x.shape[0], len(bounds) - 1))
    for i in range(x.shape[0]):
        for term in range(len(bounds) - 1):
            product = 1.0
            for factor in range(bounds[term], bounds[term + 1]):
                product *= x[i, drug_indices[factor]]
            products[i, term] = product
    return products


@compile_function
def factorize_columns(x: Floats, max_value_count: int) -> tuple[Floats, Ints]:
    """Return each column's distinct values (drugs, values), and each entry's index among them.

    The indices (rows, drugs) stop before the row that would take a column past `max_value_count`.
    """
    row_count, drug_count = x.shape
    values = np.zeros((drug_count, max_value_count))
    value_counts = np.zeros(drug_count, dtype=np.int64)
    indices = np.empty((row_count, drug_count), dtype=np.int64)
    width = 0
    for i in range(row_count):
        for drug in range(drug_count):
            index = value_counts[drug]
            for j in range(value_counts[drug]):
                if values[drug, j] == x[i, drug]:
                    index = j
            if index == max_value_count:
                return values, indices[:i]
            if index == value_counts[drug]:
                values[drug, index] = x[i, drug]
                value_counts[drug] += 1
                width = max(width, value_counts[drug])
            indices[i, drug] = index
    return values[:, :width], indices


@compile_function
def multiply_table_rows(tables: Floats, indices: Ints) -> Floats:
    """Return, in row i of (rows, columns), Π over drugs of ``tables[drug, indices[i, drug]]``."""
    row_count, drug_count = indices.shape
    products = np.empty((row_count, tables.shape[2]))
    for i in range(row_count):
        row, first_factor = products[i], tables[0, indices[i, 0]]
        for j in range(len(row)):
            row[j] = first_factor[j]
        for drug in range(1, drug_count - 2, 3):  # unrolled: three drugs in each pass over the row
            a = tables[drug, indices[i, drug]]
            b = tables[drug + 1, indices[i, drug + 1]]
            c = tables[drug + 2, indices[i, drug + 2]]
            for j in range(len(row)):
                row[j] *= a[j] * b[j] * c[j]
        for drug in range(drug_count - (drug_count - 1) % 3, drug_count):
            a = tables[drug, indices[i, drug]]
            for j in range(len(row)):
                row[j] *= a[j]
    return products
