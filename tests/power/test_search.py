"""The layout search, on a mock analysis whose power is known in closed form."""

import math

import attrs
import numpy as np
import pytest
from scipy.special import ndtr

from synkit.api.analysis.settings import resolve_settings
from synkit.models.plates import Plate
from synkit.runtime.seeds import spawn_rng
from synkit.simulation.power import search
from synkit.simulation.power.allocation import TargetedAllocation
from synkit.simulation.power.layouts import CandidateSet
from synkit.simulation.power.search import LayoutSearch
from synkit.simulation.power.trials import TrialConfig, TrialOutcomes, TrialRunner
from synkit.simulation.power.truths import CurveAssumptions

ASSUMPTIONS = CurveAssumptions(
    ic50=np.ones(2),
    slope=np.ones(2),
    max_effect=np.ones(2),
    ic50_fold=2,
    drug_sets=[(0, 1)],
    effect=0.1,
)
CANDIDATES = CandidateSet(
    [np.append(0, 2.0 ** np.arange(-4, 5))] * 2, lambda rows: np.ones(len(rows), bool)
)
ALLOCATION = TargetedAllocation.from_assumptions(
    ASSUMPTIONS, CANDIDATES, 384, np.random.default_rng(0)
)
CONFIG = TrialConfig(assumptions=ASSUMPTIONS, sd=0.05, settings=resolve_settings())


@pytest.fixture(autouse=True)
def _restore_trial_counts(monkeypatch):
    for name, count in {"PILOT": 80, "SCREENING": 160, "STAGE": 200, "FINAL": 800}.items():
        monkeypatch.setattr(search, f"{name}_TRIAL_COUNT", count)


def make_z_test_power(required_wells):
    """Return the power function of a two-sided z-test with 80% power at `required_wells`."""
    return lambda layout: ndtr(2.8016 * math.sqrt(layout.well_count / required_wells) - 1.96)


@attrs.frozen
class BernoulliRunner:
    """A mock `TrialRunner` whose trials succeed independently with probability `power(layout)`."""

    power: object
    seed: int
    config: TrialConfig = CONFIG
    run_trials = TrialRunner.run_trials

    def map_trials(self, label, function, requests):
        verdicts = []
        for request in requests:
            rng = spawn_rng(self.seed, request.series, request.layout.key.hex())
            uniforms = rng.random(request.indices.stop)[request.indices.start :]
            is_success = uniforms < self.power(request.layout)
            verdicts.append(np.where(is_success, "synergy", "none").tolist())
        return verdicts


def run_search(power, seed, max_wells=384):
    layout_search = LayoutSearch(BernoulliRunner(power, seed), ALLOCATION, 0.8, max_wells)
    return layout_search.find_layout(), list(layout_search.evaluations.values())


@pytest.mark.parametrize("required_wells", [30, 70, 250])
def test_search_finds_near_minimal_size_with_unbiased_power(required_wells):
    power, errors, sizes = make_z_test_power(required_wells), [], []
    for seed in range(20):
        chosen, evaluations = run_search(power, seed)
        assert chosen.outcomes.power >= 0.8
        assert len(chosen.outcomes) == 800
        assert not [
            other
            for other in evaluations
            if other.outcomes.power >= 0.8 and other.layout.well_count < chosen.layout.well_count
        ]
        errors.append(chosen.outcomes.power - power(chosen.layout))
        sizes.append(chosen.layout.well_count / required_wells)
    assert abs(np.mean(errors)) < 0.01
    assert np.abs(errors).max() < 0.05
    assert 0.97 < np.median(sizes) < 1.15


def test_search_chooses_standard_layout_if_it_is_best():
    def compute_power(layout):
        return make_z_test_power(40 if layout.name == "checkerboard 6×6" else 90)(layout)

    chosen, _ = run_search(compute_power, 0)
    assert (chosen.layout.name, chosen.layout.well_count) == ("checkerboard 6×6", 72)


def test_search_returns_most_powerful_layout_if_target_is_unreachable():
    chosen, _ = run_search(make_z_test_power(300), 0, max_wells=100)
    assert chosen.layout.well_count in range(72, 101)
    assert len(chosen.outcomes) == 800
    assert chosen.outcomes.power == pytest.approx(make_z_test_power(300)(chosen.layout), abs=0.05)


def test_standard_error_is_binomial_and_positive():
    assert TrialOutcomes(np.arange(800) < 640).standard_error == pytest.approx(
        math.sqrt(0.16 / 800), rel=0.01
    )
    assert TrialOutcomes(np.ones(80, bool)).standard_error > 0.005


@pytest.mark.parametrize("plate", [None, Plate.from_size(96), Plate.from_size(384)])
def test_targeted_layout_never_exceeds_requested_well_count(plate):
    allocation = attrs.evolve(ALLOCATION, candidates=attrs.evolve(CANDIDATES, plate=plate))
    max_unused_count = plate.controls if plate else 0
    for wells in range(allocation.min_well_count, 385):
        assert (
            wells - max_unused_count <= allocation.build_layout("wide", wells).well_count <= wells
        )


def test_targeted_layout_covers_every_pair_that_may_interact():
    ones = np.ones(3)
    assumptions = attrs.evolve(
        ASSUMPTIONS, ic50=ones, slope=ones, max_effect=ones, drug_sets=[(0, 1), (0, 2), (1, 2)]
    )
    candidates = attrs.evolve(CANDIDATES, listed_doses=CANDIDATES.listed_doses[:1] * 3)
    layout = TargetedAllocation.from_assumptions(
        assumptions, candidates, 96, np.random.default_rng(0)
    ).build_layout("narrow", 96)
    doses = layout.doses
    for third_index in range(3):
        pair = np.delete(doses, third_index, axis=1)
        assert ((pair.min(axis=1) >= 1) & (doses[:, third_index] <= 0.25)).any()


def test_monotherapy_of_weak_steep_drug_reaches_its_plateau():
    """Without plateau wells, the analysis cannot exclude that the drug reaches full effect."""
    weak = attrs.evolve(ASSUMPTIONS, slope=np.array([1, 2.5]), max_effect=np.array([1, 0.5]))
    doses = (
        TargetedAllocation.from_assumptions(weak, CANDIDATES, 64, np.random.default_rng(0))
        .build_layout("wide", 64)
        .doses
    )
    assert doses[doses[:, 0] == 0, 1].max() == 16


def test_search_shrinks_the_variant_that_passed():
    def compute_power(layout):
        return make_z_test_power(50 if layout.name == "aimed, wide" else 60)(layout)

    assert max(run_search(compute_power, seed)[0].layout.well_count for seed in range(20)) <= 64
