"""Discovering plugins by entry point, and resolving them by name."""

import functools
import re
from collections.abc import Iterable
from importlib import metadata
from typing import Any, Self, cast

import attrs
import pluggy

from synkit.contracts.base import Plugin
from synkit.contracts.kernel import Kernel
from synkit.contracts.marginal import Marginal
from synkit.contracts.reference import Reference
from synkit.contracts.weights import Weights
from synkit.plugin import hooks
from synkit.plugin.criterion import Criterion
from synkit.plugin.dispenser import Dispenser
from synkit.plugin.method import Method
from synkit.plugin.options import configure_plugin
from synkit.plugin.reader import Reader
from synkit.runtime.errors import PluginError, format_suggestion, warn
from synkit.runtime.version import DISTRIBUTION

HOOK_BY_CONTRACT: dict[type[Plugin], str] = {
    Method: "register_methods",
    Marginal: "register_marginals",
    Kernel: "register_kernels",
    Weights: "register_weights",
    Reference: "register_references",
    Criterion: "register_criteria",
    Reader: "register_readers",
    Dispenser: "register_dispensers",
}

NAME_PATTERN = re.compile(r"[A-Za-z0-9]+([-_.][A-Za-z0-9]+)*")
NAME_RULE = "letters and digits, with hyphens between words"


@attrs.frozen
class Entry:
    """A plugin class, and the name of the distribution that registered it."""

    plugin: type[Plugin]
    source: str


@attrs.frozen
class Registry:
    """The plugins that a set of entry points provide, and a message for each that failed."""

    entries: tuple[Entry, ...]
    failures: tuple[str, ...]

    @classmethod
    def from_entry_points(cls, entry_points: Iterable[metadata.EntryPoint]) -> Self:
        """Load the entry points, built-in ones first. A failure in one does not affect others."""
        entries: list[Entry] = []
        failures = []
        for entry_point in sorted(entry_points, key=lambda e: _get_source(e) != DISTRIBUTION):
            source = _get_source(entry_point)
            try:
                entries += [Entry(plugin, source) for plugin in _call_hooks(entry_point.load())]
            except (Exception, SystemExit) as error:
                failures.append(
                    f"The entry point '{entry_point.name}' of {source} failed to load: "
                    f"{type(error).__name__}: {error}"
                )
        return cls(tuple(dict.fromkeys(entries)), tuple(failures))

    def list_names(self, kind: str) -> list[str]:
        return list(dict.fromkeys(e.plugin.name for e in self.entries if e.plugin.kind == kind))

    def match_entries(self, kind: str | None, name: str) -> list[Entry]:
        """List the entries named `name`, ignoring case, of one `kind` or of any if it is None."""
        entries = (entry for entry in self.entries if kind in (None, entry.plugin.kind))
        return [entry for entry in entries if entry.plugin.name.casefold() == name.casefold()]

    def find_class(self, kind: str, name: str) -> type[Plugin]:
        """Return the only plugin class of this `kind` and `name`, or raise `PluginError`."""
        matches = self.match_entries(kind, name)
        if len(matches) > 1:
            origins = " and ".join(f"{e.plugin.__module__} ({e.source})" for e in matches)
            raise PluginError(
                f"Two {kind} plugins are named '{name}': {origins}. Uninstall or rename one."
            )
        if not matches:
            hint = " ".join([format_suggestion(name, self.list_names(kind)), *self.failures])
            raise PluginError(f"No {kind} plugin is named '{name}'. {hint}")
        return matches[0].plugin


def _get_source(entry_point: metadata.EntryPoint) -> str:
    return entry_point.dist.name if entry_point.dist else entry_point.module


def _call_hooks(module: Any) -> list[type[Plugin]]:
    """Call the hooks that `module` implements, and validate the classes that they register."""
    manager = pluggy.PluginManager(hooks.ENTRY_POINT_GROUP)
    manager.add_hookspecs(hooks)
    manager.register(module)
    manager.check_pending()
    plugins: list[type[Plugin]] = []
    for contract, hook in HOOK_BY_CONTRACT.items():
        registered: list[Any] = []
        getattr(manager.hook, hook)(register=registered.append)
        for plugin in registered:
            if not (isinstance(plugin, type) and issubclass(plugin, contract)):
                raise TypeError(f"{hook} takes subclasses of {contract.__name__}, got {plugin!r}")
            name = getattr(plugin, "name", None)
            if not (isinstance(name, str) and NAME_PATTERN.fullmatch(name)):
                raise TypeError(
                    f'{plugin.__name__} needs a line such as name = "my-plugin", with no type '
                    f"annotation: {NAME_RULE}"
                )
        plugins += registered
    if not plugins:
        raise TypeError("it registers nothing. Is its register_ function marked with @hookimpl?")
    return plugins


@functools.cache
def load_registry(built_in_name: str = "") -> Registry:
    """Load the installed plugins. `built_in_name` skips every other built-in entry point."""
    registry = Registry.from_entry_points(
        entry_point
        for entry_point in metadata.entry_points(group=hooks.ENTRY_POINT_GROUP)
        if built_in_name in ("", entry_point.name) or _get_source(entry_point) != DISTRIBUTION
    )
    for failure in registry.failures:
        warn(failure)
    return registry


def require_hashable(plugin: Plugin) -> None:
    """Raise `PluginError` unless `plugin` can be a cache key, as kernels are."""
    try:
        hash(plugin)
    except TypeError as error:
        raise PluginError(
            f"The {plugin.kind} plugin '{plugin}' cannot be hashed ({error}). Decorate its class "
            "with @attrs.frozen, and store tuples in it rather than lists or arrays."
        ) from None


def resolve_plugin[P: Plugin](contract: type[Any], spec: str | P) -> P:
    """Return `spec` if it is an instance of `contract`, or build it from ``name:option=value``."""
    if isinstance(spec, contract):
        if contract is Kernel:
            require_hashable(spec)
        return cast(P, spec)
    if not isinstance(spec, str):
        hint = f" Write {spec.__name__}(), with parentheses." if isinstance(spec, type) else ""
        raise PluginError(
            f"A {contract.kind} must be a name or an instance of synkit.plugin."
            f"{contract.__name__}, got {spec!r}.{hint}"
        )
    name, _, options = spec.partition(":")
    return cast(
        P, configure_plugin(load_registry().find_class(contract.kind, name.strip()), options)
    )
