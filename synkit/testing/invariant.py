"""Assertions and helpers for writing invariants.

An invariant is a function of a plugin that raises `ConformanceError` if the plugin violates it.
The first line of its docstring and its key in the module's `INVARIANTS` are shown to users.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from synkit.contracts.guard import call_checked
from synkit.plugin import Plugin
from synkit.runtime.arrays import Floats

type Invariant = Callable[[Any], None]


class ConformanceError(Exception):
    """A plugin's violation of an invariant."""


class NotApplicable(Exception):
    """The signal to skip an invariant that concerns a feature which the plugin lacks."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise ConformanceError(message)


def require_close(actual: ArrayLike, expected: ArrayLike, label: str, tol: float = 1e-8) -> None:
    """Require equality within `tol`, which is absolute for values below 1 and relative above."""
    actual, expected = np.broadcast_arrays(actual, expected)
    is_mismatch = ~np.isclose(actual, expected, rtol=tol, atol=tol)
    if is_mismatch.any():
        actual, expected = actual[is_mismatch], expected[is_mismatch]
        index = np.abs(actual - expected).argmax()
        raise ConformanceError(f"{label}: expected {expected[index]:.7g}, got {actual[index]:.7g}.")


def call_pure(plugin: Plugin, method: str, shape: tuple[int, ...], *args: object) -> Floats:
    """Call `method` through `call_checked`, and require that it mutates no array in `args`."""
    copies = [arg.copy() if isinstance(arg, np.ndarray) else arg for arg in args]
    result = call_checked(plugin, method, shape, *copies)
    for before, after in zip(args, copies, strict=True):
        if isinstance(before, np.ndarray) and isinstance(after, np.ndarray):
            require(np.array_equal(before, after), f"{method}() mutated an array argument.")
    return result


def make_rng() -> np.random.Generator:
    """Create a generator with a fixed seed, so that the outcome of a check is deterministic."""
    return np.random.default_rng(2008)
