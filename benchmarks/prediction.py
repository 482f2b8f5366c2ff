"""`synkit predict`, from the design on: its error, the coverage of its intervals, and its speed.

"The paper's" is the design and the predictor of Huang, Fang & Tan (2018) with every pair as a term.
Every run is one well.
"""

import warnings
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.harness import EXAMPLES, Row, format_duration, print_rows, run_peer
from benchmarks.peers.timing import measure_cpu_time
from synkit import Drug, Study, build_design, fit_response, network_response
from synkit.simulation.surfaces import sample_random_surface
from synkit.study.region import build_feasible_region
from tests.support.paths import PUBLIC_DATA

SEED_COUNT = 12
NOISE_SD = 5
TEST_POINT_COUNT = 500
DOSES = (0, 0.1, 0.3, 1, 3, 10)
CRITERIA = ("max-entropy", "d-optimal", "bayesian-d", "gp-only", "uniform")


class Case(NamedTuple):
    label: str
    study: Study
    make_truth: Callable[[int], Callable[[np.ndarray], np.ndarray]]
    """A function from a seed to the true viability, which is a function of rows of doses."""

    noise_sd: float


class Metrics(NamedTuple):
    rmse: float
    coverage: float
    sparse_coverage: float
    """The coverage among combinations of one or two drugs."""

    best_coverage: float
    """The coverage at the combination that is predicted to be best."""

    best_bias: float


def make_study(drug_count: int) -> Study:
    return Study([Drug(f"D{index}", DOSES) for index in range(drug_count)]).with_model(replicates=1)


def make_six_drug_case() -> Case:
    study = make_study(6)

    def make_truth(seed: int) -> Callable[[np.ndarray], np.ndarray]:
        return sample_random_surface(study.drugs, np.random.default_rng([seed, 6]))

    return Case("six drugs", study, make_truth, NOISE_SD)


def make_network_case() -> Case:
    study = Study.from_toml(EXAMPLES / "apoptosis.toml").with_model(replicates=1)
    response = network_response(study)
    return Case(
        "the example network", study, lambda _: lambda doses: 100 * response(doses), NOISE_SD
    )


def make_ncats_case(block_id: int) -> Case:
    """Use real readings as the truth, so that errors and coverage include their noise."""
    table = pd.read_csv(PUBLIC_DATA / "plates" / "ncats_3drugs.csv").query(
        f"block_id == {block_id}"
    )
    dose_columns = {"A": "conc1", "B": "conc2", "C": "conc3"}
    study = Study([Drug(name, np.unique(table[column])) for name, column in dose_columns.items()])
    readings = table.set_index(list(dose_columns.values()))["response"]

    def get_readings(doses: np.ndarray) -> np.ndarray:
        return readings[pd.MultiIndex.from_arrays(doses.T)].to_numpy()

    return Case(
        f"NCATS block {block_id}", study.with_model(replicates=1), lambda _: get_readings, 0
    )


@cache
def build_cached_design(study: Study, well_count: int, criterion: str, seed: int) -> np.ndarray:
    return build_design(study, well_count, criterion=criterion, rng=seed, jobs=1).coordinates


def run_trial(
    case: Case, well_count: int, criterion: str, seed: int, use_paper_model: bool, mean: str
) -> Metrics:
    """Design, simulate and fit one experiment, and evaluate it on unmeasured combinations."""
    study = case.study.with_model(kernel="gaussian") if use_paper_model else case.study
    rng, true_surface = np.random.default_rng(seed), case.make_truth(seed)
    region = build_feasible_region(study)
    lattice = region.lattice
    if criterion == "random":
        x = lattice.coordinates(rng.permutation(region.points)[:well_count])
    elif study.network:  # a study with a network is not hashable
        x = build_design(study, well_count, rng=seed, jobs=1).coordinates
    else:
        x = build_cached_design(study, well_count, criterion, seed)
    readings = true_surface(study.doses(x)) + case.noise_sd * rng.standard_normal(well_count)
    table = study.dose_table(x).assign(viability=readings)
    fit = fit_response(study, table, mean=mean, max_drugs=(), rng=seed, jobs=1)

    def compute_rmse_and_coverage(points: np.ndarray) -> tuple[float, float]:
        doses = study.doses(lattice.coordinates(lattice.without(points, lattice.nearest(x))))
        predictions, expected = fit.predict(doses), true_surface(doses)
        is_covered = (predictions["lower"] <= expected) & (expected <= predictions["upper"])
        return np.sqrt(np.mean((predictions["predicted"] - expected) ** 2)), is_covered.mean()

    test_points = region.points[: TEST_POINT_COUNT if case.noise_sd else None]
    sparse_points = np.where(rng.random(test_points.shape).argsort(axis=1) < 2, test_points, 0)
    _, best_doses, (predicted, lower, upper) = fit.leaders[-1]
    true_value = true_surface(best_doses[None])[0]
    _, sparse_coverage = compute_rmse_and_coverage(lattice.distinct(sparse_points))
    rmse, coverage = compute_rmse_and_coverage(test_points)
    is_best_covered = lower <= true_value <= upper
    return Metrics(rmse, coverage, sparse_coverage, is_best_covered, predicted - true_value)


def average_trials(
    case: Case,
    well_count: int,
    criterion: str = "integrated-variance",
    use_paper_model: bool = False,
    mean: str = "auto",
) -> Metrics:
    trials = [
        run_trial(case, well_count, criterion, seed, use_paper_model, mean)
        for seed in range(SEED_COUNT)
    ]
    return Metrics(*np.mean(trials, axis=0))


