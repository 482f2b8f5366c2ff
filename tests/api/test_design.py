"""Designs, sizes and comparisons, as a user calls them."""

import attrs
import numpy as np
import pandas as pd
import pytest

import synkit
from synkit import InputError, Study, build_design, compare_designs, find_sample_size
from synkit.api.study import Drug
from synkit.models.study import PilotSection
from synkit.plugin import Criterion
from synkit.study.model import resolve_model

DOSES = [0, 1, 3, 10]
SMALL_STUDY = Study([Drug(name, DOSES, "uM", stock="10 mM") for name in "ABC"]).with_model(phi=1.5)
LARGE_STUDY = Study([Drug(name, DOSES, "uM", stock="10 mM") for name in "ABCDEFGHIJKL"]).with_model(
    terms=[["A"]]
)


@pytest.mark.parametrize(
    ("criterion", "model_keys", "runs", "min_score"),
    [
        ("max-entropy", {}, 50, 15.23),
        ("max-entropy", {}, 200, 31.61),
        ("d-optimal", {"replicates": 1}, 200, 4.31),
        ("d-optimal", {"replicates": 1, "terms": None}, 80, 103.0),
        ("d-optimal", {"replicates": 1, "terms": None}, 200, 157.57),
    ],
)
def test_design_score_meets_bound_on_ten_drug_example(
    examples, criterion, model_keys, runs, min_score
):
    study = Study.from_toml(examples / "ten_drugs.toml").with_model(**model_keys)
    assert build_design(study, runs, criterion=criterion).score >= min_score


def test_design_of_215_runs_reaches_armse_of_one_tenth(examples):
    assert build_design(examples / "ten_drugs.toml", 215, starts=1, sweeps=0).armse <= 0.1


def test_design_depends_on_seed_and_not_on_jobs():
    serial, parallel, other_seed = (
        build_design(LARGE_STUDY, 12, jobs=j, rng=s).design for j, s in [(1, 5), (2, 5), (2, 6)]
    )
    pd.testing.assert_frame_equal(serial, parallel)
    assert not serial.equals(other_seed)
    assert list(serial.columns) == ["run", *LARGE_STUDY.names]
    assert serial.drop(columns="run").isin(DOSES).all(axis=None)


@pytest.mark.parametrize("study", [SMALL_STUDY, LARGE_STUDY])
@pytest.mark.parametrize(
    ("constraint", "is_satisfied"),
    [
        ({"max_drugs_per_well": 2}, lambda d: (d > 0).sum(axis=1) <= 2),
        ({"max_solvent_percent": 0.11}, lambda d: d.sum(axis=1) <= 11),
        ({"never_combine": [["A", "C"]]}, lambda d: d.A * d.C == 0),
        ({"predicate": lambda d: d.A > d.B}, lambda d: d.A > d.B),
    ],
)
def test_design_satisfies_constraints(study, constraint, is_satisfied):
    result = build_design(
        study.with_constraints(**constraint), 12, criterion="max-entropy", starts=1, sweeps=3
    )
    doses = result.design.drop(columns="run")
    assert is_satisfied(doses).all()
    assert len(doses.drop_duplicates()) == 12


def test_precision_is_evaluated_over_feasible_region():
    monotherapy_study = SMALL_STUDY.with_constraints(max_drugs_per_well=1)
    assert build_design(monotherapy_study, 10).armse == 0


@pytest.mark.parametrize(
    ("study", "options", "message"),
    [
        (LARGE_STUDY, {"runs": 10**6}, "at most 3,000 runs"),
        (SMALL_STUDY, {"runs": 2.5}, "`runs` must be"),
        (SMALL_STUDY, {"runs": 6, "criterion": "d-optimal"}, "at least 7 runs"),
        (
            SMALL_STUDY.with_constraints(max_drugs_per_well=1),
            {"criterion": "d-optimal"},
            "singular",
        ),
        (SMALL_STUDY.with_model(kernel="thin-plate"), {}, "conditionally positive definite"),
        (
            SMALL_STUDY.with_constraints(max_solvent_percent=0.001),
            {},
            "constraint max_solvent_percent",
        ),
        (SMALL_STUDY.with_constraints(predicate=lambda d: d.A < 0), {}, "constraint predicate"),
        (LARGE_STUDY.with_constraints(predicate=lambda d: d.A < 0), {}, "constraint predicate"),
        (
            SMALL_STUDY.with_constraints(predicate=lambda d: d["Z"] < 0),
            {},
            "predicate raised KeyError",
        ),
    ],
)
def test_build_design_error_names_cause(study, options, message):
    with pytest.raises(InputError, match=message):
        build_design(study, **({"runs": 8} | options))


def test_augment_counts_wells_off_lattice_and_outside_constraints():
    earlier_runs = pd.DataFrame({"A": [2, 2, 2, 10], "B": [2, 2, 2, 0], "C": [2, 2, 2, 0]})
    monotherapy_study = SMALL_STUDY.with_constraints(max_drugs_per_well=1)
    result = build_design(monotherapy_study, 9, augment=earlier_runs)
    assert result.problem.model.W(4).tolist() == [3, 1, 2, 2]
    assert result.design["run"].tolist() == list(range(3, 12))
    assert ((result.design[["A", "B", "C"]] > 0).sum(axis=1) <= 1).all()


