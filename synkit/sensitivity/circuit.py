"""Conversion of a network to the arrays that the compiled steady-state solver takes."""

import graphlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from synkit.compiled.steady import Circuit
from synkit.models.network import Edge, Network, Sign
from synkit.runtime.arrays import Floats

EDGE_HILL_COEFFICIENT, EDGE_EC50 = 1.4, 0.5
_ACTIVITY_GRID = np.linspace(0, 1, 4097)

RESTING_SIGNAL = 0.5
"""The combined signal from a network's unregulated nodes to a node that they act on.

At 1, an inhibitor would hold its target off and an activator would hold it on, whatever a drug did
to the other paths through it. 0.5 leaves the widest range in both directions.
"""


def compute_edge_signal(activity: Floats) -> Floats:
    """Evaluate the normalised Hill curve of Kraeutler, Soltis & Saucerman (2010) on [0, 1]."""
    ec50_power, power = EDGE_EC50**EDGE_HILL_COEFFICIENT, activity**EDGE_HILL_COEFFICIENT
    b = (ec50_power - 1) / (2 * ec50_power - 1)
    return np.asarray(b * power / (b - 1 + power))


def compute_resting_levels(edges: Sequence[Edge]) -> dict[str, float]:
    """Return the activity of each node that has no incoming edge.

    Where k of them act on a node with the same sign, each passes the signal s for which
    1 − (1 − s)ᵏ is `RESTING_SIGNAL`, or sᵏ for the subunits of a complex. A node with several
    targets takes the minimum.
    """
    regulated = {edge.target for edge in edges}
    input_edges = [edge for edge in edges if edge.source not in regulated]
    input_counts = Counter((edge.target, edge.sign) for edge in input_edges)
    signals: dict[str, float] = {}
    for edge in input_edges:
        k = input_counts[edge.target, edge.sign]
        if edge.sign is Sign.REQUIRED:
            signal = RESTING_SIGNAL ** (1 / k)
        else:
            signal = 1 - (1 - RESTING_SIGNAL) ** (1 / k)
        signals[edge.source] = min(signal, signals.get(edge.source, 1))
    levels = np.interp(list(signals.values()), compute_edge_signal(_ACTIVITY_GRID), _ACTIVITY_GRID)
    return dict(zip(signals, levels.tolist(), strict=True))


def find_upstream_nodes(network: Network, outputs: Iterable[str]) -> set[str]:
    """Return `outputs` and every node with a path of signed edges to one of them."""
    incoming, visited = _group_by_target(network.edges), set(outputs)
    stack = list(visited)
    while stack:
        unvisited = {edge.source for edge in incoming[stack.pop()]} - visited
        visited |= unvisited
        stack += unvisited
    return visited


def build_circuit(
    network: Network,
    nodes: Collection[str],
    targets: Sequence[Collection[str]],
    is_agonist: Sequence[bool],
    inputs: Mapping[str, float],
) -> tuple[Circuit, list[str]]:
    """Return the circuit of `nodes`, which include all their regulators, and their order in it.

    `targets` and `is_agonist` have an entry per drug, and `inputs` overrides resting levels.
    """
    incoming = _group_by_target(network.edges)
    stages = _sort_components(sorted(nodes), incoming)
    order = [node for stage in stages for node in stage]
    node_index = {node: index for index, node in enumerate(order)}
    edges = [edge for node in order for edge in incoming[node]]
    activated = {edge.target for edge in edges if edge.sign is Sign.ACTIVATES}
    levels = compute_resting_levels(edges) | dict(inputs)
    self_loops = {edge.target for edge in edges if edge.source == edge.target}
    pairs = [(i, node) for i, names in enumerate(targets) for node in sorted({*names} & {*order})]
    circuit = Circuit(
        stage_offsets=np.cumsum([0, *map(len, stages)], dtype=np.int64),
        has_feedback=np.array([len(stage) > 1 or stage[0] in self_loops for stage in stages]),
        edge_offsets=np.cumsum([0, *(len(incoming[node]) for node in order)], dtype=np.int64),
        edge_sources=np.array([node_index[edge.source] for edge in edges], dtype=np.int64),
        edge_signs=np.array([edge.sign for edge in edges], dtype=np.int64),
        basal_activity=np.array([levels.get(node, node not in activated) for node in order], float),
        transfer_table=np.append(compute_edge_signal(_ACTIVITY_GRID), 1).clip(0, 1),
        drug_indices=np.array([drug for drug, _ in pairs], dtype=np.int64),
        target_indices=np.array([node_index[node] for _, node in pairs], dtype=np.int64),
        is_agonist=np.array([is_agonist[drug] for drug, _ in pairs], dtype=bool),
    )
    return circuit, order


def _group_by_target(edges: Iterable[Edge]) -> defaultdict[str, list[Edge]]:
    incoming = defaultdict(list)
    for edge in edges:
        if edge.sign is not Sign.NONE:
            incoming[edge.target].append(edge)
    return incoming


def _sort_components(nodes: list[str], incoming: Mapping[str, list[Edge]]) -> list[list[str]]:
    """Return the strongly connected components in topological order."""
    node_index = {node: index for index, node in enumerate(nodes)}
    pairs = [(node_index[edge.source], node_index[n]) for n in nodes for edge in incoming[n]]
    sources, targets = np.array(pairs, dtype=np.int32).reshape(-1, 2).T
    graph = coo_array((np.ones(len(pairs)), (sources, targets)), shape=(len(nodes), len(nodes)))
    component_count, labels = connected_components(graph, connection="strong")
    components: list[list[str]] = [[] for _ in range(component_count)]
    for node, label in zip(nodes, labels, strict=True):
        components[label].append(node)
    sorter = graphlib.TopologicalSorter[int](dict.fromkeys(range(component_count), ()))
    for source, target in zip(labels[sources].tolist(), labels[targets].tolist(), strict=True):
        if source != target:
            sorter.add(target, source)
    return [components[label] for label in sorter.static_order()]
