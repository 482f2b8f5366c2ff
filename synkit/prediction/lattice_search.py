"""A search of the lattice of listed doses for the most effective combinations."""

import itertools
from collections.abc import Callable

import numpy as np

from synkit.gp.region import Region
from synkit.runtime.arrays import Bools, Floats, Ints
from synkit.runtime.seeds import spawn_rng

MAX_EXHAUSTIVE_POINTS = 20_000
_TOP_COUNT = 8


class LatticeSearch:
    """A minimiser of `cost` over a region's treated points, which caches every evaluation.

    Points are rows of level indices, whereas `cost` and `starts` use coordinates. `is_always_dosed`
    marks the drugs whose lowest dose is not zero, and `is_fixed` those held at their lowest dose.
    """

    def __init__(
        self,
        region: Region,
        cost: Callable[[Floats], Floats],
        starts: Floats,
        is_always_dosed: Bools,
        is_fixed: Bools,
    ) -> None:
        self._region, self._cost, self._is_always_dosed = region, cost, is_always_dosed
        self._level_counts = level_counts = np.where(is_fixed, 1, region.lattice.levels)
        self._cache: dict[bytes, float] = {}
        self._is_exhaustive = np.prod(level_counts, dtype=float) <= MAX_EXHAUSTIVE_POINTS
        if self._is_exhaustive:
            self._evaluate_costs(np.array(list(itertools.product(*map(range, level_counts)))))
            return
        self._evaluate_costs(np.where(is_fixed, 0, region.lattice.nearest(starts)))
        self._evaluate_costs(self._list_dose_changes(np.zeros_like(level_counts)))
        if region.predicate:
            self._evaluate_costs(np.where(is_fixed, 0, region.points[:500]))

    def count_drugs(self, points: Ints) -> Ints:
        return np.asarray(((points > 0) | self._is_always_dosed).sum(axis=1))

    def find_best_points(self, max_drugs: int) -> Ints:
        """Return a few of the best points with at most `max_drugs` drugs, in order of cost.

        A large lattice is searched by local descent from the best cached points and random ones.
        """
        if not self._is_exhaustive:
            rng, drug_count = spawn_rng(0, "best", max_drugs), len(self._level_counts)
            # A descent evaluates about drugs × doses points, so many drugs get fewer starts.
            start_count = int(np.clip(10_000 // (drug_count * self._level_counts.sum()), 2, 16))
            sizes = rng.integers(max_drugs // 2, max_drugs, (start_count, 1), endpoint=True)
            is_dosed = rng.random((start_count, drug_count)).argsort(axis=1) < sizes
            random_starts = np.where(is_dosed, self._level_counts - 1, 0)
            cached_starts = self._get_top_points(max_drugs)[:start_count]
            self._run_descents(np.vstack([cached_starts, random_starts]), max_drugs)
        return self._get_top_points(max_drugs)

    def _get_top_points(self, max_drugs: int) -> Ints:
        packed = np.frombuffer(b"".join(self._cache), np.int8).reshape(-1, len(self._level_counts))
        points, costs = packed.astype(np.int64), np.array(list(self._cache.values()))
        eligible = np.flatnonzero(np.isfinite(costs) & (self.count_drugs(points) <= max_drugs))
        return points[eligible[np.argsort(costs[eligible], kind="stable")[:_TOP_COUNT]]]

    def _run_descents(self, points: Ints, max_drugs: int) -> None:
        """Run a descent from each of `points` in lockstep, so that `cost` gets large batches."""
        costs = np.full(len(points), np.inf)
        while len(points):
            has_moved = np.zeros(len(points), dtype=bool)
            for list_neighbors in (self._list_dose_changes, self._list_drug_swaps):
                if not len(pending := np.flatnonzero(~has_moved)):
                    break
                neighbors = [list_neighbors(points[i]) for i in pending]
                neighbors = [rows[self.count_drugs(rows) <= max_drugs] for rows in neighbors]
                offsets = np.cumsum([len(rows) for rows in neighbors])[:-1]
                neighbor_costs = np.split(self._evaluate_costs(np.concatenate(neighbors)), offsets)
                for i, rows, row_costs in zip(pending, neighbors, neighbor_costs, strict=True):
                    if (min_cost := row_costs.min(initial=np.inf)) < costs[i]:
                        points[i], costs[i], has_moved[i] = rows[row_costs.argmin()], min_cost, True
            points, first_indices = np.unique(points[has_moved], axis=0, return_index=True)
            costs = costs[has_moved][first_indices]

    def _list_dose_changes(self, point: Ints) -> Ints:
        """List `point`, and every point that differs from it in one drug's dose."""
        drugs = np.repeat(np.arange(len(point)), self._level_counts)
        levels = np.concatenate([np.arange(count) for count in self._level_counts])
        neighbors = np.tile(point, (len(drugs), 1))
        neighbors[np.arange(len(drugs)), drugs] = levels
        return neighbors

    def _list_drug_swaps(self, point: Ints) -> Ints:
        """List `point`, and every point that replaces one of its drugs with another."""
        swaps = [point[None]]
        for drug in np.flatnonzero(point):
            neighbors = self._list_dose_changes(np.where(np.arange(len(point)) == drug, 0, point))
            swaps.append(neighbors[neighbors[:, point == 0].any(axis=1)])
        return np.concatenate(swaps)

    def _evaluate_costs(self, points: Ints) -> Floats:
        """Return the cost of each point, which is infinite if it is infeasible or untreated."""
        keys = [row.tobytes() for row in points.astype(np.int8)]
        uncached = {key: index for index, key in enumerate(keys) if key not in self._cache}
        new_points, costs = points[list(uncached.values())], np.full(len(uncached), np.inf)
        is_valid = self._region.allows(new_points) & (self.count_drugs(new_points) > 0)
        if is_valid.any():
            costs[is_valid] = self._cost(self._region.lattice.coordinates(new_points[is_valid]))
        self._cache.update(zip(uncached, costs.tolist(), strict=True))
        return np.array([self._cache[key] for key in keys])
