"""Plugin instances in real runs: valid ones work anywhere, and errors name the faulty ones."""

import attrs
import numpy as np
import pandas as pd
import pytest

import synkit
from synkit.builtin.criteria.determinants import MaxEntropy
from synkit.builtin.kernels import Matern32
from synkit.builtin.marginals import Hill, LogLinear
from synkit.builtin.references import Bliss
from synkit.builtin.weights import Normal
from synkit.plugin import Criterion, Kernel, Marginal, Tracker
from synkit.runtime.processes import start_local_workers

FAULTS = {
    "raised ZeroDivisionError": lambda result: 1 / 0,
    "returned NaN": lambda result: result * np.nan,
    "returned shape": lambda result: result[..., None],
}


def make_faulty(base, method, fault, **members):
    def call_with_fault(self, *args):
        return fault(getattr(base, method)(self, *args))

    return type("Faulty", (base,), {"name": "faulty", method: call_with_fault, **members})()


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("analysis", ["anchored", "kong-lee"])
@pytest.mark.parametrize(
    ("base", "method"),
    [
        (Hill, "start"),
        (Hill, "prior"),
        (Hill, "curve"),
        (Hill, "loewe"),
        (Matern32, "value"),
        (Normal, "draw"),
        (Bliss, "surface"),
    ],
)
def test_analysis_error_names_faulty_plugin(case_study, analysis, base, method, fault):
    members = {"loewe": Marginal.loewe} if method == "curve" else {}
    plugin = make_faulty(base, method, FAULTS[fault], **members)
    with pytest.raises(synkit.PluginError, match=f"{base.kind} plugin 'faulty' {fault}.* {method}"):
        synkit.analyze(case_study, method=analysis, resamples=20, **{base.kind: plugin})


@pytest.mark.parametrize("fault", FAULTS)
def test_analysis_error_names_faulty_exact_fit(case_study, fault):
    plugin = make_faulty(
        LogLinear, "exact_fit", FAULTS[fault], start=lambda *_: np.array([0, -1.0])
    )
    with pytest.raises(synkit.PluginError, match=f"'faulty' {fault}.* exact_fit"):
        synkit.analyze(case_study, method="kong-lee", marginal=plugin)


@pytest.mark.parametrize(
    ("fault", "fragment"), [(lambda _: None, "None"), (lambda w: w * np.inf, "infinity")]
)
def test_analysis_rejects_non_finite_weights(case_study, fault, fragment):
    with pytest.raises(synkit.PluginError, match=f"'faulty' returned {fragment} from draw"):
        synkit.analyze(case_study, weights=make_faulty(Normal, "draw", fault))


@pytest.mark.parametrize("fault", FAULTS)
def test_search_error_names_faulty_score(study_file, fault):
    criterion = make_faulty(MaxEntropy, "score", FAULTS[fault])
    with pytest.raises(synkit.PluginError, match=f"criterion plugin 'faulty' {fault}.* score"):
        synkit.build_design(study_file(), runs=6, criterion=criterion)


@pytest.mark.parametrize("fault", FAULTS)
def test_search_error_names_faulty_tracker(study_file, fault):
    class FaultyTracker(Tracker):
        def gains(self, runs, candidates):
            return FAULTS[fault](np.zeros(candidates.shape[:2]))

        def replace(self, run, point):
            pass

    criterion = make_faulty(MaxEntropy, "track", lambda _: FaultyTracker())
    with pytest.raises(synkit.PluginError, match=r"criterion plugin 'faulty'.*gains"):
        synkit.build_design(study_file(), runs=6, criterion=criterion)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("method", ["value", "scale"])
def test_search_error_names_faulty_kernel_not_criterion(study_file, method, fault):
    kernel = make_faulty(Matern32, method, FAULTS[fault])
    study = synkit.Study.from_toml(study_file()).with_model(kernel=kernel)
    with pytest.raises(synkit.PluginError, match=f"kernel plugin 'faulty' {fault}.* {method}"):
        synkit.build_design(study, runs=6)


def test_analysis_rejects_unhashable_kernel(case_study):
    @attrs.frozen
    class UnhashableKernel(Matern32):
        terms: list = attrs.field(factory=list)

    with pytest.raises(synkit.PluginError, match="cannot be hashed"):
        synkit.analyze(case_study, kernel=UnhashableKernel())


def test_criterion_requires_only_score(study_file):
    class MaxVariance(Criterion):
        def score(self, designs, problem):
            return designs.var(axis=1).sum(axis=1)

    design = synkit.build_design(study_file(), runs=8, criterion=MaxVariance()).design
    assert design[["A", "B", "C"]].isin([0, 4]).all(axis=None)  # the eight corners


def test_marginal_works_without_closed_forms(case_study):
    class NumericalHill(Marginal):
        parameters, shared = Hill.parameters, Hill.shared
        curve, start, prior = Hill.curve, Hill.start, Hill.prior

    numerical, hill = (
        synkit.analyze(case_study, marginal=m).summary for m in (NumericalHill(), "hill")
    )
    assert numerical["synergy"][0] == pytest.approx(hill["synergy"][0], abs=0.05)


def test_local_plugin_class_runs_and_is_named_in_errors_on_workers(case_study):
    @attrs.frozen
    class Cauchy(Kernel):
        tail: float = 1.0

        def value(self, distance):
            return (1 + distance**2) ** -self.tail

    in_process = synkit.analyze(case_study, kernel=Cauchy(tail=3), jobs=1)
    with start_local_workers(1) as pool:
        on_worker = synkit.analyze(case_study, kernel=Cauchy(tail=3), executor=pool)
        with pytest.raises(synkit.PluginError, match="'Cauchy:tail=nan' returned NaN"):
            synkit.analyze(case_study, kernel=Cauchy(tail=np.nan), executor=pool)
    pd.testing.assert_frame_equal(on_worker.points, in_process.points)
    assert not in_process.points.equals(synkit.analyze(case_study, kernel=Cauchy()).points)
