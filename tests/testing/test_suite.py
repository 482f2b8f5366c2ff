"""Every built-in plugin conforms, and each invariant detects a plugin that violates it."""

import itertools
import subprocess
import sys
from random import random

import attrs
import numpy as np
import pytest

from synkit.analysis.anchored.method import Anchored
from synkit.builtin.criteria.determinants import DOptimal, GpOnly, MaxEntropy
from synkit.builtin.kernels import Additive, Gaussian, Matern32, ThinPlate
from synkit.builtin.marginals import Hill, LogLinear
from synkit.builtin.references import Bliss
from synkit.builtin.weights import Normal
from synkit.gp import LogDetTracker
from synkit.io.instruments.readers.bmg import Bmg
from synkit.lab.dispensers.d300e import D300e
from synkit.plugin import Criterion, Parameter, PlateReadout
from synkit.plugin.registry import DISTRIBUTION, load_registry
from synkit.runtime.errors import InputError
from synkit.testing import check_plugin, checks
from synkit.testing.invariant import ConformanceError

BUILT_IN = [entry.plugin() for entry in load_registry().entries if entry.source == DISTRIBUTION]
VARIANTS = [
    "power-exponential:p=0.5,length=0.3",
    "linear:transform=identity",
    "log-linear:transform=probit",
    "log-linear:transform=log",
]


@pytest.mark.parametrize("plugin", [*BUILT_IN, *VARIANTS], ids=str)
def test_built_ins_conform(plugin):
    result = check_plugin(plugin)
    assert result.passed, result


def make_subclass(base, **members):
    return type("Faulty", (base,), {"name": "faulty", **members})()


def make_corrupted(base, method, change):
    """Make a plugin that applies `change(result, *arguments)` to the result of `base.method`."""
    original = getattr(base, method)
    return make_subclass(base, **{method: lambda self, *args: change(original(self, *args), *args)})


@attrs.frozen
class Unhashable(Normal):
    sizes: list = attrs.field(factory=lambda: [1])


class StaleTracker(LogDetTracker):
    def replace(self, run, point):
        pass


class FloorIgnoringTracker(LogDetTracker):
    def exchange(self, runs, points, floors):
        return super().exchange(runs, points, floors - np.inf)


def with_tracker(tracker):
    return make_subclass(MaxEntropy, track=lambda _, x, problem: tracker(x, [problem.model], [1]))


class NegatedApproximation(LogDetTracker):
    def rough_gains(self, runs, candidates):
        return -self.gains(runs, candidates)


class RandomApproximation(LogDetTracker):
    def rough_gains(self, runs, candidates):
        return np.random.default_rng(0).random(candidates.shape[:2])


class MutatingApproximation(LogDetTracker):
    def rough_gains(self, runs, candidates):
        gains = self.gains(runs, candidates)
        self.replace(runs[0], candidates[0, 0])
        return gains


def divide_scores(_, score, best, runs, problem):
    if score * best > 0:
        return score / best if best > 0 else best / score
    return 1.0 if score == best else np.nan


def mutate_designs(_, designs, problem):
    designs.sort(axis=1)
    return designs.var(axis=1).sum(axis=1)


def evaluate_wendland_3d(_, r):
    return np.maximum(1 - r, 0) ** 4 * (4 * r + 1)


def shrink_band(fit, *_):
    return attrs.evolve(fit, surface=attrs.evolve(fit.surface, simultaneous=1.0))


def randomize_surface(fit, *_):
    return attrs.evolve(fit, surface=attrs.evolve(fit.surface, pointwise=1 + random()))


def set_synergy_verdict(fit, *_):
    return attrs.evolve(fit, verdict="synergy")


def set_verdict_by_max_dose(fit, block, *_):
    return attrs.evolve(fit, verdict="synergy" if block.doses.max() > 100 else "additive")


def make_stateful_read(counter):
    return lambda *_: [PlateReadout(wells=["A1"], cells=[next(counter)], rows=[1])]


def read_text_length(_, sheet):
    return [PlateReadout(wells=["A1"], cells=[len(sheet.text)], rows=[1])]


