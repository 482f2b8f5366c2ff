"""Updates equal recomputation, for every built-in criterion."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synkit.builtin.kernels import Gaussian, Matern52, PowerExponential
from synkit.gp import Lattice, Model, Problem, Region
from synkit.plugin import Criterion
from synkit.plugin.registry import resolve_plugin

CRITERION_NAMES = ["integrated-variance", "max-entropy", "d-optimal", "bayesian-d", "gp-only"]


@pytest.mark.parametrize("name", CRITERION_NAMES)
@given(
    seed=st.integers(0, 10**6),
    kernel=st.sampled_from([Gaussian(), PowerExponential(p=1.2), Matern52()]),
)
def test_gains_and_exchanges_match_recomputed_scores(name, seed, kernel):
    rng = np.random.default_rng(seed)
    model = Model(
        terms=[(), (0,), (2,), (0, 1)],
        prior=rng.uniform(0.5, 8, 4),
        kernel=kernel,
        phi=rng.uniform(0.5, 4, 3),
        noise_ratio=0.2,
        replicates=2,
        wells=[1, 5, 3, 2, 1],
    )
    lattice = Lattice([4, 3, 5])
    problem = Problem(model, Region(lattice), done=rng.uniform(-0.2, 1.2, (5, 3)))
    criterion = resolve_plugin(Criterion, name)
    design = problem.design(rng.integers(lattice.levels, size=(7, 3)))
    tracker = criterion.track(design, problem)

    def compute_gain(run, point):
        changed_design = design.copy()
        changed_design[run] = point
        return np.diff(criterion.score(np.stack([design, changed_design]), problem))[0]

    for _ in range(2):
        runs = 5 + rng.permutation(7)[:4]
        candidates = lattice.coordinates(rng.integers(lattice.levels, size=(4, 2, 3)))
        expected = [
            [compute_gain(run, x) for x in row] for run, row in zip(runs, candidates, strict=True)
        ]
        np.testing.assert_allclose(tracker.gains(runs, candidates), expected, atol=1e-8)

        floors = rng.normal(-0.01, 0.02, 4)
        accepted_mask = tracker.exchange(runs, candidates[:, 0], floors)
        for run, point, floor, is_accepted in zip(
            runs, candidates[:, 0], floors, accepted_mask, strict=True
        ):
            assert is_accepted == (compute_gain(run, point) > floor)
            if is_accepted:
                design[run] = point
        tracker.replace(runs[0], candidates[0, 1])
        design[runs[0]] = candidates[0, 1]


@pytest.mark.parametrize("kernel", [Gaussian(), Matern52()])
def test_approximate_gains_correlate_with_exact_gains_on_sampled_region(kernel):
    rng = np.random.default_rng(0)
    model = Model(terms=[(), (0,)], prior=[4, 4], kernel=kernel, phi=[1.5] * 6, noise_ratio=0.2)
    lattice = Lattice([5, 5, 4, 5, 3, 5])
    problem = Problem(
        model, Region(lattice, predicate=lambda x: x @ np.sqrt([1, 2, 3, 5, 7, 11]) % 1 < 0.8)
    )
    design, runs = problem.sample[:12], np.arange(4)
    candidates = lattice.coordinates(rng.integers(lattice.levels, size=(4, 30, 6)))
    tracker = resolve_plugin(Criterion, "integrated-variance").track(design, problem)

    approximate, exact = tracker.rough_gains(runs, candidates), tracker.gains(runs, candidates)

    assert np.corrcoef(approximate.ravel(), exact.ravel())[0, 1] > 0.95
    x = rng.random((200, 6))
    expected = model.covariance(x, problem.sample)
    np.testing.assert_allclose(model.covariance_with(problem.sample)(x), expected)
