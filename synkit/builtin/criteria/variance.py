"""The default criterion, which minimises the mean squared error of prediction."""

import attrs
import numpy as np

from synkit.gp import Problem, TraceTracker
from synkit.gp.large_tracker import MIN_LARGE_RUN_COUNT, LargeTraceTracker
from synkit.gp.model import MIN_DIFFERENTIABLE_NUGGET
from synkit.numerics.linalg import invert_positive_definite
from synkit.plugin import Criterion, Tracker
from synkit.runtime.arrays import Floats


class IntegratedVariance(Criterion):
    """tr(C⁻¹M): the least mean squared error of prediction over the candidates."""

    name = "integrated-variance"

    def score(self, designs: Floats, problem: Problem) -> Floats:
        model, moments = problem.averaged_model, problem.moments
        return np.array(
            [np.vdot(invert_positive_definite(model.C(x)), moments.M(x)) for x in designs]
        )

    def track(self, design: Floats, problem: Problem) -> Tracker:
        tracker_class = LargeTraceTracker if len(design) >= MIN_LARGE_RUN_COUNT else TraceTracker
        return tracker_class(design, problem)

    def linearize_information(
        self, design: Floats, well_counts: Floats, candidates: Floats, problem: Problem
    ) -> tuple[float, Floats] | None:
        """Φ = 1 / mean MSE. One more well at x lowers MSE(u) by Cov(x, u | design)² / σ_ε²."""
        model, moments = attrs.evolve(problem.averaged_model, wells=well_counts), problem.moments
        if model.noise_ratio < MIN_DIFFERENTIABLE_NUGGET * well_counts.max():
            return None
        inverse = invert_positive_definite(model.C(design))
        features, x_features = map(moments.compute_features, (design, candidates))
        M = moments.compute_cross(design, features, design, features)
        m = moments.compute_cross(candidates, x_features, design, features)
        u = model.covariance(candidates, design) @ inverse
        reduction = moments.compute_diagonal(candidates, x_features) + np.vecdot(u, u @ M - 2 * m)
        information = 1 / (moments.mean_prior_variance - float(np.vdot(inverse, M)))
        return information, information**2 * reduction / model.noise_ratio

    def efficiency(self, score: float, best: float, runs: int, problem: Problem) -> float:
        """Return the best design's mean squared error over this design's."""
        mean_v = problem.moments.mean_prior_variance
        return max(mean_v - best, 1e-12) / max(mean_v - score, 1e-12)
