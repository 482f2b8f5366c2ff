"""Discovering plugins by entry point, when some are broken or share a name."""

import pytest

import synkit
from synkit.api.plugins.listing import list_plugins
from synkit.builtin.kernels import Gaussian
from synkit.plugin import Kernel, Weights
from synkit.plugin.registry import resolve_plugin

SOURCE = '''
from synkit.plugin import Kernel, hookimpl

class Cauchy(Kernel):
    """A long tail."""
    name = "cauchy"
    def value(self, distance):
        return 1 / (1 + distance**2)

@hookimpl
def register_kernels(register):
    register(Cauchy)
'''

BUILT_IN = {
    "method": ["anchored", "kong-lee", "chou-talalay", "fici", "braid", "musyc"],
    "marginal": ["hill", "log-linear", "linear", "monotone-spline"],
    "kernel": ["thin-plate", "gaussian", "power-exponential", "matern32", "matern52", "additive"],
    "weights": ["rademacher", "mammen", "normal", "webb"],
    "reference": ["loewe", "generalized-loewe", "bliss", "hsa"],
    "criterion": [
        "integrated-variance",
        "max-entropy",
        "d-optimal",
        "bayesian-d",
        "gp-only",
        "uniform",
        "expected-improvement",
    ],
    "reader": [
        *("envision", "kaleido", "softmax", "tecan", "bmg", "gen5", "grid", "list"),
        *("d300e-protocol", "d300e-report", "plate-map"),
    ],
    "dispenser": ["echo", "d300e"],
}


def test_list_plugins_shows_built_ins_in_order():
    built_in = list_plugins().table.query("source == 'synkit-combo'")
    assert built_in.groupby("kind")["name"].agg(list).to_dict() == BUILT_IN
    assert built_in["description"].all()


def test_installed_plugin_is_listed_and_resolved_case_insensitively(install, run):
    install("tails", SOURCE)
    listing = run("plugins", "list")
    assert listing.exit_code == 0
    assert all(text in listing.stdout for text in ("cauchy", "A long tail.", "from tails", "p=1.9"))
    assert str(resolve_plugin(Kernel, " Cauchy ")) == "cauchy"


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import no_such_module", "No module named 'no_such_module'"),
        ("def (", "SyntaxError"),
        ("raise SystemExit(3)", "SystemExit"),
        (SOURCE.replace("@hookimpl", ""), "marked with @hookimpl"),
        (SOURCE.replace("register_kernels", "register_kernel"), "unknown hook 'register_kernel'"),
        (SOURCE.replace("register_kernels", "register_weights"), "subclasses of Weights"),
        (SOURCE.replace("register(Cauchy)", "register(Cauchy())"), "subclasses of Kernel"),
        (SOURCE.replace('name = "cauchy"', ""), "needs a line such as name ="),
        (SOURCE.replace('"cauchy"', '"cauchy:1"'), "letters and digits"),
    ],
    ids=lambda text: text if len(text) < 40 else "",
)
def test_broken_entry_point_warns_and_does_not_affect_others(install, source, cause):
    install("broken", source)
    install("valid", SOURCE.replace('"cauchy"', '"valid"'))
    with pytest.warns(synkit.SynkitWarning, match="entry point 'broken' of broken"):
        assert resolve_plugin(Kernel, "gaussian") == Gaussian()
    assert str(resolve_plugin(Kernel, "valid")) == "valid"
    with pytest.raises(synkit.PluginError, match=cause):
        resolve_plugin(Kernel, "cauchy")


def test_duplicate_name_error_lists_both_distributions(install, run):
    install("first", SOURCE)
    install("second", SOURCE.replace('"cauchy"', '"Cauchy"'))
    with pytest.raises(synkit.PluginError, match="Two kernel plugins") as error:
        resolve_plugin(Kernel, "cauchy")
    assert "(first)" in str(error.value)
    assert "(second)" in str(error.value)
    assert resolve_plugin(Kernel, "gaussian") == Gaussian()
    assert run("plugins", "list").stdout.count("unusable") == 2


def test_plugins_of_different_kinds_may_share_name(install, run):
    install("tails", SOURCE.replace('"cauchy"', '"normal"'))
    assert isinstance(resolve_plugin(Weights, "normal"), Weights)
    ambiguous = run("plugins", "check", "normal")
    assert ambiguous.exit_code == 2
    assert "--kind" in ambiguous.stderr
    resolved = run("plugins", "check", "normal", "--kind", "kernel")
    assert "kernel plugin 'normal' conforms" in resolved.stdout


def test_check_exits_1_for_violation_and_2_for_unknown_name(install, run):
    install("tails", SOURCE.replace("1 / (1", "2 / (1"))
    broken, unknown = run("plugins", "check", "cauchy"), run("plugins", "check", "cauchi")
    assert (broken.exit_code, unknown.exit_code) == (1, 2)
    assert "FAILED   A positive definite kernel is 1 at distance 0." in broken.stdout
    assert "Did you mean 'cauchy'" in unknown.stderr


@pytest.mark.parametrize(
    ("spec", "hint"),
    [
        ("gausian", "Did you mean 'gaussian'"),
        ("mammen", "No kernel plugin is named 'mammen'"),
        (Gaussian, r"Write Gaussian\(\)"),
        (3, "instance of synkit.plugin.Kernel"),
    ],
)
def test_resolve_rejects_invalid_kernel_spec(spec, hint):
    with pytest.raises(synkit.PluginError, match=hint):
        resolve_plugin(Kernel, spec)
