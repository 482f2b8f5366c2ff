"""Conversion between the keywords of `analyze` and `Settings`."""

import functools
from typing import Any

from synkit.plugin import Kernel, Marginal, Method, Plugin, Reference, Settings, Weights
from synkit.plugin.registry import resolve_plugin
from synkit.runtime import defaults
from synkit.runtime.errors import InputError
from synkit.runtime.seeds import Rng, resolve_seed

_DEFAULT_PLUGINS: dict[type[Plugin], str] = {
    Marginal: "hill",
    Kernel: "thin-plate",
    Weights: "rademacher",
    Reference: "loewe",
}

PLUGIN_OPTIONS = ("method", *(contract.kind for contract in _DEFAULT_PLUGINS))
"""The settings that are plugins."""

_resolve_cached = functools.cache(resolve_plugin)


def resolve_settings(
    *,
    method: str | Method = defaults.METHOD,
    resamples: int = defaults.RESAMPLES,
    level: float = defaults.LEVEL,
    min_effect: float = defaults.MIN_EFFECT,
    rng: Rng = defaults.SEED,
    **plugin_choices: Any,
) -> Settings:
    """Resolve plugins by name. An omitted plugin takes the method's default."""
    resolved_method: Method = resolve_plugin(Method, method)
    plugins: dict[str, Any] = {}
    for contract, default_name in _DEFAULT_PLUGINS.items():
        kind, choice = contract.kind, plugin_choices.pop(contract.kind, None)
        if choice is None:
            plugins[kind] = _resolve_cached(
                contract, resolved_method.defaults.get(kind, default_name)
            )
        elif kind in resolved_method.defaults:
            plugins[kind] = resolve_plugin(contract, choice)
        else:
            raise InputError(f"The method '{resolved_method}' takes no {kind}. Omit `{kind}`.")
    if plugin_choices:
        raise TypeError(f"An analysis has no option '{next(iter(plugin_choices))}'.")
    numbers: dict[str, Any] = {"resamples": resamples, "level": level, "min_effect": min_effect}
    return Settings(method=resolved_method, **plugins, **numbers, seed=resolve_seed(rng))


def get_active_plugins(settings: Settings) -> dict[str, Any]:
    """Return the method and the plugins that it takes, by kind."""
    return {kind: getattr(settings, kind) for kind in ("method", *settings.method.defaults)}


def convert_to_keywords(settings: Settings) -> dict[str, Any]:
    """Invert `resolve_settings`: return plain values, with each plugin as a user would name it."""
    plugins = get_active_plugins(settings)
    return {
        **{kind: str(plugins[kind]) if kind in plugins else None for kind in PLUGIN_OPTIONS},
        "resamples": int(settings.resamples),
        "level": float(settings.level),
        "min_effect": float(settings.min_effect),
        "rng": settings.seed,
    }
