"""`compare_designs`: seeds, truths, sweeps and the wells to match."""

import itertools

import distributed
import numpy as np
import pandas as pd
import pytest

import synkit
from synkit import Drug, InputError, Study, build_design, compare_designs
from synkit.design.ranking import interpolate_required_wells
from synkit.plugin import Criterion
from synkit.simulation.comparison import detection
from synkit.simulation.comparison.table_truth import read_table_truth
from synkit.simulation.surfaces import RandomSurface, sample_random_surface

DOSES = [0, 0.3, 1, 3, 10]
CURVE_STUDY = Study([Drug(name, DOSES) for name in "ABC"]).with_model(replicates=1)
TERMS_STUDY = CURVE_STUDY.with_model(phi=1.5)
FAST_OPTIONS = {"starts": 1, "match": False, "jobs": 1}


def compute_viability(doses):
    return 100 / (1 + doses[:, 0] + 0.5 * doses[:, 1] + 0.2 * doses[:, 2] * (1 + doses[:, 0]))


@pytest.fixture(scope="module")
def readings():
    table = pd.DataFrame(itertools.product(DOSES, repeat=3), columns=list("ABC"))
    noise = np.random.default_rng(0).normal(0, 3, len(table))
    return table.assign(viability=compute_viability(table.to_numpy()) + noise)


def test_required_wells_interpolate_power_law():
    wells = np.array([10, 20, 40])
    assert interpolate_required_wells(30**-0.5, wells, wells**-0.5) == 30
    assert interpolate_required_wells(1, wells, wells**-0.5) == 10
    assert np.isnan(interpolate_required_wells(0.01, wells, wells**-0.5))


def test_each_seed_reproduces_build_design():
    result = compare_designs(
        TERMS_STUDY, 12, criteria="integrated-variance", seeds=6, **FAST_OPTIONS
    )
    seed_rows = result.seeds.query("criterion == 'integrated-variance'")
    assert seed_rows["seed"].nunique() == 6
    rebuilt = build_design(TERMS_STUDY, 12, starts=1, rng=int(seed_rows["seed"].iloc[3]))
    assert seed_rows["armse"].iloc[3] == pytest.approx(rebuilt.armse)
    random = result.seeds.query("criterion == 'random'")["armse"]
    row = result.comparison.set_index("criterion").loc["random"]
    assert (row["armse"], row["armse_error"]) == pytest.approx((random.mean(), random.sem()))
    assert set(result.differences["against"]) == {"random"}
    assert "integrated-variance is best" in str(result)
    assert seed_rows["efficiency_bound"].iloc[3] == pytest.approx(rebuilt.efficiency_bound)
    assert np.isnan(row["efficiency_bound"])


def test_wells_to_match_reaches_best_armse():
    table = compare_designs(
        TERMS_STUDY, 12, criteria="integrated-variance", seeds=12, starts=1
    ).comparison
    best, random = table.iloc[0], table.iloc[1]
    assert best["wells_to_match"] == 12 < random["wells_to_match"]
    larger = compare_designs(
        TERMS_STUDY, int(random["wells_to_match"]), criteria=[], seeds=30, **FAST_OPTIONS
    )
    assert larger.comparison["armse"].iloc[0] == pytest.approx(best["armse"], rel=0.15)


def test_table_truth_metrics_match_fit_response(readings):
    study = CURVE_STUDY.with_model(replicates=2)
    result = compare_designs(study, 20, criteria="uniform", truth=readings, seeds=1, **FAST_OPTIONS)
    is_run = readings.merge(result.designs[0], how="left")["run"].notna()
    truth = read_table_truth(study, result.region, readings, {})
    test_doses = pd.DataFrame(study.doses(truth.get_test_set(result.seed).x), columns=list("ABC"))
    is_tested = readings.merge(test_doses, how="left", indicator=True)["_merge"] == "both"
    assert is_tested.sum() == 25
    assert all(design.merge(test_doses).empty for design in result.designs.values())
    predicted = synkit.fit_response(
        CURVE_STUDY, readings[is_run], at=readings[list("ABC")]
    ).predictions
    error = np.sqrt(np.mean((predicted["predicted"] - readings["viability"])[is_tested] ** 2))
    regret = readings["viability"][predicted["predicted"].idxmin()] - readings["viability"].min()
    row = result.comparison.iloc[0]
    assert (row["true_rmse"], row["regret"], row["wells"]) == pytest.approx((error, regret, 20))
    assert 0.85 <= row["coverage"] <= 1


