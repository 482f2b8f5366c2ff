import attrs
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import synkit
from synkit.plugin import Defines, Fit, Method
from synkit.simulation import paired


@attrs.frozen
class FixedVerdict(Method):
    """Gives `verdict` whatever the data, and raises an error with probability `failure_rate`."""

    name = "fixed"
    defines = Defines(test=True)
    verdict: str = "synergy"
    failure_rate: float = 0.0

    def fit(self, block, groups, settings, rng):
        if rng.random() < self.failure_rate:
            raise RuntimeError("no convergence")
        return Fit(groups=groups, p_value=1e-9, verdict=self.verdict)

    def describe(self, options):
        return "A constant verdict."


def test_compare_analyses_gives_every_analysis_the_same_experiments():
    scenarios = {
        "null": synkit.PlateScenario(size=6),
        "big": synkit.PlateScenario(shape="broad", effect=30),
    }
    result = synkit.compare_analyses(scenarios, weights=["rademacher", "webb"], runs=5)
    rows = result.summary.set_index(["scenario", "weights"])
    assert (
        rows.rmse["big", "webb"] == rows.rmse["big", "rademacher"]
    )  # weights affect only resampling
    assert rows.power["big"].tolist() == [1, 1]
    assert rows.power["null"].isna().all()
    assert rows.false_calls["big"].isna().all()
    assert len(result.runs) == 20
    assert str(result).startswith("2 analyses in 2 scenarios")
    assert "Not varied: method anchored" in str(result)


def test_simulate_counts_and_reports_failed_runs():
    def simulate_with_random_offset(rng):
        experiment = synkit.KongLeeScenario()(rng)
        return attrs.evolve(experiment, response=experiment.response + rng.choice([0, 0.5]))

    with pytest.warns(synkit.SynkitWarning, match="no logit"):
        result = synkit.simulate(
            simulate_with_random_offset, method="kong-lee", runs=10, resamples=50
        )
    assert 0 < result.summary.failed[0] == result.runs.failure.notna().sum() < 10


def test_kong_lee_scenario_accepts_custom_departure():
    scenario = synkit.KongLeeScenario(departure=lambda doses: -0.1 * doses.prod(axis=1))
    points = synkit.simulate(scenario, method="kong-lee", runs=20, resamples=50).points
    assert np.allclose(points.truth, -0.1 * points.dose1 * points.dose2)
    assert np.allclose(points.estimate, points.truth, atol=0.12)


def test_power_requires_the_right_sign():
    methods = [FixedVerdict(verdict) for verdict in ("synergy", "antagonism", "mixed")]
    result = synkit.compare_analyses("bump,antagonism,mixed", methods=methods, runs=12, jobs=1)
    assert result.summary["power"].tolist() == [1, 0, 0, 0, 1, 0, 1, 1, 1]
    assert (result.summary["wrong_sign"] == 1 - result.summary["power"]).all()
    assert result.runs["verdict"][12:24].eq("antagonism").all()
    assert "In 'antagonism', 'fixed:verdict=antagonism' has the most power" in str(result)
    assert "In 'mixed', no analysis is shown to lead in power" in str(result)


def test_failed_run_is_a_miss_and_does_not_lower_false_calls():
    methods = [FixedVerdict(failure_rate=0.8)]
    with pytest.warns(synkit.SynkitWarning, match="no convergence"):
        result = synkit.compare_analyses("additive,bump", methods=methods, runs=40, jobs=1)
    additive, bump = result.summary.itertuples()
    assert 0 < bump.power == pytest.approx(1 - bump.failed / 40)
    assert bump.power_error == pytest.approx((bump.power * (1 - bump.power) / 40) ** 0.5, rel=0.1)
    assert additive.false_calls == 1
    assert "false calls exceed 5% for" in str(result)


def test_method_that_always_fails_keeps_other_results():
    methods = [FixedVerdict(failure_rate=1), "anchored"]
    with pytest.warns(synkit.SynkitWarning, match="3 of 3 runs"):
        result = synkit.compare_analyses("potency", methods=methods, runs=3, jobs=1)
    assert result.summary[["failed", "power"]].to_numpy().tolist() == [[3, 0], [0, 1]]
    assert "Paired tests" in result.report()
    with pytest.raises(synkit.InputError, match="no convergence"):
        synkit.compare_analyses("potency", methods=methods[:1], runs=3, jobs=1)


def test_most_accurate_is_claimed_only_with_a_significant_lead():
    options = {"runs": 8, "resamples": 50, "jobs": 1}
    tied = synkit.compare_analyses("bump", weights=["rademacher", "webb"], **options)
    assert "most accurate" not in str(tied)
    # Highest single agent is not the reference under which the truth was simulated.
    result = synkit.compare_analyses("additive", references=["hsa", "loewe"], **options)
    first, second = result.runs["squared_error"].to_numpy().reshape(2, -1)
    test = result.differences.set_index("measure").loc["squared_error"]
    assert test["p_value"] == pytest.approx(stats.ttest_rel(first, second).pvalue)
    assert "'loewe' is the most accurate" in str(result)
    # A third analysis with too few successful runs for a paired test has not been beaten.
    untested = result.summary[:1].assign(reference="bliss", failed=7)
    summary = pd.concat([result.summary, untested], ignore_index=True)
    assert "most accurate" not in str(attrs.evolve(result, summary=summary))


def test_mcnemar_and_holm_match_reference_values():
    first, second = np.repeat([[1.0, 0, 1], [0, 1, 1]], [9, 2, 5], axis=1)
    expected = stats.binomtest(2, 11).pvalue
    assert paired.run_mcnemar_test(first, second).p_value == pytest.approx(expected)
    assert paired.run_mcnemar_test(first, first).p_value == 1
    adjusted = paired.adjust_holm([0.04, np.nan, 0.01, 0.03])
    assert adjusted == pytest.approx([0.06, np.nan, 0.03, 0.06], nan_ok=True)


def test_compare_methods_command_matches_function(run, tmp_path):
    options = ["--methods", "anchored,chou-talalay", "--scenarios", "potency", "--runs", 3]
    run("compare-methods", *options, "--no-report", "--out", tmp_path)
    steps = []
    result = synkit.compare_analyses(
        ["potency"],
        methods=["anchored", "chou-talalay"],
        runs=3,
        progress=lambda *s: steps.append(s),
    )
    assert pd.read_csv(tmp_path / "runs.csv")["verdict"].tolist() == result.runs["verdict"].tolist()
    assert steps[-1][1:] == (6, 6)
    with pytest.raises(synkit.InputError, match="Did you mean 'bump'"):
        synkit.compare_analyses("bumps")
