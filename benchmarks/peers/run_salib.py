# /// script
# requires-python = ">=3.15"
# dependencies = ["numpy", "SALib>=1.6"]
# ///
"""Sobol' indices by SALib."""

import sobol_functions
from protocol import serve_task
from SALib.analyze.sobol import analyze
from SALib.sample.sobol import sample
from timing import measure_time


def estimate_indices(function_name, drug_count, sample_count, resample_count=100, repeat_count=1):
    """Return the first-order indices, the matrix of second-order ones, and the wall seconds.

    `function_name` names a function of `sobol_functions`. The time is the minimum over
    `repeat_count` calls, and includes the sampling and the function's evaluation.
    """
    function, estimates = getattr(sobol_functions, function_name), {}
    names = [f"A{index + 1}" for index in range(drug_count)]
    problem = {"num_vars": drug_count, "names": names, "bounds": [[0, 1]] * drug_count}

    def run_analysis():
        responses = function(sample(problem, sample_count, seed=1))
        estimates.update(analyze(problem, responses, num_resamples=resample_count, seed=1))

    seconds = measure_time(run_analysis, repeat_count, warm_up=False)
    return estimates["S1"], estimates["S2"], seconds


if __name__ == "__main__":
    serve_task(estimate_indices)
