"""The default design prior, and rounds that are guided by earlier readings."""

import attrs
import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from synkit import InputError, Study, build_design, fit_response
from synkit.api.study import Drug
from synkit.builtin.criteria.improvement import ExpectedImprovement
from synkit.gp import Lattice, Model, Problem, Region
from synkit.models.study import PilotSection
from synkit.prediction.prior import CurvePrior
from synkit.runtime.errors import SynkitWarning
from synkit.study.model import resolve_model
from synkit.study.runs import load_design, pool_runs

DOSES = np.array([0, 0.1, 0.3, 1, 3, 10])
NAMES = list("ABCDE")
STUDY = Study([Drug(name, DOSES) for name in NAMES]).with_model(replicates=1)
STUDY = STUDY.with_constraints(max_drugs_per_well=2)
IMPROVEMENT_OPTIONS = {"criterion": "expected-improvement", "jobs": 1}


def simulate_readings(design, max_effects, seed=0):
    doses = design[NAMES].to_numpy()
    viability = 100 * (1 - np.array(max_effects) * doses / (doses + 1)).prod(axis=1)
    return design.assign(viability=viability + np.random.default_rng(seed).normal(0, 4, len(doses)))


@pytest.fixture(scope="module")
def first_design():
    return build_design(STUDY, 24, starts=1, jobs=1).design


def test_curve_prior_applies_only_without_model_keys():
    assert isinstance(resolve_model(STUDY).model, CurvePrior)
    assert not isinstance(resolve_model(STUDY.with_model(kernel="gaussian")).model, CurvePrior)


def test_design_concentrates_runs_near_ic50():
    def compute_low_dose_fraction(ic50):
        doses = (0, *np.geomspace(0.01, 100, 13))
        study = Study([Drug(name, doses, ic50=ic50, slope=2) for name in "AB"])
        design_doses = build_design(study, 16, starts=1, jobs=1).design[["A", "B"]].to_numpy()
        return np.mean(design_doses < 1)

    assert compute_low_dose_fraction(0.05) > compute_low_dose_fraction(20) + 0.2


def test_pilot_determines_curves_and_noise(tmp_path):
    doses = np.tile(np.vstack([np.outer(DOSES[1:], axis) for axis in np.eye(5)]), (3, 1))
    pilot = simulate_readings(pd.DataFrame(doses, columns=NAMES), [0.9, 0.8, 0.7, 0.6, 0.5])
    pilot.to_csv(tmp_path / "pilot.csv", index=False)
    resolved = resolve_model(attrs.evolve(STUDY, pilot=PilotSection(file=tmp_path / "pilot.csv")))
    pooled_variance = pilot.groupby(NAMES)["viability"].var().mean()
    assert isinstance(resolved.model, CurvePrior)
    assert resolved.model.noise_ratio * resolved.f_variance == pytest.approx(pooled_variance)
    first_mode = resolved.model.modes[1]
    assert abs(np.corrcoef(first_mode, DOSES / (DOSES + 1))[0, 1]) > 0.995


def test_expected_improvement_follows_readings_within_constraints(first_design):
    for max_effects, effective_drug in (
        ([0.7, 0.6, 0.1, 0.1, 0.1], "A"),
        ([0.1, 0.1, 0.1, 0.6, 0.7], "E"),
    ):
        design = build_design(
            STUDY, 12, augment=simulate_readings(first_design, max_effects), **IMPROVEMENT_OPTIONS
        ).design
        assert ((design[NAMES] > 0).sum(axis=1) <= 2).all()
        assert np.average(design[effective_drug] > 0, weights=design["replicates"]) > 0.6
        assert design["run"].tolist() == list(range(25, 25 + len(design)))
        assert design["replicates"].sum() == 12


def test_default_criterion_follows_readings(first_design):
    first_result, second_result = (
        build_design(
            STUDY, 10, augment=simulate_readings(first_design, max_effects), starts=1, jobs=1
        )
        for max_effects in ([0.9, 0.9, 0, 0, 0], [0, 0, 0, 0.9, 0.9])
    )
    assert not first_result.design.equals(second_result.design)
    assert "readings so far" in str(first_result)


def test_expected_error_matches_fit_to_same_readings(first_design):
    table = simulate_readings(first_design, [0.7, 0.6, 0.5, 0.4, 0.3])
    fit_rmse = np.sqrt((fit_response(STUDY, table).predictions["std_error"] ** 2).mean())
    expected_rmse = build_design(STUDY, 2, augment=table, starts=1, jobs=1).summary["rmse"].iloc[0]
    assert 0.7 * fit_rmse < expected_rmse < 1.3 * fit_rmse


def test_rounds_find_best_pair_among_similar_pairs(first_design):
    max_effects = [0.6, 0.5, 0.62, 0.45, 0.3]
    rounds = [simulate_readings(first_design, max_effects)]
    for seed in (1, 2):
        result = build_design(STUDY, 20, augment=rounds, **IMPROVEMENT_OPTIONS)
        rounds.append(simulate_readings(result.design, max_effects, seed))
    assert pd.concat(rounds).duplicated(NAMES).any()
    assert fit_response(STUDY, rounds).leaders[-1].doses.tolist() == [10, 0, 10, 0, 0]
    assert "expected improvement" in result.report()


def test_expected_improvement_requires_readings_after_first_round(first_design):
    assert build_design(STUDY, 24, starts=1, **IMPROVEMENT_OPTIONS).design.equals(first_design)
    with pytest.raises(InputError, match="needs the readings"):
        build_design(STUDY, 5, augment=first_design.assign(response=np.nan), **IMPROVEMENT_OPTIONS)


def test_invalid_readings_raise_only_if_criterion_requires_them(first_design):
    constant_readings = first_design.assign(viability=100.0)
    with pytest.raises(InputError, match="100 at every dose"):
        build_design(STUDY, 5, augment=constant_readings, **IMPROVEMENT_OPTIONS)
    with pytest.warns(SynkitWarning, match="from the earlier doses alone"):
        assert build_design(STUDY, 5, augment=constant_readings, starts=1, jobs=1).runs == 5


class IndependentSurface:
    """Three doses: the best is known exactly, and only the last could beat it."""

    means, sds = np.array([0.5, 0.9, 0.6]), np.array([0, 0.01, 0.2])

    def predict(self, x):
        level = np.rint(2 * x[:, 0]).astype(int)
        return self.means[level], self.sds[level]

    def joint(self, x):
        mean, sd = self.predict(x)
        return mean, np.outer(sd, sd) * (x == x.T)

    def noise(self, x):
        return np.zeros(len(x))


def test_noise_free_score_matches_closed_form_expected_improvement():
    kernel = resolve_model(STUDY).model.kernel
    model = Model(terms=[()], prior=[1], kernel=kernel, phi=[1], noise_ratio=0)
    problem, criterion = (
        Problem(model, Region(Lattice([3])), fitted=IndependentSurface()),
        ExpectedImprovement(),
    )
    assert criterion.choose(problem, 1, np.random.default_rng(0)).tolist() == [[2]]
    expected = -0.1 * norm.cdf(-0.5) + 0.2 * norm.pdf(-0.5)
    assert criterion.score(np.ones((1, 1, 1)), problem)[0] == pytest.approx(expected, rel=0.1)


def test_row_with_no_replicates_is_not_an_earlier_run():
    table = pd.DataFrame([[1.0] * 5, [0.0] * 4 + [1.0]], columns=NAMES).assign(replicates=[3, 0])
    assert pool_runs(STUDY, [load_design(STUDY, table)]).well_counts.tolist() == [3]
