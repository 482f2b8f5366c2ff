"""Profile-likelihood intervals for the interaction parameters.

At a bound, the best fit with the parameter fixed there has a residual sum of squares t²σ² above the
minimum. Unlike an estimate ± t standard errors, this follows a likelihood that is skewed or flat,
as it is wherever the doses stop short of a plateau.
"""

from collections.abc import Sequence
from functools import partial

import attrs
import numpy as np

from synkit.analysis.parametric.solution import Solution
from synkit.analysis.parametric.surface import Interaction
from synkit.runtime.arrays import Floats

MAX_ITERATIONS = 7
RELATIVE_TOLERANCE = 0.05
"""A bound is interpolated once a trial's statistic is within this fraction of t."""

MAX_FIRST_STEP, MAX_GROWTH = 1.5, 4.0
"""The limits on the first offset, and on the ratio of one offset to the last. Each trial starts
from the previous one, and a longer step could end in another local minimum."""


@attrs.frozen(eq=False)
class ConstrainedFit:
    """The best fit with one interaction fixed at `offset` from its estimate."""

    offset: float
    statistic: float
    """The square root of the rise in χ². A normal likelihood makes it proportional to `offset`."""

    vector: Floats


@attrs.define(eq=False)
class ProfileBound:
    """The state of the search for a lower (`side` −1) or an upper (`side` 1) confidence bound."""

    interaction: Interaction
    estimate: float
    side: int
    inside: ConstrainedFit
    """The farthest trial that lies within the interval."""

    offset: float
    """The next trial's distance from `estimate` and, after the search, the bound's."""

    start: Floats
    outside: ConstrainedFit | None = None
    is_finished: bool = False

    @property
    def value(self) -> float:
        return self.estimate + self.side * self.offset

    @property
    def max_offset(self) -> float:
        return max(self.interaction.search_limit - self.side * self.estimate, 0.0)

    @property
    def is_open(self) -> bool:
        """Whether the interval includes every value up to the search limit."""
        return self.outside is None and self.offset >= self.max_offset

    def update_bracket(self, trial: ConstrainedFit, critical_value: float) -> None:
        """Record `trial`, and choose the next offset by extrapolation or by the secant method."""
        if trial.statistic < critical_value:
            self.inside = trial
        else:
            self.outside = trial
        inside, outside = self.inside, self.outside
        error = abs(trial.statistic - critical_value)
        self.is_finished = error < RELATIVE_TOLERANCE * critical_value
        if outside is None:
            self.is_finished |= trial.offset >= self.max_offset
            growth = critical_value / max(trial.statistic, critical_value / MAX_GROWTH)
            self.offset, self.start = min(growth * trial.offset, self.max_offset), trial.vector
        else:
            weight = (critical_value - inside.statistic) / (outside.statistic - inside.statistic)
            if not self.is_finished:  # a steep rise beyond the bound would stall the secant method
                weight = min(max(weight, 0.2), 0.9)
            self.offset = inside.offset + weight * (outside.offset - inside.offset)
            self.start = inside.vector + weight * (outside.vector - inside.vector)


def find_profile_bounds(
    solution: Solution, critical_value: float
) -> tuple[list[ProfileBound], Floats | None]:
    """Return each interaction's lower and upper bound, and any trial that beat `solution`."""
    bounds, noise_sd = _initialise_bounds(solution, critical_value), solution.noise_sd
    better_vector, min_rss = None, solution.rss - 0.1 * noise_sd**2
    for _ in range(MAX_ITERATIONS):
        if not (active := [bound for bound in bounds if not bound.is_finished]):
            break
        starts, constrain = np.array([b.start for b in active]), partial(_set_trial_values, active)
        vectors, rss, _ = solution.problem.minimise_rss(starts, noise_sd, constrain)
        statistics = np.sqrt(np.maximum(rss - solution.rss, 0)) / noise_sd
        for bound, statistic, vector in zip(active, statistics.tolist(), vectors, strict=True):
            bound.update_bracket(ConstrainedFit(bound.offset, statistic, vector), critical_value)
        if rss.min() < min_rss:
            better_vector, min_rss = vectors[rss.argmin()], rss.min()
    for bound in bounds:
        if not bound.is_finished and bound.outside is None:
            bound.offset = bound.max_offset
    return bounds, better_vector


def _initialise_bounds(solution: Solution, critical_value: float) -> list[ProfileBound]:
    """Start at the Wald bounds, with the other parameters at their conditional means."""
    interactions = solution.problem.model.interactions
    estimates, factor = solution.propagate_covariance(
        lambda params: np.column_stack([term.get_values(params) for term in interactions])
    )
    optimum, bounds = ConstrainedFit(0.0, 0.0, solution.vector), []
    for interaction, estimate, row in zip(interactions, estimates.tolist(), factor, strict=True):
        variance = float(row @ row) + 1e-12
        for side in (-1, 1):
            bound = ProfileBound(interaction, estimate, side, optimum, 0.0, optimum.vector)
            bound.offset = min(critical_value * variance**0.5, MAX_FIRST_STEP, bound.max_offset)
            step = side * bound.offset * (solution.covariance_factor @ row) / variance
            bound.start = optimum.vector + step / max(np.abs(step).max(), 1)
            bound.is_finished = bound.max_offset == 0
            bounds.append(bound)
    return bounds


def _set_trial_values(bounds: Sequence[ProfileBound], params: Floats) -> Floats:
    """Fix each bound's interaction at its trial value, in that bound's contiguous rows."""
    for bound, rows in zip(bounds, params.reshape(len(bounds), -1, params.shape[1]), strict=True):
        bound.interaction.set_value(rows, bound.value)
    return params