def test_augment_with_plate_sheet_continues_plate_numbers(tmp_path):
    first = build_design(SMALL_STUDY, 10, plate_size=96)
    sheet = first.plates.wells.assign(response=1.0)
    sheet.to_csv(tmp_path / "filled.csv", index=False)
    second = build_design(SMALL_STUDY, 5, augment=tmp_path / "filled.csv", plate_size=96)
    assert (
        second.problem.model.wells[: len(second.done)].sum()
        == sheet["role"].isin(["control", "single", "combination"]).sum()
    )
    assert second.plates.wells["plate"].min() == sheet["plate"].max() + 1
    assert second.armse < first.armse


def test_pilot_estimates_only_unspecified_keys(tmp_path):
    rows = [
        {**dict.fromkeys("ABC", 0), name: dose, "viability": 100 / (1 + dose / ic50) + error}
        for name, ic50 in zip("ABC", (1, 4, 20), strict=True)
        for dose in (0, 0.5, 1, 3, 6, 10)
        for error in (-2, 2)
    ]
    pd.DataFrame(rows).to_csv(tmp_path / "pilot.csv", index=False)
    study = attrs.evolve(SMALL_STUDY, pilot=PilotSection(file=tmp_path / "pilot.csv"))
    resolved = resolve_model(study.with_model(phi=2))
    sources = [resolved.sources[key] for key in ("phi", "noise_ratio", "prior_ratio")]
    assert sources == ["given", "estimated from [pilot]", "default"]
    assert resolved.model.phi.tolist() == [2, 2, 2]
    assert "response's units" in str(build_design(study, 5))


def test_network_selects_terms_and_is_default_truth(examples):
    result = compare_designs(examples / "apoptosis.toml", 20, criteria=[], match=False)
    assert result.model.sources["terms"] == "selected from [network]"
    assert len(set(result.model.model.prior)) > 2
    assert result.comparison["true_rmse"].between(0.001, 1).all()


def test_size_matches_the_papers_scan_over_every_size():
    result = find_sample_size(SMALL_STUDY, [0.04, 0.02], replicates=[1, 4])
    assert result.reached
    assert result.designs["run_replicates"].sum() == result.sizes["wells"].sum()
    for row in result.sizes.itertuples():
        assert row.armse <= row.precision
        smaller_result = build_design(
            SMALL_STUDY.with_model(replicates=row.replicates), row.runs - 2
        )
        assert smaller_result.armse > row.precision
    comparison = compare_designs(
        SMALL_STUDY.with_model(replicates=1), design=result.design, criteria=[]
    )
    assert comparison.comparison.set_index("criterion").loc["given", "armse"] == pytest.approx(
        result.armse
    )


def test_size_respects_step_and_reports_unreached_target():
    assert find_sample_size(SMALL_STUDY, 0.03, min_runs=5, step=7).runs % 7 == 5
    capped = find_sample_size(SMALL_STUDY, 0.001, max_runs=12)
    assert (capped.reached, capped.runs) == (False, 12)
    assert (
        f"not reached (the most allowed, 12 runs × 2 = 24 wells, give ARMSE {capped.armse:.3g})"
        in str(capped)
    )
    with pytest.raises(InputError, match="between 0 and 1"):
        find_sample_size(SMALL_STUDY, 10)


class Minimax(Criterion):
    name = "minimax"

    def score(self, designs, problem):
        return np.array(
            [-problem.model.condition(x).variance(problem.sample).max() for x in designs]
        )


def test_each_criterion_beats_random_on_its_score():
    criteria = ["integrated-variance", "max-entropy", "d-optimal", Minimax()]
    result = compare_designs(SMALL_STUDY, 9, criteria=criteria, starts=2, match=False)
    table = result.comparison.set_index("criterion")
    assert list(table.index[4:]) == ["random", "latin-hypercube", "sobol"]
    for name in result.criteria:
        assert table.loc[name, name] > table.loc["random", name]
        assert table.loc[name, f"{name} efficiency"] > 0.9
        assert table[f"{name} efficiency"].between(0, 1).all()
    assert table["armse"].idxmin() == "integrated-variance"


def test_prior_ratio_moves_entropy_from_gp_only_to_bayesian_d():
    study = LARGE_STUDY.with_model(terms=[["A"], ["A", "B"], ["A", "B", "C"], ["D", "E"]])
    criteria = ["max-entropy", "gp-only", "bayesian-d"]
    table = compare_designs(
        study, 14, criteria=criteria, prior_ratio=[1e-6, 1e3], starts=1, match=False
    ).comparison
    low_ratio, high_ratio = table.query("criterion == 'max-entropy'").to_dict("records")
    assert low_ratio["gp-only"] >= high_ratio["gp-only"]
    assert low_ratio["bayesian-d"] < high_ratio["bayesian-d"]


def test_compare_reports_criterion_skipped_for_too_few_runs():
    result = synkit.compare_designs(SMALL_STUDY, [4, 8], criteria="d-optimal,gp-only")
    assert result.comparison.query("criterion == 'd-optimal'")["runs"].tolist() == [8]
    assert "needs at least 7 runs" in str(result)


def test_result_is_accepted_as_design_source():
    first = build_design(SMALL_STUDY, 6)
    assert len(build_design(SMALL_STUDY, 2, augment=first).done) == 6
    table = compare_designs(SMALL_STUDY, design=first, criteria="gp-only").comparison
    assert table.set_index("criterion").loc["given", "armse"] == pytest.approx(first.armse)
    with pytest.raises(InputError, match="of type int"):
        build_design(SMALL_STUDY, 2, augment=6)
    with pytest.raises(InputError, match="`runs`"):
        compare_designs(SMALL_STUDY)


def test_report_names_no_winner_among_tied_designs():
    pair = Study([Drug("A", [0, 1]), Drug("B", [0, 1])])
    assert "all designs have the same" in compare_designs(pair, 4, criteria="gp-only").report()
