"""The lattice of listed doses. A point on it is a row of level indices, or of coordinates."""

import functools
import math

import attrs
import numpy as np
from numpy.typing import ArrayLike

from synkit.runtime.arrays import Floats, Ints
from synkit.runtime.seeds import spawn_rng


def _convert_to_ints(values: ArrayLike) -> Ints:
    return np.asarray(values, dtype=np.int64)


@attrs.frozen(eq=False)
class Lattice:
    """Every combination of the drugs' levels: 𝒳 of Huang, Fang & Tan (2018), never enumerated.

    :param levels: The number of levels of each drug, (drugs,).
    """

    levels: Ints = attrs.field(converter=_convert_to_ints)

    @property
    def drugs(self) -> int:
        """The number of drugs."""
        return len(self.levels)

    @property
    def size(self) -> int:
        """The number of points."""
        return math.prod(self.levels.tolist())

    def coordinates(self, points: Ints) -> Floats:
        """Convert level indices to coordinates, which run from 0 to 1.

        :param points: Level indices, (..., drugs).
        """
        return points / (self.levels - 1.0)

    def nearest(self, x: Floats) -> Ints:
        """Return the level indices of the nearest lattice point to each row.

        :param x: Coordinates, (..., drugs).
        """
        return np.clip(np.rint(x * (self.levels - 1)), 0, self.levels - 1).astype(np.int64)

    def points_among(self, x: Floats) -> Ints:
        """Return the level indices of the distinct rows that lie on the lattice.

        :param x: Coordinates, (points, drugs).
        """
        points = self.nearest(x)
        return self.distinct(points[(np.abs(self.coordinates(points) - x) < 1e-9).all(axis=1)])

    @functools.cached_property
    def _hash_multipliers(self) -> Ints:
        return spawn_rng(0, "keys").integers(-(2**62), 2**62, self.drugs) * 2 + 1

    def keys(self, points: Ints) -> Ints:
        """Return a 64-bit hash of each point, with which duplicates are found quickly.

        :param points: Level indices, (..., drugs).
        """
        return np.asarray(points @ self._hash_multipliers)

    def distinct(self, points: Ints) -> Ints:
        """Return the points in their order, without duplicates.

        :param points: Level indices, (points, drugs).
        """
        return points[np.sort(np.unique(self.keys(points), return_index=True)[1])]

    def without(self, points: Ints, others: Ints) -> Ints:
        """Return the rows of `points` that are not in `others`.

        :param points: Level indices, (points, drugs).
        :param others: The level indices to exclude, (others, drugs).
        """
        return points[~np.isin(self.keys(points), self.keys(others))]
