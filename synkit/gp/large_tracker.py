"""The tracker of tr(C⁻¹M) for designs so large that each pass over C⁻¹ or M is expensive."""

import numpy as np

from synkit.compiled.updates import exchange_trace
from synkit.gp.problem import Problem
from synkit.gp.trackers import TraceTracker
from synkit.runtime.arrays import Bools, Floats, Ints

MIN_LARGE_RUN_COUNT = 700
"""The design size from which C outgrows the CPU cache, so that memory access dominates."""
_FINITE_DIFFERENCE_STEP = 1e-4
_UPDATE_BATCH_SIZE, _GRADIENT_BATCH_SIZE = 256, 16


class LargeTraceTracker(TraceTracker):
    """A tracker that screens moves by the score's gradient, and applies a batch in one update."""

    shortlist = 2

    def __init__(self, design: Floats, problem: Problem) -> None:
        super().__init__(design, problem)
        self._lattice = problem.region.lattice
        if self._moments.subsamples:
            self.shortlist = TraceTracker.shortlist

    def rough_gains(self, runs: Ints, candidates: Floats) -> Floats | None:
        """Return first-order gains (runs, choices), or None if a step exceeds one level.

        As run i moves to x, the score changes as 2 (pᵀm(x) − bᵀc(x)) does, where p and b are the
        run's rows of C⁻¹ and of C⁻¹MC⁻¹.
        """
        if self._moments.subsamples:
            return super().rough_gains(runs, candidates)
        centers = self._design[runs]
        steps = candidates - centers[:, None]
        if (np.abs(steps) * (self._lattice.levels - 1) > 1.5).any():
            return None
        p = self._inverse[runs]
        b = p @ self._moment_matrix @ self._inverse
        drug_count = centers.shape[1]
        stencils = centers[:, None] + _FINITE_DIFFERENCE_STEP * np.eye(drug_count + 1, drug_count)
        values = np.empty(stencils.shape[:2])
        for start in range(0, len(runs), _GRADIENT_BATCH_SIZE):
            rows = slice(start, start + _GRADIENT_BATCH_SIZE)
            x = stencils[rows]
            m, _ = self._moments.compute_near(centers[rows], x, self._design, self._features)
            c = self._covariance.model.covariance(x.reshape(-1, drug_count), self._design)
            c = c.reshape(m.shape)
            values[rows] = np.vecdot(m, p[rows, None]) - np.vecdot(c, b[rows, None])
        gradients = 2 * (values[:, :-1] - values[:, -1:]) / _FINITE_DIFFERENCE_STEP
        return np.asarray(np.vecdot(steps, gradients[:, None]))

    def _apply_proposals(self, runs: Ints, cross: Floats, mutual: Floats, floors: Floats) -> Bools:
        """Exchange in the small problem left by conditioning on the other runs, then update C⁻¹.

        There, each old run and proposal is replaced by its residual from prediction by those runs.
        """
        c, m = cross
        block = self._inverse[np.ix_(runs, runs)]
        old_basis = np.linalg.solve(block, self._inverse[runs])
        weights = c @ self._inverse
        weights -= weights[:, runs] @ old_basis
        old_m, weights_m = np.split(np.concatenate([old_basis, weights]) @ self._moment_matrix, 2)
        residual_cross = np.array([c @ old_basis.T, (m - weights_m) @ old_basis.T])
        residual_mutual = mutual - [weights @ c.T, weights @ m.T + (m - weights_m) @ weights.T]
        new_block, block_moments = block.copy(), old_m @ old_basis.T
        is_accepted = exchange_trace(
            new_block, block_moments, np.arange(len(runs)), residual_cross, residual_mutual, floors
        )
        moved_runs, new_basis = runs[is_accepted], old_basis.copy()
        new_basis[is_accepted] = -weights[is_accepted]
        new_basis[is_accepted, moved_runs] = 1
        bases = np.concatenate([new_basis, old_basis])
        update = np.concatenate([new_block @ new_basis, -block @ old_basis])
        for start in range(0, len(self._inverse), _UPDATE_BATCH_SIZE):
            rows = slice(start, start + _UPDATE_BATCH_SIZE)  # few enough to stay in the CPU cache
            self._inverse[rows] += bases[:, rows].T @ update
        new_rows = m[is_accepted]
        new_rows[:, moved_runs] = mutual[1][np.ix_(is_accepted, is_accepted)]
        self._moment_matrix[moved_runs], self._moment_matrix[:, moved_runs] = new_rows, new_rows.T
        return is_accepted
