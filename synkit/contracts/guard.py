"""Guarded calls into plugins, which report a failure as a `PluginError` that names the plugin."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from synkit.contracts.base import Plugin
from synkit.runtime.arrays import Floats
from synkit.runtime.errors import InputError, PluginError

_FINITE_METHODS = frozenset({"start", "prior", "exact_fit", "value", "scale", "draw", "departure"})
"""The methods that must not return infinity. For the others it has a meaning."""


@contextmanager
def wrap_plugin_errors(plugin: Plugin, method: str) -> Iterator[None]:
    """Re-raise errors as `PluginError`, except `InputError`, by which a plugin rejects data."""
    try:
        yield
    except InputError, MemoryError:
        raise
    except Exception as error:
        raise PluginError(
            f"The {plugin.kind} plugin '{plugin}' raised {type(error).__name__} "
            f"in {method}(): {error}"
        ) from error


def call_checked(plugin: Plugin, method: str, shape: tuple[int, ...], *args: object) -> Floats:
    """Call the plugin's `method` with `args`, and validate the array that it returns."""
    with wrap_plugin_errors(plugin, method):
        return validate_array(plugin, method, shape, getattr(plugin, method)(*args))


def validate_array(plugin: Plugin, method: str, shape: tuple[int, ...], returned: object) -> Floats:
    """Return `returned` as floats, rejecting a wrong shape, NaN and meaningless infinities."""
    array = np.asarray(returned, dtype=float)
    if returned is None:
        violation = f"None from {method}(), expected an array of shape {shape}"
    elif array.shape != shape:
        violation = f"shape {array.shape} from {method}(), expected {shape}"
    elif np.isfinite(array).all():
        return array
    elif np.isnan(array).any():
        violation = f"NaN from {method}()"
    elif method in _FINITE_METHODS or (method == "score" and np.isposinf(array).any()):
        violation = f"infinity from {method}()"
    else:
        return array
    raise PluginError(f"The {plugin.kind} plugin '{plugin}' returned {violation}.")
