"""The least-squares fit of a parametric surface to all of a block's doses."""

import math
from collections.abc import Callable
from typing import Self

import attrs
import numpy as np

from synkit.analysis.parametric.surface import DoseGrid, ParametricSurface
from synkit.builtin.marginals.hill import Hill
from synkit.fitting import Tangent, solve_least_squares, tangent
from synkit.fitting.single_drugs import INITIAL_NOISE_SD, MIN_NOISE_SD
from synkit.fitting.whitening import propagate_covariance, restore_parameters, whiten_parameters
from synkit.models.dose_groups import DoseGroups
from synkit.runtime.arrays import Bools, Floats
from synkit.runtime.errors import BlockError

PRIOR_INFLATION = 30.0
"""The priors' SDs, in prior scales. These methods are defined by least squares, so the priors only
keep unidentified parameters finite. The solver still steps by at most one prior scale."""

TOLERANCE = 0.01
"""The predicted reduction of χ² below which the solver stops."""

MIN_LACK_OF_FIT_DF = 5
"""With this many more doses than parameters, the noise is estimated from the dose means only. An
error that replicates share, or lack of fit, then widens the intervals as it should."""

type Constraint = Callable[[Floats], Floats]


@attrs.frozen(eq=False)
class SurfaceProblem:
    """A surface and its data. The solver works on vectors that are whitened by the prior scales."""

    model: ParametricSurface
    grid: DoseGrid
    means: Floats
    counts: Floats
    prior_mean: Floats
    loading: Floats
    replicate_rss: float
    """The replicates' sum of squares about their means, or 0 if the noise estimate omits it."""

    residual_df: int
    starts: Floats

    @classmethod
    def from_wells(cls, model: ParametricSurface, groups: DoseGroups, fractions: Floats) -> Self:
        """Set up the fit to `fractions`, the fraction unaffected in each of `groups.well`."""
        means, hill = groups.mean(fractions), Hill()
        monotherapy_masks = (groups.doses.T > 0) & ~groups.combined
        data = [(groups.doses[mask, i], means[mask]) for i, mask in enumerate(monotherapy_masks)]
        prior_mean, scale = model.build_prior(np.stack([hill.prior(*xy) for xy in data], axis=1))
        loading = np.diag(scale)[scale > 0]
        rss, df = 0.0, len(means) - len(loading)
        if df < MIN_LACK_OF_FIT_DF:
            rss = float(((fractions - means[groups.group]) ** 2).sum())
            df = len(fractions) - len(loading)
        if df < 1:
            raise BlockError(
                f"it has {len(fractions)} wells, too few for a surface with {len(loading)} "
                'parameters. Add doses, or use `method="anchored"`'
            )
        params = model.build_starts(np.array([hill.start(*xy) for xy in data]), 1 - means.min())
        grid, starts = (
            DoseGrid.from_doses(groups.doses),
            whiten_parameters(params, prior_mean, loading),
        )
        return cls(model, grid, means, groups.counts, prior_mean, loading, rss, df, starts)

    def to_params(self, vectors: Floats) -> Floats:
        return restore_parameters(vectors, self.prior_mean, self.loading)

    def predict_means(self, vectors: Floats, constrain: Constraint | None = None) -> Floats:
        params = self.to_params(vectors)
        return self.model.evaluate_surface(constrain(params) if constrain else params, self.grid)

    def minimise_rss(
        self, starts: Floats, noise_sd: float, constrain: Constraint | None = None
    ) -> tuple[Floats, Floats, Bools]:
        """Return each start's solution, its residual sum of squares, and whether it converged."""
        weights = self.counts * (PRIOR_INFLATION / noise_sd) ** 2
        tolerance = TOLERANCE * PRIOR_INFLATION**2
        result = solve_least_squares(
            lambda x: self.predict_means(x, constrain), starts, self.means, weights, tolerance
        )
        vectors = result.solutions
        rss = (result.costs - np.vecdot(vectors, vectors)) * (noise_sd / PRIOR_INFLATION) ** 2
        if constrain:
            params = constrain(self.to_params(vectors))
            vectors = whiten_parameters(params, self.prior_mean, self.loading)
        return vectors, rss, result.converged

    def find_solution(self, starts: Floats, noise_sd: float = INITIAL_NOISE_SD) -> Solution:
        """Take the best of `starts`, and refine it under the noise SD that its residuals give."""
        for _ in range(3):
            vectors, rss, converged = self.minimise_rss(starts, noise_sd)
            best = int(np.argmin(rss))
            starts, previous_sd = vectors[best, None], noise_sd
            variance = (max(rss[best], 0.0) + self.replicate_rss) / self.residual_df
            noise_sd = max(math.sqrt(variance), MIN_NOISE_SD)
            if len(vectors) == 1 and noise_sd > previous_sd / 2:
                break
        linear = tangent(self.predict_means, starts[0])
        inflated = Tangent(linear.at, linear.value, PRIOR_INFLATION * linear.jacobian)
        factor = PRIOR_INFLATION * inflated.root(np.sqrt(self.counts) / noise_sd)
        return Solution(self, starts[0], factor, float(rss[best]), noise_sd, bool(converged[best]))


@attrs.frozen(eq=False)
class Solution:
    """A fitted surface. `rss` is over the dose means, each weighted by its number of wells."""

    problem: SurfaceProblem
    vector: Floats
    covariance_factor: Floats
    rss: float
    noise_sd: float
    converged: bool

    def propagate_covariance(self, function: Callable[[Floats], Floats]) -> tuple[Floats, Floats]:
        """Return `function` of the parameters, and its covariance factor by the delta method."""
        return propagate_covariance(
            lambda x: function(self.problem.to_params(x)), self.vector, self.covariance_factor
        )
