"""The decorator that compiles a function with numba."""

import logging
from collections.abc import Callable
from typing import Any, cast

import numba
from numba.core import event

# Sums may be reordered and fused. NaN and infinity keep their meaning.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}


def compile_function[F: Callable[..., Any]](function: F) -> F:
    """Compile `function` on its first call, to code that releases the GIL, and cache it on disk.

    The cache goes stale when a callee in another file changes: keep callers with their callees.
    """
    try:
        return cast(F, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # Both the installation and the home directory are read-only.
        return cast(F, numba.njit(**_OPTIONS)(function))


class _CompileListener(event.Listener):  # type: ignore[misc]
    """A listener that logs one message when numba first compiles a function of this package."""

    has_logged = False

    def on_start(self, compile_event: Any) -> None:
        function = compile_event.data["dispatcher"].py_func
        if not self.has_logged and function.__module__.startswith("synkit."):
            self.has_logged = True
            logging.getLogger("synkit").info("Compiling for this machine. Later runs skip this.")

    def on_end(self, compile_event: Any) -> None:
        pass


event.register("numba:compile", _CompileListener())
