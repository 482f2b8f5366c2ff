"""One block's analysis against R's nlme and the `synergy` package, from a DataFrame to a result."""

import tempfile
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import synkit
from benchmarks.harness import (
    EXAMPLES,
    Row,
    format_duration,
    make_speedup_row,
    print_rows,
    run_nlme,
    run_peer,
    run_python,
)
from benchmarks.peers.timing import measure_time
from tests.support.paths import PUBLIC_DATA


def convert_to_table(experiment: synkit.Simulated) -> pd.DataFrame:
    table = pd.DataFrame(experiment.doses).rename(columns=lambda index: f"conc{index + 1}")
    return table.assign(viability=experiment.response)


def compare_with_nlme(directory: Path) -> Row:
    table = pd.read_csv(EXAMPLES / "umscc22b.csv")
    analyze_case_study = partial(synkit.analyze, table, method="kong-lee")
    fit = analyze_case_study().fit()
    groups = fit.groups
    logits = fit.link.to_curve(fit.block.response[groups.well])
    residuals = logits - fit.points["additive"][groups.group]
    wells = pd.DataFrame(groups.doses[groups.group], columns=["d1", "d2"])
    wells["residual"] = residuals * groups.combined[groups.group]
    wells.to_csv(directory / "wells.csv")
    peer_seconds = 1000 * float(run_nlme("time_resamples", directory / "wells.csv"))
    label = "`kong-lee`: the case study, 1,000 resamples"
    return make_speedup_row(label, measure_time(analyze_case_study, 50), "nlme", peer_seconds, 1000)


def compare_with_braid(description: str, tables: list[pd.DataFrame]) -> Row:
    """Compare median times, over the blocks on which BRAID converges."""
    timings = run_peer("synergy", "time_braid_fits", blocks=[table.to_numpy() for table in tables])
    block_indices, peer_seconds = zip(*timings, strict=True)
    seconds = [
        measure_time(partial(synkit.analyze, tables[index], direction="decreasing"))
        for index in block_indices
    ]
    label = f"`anchored`: 8×8, 1,000 resamples; median of {len(seconds)} {description}"
    return make_speedup_row(
        label, np.median(seconds), "BRAID with 100", np.median(peer_seconds), 25
    )


def compare_with_three_drug_musyc() -> Row:
    table = pd.read_csv(PUBLIC_DATA / "plates" / "ncats_3drugs.csv")
    blocks = [
        np.column_stack([block[["conc1", "conc2", "conc3"]], block.response / 100])
        for _, block in table.groupby("block_id")
    ]
    seconds = measure_time(partial(synkit.analyze, table, jobs=1))
    peer_seconds = run_peer("synergy", "time_three_drug_musyc", blocks=blocks)
    label = "`anchored`: two 10×10×12 blocks"
    return make_speedup_row(label, seconds, "MuSyC, no bootstrap", peer_seconds, 1)


def measure_large_block(directory: Path) -> Row:
    scenario, path = synkit.PlateScenario(size=23, drugs=3, shape="broad"), directory / "large.csv"
    convert_to_table(scenario(np.random.default_rng(1))).to_csv(path, index=False)
    command = ["analyze", path, "--out", directory / "large", "--no-report"]
    seconds, megabytes = run_python("-m", "synkit", *command)
    measured = f"{format_duration(seconds)}, {megabytes:.0f} MB"
    return Row("`synkit analyze`: 12,167 distinct doses", measured, "2 GB", megabytes < 2000)


def run_benchmark() -> Iterator[Row]:
    warnings.simplefilter("ignore")
    scenario = synkit.PlateScenario(drugs=("strong", "strong"), shape="broad")
    simulated_blocks = [
        convert_to_table(scenario(np.random.default_rng(seed))) for seed in range(12)
    ]
    screen = pd.read_csv(PUBLIC_DATA / "plates" / "decrease_192.csv")
    pairs = screen.assign(viability=screen.Response / 100).groupby("PairIndex")
    real_blocks = [block[["Conc1", "Conc2", "viability"]] for _, block in pairs][5::16]
    with tempfile.TemporaryDirectory() as directory:
        yield compare_with_nlme(Path(directory))
        yield compare_with_braid("simulated blocks", simulated_blocks)
        yield compare_with_braid("DECREASE blocks", real_blocks)
        yield compare_with_three_drug_musyc()
        yield measure_large_block(Path(directory))


if __name__ == "__main__":
    print_rows(run_benchmark())
