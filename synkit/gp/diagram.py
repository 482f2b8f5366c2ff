"""A region as a decision diagram, over which the mean of a product over drugs is cheap."""

from collections.abc import Callable
from typing import Any, Self

import attrs
import numpy as np

from synkit.gp.lattice import Lattice
from synkit.gp.limits import Limit
from synkit.gp.region import Region
from synkit.runtime.arrays import Bools, Floats, Ints
from synkit.runtime.seeds import spawn_rng

_MAX_EDGES_PER_DRUG = 60
"""With more edges, a sum over the paths is little faster than a mean over a sample."""
_BUDGET_STEP_COUNTS = (16, 12, 8)
_SUFFIX_COUNT, _VALIDATION_POINT_COUNT = 300, 2000
_MIN_AGREEMENT = 0.99
"""The fraction of points in and next to a region that a probed diagram must classify correctly."""

type _LayerExpander = Callable[[int, Any], tuple[Ints, Ints, Ints, Any]]
"""A map from a drug and its nodes to each transition's source, level and target, and next nodes."""


@attrs.frozen(eq=False)
class Diagram:
    """A graph with a layer of edges for each drug. An edge carries a set of the drug's levels.

    Every path from the source to the sink is a Cartesian product of such sets, and the paths
    partition the region.
    """

    edges: Ints
    """(edges, 3): source, target and set index, sorted by target. Nodes are numbered by layer."""
    set_drugs: Ints
    """(sets,): the drug index of each set."""
    weights: Floats
    """(sets, levels): 0 outside the set, and scaled so that the region's total weight is 1."""

    @property
    def layer_bounds(self) -> Ints:
        """(drugs + 1,): the index of each drug's first edge, followed by the edge count."""
        return np.cumsum([0, *np.bincount(self.set_drugs[self.edges[:, 2]])])

    def sum_paths(self, factors: Floats) -> Floats:
        """Return Σ over paths of Π over a path's sets of `factors`, which is (sets, ...)."""
        sums = {0: np.ones_like(factors[0])}
        for source, target, set_index in self.edges.tolist():
            sums[target] = sums.get(target, 0) + sums[source] * factors[set_index]
        return np.asarray(sums[self.edges[-1, 1]])

    def contains_points(self, points: Ints) -> Bools:
        return self.sum_paths(np.take_along_axis(self.weights, points.T[self.set_drugs], 1)) > 0

    def stack_copies(self, copy_weights: Floats) -> Self:
        """Return weighted copies of the diagram, which share only the source and the sink."""
        copy_count, set_count, sink = len(copy_weights), len(self.set_drugs), self.edges[-1, 1]
        copy_indices = np.arange(copy_count)[:, None, None]
        nodes = self.edges[:, :2]
        nodes = nodes * copy_count + np.where((nodes == 0) | (nodes == sink), 0, copy_indices)
        nodes = np.unique(nodes, return_inverse=True)[1].reshape(nodes.shape)
        set_indices = self.edges[:, 2:] + set_count * copy_indices
        edges = np.concatenate([nodes, set_indices], axis=2).reshape(-1, 3)
        edges = edges[np.argsort(edges[:, 1], kind="stable")]
        weights = self.weights * np.where(self.set_drugs == 0, copy_weights[:, None], 1)[..., None]
        return type(self)(edges, np.tile(self.set_drugs, copy_count), np.concatenate(weights))


def build_diagram(region: Region) -> Diagram | None:
    """Return a small diagram of `region`, or None if there is none.

    A limit with very many distinct partial sums, as that on solvent, has its costs rounded. The
    diagram's boundary then differs from the region's by a few percent of the budget.
    """
    if region.predicate:
        return _build_by_probing(region)
    if exact_diagram := _build_from_limits(region.lattice, region.limits):
        return exact_diagram
    for step_count in _BUDGET_STEP_COUNTS:
        limits = tuple(_round_limit(limit, step_count, region.points) for limit in region.limits)
        if diagram := _build_from_limits(region.lattice, limits):
            return diagram
    return None


def _round_limit(limit: Limit, step_count: int, points: Ints) -> Limit:
    """Round to integer costs, with a budget that offsets the mean rounding error at `points`."""
    if all((cost % 1 == 0).all() for cost in limit.costs.values()) and limit.budget < step_count:
        return limit
    scale = step_count / limit.budget
    costs = {drug: np.rint((cost - cost[0]) * scale) for drug, cost in limit.costs.items()}
    rounded_limit = Limit(limit.name, costs, step_count)
    mean_error = np.mean(rounded_limit.spent(points) - scale * limit.spent(points))
    return attrs.evolve(rounded_limit, budget=max(round(step_count + mean_error), 1))