def test_table_truth_restricts_designs_to_measured_combinations(readings):
    incomplete = readings.drop(index=range(5, 125, 10))
    result = compare_designs(
        CURVE_STUDY, 30, criteria="uniform", truth=incomplete, seeds=1, **FAST_OPTIONS
    )
    assert all(len(design.merge(incomplete)) == 30 for design in result.designs.values())
    assert "avoid 12 combinations" in str(result)
    with pytest.raises(InputError, match="no feasible reading"):
        compare_designs(
            CURVE_STUDY,
            design=readings[list("ABC")][:9],
            criteria=[],
            truth=incomplete,
            **FAST_OPTIONS,
        )
    with pytest.raises(InputError, match="at 63 of the study's 125"):
        compare_designs(CURVE_STUDY, 30, truth=readings[::2])


def test_hill_truth_gives_error_coverage_and_regret(tmp_path):
    result = compare_designs(CURVE_STUDY, 20, criteria=[], truth="hill", seeds=3, **FAST_OPTIONS)
    table = result.comparison
    assert table["true_rmse"].between(1, 12).all()
    assert table["true_rmse_error"][0] == pytest.approx(result.seeds["true_rmse"][:3].sem())
    assert table["coverage"].between(0.8, 1).all()
    assert table["regret"].between(0, 10).all()
    result.save(tmp_path)
    assert len(pd.read_csv(tmp_path / "differences.csv")) == 2 * 4
    assert "True error" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize("unit", [1, 0.01, 3000])
def test_function_truth_error_is_in_its_units(unit):
    result = compare_designs(
        CURVE_STUDY,
        30,
        criteria=[],
        truth=lambda d: unit * compute_viability(d),
        seeds=1,
        **FAST_OPTIONS,
    )
    assert (result.comparison["true_rmse"] / unit).between(1, 8).all()


def test_truth_of_unclear_direction_needs_direction_for_regret():
    def compare(**reading):
        options = {"truth": lambda d: -4 - np.log1p(d.sum(axis=1)), "criteria": [], "seeds": 1}
        return compare_designs(CURVE_STUDY, 15, **options, **FAST_OPTIONS, **reading)

    assert "Give `direction`" in str(compare())
    assert compare(direction="decreasing").comparison["regret"].between(0, 0.5).all()


def test_failed_fit_is_reported_and_gives_nan():
    result = compare_designs(CURVE_STUDY, 3, criteria=[], truth="hill", seeds=2, **FAST_OPTIONS)
    assert result.comparison["true_rmse"].isna().all()
    assert "At 3 wells, random has no true error" in str(result)
    assert "No two designs" in result.report()


def test_sweep_builds_under_each_model_and_evaluates_under_study_model():
    sweeps = {"phi": [1.5, 30], "kernel": "gaussian,matern32"}
    result = compare_designs(
        TERMS_STUDY, 10, criteria="integrated-variance", **sweeps, **FAST_OPTIONS
    )
    table = result.comparison.dropna(subset="phi").set_index(["phi", "kernel"])
    misspecified = build_design(TERMS_STUDY.with_model(phi=30, kernel="matern32"), 10, starts=1)
    evaluated = compare_designs(
        TERMS_STUDY, design={"mine": misspecified}, criteria=[], **FAST_OPTIONS
    ).comparison
    assert table.loc[(30, "matern32"), "armse"] == pytest.approx(evaluated["armse"].iloc[-1])
    assert evaluated["criterion"].iloc[-1] == "mine"
    assert table["armse"].idxmin()[0] == 1.5
    assert "integrated-variance, φ 30, matern32" in str(result)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"truth": "hil"}, "`truth` must be hill, network"),
        ({"truth": "network"}, r"no \[network\] section"),
        ({"truth": lambda d: 0 * d[:, 0]}, "nothing to predict"),
        ({"sd": 3}, "`sd` is the noise"),
        ({"seeds": 0}, "`seeds` must be"),
        ({"phi": -1}, "`phi` must be above 0"),
        ({"kernel": "thin-plate"}, "no prior variance"),
        ({"design": {"random": pd.DataFrame(np.eye(3), columns=list("ABC"))}}, "Rename yours"),
        ({"wells": 10}, "not both"),
        ({"baseline": "sobel"}, "Did you mean 'sobol'"),
        ({"objective": "regrets"}, "Did you mean 'regret'"),
        ({"method": "musyc"}, "apply only to"),
        ({"objective": "power", "truth": "hill"}, "its own synergies"),
        ({"rounds": 2, "truth": "none"}, "need readings"),
        ({"truth": lambda doses, rng: 100 / (1 + doses[:, 0]), "sd": 1}, "its own noise"),
        ({"truth": lambda rng: 1.0}, "must return a function"),
    ],
)
def test_invalid_argument_error_names_cause(keywords, message):
    with pytest.raises(InputError, match=message):
        compare_designs(CURVE_STUDY, 10, criteria="uniform", **keywords)


