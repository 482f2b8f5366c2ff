"""The contract for methods supports an index with no surface, and a surface of any form."""

import attrs
import numpy as np
import pandas as pd
import pytest

import synkit
from synkit.fitting import best_fit, tangent
from synkit.plugin import BlockError, Defines, Departure, Fit, Index, Method, Parameter, Surface


def compute_effects(block, groups):
    return 1 - groups.mean(block.scale.to_fraction(block.response[groups.well]))


@attrs.frozen
class Gain(Method):
    """The best combination's effect minus that of the best single drug."""

    name = "gain"
    defines = Defines(parameters=["gain"])

    def fit(self, block, groups, settings, rng):
        if block.name == "rejected":
            raise BlockError("it is rejected")
        effect = compute_effects(block, groups)
        gain = effect[groups.combined].max() - effect[~groups.combined].max()
        return Fit(groups=groups, parameters=[Parameter("gain", gain, gain - 0.1, gain + 0.1)])

    def describe(self, options):
        return "The best wells were compared."


def predict_exponential(x, doses, scale=1.0):
    """Evaluate exp(−a d₁ − b d₂ − κ d₁ d₂) for each row (log a, log b, κ)."""
    return np.exp(-np.exp(x[:, :2]) @ doses.T - scale * x[:, 2:] * doses.prod(axis=1))


@attrs.frozen
class Exponential(Method):
    name = "exponential"
    defines = Defines(surface=True, parameters=["kappa"])

    def fit(self, block, groups, settings, rng):
        weight, unaffected = np.sqrt(groups.counts) / 1e-3, 1 - compute_effects(block, groups)
        fit = best_fit(
            lambda x: predict_exponential(x, groups.doses), np.zeros((1, 3)), unaffected, weight**2
        )

        def compute_departure(doses):
            linearization = tangent(
                lambda x: predict_exponential(x, doses) - predict_exponential(x, doses, 0), fit.at
            )
            return Departure(linearization.value, linearization.jacobian @ fit.root(weight))

        surface = Surface(
            additive=lambda doses: predict_exponential(fit.at[None], doses, 0)[0],
            departure=compute_departure,
            pointwise=1.96,
        )
        return Fit(groups=groups, surface=surface, parameters=[Parameter("kappa", fit.at[2])])

    def describe(self, options):
        return "An exponential surface was fitted."


def make_plate(kappa=0.4, block="one"):
    doses = np.array([(a, b) for a in (0, 0.25, 0.5, 1, 2) for b in (0, 0.25, 0.5, 1, 2)])
    viability = 100 * np.exp(-0.7 * doses[:, 0] - 0.3 * doses[:, 1] - kappa * doses.prod(axis=1))
    return pd.DataFrame(doses, columns=["dose1", "dose2"]).assign(viability=viability, block=block)


def test_method_supports_nonlinear_surface():
    result = synkit.analyze(make_plate(), method=Exponential())
    assert result.parameters["estimate"].item() == pytest.approx(0.4, abs=1e-3)
    synergy = result.predict([[1.5, 0.8]])["synergy"].item()
    additive = np.exp(-0.7 * 1.5 - 0.3 * 0.8)
    assert synergy == pytest.approx(100 * additive * (1 - np.exp(-0.4 * 1.2)), abs=0.05)
    assert result.summary[["verdict", "p_value", "hit"]].isna().all(axis=None)
    assert "An exponential surface was fitted." in result.report()


def test_method_supports_parameters_without_surface(tmp_path):
    data = pd.concat([make_plate(0.4, "one"), make_plate(0, "two"), make_plate(0, "rejected")])
    result = synkit.analyze(data, method=Gain(), jobs=1)
    gains = result.parameters.set_index("block")["estimate"]
    assert gains["two"] == pytest.approx(np.exp(-1.4) - np.exp(-2))
    summary = result.summary.set_index("block")
    assert summary.loc["rejected", "reason"] == "it is rejected"
    assert summary.loc["two", "bliss"] == pytest.approx(0, abs=1e-9)
    assert summary["synergy"].isna().all()
    with pytest.raises(synkit.InputError, match="no response surface"):
        result.predict([[1, 1]], block="one")
    result.save(tmp_path)
    loaded = synkit.load(tmp_path)  # the plugin is not installed
    pd.testing.assert_frame_equal(loaded.parameters, result.parameters)
    assert str(loaded) == str(result)


def test_compare_analyses_accepts_method_without_surface():
    scenario = synkit.PlateScenario(size=5, drugs=("strong", "strong"))
    methods, kernels = ["anchored", Gain()], ["thin-plate", "gaussian"]
    result = synkit.compare_analyses({"s": scenario}, methods=methods, kernels=kernels, runs=2)
    assert result.summary["method"].tolist() == ["anchored", "anchored", "gain"]
    assert result.summary["coverage"].isna().tolist() == [False, False, True]
    assert "Performance" in result.report()


def test_compare_analyses_reports_power_of_built_in_methods():
    scenario = synkit.PlateScenario(drugs=("strong", "strong"), shape="potency", effect=9, sd=1)
    methods = ["chou-talalay", "fici:inhibition=50", "braid", "musyc"]
    result = synkit.compare_analyses({"s": scenario}, methods=methods, runs=3, jobs=1)
    # MuSyC's surface misfits a potency shift, so it may report antagonism too, which is a miss.
    assert result.summary["power"][:3].tolist() == [1, 1, 1]
    assert result.summary["power"][3] + result.summary["wrong_sign"][3] == 1


def test_analyze_rejects_plugin_kind_unused_by_method():
    with pytest.raises(synkit.InputError, match="takes no kernel"):
        synkit.analyze(make_plate(), method=Gain(), kernel="gaussian")


@pytest.mark.parametrize(
    ("defines", "message"),
    [
        (Defines(surface=True, parameters=["gain"]), "no surface"),
        (Defines(test=True, parameters=["gain"]), "no test"),
        (Defines(parameters=["gain"], index=Index("gain", "gain", 0, "above")), "no verdict"),
        (Defines(parameters=["gain", "x"], index=Index("x", "x", 0, "above")), "0 rows of its"),
        (Defines(parameters=["loss"]), "the parameter 'gain'"),
    ],
)
def test_analyze_rejects_fit_that_contradicts_defines(defines, message):
    misdeclared = type("Misdeclared", (Gain,), {"defines": defines})()
    with pytest.raises(synkit.PluginError, match=message):
        synkit.analyze(make_plate(), method=misdeclared)


def test_check_plugin_detects_unseeded_method():
    class Unseeded(Gain):
        def fit(self, block, groups, settings, rng):
            return Fit(
                groups=groups, parameters=[Parameter("gain", np.random.default_rng().random())]
            )

    assert synkit.check_plugin(Gain()).passed
    assert synkit.check_plugin(Unseeded()).failed == ("repeats_itself",)


def test_error_names_keyword_in_python_and_flag_in_cli(run, case_study, tmp_path):
    with pytest.raises(synkit.InputError, match="`min_effect` must"):
        synkit.analyze(case_study, min_effect=-1)
    result = run("analyze", case_study, "--min-effect", -1, "--out", tmp_path)
    assert "--min-effect must" in result.stderr
