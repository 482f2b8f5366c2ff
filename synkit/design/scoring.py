"""Validated calls to a criterion's `score`, and the tracker of a criterion that has none."""

import numpy as np

from synkit.contracts.guard import call_checked
from synkit.gp import Problem
from synkit.plugin import Criterion, Tracker
from synkit.runtime.arrays import Floats, Ints

_MAX_BATCH_ENTRIES = 2_000_000
"""Designs × runs² in one call, which bounds the memory of a score that builds Gram matrices."""
_MIN_SCORE = -1e300
"""The substitute for −inf, so that the difference of two scores is never NaN."""


def _score_designs(criterion: Criterion, designs: Floats, problem: Problem) -> Floats:
    """Return the scores of `designs` (designs, runs, drugs), checked for shape and NaN."""
    batch_size = max(_MAX_BATCH_ENTRIES // designs.shape[1] ** 2, 1)
    batches = np.split(designs, range(batch_size, len(designs), batch_size))
    scores = [call_checked(criterion, "score", (len(batch),), batch, problem) for batch in batches]
    return np.concatenate(scores)


def score_design(criterion: Criterion, design: Floats, problem: Problem) -> float:
    return float(_score_designs(criterion, design[None].copy(), problem)[0])


class ScoreTracker(Tracker):
    """The tracker of a criterion that has only a score. It caches the scores of the last call."""

    def __init__(self, criterion: Criterion, design: Floats, problem: Problem) -> None:
        self._criterion, self._problem = criterion, problem
        self._design = design.copy()
        self._score = max(score_design(criterion, design, problem), _MIN_SCORE)
        self._cache: dict[tuple[int, bytes], float] = {}

    def _score_moves(self, run: int, points: Floats) -> Floats:
        keys = [(run, point.tobytes()) for point in points]
        if len(keys) > 1 or keys[0] not in self._cache:
            designs = np.repeat(self._design[None], len(points), axis=0)
            designs[:, run] = points
            scores = np.maximum(_score_designs(self._criterion, designs, self._problem), _MIN_SCORE)
            self._cache = dict(zip(keys, scores, strict=True))
        return np.array([self._cache[key] for key in keys])

    def gains(self, runs: Ints, candidates: Floats) -> Floats:
        scores = [self._score_moves(run, x) for run, x in zip(runs, candidates, strict=True)]
        return np.array(scores) - self._score

    def replace(self, run: int, point: Floats) -> None:
        self._score = self._score_moves(run, point[None])[0]
        self._design[run] = point
        self._cache = {}
