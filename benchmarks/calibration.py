"""Calibration of the default analysis on known truths: false calls, coverage, power and error.

Run ``python -m benchmarks.calibration [RUNS]``. The method's priors were chosen on other seeds.
"""

import sys
from collections.abc import Iterator
from functools import partial

import attrs
import numpy as np
import pandas as pd

import synkit
from benchmarks.harness import Row, print_rows
from synkit import KongLeeScenario, PlateScenario, ShamScenario
from synkit.analysis.fit import fit_block
from synkit.api.analysis.settings import resolve_settings
from synkit.runtime.parallel import limit_blas_threads
from synkit.runtime.seeds import spawn_rng
from tests.support.paths import PUBLIC_DATA

SEED = 20270102
PLATE_FORMATS = [(8, 1), (8, 3), (6, 1), (6, 3)]
"""The dose levels of each drug, and the replicates."""

MAX_HALF_WIDTHS = dict(zip(PLATE_FORMATS, 1.15 * np.array([14.9, 9.9, 16.8, 10.7]), strict=True))
"""The limit on the band's mean half-width, in points."""


def describe_plate(size, replicate_count):
    return f"{size}×{size}, {replicate_count} replicate{'s' * (replicate_count > 1)}"


def format_percentages(fractions):
    return ", ".join(f"{fraction:.1%}" for fraction in fractions)


def make_scenarios(scenario_class=PlateScenario, **options):
    """Return a scenario for each of `PLATE_FORMATS`."""
    return [scenario_class(size=size, replicates=count, **options) for size, count in PLATE_FORMATS]


def summarize_simulation(run_count, scenario, **options):
    summary = synkit.simulate(scenario, runs=run_count, rng=SEED, jobs=1, **options).summary.iloc[0]
    assert summary.failed == 0
    return summary


def measure_type_i_error(run_count, description, scenarios):
    summaries = [summarize_simulation(run_count, scenario) for scenario in scenarios]
    rejection_rates = [summary.rejected for summary in summaries]
    verdict_rates = [summary.false_calls for summary in summaries]
    measured = (
        f"{format_percentages(rejection_rates)}; verdicts {format_percentages(verdict_rates)}"
    )
    is_met = max(rejection_rates) <= 0.06 + 2 * (0.06 * 0.94 / run_count) ** 0.5
    return Row(f"p ≤ 0.05: {description}", measured, "6%, within error", is_met)


def measure_false_verdicts(run_count, description, scenarios):
    rates = [summarize_simulation(run_count, scenario).false_calls for scenario in scenarios]
    return Row(
        f"False verdicts: {description}", format_percentages(rates), "10%", max(rates) <= 0.1
    )


def measure_coverage(run_count, size, replicate_count):
    summaries = pd.DataFrame(
        summarize_simulation(
            run_count, PlateScenario(size=size, replicates=replicate_count, shape=shape)
        )
        for shape in ("bump", "broad", "potency", "mixed")
    )
    plate = describe_plate(size, replicate_count)
    for label, rates, min_rate in (
        ("Band covers", summaries.band_coverage, 0.92),
        ("Intervals cover", summaries.coverage, 0.93),
    ):
        is_met = rates.min() >= min_rate
        yield Row(f"{label}: {plate}", format_percentages(rates), f"{min_rate:.0%}", is_met)
    half_widths, limit = summaries.band_half_width, MAX_HALF_WIDTHS[size, replicate_count]
    measured = ", ".join(f"{half_width:.1f}" for half_width in half_widths)
    yield Row(f"Band's half-width: {plate}", measured, f"{limit:.1f}", half_widths.max() <= limit)


def simulate_test_statistics(scenario, run_count):
    """Return three arrays with a value for each run.

    They are the meanR statistic of Van der Borght et al. (2017), synkit's p-value, and whether
    synkit's verdict is synergy.
    """
    settings, outcomes = resolve_settings(rng=SEED), []
    for index in range(run_count):
        block = scenario(spawn_rng(SEED, "experiment", index)).block(f"run {index}")
        fit = fit_block(block, settings)
        groups, is_combination = fit.groups, fit.groups.combined
        expected, covariance_factor = fit.margins.linearise(
            partial(settings.reference.surface, doses=groups.doses)
        )
        residuals = block.response[groups.well] - expected[groups.group]
        monotherapy_residuals = residuals[~is_combination[groups.group]]
        residual_df = len(monotherapy_residuals) - covariance_factor.shape[1]
        variance = monotherapy_residuals @ monotherapy_residuals / residual_df
        scaled_factor = covariance_factor[is_combination] / fit.details["sigma"]
        covariance = scaled_factor @ scaled_factor.T + np.diag(1 / groups.counts[is_combination])
        departures = groups.mean(residuals)[is_combination]
        mean_r = departures @ np.linalg.solve(covariance, departures) / (len(departures) * variance)
        outcomes.append((mean_r, fit.summary.p_value, fit.summary.verdict == "synergy"))
    return np.transpose(outcomes)


