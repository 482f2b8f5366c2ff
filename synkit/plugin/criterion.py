"""The contract for design criteria."""

from __future__ import annotations  # lets `inspect.signature` read type-only names

from abc import abstractmethod
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from synkit.contracts.base import Plugin
from synkit.contracts.tracker import Tracker
from synkit.runtime.arrays import Floats, Ints

if TYPE_CHECKING:  # keeps Numba and SciPy out of `import synkit.plugin`
    from synkit.gp.problem import Problem

_RANDOM_DESIGN_COUNT = 9


class Criterion(Plugin):
    """A score for designs, where larger is better. Only `score` is required.

    Invariant: a score is never NaN, and depends neither on the order of the new runs nor on the
    other designs in the batch.
    """

    kind: ClassVar[str] = "criterion"

    @abstractmethod
    def score(self, designs: Floats, problem: Problem) -> Floats:
        """Compute one score per design, with −inf for an unusable one, such as a singular one.

        :param designs: Coordinates from 0 to 1, shaped (designs, runs, drugs).
        :param problem: The model, the candidates and any completed runs.
        """

    def track(self, design: Floats, problem: Problem) -> Tracker | None:
        """Create a tracker that starts from a copy of `design`. With None, searches call `score`.

        :param design: The coordinates of every run, shaped (runs, drugs).
        :param problem: The model, the candidates and any completed runs.
        """
        return None

    def choose(self, problem: Problem, runs: int, rng: np.random.Generator) -> Ints | None:
        """Select a batch without a search, as level indices (runs, drugs) whose rows may repeat.

        With None, a search selects runs by their score, and repeats one where that scores higher.

        :param problem: The model, the candidates and any completed runs.
        :param runs: The number of runs to select.
        :param rng: The source of all randomness.
        """
        return None

    def linearize_information(
        self, design: Floats, well_counts: Floats, candidates: Floats, problem: Problem
    ) -> tuple[float, Floats] | None:
        """Return the information Φ, and its derivative in the well count at each candidate.

        With it, a design gets an `efficiency_bound`. Invariant: Φ is positive and concave in the
        well counts, and `efficiency` is the ratio of two designs' Φ, as with det(ZᵀWZ)^(1/terms).
        Return None if there is no such Φ, or if `design` is singular.

        :param design: The coordinates of every run, shaped (runs, drugs). Rows may repeat.
        :param well_counts: The wells of each run, in place of ``problem.model.W``: positive reals.
        :param candidates: The coordinates at which to differentiate, shaped (points, drugs).
        :param problem: The model, the candidates and any completed runs.
        """
        return None

    def min_runs(self, problem: Problem) -> int:
        """Return the minimum number of runs that can have a finite score.

        :param problem: The model, the candidates and any completed runs.
        """
        return 1

    def efficiency(self, score: float, best: float, runs: int, problem: Problem) -> float:
        """Express `score` relative to `best`. Invariant: it rises with `score`, from 0 to 1.

        Override it where the score has a natural ratio, as a variance or a determinant has. The
        default assumes nothing of the score's sign, origin or unit: it is 2^(−(best − score) / s),
        where s is the lead of `best` over the median of random designs, or their SD if larger.

        :param score: The design's score.
        :param best: The best score among designs of the same size.
        :param runs: That size, including any completed runs.
        :param problem: The model, the candidates and any completed runs.
        """
        rng, new_count = np.random.default_rng(0), runs - len(problem.done)
        designs = [
            problem.design(problem.region.draw(new_count, rng, problem.taken))
            for _ in range(_RANDOM_DESIGN_COUNT)
        ]
        scores = self.score(np.array(designs), problem)
        scores = scores[np.isfinite(scores)]
        scale = max(best - np.median(scores), scores.std()) if len(scores) else 0.0
        return float(0.5 ** (max(best - score, 0) / (scale or abs(best) or 1.0)))
