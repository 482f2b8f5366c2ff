"""The studies of the design benchmarks, and the comparison of a search with a peer's."""

import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

import synkit
from benchmarks.harness import EXAMPLES, Row, format_duration, make_speedup_row, run_peer
from synkit.gp import Problem
from synkit.study.model import resolve_model
from synkit.study.region import build_feasible_region

PAPER_STUDY = synkit.Study.from_toml(EXAMPLES / "ten_drugs.toml")
"""The ten-drug study of Huang, Fang & Tan (2018)."""

FOUR_TERM_STUDY = PAPER_STUDY.with_model(replicates=1)
ALL_PAIRS_STUDY = FOUR_TERM_STUDY.with_model(terms=None)
SCORE_TOLERANCE = 1e-9


class PeerResult(NamedTuple):
    """The score of a peer's design, and the CPU seconds of its search."""

    name: str
    score: float
    seconds: float


def make_default_study(drug_count: int, level_count: int) -> synkit.Study:
    drugs = [synkit.Drug(f"D{index}", range(level_count)) for index in range(drug_count)]
    return synkit.Study(drugs)


def build_problem(study: synkit.Study) -> Problem:
    return Problem(resolve_model(study).model, build_feasible_region(study))


def compare_with_peer(
    label: str,
    study: synkit.Study,
    run_count: int,
    criterion: object,
    peer: PeerResult,
    min_speedup: float,
) -> Iterator[Row]:
    """Time `build_design` on one core: by default, and with the fewest sweeps that match `peer`.

    Both the score and the CPU time are medians over five seeds.
    """

    def measure_search(**options: int) -> tuple[float, float]:
        measurements = []
        for seed in range(5):
            start = time.process_time()
            result = synkit.build_design(
                study, run_count, criterion=criterion, rng=seed, jobs=1, **options
            )
            measurements.append((result.score, time.process_time() - start))
        return tuple(np.median(measurements, axis=0))

    synkit.build_design(study, run_count, criterion=criterion, starts=1, sweeps=0)  # warm-up
    min_score, peer_text = peer.score - SCORE_TOLERANCE, f"{peer.name} {peer.score:.3f}"
    score, seconds = measure_search()
    measured = f"{score:.3f} in {format_duration(seconds)}; "
    measured += f"{peer_text} in {format_duration(peer.seconds)}"
    yield Row(f"{label}, at default effort", measured, "as high a score", score >= min_score)
    for sweep_count in (0, 5, 10, 20, 40, 80, 160, 320):
        score, seconds = measure_search(starts=1, sweeps=sweep_count)
        if score >= min_score:
            label = f"{label}, to {peer.score:.3f} ({sweep_count} sweeps)"
            yield make_speedup_row(label, seconds, peer.name, peer.seconds, min_speedup)
            return
    measured = f"{score:.3f} in {format_duration(seconds)}; {peer_text}"
    yield Row(label, measured, f"{min_speedup:g}×", False)


def search_with_pyoptex(
    study: synkit.Study, run_count: int, start_count: int, **score_options: object
) -> tuple[np.ndarray, float]:
    """Return pyoptex's design, in coordinates from 0 to 1, and its CPU seconds."""
    return run_peer(
        "pyoptex",
        "search_design",
        level_counts=[len(drug.doses) for drug in study.drugs],
        terms=resolve_model(study).model.terms,
        run_count=run_count,
        start_count=start_count,
        **score_options,
    )
