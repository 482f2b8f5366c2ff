"""Coordinate exchange from one start: Algorithm 1 of Huang, Fang & Tan (2018), on the lattice.

A sweep takes the runs in batches. It scores every move of a batch at once, selects one move for
each run, and then has the tracker confirm those in turn against the design as it changes.
"""

import math
from concurrent.futures import CancelledError
from threading import Event
from typing import Any

import numpy as np

from synkit.contracts.guard import wrap_plugin_errors
from synkit.design.moves import Proposer, propose_one_step, propose_two_steps
from synkit.design.scoring import ScoreTracker, score_design
from synkit.design.ties import argmax_with_tolerance, argsort_with_tolerance
from synkit.gp import Problem
from synkit.plugin import Criterion, Tracker
from synkit.runtime.arrays import Bools, Floats, Ints
from synkit.runtime.errors import PluginError

_BATCH_ENTRIES = 200_000
"""Candidates × runs in one batch: enough to amortise Python's overhead, yet fit the CPU cache."""
_MIN_CANDIDATES, _MAX_CANDIDATES = 400, 2000  # in one batch
_SCREENED_BATCH_SIZE = 64
_MIN_TOLERANCE, _RELATIVE_TOLERANCE = 1e-12, 1e-7
"""Gains are tied within the sum of the first, and the second times the median absolute gain."""


def _raise_mmap_threshold() -> None:
    """Free one large array, after which glibc reuses smaller ones instead of mapping each anew.

    Without this, page faults take a quarter of a search's time.
    """
    np.empty(3_000_000)


