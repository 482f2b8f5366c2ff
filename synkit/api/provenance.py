"""The record of how a result was made, which is saved as ``provenance.json``."""

import functools
import hashlib
import inspect
import platform
from collections.abc import Callable, Collection, Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd

from synkit.api.result import Result
from synkit.io.experiment import Experiment
from synkit.io.storage.directory import compute_checksum
from synkit.plugin import Plugin
from synkit.plugin.hooks import ENTRY_POINT_GROUP
from synkit.runtime.seeds import resolve_seed

_EXECUTION_OPTIONS = {"jobs", "scheduler", "executor", "checkpoint", "progress"}
"""The keywords that change no number, and so are not recorded."""

_LIBRARIES = ("numpy", "scipy", "pandas", "numba")


def record_provenance[**P, R: Result](command: str) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Return a decorator that fills in the `provenance` of the result of a public function.

    `rng` is resolved to an integer before the call, so that the recorded seed is the one used.
    """

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        @functools.wraps(function)
        def call_and_record(*args: P.args, **kwargs: P.kwargs) -> R:
            arguments = inspect.signature(function).bind(*args, **kwargs)
            arguments.apply_defaults()
            options = arguments.arguments
            options |= options.pop("reading", {})
            if "rng" in options:
                kwargs["rng"] = resolve_seed(options.pop("rng"))
            result = function(*args, **kwargs)
            inputs = list(dict.fromkeys(result.inputs))
            result.provenance.update(
                command=command,
                options={
                    name: _convert_to_json(value, inputs)
                    for name, value in options.items()
                    if name not in _EXECUTION_OPTIONS
                },
                seed=kwargs.get("rng"),
                study=_convert_to_json(getattr(result, "study", None), inputs),
                inputs=[{"name": path.name, "sha256": compute_checksum(path)} for path in inputs],
                versions=dict(_get_versions()),
            )
            return result

        return call_and_record

    return decorate


@functools.cache
def _get_versions() -> dict[str, str]:
    """Return the versions of synkit, of each installed plugin, of its libraries and of Python."""
    entry_points = metadata.entry_points(group=ENTRY_POINT_GROUP)
    distributions = {entry_point.dist for entry_point in entry_points if entry_point.dist}
    versions = dict(sorted((package.name, package.version) for package in distributions))
    versions |= {name: metadata.version(name) for name in _LIBRARIES}
    return versions | {"python": platform.python_version()}


def _convert_to_json(value: Any, inputs: Collection[Path]) -> Any:
    """Convert an argument to plain values. A file is reduced to its name, and a table to a digest.

    Results are passed on, and a directory's name says something about its author's machine.
    """
    match value:
        case Path():
            return value.name
        case str():
            return Path(value).name if Path(value) in inputs else value
        case None | bool() | int():
            return value
        case float():
            return float(value)  # orjson refuses a subclass
        case np.ndarray() | np.generic():
            return value.tolist()
        case pd.DataFrame():
            digest = hashlib.sha256(str(list(value.columns)).encode())
            digest.update(pd.util.hash_pandas_object(value, index=False).to_numpy().tobytes())
            return {"rows": len(value), "sha256": digest.hexdigest()}
        case Plugin():
            return str(value)
        case Mapping():
            return {str(key): _convert_to_json(item, inputs) for key, item in value.items()}
        case list() | tuple() | range():
            return [_convert_to_json(item, inputs) for item in value]
        case Result():
            return value.provenance
        case Experiment():
            return Path(value.source).name
        case _ if attrs.has(type(value)):
            fields = attrs.asdict(value, recurse=False, filter=lambda a, x: x is not a.default)
            return _convert_to_json(fields, inputs)
    return getattr(value, "__qualname__", type(value).__qualname__)