def measure_power(run_count, size, replicate_count):
    make_scenario, rows = partial(PlateScenario, size=size, replicates=replicate_count), []
    with limit_blas_threads():
        critical_value = np.quantile(simulate_test_statistics(make_scenario(), run_count)[0], 0.95)
        for shape in ("bump", "broad"):
            mean_r, p_values, is_synergy = simulate_test_statistics(
                make_scenario(shape=shape), run_count
            )
            power, mean_r_power = np.mean(p_values <= 0.05), np.mean(mean_r > critical_value)
            is_met = is_synergy.mean() >= 0.6 and power >= 2 * mean_r_power
            target = ("60%, and 2× meanR", is_met) if (size, replicate_count) == (8, 1) else ()
            label = f"Power, {shape}: {describe_plate(size, replicate_count)}"
            measured = f"{power:.0%}; verdict {is_synergy.mean():.0%}; meanR {mean_r_power:.0%}"
            rows.append(Row(label, measured, *target))
    return rows


def measure_dose_calls(run_count, description, scenario):
    """Measure the fraction of departing doses that are called, and of plates with a wrong call."""
    settings, outcomes = resolve_settings(rng=SEED), []
    with limit_blas_threads():
        for index in range(run_count):
            experiment = scenario(spawn_rng(SEED, "experiment", index))
            fit = fit_block(experiment.block(f"run {index}"), settings)
            groups, calls = fit.groups, fit.points["call"]
            synergy = 100 * groups.mean((experiment.additive - experiment.truth)[groups.well])
            signs = (calls == "synergy").astype(int) - (calls == "antagonism")
            is_right, is_large = signs * synergy > 1e-9, np.abs(synergy) >= settings.min_effect
            has_wrong_call = np.any((signs != 0) & ~is_right)
            outcomes.append(((is_right & is_large).sum(), is_large.sum(), has_wrong_call))
    called_count, large_count, wrong_count = np.sum(outcomes, axis=0)
    wrong_rate = wrong_count / run_count
    measured = f"{called_count / max(large_count, 1):.0%} called; wrong on {wrong_rate:.1%}"
    is_met = wrong_rate <= 0.05 + 2 * (0.05 * 0.95 / run_count) ** 0.5
    return Row(f"Dose calls: {description}", measured, "5% wrong, within error", is_met)


def simulate_clipped(scenario, rng):
    """Simulate an experiment with responses clipped to 0.01–0.99, so that each has a logit."""
    experiment = scenario(rng)
    return attrs.evolve(experiment, response=experiment.response.clip(0.01, 0.99))


def simulate_logit_bump(replicate_count, rng):
    """Simulate Kong & Lee's curves and errors on threefold dilutions, with a bump of 0.7 logits."""
    levels, center = (0, *4 * 3.0 ** np.arange(-6, 1)), rng.integers(-5, 0, 2)

    def compute_departure(doses):
        dilution_steps = np.log(doses.clip(1e-9) / 4) / np.log(3)
        return -0.7 * np.exp(-((dilution_steps - center) ** 2).sum(axis=1) / 2)

    scenario = KongLeeScenario(
        levels=(levels, levels), replicates=replicate_count, departure=compute_departure
    )
    return scenario(rng)


def measure_rmse(run_count, replicate_count):
    """Compare the RMSE of the default method with that of `kong-lee`."""

    def compute_rmse(scenario, **options):
        return summarize_simulation(run_count, scenario, resamples=20, **options).rmse

    bump = PlateScenario(shape="bump", replicates=replicate_count)
    clipped_bump = partial(simulate_clipped, bump)
    logit_bump = partial(simulate_logit_bump, replicate_count)
    bump_rmse = compute_rmse(bump)
    for description, rmse, scenario, marginal in (
        ("as published, wells clipped to have a logit", bump_rmse, clipped_bump, None),
        ("with Hill margins", bump_rmse, bump, "hill"),
        ("on data drawn from its own model", compute_rmse(logit_bump), logit_bump, None),
    ):
        kong_lee_rmse = compute_rmse(scenario, method="kong-lee", marginal=marginal)
        ratio = rmse / kong_lee_rmse
        label = f"RMSE of a bump, {describe_plate(8, replicate_count)}; `kong-lee` {description}"
        yield Row(label, f"{rmse:.2f}; {kong_lee_rmse:.2f}: {ratio:.2f}", "0.7", ratio <= 0.7)


