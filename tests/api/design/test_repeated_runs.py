"""Designs that repeat runs, against closed forms and a plain exchange over every candidate."""

from importlib.util import find_spec

import numpy as np
import pytest

from synkit import Drug, Study, build_design, lay_out_plates
from synkit.builtin.criteria.determinants import DOptimal
from synkit.gp import InformationTracker
from tests.support.requirements import skip_unless


def make_study(names, level_count):
    drugs = [Drug(name, range(level_count), "uM", stock="10 mM") for name in names]
    return Study(drugs).with_model(phi=1.5)


def compute_best_log_det(rows, run_count):
    """Run Fedorov's exchange over all `rows`, with replacement, from 30 random starts."""
    rng, scores = np.random.default_rng(0), []
    for indices in rng.integers(len(rows), size=(30, run_count)):
        while True:
            information = rows[indices].T @ rows[indices] + 1e-9 * np.eye(rows.shape[1])
            d = rows @ np.linalg.solve(information, rows.T)
            ratios = np.outer(1 - d[indices, indices], 1 + d.diagonal()) + d[indices] ** 2
            if ratios.max() < 1 + 1e-7:
                break
            run, candidate = np.unravel_index(ratios.argmax(), ratios.shape)
            indices[run] = candidate
        scores.append(np.linalg.slogdet(information).logabsdet)
    return max(scores)


@pytest.mark.parametrize("level_count", [2, 3, 9])
def test_d_optimal_pair_of_16_runs_is_the_factorial_four_times(level_count):
    result = build_design(make_study("AB", level_count), 16, criterion="d-optimal", jobs=1)
    top = level_count - 1
    expected = [[0, 0, 8], [0, top, 8], [top, 0, 8], [top, top, 8]]
    assert result.design[["A", "B", "replicates"]].to_numpy().tolist() == expected
    assert result.runs == 16
    assert "16 runs × 2 replicates = 32 wells" in str(result)


def test_runs_stay_distinct_where_a_repeat_only_ties():
    """For main effects, the 2³ factorial and its half fraction run twice are both orthogonal."""
    study = make_study("ABC", 2).with_model(terms=[["A"], ["B"], ["C"]])
    for seed in range(4):
        design = build_design(study, 8, criterion="d-optimal", rng=seed, jobs=1).design
        assert design.shape == (8, 4)


@pytest.mark.parametrize("run_count", [12, 29, 48])
def test_local_d_reaches_the_best_exact_design(run_count):
    skip_unless(find_spec("synkit_local_d"), "pip install ./plugins/local-d")
    doses = [0, *np.geomspace(0.05, 20, 8)]
    study = Study([Drug("A", doses, ic50=1, slope=1.5), Drug("B", doses, ic50=2)])
    result = build_design(study.with_model(replicates=1), run_count, criterion="local-d", starts=1)
    slopes = np.array([1.5, 1])
    odds = (study.doses(result.problem.sample) / [1, 2]) ** slopes
    h = odds / (1 + odds)  # viability is (1 − h₁)(1 − h₂)(1 − βh₁h₂)
    log_gradients = np.c_[h * slopes, h * np.log(odds + (odds == 0)), h.prod(axis=1)]
    rows = (1 - h).prod(axis=1, keepdims=True) * log_gradients
    assert np.exp((result.score - compute_best_log_det(rows, run_count)) / 5) >= 0.98


def test_plates_dispenser_and_augment_use_replicates(tmp_path):
    study, path = make_study("AB", 3), tmp_path / "design.csv"
    build_design(study, 16, criterion="d-optimal", starts=1).design.to_csv(path, index=False)
    plates = lay_out_plates(study, path, plate_size=96)
    wells = plates.wells.query("role == 'combination'")
    assert len(wells) == 8
    assert set(wells["well"]) <= set(plates.pick_list["Destination Well"])
    assert build_design(study, 1, augment=path).problem.model.wells.tolist() == [8] * 4


class PerturbedDOptimal(DOptimal):
    """`d-optimal` with another rounding error in its gains."""

    def track(self, design, problem):
        tracker, rng = InformationTracker(design, problem.model), np.random.default_rng(0)
        exact_gains = tracker.gains
        tracker.gains = lambda runs, x: exact_gains(runs, x) + rng.normal(0, 1e-14, x.shape[:2])
        return tracker


@pytest.mark.parametrize(("names", "run_count"), [("ABC", 11), ("ABCD", 24)])
def test_rounding_error_does_not_change_the_design(names, run_count):
    exact, perturbed = (
        build_design(make_study(names, 4), run_count, criterion=criterion, starts=2).design
        for criterion in (DOptimal(), PerturbedDOptimal())
    )
    assert exact.equals(perturbed)
