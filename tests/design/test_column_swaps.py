"""Uniform designs, against SciPy's discrepancy and its optimised Latin hypercubes."""

import itertools

import numpy as np
import pytest
from scipy.stats import qmc

from synkit import Drug, Study, build_design
from synkit.compiled.discrepancy import apply_moves


def compute_design_discrepancy(run_count, drug_count, level_count):
    study = Study([Drug(f"A{i}", range(level_count)) for i in range(drug_count)])
    result = build_design(study, run_count, criterion="uniform", jobs=1)
    return qmc.discrepancy((study.doses(result.coordinates) + 0.5) / level_count)


@pytest.mark.parametrize(("run_count", "drug_count"), [(12, 4), (25, 3), (50, 5)])
def test_uniform_design_beats_scipy_random_cd(run_count, drug_count):
    sampler = qmc.LatinHypercube(drug_count, optimization="random-cd", scramble=False, rng=0)
    expected = qmc.discrepancy(sampler.random(run_count))
    assert compute_design_discrepancy(run_count, drug_count, run_count) < expected


def test_uniform_design_matches_enumeration_when_levels_cannot_balance():
    points = (np.array(list(itertools.product(range(3), repeat=2))) + 0.5) / 3
    designs = itertools.combinations_with_replacement(points, 4)
    expected = min(qmc.discrepancy(np.array(design)) for design in designs)
    assert compute_design_discrepancy(4, 2, 3) == pytest.approx(expected)


@pytest.mark.parametrize("partner", [2, 4, 6, 7], ids=["swap", "other swap", "down", "up"])
def test_move_is_accepted_at_its_exact_change_in_discrepancy(partner):
    level_counts = np.array([7, 5, 4])
    points = np.array([[2, 0, 1], [0, 4, 3], [5, 1, 0], [6, 2, 2], [1, 3, 3], [3, 3, 1]])
    start = ((points + 0.5) / level_counts - 0.5).T.copy()

    def apply_move(threshold):
        z, a, b = start.copy(), start[:, :, None], start[:, None, :]
        gram = (1 + (abs(a) + abs(b) - abs(a - b)) / 2).prod(axis=0)
        means = (1 + (abs(z) - z**2) / 2).prod(axis=0)
        moves = np.array([[0], [0], [partner]])
        apply_moves(z, gram, means, level_counts, moves, np.array([threshold]))
        return 36 * (qmc.discrepancy(z.T + 0.5) - qmc.discrepancy(start.T + 0.5))

    change = apply_move(np.inf)
    assert change != 0
    assert (apply_move(change - 1e-9), apply_move(change + 1e-9)) == (0, change)
