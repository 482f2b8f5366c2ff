"""The four criteria of Huang, Fang & Tan (2018). Each is a log-determinant."""

import math

import attrs
import numpy as np

from synkit.gp import InformationTracker, LogDetTracker, Problem, log_det
from synkit.gp.model import MIN_DIFFERENTIABLE_NUGGET
from synkit.numerics.linalg import invert_positive_definite
from synkit.plugin import Criterion, Tracker
from synkit.runtime.arrays import Floats


class _PerRunCriterion(Criterion):
    def efficiency(self, score: float, best: float, runs: int, problem: Problem) -> float:
        return math.exp((score - best) / runs)


class _PerTermCriterion(Criterion):
    def efficiency(self, score: float, best: float, runs: int, problem: Problem) -> float:
        return math.exp((score - best) / len(problem.model.terms))


class MaxEntropy(_PerRunCriterion):
    """log det C: equation 14 of Huang, Fang & Tan (2018)."""

    name = "max-entropy"

    def score(self, designs: Floats, problem: Problem) -> Floats:
        return log_det(problem.model.C(designs))

    def track(self, design: Floats, problem: Problem) -> Tracker:
        return LogDetTracker(design, [problem.model], [1])


class GpOnly(_PerRunCriterion):
    """log det V, which ignores the terms: equation 21 of Huang, Fang & Tan (2018)."""

    name = "gp-only"

    def score(self, designs: Floats, problem: Problem) -> Floats:
        return log_det(problem.model.V(designs))

    def track(self, design: Floats, problem: Problem) -> Tracker:
        return LogDetTracker(design, [problem.model.without_terms()], [1])


class BayesianD(_PerTermCriterion):
    """log det(ZᵀV⁻¹Z + I/τ): the second factor of equation 22 of Huang, Fang & Tan (2018)."""

    name = "bayesian-d"

    def score(self, designs: Floats, problem: Problem) -> Floats:
        model = problem.model
        z = model.Z(designs)
        information = z.mT @ np.linalg.solve(model.V(designs), z)
        return log_det(information + np.diag(1 / model.prior))

    def track(self, design: Floats, problem: Problem) -> Tracker:
        return LogDetTracker(design, [problem.model, problem.model.without_terms()], [1, -1])

    def linearize_information(
        self, design: Floats, well_counts: Floats, candidates: Floats, problem: Problem
    ) -> tuple[float, Floats] | None:
        """Φ = det^(1/terms). One more well adds MSE(x) / σ_ε² to log det C, and likewise to V's."""
        model = attrs.evolve(problem.model, wells=well_counts)
        if model.noise_ratio < MIN_DIFFERENTIABLE_NUGGET * well_counts.max():
            return None
        given_c, given_v = model.condition(design), model.without_terms().condition(design)
        term_count = len(model.terms)
        log_ratio = 2 * np.log(given_c.factor.diagonal() / given_v.factor.diagonal()).sum()
        information = math.exp((log_ratio - np.log(model.prior).sum()) / term_count)
        variance = given_c.variance(candidates) - given_v.variance(candidates)
        return information, information * variance / (model.noise_ratio * term_count)


class DOptimal(_PerTermCriterion):
    """log det ZᵀWZ: the classical criterion, which ignores f."""

    name = "d-optimal"

    def score(self, designs: Floats, problem: Problem) -> Floats:
        z = problem.model.Z(designs)
        return log_det((z.mT * problem.model.W(designs.shape[1])) @ z)

    def track(self, design: Floats, problem: Problem) -> Tracker:
        return InformationTracker(design, problem.model)

    def linearize_information(
        self, design: Floats, well_counts: Floats, candidates: Floats, problem: Problem
    ) -> tuple[float, Floats] | None:
        """Φ = det(ZᵀWZ)^(1/terms), whose derivative is Φ z(x)ᵀ(ZᵀWZ)⁻¹z(x) / terms."""
        z, rows = problem.model.Z(design), problem.model.Z(candidates)
        matrix = (z.T * well_counts) @ z
        if not (information := math.exp(log_det(matrix) / len(matrix))):
            return None
        variance = np.vecdot(rows @ invert_positive_definite(matrix), rows)
        return information, information * variance / len(matrix)

    def min_runs(self, problem: Problem) -> int:
        return len(problem.model.terms)
