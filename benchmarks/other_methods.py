"""Chou–Talalay, FICI, BRAID and MuSyC: coverage on their own models, quality of fit, and speed.

Run ``python -m benchmarks.other_methods [RUNS] [coverage|fits|speed ...]``. The true BRAID and
MuSyC surfaces come from the `synergy` package.
"""

import itertools
import sys
import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

import synkit
from benchmarks.harness import Row, format_duration, make_speedup_row, print_rows, run_peer
from benchmarks.peers.timing import measure_cpu_time
from tests.support.paths import PUBLIC_DATA

SEED = 20270104
DECREASE_PATH = PUBLIC_DATA / "plates" / "decrease_192.csv"
SURFACE_METHODS = ("braid", "musyc", "musyc:gamma=true")
TIMED_BLOCK_COUNT = 8
"""The blocks on which both sides are timed. The peer takes seconds for each."""


class Plate(NamedTuple):
    """A simulated plate, and the true values of the parameters whose coverage is measured."""

    doses: np.ndarray
    fraction_unaffected: np.ndarray
    true_parameters: dict[str, float]


def make_checkerboard(levels, replicate_count):
    return np.repeat(list(itertools.product(levels, levels)), replicate_count, axis=0)


def sample_surface_parameters(method, max_dose, rng):
    """Return the `synergy` model's parameters, and the subset that describes the interaction."""
    ec50s = np.exp(rng.uniform(0.3, 0.7, 2) * np.log(max_dose))
    slopes, plateaus = np.exp(rng.normal(0.25, 0.3, 2)), rng.uniform(0.05, 0.55, 2)
    names = ["E0", "C1", "C2", "h1", "h2", "E1", "E2", "E3"]
    parameters = dict(zip(names, [1.0, *ec50s, *slopes, *plateaus, plateaus.min()], strict=True))
    if method == "braid":
        interaction = {"kappa": rng.choice([-1, -0.5, 0, 1, 3])}
    else:
        interaction = {name: np.exp(rng.uniform(-1, 2)) for name in ("alpha12", "alpha21")}
        if method == "musyc:gamma=true":
            interaction |= {name: np.exp(rng.normal(0, 0.3)) for name in ("gamma12", "gamma21")}
        parameters["E3"] *= rng.uniform(0, 1.2)
    return parameters | interaction, interaction


def simulate_surface_plates(method, size, replicate_count, plate_count) -> list[Plate]:
    """Simulate checkerboards from a BRAID or MuSyC surface, with a noise SD of 5 points."""
    levels = np.append(0, (3.0 if size >= 8 else 4.0) ** np.arange(size - 1))
    rng, doses = np.random.default_rng(SEED), make_checkerboard(levels, replicate_count)
    draws = [
        (*sample_surface_parameters(method, doses.max(), rng), rng.normal(0, 0.05, len(doses)))
        for _ in range(plate_count)
    ]
    parameter_sets, interactions, noise = zip(*draws, strict=True)
    run_task = partial(run_peer, "synergy", method=method, parameter_sets=parameter_sets)
    if method != "braid":
        for interaction, beta in zip(interactions, run_task("compute_musyc_betas"), strict=True):
            interaction["beta"] = beta
    responses = run_task("evaluate_surfaces", doses=doses) + noise
    return list(map(partial(Plate, doses), responses, interactions, strict=True))


