"""The same criterion in synkit and in pyoptex, which both run the code of `design_scores`."""

from collections.abc import Iterator

from benchmarks.design_support import (
    PAPER_STUDY,
    PeerResult,
    build_problem,
    compare_with_peer,
    search_with_pyoptex,
)
from benchmarks.harness import Row, print_rows
from benchmarks.peers.design_scores import score_a_optimality, score_entropy
from synkit.plugin import Criterion

MODEL = build_problem(PAPER_STUDY).model
TERM_ARGUMENTS = {"terms": MODEL.terms, "prior": MODEL.prior}
SCORE_ARGUMENTS = {
    score_entropy: TERM_ARGUMENTS
    | {"phi": MODEL.phi, "nugget": MODEL.noise_ratio / MODEL.replicates},
    score_a_optimality: TERM_ARGUMENTS,
}


class PlainEntropy(Criterion):
    """`max-entropy` for the paper's study, in plain NumPy with no fast path."""

    name = "plain-entropy"

    def score(self, designs, problem):
        return score_entropy(designs, **SCORE_ARGUMENTS[score_entropy])


class PlainAOptimal(Criterion):
    """Bayesian A-optimality for the paper's study, in plain NumPy with no fast path."""

    name = "plain-a-optimal"

    def score(self, designs, problem):
        return score_a_optimality(designs, **SCORE_ARGUMENTS[score_a_optimality])


def measure_pyoptex(score_design, run_count: int) -> PeerResult:
    arguments = SCORE_ARGUMENTS[score_design]
    design, seconds = search_with_pyoptex(
        PAPER_STUDY, run_count, 1, score_name=score_design.__name__, score_arguments=arguments
    )
    return PeerResult("pyoptex", float(score_design(design, **arguments)), seconds)


def run_benchmark() -> Iterator[Row]:
    for criterion, score_design, run_count, min_speedup in (
        (PlainEntropy(), score_entropy, 50, 5),
        (PlainAOptimal(), score_a_optimality, 50, 5),
        ("max-entropy", score_entropy, 200, 100),
    ):
        label, peer = f"{criterion}, {run_count} runs", measure_pyoptex(score_design, run_count)
        yield from compare_with_peer(label, PAPER_STUDY, run_count, criterion, peer, min_speedup)


if __name__ == "__main__":
    print_rows(run_benchmark())
