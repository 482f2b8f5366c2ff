"""Public networks from file to design, and the prediction error with the terms that they select."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import attrs
import numpy as np

from benchmarks.harness import EXAMPLES, Row, format_duration, print_rows, run_python
from synkit import Study, build_design, network_response
from synkit.gp import Model
from synkit.prediction.runs import RunStatistics
from synkit.prediction.term_fit import fit_terms
from synkit.runtime.parallel import limit_blas_threads
from synkit.study.model import DEFAULT_MODEL_VALUES, resolve_model
from tests.support import public_networks
from tests.support.paths import PUBLIC_DATA

NETWORK_DIRECTORY = PUBLIC_DATA / "networks"
NOISE_SD, EXPERIMENT_COUNT = 0.05, 6


def measure_synergy_rankings(directory: Path) -> Iterator[Row]:
    auc = public_networks.compute_synergy_auc(NETWORK_DIRECTORY / "ags", directory)
    yield Row("AGS, untrained: AUC of the observed synergies", f"{auc:.2f}", "0.8", auc >= 0.8)
    auc = public_networks.compute_synergy_auc(NETWORK_DIRECTORY / "cascade2", directory)
    yield Row("CASCADE 2.0, untrained: AUC of the observed synergies", f"{auc:.2f}")


def time_design_command(name: str, study_path: Path, directory: Path) -> Row:
    options = ["--runs", 100, "--out", directory / study_path.stem, "--no-report"]
    seconds, megabytes = run_python("-m", "synkit", "design", study_path, *options)
    measured = f"{format_duration(seconds)}, {megabytes:.0f} MB"
    return Row(f"{name}: from file to 100 runs", measured, "2 GB", megabytes < 2000)


def perturb_ic50s(study: Study, rng: np.random.Generator) -> Study:
    """Multiply each IC50 by a log-normal factor with a geometric SD of 3."""
    drugs = [attrs.evolve(drug, ic50=drug.ic50 * 3 ** rng.normal()) for drug in study.drugs]
    return attrs.evolve(study, drugs=drugs)


def simulate_rmse(study: Study, model: Model, doses, true_surface, rng) -> np.ndarray:
    """Return two RMSEs over random combinations: with `model` refitted, and with it fixed."""
    max_level_indices = np.array(study.levels) - 1
    test_x = rng.integers(max_level_indices + 1, size=(2000, len(study.drugs))) / max_level_indices
    well_doses = np.repeat(doses, study.replicates, axis=0)
    responses = true_surface(well_doses) + rng.normal(0, NOISE_SD, len(well_doses))
    runs = RunStatistics.from_wells(study.coordinates(well_doses), responses)
    with limit_blas_threads():
        refitted = (
            fit_terms(model, runs.with_proportional_noise())
            .with_posterior_draws(rng)
            .predict(test_x)[0]
        )
        grand_mean = runs.mean.mean()
        fixed = grand_mean + model.condition(runs.x).mean(test_x, runs.mean - grand_mean)
    errors = np.array([refitted, fixed]) - true_surface(study.doses(test_x))
    return np.sqrt(np.mean(errors**2, axis=1))


def compare_term_sets(study_path: Path, run_count: int) -> Iterator[Row]:
    """Compare four models. Each experiment has a separate design, noise and perturbed IC50s."""
    study = Study.from_toml(study_path).with_model(replicates=2)
    study_without_network = attrs.evolve(study, network=None)
    variants = {
        "network": study,
        "its terms alone": study.with_model(phi=DEFAULT_MODEL_VALUES["phi"]),
        "no terms": study_without_network.with_model(terms=[]),
        "all mains and pairs": study_without_network,
    }
    rmses = np.empty((3, len(variants), EXPERIMENT_COUNT))
    for variant_index, variant in enumerate(variants.values()):
        model = resolve_model(variant).model
        for seed in range(EXPERIMENT_COUNT):
            design = build_design(variant, runs=run_count, starts=1, rng=seed).design
            doses, rng = design[list(study.names)].to_numpy(), np.random.default_rng(seed)
            perturbed_surface = network_response(perturb_ic50s(study, rng))
            refitted_rmse, fixed_rmse = simulate_rmse(
                study, model, doses, network_response(study), rng
            )
            perturbed_rmse, _ = simulate_rmse(study, model, doses, perturbed_surface, rng)
            rmses[:, variant_index, seed] = refitted_rmse, perturbed_rmse, fixed_rmse
    cases = ["refitted", "refitted, wrong IC50s", "parameters fixed"]
    for case, case_rmses in zip(cases, rmses, strict=True):
        rmses_by_variant = dict(zip(variants, case_rmses, strict=True))
        measured = "; ".join(
            f"{name} {values.mean():.3f} ± {values.std(ddof=1) / np.sqrt(EXPERIMENT_COUNT):.3f}"
            for name, values in rmses_by_variant.items()
        )
        is_met = bool(rmses_by_variant["network"].mean() < rmses_by_variant["no terms"].mean())
        label = f"{study_path.stem}: RMSE from {run_count} runs, {case}"
        yield Row(label, measured, "network below no terms", is_met)


def run_benchmark() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        yield time_design_command("Illustrative network", EXAMPLES / "apoptosis.toml", directory)
        if NETWORK_DIRECTORY.is_dir():
            yield from measure_synergy_rankings(directory)
            study_path = public_networks.write_kegg_study(
                NETWORK_DIRECTORY / "hsa04210.xml", directory
            )
            yield time_design_command("KEGG hsa04210, 10 drugs", study_path, directory)
            study_path = public_networks.write_panel_study(
                NETWORK_DIRECTORY / "cascade2", directory
            )
            yield time_design_command("CASCADE 2.0, 18 drugs", study_path, directory)
            study_path = public_networks.write_panel_study(NETWORK_DIRECTORY / "ags", directory)
            yield from compare_term_sets(study_path, 30)
    for run_count in (30, 80):
        yield from compare_term_sets(EXAMPLES / "apoptosis.toml", run_count)


if __name__ == "__main__":
    print_rows(run_benchmark())
