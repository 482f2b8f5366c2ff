"""Every command, cold and warm, at a usual size and at ten times that, and its function too."""

import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import synkit
from benchmarks.harness import EXAMPLES, Row, format_duration, print_rows, run_python
from benchmarks.peers.timing import measure_time
from tests.support.screens import simulate_screen

TEN_DRUG_PATH, NETWORK_PATH = EXAMPLES / "ten_drugs.toml", EXAMPLES / "apoptosis.toml"
COMMAND_FUNCTIONS = {
    "analyze": synkit.analyze,
    "design": synkit.build_design,
    "size": synkit.find_sample_size,
    "compare": synkit.compare_designs,
    "plates": synkit.lay_out_plates,
    "predict": synkit.fit_response,
    "sensitivity": synkit.sensitivity_indices,
}


def write_random_runs(study_path, run_count, output_path, has_responses):
    drugs, rng = synkit.Study.from_toml(study_path).drugs, np.random.default_rng(run_count)
    table = pd.DataFrame({drug.name: rng.choice(drug.doses, run_count) for drug in drugs})
    if has_responses:
        total_dose = (table / table.max()).iloc[:, :4].sum(axis=1)
        table["viability"] = rng.normal(100 / (1 + total_dose), 3)
    table.to_csv(output_path, index=False)


def generate_cases(directory):
    """Yield each case's command, a description of its input, its arguments and its options."""
    yield "analyze", "the case study", [EXAMPLES / "umscc22b.csv"], {}
    for block_count in (50, 500):
        path = directory / f"screen{block_count}.csv"
        simulate_screen(block_count).to_csv(path, index=False)
        yield "analyze", f"{block_count} blocks", [path], {}
    for run_count in (40, 400):
        yield "design", f"{run_count} runs", [TEN_DRUG_PATH], {"runs": run_count}
    for precision in (0.15, 0.08):
        yield "size", f"precision {precision}", [TEN_DRUG_PATH], {"precision": precision}
    for run_count in (20, 200):
        yield "compare", f"{run_count} runs", [TEN_DRUG_PATH], {"runs": run_count}
    for run_count in (100, 1000):
        path = directory / f"design{run_count}.csv"
        write_random_runs(NETWORK_PATH, run_count, path, has_responses=False)
        yield "plates", f"{run_count:,} runs", [NETWORK_PATH, path], {"plate_size": 384}
    for run_count in (100, 1000):
        path = directory / f"results{run_count}.csv"
        write_random_runs(TEN_DRUG_PATH, run_count, path, has_responses=True)
        yield "predict", f"{run_count:,} runs", [TEN_DRUG_PATH, path], {}
    yield "sensitivity", "ten drugs", [NETWORK_PATH], {}


def build_argv(command, arguments, options, output_directory):
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in options.items()]
    return ["-m", "synkit", command, *map(str, arguments), *flags, f"--out={output_directory}"]


def measure_interrupt_latency(argv):
    """Return the maximum seconds from SIGINT to exit, for a signal after 1.5 s and after 3 s."""
    latencies = []
    for delay in (1.5, 3.0):
        process = subprocess.Popen(
            [sys.executable, *argv],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            preexec_fn=partial(signal.signal, signal.SIGINT, signal.SIG_DFL),
        )
        time.sleep(delay)
        start = time.perf_counter()
        process.send_signal(signal.SIGINT)
        process.wait()
        latencies.append(time.perf_counter() - start)
    return max(latencies)


def run_benchmark() -> Iterator[Row]:
    help_seconds = min(run_python("-m", "synkit", "-h")[0] for _ in range(3))
    yield Row("`synkit --help`", format_duration(help_seconds))
    compile_seconds, latencies = {}, []
    with tempfile.TemporaryDirectory() as directory:
        for command, description, arguments, options in generate_cases(Path(directory)):
            argv = build_argv(
                command, arguments, options, Path(directory, f"{command} {description}")
            )
            env = {"NUMBA_CACHE_DIR": str(Path(directory, f"cache-{command}"))}
            is_first_run = command not in compile_seconds
            cold_seconds = run_python(*argv, env=env)[0] if is_first_run else None
            seconds, megabytes = run_python(*argv, env=env)
            function = partial(COMMAND_FUNCTIONS[command], *arguments, **options)
            call_seconds = measure_time(function, 1, warm_up=is_first_run)
            measured = f"{format_duration(seconds)}, {megabytes:.0f} MB"
            measured += f"; in Python {format_duration(call_seconds)}"
            if is_first_run:
                compile_seconds[command] = cold_seconds - seconds
                measured += f"; first run {format_duration(cold_seconds)}"
            if seconds > 4:
                latencies.append(measure_interrupt_latency(argv))
            yield Row(f"`{command}`: {description}", measured)
    command = max(compile_seconds, key=compile_seconds.get)
    label, seconds = f"The longest compilation (`{command}`)", compile_seconds[command]
    yield Row(label, format_duration(seconds), "20 s", seconds < 20)
    label = f"Stopping on Ctrl-C, worst of the {len(latencies)} longest commands"
    yield Row(label, format_duration(max(latencies)), "1 s", max(latencies) < 1)


if __name__ == "__main__":
    print_rows(run_benchmark())