def test_command_with_truth_is_independent_of_jobs(run, readings, tmp_path):
    study, truth = tmp_path / "study.toml", tmp_path / "truth.csv"
    study.write_text("".join(f'[[drug]]\nname = "{name}"\ndoses = {DOSES}\n' for name in "ABC"))
    readings.to_csv(truth, index=False)
    options = ["--runs", 12, "--criteria", "uniform", "--truth", truth, "--seeds", 2, "--no-match"]
    texts = [
        run(
            "compare", study, *options, "--jobs", jobs, "--no-report", "--out", tmp_path / "out"
        ).output
        for jobs in (1, 2)
    ]
    assert "the readings in truth.csv" in texts[0]
    assert texts[0] == texts[1]


def test_design_page_reports_wells_saved():
    assert "so the design saves about" in build_design(TERMS_STUDY, 12).report()


def test_random_surface_spans_bliss_to_highest_single_agent():
    drugs = [Drug("A", DOSES, ic50=1, slope=2, max_effect=0.8), Drug("B", DOSES)]
    sampled = sample_random_surface(drugs, np.random.default_rng(0), pair_count=0)
    assert sampled([sampled.ic50[0], 0]) == pytest.approx(60)
    monotherapy = sampled([[2, 0], [0, 3]])
    for overlap, expected in ((1e-6, monotherapy.prod() / 100), (200, monotherapy.min())):
        parameters = {
            name: getattr(sampled, name) for name in ("ic50", "slope", "asymmetry", "max_effect")
        }
        surface = RandomSurface(**parameters, shift=sampled.shift, overlap=overlap)
        assert surface([2, 3]) == pytest.approx(expected, rel=0.01)


def make_design(row_indices, replicates=1):
    grid = pd.DataFrame(itertools.product(DOSES, repeat=3), columns=list("ABC"))
    return grid.iloc[row_indices].assign(replicates=replicates)


def test_design_gains_nothing_by_taking_noisiest_wells(readings):
    noisy_indices = np.random.default_rng(3).permutation(125)[:4]
    other_indices = np.setdiff1d(np.arange(0, 125, 4), noisy_indices)
    designs = {"noisy": np.r_[other_indices[4:], noisy_indices], "quiet": other_indices}
    table = readings.copy()
    table.loc[noisy_indices, "viability"] += 60
    result = compare_designs(
        CURVE_STUDY,
        design={name: make_design(indices) for name, indices in designs.items()},
        criteria=[],
        truth=table,
        seeds=1,
        **FAST_OPTIONS,
    )
    errors = result.comparison.set_index("criterion")["true_rmse"]
    assert errors["quiet"] < errors["noisy"]


def test_table_truth_never_returns_a_reading_twice(readings):
    truth = read_table_truth(CURVE_STUDY, build_design(CURVE_STUDY, 2).region, readings, {})
    read_wells = truth.make_reader(0)
    assert read_wells(np.ones((1, 3))) == readings["viability"].iloc[-1]
    assert np.isnan(read_wells(np.ones((2, 3)))).all()


def test_only_designs_of_equal_wells_are_ranked_together():
    designs = {"24x1": make_design(range(0, 120, 5)), "12x10": make_design(range(0, 120, 10), 10)}
    study = TERMS_STUDY.with_model(replicates=2)
    result = compare_designs(study, 12, design=designs, criteria=[], seeds=2, **FAST_OPTIONS)
    assert set(result.differences["design"]) == {"24x1", "latin-hypercube", "sobol"}
    assert "Only 12x10 has 120 wells, so it is not ranked" in str(result)
    result = compare_designs(study, design=designs, criteria=[], **FAST_OPTIONS)
    assert result.comparison["wells"].tolist() == [24] * 4 + [120] * 4
    assert "With one seed, chance was not tested" in str(result)


def test_wells_budget_may_exceed_the_candidates():
    study = Study([Drug(name, [0, 1, 2]) for name in "AB"]).with_model(phi=1.5)
    result = compare_designs(study, wells=13, criteria="integrated-variance", **FAST_OPTIONS)
    table = result.comparison.set_index("criterion")
    assert [design["replicates"].sum() for design in result.designs.values()] == [13] * 4
    # Every design holds every candidate, so ARMSE has nothing to average over.
    design = result.designs[1]
    x = np.repeat(study.coordinates(design[["A", "B"]].to_numpy()), design["replicates"], axis=0)
    model, candidates = result.model.model, result.region.lattice.coordinates(result.region.points)
    expected = np.mean(model.condition(x).variance(candidates) / model.prior_variance(candidates))
    assert table.loc["random", result.measure] == pytest.approx(expected)


