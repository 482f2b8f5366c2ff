"""`integrated-variance` at default effort: constrained, with a Matérn kernel, and large.

Times are CPU seconds on one core. Set SYNKIT_BASELINE to a Python that has an earlier synkit, to
time that too. Every design is evaluated by its mean variance over the candidates, or in a large
region over a sample to which no search was tuned.
"""

import io
import os
import subprocess
import sys
from collections.abc import Iterator

import numpy as np

from benchmarks.design_support import build_problem
from benchmarks.harness import EXAMPLES, Row, format_duration, print_rows
from synkit.design.precision import select_evaluation_points

SETUP_SCRIPT = f"""
import attrs, synkit
paper = synkit.Study.from_toml({str(EXAMPLES / "ten_drugs.toml")!r})
with_stocks = attrs.evolve(paper, drugs=[attrs.evolve(d, stock="500 uM") for d in paper.drugs])
study = """
TIMING_SCRIPT = """
import time
synkit.build_design(study, 5, starts=1, sweeps=0, jobs=1)
start = time.process_time()
design = synkit.build_design(study, {run_count}, jobs=1).design
print("#", time.process_time() - start)
print(design.iloc[:, 1:].to_csv(index=False, header=False))
"""
STUDY_EXPRESSIONS = {
    "plain": "paper",
    "at most 3 drugs": "paper.with_constraints(max_drugs_per_well=3)",
    "two pairs kept apart": "paper.with_constraints(never_combine=[['A1', 'A2'], ['A3', 'A9']])",
    "Matérn 5/2": "paper.with_model(kernel='matern52')",
    "a limit on solvent": "with_stocks.with_constraints(max_solvent_percent=0.7)",
    "a predicate": "paper.with_constraints(predicate=lambda doses: doses.sum(axis=1) <= 3.5)",
}


def measure_search(python: str, case: str, run_count: int) -> tuple[float, float]:
    """Return the CPU seconds of a search in the interpreter `python`, and its mean variance."""
    setup_script = SETUP_SCRIPT + STUDY_EXPRESSIONS[case]
    script = setup_script + TIMING_SCRIPT.format(run_count=run_count)
    output = subprocess.check_output([python, "-I", "-c", script], text=True)
    exec(setup_script, namespace := {})
    study = namespace["study"]
    problem = build_problem(study)
    design = study.coordinates(np.loadtxt(io.StringIO(output), delimiter=","))
    candidates = problem.region.lattice.coordinates(select_evaluation_points(problem.region))
    return float(output.split()[1]), problem.model.condition(design).variance(candidates).mean()


def run_benchmark() -> Iterator[Row]:
    baseline_python = os.environ.get("SYNKIT_BASELINE")
    for run_count, cases in ((50, STUDY_EXPRESSIONS), (200, STUDY_EXPRESSIONS), (1500, ["plain"])):
        for case in cases:
            seconds, variance = measure_search(sys.executable, case, run_count)
            if case == "plain":
                plain_seconds = seconds
            label, ratio = f"{case}, {run_count:,} runs", seconds / plain_seconds
            measured = f"{format_duration(seconds)}, {ratio:.2f}× plain; variance {variance:.5f}"
            yield Row(label, measured, *(() if case == "plain" else ("1.5×", ratio <= 1.5)))
            if baseline_python:
                baseline_seconds, baseline_variance = measure_search(
                    baseline_python, case, run_count
                )
                speedup = baseline_seconds / seconds
                measured = f"{format_duration(baseline_seconds)}, {speedup:.1f}× as long"
                measured += f"; variance {baseline_variance:.5f}"
                target = "no better" if run_count < 1500 else "3×"
                is_met = variance <= baseline_variance and (run_count < 1500 or speedup >= 3)
                yield Row(f"{label}, earlier", measured, target, is_met)


if __name__ == "__main__":
    print_rows(run_benchmark())
