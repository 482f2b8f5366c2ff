"""Sums over the paths of a layered graph, of products of one factor for each drug."""

import numpy as np

from synkit.compiled.jit import compile_function
from synkit.runtime.arrays import Floats, Ints

_FORWARD, _BACKWARD = 0, 1


@compile_function
def _propagate_sums(
    sums: Floats, out: Floats, edges: Ints, tables: Floats, value_index: int, direction: int
) -> None:
    """Add to `out` the (nodes, columns) `sums`, multiplied across one layer of `edges`."""
    for edge in range(len(edges)):
        start, end, table = edges[edge, direction], edges[edge, 1 - direction], edges[edge, 2]
        for j in range(sums.shape[1]):
            out[end, j] += sums[start, j] * tables[table, value_index, j]


@compile_function
def sum_path_products(
    tables: Floats, indices: Ints, group_size: int, edges: Ints, layer_bounds: Ints
) -> Floats:
    """Return, in row i, Σ over paths of Π over drugs of ``tables[k, indices[i, drug]]``.

    `tables` is (tables, values, columns), `indices` (rows, drugs), and the result (rows, columns).
    Each edge is (source, target, k), and `layer_bounds` delimits the edges of each drug. Nodes are
    numbered layer by layer, from the one source to the one sink.

    Each group of `group_size` rows resembles its head row. The forward and backward sums of that
    row are stored, so another row needs only the layers from its first difference to its last.
    """
    row_count, drug_count = indices.shape
    column_count, sink = tables.shape[2], edges[-1, 1]
    out, shape = np.zeros((row_count, column_count)), (sink + 1, column_count)
    forward, backward, updated = np.empty(shape), np.empty(shape), np.empty(shape)
    for head in range(0, row_count, group_size):
        forward[:] = 0.0
        forward[0] = 1.0
        for drug in range(drug_count):
            layer = edges[layer_bounds[drug] : layer_bounds[drug + 1]]
            _propagate_sums(forward, forward, layer, tables, indices[head, drug], _FORWARD)
        for j in range(column_count):
            out[head, j] = forward[sink, j]
        if group_size == 1:
            continue
        backward[:] = 0.0
        backward[sink] = 1.0
        for drug in range(drug_count - 1, 0, -1):
            layer = edges[layer_bounds[drug] : layer_bounds[drug + 1]]
            _propagate_sums(backward, backward, layer, tables, indices[head, drug], _BACKWARD)
        for i in range(head + 1, head + group_size):
            first, last = 0, drug_count - 1
            while first < last and indices[i, first] == indices[head, first]:
                first += 1
            while first < last and indices[i, last] == indices[head, last]:
                last -= 1
            sums = forward
            for drug in range(first, last):
                layer = edges[layer_bounds[drug] : layer_bounds[drug + 1]]
                updated[layer[0, 1] : layer[-1, 1] + 1] = 0.0
                _propagate_sums(sums, updated, layer, tables, indices[i, drug], _FORWARD)
                sums = updated
            index = indices[i, last]
            for edge in range(layer_bounds[last], layer_bounds[last + 1]):
                source, target, table = edges[edge, 0], edges[edge, 1], edges[edge, 2]
                for j in range(column_count):
                    out[i, j] += sums[source, j] * tables[table, index, j] * backward[target, j]
    return out
