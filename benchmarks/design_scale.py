"""Designs on two cores, the cost of `size`, and the largest designs."""

from collections.abc import Iterator
from functools import partial

import synkit
from benchmarks.design_support import PAPER_STUDY
from benchmarks.harness import Row, format_duration, make_speedup_row, print_rows, run_python
from benchmarks.peers.timing import measure_time

LARGE_DESIGN_SCRIPT = """
import synkit
from benchmarks.design_support import PAPER_STUDY, make_default_study
print(synkit.build_design({study_expression}, {run_count}))
"""


def run_benchmark() -> Iterator[Row]:
    build_design = partial(synkit.build_design, PAPER_STUDY)
    build_design(10)  # warm-up
    serial_seconds, parallel_seconds = (
        measure_time(partial(build_design, 200, jobs=jobs), 2, warm_up=False) for jobs in (1, 2)
    )
    label = "design, 200 runs, two cores"
    yield make_speedup_row(label, parallel_seconds, "one core", serial_seconds, 1.7)

    find_sample_size = partial(synkit.find_sample_size, PAPER_STUDY, 0.1)
    run_count = find_sample_size().runs
    size_seconds = measure_time(find_sample_size, 1, warm_up=False)
    ratio = size_seconds / measure_time(partial(build_design, run_count), 1, warm_up=False)
    measured = f"{format_duration(size_seconds)}: {ratio:.1f}× one design of {run_count} runs"
    yield Row("size, δ = 0.10", measured, "at most 3×", ratio <= 3)

    for label, study_expression, run_count in (
        ("30 drugs, 9 levels", "make_default_study(30, 9)", 500),
        ("10 drugs", "PAPER_STUDY", 1500),
    ):
        script = LARGE_DESIGN_SCRIPT.format(study_expression=study_expression, run_count=run_count)
        seconds, megabytes = run_python("-c", script)
        measured = f"{format_duration(seconds)}, {megabytes:.0f} MB"
        yield Row(f"design, {label}, {run_count:,} runs", measured, "under 1 GB", megabytes < 1000)


if __name__ == "__main__":
    print_rows(run_benchmark())
