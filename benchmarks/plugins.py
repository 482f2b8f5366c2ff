"""The time of a plugin in plain NumPy, against the built-in curve with its compiled fast path."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

import synkit
from benchmarks.harness import EXAMPLES, Row, format_duration, print_rows
from benchmarks.peers.timing import measure_time
from synkit.plugin import Floats, Marginal

MAX_SLOWDOWN = 10


class PlainHill(Marginal):
    """The Hill curve with only the required methods, `curve` and `start`."""

    parameters = ("baseline", "effect", "log_ec50", "log_slope")
    shared = ("baseline",)

    def curve(self, dose: Floats, params: Floats) -> Floats:
        baseline, effect, log_ec50, log_slope = params.T[:, :, None]
        return baseline - effect / (1 + (np.exp(log_ec50) / dose) ** np.exp(log_slope))

    def start(self, dose: Floats, response: Floats) -> Floats:
        return np.array([1.0, 1 - response[-1], np.log(dose).mean(), 0.0])


def simulate_plates(plate_count: int, **scenario_options: int) -> pd.DataFrame:
    rng, tables = np.random.default_rng(1), []
    for block_index in range(plate_count):
        plate = synkit.PlateScenario(**scenario_options)(rng)
        table = pd.DataFrame(plate.doses).rename(columns=lambda index: f"dose{index + 1}")
        tables.append(table.assign(viability=100 * plate.response, block=block_index))
    return pd.concat(tables)


def compare_with_builtin(description: str, data: object, method: str = "anchored") -> Row:
    plugin_seconds, builtin_seconds = (
        measure_time(partial(synkit.analyze, data, method=method, marginal=marginal, jobs=1), 3)
        for marginal in (PlainHill(), "hill")
    )
    slowdown = plugin_seconds / builtin_seconds
    times = f"{format_duration(plugin_seconds)}; hill {format_duration(builtin_seconds)}"
    label, measured = f"A plain NumPy marginal, {description}", f"{times}: {slowdown:.1f}×"
    return Row(label, measured, f"at most {MAX_SLOWDOWN}×", slowdown <= MAX_SLOWDOWN)


def run_benchmark() -> Iterator[Row]:
    yield compare_with_builtin("the case study", EXAMPLES / "umscc22b.csv")
    yield compare_with_builtin("the case study by kong-lee", EXAMPLES / "umscc22b.csv", "kong-lee")
    yield compare_with_builtin("50 plates of 8 × 8", simulate_plates(50))
    yield compare_with_builtin("three drugs, 6 × 6 × 6", simulate_plates(3, size=6, drugs=3))


if __name__ == "__main__":
    print_rows(run_benchmark())
