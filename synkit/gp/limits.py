"""Monotone constraints, which lowering a dose never violates: drugs per well, solvent and pairs."""

import attrs
import numpy as np

from synkit.gp.lattice import Lattice
from synkit.runtime.arrays import Bools, Floats, Ints


def _add_tolerance(budget: float) -> float:
    """Widen `budget`, so that a sum that meets it exactly does not fail by rounding."""
    return budget * (1 + 1e-9)


@attrs.frozen(eq=False)
class Limit:
    """The constraint that the costs of a well's drug levels sum to at most `budget`.

    :param name: The constraint's name in messages.
    :param costs: By drug index, a non-decreasing cost for each level. Other drugs cost nothing.
    :param budget: The maximum total cost of a well.
    """

    name: str
    costs: dict[int, Floats]
    budget: float = attrs.field(converter=_add_tolerance)

    def spent(self, points: Ints) -> Floats:
        """Return the total cost of each point.

        :param points: Level indices, (..., drugs).
        """
        total = np.zeros(points.shape[:-1])
        for drug, cost in self.costs.items():
            total += cost[points[..., drug]]
        return total

    def allows(self, points: Ints) -> Bools:
        """Return whether each point is within the budget.

        :param points: Level indices, (..., drugs).
        """
        return self.spent(points) <= self.budget

    def top_level(self, drug: int, spent_on_others: Floats) -> Ints:
        """Return, for each point, the highest level index of `drug` that is within the budget.

        :param drug: The drug's index.
        :param spent_on_others: The total cost of the other drugs, (points,).
        """
        is_affordable = self.costs[drug][:, None] <= self.budget - spent_on_others
        return np.asarray(is_affordable.sum(axis=0, dtype=np.int8) - 1)


def enumerate_points(lattice: Lattice, limits: tuple[Limit, ...], max_count: int) -> Ints | None:
    """Return every point within `limits`, or None if there are more than `max_count`."""
    if not limits and lattice.size > max_count:
        return None
    points = np.zeros((1, lattice.drugs), dtype=np.int8)
    totals = [limit.spent(points.astype(np.int64)) for limit in limits]
    for drug, level_count in enumerate(lattice.levels):
        counts = np.full(len(points), level_count)  # feasible levels of this drug, for each point
        for limit, total in zip(limits, totals, strict=True):
            if drug in limit.costs:
                total -= limit.costs[drug][0]
                counts = np.minimum(counts, limit.top_level(drug, total) + 1)
        if counts.sum() > max_count:
            return None
        points = np.repeat(points, counts, axis=0)
        points[:, drug] = np.arange(len(points)) - np.repeat(np.cumsum(counts) - counts, counts)
        totals = [np.repeat(total, counts) for total in totals]
        for limit, total in zip(limits, totals, strict=True):
            if drug in limit.costs:
                total += limit.costs[drug][points[:, drug]]
    return points.astype(np.int64)


def run_gibbs_sweeps(
    lattice: Lattice, limits: tuple[Limit, ...], chains: Ints, count: int, rng: np.random.Generator
) -> Ints:
    """Advance `chains` (chains, drugs) by `count` sweeps. The target is uniform within `limits`."""
    chains = np.array(chains, order="F")
    limit_totals = [(limit, limit.spent(chains)) for limit in limits]
    for drug in np.concatenate([rng.permutation(lattice.drugs) for _ in range(count)]):
        active_totals = [(limit, total) for limit, total in limit_totals if drug in limit.costs]
        max_levels = np.full(len(chains), lattice.levels[drug] - 1)
        for limit, total in active_totals:
            total -= limit.costs[drug][chains[:, drug]]
            max_levels = np.minimum(max_levels, limit.top_level(drug, total))
        chains[:, drug] = rng.random(len(chains)) * (max_levels + 1)
        for limit, total in active_totals:
            total += limit.costs[drug][chains[:, drug]]
    return np.ascontiguousarray(chains)
