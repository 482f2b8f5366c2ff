"""The example distributions in plugins/, loaded by entry point and compared with their formulas."""

import itertools
import re
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import synkit
from synkit.builtin.kernels import Gaussian
from synkit.builtin.marginals import Hill
from synkit.gp import Lattice, Model, Problem, Region
from synkit.plugin import Criterion, Kernel, Marginal
from synkit.plugin.registry import load_registry, resolve_plugin
from synkit.testing import check_plugin
from tests.support.requirements import skip_unless

PACKAGES = sorted(
    path.parent for path in Path(__file__).parents[2].glob("plugins/*/pyproject.toml")
)


def require_plugins(*names):
    installed = {entry.plugin.name for entry in load_registry().entries}
    for name in names:
        reason = f"an example plugin is not installed: pip install ./plugins/{name}"
        skip_unless(name in installed, reason)


def make_problem(levels):
    drug_count = len(levels)
    model = Model(
        terms=[(), (0,), (0, 1)],
        prior=[4, 4, 4],
        kernel=Gaussian(),
        phi=[1.5] * drug_count,
        noise_ratio=0.2,
    )
    return Problem(model, Region(Lattice(levels)))


@pytest.mark.parametrize("package", PACKAGES, ids=lambda package: package.name)
def test_example_imports_only_public_api(package):
    dependencies = tomllib.loads((package / "pyproject.toml").read_text())["project"][
        "dependencies"
    ]
    assert [name for name in dependencies if "synkit" in name] == ["synkit-combo"]
    source = "".join(path.read_text("utf-8") for path in package.glob("*.py"))
    imported = set(re.findall(r"(?:from|import) (synkit[\w.]*)", source))
    assert {"synkit.plugin"} <= imported <= {"synkit", "synkit.plugin", "synkit.gp"}


@pytest.mark.parametrize(
    "spec",
    [
        *(package.name for package in PACKAGES),
        "g-optimal:points=100",
        "wendland:smoothness=0",
        "wendland:smoothness=2,support=1",
    ],
)
def test_example_conforms(spec):
    require_plugins(spec.partition(":")[0])
    result = check_plugin(spec)
    assert result.passed, result


def test_compare_ranks_each_criterion_first_under_its_score(study_file, run, tmp_path):
    require_plugins("maxpro", "g-optimal")
    out = tmp_path / "out"
    result = run("compare", study_file(), "--runs", 10, "--starts", 2, "--no-report", "--out", out)
    assert result.exit_code == 0
    table = pd.read_csv(out / "comparison.csv", index_col="criterion")
    for name in ("maxpro", "g-optimal"):
        assert table.loc[name, name] == pytest.approx(table[name].max())


@pytest.mark.parametrize("method", ["anchored", "kong-lee"])
def test_logistic5_and_wendland_agree_with_hill_on_case_study(case_study, run, tmp_path, method):
    require_plugins("logistic5", "wendland")
    plugins = ["--marginal", "logistic5", "--kernel", "wendland:smoothness=2"]
    options = ["--method", method, "--resamples", 100, "--no-report", "--out", tmp_path]
    assert run("analyze", case_study, *plugins, *options).exit_code == 0
    assert "asymmetry" in set(pd.read_csv(tmp_path / "curves.csv")["parameter"])
    hill = synkit.analyze(case_study, method=method, marginal="hill", resamples=100).summary
    assert synkit.load(tmp_path).summary["synergy"][0] == pytest.approx(hill["synergy"][0], abs=3)


def test_maxpro_score_matches_formula():
    require_plugins("maxpro")
    problem = make_problem([3, 5, 4])
    design = problem.design(problem.region.points[:7])
    terms = [
        1 / np.prod((abs(x - y) + 1 / np.array([3, 5, 4])) ** 2)
        for x, y in itertools.combinations(design, 2)
    ]
    score = resolve_plugin(Criterion, "maxpro").score(design[None], problem)[0]
    assert np.exp(-score) == pytest.approx(np.mean(terms) ** (1 / 3))