def make_coverage_row(label: str, metrics: Metrics) -> Row:
    measured = (
        f"{metrics.coverage:.1%}; one or two drugs {metrics.sparse_coverage:.1%}; the winner "
        f"{metrics.best_coverage:.0%}, off by {metrics.best_bias:+.1f}; RMSE {metrics.rmse:.2f}"
    )
    is_met = metrics.best_coverage >= 0.9 and all(
        0.92 <= coverage <= 0.98 for coverage in (metrics.coverage, metrics.sparse_coverage)
    )
    return Row(f"{label}: intervals cover", measured, "92–98%; the winner 90%", is_met)


def measure_accuracy(
    case: Case, well_count: int, compute_max_rmse: Callable[[float], float]
) -> Iterator[Row]:
    """Compare with the paper's method, from whose RMSE `compute_max_rmse` derives the target."""
    metrics = average_trials(case, well_count)
    paper_rmse = average_trials(case, well_count, use_paper_model=True, mean="terms").rmse
    label, max_rmse = f"{case.label}, {well_count} wells", compute_max_rmse(paper_rmse)
    measured = f"{metrics.rmse:.2f}; the paper's {paper_rmse:.2f}"
    yield Row(f"{label}: RMSE", measured, f"≤ {max_rmse:.2f}", metrics.rmse <= max_rmse)
    yield make_coverage_row(label, metrics)


def measure_real_surfaces() -> Iterator[Row]:
    for case, max_rmse in ((make_ncats_case(1), 8.5), (make_ncats_case(2), 7.6)):
        yield from measure_accuracy(case, 40, lambda _, max_rmse=max_rmse: max_rmse)
        metrics, random_rmse = average_trials(case, 160), average_trials(case, 160, "random").rmse
        label = f"{case.label}, 160 wells"
        measured = f"{metrics.rmse:.2f}; random points {random_rmse:.2f}"
        yield Row(f"{label}: RMSE", measured, "no worse", metrics.rmse <= random_rmse)
        yield make_coverage_row(label, metrics)


def measure_other_criteria() -> Iterator[Row]:
    case = make_six_drug_case()
    for criterion in CRITERIA:
        yield make_coverage_row(f"six drugs, {criterion}", average_trials(case, 60, criterion))
    for mean in ("auto", "terms"):
        metrics = average_trials(case, 60, "max-entropy", use_paper_model=True, mean=mean)
        yield make_coverage_row(f"six drugs, the paper's max-entropy design, mean {mean}", metrics)


def measure_cross_validation(repeat_count: int = 2, fold_count: int = 10) -> Iterator[Row]:
    """Hold out whole runs, and refit every method to each fold."""
    table = pd.read_csv(PUBLIC_DATA / "plates" / "identifai_12drugs.csv")
    doses, y = table.iloc[:, 1:13], table.iloc[:, 13:].mean(axis=1).to_numpy()
    study = Study([Drug(name, np.unique(column)) for name, column in doses.items()])
    rng, training_masks = np.random.default_rng(2018), []
    for _ in range(repeat_count):
        fold_indices = rng.permutation(len(y)) % fold_count
        training_masks += [fold_indices != fold for fold in range(fold_count)]
    observed = np.concatenate([y[~mask] for mask in training_masks])

    def predict_held_out(mean: str) -> np.ndarray:
        fits = (
            fit_response(study, table[mask], at=doses[~mask], mean=mean, jobs=1)
            for mask in training_masks
        )
        return np.concatenate([fit.predictions["predicted"] for fit in fits])

    def compute_rmse(predicted: np.ndarray) -> float:
        return float(np.sqrt(np.mean((predicted - observed) ** 2)))

    rmse, x = compute_rmse(predict_held_out("auto")), study.coordinates(doses)
    with warnings.catch_warnings(action="ignore"):
        baselines = {"terms alone": predict_held_out("terms")}
    baselines |= run_peer(
        "scikit_learn", "predict_held_out", x=x, y=y, training_masks=training_masks
    )
    for name, predicted in baselines.items():
        baseline_rmse = compute_rmse(predicted)
        measured = f"{rmse:,.0f}; {name} {baseline_rmse:,.0f}"
        yield Row("IDentif.AI, ten-fold RMSE", measured, "no worse", rmse <= baseline_rmse)


def measure_speed(drug_count: int, run_count: int) -> Row:
    study, rng = make_study(drug_count), np.random.default_rng(2018)
    doses = rng.choice(DOSES, (run_count, drug_count))
    readings = sample_random_surface(study.drugs, rng)(doses) + NOISE_SD * rng.standard_normal(
        run_count
    )
    table = pd.DataFrame(doses, columns=study.names).assign(viability=readings)

    def time_fit(mean: str) -> str:
        seconds = measure_cpu_time(lambda: fit_response(study, table, mean=mean, jobs=1).files(), 2)
        return format_duration(seconds)

    label = f"fit_response with every table, {drug_count} drugs, {run_count:,} runs"
    return Row(label, f"{time_fit('auto')}; terms alone {time_fit('terms')}")


def run_benchmark() -> Iterator[Row]:
    if PUBLIC_DATA.is_dir():
        yield from measure_real_surfaces()
    yield from measure_accuracy(make_six_drug_case(), 60, lambda paper_rmse: 0.7 * paper_rmse)
    yield from measure_other_criteria()
    yield from measure_accuracy(make_network_case(), 120, lambda paper_rmse: paper_rmse)
    if PUBLIC_DATA.is_dir():
        yield from measure_cross_validation()
    for drug_count, run_count in ((6, 100), (6, 1000), (30, 300)):
        yield measure_speed(drug_count, run_count)


if __name__ == "__main__":
    print_rows(run_benchmark())