def _build_from_limits(lattice: Lattice, limits: tuple[Limit, ...]) -> Diagram | None:
    """Build the diagram of the points within `limits`.

    A node is each limit's remaining budget (its slack), capped at what later drugs could cost.
    """
    costs = np.zeros((lattice.drugs, lattice.levels.max(), len(limits)))
    for limit_index, limit in enumerate(limits):
        for drug, cost in limit.costs.items():
            costs[drug, : len(cost), limit_index] = cost / limit.budget
    min_costs = costs[:, 0]
    costs = (costs - min_costs[:, None]).clip(0)
    max_later_costs = np.cumsum(costs.max(axis=1)[::-1], axis=0)[::-1] - costs.max(axis=1)

    def expand_layer(drug: int, nodes: Floats) -> tuple[Ints, Ints, Ints, Floats]:
        slack = nodes[:, None] - costs[drug, : lattice.levels[drug]]
        sources, levels = np.nonzero((slack >= 0).all(axis=2))
        slack = np.minimum(slack[sources, levels], max_later_costs[drug] + 1e-12)
        representatives, targets = _factorize_rows(slack.round(7))
        return sources, levels, targets, slack[representatives]

    return _build_from_root(lattice, 1 - min_costs.sum(axis=0, keepdims=True), expand_layer)


def _build_by_probing(region: Region) -> Diagram | None:
    """Infer a diagram for a predicate of unknown form. Return None if it fails at other points.

    A node is a prefix: a row whose first drugs are set. Two prefixes are one node if the same
    suffixes, taken from points of the region, complete them to feasible points.
    """
    lattice, suffixes = region.lattice, region.points[:_SUFFIX_COUNT]

    def expand_layer(drug: int, nodes: Ints) -> tuple[Ints, Ints, Ints, Ints]:
        sources, levels = np.indices((len(nodes), lattice.levels[drug])).reshape(2, -1)
        prefixes, is_prefix = nodes[sources], np.arange(lattice.drugs) <= drug
        prefixes[:, drug] = levels
        batches = np.split(prefixes[:, None], len(nodes))
        is_feasible = np.vstack([region.allows(np.where(is_prefix, b, suffixes)) for b in batches])
        is_viable = is_feasible.any(axis=1)
        representatives, targets = _factorize_rows(np.packbits(is_feasible[is_viable], axis=1))
        return sources[is_viable], levels[is_viable], targets, prefixes[is_viable][representatives]

    if not (diagram := _build_from_root(lattice, suffixes[:1], expand_layer)):
        return None
    members = region.points[_SUFFIX_COUNT:][:_VALIDATION_POINT_COUNT]
    rng, neighbors = spawn_rng(0, "beside"), members.copy()
    drugs = rng.integers(lattice.drugs, size=len(neighbors))
    neighbors[np.arange(len(neighbors)), drugs] = rng.integers(lattice.levels[drugs])
    points = np.concatenate([members, neighbors])
    agreement = np.mean(diagram.contains_points(points) == region.allows(points))
    return diagram if agreement >= _MIN_AGREEMENT else None


def _factorize_rows(rows: Any) -> tuple[Ints, Ints]:
    """Return the first index of each distinct row, and each row's index among the distinct ones."""
    return np.unique(rows, axis=0, return_index=True, return_inverse=True)[1:]


def _build_from_root(lattice: Lattice, nodes: Any, expand_layer: _LayerExpander) -> Diagram | None:
    """Expand the one node in `nodes` layer by layer. Return None if it takes too many edges."""
    node_offset = 0
    edges: list[tuple[int, int, int]] = []
    set_indices: dict[tuple[int, tuple[int, ...]], int] = {}
    for drug in range(lattice.drugs):
        sources, levels, targets, next_nodes = expand_layer(drug, nodes)
        transitions = np.column_stack([targets + len(nodes), sources, levels])
        edge_levels: dict[tuple[int, int], list[int]] = {}
        for target, source, level in sorted(transitions.tolist()):
            edge_levels.setdefault((node_offset + source, node_offset + target), []).append(level)
        for edge, members in edge_levels.items():
            edges.append((*edge, set_indices.setdefault((drug, tuple(members)), len(set_indices))))
        if len(edges) > _MAX_EDGES_PER_DRUG * lattice.drugs:
            return None
        nodes, node_offset = next_nodes, node_offset + len(nodes)
    weights = np.zeros((len(set_indices), lattice.levels.max()))
    for (drug, level_set), set_index in set_indices.items():
        weights[set_index, list(level_set)] = 1 / lattice.levels[drug]
    diagram = Diagram(np.array(edges), np.array([drug for drug, _ in set_indices]), weights)
    weights[diagram.set_drugs == 0] /= diagram.sum_paths(weights.sum(axis=1))
    return diagram
