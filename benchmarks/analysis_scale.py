"""The default analysis at its limits: time per block, a huge block, and a screen like ALMANAC.

Run ``python -m benchmarks.analysis_scale [BLOCKS]``. With SYNKIT_BASELINE set to the Python of
another installation, such as release 0.1.0, that installation is timed side by side.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Row, format_duration, print_rows, run_python
from tests.support.misspecified_plates import make_dose_grid

TIMING_SCRIPT = """
import sys, time, pandas, synkit
wells, block_seconds = pandas.read_csv(sys.argv[1]), []
for _ in range(4):
    start = time.process_time()
    block_count = len(synkit.analyze(wells, jobs=1).summary)
    block_seconds.append((time.process_time() - start) / block_count)
print(min(block_seconds))
"""


def simulate_cell_line_screen(block_count: int, levels: np.ndarray) -> pd.DataFrame:
    """Simulate pairs of strong and weak drugs that act independently, in 60 cell lines."""
    rng, doses = np.random.default_rng(1), make_dose_grid(*[np.append(0, levels)] * 2).T
    shape = (2, block_count, 1)
    max_effect, slope = rng.uniform(0.2, 1, shape), rng.lognormal(0.3, 0.4, shape)
    odds = (doses[:, None] / levels[-1] ** rng.uniform(0.3, 0.9, shape)) ** slope
    viability = 100 * (1 - max_effect * odds / (1 + odds)).prod(axis=0)
    pair_indices, cell_line_indices = divmod(np.arange(block_count).repeat(doses.shape[1]), 60)
    return pd.DataFrame(
        {
            "drug1": np.char.add("A", (pair_indices % 70).astype(str)),
            "drug2": np.char.add("B", (pair_indices // 70).astype(str)),
            "cell_line": np.char.add("L", cell_line_indices.astype(str)),
            "conc1": np.tile(doses[0], block_count),
            "conc2": np.tile(doses[1], block_count),
            "viability": rng.normal(viability, 5).ravel().round(2),
        }
    )


def measure_time_per_block(path: Path, size: int) -> Row:
    def time_installation(python: str) -> float:
        return float(subprocess.check_output([python, "-c", TIMING_SCRIPT, path], cwd=path.parent))

    simulate_cell_line_screen(120, 3.0 ** np.arange(size - 1)).to_csv(path, index=False)
    label = f"One {size}×{size} block with all scores, CPU time"
    seconds = time_installation(sys.executable)
    if baseline_python := os.environ.get("SYNKIT_BASELINE"):
        baseline_seconds = time_installation(baseline_python)
        measured = f"{format_duration(seconds)}; {format_duration(baseline_seconds)}"
        return Row(label, measured, "no slower", seconds <= baseline_seconds)
    return Row(label, format_duration(seconds))


def run_benchmark(block_count: int = 300_000) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "wells.csv")
        command = ("-m", "synkit", "analyze", path, "--out", Path(directory, "out"), "--no-report")
        yield from (measure_time_per_block(path, size) for size in (8, 4))

        simulate_cell_line_screen(1, np.geomspace(1, 1000, 220)).to_csv(path, index=False)
        seconds, megabytes = run_python(*command)
        measured = f"{format_duration(seconds)}; {megabytes:.0f} MB"
        yield Row("One block of 48,841 doses", measured, "under 1 GB", megabytes < 1000)

        simulate_cell_line_screen(block_count, 10.0 ** np.arange(3)).to_csv(path, index=False)
        seconds, megabytes = run_python(*command, "--jobs", 2)
        measured = f"{format_duration(seconds)}; {megabytes:.0f} MB in the largest process"
        yield Row(f"{block_count:,} blocks of 4×4 on two cores", measured, "4 GB", megabytes < 3500)


if __name__ == "__main__":
    sys.exit(not print_rows(run_benchmark(*map(int, sys.argv[1:]))))
