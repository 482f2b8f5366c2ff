"""Screens: time per block, growth with size, memory, two cores against one, and start-up."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import (
    EXAMPLES,
    Row,
    format_duration,
    make_speedup_row,
    print_rows,
    run_peer,
    run_python,
)
from tests.support.screens import simulate_screen


def run_analysis(path: Path, output_directory: Path, *options: object) -> tuple[float, float]:
    """Return the wall seconds and peak megabytes of ``synkit analyze --no-report``."""
    command = ["analyze", path, "--out", output_directory, "--no-report", *options]
    return run_python("-m", "synkit", *command)


def time_peer_zip(screen: pd.DataFrame) -> float:
    """Return the wall seconds per block of the `synergy` package's ZIP."""
    blocks = [
        np.column_stack([block.conc1, block.conc2, block.viability / 100])
        for _, block in screen.groupby("block_id")
    ]
    return run_peer("synergy", "time_zip_fits", blocks=blocks)


def measure_startup(directory: Path) -> Row:
    seconds = min(run_analysis(EXAMPLES / "umscc22b.csv", directory / "case")[0] for _ in range(5))
    import_seconds = min(run_python("-c", "import numpy, pandas, numba")[0] for _ in range(5))
    ratio = seconds / import_seconds
    label = "`synkit analyze --no-report` of the case study, warm"
    measured = f"{format_duration(seconds)}: {ratio:.2f}× importing numpy, pandas and numba"
    return Row(label, measured, "at most 2.5×", ratio <= 2.5)


def measure_scaling(directory: Path, block_count: int) -> Iterator[Row]:
    small_path, large_path = directory / "small.csv", directory / "large.csv"
    simulate_screen(block_count).to_csv(small_path, index=False)
    simulate_screen(10 * block_count).to_csv(large_path, index=False)

    serial_seconds = run_analysis(small_path, directory / "serial", "--jobs", 1)[0]
    peer_seconds = time_peer_zip(simulate_screen(20))
    label = f"An 8×8 block with all scores: the command on {block_count:,} blocks and one core"
    yield make_speedup_row(label, serial_seconds / block_count, "synergy's ZIP", peer_seconds, 10)

    parallel_seconds = run_analysis(small_path, directory / "parallel", "--jobs", 2)[0]
    label = f"{block_count:,} blocks on two cores"
    yield make_speedup_row(label, parallel_seconds, "one core", serial_seconds, 1.7)

    seconds, megabytes = run_analysis(large_path, directory / "large", "--jobs", 2)
    ratio = seconds / parallel_seconds
    measured = f"{format_duration(seconds)}: {ratio:.1f}× the time of {block_count:,}"
    yield Row(f"{10 * block_count:,} blocks on two cores", measured, "at most 11×", ratio <= 11)
    yield Row("Its largest process", f"{megabytes:.0f} MB", "under 1 GB", megabytes < 1000)


def run_benchmark(block_count: int = 2000) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as directory:
        yield measure_startup(Path(directory))
        yield from measure_scaling(Path(directory), block_count)


if __name__ == "__main__":
    print_rows(run_benchmark())
