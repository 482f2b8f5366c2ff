"""The `Fit` of a parametric surface to a block: its parameters, test, surface and curves."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import special

from synkit.analysis.method_support import require_pair
from synkit.analysis.parametric.charts import build_potentiation_charts
from synkit.analysis.parametric.profile import ProfileBound, find_profile_bounds
from synkit.analysis.parametric.solution import Solution, SurfaceProblem
from synkit.analysis.parametric.surface import DoseGrid, ParametricSurface
from synkit.analysis.regions import build_regions
from synkit.builtin.marginals.hill import Hill
from synkit.fitting import Family, Margins
from synkit.models.dose_groups import require_curves
from synkit.models.doses import is_combination
from synkit.numerics.distributions import compute_t_critical_value
from synkit.plugin import Block, Departure, DoseGroups, Fit, Link, Parameter, Settings, Surface
from synkit.plugin.fit import ScanStatisticResult
from synkit.runtime.arrays import Floats
from synkit.runtime.wording import format_list


def fit_surface(
    model: ParametricSurface, block: Block, groups: DoseGroups, settings: Settings
) -> Fit:
    """Fit all wells by least squares, with an F-test against `model` without interaction."""
    require_pair(block, settings.method.name)
    require_curves(block, groups)
    distinct_wells = groups.without_copies(block)
    fractions = block.scale.to_fraction(block.response[distinct_wells.well])
    problem = SurfaceProblem.from_wells(model, distinct_wells, fractions)
    critical_value = compute_t_critical_value(settings.level, problem.residual_df)

    solution = problem.find_solution(problem.starts)
    bounds, better_vector = find_profile_bounds(solution, critical_value)
    if better_vector is not None:
        solution = problem.find_solution(better_vector[None], solution.noise_sd)
        bounds, _ = find_profile_bounds(solution, critical_value)

    parameters = list(_iter_parameters(bounds))
    surface = _build_surface(solution, block, critical_value)
    scan = _test_interaction(solution, groups, settings.level)
    return Fit(
        groups=groups,
        surface=surface,
        p_value=scan.p_value,
        search=scan,
        parameters=[*parameters, _estimate_joint_plateau(solution, block, critical_value)],
        details={
            "sigma": abs(block.scale.span) * solution.noise_sd,
            **{row.parameter: row.estimate for row in parameters},
        },
        reported=_extract_margins(solution, block),
        charts=partial(build_potentiation_charts, block, groups, surface),
        notes=_describe_open_bounds(bounds),
    )


def _test_interaction(solution: Solution, groups: DoseGroups, level: float) -> ScanStatisticResult:
    """Run the F-test. Departures follow from a few parameters, so Scheffé bounds every region."""
    problem, noise_sd = solution.problem, solution.noise_sd
    starts = np.array([solution.vector, problem.starts[0]])
    _, null_rss, _ = problem.minimise_rss(starts, noise_sd, problem.model.remove_interaction)
    test_df = len(problem.model.interactions)
    f_statistic = max(null_rss.min() - solution.rss, 0) / test_df / noise_sd**2
    p_value = float(special.fdtrc(test_df, problem.residual_df, f_statistic))
    scheffe_bound = np.sqrt(test_df * special.fdtri(test_df, problem.residual_df, level))
    # A dose's own replicates add nothing to such a surface, so no single dose is a region.
    regions = build_regions(groups.doses[groups.combined], np.ones(groups.combined.sum()))
    return ScanStatisticResult(regions, np.full(len(regions.members), scheffe_bound), p_value)


def _iter_parameters(bounds: list[ProfileBound]) -> Iterator[Parameter]:
    for lower, upper in zip(bounds[::2], bounds[1::2], strict=True):
        interaction, values = lower.interaction, [lower.estimate, lower.value, upper.value]
        yield Parameter(
            interaction.name, *interaction.to_published_scale(np.array(values)).tolist()
        )


def _describe_open_bounds(bounds: list[ProfileBound]) -> list[str]:
    sides = {-1: "lower", 1: "upper"}
    limits = [f"no {sides[b.side]} limit on {b.interaction.name}" for b in bounds if b.is_open]
    if not limits:
        return []
    listing = format_list(limits, len(limits))
    return [f"The data set {listing}: the search ended at the value given."]


def _build_surface(solution: Solution, block: Block, critical_value: float) -> Surface:
    model, estimate = solution.problem.model, solution.problem.to_params(solution.vector[None])
    has_floor = not (block.scale.provisional and block.scale.direction == "increasing")

    def predict_fitted_and_additive(params: Floats, grid: DoseGrid) -> tuple[Floats, Floats]:
        fitted = model.evaluate_surface(params, grid)
        additive = model.evaluate_surface(model.remove_interaction(params), grid)
        # A plateau that least squares put beyond full effect must not be read as antagonism.
        return fitted, np.maximum(additive, np.minimum(fitted, 0)) if has_floor else additive

    def predict_departure(doses: Floats) -> Departure:
        grid, mask = DoseGrid.from_doses(doses), is_combination(doses)
        value, factor = solution.propagate_covariance(
            lambda params: np.subtract(*predict_fitted_and_additive(params, grid))
        )
        # At single-drug doses the two agree but for rounding, which must not become a call.
        return Departure(np.where(mask, value, 0.0), np.where(mask[:, None], factor, 0.0))

    return Surface(
        additive=lambda doses: predict_fitted_and_additive(estimate, DoseGrid.from_doses(doses))[1][
            0
        ],
        departure=predict_departure,
        pointwise=critical_value,
    )


def _estimate_joint_plateau(solution: Solution, block: Block, critical_value: float) -> Parameter:
    """Estimate the response to both drugs at saturation, in the readout's units."""
    fraction, factor = solution.propagate_covariance(
        lambda params: params[:, :1] - solution.problem.model.compute_full_effects(params)[:, 2:]
    )
    plateau = float(block.scale.from_fraction(fraction)[0])
    half_width = critical_value * abs(block.scale.span) * float(np.linalg.norm(factor))
    return Parameter("plateau", plateau, plateau - half_width, plateau + half_width)


def _extract_margins(solution: Solution, block: Block) -> Margins:
    """Return the Hill curves that the surface has along its axes."""

    def to_hill_parameters(params: Floats) -> Floats:
        effects = solution.problem.model.compute_full_effects(params)[:, :2]
        curves = np.stack([params[:, [0, 0]], effects, params[:, 3:5], params[:, 5:7]], axis=-1)
        return curves.reshape(len(params), -1)

    value, factor = solution.propagate_covariance(to_hill_parameters)
    origin, link = np.zeros(len(value)), Link("identity", block.scale)
    family = Family(Hill(), link, value.reshape(2, -1), np.eye(len(value)), origin)
    return Margins(block.drugs, family, origin, factor, solution.converged)
