"""`d-optimal` against pyoptex, OApackage and AlgDesign, in CPU time on one core.

Set SYNKIT_ALGDESIGN to an Rscript that has AlgDesign. The last two peers are given only the two
extreme levels, where the optimum lies, and their default numbers of starts.
"""

import os
import subprocess
from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.design_support import (
    ALL_PAIRS_STUDY,
    FOUR_TERM_STUDY,
    PeerResult,
    compare_with_peer,
    search_with_pyoptex,
)
from benchmarks.harness import Row, print_rows, run_peer
from synkit import Study
from synkit.study.model import resolve_model

ALGDESIGN_SCRIPT = """
set.seed(1)
candidates <- AlgDesign::gen.factorial(2, 10)
timing <- system.time(result <- AlgDesign::optFederov(~ .^2, candidates, nTrials = {run_count}))
cat(timing[["user.self"]], t(as.matrix(result$design)))
"""


def score_d_optimality(study: Study, design: np.ndarray) -> float:
    """Return log det ZᵀZ."""
    z = resolve_model(study).model.Z(design)
    return float(np.linalg.slogdet(z.T @ z)[1])


def measure_pyoptex(study: Study, run_count: int) -> PeerResult:
    design, seconds = search_with_pyoptex(study, run_count, start_count=10)
    return PeerResult("pyoptex", score_d_optimality(study, design), seconds)


def measure_oapackage(run_count: int) -> PeerResult:
    """Take medians over five seeds, as for synkit, because the score varies between calls."""
    searches = run_peer(
        "oapackage", "search_designs", run_count=run_count, factor_count=10, seeds=[1, 2, 3, 4, 5]
    )
    measurements = [
        (score_d_optimality(ALL_PAIRS_STUDY, design), seconds) for design, seconds in searches
    ]
    return PeerResult("OApackage", *np.median(measurements, axis=0))


def measure_algdesign(rscript: str, run_count: int) -> PeerResult:
    command = [rscript, "-e", ALGDESIGN_SCRIPT.format(run_count=run_count)]
    seconds, *levels = map(float, subprocess.check_output(command).split())
    design = (np.reshape(levels, (run_count, 10)) + 1) / 2
    return PeerResult("AlgDesign", score_d_optimality(ALL_PAIRS_STUDY, design), seconds)


def run_benchmark() -> Iterator[Row]:
    label, peer = "d-optimal, 4 terms, 200 runs", measure_pyoptex(FOUR_TERM_STUDY, 200)
    yield from compare_with_peer(label, FOUR_TERM_STUDY, 200, "d-optimal", peer, min_speedup=50)
    for run_count in (80, 200):
        label = f"d-optimal, all pairs, {run_count} runs"
        compare_search = partial(compare_with_peer, label, ALL_PAIRS_STUDY, run_count, "d-optimal")
        yield from compare_search(measure_pyoptex(ALL_PAIRS_STUDY, run_count), min_speedup=50)
        yield from compare_search(measure_oapackage(run_count), min_speedup=2)
        if rscript := os.environ.get("SYNKIT_ALGDESIGN"):
            yield from compare_search(measure_algdesign(rscript, run_count), min_speedup=2)
        else:
            yield Row(label, "AlgDesign was skipped: set SYNKIT_ALGDESIGN", "2×")


if __name__ == "__main__":
    print_rows(run_benchmark())