def scale_field(field, factor):
    return lambda plan, _: attrs.evolve(plan, **{field: factor * getattr(plan, field)})


def with_random_file(plan, _):
    return attrs.evolve(plan, files={"list.txt": str(random())})


def choose_without_rng(_, problem, runs, rng):
    return problem.region.draw(runs, np.random.default_rng(), problem.taken)


def choose_any_levels(_, problem, runs, rng):
    return rng.integers(problem.region.lattice.levels, size=(runs, len(problem.drugs)))


def choose_top_doses(_, problem, runs, rng):
    return np.tile(problem.region.lattice.levels - 1, (runs, 1))


def after_readings(choose):
    return lambda self, problem, *args: choose(self, problem, *args) if problem.fitted else None


def with_narrow_surface(fit, *_):
    return attrs.evolve(fit, surface=attrs.evolve(fit.surface, pointwise=0.04))


def with_narrow_parameter(fit, block, *_):
    mean = block.response.mean()
    return attrs.evolve(fit, parameters=[Parameter("mean", mean, mean - 2e-5, mean + 2e-5)])


class WithMean(Anchored):
    defines = attrs.evolve(Anchored.defines, parameters=["mean"])


FAULTY = [
    # Calibration of methods
    (
        "controls_false_positives",
        make_corrupted(Anchored, "fit", lambda fit, *_: attrs.evolve(fit, p_value=1e-9)),
    ),
    ("intervals_cover_truth", make_corrupted(Anchored, "fit", with_narrow_surface)),
    ("intervals_cover_truth", make_corrupted(WithMean, "fit", with_narrow_parameter)),
    ("can_be_typed", make_subclass(Normal, name="two words")),
    ("is_a_value", Unhashable()),
    ("runs_in_an_analysis", make_corrupted(Normal, "draw", lambda w, _, shape: w[:, :11])),
    ("runs_in_a_search", make_subclass(MaxEntropy, min_runs=lambda *_: 10**6)),
    # Methods
    ("declares_itself", make_subclass(Anchored, describe=lambda *_: "")),
    ("holds_its_estimates", make_corrupted(Anchored, "fit", shrink_band)),
    ("repeats_itself", make_corrupted(Anchored, "fit", randomize_surface)),
    ("ignores_dose_units", make_corrupted(Anchored, "fit", set_verdict_by_max_dose)),
    ("tells_synergy_from_antagonism", make_corrupted(Anchored, "fit", set_synergy_verdict)),
    ("survives_a_save", make_subclass(Anchored, remarks=lambda *_: [str(random())])),
    # Marginals
    ("declares_its_parameters", make_subclass(Hill, shared=("top",))),
    ("declares_its_parameters", make_corrupted(Hill, "start", lambda p, _, y: p / np.ptp(y))),
    ("treats_each_alone", make_corrupted(Hill, "curve", lambda y, dose, _: y + 0 * np.log(dose))),
    ("treats_each_alone", make_corrupted(Hill, "curve", lambda y, *_: y / y.max())),
    (
        "is_monotone",
        make_corrupted(Hill, "curve", lambda y, dose, _: y + 0.2 * dose / (1 + dose**2)),
    ),
    ("falls_with_the_data", make_corrupted(Hill, "curve", lambda y, *_: 0 * y + 0.5)),
    ("inverse_round_trips", make_corrupted(Hill, "inverse", lambda dose, *_: 1.01 * dose)),
    ("inverse_round_trips", make_corrupted(Hill, "inverse", lambda dose, *_: dose.clip(max=1e6))),
    ("ignores_the_dose_unit", make_corrupted(Hill, "prior", lambda p, *_: p * [1, 1, 0.01, 1])),
    ("reports_each_fit", make_subclass(Hill, report=lambda _, p, link: {"ec50": p[0, 2]})),
    (
        "exact_fit_is_least_squares",
        make_subclass(LogLinear, exact_fit=lambda _, d, n, y: LogLinear().exact_fit(d, n**0, y)),
    ),
    ("loewe_equals_the_plain_one", make_corrupted(Hill, "loewe", lambda y, *_: y + 0.005)),
    # Kernels
    ("acts_on_each_element", make_subclass(ThinPlate, value=lambda _, r: r**2 * np.log(r))),
    ("acts_on_each_element", make_corrupted(Gaussian, "value", lambda k, _: k / k.max())),
    (
        "treats_each_pair_alone",
        make_corrupted(Additive, "between", lambda k, *_: k / k.max(axis=0)),
    ),
    ("treats_each_pair_alone", make_corrupted(Additive, "diagonal", lambda k, _: 2 * k)),
    ("is_definite", make_corrupted(Additive, "between", lambda k, *_: k - 0.5)),
    ("is_a_correlation", make_corrupted(Gaussian, "value", lambda k, _: 2 * k)),
    ("is_definite", make_subclass(Gaussian, value=lambda _, r: np.exp(-(r**2.1)))),
    ("is_definite", make_subclass(ThinPlate, positive_definite=True)),
    ("is_definite", make_corrupted(ThinPlate, "value", lambda k, _: -k)),
    ("is_definite_for_many_drugs", make_subclass(Matern32, value=evaluate_wendland_3d)),
    ("is_scale_free", make_subclass(Matern32, scale_free=True)),
    ("scales_each_drug", make_subclass(Gaussian, scale=lambda _, phi: 1 / phi)),
    # Weights
    ("fills_any_shape", make_corrupted(Normal, "draw", lambda w, *_: w.squeeze())),
    (
        "follows_the_seed",
        make_corrupted(Normal, "draw", lambda w, *_: np.random.default_rng().normal(w)),
    ),
    (
        "follows_the_seed",
        make_corrupted(Normal, "draw", lambda w, *_: np.random.default_rng(1).normal(0 * w)),
    ),
    ("has_mean_zero", make_corrupted(Normal, "draw", lambda w, *_: w + 0.01)),
    ("has_variance_one", make_corrupted(Normal, "draw", lambda w, *_: w * 1.01)),
    ("is_uncorrelated", make_corrupted(Normal, "draw", lambda w, *_: w[:1] + 0 * w)),
    ("is_uncorrelated", make_corrupted(Normal, "draw", lambda w, *_: w[:, :1] + 0 * w)),
    # References
    ("is_finite", make_corrupted(Bliss, "surface", lambda y, c, _: y / c.params[:, :1, 1])),
    (
        "reduces_to_the_single_drug",
        make_subclass(Bliss, surface=lambda _, c, d: c.singles(d).prod(0)),
    ),
    ("ignores_an_absent_drug", make_subclass(Bliss, surface=lambda _, c, d: c.singles(d).mean(0))),
    ("ignores_drug_order", make_subclass(Bliss, surface=lambda _, c, d: c.singles(d)[0])),
    ("treats_each_alone", make_corrupted(Bliss, "surface", lambda y, *_: y[::-1])),
    (
        "takes_curves_that_turn",
        make_corrupted(Bliss, "surface", lambda y, c, _: y.clip(max=c.baseline())),
    ),
    # Criteria
    ("tells_designs_apart", make_corrupted(MaxEntropy, "score", lambda s, *_: 0 * s)),
    ("tells_designs_apart", make_corrupted(DOptimal, "score", lambda s, *_: s + 0 * s)),
    ("tells_designs_apart", make_subclass(Criterion, score=mutate_designs)),
    ("treats_each_alone", make_corrupted(MaxEntropy, "score", lambda s, *_: s - s.mean())),
    ("ignores_row_order", make_corrupted(MaxEntropy, "score", lambda s, x, _: s + x[:, 0, 0])),
    ("ranks_by_efficiency", make_corrupted(MaxEntropy, "efficiency", lambda value, *_: 1 / value)),
    ("ranks_by_efficiency", make_subclass(MaxEntropy, efficiency=divide_scores)),
    ("ranks_by_efficiency", make_subclass(MaxEntropy, efficiency=lambda _, s, best, *__: s / best)),
    ("ranks_by_efficiency", make_subclass(MaxEntropy, efficiency=lambda *_: 1.0)),
    ("rough_gains_point_the_way", with_tracker(NegatedApproximation)),
    ("rough_gains_point_the_way", with_tracker(RandomApproximation)),
    ("rough_gains_point_the_way", with_tracker(MutatingApproximation)),
    ("tracker_equals_the_score", make_subclass(MaxEntropy, track=GpOnly.track)),
    ("tracker_equals_the_score", with_tracker(StaleTracker)),
    ("tracker_equals_the_score", with_tracker(FloorIgnoringTracker)),
    (
        "information_gradient_matches",
        make_corrupted(DOptimal, "linearize_information", lambda r, *_: (r[0], r[1] / 2)),
    ),
    ("choose_uses_only_rng", make_subclass(MaxEntropy, choose=choose_without_rng)),
    ("choose_uses_only_rng", make_subclass(MaxEntropy, choose=after_readings(choose_without_rng))),
    ("choose_satisfies_constraints", make_subclass(MaxEntropy, choose=choose_any_levels)),
    (
        "choose_satisfies_constraints",
        make_subclass(MaxEntropy, choose=after_readings(choose_top_doses)),
    ),
    (
        "accepts_fitted_surface",
        make_subclass(
            MaxEntropy, choose=after_readings(lambda _, problem, *__: problem.fitted.mean)
        ),
    ),
    (
        "accepts_fitted_surface",
        make_corrupted(
            MaxEntropy, "score", lambda s, _, problem: s + problem.fitted if problem.fitted else s
        ),
    ),
    # Readers
    ("reads_its_example", make_subclass(Bmg, read=lambda *_: [])),
    ("leaves_other_files_alone", make_subclass(Bmg, recognises=lambda *_: True)),
    ("keeps_no_state", make_subclass(Bmg, read=make_stateful_read(itertools.count(1)))),
    ("reads_windows_text", make_subclass(Bmg, read=read_text_length)),
    # Dispensers
    ("delivers_the_doses", make_corrupted(D300e, "plan", scale_field("volumes_nl", 1.1))),
    ("records_the_doses", make_corrupted(D300e, "plan", scale_field("doses", 1.01))),
    ("keeps_to_the_solvent_limit", make_corrupted(D300e, "plan", scale_field("volumes_nl", 100))),
    ("writes_the_same_files", make_corrupted(D300e, "plan", with_random_file)),
]


