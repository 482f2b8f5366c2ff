"""The quality of designs at default settings, on the paper's study and on others."""

from collections.abc import Iterator
from time import process_time

import numpy as np
import pandas as pd
from scipy.stats import qmc

import synkit
from benchmarks.design_support import ALL_PAIRS_STUDY, FOUR_TERM_STUDY, PAPER_STUDY
from benchmarks.harness import Row, print_rows
from benchmarks.prediction import make_study
from tests.support.paths import PUBLIC_DATA

SCORE_TARGETS = [
    ("max-entropy", PAPER_STUDY, 50, 15.23),
    ("max-entropy", PAPER_STUDY, 200, 31.61),
    ("d-optimal", FOUR_TERM_STUDY, 200, 4.31),
    ("d-optimal", ALL_PAIRS_STUDY, 80, 103.0),
    ("d-optimal", ALL_PAIRS_STUDY, 200, 157.57),
]
"""The criterion, the study, the number of runs and the minimum score."""


def generate_cases() -> Iterator[tuple[str, synkit.Study, int, object]]:
    """Yield each comparison's label, study, number of runs and `truth` argument."""
    if (path := PUBLIC_DATA / "plates" / "ncats_3drugs.csv").exists():
        for block_id, wells in pd.read_csv(path).groupby("block_id"):
            drugs = [
                synkit.Drug(wells[f"drug{number}"].iloc[0], np.unique(wells[f"conc{number}"]))
                for number in (1, 2, 3)
            ]
            yield f"NCATS, block {block_id}", synkit.Study(drugs), 40, wells
    yield "6 drugs", make_study(6), 60, "hill"
    constrained_study = make_study(8).with_constraints(max_drugs_per_well=3)
    yield "8 drugs, at most 3 in a well", constrained_study, 60, "hill"
    yield "10 drugs, the paper's model", PAPER_STUDY, 100, "hill"


def compare_uniform_with_scipy(run_count: int, drug_count: int) -> Row:
    """Compare CD² and CPU time over five seeds, with a level of each drug for every run."""
    study = synkit.Study([synkit.Drug(f"A{i}", range(run_count)) for i in range(drug_count)])
    synkit.build_design(study, 2, criterion="uniform", jobs=1)  # warm-up
    totals = np.zeros((2, 2))
    for seed in range(5):
        start = process_time()
        score = synkit.build_design(study, run_count, criterion="uniform", rng=seed, jobs=1).score
        totals[0] += -score, process_time() - start
        sampler = qmc.LatinHypercube(drug_count, optimization="random-cd", scramble=False, rng=seed)
        start = process_time()
        totals[1] += qmc.discrepancy(sampler.random(run_count)), process_time() - start
    discrepancy, seconds = totals[0] / totals[1]
    label = f"uniform, {run_count} runs of {drug_count} drugs, over SciPy's random-cd"
    measured = f"CD² × {discrepancy:.2f}, time × {seconds:.2f}"
    return Row(label, measured, "under 1, and under 0.5", discrepancy < 1 and seconds < 0.5)


def run_benchmark() -> Iterator[Row]:
    yield from map(compare_uniform_with_scipy, (12, 12, 25, 50, 50), (2, 4, 4, 2, 10), strict=True)
    yield Row("ARMSE of 410 wells", f"{synkit.build_design(PAPER_STUDY, wells=410).armse:.3f}")
    for criterion, study, run_count, min_score in SCORE_TARGETS:
        result = synkit.build_design(study, run_count, criterion=criterion)
        label = f"{criterion}, {len(result.problem.model.terms)} terms, {run_count} runs"
        yield Row(label, f"{result.score:.3f}", f"at least {min_score}", result.score >= min_score)
    for criterion, max_run_count in (("integrated-variance", 205), ("max-entropy", None)):
        run_count = synkit.find_sample_size(PAPER_STUDY, 0.1, criterion=criterion).runs
        target = (f"at most {max_run_count}", run_count <= max_run_count) if max_run_count else ()
        yield Row(f"runs for ARMSE 0.10, {criterion}", str(run_count), *target)
    criteria = ["integrated-variance", "uniform", "max-entropy"]
    for label, study, run_count, truth in generate_cases():
        result = synkit.compare_designs(
            study, run_count, criteria=criteria, truth=truth, seeds=12, match=False
        )
        for row in result.comparison.itertuples():
            measured = f"{row.true_rmse:.2f} ± {row.true_rmse_error:.2f}; covers {row.coverage:.0%}"
            measured += f"; ARMSE {row.armse:.3f}"
            yield Row(f"{label}, {run_count} runs: {row.criterion}", measured)
        significant = result.differences.query("measure == 'true_rmse' and exceeds_chance")
        pairs = "; ".join(f"{row.design} and {row.against}" for row in significant.itertuples())
        yield Row(f"{label}: differences beyond chance", pairs or "none")


if __name__ == "__main__":
    print_rows(run_benchmark())
