"""The candidate set: the points of the lattice that satisfy the constraints."""

import functools
from collections.abc import Callable

import attrs
import numpy as np

from synkit.gp.lattice import Lattice
from synkit.gp.limits import Limit, enumerate_points, run_gibbs_sweeps
from synkit.runtime.arrays import Bools, Floats, Ints
from synkit.runtime.seeds import spawn_rng

_MAX_LISTED_POINTS = 100_000
"""A region of up to this many points is enumerated. A larger one is represented by a sample."""
_SAMPLE_SIZE, _MAX_REJECTION_ROUNDS = 24_000, 20


@attrs.frozen(eq=False)
class Region:
    """The feasible points, as rows of level indices, which `lattice.coordinates` converts.

    :param lattice: Every combination of the listed doses.
    :param limits: The monotone constraints, which lowering a dose never violates.
    :param predicate: Any other constraint: a map from coordinates (points, drugs) to feasibility.
    """

    lattice: Lattice
    limits: tuple[Limit, ...] = ()
    predicate: Callable[[Floats], Bools] | None = None

    @property
    def constrained(self) -> bool:
        """Whether there is any limit or predicate."""
        return bool(self.limits or self.predicate)

    @property
    def constraints(self) -> list[str]:
        """The name of each constraint in messages."""
        names = [limit.name for limit in self.limits]
        return [*names, "the predicate"] if self.predicate else names

    def allows(self, points: Ints) -> Bools:
        """Return whether each point satisfies every constraint.

        :param points: Level indices, (..., drugs).
        """
        mask = np.ones(points.shape[:-1], dtype=bool)
        for limit in self.limits:
            mask &= limit.allows(points)
        if self.predicate and mask.any():
            mask[mask.copy()] = self.predicate(self.lattice.coordinates(points[mask]))
        return mask

    @property
    def listed(self) -> bool:
        """Whether `points` is the whole region."""
        return self._all_points is not None

    @property
    def size(self) -> int | None:
        """The number of points, or None if it is unknown."""
        if not self.constrained:
            return self.lattice.size
        return len(self.points) if self.listed else None

    @functools.cached_property
    def points(self) -> Ints:
        """The whole region or a uniform sample of it, (points, drugs), in a fixed random order."""
        rng, all_points = spawn_rng(0, "region"), self._all_points
        return rng.permutation(self._sample_points(rng) if all_points is None else all_points)

    def draw(self, count: int, rng: np.random.Generator, taken: Ints) -> Ints:
        """Draw up to `count` distinct random points, none of which is in `taken`.

        :param count: The number of points to draw.
        :param rng: The random number generator.
        :param taken: The level indices to exclude, (points, drugs).
        """
        if self.constrained or self.lattice.size <= max(4 * (count + len(taken)), 256):
            draw_count = min(count + len(taken), len(self.points))
            points = self.points[rng.choice(len(self.points), draw_count, replace=False)]
        else:
            shape = (2 * count + 64, self.lattice.drugs)
            points = self.lattice.distinct(rng.integers(self.lattice.levels, size=shape))
        return self.lattice.without(points, taken)[:count]

    @functools.cached_property
    def _all_points(self) -> Ints | None:
        points = enumerate_points(self.lattice, self.limits, _MAX_LISTED_POINTS)
        return None if points is None else points[self.allows(points)]

    def _sample_points(self, rng: np.random.Generator) -> Ints:
        """Sample within the limits by Gibbs sampling, and within the predicate by rejection."""
        chains = np.zeros((_SAMPLE_SIZE, self.lattice.drugs), dtype=np.int64)
        sample = chains[:0]
        sweep_count = 8 * int(self.lattice.levels.max()) if self.limits else 1
        for _ in range(_MAX_REJECTION_ROUNDS if self.predicate else 1):
            chains = run_gibbs_sweeps(self.lattice, self.limits, chains, sweep_count, rng)
            sample = self.lattice.distinct(np.concatenate([sample, chains[self.allows(chains)]]))
            sweep_count = min(sweep_count, 3)
            if len(sample) > _SAMPLE_SIZE // 2:
                return sample
        return self._sample_by_random_walk(sample, rng)

    def _sample_by_random_walk(self, starts: Ints, rng: np.random.Generator) -> Ints:
        """Run Metropolis chains from feasible `starts`, for a predicate that rejects nearly all."""
        if not len(starts):
            max_levels = self.lattice.levels - 1
            axis_points = [np.diag(np.minimum(i, max_levels)) for i in range(max_levels.max() + 1)]
            probes = np.concatenate([*axis_points, *(max_levels - rows for rows in axis_points)])
            starts = probes[self.allows(probes)]
        if not len(starts):
            return starts
        chains, draws = starts[rng.integers(len(starts), size=_SAMPLE_SIZE // 8)], []
        for sweep in range(72):
            for drug in rng.permutation(self.lattice.drugs):
                proposals = chains.copy()
                proposals[:, drug] = rng.integers(self.lattice.levels[drug], size=len(chains))
                chains = np.where(self.allows(proposals)[:, None], proposals, chains)
            if sweep >= 40 and sweep % 4 == 3:  # burn-in, then thinning
                draws.append(chains)
        return self.lattice.distinct(np.concatenate(draws))