def test_g_optimal_score_is_maximum_variance_over_lattice():
    require_plugins("g-optimal")
    problem = make_problem([3, 5, 4])
    model, points = problem.model, problem.design(np.indices([3, 5, 4]).reshape(3, -1).T)
    design = points[::9]
    c = model.covariance(design, points)
    errors = model.covariance(points, points) - c.T @ np.linalg.solve(model.C(design), c)
    score = resolve_plugin(Criterion, "g-optimal").score(design[None], problem)[0]
    assert -score == pytest.approx(errors.diagonal().max())


def test_logistic5_matches_formula_and_nests_hill():
    require_plugins("logistic5")
    curve, dose = resolve_plugin(Marginal, "logistic5").curve, np.geomspace(0.01, 100, 9)
    c, slope, asymmetry = 2.0, 1.5, 0.4
    ec50 = c / (2 ** (1 / asymmetry) - 1) ** (1 / slope)
    params = np.array([[1, 0.8, *np.log([ec50, slope, asymmetry])]])
    assert curve(dose, params)[0] == pytest.approx(1 - 0.8 / (1 + (c / dose) ** slope) ** asymmetry)
    params[0, 4] = 0
    assert curve(dose, params) == pytest.approx(Hill().curve(dose, params[:, :4]))


def test_logistic5_recovers_a_known_asymmetry():
    require_plugins("logistic5")
    levels = np.append(0, np.geomspace(1e-3, 1e2, 11))
    doses = pd.DataFrame(itertools.product(levels, levels), columns=["dose1", "dose2"])
    total = doses.sum(axis=1)
    mean = 100 - 90 * (total**2 / (1 + total**2)) ** 0.3
    noisy = np.random.default_rng(1).normal(mean, 0.3)
    curves = synkit.analyze(doses.assign(viability=noisy), marginal="logistic5").curves
    estimates = curves.query("parameter == 'asymmetry'")["estimate"]
    assert estimates.tolist() == pytest.approx([0.3, 0.3], abs=0.07)


@pytest.mark.parametrize(("smoothness", "midpoint_value"), [(0, 1 / 2), (1, 5 / 16), (2, 11 / 64)])
def test_wendland_is_zero_beyond_support(smoothness, midpoint_value):
    require_plugins("wendland")
    kernel = resolve_plugin(Kernel, f"wendland:smoothness={smoothness},support=2")
    assert kernel.value(np.array([0, 1, 2, 9.0])) == pytest.approx([1, midpoint_value, 0, 0])


def test_local_d_selects_known_optimal_doses_for_one_drug():
    """With constant variance, log odds of ±1.043 are optimal for a logistic location and slope."""
    require_plugins("local-d")
    ic50, slope = 30.0, 2.0
    drug = synkit.Drug("A", np.geomspace(1, 1000, 101), ic50=ic50, slope=slope)
    design = synkit.build_design(synkit.Study([drug]), 2, criterion="local-d", jobs=1).design
    assert slope * np.log(design["A"].to_numpy() / ic50) == pytest.approx([-1.043, 1.043], abs=0.1)


def test_local_d_score_matches_finite_difference_information():
    require_plugins("local-d")
    doses = [0, 1, 3, 10]
    drugs = [synkit.Drug(name, doses, ic50=k, max_effect=0.9) for k, name in enumerate("ABC", 1)]
    study = synkit.Study(drugs).with_model(replicates=1)
    result = synkit.build_design(study, 12, criterion="local-d:partner=C", jobs=1)
    d = study.doses(result.coordinates)

    def predict_viability(p):
        h = d ** np.exp(p[3:6]) / (d ** np.exp(p[3:6]) + np.exp(p[:3]) ** np.exp(p[3:6]))
        return (1 - 0.9 * h).prod(axis=1) * (1 - h[:, :2] @ p[6:] * h[:, 2])

    nominal = np.r_[np.log([1, 2, 3]), np.zeros(5)]
    steps = 1e-5 * np.eye(8)
    differences = [predict_viability(nominal + e) - predict_viability(nominal - e) for e in steps]
    jacobian = np.array(differences) / 2e-5
    assert result.score == pytest.approx(np.linalg.slogdet(jacobian @ jacobian.T)[1], abs=1e-5)
    with pytest.raises(synkit.InputError, match="no drug is named 'Z'"):
        synkit.build_design(study, 12, criterion="local-d:partner=Z")