def simulate_median_effect_plate(noise_scale, replicate_count, rng) -> Plate:
    """Simulate two drugs and one ray, each at five twofold doses, as Chou advises."""
    slopes, levels = rng.uniform(0.8, 1.8, 3), 2.0 ** np.arange(-2, 3)
    median_doses = np.exp(rng.uniform(-0.3, 0.3, 3)) * [1, 1, rng.choice([0.25, 0.5, 0.8])]
    doses = np.repeat(np.kron([[1, 0], [0, 1], [1, 1]], levels[:, None]), replicate_count, axis=0)
    series_indices = np.repeat([0, 1, 2], len(doses) // 3)
    logit = slopes[series_indices] * np.log(doses.max(axis=1) / median_doses[series_indices])
    if noise_scale == "logit":
        response = 1 / (1 + np.exp(rng.normal(logit, 0.2)))
    else:
        response = rng.normal(1 / (1 + np.exp(logit)), 0.02)
    combination_indices = {}
    for percent in (50, 75, 90, 95):
        dose1, dose2, ray_dose = median_doses * (percent / (100 - percent)) ** (1 / slopes)
        combination_indices[f"ci{percent}"] = ray_dose / dose1 + ray_dose / dose2
    return Plate(doses, response, combination_indices)


def simulate_mic_plate(slope, replicate_count, rng) -> Plate:
    """Simulate growth that is 10% where x + y + a √(xy) = 1, for x and y in true MICs."""
    doses = make_checkerboard(np.append(0, 2.0 ** np.arange(9)), replicate_count)
    mics, a = 2 ** rng.uniform(4.5, 6.5, 2), rng.choice([0, 1, 2, 4, 6])
    x, y = (doses / mics).T
    growth = 1 / (1 + 9 * (x + y + a * np.sqrt(x * y)) ** slope)
    return Plate(doses, rng.normal(growth, 0.03), {"fici": 1 / (1 + a / 2)})


def make_coverage_row(method: str, description: str, plates: list[Plate]) -> Row:
    tables, true_values = [], []
    for index, plate in enumerate(plates):
        wells = pd.DataFrame(plate.doses, columns=["dose1", "dose2"])
        tables.append(wells.assign(viability=100 * plate.fraction_unaffected, block=f"run {index}"))
        true_values += [(f"run {index}", *item) for item in plate.true_parameters.items()]
    result = synkit.analyze(pd.concat(tables), method=method, scale="percent", jobs=1)
    table = pd.DataFrame(true_values, columns=["block", "parameter", "truth"])
    table = table.merge(result.parameters, how="left")
    is_covered = (table.lower <= table.truth) & ~(table.upper < table.truth)  # NaN is unbounded
    rates = is_covered.groupby(table.parameter, sort=False).mean()
    measured = ", ".join(f"{name} {rate:.1%}" for name, rate in rates.items())
    label = f"`{method}` covers: {description}"
    return Row(label, measured, "92–98%", rates.between(0.92, 0.98).all())


def measure_coverage(plate_count: int) -> Iterator[Row]:
    def simulate_plates(simulate_plate, *arguments):
        rng = np.random.default_rng(SEED)
        return [simulate_plate(*arguments, rng) for _ in range(plate_count)]

    for noise_scale, replicate_count in itertools.product(("logit", "reading"), (1, 3)):
        plates = simulate_plates(simulate_median_effect_plate, noise_scale, replicate_count)
        description = f"noise on the {noise_scale}, {replicate_count} a dose"
        yield make_coverage_row("chou-talalay", description, plates)
    for slope, replicate_count in itertools.product((3, 10), (1, 3)):
        plates = simulate_plates(simulate_mic_plate, slope, replicate_count)
        yield make_coverage_row("fici", f"slope {slope}, {replicate_count} a dose", plates)
    for method, size, replicate_count in (
        ("braid", 8, 1),
        ("musyc", 8, 1),
        ("braid", 6, 3),
        ("musyc", 6, 3),
        ("musyc:gamma=true", 8, 3),
    ):
        plates = simulate_surface_plates(method, size, replicate_count, plate_count)
        yield make_coverage_row(method, f"{size}×{size}×{replicate_count}", plates)


def convert_to_peer_block(block: pd.DataFrame) -> np.ndarray:
    return np.column_stack([block.Conc1, block.Conc2, block.Response / 100])


def measure_fit_quality() -> Iterator[Row]:
    wells = pd.read_csv(DECREASE_PATH)
    blocks = {str(name): convert_to_peer_block(block) for name, block in wells.groupby("PairIndex")}
    for method in ("chou-talalay", "fici", *SURFACE_METHODS):
        result = synkit.analyze(wells, method=method, jobs=1)
        fitted_count = (result.summary.status == "ok").sum()
        reason_count = (result.summary.reason != "").sum()
        measured = f"{fitted_count} results, {reason_count} reasons"
        yield Row(f"`{method}` on DECREASE", measured, "192", fitted_count + reason_count == 192)
        if method in SURFACE_METHODS:
            points = result.points
            rss = (((points.observed - points.fitted) / 100) ** 2).groupby(points.block).sum()
            peer_rss = run_peer("synergy", "fit_surfaces", method=method, blocks=[*blocks.values()])
            rmse_ratios = np.sqrt(rss / pd.Series(peer_rss, index=list(blocks)))
            match_rate = 1 - (rmse_ratios > 1.001).mean()
            measured = (
                f"{match_rate:.1%}; 1% better in {(rmse_ratios < 0.99).sum()}; "
                f"it finds no fit in {rmse_ratios.isna().sum()}"
            )
            label = f"`{method}`: RMSE within 0.1% of `synergy`'s"
            yield Row(label, measured, "98%", match_rate >= 0.98)


def measure_speed() -> Iterator[Row]:
    """Time single blocks from a DataFrame, on the first DECREASE blocks that the peer can fit."""
    wells = pd.read_csv(DECREASE_PATH)
    blocks = [block for _, block in wells.groupby("PairIndex")]
    for method, min_speedup in (("braid", 25), ("musyc", 50)):
        timings = run_peer(
            "synergy",
            "time_bootstrap_fits",
            method=method,
            blocks=list(map(convert_to_peer_block, blocks)),
            max_block_count=TIMED_BLOCK_COUNT,
        )
        block_indices, peer_seconds = zip(*timings, strict=True)
        seconds = [
            measure_cpu_time(partial(synkit.analyze, blocks[index], method=method, jobs=1))
            for index in block_indices
        ]
        label = f"`{method}` with intervals: one block, median"
        peer_name = "`synergy`, 100 resamples:"
        yield make_speedup_row(
            label, np.median(seconds), peer_name, np.median(peer_seconds), min_speedup
        )
    for method in ("chou-talalay", "fici:inhibition=50", *SURFACE_METHODS):
        seconds = measure_cpu_time(partial(synkit.analyze, wells, method=method, jobs=1), 2)
        yield Row(f"`{method}`: a block of the whole screen", format_duration(seconds / 192))


def run_benchmark(plate_count: int = 1000, part_names: Sequence[str] = ()) -> Iterator[Row]:
    warnings.simplefilter("ignore")
    parts = {"coverage": partial(measure_coverage, plate_count)}
    if DECREASE_PATH.exists():
        parts |= {"fits": measure_fit_quality, "speed": measure_speed}
    for name, measure_part in parts.items():
        if not part_names or name in part_names:
            yield from measure_part()


if __name__ == "__main__":
    sys.exit(not print_rows(run_benchmark(*map(int, sys.argv[1:2]), part_names=sys.argv[2:])))
