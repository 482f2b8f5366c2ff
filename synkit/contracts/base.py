"""The base class of every kind of plugin."""

from abc import ABC
from typing import ClassVar

import attrs
import numpy as np


@attrs.frozen
class Plugin(ABC):
    """A frozen attrs class whose fields are the plugin's options, each with a default.

    The first line of its docstring is its description in ``synkit plugins list``.
    Invariant: a plugin is hashable, survives pickling, and can be rebuilt from ``str(plugin)``.
    """

    kind: ClassVar[str]
    name: ClassVar[str]

    def __str__(self) -> str:
        """Format as ``name:option=value,...``, omitting the options that equal their defaults."""
        options = [
            f"{field.alias}={getattr(self, field.name)}"
            for field in attrs.fields(type(self))
            if field.init and not _is_default(getattr(self, field.name), field.default)
        ]
        name = getattr(self, "name", type(self).__name__)
        return f"{name}:{','.join(options)}" if options else name


def _is_default(value: object, default: object) -> bool:
    """Compare with ``==``. An array compares element-wise, and never counts as the default."""
    return bool(np.ndim(is_equal := value == default) == 0 and is_equal)
