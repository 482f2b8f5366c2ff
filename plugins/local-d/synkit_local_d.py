"""Locally D-optimal designs for a parametric dose-response surface, in real doses."""

import functools
import itertools
import math

import attrs
import numpy as np

from synkit import InputError
from synkit.gp import InformationTracker, Problem, log_det
from synkit.plugin import Criterion, Floats, Register, Tracker, hookimpl


@attrs.frozen
class LocalD(Criterion):
    """The most information on IC50s, slopes and pairwise interactions, near the study's guesses.

    Drug i occupies hᵢ = dᵐ / (dᵐ + IC50ᵐ). Viability is Π (1 − Eᵢhᵢ) × (1 − Σ βᵢⱼhᵢhⱼ), which is
    Bliss independence where every β is 0.
    """

    name = "local-d"

    partner: str | None = None
    """A drug's name. If it is set, only the pairs that contain this drug have a β."""

    def list_pairs(self, problem: Problem) -> list[tuple[int, int]]:
        pairs = list(itertools.combinations(range(len(problem.drugs)), 2))
        if self.partner is None:
            return pairs
        if self.partner not in problem.names:
            raise InputError(
                f"local-d: no drug is named '{self.partner}'. "
                f"Choose the partner from {', '.join(problem.names)}."
            )
        return [pair for pair in pairs if problem.names.index(self.partner) in pair]

    def compute_gradient(self, x: Floats, problem: Problem) -> Floats:
        """Differentiate viability in each log IC50, log slope and β at β = 0: (..., parameters)."""
        ic50 = np.array([drug.ic50 or drug.dose(0.5) for drug in problem.drugs])
        slope = np.array([drug.slope for drug in problem.drugs])
        max_effect = np.array([drug.max_effect for drug in problem.drugs])
        odds = (problem.doses(x) / ic50) ** slope
        occupancy = odds / (1 + odds)
        unaffected = 1 - max_effect + max_effect / (1 + odds)
        # Minus the derivative of log viability with respect to the log odds.
        sensitivity = max_effect * occupancy / (1 + odds) / unaffected
        log_odds = np.log(np.where(odds > 0, odds, 1))
        first, second = np.array(self.list_pairs(problem), dtype=int).reshape(-1, 2).T
        joint_occupancy = occupancy[..., first] * occupancy[..., second]
        log_gradients = [sensitivity * slope, -sensitivity * log_odds, -joint_occupancy]
        return unaffected.prod(axis=-1, keepdims=True) * np.concatenate(log_gradients, axis=-1)

    def score(self, designs: Floats, problem: Problem) -> Floats:
        """Compute log det JᵀWJ, where J holds the gradient at each run."""
        jacobian = self.compute_gradient(designs, problem)
        return log_det((jacobian.mT * problem.model.W(designs.shape[1])) @ jacobian)

    def track(self, design: Floats, problem: Problem) -> Tracker:
        gradient = functools.partial(self.compute_gradient, problem=problem)
        return InformationTracker(design, problem.model, gradient)

    def linearize_information(
        self, design: Floats, well_counts: Floats, candidates: Floats, problem: Problem
    ) -> tuple[float, Floats] | None:
        """Return det(JᵀWJ)^(1/p) and its derivative in each candidate's wells, for the bound."""
        jacobian, rows = (self.compute_gradient(x, problem) for x in (design, candidates))
        matrix = (jacobian.T * well_counts) @ jacobian
        if not (information := math.exp(log_det(matrix) / len(matrix))):
            return None
        variance = np.vecdot(rows, np.linalg.solve(matrix, rows.T).T)
        return information, information * variance / len(matrix)

    def min_runs(self, problem: Problem) -> int:
        return 2 * len(problem.drugs) + len(self.list_pairs(problem))

    def efficiency(self, score: float, best: float, runs: int, problem: Problem) -> float:
        """Return the D-efficiency: the ratio of the determinants, per parameter."""
        return math.exp((score - best) / self.min_runs(problem))


@hookimpl
def register_criteria(register: Register) -> None:
    register(LocalD)
