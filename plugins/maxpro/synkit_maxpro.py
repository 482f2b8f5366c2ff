"""Maximum projection designs, which fill the space of every subset of the drugs."""

import math

import numpy as np

from synkit.gp import Problem
from synkit.plugin import Criterion, Floats, Ints, Register, Tracker, hookimpl

DISTANCE_SCALE = 0.3
"""A typical distance. Scaling by it keeps a product over a hundred drugs from overflowing."""


def compute_proximity(x: Floats, y: Floats, problem: Problem) -> Floats:
    """Compute Π (DISTANCE_SCALE / (|x − y| + 1 / levels))² over the drugs, on the last axis."""
    product = np.ones(np.broadcast_shapes(x.shape, y.shape)[:-1])
    for drug, levels in enumerate(problem.region.lattice.levels):
        product *= np.abs(x[..., drug] - y[..., drug]) + 1 / levels
    return (DISTANCE_SCALE ** x.shape[-1] / product) ** 2


def compute_proximity_matrix(designs: Floats, problem: Problem) -> Floats:
    """Compute the proximity of each pair of runs: (..., runs, runs), with a zero diagonal."""
    matrix = compute_proximity(designs[..., :, None, :], designs[..., None, :, :], problem)
    return matrix * (1 - np.eye(designs.shape[-2]))


class MaxPro(Criterion):
    """Spreads the runs in every subset of the drugs: Joseph, Gul & Ba (2015, 2020)."""

    name = "maxpro"

    def score(self, designs: Floats, problem: Problem) -> Floats:
        """Compute −log ψ, where ψ^drugs is the mean over pairs of 1 / Π (|x − y| + 1 / levels)²."""
        _, run_count, drug_count = designs.shape
        if run_count < 2:
            return np.full(len(designs), -np.inf)
        total = compute_proximity_matrix(designs, problem).sum(axis=(1, 2))
        mean = total / (run_count * (run_count - 1))
        return -np.log(mean) / drug_count + 2 * np.log(DISTANCE_SCALE)

    def track(self, design: Floats, problem: Problem) -> Tracker:
        return PairTracker(design, problem)

    def min_runs(self, problem: Problem) -> int:
        return 2

    def efficiency(self, score: float, best: float, runs: int, problem: Problem) -> float:
        return math.exp(score - best)


class PairTracker(Tracker):
    """A tracker of the proximity matrix, in which a move changes one row and one column."""

    def __init__(self, design: Floats, problem: Problem) -> None:
        self._design, self._problem = design.copy(), problem
        self._proximity = compute_proximity_matrix(design, problem)

    def gains(self, runs: Ints, candidates: Floats) -> Floats:
        other_run_mask = (np.arange(len(self._design)) != runs[:, None]).astype(float)
        # Sum again: subtracting one dominant pair from the total would cancel catastrophically.
        unchanged_sum = np.vecdot(other_run_mask @ self._proximity, other_run_mask)[:, None]
        new_rows = compute_proximity(candidates[:, :, None], self._design, self._problem)
        total = unchanged_sum + 2 * np.vecdot(new_rows, other_run_mask[:, None])
        return np.log(self._proximity.sum() / total) / self._design.shape[1]

    def replace(self, run: int, point: Floats) -> None:
        self._design[run] = point
        row = compute_proximity(point, self._design, self._problem)
        self._proximity[run] = self._proximity[:, run] = row
        self._proximity[run, run] = 0


@hookimpl
def register_criteria(register: Register) -> None:
    register(MaxPro)
