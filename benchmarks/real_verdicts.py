"""Verdicts on real plates, and on simulated plates that violate the default method's model.

Run ``python -m benchmarks.real_verdicts [RUNS]``. The priors were chosen on other seeds.
"""

import sys
import warnings
from collections.abc import Iterator
from functools import partial

import attrs
import pandas as pd

import synkit
from benchmarks.harness import Row, print_rows
from synkit.analysis.fit import fit_block
from synkit.api.analysis.settings import resolve_settings
from synkit.plugin.fit import DEPARTURE_VERDICTS
from synkit.runtime.parallel import limit_blas_threads
from synkit.runtime.seeds import spawn_rng
from tests.support import misspecified_plates as plates
from tests.support.paths import PUBLIC_DATA

SEED = 20270104
ADDITIVE_SIMULATORS = {
    **{f"{size}×{size}": partial(plates.simulate_checkerboard, size=size) for size in (3, 4, 5)},
    "4×4 with a noise SD of 10": partial(plates.simulate_checkerboard, sd=10),
    **{
        f"clipped, {size}×{size}": partial(plates.simulate_censored_readings, size=size)
        for size in (4, 6, 8)
    },
    "not Hill, 8×8": plates.simulate_non_hill_curves,
    "not Hill, 5×5": partial(plates.simulate_non_hill_curves, size=5, sd=5),
    "not Hill, 6×6 ×3": partial(plates.simulate_non_hill_curves, size=6, replicates=3),
    "a stimulant with an inhibitor, 8×8": partial(plates.simulate_stimulant, replicates=1),
    "a stimulant with an inhibitor, 8×8 ×3": plates.simulate_stimulant,
    "one outlier, 4×4": partial(plates.simulate_outlier, size=4),
    "one outlier, 8×8": partial(plates.simulate_outlier, size=8),
}
ARTEFACT_SIMULATORS = {
    "a plate of unknown gain": (plates.simulate_unknown_gain, 0.1),
    "a low ring, with positions": (partial(plates.simulate_edge_effect, has_positions=True), 0.1),
    "the same, doses shuffled": (
        partial(plates.simulate_edge_effect, has_positions=True, is_shuffled=True),
        0.1,
    ),
    "a dome with corners 20% low, with positions": (plates.simulate_dome, 0.06),
    "a low ring, without positions": (plates.simulate_edge_effect, 0.2),
}
"""Each simulator, and its maximum rate of false verdicts."""


def summarize_data(data) -> pd.DataFrame:
    with warnings.catch_warnings(action="ignore"):
        return synkit.analyze(data, jobs=1).summary


def summarize_blocks(blocks) -> pd.DataFrame:
    settings = resolve_settings(rng=SEED)
    with limit_blas_threads():
        fits = (
            fit_block(attrs.evolve(block, name=str(index)), settings)
            for index, block in enumerate(blocks)
        )
        return pd.DataFrame(attrs.asdict(fit.summary) for fit in fits)


def is_departure(summary: pd.DataFrame) -> pd.Series:
    return summary.verdict.isin(DEPARTURE_VERDICTS)


def is_zero_covered(summary: pd.DataFrame) -> pd.Series:
    return (summary.synergy_lower <= 0) & (summary.synergy_upper >= 0)


def describe_shams(summary: pd.DataFrame) -> str:
    departure_count, covered_count = is_departure(summary).sum(), is_zero_covered(summary).sum()
    return f"{departure_count} of {len(summary)}; {covered_count} intervals cover 0"


