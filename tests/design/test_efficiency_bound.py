"""The efficiency bound, against enumeration of every exact design and against closed forms."""

import itertools

import attrs
import numpy as np
import pytest

from synkit import Drug, Study, build_design
from synkit.builtin.kernels import Gaussian, Matern52
from synkit.design.efficiency_bound import compute_efficiency_bound
from synkit.gp import Lattice, Model, Problem, Region
from synkit.plugin import Criterion
from synkit.plugin.registry import resolve_plugin

CRITERION_NAMES = ["d-optimal", "bayesian-d", "integrated-variance"]


def sample_problem(seed):
    """Draw a model on 3 × 3 doses. Odd seeds add a constraint and two runs off the lattice."""
    rng, done_count = np.random.default_rng(seed), 2 * (seed % 2)
    model = Model(
        terms=[(), (0,), (1,)],
        prior=rng.lognormal(1, 1, 3),
        kernel=Matern52() if done_count else Gaussian(),
        phi=rng.lognormal(0, 1, 2),
        noise_ratio=rng.lognormal(0, 1.5),
        replicates=int(rng.integers(1, 4)),
        wells=rng.integers(1, 5, done_count),
    )
    region = Region(
        Lattice([3, 3]), predicate=(lambda x: x.sum(axis=1) < 1.6) if seed % 2 else None
    )
    return Problem(model, region, rng.random((done_count, 2)))


@pytest.mark.parametrize("name", CRITERION_NAMES)
@pytest.mark.parametrize("seed", range(4))
def test_bound_never_exceeds_true_efficiency(name, seed):
    problem, criterion = sample_problem(seed), resolve_plugin(Criterion, name)
    choices = itertools.combinations_with_replacement(problem.region.points, 4)
    designs = np.array([problem.design(np.array(points)) for points in choices])
    scores = criterion.score(designs, problem)
    order = np.argsort(-scores)[: np.isfinite(scores).sum()]
    for index in order[[0, 1, 5, len(order) // 2, -1]]:
        efficiency = criterion.efficiency(scores[index], scores.max(), designs.shape[1], problem)
        bound = compute_efficiency_bound(criterion, problem, designs[index])
        assert 0 < bound <= efficiency + 1e-9


@pytest.mark.parametrize("name", CRITERION_NAMES)
def test_information_derivative_matches_finite_difference_of_score(name):
    problem, criterion = sample_problem(1), resolve_plugin(Criterion, name)
    design, counts = problem.sample[:5], np.array([1, 2.5, 0.3, 4, 1])
    information, gradient = criterion.linearize_information(design, counts, design, problem)

    def compute_score(well_counts):
        model = attrs.evolve(problem.model, wells=well_counts)
        return criterion.score(design[None], attrs.evolve(problem, model=model))[0]

    best = compute_score(counts)
    ratios = [
        criterion.efficiency(compute_score(w), best, 5, problem) for w in counts - 1e-6 * np.eye(5)
    ]
    assert gradient / information == pytest.approx((1 - np.array(ratios)) / 1e-6, rel=1e-3)


def test_bound_on_factorial_matches_closed_form():
    """With counts nᵢ at the four corners, D-efficiency against equal counts is 4 (Π nᵢ)^¼ / n."""
    study = Study([Drug(name, range(5)) for name in "AB"]).with_model(phi=1.5)
    balanced, unbalanced = (build_design(study, n, criterion="d-optimal", starts=1) for n in (8, 5))
    assert balanced.efficiency_bound == pytest.approx(1)
    assert unbalanced.efficiency_bound == pytest.approx(4 * 2**0.25 / 5, abs=1e-3)
    assert "at least 100%" in str(balanced)
    assert "at least 95" in str(unbalanced)


@pytest.mark.parametrize(
    ("drug_count", "name", "noise_ratio"),
    [(2, "max-entropy", 0.2), (8, "d-optimal", 0.2), (2, "integrated-variance", 0)],
)
def test_bound_is_empty_where_unproven(drug_count, name, noise_ratio):
    study = Study([Drug(f"A{i}", range(5)) for i in range(drug_count)])
    study = study.with_model(terms=[["A0"]], noise_ratio=noise_ratio)
    result = build_design(study, 4, criterion=name, starts=1, sweeps=0)
    assert np.isnan(result.summary["efficiency_bound"].item())
    assert "Efficiency" not in str(result)
