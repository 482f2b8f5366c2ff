"""Closed forms over a constrained region, against direct means over every one of its points."""

import attrs
import numpy as np
import pytest

import synkit
from synkit.builtin.criteria.variance import IntegratedVariance
from synkit.builtin.kernels import Gaussian, Matern32, Matern52, PowerExponential
from synkit.design.moves import propose_any_level, propose_one_step
from synkit.gp import Lattice, Limit, Model, Problem, Region, TraceTracker
from synkit.gp.large_tracker import LargeTraceTracker
from synkit.gp.region_moments import RegionMoments

LATTICE = Lattice([5, 4, 6, 3, 5, 4])
PRESENCE_COSTS = {drug: np.sign(np.arange(levels)) for drug, levels in enumerate(LATTICE.levels)}
DRUG_LIMIT = Limit("three drugs", PRESENCE_COSTS, 3)
PAIR_LIMIT = Limit("pair", {drug: PRESENCE_COSTS[drug] for drug in (0, 4)}, 1)
DOSE_LIMIT = Limit(
    "total", {d: 0.1 * np.arange(1, q + 1) for d, q in enumerate(LATTICE.levels)}, 1.4
)


def make_problem(kernel, limits, lattice=LATTICE):
    model = Model(
        terms=[(), (0,), (2,), (0, 1), (1, 2, 5)],
        prior=[4, 3, 2, 5, 9],
        kernel=kernel,
        phi=np.linspace(0.8, 3, lattice.drugs),
        noise_ratio=0.2,
    )
    return Problem(model, Region(lattice, limits))


def compute_direct_mse(problem, design):
    x = problem.region.lattice.coordinates(problem.region.points)
    return problem.model.condition(design).variance(x).mean()


def compute_closed_form_mse(problem, design):
    assert isinstance(problem.moments, RegionMoments)
    return (
        problem.moments.mean_prior_variance - IntegratedVariance().score(design[None], problem)[0]
    )


@pytest.mark.parametrize(
    "limits", [(DRUG_LIMIT,), (PAIR_LIMIT,), (DOSE_LIMIT,), (DRUG_LIMIT, PAIR_LIMIT, DOSE_LIMIT)]
)
@pytest.mark.parametrize("kernel", [Gaussian(), PowerExponential(p=1.2)])
def test_closed_form_mse_equals_direct_mean_under_limits(kernel, limits):
    problem = make_problem(kernel, limits)
    design = np.random.default_rng(0).random((140, 6))  # off the lattice, as runs done may be
    assert compute_closed_form_mse(problem, design) == pytest.approx(
        compute_direct_mse(problem, design)
    )


@pytest.mark.parametrize("limits", [(), (DRUG_LIMIT,)])
@pytest.mark.parametrize("kernel", [Matern32(), Matern52()])
def test_gaussian_mixture_approximates_matern_kernel(kernel, limits):
    problem = make_problem(kernel, limits)
    design = problem.sample[:30]
    assert compute_closed_form_mse(problem, design) == pytest.approx(
        compute_direct_mse(problem, design), 0.03
    )


def test_closed_form_holds_for_default_prior():
    drugs = [synkit.Drug(f"D{i}", [0, 1, 3, 10, 30][: 5 - i % 2], ic50=2 + i) for i in range(6)]
    study = synkit.Study(drugs).with_constraints(max_drugs_per_well=3)
    result = synkit.build_design(study, 20, starts=1, sweeps=0)
    expected = compute_direct_mse(result.problem, result.coordinates)
    assert compute_closed_form_mse(result.problem, result.coordinates) == pytest.approx(expected)


