"""Agreement with other tools' outputs, as recorded by benchmarks/record_agreement.py."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import synkit
from synkit.analysis.parametric.braid import BraidSurface
from synkit.analysis.parametric.musyc import MusycSurface
from synkit.analysis.parametric.surface import DoseGrid
from synkit.plugin import Kernel
from synkit.plugin.registry import resolve_plugin

RECORDED_DIRECTORY = Path(__file__).parent.parent / "data" / "other_tools"


@pytest.fixture(scope="module")
def scores():
    """Each combination's scores, with the `synergy` package's as `bliss_expected` and so on."""
    expected = pd.read_csv(RECORDED_DIRECTORY / "synergy_scores.csv")
    wells = expected[["block", "conc1", "conc2", "viability"]]
    actual = synkit.analyze(wells, resamples=100).points
    expected = expected.rename(columns={"conc1": "dose1", "conc2": "dose2"})
    merged = actual.merge(expected, on=["block", "dose1", "dose2"], suffixes=("", "_expected"))
    return merged.query("dose1 > 0 and dose2 > 0")


@pytest.mark.parametrize(
    ("score", "dose_tolerance", "mean_tolerance"),
    [("bliss", 1e-6, 1e-6), ("hsa", 1e-6, 1e-6), ("loewe", 0.2, 0.1), ("zip", 2.0, 0.2)],
)
def test_scores_agree_with_the_synergy_package(scores, score, dose_tolerance, mean_tolerance):
    """Tolerances are in points. Bliss and HSA are arithmetic on the wells.

    Loewe rests on two Hill fits, and the package's is undefined beyond the weaker drug's plateau.
    ZIP also fits each row and column, under priors in synkit and bounds in the package, so that a
    single dose may differ by twice the noise SD of a well.
    """
    differences = (scores[score] - scores[f"{score}_expected"]).dropna()
    assert len(differences) >= 0.8 * 3 * 49
    assert scores[score].notna().all()
    assert differences.abs().max() < dose_tolerance
    assert differences.groupby(scores.block).mean().abs().max() < mean_tolerance


def get_log_hill_parameters(expected):
    return np.log(expected[["C1", "C2", "h1", "h2"]].to_numpy())


def evaluate_rowwise(form, params, expected):
    """Evaluate the surface with each row's parameters at that row's doses."""
    return form.evaluate_surface(
        params, DoseGrid.from_doses(expected[["d1", "d2"]].to_numpy())
    ).diagonal()


def test_braid_surface_agrees_with_the_synergy_package():
    expected = pd.read_csv(RECORDED_DIRECTORY / "synergy_braid.csv")
    effect = (expected.E0 - expected.E3).to_numpy()
    drug_effects = expected[["E0"]].to_numpy() - expected[["E1", "E2"]].to_numpy()
    fractions = drug_effects / effect[:, None]
    columns = [expected.E0, np.log(fractions / (1 - fractions)), get_log_hill_parameters(expected)]
    params = np.column_stack([*columns, np.arcsinh(effect), np.log1p(expected.kappa / 2)])
    np.testing.assert_allclose(
        evaluate_rowwise(BraidSurface(), params, expected), expected.E, 0, 1e-9
    )


def test_musyc_surface_agrees_with_the_synergy_package():
    expected = pd.read_csv(RECORDED_DIRECTORY / "synergy_musyc.csv")
    effects = expected[["E0"]].to_numpy() - expected[["E1", "E2", "E3"]].to_numpy()
    log_folds = np.log(expected[["alpha21", "alpha12", "gamma21", "gamma12"]])
    columns = [
        expected.E0,
        effects[:, :2],
        get_log_hill_parameters(expected),
        effects[:, 2],
        log_folds,
    ]
    actual = evaluate_rowwise(MusycSurface(gamma=True), np.column_stack(columns), expected)
    np.testing.assert_allclose(actual, expected.E, 0, 1e-9)


def test_kong_lee_agrees_with_nlme():
    """The tolerance, 1e-5 on the logit scale, is the precision of nlme's optimiser."""
    actual = synkit.analyze(
        RECORDED_DIRECTORY / "nlme_plate.csv", method="kong-lee", resamples=50
    ).points
    expected = pd.read_csv(RECORDED_DIRECTORY / "nlme_surface.csv")
    np.testing.assert_array_equal(actual[["dose1", "dose2"]], expected[["d1", "d2"]])
    for column in ("additive", "departure"):
        np.testing.assert_allclose(actual[column], expected[column], rtol=0, atol=1e-5)


def test_sensitivity_indices_agree_with_salib():
    """The tolerance of 0.001 allows for the sampling error of SALib's 655,360 points."""

    def compute_viability(x):
        return 1 / (1 + x @ [4, 2, 1, 0.5] + 20 * x[:, 0] * x[:, 1])

    expected = pd.read_csv(RECORDED_DIRECTORY / "salib_indices.csv", index_col="term")["index"]
    actual = synkit.sensitivity_indices(compute_viability, drugs=4).indices.set_index("term")[
        "index"
    ]
    np.testing.assert_allclose(actual[expected.index], expected, rtol=0, atol=1e-3)


def test_d_optimal_design_is_as_efficient_as_oapackage():
    """The tolerance is 1% in D-efficiency, since neither search guarantees the optimum."""

    def compute_d_efficiency(design):
        x = design[list("ABCDEF")].to_numpy(float)
        pairs = [x[:, i] * x[:, j] for i, j in itertools.combinations(range(6), 2)]
        z = np.column_stack([np.ones(len(x)), x, *pairs])
        return np.linalg.det(z.T @ z) ** (1 / z.shape[1])

    study = synkit.Study([synkit.Drug(name, [0, 1]) for name in "ABCDEF"])
    study = study.with_model(kernel="gaussian")  # the paper's model, whose terms are all pairs
    actual = synkit.build_design(study, 28, criterion="d-optimal", jobs=1).design
    assert compute_d_efficiency(actual) >= 0.99 * compute_d_efficiency(
        pd.read_csv(RECORDED_DIRECTORY / "oapackage_design.csv")
    )


@pytest.mark.parametrize("name", ["gaussian", "matern32", "matern52"])
def test_kernels_agree_with_scikit_learn(name):
    """The tolerance reflects the ten significant digits that are recorded."""
    expected = pd.read_csv(RECORDED_DIRECTORY / "scikit_learn_kernels.csv")
    actual = resolve_plugin(Kernel, name).value(expected.distance.to_numpy())
    np.testing.assert_allclose(actual, expected[name], rtol=1e-9)