class Exchange:
    """The state of one design under optimisation. Its runs stay feasible."""

    def __init__(
        self,
        criterion: Criterion,
        problem: Problem,
        points: Ints,
        rng: np.random.Generator,
        cancel_event: Event | None = None,
    ) -> None:
        self._cancel_event = cancel_event or Event()
        self.criterion, self.problem, self.rng = criterion, problem, rng
        self.points = points.copy()
        """The level indices of the new runs, (runs, drugs)."""
        self.gain_magnitudes = np.zeros(len(points))
        """For each run, the absolute gain of its best move when it was last visited."""
        self._lattice = problem.region.lattice
        self._keys = self._lattice.keys(np.concatenate([points, problem.taken]))
        self.allows_repeats = self.has_repeats
        """Whether a run may move to a point that the design holds already."""
        _raise_mmap_threshold()
        self.reset_tracker()

    @property
    def has_repeats(self) -> bool:
        return len(np.unique(self._keys)) < len(self._keys)

    def reset_tracker(self) -> None:
        """Create a new tracker, which discards the rounding error that updates accumulate."""
        design = self.problem.design(self.points)
        with wrap_plugin_errors(self.criterion, "track"):
            tracker = self.criterion.track(design, self.problem)
        self.has_fast_path = tracker is not None
        self._tracker: Tracker = tracker or ScoreTracker(self.criterion, design, self.problem)
        self.tracker_width = getattr(tracker, "width", Tracker.width)
        self.tracker_cost = getattr(tracker, "cost", Tracker.cost)
        self._top_k = getattr(tracker, "shortlist", Tracker.shortlist)
        self.tolerance = 0.0
        """The difference up to which gains are tied. The first batch of moves sets it."""

    def is_screened(self, propose: Proposer) -> bool:
        """Return whether a sweep scores only a few steps, selected by their approximate gains."""
        is_local = propose in (propose_one_step, propose_two_steps)
        return is_local and self._top_k < Tracker.shortlist

    def count_choices(self, propose: Proposer) -> int:
        """Return the number of moves that `propose` offers a run. This may advance `rng`."""
        return int(propose(self.points[:1], self.problem.region, self.rng).shape[1])

    def compute_score(self) -> float:
        return score_design(self.criterion, self.problem.design(self.points), self.problem)

    def run_sweep(self, propose: Proposer, temperature: float = 0, runs: Ints | None = None) -> int:
        """Offer one move to each run, or to the indices in `runs`. Return the number that moved.

        Above zero `temperature`, a small loss may be accepted.
        """
        order = self.rng.permutation(np.arange(len(self.points)) if runs is None else runs)
        move_count, batch_size = 0, 1
        if self.has_fast_path:
            n = len(self.points) + len(self.problem.done)
            capacity = max(_BATCH_ENTRIES // (n + self.tracker_width), min(n, _MIN_CANDIDATES))
            batch_size = min(capacity, _MAX_CANDIDATES) // self.count_choices(propose) + 1
            if self.is_screened(propose):
                batch_size = _SCREENED_BATCH_SIZE
        for batch in np.array_split(order, math.ceil(len(order) / batch_size)):
            if self._cancel_event.is_set():
                raise CancelledError
            move_count += self._move_batch(batch, propose, temperature)
        return move_count

    def _move_batch(self, runs: Ints, propose: Proposer, temperature: float) -> int:
        candidates, is_valid = self._list_candidates(runs, propose)
        if not is_valid.any():
            return 0
        rows = runs + len(self.problem.done)
        estimates = self._compute_gains("rough_gains", rows, candidates, is_valid)
        if estimates is not None:
            order = argsort_with_tolerance(-estimates, self.tolerance)[:, : self._top_k]
            candidates, is_valid = _select_moves(order, candidates, is_valid)
        gains = self._compute_gains("gains", rows, candidates, is_valid)
        self.gain_magnitudes[runs] = np.abs(gains.max(axis=1))
        # Gumbel noise on every choice samples the Boltzmann distribution. Column 0 is no move.
        noise = temperature * self.rng.gumbel(size=(len(runs), gains.shape[1] + 1))
        choices = argmax_with_tolerance(gains + noise[:, 1:], self.tolerance)
        best_choices = np.arange(len(runs)), choices
        proposals, gains = candidates[best_choices], gains[best_choices]
        floors = noise[:, 0] - noise[:, 1:][best_choices] + self.tolerance
        keys = self._lattice.keys(proposals)
        indices = np.flatnonzero(gains > floors)
        if not self.allows_repeats:
            indices = indices[np.unique(keys[indices], return_index=True)[1]]
        if not len(indices):
            return 0
        indices = indices[argsort_with_tolerance(floors[indices] - gains[indices], self.tolerance)]
        with wrap_plugin_errors(self.criterion, "its tracker's exchange"):
            x = self._lattice.coordinates(proposals[indices])
            indices = indices[self._tracker.exchange(rows[indices], x, floors[indices])]
        self.points[runs[indices]], self._keys[runs[indices]] = proposals[indices], keys[indices]
        return len(indices)

    def _list_candidates(self, runs: Ints, propose: Proposer) -> tuple[Ints, Bools]:
        """Return the moves (runs, choices, drugs), and a mask of those that are allowed."""
        region = self.problem.region
        candidates = propose(self.points[runs], region, self.rng)
        keys = self._lattice.keys(candidates)
        if self.allows_repeats:
            is_valid = keys != self._keys[runs, None]
        else:
            used_keys = np.sort(self._keys)
            is_valid = used_keys.take(np.searchsorted(used_keys, keys), mode="clip") != keys
        if region.constrained:
            is_valid &= region.allows(candidates)
        if (max_valid_count := is_valid.sum(axis=1).max()) < is_valid.shape[1]:
            order = np.argsort(~is_valid, axis=1, kind="stable")[:, :max_valid_count]
            return _select_moves(order, candidates, is_valid)
        return candidates, is_valid

    def _compute_gains(self, method: str, rows: Ints, candidates: Ints, is_valid: Bools) -> Any:
        """Call the tracker's `gains` or `rough_gains`, and give −inf to each invalid move."""
        with wrap_plugin_errors(self.criterion, f"its tracker's {method}"):
            gains = getattr(self._tracker, method)(rows, self._lattice.coordinates(candidates))
            if gains is None and method == "rough_gains":
                return None
            gains = np.asarray(gains, dtype=float)
        if gains.shape != is_valid.shape or np.isnan(gains).any():
            raise PluginError(
                f"The criterion plugin '{self.criterion}' returned NaN or a wrong shape from its "
                f"tracker's {method}(): expected shape {is_valid.shape}, got {gains.shape}."
            )
        if not self.tolerance:
            magnitude = compute_median_magnitude(gains[is_valid])
            self.tolerance = _MIN_TOLERANCE + _RELATIVE_TOLERANCE * magnitude
        return np.where(is_valid, gains, -np.inf)


def compute_median_magnitude(gains: Floats) -> float:
    """Return the median of |`gains`|. A gain to or from a singular design counts as 0."""
    magnitudes = np.abs(gains)
    return float(np.median(np.where(magnitudes < 1e200, magnitudes, 0)))


def _select_moves(choices: Ints, moves: Ints, mask: Bools) -> tuple[Ints, Bools]:
    """Return, for each run, the entries of `moves` and `mask` at its row of `choices`."""
    indices = np.arange(len(mask))[:, None], choices
    return moves[indices], mask[indices]
