import itertools

import attrs
import numpy as np
import pytest

from synkit.builtin.kernels import Gaussian
from synkit.design.moves import propose_one_step
from synkit.design.precision import evaluate_precision
from synkit.design.search import search_design
from synkit.design.starts import sample_latin_hypercube
from synkit.gp import Lattice, Model, Problem, Region
from synkit.plugin import Criterion
from synkit.plugin.registry import resolve_plugin
from synkit.runtime.errors import PluginError

CRITERION_NAMES = ["integrated-variance", "max-entropy", "d-optimal", "bayesian-d", "gp-only"]


def make_problem(levels, terms=((), (0,), (0, 1)), noise_ratio=0.2):
    model = Model(
        terms=terms,
        prior=[4] * len(terms),
        kernel=Gaussian(),
        phi=[1.5] * len(levels),
        noise_ratio=noise_ratio,
    )
    return Problem(model, Region(Lattice(levels)))


def list_lattice_coordinates(levels):
    return np.array(list(itertools.product(*(np.linspace(0, 1, q) for q in levels))))


def make_score_only_criterion(function):
    return type(
        "ScoreOnly", (Criterion,), {"name": "score-only", "score": staticmethod(function)}
    )()


@pytest.mark.parametrize("name", CRITERION_NAMES)
@pytest.mark.parametrize("use_tracker", [True, False])
def test_search_matches_exhaustive_enumeration(name, use_tracker):
    problem, criterion = make_problem([3, 4]), resolve_plugin(Criterion, name)
    best_score = criterion.score(
        np.array(
            list(itertools.combinations_with_replacement(list_lattice_coordinates([3, 4]), 4))
        ),
        problem,
    ).max()
    result = search_design(
        criterion if use_tracker else make_score_only_criterion(criterion.score), problem, 4, seed=1
    )
    assert result.score == pytest.approx(best_score)


def test_d_optimal_attains_orthogonal_design_bound():
    terms = [(), *((i,) for i in range(7))]
    result = search_design(
        resolve_plugin(Criterion, "d-optimal"), make_problem([5] * 7, terms), 8, seed=3
    )
    assert result.score == pytest.approx(8 * np.log(8) + 7 * np.log(0.25))


@pytest.mark.parametrize("name", CRITERION_NAMES)
@pytest.mark.parametrize("run_count", [30, 36])
def test_runs_stay_distinct_on_nearly_full_lattice_without_noise(name, run_count):
    result = search_design(
        resolve_plugin(Criterion, name),
        make_problem([6, 6], noise_ratio=0),
        run_count,
        seed=0,
        starts=1,
    )
    assert len(np.unique(result.points, axis=0)) == run_count
    assert np.isfinite(result.score)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda designs, _: np.full(len(designs), np.nan), "NaN"),
        (lambda designs, _: designs, "shape"),
        (lambda *_: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_plugin_error_names_faulty_criterion(function, message):
    with pytest.raises(PluginError, match=f"'score-only'.*{message}"):
        search_design(make_score_only_criterion(function), make_problem([3, 3]), 3, seed=0)


def test_latin_hypercube_uses_each_level_equally():
    points = sample_latin_hypercube(make_problem([5] * 8), 20, np.random.default_rng(0))
    assert all((np.bincount(column) == 4).all() for column in points.T)


@pytest.mark.parametrize(("levels", "is_exact"), [([4, 5, 3], True), ([7] * 6, False)])
def test_armse_equals_the_mean_over_every_other_candidate(levels, is_exact):
    problem, x = (
        make_problem(levels),
        np.random.default_rng(0).permutation(list_lattice_coordinates(levels)),
    )
    design, unobserved, model = x[:15], x[15:], problem.model
    c = model.covariance(unobserved, design)
    prior = 4 * (model.Z(unobserved) ** 2).sum(axis=1) + 1
    expected = np.mean(1 - (c @ np.linalg.inv(model.C(design)) * c).sum(axis=1) / prior)
    result = evaluate_precision(problem, design)
    assert (result.armse_error == 0) == is_exact
    assert result.armse_error < 1e-4
    assert result.armse == pytest.approx(expected, abs=3 * result.armse_error + 1e-12)
    if not is_exact:  # a predicate takes the closed form away, which leaves the sample mean
        region = attrs.evolve(problem.region, predicate=lambda x: x[:, 0] >= 0)
        sampled = evaluate_precision(Problem(model, region), design)
        assert sampled.armse == pytest.approx(expected, abs=3 * sampled.armse_error)


def test_score_only_search_nearly_matches_tracker_search_on_many_runs():
    problem, criterion = make_problem([3] * 7), resolve_plugin(Criterion, "max-entropy")
    tracked_score, untracked_score = (
        search_design(c, problem, 64, seed=1, starts=1, sweeps=0).score
        for c in (criterion, make_score_only_criterion(criterion.score))
    )
    assert criterion.efficiency(untracked_score, tracked_score, 64, problem) > 0.99


def test_single_steps_cover_all_neighbors_within_lattice():
    moves = propose_one_step(np.array([[0, 2, 3]]), Region(Lattice([3, 5, 4])), None)[0]
    assert set(map(tuple, moves.tolist())) == {
        (0, 2, 3),
        (1, 2, 3),
        (0, 1, 3),
        (0, 3, 3),
        (0, 2, 2),
    }
