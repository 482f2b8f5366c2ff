"""`[pilot]`: how well equations 16 to 19 recover known values from single-drug data."""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Row, print_rows
from synkit.builtin.kernels import Gaussian
from synkit.gp import Model
from synkit.prediction.pilot import fit_pilot
from synkit.prediction.runs import RunStatistics
from synkit.runtime.parallel import limit_blas_threads

SIMULATION_COUNT = 300
DRUG_COUNT, LEVEL_COUNT, REPLICATE_COUNT = 10, 8, 3
PHI, NOISE_RATIO = 1.55, 0.05


def measure_recovery(description: str, terms: list[tuple[int, ...]], restricted: bool) -> Row:
    """Return the quartiles of estimate / truth, by REML if `restricted` and otherwise by ML."""
    levels = np.linspace(0, 1, LEVEL_COUNT)[1:, None]
    x = np.vstack([np.zeros(DRUG_COUNT), *(levels * axis for axis in np.eye(DRUG_COUNT))])
    model = Model(
        terms=[(), *terms],
        prior=np.full(1 + len(terms), 4.0),
        kernel=Gaussian(),
        phi=np.full(DRUG_COUNT, PHI),
        noise_ratio=0.0,
    )
    rng, cholesky_factor, ratios = np.random.default_rng(2018), np.linalg.cholesky(model.C(x)), []
    for _ in range(SIMULATION_COUNT):
        y = np.repeat(cholesky_factor @ rng.standard_normal(len(x)), REPLICATE_COUNT)
        y += NOISE_RATIO**0.5 * rng.standard_normal(len(y))
        runs = RunStatistics.from_wells(np.repeat(x, REPLICATE_COUNT, axis=0), y)
        with limit_blas_threads():
            fit = fit_pilot(model, runs, restricted=restricted)
        ratios.append([fit.phi / PHI, fit.f_variance, fit.error_variance / NOISE_RATIO])
    quartiles = np.percentile(ratios, [25, 50, 75], axis=0).T
    measured = "; ".join(
        f"{name} {median:.2f} ({lower:.2f}–{upper:.2f})"
        for name, (lower, median, upper) in zip(("φ", "σ_f²", "σ_ε²"), quartiles, strict=True)
    )
    label = f"Estimate / truth, median (quartiles): {description}"
    if not restricted:
        return Row(f"{label}, plain", measured)
    is_met = bool((abs(np.log(quartiles[:, 1])) < 0.223).all())
    return Row(f"{label}, restricted", measured, "medians 0.8–1.25", is_met)


def run_benchmark() -> Iterator[Row]:
    paper_terms = [tuple(range(order)) for order in (1, 3, 5, 7)]
    main_effects = [(drug,) for drug in range(DRUG_COUNT)]
    for restricted in (True, False):
        yield measure_recovery("the paper's terms", paper_terms, restricted)
        yield measure_recovery("a term for each drug", main_effects, restricted)


if __name__ == "__main__":
    print_rows(run_benchmark())
