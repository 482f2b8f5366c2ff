"""Reports: the time to write them, and their size.

With SYNKIT_BASELINE set to the Python of another installation, that is timed side by side.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import synkit
from benchmarks.harness import (
    EXAMPLES,
    Row,
    format_duration,
    make_speedup_row,
    print_rows,
    run_python,
)
from benchmarks.peers.timing import measure_time
from tests.support.screens import simulate_screen

CASE_STUDY_PATH = EXAMPLES / "umscc22b.csv"
TIMING_SCRIPT = """
import sys, time, timeit, synkit
result = synkit.analyze(sys.argv[1])
print(min(timeit.repeat(result.report, "import gc; gc.enable()", time.process_time, 8, 1)))
"""


def time_block_report() -> Row:
    def time_installation(python: str) -> float:
        return float(subprocess.check_output([python, "-P", "-c", TIMING_SCRIPT, CASE_STUDY_PATH]))

    label, seconds = "The case study's report, warm, in CPU time", time_installation(sys.executable)
    if baseline_python := os.environ.get("SYNKIT_BASELINE"):
        return make_speedup_row(
            label, seconds, "the baseline", time_installation(baseline_python), 2
        )
    return Row(label, format_duration(seconds))


def run_benchmark(block_count: int = 10_000) -> Iterator[Row]:
    yield time_block_report()
    with tempfile.TemporaryDirectory() as output_directory:
        command = ("-m", "synkit", "analyze", CASE_STUDY_PATH, "--out", output_directory)
        analysis_seconds = min(run_python(*command, "--no-report")[0] for _ in range(3))
        report_seconds = min(run_python(*command)[0] for _ in range(3)) - analysis_seconds
        byte_count = Path(output_directory, "report.html").stat().st_size
    measured = f"{format_duration(report_seconds)}; {byte_count / 1e6:.2f} MB"
    yield Row("What the case study's report adds to the command", measured)

    result = synkit.analyze(simulate_screen(block_count), resamples=20)
    byte_count = len(result.report().encode())
    seconds = measure_time(result.report, 2, warm_up=False)
    measured = f"{format_duration(seconds)}; {byte_count / 1e6:.1f} MB"
    yield Row(f"The report of {block_count:,} 8×8 blocks", measured)


if __name__ == "__main__":
    print_rows(run_benchmark())
