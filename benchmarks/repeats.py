"""Repeats and contrasts: the expected repeat on real screens, calibration, power and time.

Give ``real``, ``simulated``, ``shared`` or ``speed`` to run only that part.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

import synkit
from benchmarks.harness import Row, format_duration, print_rows
from benchmarks.peers.timing import measure_cpu_time
from synkit.plugin.fit import DEPARTURE_VERDICTS
from tests.support.paths import PUBLIC_DATA
from tests.support.repeat_plates import CachedFits, DayVariation, pool_estimates, simulate_repeats

PAIR_COUNT, DAY_COUNT = 150, 10
"""The drug pairs and the days that each scenario fits. Subsets of the days are then resampled."""

SUBSET_COUNT, SCREEN_SIZE = 900, 50
"""The subsets of days that are sampled for each figure, and the pairs in a screen."""

SCENARIOS = {
    "potency alone": (DayVariation(0), 6),
    "SD 3": (DayVariation(3), 4.5),
    "SD 7": (DayVariation(7), 10),
    "SD 5, heavy tails, bumps": (DayVariation(5, local_sd=4, has_heavy_tails=True), 8),
    "SD 5, large bumps": (DayVariation(5, local_sd=8), 8),
    "SD 2, two-phase curves": (DayVariation(2, is_biphasic=True), 6),
}
"""The variation between days, and the true mean synergy for which power is measured."""


def find_duplicate_indices(fits: CachedFits) -> np.ndarray:
    """Return the block indices of the pairs that were run exactly twice, shaped (pairs, 2)."""
    indices_by_pair = defaultdict(list)
    for index, block in enumerate(fits.blocks):
        indices_by_pair[frozenset(block.drugs), block.sample].append(index)
    return np.array([indices for indices in indices_by_pair.values() if len(indices) == 2])


def predict_held_out_repeats(fits: CachedFits, split_count: int) -> pd.DataFrame:
    """Hold out the second run of a third of the pairs, and compare it with the expected repeat."""
    rng, duplicate_indices, tables = np.random.default_rng(1), find_duplicate_indices(fits), []
    for _ in range(split_count // 3):
        for fold in np.array_split(rng.permutation(duplicate_indices), 3):
            training_indices = np.setdiff1d(np.arange(len(fits.blocks)), fold[:, 1])
            summary = pd.DataFrame(
                fits.pool_blocks(training_indices)["summary"], index=training_indices
            )
            tables.append(
                summary.loc[fold[:, 0]].assign(held_out=fits.summary["synergy"][fold[:, 1]])
            )
    table = pd.concat(tables)
    return table.assign(
        in_repeat_interval=table["held_out"].between(table["repeat_lower"], table["repeat_upper"]),
        in_block_interval=table["held_out"].between(table["synergy_lower"], table["synergy_upper"]),
        width=table["repeat_upper"] - table["repeat_lower"],
        naive_width=np.sqrt(2) * (table["synergy_upper"] - table["synergy_lower"]),
    )


def describe_coverage(table: pd.DataFrame) -> str:
    coverage, block_coverage = table["in_repeat_interval"].mean(), table["in_block_interval"].mean()
    return f"{coverage:.1%} (the block's own interval: {block_coverage:.0%})"


def measure_real_screens() -> Iterator[Row]:
    cacace_fits = CachedFits.from_data(PUBLIC_DATA / "real" / "cacace_repeats.csv.gz")
    table = predict_held_out_repeats(cacace_fits, 9)
    is_met = 0.92 <= table["in_repeat_interval"].mean() <= 0.98
    yield Row("Cacace: hidden runs covered", describe_coverage(table), "92–98%", is_met)
    calls = table[table["verdict"].isin(DEPARTURE_VERDICTS)]
    is_met = calls["in_repeat_interval"].mean() >= 0.85
    yield Row("Cacace: those of calls", describe_coverage(calls), "85%", is_met)
    first_run, expected, second_run = (
        (np.sign(calls["synergy"]) * calls[column]).mean()
        for column in ("synergy", "repeat", "held_out")
    )
    bias = expected - second_run
    measured = f"{bias:+.1f} (call {first_run:.1f}, expected {expected:.1f}, got {second_run:.1f})"
    yield Row("Cacace: bias on calls, in points", measured, "±2", abs(bias) <= 2)

    musyc_fits = CachedFits.from_data(PUBLIC_DATA / "real" / "musyc_duplicates.csv")
    table = predict_held_out_repeats(musyc_fits, 60)
    coverage = table["in_repeat_interval"].mean()
    yield Row("MuSyC: hidden plates covered", f"{coverage:.1%}", "92%", coverage >= 0.92)
    ratio = (table["width"] / table["naive_width"]).mean()
    yield Row("MuSyC: width over that of √2 standard errors", f"{ratio:.2f}", "1.3", ratio <= 1.3)

    for name, fits in {"MuSyC: one plate": musyc_fits, "Cacace: one run": cacace_fits}.items():
        duplicate_indices = find_duplicate_indices(fits)
        labels = [
            {"drugs": (f"A{pair}", f"B{pair}"), "sample": sample}
            for pair in range(len(duplicate_indices))
            for sample in "XY"
        ]
        contrasts = fits.pool_blocks(duplicate_indices.ravel(), labels, against="Y")["contrasts"]
        synergy_rate, effect_rate = (
            np.mean(contrasts[column] <= 0.05) for column in ("p_value", "effect_p_value")
        )
        measured = f"{synergy_rate:.1%} in synergy, {effect_rate:.1%} in effect"
        yield Row(f"{name} against the other as single experiments, p ≤ 0.05", measured)


def sample_day_subsets(day_count: int) -> np.ndarray:
    """Return block indices shaped (`SUBSET_COUNT`, `day_count`). Each row is of one drug pair."""
    rng, screens = np.random.default_rng(day_count), []
    for screen_index in range(SUBSET_COUNT // SCREEN_SIZE):
        pair_indices = (screen_index * SCREEN_SIZE + np.arange(SCREEN_SIZE)) % PAIR_COUNT
        day_indices = rng.random((SCREEN_SIZE, DAY_COUNT)).argsort()[:, :day_count]
        screens.append(DAY_COUNT * pair_indices[:, None] + day_indices)
    return np.vstack(screens)


def pool_subsets(fits: CachedFits, subsets: np.ndarray, screen_size: int) -> pd.DataFrame:
    """Return a pooled row for each subset, from screens of `screen_size` subsets."""
    screens = np.array_split(subsets, len(subsets) // screen_size)
    tables = [fits.pool_blocks(screen.ravel())["pooled"] for screen in screens]
    return concatenate_columns(tables, ["verdict", "synergy_lower", "synergy_upper"])


def compute_null_contrasts(fits: CachedFits, subsets: np.ndarray, screen_size: int) -> pd.DataFrame:
    """Contrast half of each subset's days with the other half, in screens of `screen_size`."""
    tables, samples = [], np.repeat(["X", "Y"], subsets.shape[1] // 2).tolist()
    for screen in np.array_split(subsets, len(subsets) // screen_size):
        labels = [
            {"drugs": (f"A{pair}", "B"), "sample": sample}
            for pair in range(len(screen))
            for sample in samples
        ]
        tables.append(fits.pool_blocks(screen.ravel(), labels, against="Y")["contrasts"])
    return concatenate_columns(tables, ["p_value", "effect_p_value"])


def concatenate_columns(tables: list[dict[str, np.ndarray]], names: list[str]) -> pd.DataFrame:
    return pd.DataFrame({name: np.concatenate([table[name] for table in tables]) for name in names})


def compute_t_test_power(
    fits: CachedFits, null_subsets: np.ndarray, effect_subsets: np.ndarray
) -> float:
    """Return the higher power of t-tests of the Bliss and Loewe scores, at a size of at most 5%."""
    powers, nominal_critical_value = [], stats.t.ppf(0.975, null_subsets.shape[1] - 1)
    for scores in (fits.summary["bliss"], fits.summary["loewe"]):
        null_t = stats.ttest_1samp(scores[null_subsets], 0, axis=1).statistic
        effect_t = stats.ttest_1samp(scores[effect_subsets], 0, axis=1).statistic
        powers.append(
            np.mean(effect_t > max(nominal_critical_value, np.quantile(np.abs(null_t), 0.95)))
        )
    return float(max(powers))


def compute_coverage(table: pd.DataFrame, truth: float | pd.Series) -> float:
    return float(((table["synergy_lower"] <= truth) & (truth <= table["synergy_upper"])).mean())


def measure_pooling(name: str, fits: CachedFits, effect: float, day_count: int) -> Iterator[Row]:
    """Evaluate pooling, on `fits` whose first half is additive and whose second has `effect`."""
    null_subsets = sample_day_subsets(day_count)
    effect_subsets = null_subsets + PAIR_COUNT * DAY_COUNT
    t_test_power = compute_t_test_power(fits, null_subsets, effect_subsets)
    for context, screen_size in (("alone", 1), ("screen", SCREEN_SIZE)):
        null_table = pool_subsets(fits, null_subsets, screen_size)
        effect_table = pool_subsets(fits, effect_subsets, screen_size)
        false_rate = null_table["verdict"].isin(DEPARTURE_VERDICTS).mean()
        p_values = compute_null_contrasts(fits, sample_day_subsets(2 * day_count), screen_size)
        contrast_rates = (p_values <= 0.05).mean()
        coverages = compute_coverage(null_table, 0), compute_coverage(effect_table, effect)
        power = (effect_table["verdict"] == "synergy").mean()
        min_power_ratio = 2 if screen_size > 1 and day_count == 2 else 1
        yield Row(
            f"{name}; +{effect:g}; {day_count} days; {context}",
            f"false {false_rate:.1%}; false contrasts {contrast_rates.iloc[0]:.1%}, of effect "
            f"{contrast_rates.iloc[1]:.1%}; covered {coverages[0]:.1%} and {coverages[1]:.1%}; "
            f"power {power:.0%}, t-test {t_test_power:.0%}",
            f"6%; 93%; {min_power_ratio}×",
            max(false_rate, *contrast_rates) <= 0.06
            and min(coverages) >= 0.93
            and power >= min_power_ratio * t_test_power,
        )


def measure_simulated_screens() -> Iterator[Row]:
    for seed, (name, (variation, effect)) in enumerate(SCENARIOS.items()):
        fits = CachedFits.from_data(simulate_repeats([0] * PAIR_COUNT, DAY_COUNT, variation, seed))
        fits += CachedFits.from_data(
            simulate_repeats([effect] * PAIR_COUNT, DAY_COUNT, variation, seed + 100)
        )
        assert len(fits.blocks) == 2 * PAIR_COUNT * DAY_COUNT, "a block was skipped"
        for day_count in (2, 3, 5):
            yield from measure_pooling(name, fits, effect, day_count)


def measure_shared_day_effects() -> Iterator[Row]:
    """Simulate screens of 30 pairs on two days, where part of an SD of 6 is common to each day."""
    rng, truth = np.random.default_rng(1), np.repeat([0, 9], 15)
    for shared_fraction in (0.25, 0.5, 0.9):
        tables = []
        for _ in range(300):
            pair_effects = np.sqrt(1 - shared_fraction) * rng.normal(0, 6, (30, 2))
            day_effects = np.sqrt(shared_fraction) * rng.normal(0, 6, 2)
            pooled, _ = pool_estimates(truth[:, None] + pair_effects + day_effects, 1.5)
            tables.append(pooled.assign(truth=truth))
        table = pd.concat(tables)
        false_rate = table["verdict"][table["truth"] == 0].isin(DEPARTURE_VERDICTS).mean()
        coverage = compute_coverage(table, table["truth"])
        label = f"{shared_fraction:.0%} of the variance shared by a day"
        measured = f"false {false_rate:.1%}; covered {coverage:.1%}"
        yield Row(label, measured, "6%; 93%", false_rate <= 0.06 and coverage >= 0.93)


def measure_pooling_overhead() -> Iterator[Row]:
    """Time the same wells when labelled as repeats, and when labelled as different drugs."""
    wells = simulate_repeats([0] * 150, 2, DayVariation(3))
    is_second_day = wells["experiment"] != "day 01"
    shifted_wells = wells.assign(conc1=wells["conc1"] * np.where(is_second_day, 1.5, 1))
    for name, table in {"the same doses": wells, "other doses each day": shifted_wells}.items():
        unrelated_table = table.assign(drug2=np.where(is_second_day, "C", "B"))
        analyses = [
            partial(synkit.analyze, synkit.read(data), jobs=1) for data in (table, unrelated_table)
        ]
        timings = [[measure_cpu_time(analysis, 1) for analysis in analyses] for _ in range(3)]
        pooled_seconds, unpooled_seconds = np.min(timings, axis=0)
        overhead = pooled_seconds / unpooled_seconds - 1
        times = f"{format_duration(pooled_seconds)} against {format_duration(unpooled_seconds)}"
        label = f"Time that pooling adds to 300 blocks, {name}"
        yield Row(label, f"{overhead:+.0%} ({times})", "25%", overhead <= 0.25)


PARTS = {
    "real": measure_real_screens,
    "simulated": measure_simulated_screens,
    "shared": measure_shared_day_effects,
    "speed": measure_pooling_overhead,
}


def run_benchmark() -> Iterator[Row]:
    for name, measure_part in PARTS.items():
        if name != "real" or PUBLIC_DATA.is_dir():
            yield from measure_part()


if __name__ == "__main__":
    sys.exit(not print_rows(PARTS[sys.argv[1]]() if sys.argv[1:] else run_benchmark()))
