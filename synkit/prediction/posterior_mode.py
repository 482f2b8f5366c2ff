"""The posterior mode of a model's variance parameters, and Metropolis draws around it."""

from collections.abc import Callable
from typing import NamedTuple

import attrs
import numpy as np

from synkit.numerics.linalg import compute_covariance_factor
from synkit.prediction.likelihood import GaussianLikelihood
from synkit.runtime.arrays import Floats

_MAX_NEWTON_STEPS, _MAX_STEP_HALVINGS = 60, 8
_DECREMENT_TOLERANCE = 0.02
"""On the squared Newton decrement, which is twice the predicted gain in the log posterior."""

MAX_DEVIANCE_EXCESS = 1.0
"""A solver that stops short of its tolerance counts as converged if −2 × the log posterior is
within this of its minimum, so that the estimate is within one posterior SD of the mode."""


class ChainOptions(NamedTuple):
    draw_count: int
    thinning: int
    step_size: float


@attrs.frozen(eq=False)
class LogPosterior[L: GaussianLikelihood]:
    """A likelihood under a normal prior: log parameters = mean + factor · u, with u ~ N(0, I)."""

    evaluate_likelihood: Callable[[Floats], L]
    """A function of the log parameters, which raises `LinAlgError` if C is singular there."""
    prior_mean: Floats
    prior_factor: Floats

    def evaluate(self, u: Floats) -> tuple[L, float]:
        """Return the likelihood at `u`, and the negative log posterior up to a constant."""
        likelihood = self.evaluate_likelihood(self.prior_mean + self.prior_factor @ u)
        return likelihood, float(likelihood.cost + u @ u / 2)

    def try_evaluate(self, u: Floats) -> tuple[L | None, float]:
        try:
            return self.evaluate(u)
        except np.linalg.LinAlgError:
            return None, np.inf


@attrs.frozen(eq=False)
class PosteriorMode[L: GaussianLikelihood]:
    """The mode `u`, with the `precision` of Laplace's normal approximation around it."""

    posterior: LogPosterior[L]
    u: Floats
    likelihood: L
    precision: Floats
    converged: bool

    @property
    def log_evidence(self) -> float:
        log_determinant = np.linalg.slogdet(self.precision)[1]
        return float(-self.likelihood.cost - (self.u @ self.u + log_determinant) / 2)

    def sample_likelihoods(self, options: ChainOptions, rng: np.random.Generator) -> list[L]:
        """Draw by Metropolis, with Crank-Nicolson proposals that preserve the approximation."""
        factor, step_size = compute_covariance_factor(self.precision), options.step_size
        current, z, draws = self.likelihood, np.zeros(len(self.u)), []
        excess_cost = current.cost + self.u @ self.u / 2  # relative to the approximation
        for step in range(1, options.draw_count * options.thinning + 1):
            proposal = np.sqrt(1 - step_size**2) * z + step_size * rng.standard_normal(len(z))
            trial, cost = self.posterior.try_evaluate(self.u + factor @ proposal)
            trial_excess_cost = cost - proposal @ proposal / 2
            if trial_excess_cost - excess_cost < rng.exponential() and trial:
                current, z, excess_cost = trial, proposal, trial_excess_cost
            if step % options.thinning == 0:
                draws.append(current)
        return draws


def find_posterior_mode[L: GaussianLikelihood](
    posterior: LogPosterior[L], u: Floats
) -> PosteriorMode[L]:
    """Take damped Newton steps from `u`, halving each until it raises the posterior."""
    (likelihood, cost), factor = posterior.evaluate(u), posterior.prior_factor
    for _ in range(_MAX_NEWTON_STEPS):
        gradient, information = likelihood.compute_gradient_and_information()
        gradient = factor.T @ gradient + u
        precision = factor.T @ information @ factor + np.eye(len(u))
        step = -np.linalg.solve(precision, gradient)
        decrement = float(-step @ gradient)
        mode = PosteriorMode(posterior, u, likelihood, precision, decrement < MAX_DEVIANCE_EXCESS)
        if decrement < _DECREMENT_TOLERANCE:
            break
        step /= max(np.abs(factor @ step).max() / 2, 1)  # no log parameter moves by more than 2
        for _ in range(_MAX_STEP_HALVINGS):
            trial, trial_cost = posterior.try_evaluate(u + step)
            if trial and trial_cost < cost:
                u, likelihood, cost = u + step, trial, trial_cost
                break
            step /= 2
        else:
            break
    return mode