@pytest.mark.parametrize(
    ("name", "plugin"), FAULTY, ids=[f"{plugin.kind}-{name}" for name, plugin in FAULTY]
)
def test_invariant_detects_faulty_plugin(name, plugin):
    (check,) = (check for check in checks(plugin) if check.name == name)
    pattern = f"The {plugin.kind} plugin '.+' breaks a law"
    with pytest.raises(AssertionError, match=pattern) as error:
        check()
    assert isinstance(error.value.__cause__, ConformanceError | InputError)


def test_every_invariant_has_faulty_plugin():
    covered = {c.law for name, plugin in FAULTY for c in checks(plugin) if c.name == name}
    assert covered == {check.law for plugin in BUILT_IN for check in checks(plugin)}


def test_plugin_accepted_by_only_one_method_conforms():
    def add_effects(_, curves, doses):  # this falls below 0, where there is no logit
        return curves.baseline() - (curves.baseline() - curves.singles(doses)).sum(axis=0)

    assert check_plugin(make_subclass(Bliss, surface=add_effects)).passed


@pytest.mark.parametrize("base", [MaxEntropy, DOptimal, GpOnly])
def test_default_efficiency_conforms_for_log_determinant(base):
    assert check_plugin(make_subclass(base, efficiency=Criterion.efficiency)).passed


def test_conformance_lists_only_violated_invariant():
    result = check_plugin(make_corrupted(Normal, "draw", lambda w, *_: 2 * w))
    assert not result
    assert result.failed == ("has_variance_one",)
    assert "The weights plugin 'faulty' breaks 1 of" in str(result)


def test_check_id_is_plugin_and_invariant_name():
    assert [str(check) for check in checks("webb")][:2] == ["webb-can_be_typed", "webb-is_a_value"]


def test_check_command_runs_without_pytest():
    code = "import sys; sys.modules['pytest'] = None; from synkit.cli.main import main; main()"
    process = subprocess.run([sys.executable, "-c", code, "plugins", "check", "webb"])
    assert process.returncode == 0
