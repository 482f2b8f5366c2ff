"""What an analysis records of its method, so that it prints and reports without the plugin."""

from collections.abc import Mapping
from typing import Any, Self

import attrs

from synkit.contracts.guard import wrap_plugin_errors
from synkit.plugin import Defines, Method


@attrs.frozen
class MethodMetadata:
    defines: Defines
    paragraph: str
    """A description for a paper, of the method as it was when the tables were computed."""

    citations: tuple[str, ...]

    @classmethod
    def from_method(cls, method: Method, options: Mapping[str, Any]) -> Self:
        with wrap_plugin_errors(method, "describe"):
            return cls(method.defines, method.describe(options), method.citations)