@pytest.mark.parametrize(
    "predicate",
    [lambda x: x[:, [0, 2, 4]].sum(axis=1) <= 1.21, lambda x: (x[:, 0] > 0.5) != (x[:, 5] > 0.5)],
)
def test_closed_form_holds_for_simple_predicate(predicate):
    problem = attrs.evolve(
        make_problem(Gaussian(), ()), region=Region(LATTICE, (DRUG_LIMIT,), predicate)
    )
    design = problem.sample[:30]
    assert compute_closed_form_mse(problem, design) == pytest.approx(
        compute_direct_mse(problem, design), 0.01
    )


@pytest.mark.parametrize("feasible_fraction", [0.1, 0.5, 0.98])
def test_unstructured_predicate_has_no_closed_form(feasible_fraction):
    is_feasible = np.random.default_rng(0).random(LATTICE.levels) < feasible_fraction
    region = Region(LATTICE, predicate=lambda x: is_feasible[tuple(LATTICE.nearest(x).T)])
    problem = attrs.evolve(make_problem(Gaussian(), ()), region=region)
    assert not isinstance(problem.moments, RegionMoments)


def test_rounded_costs_approximate_limit_with_many_partial_sums():
    lattice = Lattice([5] * 7)
    costs = {drug: np.r_[0, np.geomspace(0.01, 1, 4)] * 1.13**drug for drug in range(7)}
    problem = make_problem(Gaussian(), (Limit("solvent", costs, 3.1),), lattice)
    design = problem.sample[:30]
    assert compute_closed_form_mse(problem, design) == pytest.approx(
        compute_direct_mse(problem, design), 0.03
    )


@pytest.mark.parametrize("tracker_class", [TraceTracker, LargeTraceTracker])
@pytest.mark.parametrize(
    ("kernel", "limits"),
    [(Gaussian(), ()), (Gaussian(), (DRUG_LIMIT, PAIR_LIMIT)), (Matern52(), (DOSE_LIMIT,))],
)
def test_gains_and_exchanges_match_recomputed_scores(tracker_class, kernel, limits):
    rng, problem = np.random.default_rng(1), make_problem(kernel, limits)
    problem = attrs.evolve(problem, model=attrs.evolve(problem.model, wells=[1, 5, 3]))
    design = problem.sample[:14].copy()
    tracker = tracker_class(design, problem)

    def compute_gain(run, point):
        pair = np.array([design, design])
        pair[1, run] = point
        return np.diff(IntegratedVariance().score(pair, problem))[0]

    for _ in range(3):
        runs = rng.permutation(14)[:6]
        moves = LATTICE.coordinates(
            propose_any_level(LATTICE.nearest(design[runs]), problem.region, rng)
        )
        moves = moves[:, rng.permutation(moves.shape[1])[:5]]
        expected = [
            [compute_gain(run, x) for x in row] for run, row in zip(runs, moves, strict=True)
        ]
        np.testing.assert_allclose(tracker.gains(runs, moves), expected, atol=1e-9)
        floors = np.array([-1, 0, 1, -0.003, -1, 0])
        accepted_mask = tracker.exchange(runs, moves[:, 0], floors)
        for run, point, floor, is_accepted in zip(
            runs, moves[:, 0], floors, accepted_mask, strict=True
        ):
            assert is_accepted == (compute_gain(run, point) > floor)
            if is_accepted:
                design[run] = point


def test_large_tracker_approximate_gains_follow_score_gradient():
    lattice = Lattice([101] * 6)
    problem = make_problem(Gaussian(), (), lattice)
    rng, runs = np.random.default_rng(2), np.arange(20)
    points = rng.integers(1, 100, (20, 6))
    tracker = LargeTraceTracker(problem.design(points), problem)
    steps = lattice.coordinates(propose_one_step(points, problem.region, rng))
    exact_slopes = np.diff(tracker.gains(runs, steps).reshape(20, 6, 2))
    approximate_slopes = np.diff(tracker.rough_gains(runs, steps).reshape(20, 6, 2))
    np.testing.assert_allclose(
        approximate_slopes, exact_slopes, atol=0.01 * np.abs(exact_slopes).max()
    )