def measure_real_plates() -> Iterator[Row]:
    sham_summaries = []
    for name, max_count in (("cokol", 1), ("cacace", 5)):
        summary = summarize_data(PUBLIC_DATA / "real" / f"{name}_shams.csv")
        sham_summaries.append(summary)
        label, is_met = (
            f"{name.title()}'s shams that depart",
            is_departure(summary).sum() <= max_count,
        )
        yield Row(label, describe_shams(summary), str(max_count), is_met)
    coverage = is_zero_covered(pd.concat(sham_summaries)).mean()
    yield Row("All shams' intervals cover 0", f"{coverage:.1%}", "93%", coverage >= 0.93)

    wells = pd.read_csv(PUBLIC_DATA / "real" / "cokol_shams.csv")
    subsets = [
        wells[wells.conc1.isin(levels) & wells.conc2.isin(levels)].assign(
            block_id=lambda subset, levels=levels: subset.block_id + str(levels)
        )
        for levels in (range(7), range(6), range(5), [0, 2, 4, 6], [0, 1, 3, 5, 7], [0, 1, 2, 4])
    ]
    summary = summarize_data(pd.concat(subsets))
    yield Row("Cokol's shams cut down to fewer doses", describe_shams(summary))

    wells = pd.read_csv(PUBLIC_DATA / "plates" / "drugcombo_checkerboard.csv")
    wells["block"] = wells.pop("exp").astype(str) + "-" + wells.pop("plate").astype(str)
    departure_count = is_departure(summarize_data(wells)).sum()
    yield Row(
        "drugCombo's plates that depart", f"{departure_count} of 33", "30", departure_count >= 30
    )

    for from_other_pairs, noise_source in ((False, "their own"), (True, "other pairs'")):
        is_false = is_departure(summarize_blocks(plates.build_real_noise_blocks(from_other_pairs)))
        label = f"False verdicts: real curves with {noise_source} real noise"
        yield Row(label, f"{is_false.sum()} of {len(is_false)}", "6%", is_false.mean() <= 0.06)

    for name, is_antagonistic in (("mecter", True), ("acidiq", True), ("glymet", False)):
        row = summarize_data(PUBLIC_DATA / "real" / f"rays_{name}.csv").iloc[0]
        if is_antagonistic:
            target, is_met = "antagonism", row.verdict == "antagonism"
        else:
            target, is_met = "no departure", row.verdict not in DEPARTURE_VERDICTS
        yield Row(f"Rays: {name}", f"{row.verdict}, p = {row.p_value:.2g}", target, is_met)


def measure_simulated_plates(run_count: int) -> Iterator[Row]:
    def run_trials(simulate_block):
        return summarize_blocks(
            simulate_block(spawn_rng(SEED, "plate", index)) for index in range(run_count)
        )

    for description, simulate_block in ADDITIVE_SIMULATORS.items():
        summary = run_trials(simulate_block)
        false_rate, coverage = is_departure(summary).mean(), is_zero_covered(summary).mean()
        measured, is_met = (
            f"{false_rate:.1%}; {coverage:.1%}",
            false_rate <= 0.06 and coverage >= 0.92,
        )
        yield Row(f"False verdicts; coverage: {description}", measured, "6%; 92%", is_met)
    for description, (simulate_block, max_rate) in ARTEFACT_SIMULATORS.items():
        label, false_rate = (
            f"False verdicts: {description}",
            is_departure(run_trials(simulate_block)).mean(),
        )
        yield Row(label, f"{false_rate:.1%}", f"{max_rate:.0%}", false_rate <= max_rate)
    for size in (5, 6):
        summary = run_trials(partial(plates.simulate_inactive_pair, size=size))
        power = (summary.verdict == "synergy").mean()
        yield Row(f"Two inactive drugs, {size}×{size}", f"{power:.1%}", "95%", power >= 0.95)
    power = (run_trials(plates.simulate_greco_synergy).verdict == "synergy").mean()
    yield Row("A gain in potency that peaks at 10 points, twofold 6×6 ×2", f"{power:.1%}")


def run_benchmark(run_count: int = 500) -> Iterator[Row]:
    if PUBLIC_DATA.is_dir():
        yield from measure_real_plates()
    yield from measure_simulated_plates(run_count)


if __name__ == "__main__":
    sys.exit(not print_rows(run_benchmark(*map(int, sys.argv[1:]))))
