"""False calls and power of all six methods, on the same simulated plates and on real shams.

Run ``python -m benchmarks.six_methods [RUNS]``. A call is a verdict of synergy, antagonism or
mixed; for `kong-lee`, which has no verdict, it is a call at any dose.
"""

import sys

import numpy as np
import pandas as pd

import synkit
from synkit import PlateScenario, ShamScenario
from synkit.plugin.fit import DEPARTURE_VERDICTS
from tests.support.paths import PUBLIC_DATA

SEED = 20270104
METHOD_OPTIONS = {
    "anchored": {},
    "kong-lee": {"marginal": "hill", "resamples": 200},  # its default needs every well's logit
    "chou-talalay": {},
    "fici:inhibition=50": {},  # most of these drugs have a plateau below 90% inhibition
    "braid": {},
    "musyc": {},
}
STRONG_PAIR = ("strong", "strong")
ADDITIVE_SCENARIOS = {
    "Two strong drugs": PlateScenario(drugs=STRONG_PAIR),
    "A strong and a weak drug": PlateScenario(drugs=("strong", "weak")),
    "Two strong drugs, 6×6 in triplicate": PlateScenario(size=6, replicates=3, drugs=STRONG_PAIR),
    "Errors in rows and columns": PlateScenario(noise="rows", drugs=STRONG_PAIR),
    "A biphasic drug with itself": ShamScenario(),
}
SYNERGISTIC_SCENARIOS = {
    "Threefold potency": PlateScenario(shape="potency", drugs=STRONG_PAIR),
    "A broad gain of 8 points": PlateScenario(shape="broad", drugs=STRONG_PAIR),
    "A local gain of 15 points": PlateScenario(shape="bump", drugs=STRONG_PAIR),
}
SHAM_FILES = {"Cokol et al. (2011)": "cokol_shams.csv", "Cacace et al. (2023)": "cacace_shams.csv"}


def simulate_experiment(scenario, plate_count):
    rng, tables = np.random.default_rng(SEED), []
    for index in range(plate_count):
        plate = scenario(rng)
        wells = pd.DataFrame(plate.doses, columns=["dose1", "dose2"])
        tables.append(wells.assign(viability=100 * plate.response, block=f"run {index}"))
    return synkit.read(pd.concat(tables), scale="percent")


def measure_call_rate(experiment, method, counted_calls):
    """Format the percentage of blocks with one of `counted_calls`, and of any that were skipped."""
    result = synkit.analyze(experiment, method=method, jobs=1, **METHOD_OPTIONS[method])
    summary, points = result.summary, result.points
    if result.defines.verdict:
        call_count = summary.verdict.isin(counted_calls).sum()
    else:
        call_count = points.block[points.call.isin(counted_calls)].nunique()
    skip_rate = (summary.status != "ok").mean()
    return f"{call_count / len(summary):.0%}" + (
        f" ({skip_rate:.0%})" if skip_rate >= 0.005 else ""
    )


def generate_rows(plate_count):
    def make_row(label, experiment, counted_calls):
        return [
            label,
            *(measure_call_rate(experiment, method, counted_calls) for method in METHOD_OPTIONS),
        ]

    empty_cells = [""] * len(METHOD_OPTIONS)
    yield ["**False calls**", *empty_cells]
    for label, scenario in ADDITIVE_SCENARIOS.items():
        yield make_row(label, simulate_experiment(scenario, plate_count), DEPARTURE_VERDICTS)
    for citation, file_name in SHAM_FILES.items() if PUBLIC_DATA.is_dir() else ():
        experiment = synkit.read(PUBLIC_DATA / "real" / file_name)
        label = f"{len(experiment.blocks)} real shams of {citation}"
        yield make_row(label, experiment, DEPARTURE_VERDICTS)
    yield ["**Synergy found**", *empty_cells]
    for label, scenario in SYNERGISTIC_SCENARIOS.items():
        yield make_row(label, simulate_experiment(scenario, plate_count), ["synergy", "mixed"])


def print_table(plate_count=200):
    headers = [f"`{method.partition(':')[0]}`" for method in METHOD_OPTIONS]
    print(f"| | {' | '.join(headers)} |\n|{'---|' * (len(headers) + 1)}")
    for row in generate_rows(plate_count):
        print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    print_table(*map(int, sys.argv[1:]))