def measure_table_2_coverage(run_count):
    summary = summarize_simulation(run_count, KongLeeScenario())
    measured = format_percentages([summary.band_coverage, summary.coverage])
    return Row(
        "Band and intervals cover: Kong & Lee's Table 2, no control",
        measured,
        "92%",
        summary.band_coverage >= 0.92,
    )


def measure_held_out_error():
    wells = pd.read_csv(PUBLIC_DATA / "plates" / "decrease_192.csv")
    combinations = wells[(wells.Conc1 > 0) & (wells.Conc2 > 0)]
    held_out_wells = combinations.groupby("PairIndex").sample(frac=0.25, random_state=SEED)
    result = synkit.analyze(wells.drop(held_out_wells.index), jobs=1)
    errors = [
        result.predict(block[["Conc1", "Conc2"]].to_numpy(), block=str(name)).fitted.to_numpy()
        - block.Response.to_numpy()
        for name, block in held_out_wells.groupby("PairIndex")
    ]
    rmse = np.mean(np.concatenate(errors) ** 2) ** 0.5
    return Row("RMSE on held-out wells, 192 DECREASE blocks", f"{rmse:.2f}", "6.5", rmse <= 6.5)


def measure_seed_stability():
    wells = pd.read_csv(PUBLIC_DATA / "plates" / "bigl_antivirals.csv")
    summaries = [synkit.analyze(wells, rng=seed, jobs=1).summary for seed in range(20)]
    stable_count = int((pd.concat(summaries).groupby("block").verdict.nunique() == 1).sum())
    label = "BIGL's 11 blocks that keep their verdict over 20 seeds"
    return Row(label, str(stable_count), "10", stable_count >= 10)


def run_benchmark(run_count: int = 500) -> Iterator[Row]:
    for noise in ("constant", "proportional", "t4", "outliers"):
        yield measure_type_i_error(run_count, f"{noise} noise", make_scenarios(noise=noise))
    for drugs in [("strong", "strong"), ("strong", "flat"), ("weak", "weak"), ("flat", "flat")]:
        yield measure_type_i_error(run_count, " and ".join(drugs), make_scenarios(drugs=drugs))
    for layout in ("rays", "trays"):
        yield measure_type_i_error(run_count, layout, make_scenarios(layout=layout))
    scenarios = [PlateScenario(size=5, drugs=3, replicates=count) for count in (1, 3)]
    yield measure_type_i_error(run_count, "three drugs, 5×5×5, 1 and 3 replicates", scenarios)
    for description, scenarios in (
        ("row and column errors", make_scenarios(noise="rows")),
        ("a biphasic drug with itself", make_scenarios(ShamScenario)),
        ("a hormetic one", make_scenarios(ShamScenario, hormesis=True)),
    ):
        yield measure_false_verdicts(run_count, description, scenarios)
    for plate_format in PLATE_FORMATS:
        yield from measure_coverage(run_count, *plate_format)
    for plate_format in PLATE_FORMATS:
        yield from measure_power(run_count, *plate_format)
    for description, scenario in (
        ("additive, 8×8", PlateScenario()),
        ("bump, 8×8", PlateScenario(shape="bump")),
        ("broad, 6×6 ×3", PlateScenario(size=6, replicates=3, shape="broad")),
        ("potency, 8×8", PlateScenario(shape="potency")),
        ("mixed, 8×8", PlateScenario(shape="mixed")),
        ("Kong & Lee's Table 2", KongLeeScenario()),
    ):
        yield measure_dose_calls(run_count, description, scenario)
    for replicate_count in (1, 3):
        yield from measure_rmse(run_count, replicate_count)
    yield measure_table_2_coverage(run_count)
    if PUBLIC_DATA.is_dir():
        yield measure_held_out_error()
        yield measure_seed_stability()


if __name__ == "__main__":
    sys.exit(not print_rows(run_benchmark(*map(int, sys.argv[1:]))))