def test_sobol_baseline_stratifies_each_drug():
    study = Study([Drug(name, range(16)) for name in "ABC"]).with_model(phi=1.5)
    design = compare_designs(study, 16, criteria=[], **FAST_OPTIONS).designs[2]
    assert all(sorted(design[name]) == list(range(16)) for name in "ABC")
    assert len((design[["A", "B"]] // 4).drop_duplicates()) == 16


def test_truth_with_rng_sets_its_noise_and_varies_by_seed():
    def make_truth(rng):
        potency = potencies[len(potencies)] = rng.uniform(0.5, 2)
        return lambda doses, rng: rng.normal(compute_viability(potency * doses), noise_sd)

    errors = []
    for noise_sd in (0.1, 12):  # noqa: B007
        potencies = {}
        result = compare_designs(
            CURVE_STUDY, 25, criteria=[], truth=make_truth, seeds=2, **FAST_OPTIONS
        )
        errors.append(result.comparison["true_rmse"].mean())
        assert len(set(potencies.values())) == 2
    assert 2 * errors[0] < errors[1] < 12  # the test set is free of that noise


def test_rounds_show_readings_to_criteria(tmp_path):
    observed = []

    class Greedy(Criterion):
        name = "greedy"

        def score(self, designs, problem):
            return designs.var(axis=1).sum(axis=1)

        def choose(self, problem, runs, rng):
            if problem.fitted is None:
                return problem.region.draw(runs, rng, problem.taken)
            cost = problem.fitted.predict(problem.sample)[0]
            observed.append((len(problem.done), problem.sample[cost.argmin()].tolist()))
            return problem.region.points[np.argsort(cost)[:runs]]

    options = {"truth": compute_viability, "sd": 0.5, "seeds": 1, **FAST_OPTIONS}
    criteria = [Greedy(), "expected-improvement"]
    result = compare_designs(CURVE_STUDY, wells=15, rounds=2, criteria=criteria, **options)
    assert "expected-improvement began with integrated-variance" in str(result)
    assert observed == [(15, [1, 1, 1])]
    result.save(tmp_path, report=False)
    rounds = pd.read_csv(tmp_path / "rounds.csv")
    assert list(rounds)[:5] == ["criterion", "round", "wells", "regret", "regret_std_error"]
    assert rounds["wells"].tolist() == [15, 30] * 5
    assert rounds["regret"][1::2].tolist() == pytest.approx(result.comparison["regret"].tolist())
    assert "Regret after each round" in result.report()


def test_criterion_that_needs_readings_is_refused_without_rounds():
    with pytest.raises(InputError, match="`rounds=2`"):
        compare_designs(CURVE_STUDY, 10, criteria="expected-improvement", truth="hill")


def test_power_objective_counts_shared_wells_and_ranks_by_power(monkeypatch):
    monkeypatch.setattr(detection, "TRIALS_PER_SEED", 4)
    doses = [0, 0.1, 0.3, 1, 3, 10]
    study = Study([Drug(name, doses, ic50=1) for name in "AB"])
    # No synergy can show where both drugs already have their full effect.
    saturated = pd.DataFrame(
        [(10, 10), *((d, 0) for d in doses), *((0, d) for d in doses[1:])], columns=["A", "B"]
    ).assign(replicates=2)
    options = {"objective": "power", "effect": 40, "sd": 2, "criteria": [], "seeds": 1}
    result = compare_designs(study, wells=46, design={"one": saturated}, **options, **FAST_OPTIONS)
    table = result.comparison.set_index("criterion")
    assert table.loc["sobol", ["wells", "runs", "power"]].tolist() == [46, 46 - 2 * 11, 1]
    assert table.loc["one", "power"] < 1
    with pytest.raises(InputError, match="must exceed the 22 control"):
        compare_designs(study, wells=20, **options)


def test_scheduler_gives_the_numbers_of_a_local_run():
    study = Study([Drug(name, DOSES, ic50=1) for name in "AB"])
    options = {"criteria": [], "truth": lambda d: 100 / (1 + d.sum(axis=1)), "seeds": 1}
    jobs = [
        lambda **where: compare_designs(study, 12, match=False, **options, **where).comparison,
        lambda **where: synkit.compare_analyses("bump", runs=3, **where).summary,
    ]
    with distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        for job in jobs:
            task_count = cluster.workers[0].state.executed_count
            tables = job(jobs=1), job(scheduler=cluster.scheduler_address)
            pd.testing.assert_frame_equal(
                *(t.drop(columns="seconds", errors="ignore") for t in tables)
            )
            assert cluster.workers[0].state.executed_count > task_count
