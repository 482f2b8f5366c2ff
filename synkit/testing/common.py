"""The invariants that several kinds of plugin share."""

from typing import Any

import cloudpickle
import numpy as np
import pandas as pd

from synkit.analysis.anchored.method import Anchored
from synkit.analysis.kernels import has_interaction_variance
from synkit.analysis.kong_lee.method import KongLee
from synkit.api.analysis.analyze import analyze
from synkit.plugin import Kernel, Marginal, Plugin
from synkit.plugin.options import configure_plugin
from synkit.plugin.registry import NAME_PATTERN, NAME_RULE, require_hashable
from synkit.runtime.errors import InputError, PluginError
from synkit.simulation.scenarios import PlateScenario
from synkit.testing.invariant import NotApplicable, make_rng, require


def check_spec_round_trip(plugin: Plugin) -> None:
    """Its name and options can be typed, and give the same plugin back."""
    if not hasattr(plugin, "name"):
        raise NotApplicable("It has no name, so it can only be passed as an object.")
    require(NAME_PATTERN.fullmatch(plugin.name), f"The name '{plugin.name}' must be {NAME_RULE}.")
    configure_plugin(type(plugin), "")  # every option needs a default
    parsed = configure_plugin(type(plugin), str(plugin).partition(":")[2])
    require(parsed == plugin, f"Parsing '{plugin}' gives {parsed!r}, expected {plugin!r}.")


def check_value_semantics(plugin: Plugin) -> None:
    """It can be hashed for caches and pickled for worker processes."""
    require_hashable(plugin)
    copy = cloudpickle.loads(cloudpickle.dumps(plugin))
    is_equal = copy == plugin and hash(copy) == hash(plugin)
    require(is_equal, "A pickled copy does not equal it. Keep all of its state in attrs fields.")


def check_analysis_runs(plugin: Plugin) -> None:
    """An analysis with it gives finite estimates."""
    if isinstance(plugin, Kernel) and not has_interaction_variance(plugin):
        raise NotApplicable("It is a sum over single drugs, so it serves designs and predictions.")
    plate = PlateScenario(size=6, replicates=2, drugs=("strong", "strong"), sd=2)(make_rng())
    viability = np.where(plate.doses.any(axis=1), plate.response.clip(0.02, 0.98), 1.0)
    data = pd.DataFrame(plate.doses, columns=["dose1", "dose2"]).assign(viability=viability)
    options: dict[str, Any] = {plugin.kind: plugin}
    if isinstance(plugin, Marginal) and not plugin.monotone:
        options["reference"] = "bliss"
    methods, rejections = (Anchored(), KongLee()), []
    for method in methods:
        try:
            points = analyze(data, method=method, resamples=100, jobs=1, **options).points
        except PluginError:
            raise
        except InputError as error:  # a valid surface may have no logit, or no value at dose zero
            rejections.append(str(error))
        else:
            is_finite = np.isfinite(points[["fitted", "std_error"]].to_numpy()).all()
            require(is_finite, f"The {method} method gave estimates that are not finite.")
    require(len(rejections) < len(methods), "\n".join(["Both methods reject it.", *rejections]))


INVARIANTS = {"can_be_typed": check_spec_round_trip, "is_a_value": check_value_semantics}
