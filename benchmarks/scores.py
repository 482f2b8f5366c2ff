"""How often the intervals of the mean scores cover their value on the same plate without noise."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

import synkit
from benchmarks.harness import Row, print_rows
from tests.support.screens import simulate_screen

SCORE_NAMES = ("bliss", "hsa", "loewe", "zip")


def summarize_blocks(wells: pd.DataFrame) -> pd.DataFrame:
    return synkit.analyze(wells, resamples=100).summary.set_index("block").sort_index()


def run_benchmark(block_count: int = 500) -> Iterator[Row]:
    noiseless_wells = simulate_screen(block_count, seed=7, noise_sd=0)
    expected, rng = summarize_blocks(noiseless_wells), np.random.default_rng(8)
    for replicate_count in (1, 3):
        wells = pd.concat([noiseless_wells] * replicate_count)
        summary = summarize_blocks(wells.assign(viability=rng.normal(wells.viability, 5)))
        coverages = {
            name: expected[name].between(summary[f"{name}_lower"], summary[f"{name}_upper"]).mean()
            for name in SCORE_NAMES
        }
        measured = ", ".join(f"{name} {coverage:.1%}" for name, coverage in coverages.items())
        yield Row(f"Scores' 95% intervals, 8×8×{replicate_count}: coverage", measured)


if __name__ == "__main__":
    print_rows(run_benchmark())
