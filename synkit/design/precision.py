"""The prediction error of a design: ARMSE of Huang, Fang & Tan (2018, section 4.2), and others."""

import math

import attrs
import numpy as np

from synkit.gp import Model, Posterior, Problem, Region
from synkit.gp.moments import LatticeMoments
from synkit.gp.problem import CRITERION_SAMPLE_SIZE
from synkit.runtime.arrays import Floats, Ints
from synkit.runtime.seeds import spawn_rng

DESIGN_SPACE_FRACTIONS = np.linspace(0, 1, 101)
_MAX_EVALUATION_POINTS, _SUBSAMPLE_SIZE = 16_000, 1024


@attrs.frozen(eq=False, kw_only=True)
class Precision:
    """Summaries of MSE(x) over the candidates outside the design, in units of σ_f²."""

    armse: float = 0.0
    """The mean of the relative MSE, MSE(x) / v(x)."""
    armse_error: float = 0.0
    """The standard error of `armse`: 0 if every candidate was evaluated."""
    mean_variance: float = 0.0
    worst_variance: float = 0.0
    """The largest MSE(x) evaluated. In a sampled region, random corners are evaluated too."""
    f_explained: float = 1.0
    """The fraction of the variance of f that the design removes."""
    quantiles: Floats = attrs.field(
        factory=lambda: np.zeros(len(DESIGN_SPACE_FRACTIONS)), repr=False
    )
    """The quantiles of MSE(x) / v(x) at `DESIGN_SPACE_FRACTIONS`."""


def select_evaluation_points(region: Region) -> Ints:
    """Return every candidate, or a sample disjoint from the one that criteria optimise over."""
    if region.listed or len(region.points) < 2 * CRITERION_SAMPLE_SIZE:
        return region.points
    return region.points[CRITERION_SAMPLE_SIZE:][:_MAX_EVALUATION_POINTS]


def evaluate_precision(problem: Problem, design: Floats) -> Precision:
    """Return the precision of `design`: the coordinates (runs, drugs), including runs done."""
    region, lattice = problem.region, problem.region.lattice
    design_points = lattice.points_among(design)
    x = lattice.coordinates(lattice.without(select_evaluation_points(region), design_points))
    if not len(x):
        return Precision()
    posterior = problem.model.condition(design)
    mse, v = posterior.variance(x), problem.model.prior_variance(x)
    relative_mse = mse / v
    armse, mean_mse, max_mse, sampling_sd = relative_mse.mean(), mse.mean(), mse.max(), 0.0
    if not region.listed:
        sampling_sd = relative_mse.std()
        corners = spawn_rng(0, "corners").integers(2, size=(_SUBSAMPLE_SIZE, lattice.drugs))
        corners *= lattice.levels - 1
        corners = lattice.without(corners[region.allows(corners)], design_points)
        max_mse = posterior.variance(lattice.coordinates(corners)).max(initial=max_mse)
    if not region.listed and isinstance(problem.moments, LatticeMoments):
        # MSE and v have exact means, so as control variates they remove most sampling error.
        mean_mse, mean_v = _compute_exact_means(problem, posterior, design_points)
        controls = np.column_stack([np.ones(len(x)), mse - mean_mse, v - mean_v])
        coefficients = np.linalg.lstsq(controls, relative_mse, rcond=1e-9)[0]
        armse, sampling_sd = coefficients[0], (relative_mse - controls @ coefficients).std()
    return Precision(
        armse=float(armse),
        armse_error=float(sampling_sd / math.sqrt(len(x))),
        mean_variance=float(mean_mse),
        worst_variance=float(max_mse),
        f_explained=float(posterior.f_explained(x[:_SUBSAMPLE_SIZE]).mean()),
        quantiles=np.quantile(relative_mse, DESIGN_SPACE_FRACTIONS),
    )


def _compute_exact_means(problem: Problem, posterior: Posterior[Model], excluded: Ints) -> Floats:
    """Return the means of MSE(x) and v(x) over the lattice without the `excluded` points."""
    lattice, mean_v = problem.region.lattice, problem.moments.mean_prior_variance
    mean_mse = mean_v - np.trace(posterior.solve(problem.moments.M(posterior.design)))
    x, point_weight = lattice.coordinates(excluded), 1 / lattice.size
    excluded_sums = np.array([posterior.variance(x).sum(), problem.model.prior_variance(x).sum()])
    means = np.array([mean_mse, mean_v]) - point_weight * excluded_sums
    return np.asarray(means / (1 - point_weight * len(x)))
