"""The JSON file through which a benchmark sends arguments to a peer and receives its result."""

import json
import sys
import warnings
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

ARRAY_KEY = "__ndarray__"


def _encode_numpy(value: np.ndarray | np.generic) -> object:
    return {ARRAY_KEY: value.tolist()} if isinstance(value, np.ndarray) else value.item()


def _decode_array(mapping: dict[str, Any]) -> object:
    return np.array(mapping[ARRAY_KEY]) if ARRAY_KEY in mapping else mapping


def write_message(path: Path, message: object) -> None:
    path.write_text(json.dumps(message, default=_encode_numpy), "utf-8")


def read_message(path: Path) -> Any:
    return json.loads(path.read_text("utf-8"), object_hook=_decode_array)


def get_version(distribution: str) -> str:
    return version(distribution)


def serve_task(*tasks: Callable[..., object]) -> None:
    """Handle ``SCRIPT TASK PATH``: replace the arguments in the file with the task's result.

    `get_version` is a task of every peer. The peer's warnings are suppressed.
    """
    task_name, message_path = sys.argv[1], Path(sys.argv[2])
    task = {function.__name__: function for function in (*tasks, get_version)}[task_name]
    with warnings.catch_warnings(action="ignore"):
        write_message(message_path, task(**read_message(message_path)))
