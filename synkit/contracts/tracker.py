"""The contract for the incremental evaluation of a design criterion."""

from abc import ABC, abstractmethod

import numpy as np

from synkit.runtime.arrays import Bools, Floats, Ints


class Tracker(ABC):
    """A criterion's optional fast path, which updates one design's score as runs are replaced.

    Invariant: ``gains(runs, candidates)[i, j]`` is `Criterion.score` of the design with run
    ``runs[i]`` replaced by ``candidates[i, j]``, minus that of the current design.
    """

    width: int = 0
    """The number of values that `gains` processes per candidate, beyond one per run.

    A search uses smaller batches and fewer sweeps as it grows.
    """

    cost: float = 1.0
    """Any further factor on the time of `gains`. A search divides its annealing sweeps by it."""

    shortlist: int = 5
    """The number of candidates per run that pass from `rough_gains` to `gains`."""

    @abstractmethod
    def gains(self, runs: Ints, candidates: Floats) -> Floats:
        """Compute the change in score for each single replacement, shaped (runs, choices).

        :param runs: The row indices of the runs that might be replaced.
        :param candidates: The coordinates that might replace each, shaped (runs, choices, drugs).
        """

    def rough_gains(self, runs: Ints, candidates: Floats) -> Floats | None:
        """Approximate `gains` cheaply, to select each run's `shortlist`; or return None.

        Invariant: its ranks correlate with those of `gains`, and it leaves the state unchanged.

        :param runs: The row indices of the runs that might be replaced.
        :param candidates: The coordinates that might replace each, shaped (runs, choices, drugs).
        """
        return None

    @abstractmethod
    def replace(self, run: int, point: Floats) -> None:
        """Replace one run of the tracked design with a lattice point.

        :param run: The run's row index.
        :param point: Its new coordinates, shaped (drugs,).
        """

    def exchange(self, runs: Ints, points: Floats, floors: Floats) -> Bools:
        """Replace each run in turn if its gain exceeds its floor; return a mask of those replaced.

        :param runs: The row indices of the runs that might be replaced.
        :param points: The new coordinates of each, shaped (runs, drugs).
        :param floors: The threshold on each gain, which is computed after the earlier replacements.
        """
        is_replaced = np.zeros(len(runs), dtype=bool)
        for i, run in enumerate(runs):
            is_replaced[i] = self.gains(runs[i : i + 1], points[i][None, None])[0, 0] > floors[i]
            if is_replaced[i]:
                self.replace(run, points[i])
        return is_replaced
