"""Parsing plugin options, from text such as ``p=1.5,length=0.3`` to typed values."""

import contextlib
import math
from pathlib import Path
from typing import Any, Literal, Union, get_args, get_origin

import attrs

from synkit.contracts.base import Plugin
from synkit.runtime.errors import PluginError, format_suggestion


def get_option_fields(plugin_class: type[Plugin]) -> dict[str, attrs.Attribute[Any]]:
    return {field.alias: field for field in attrs.fields(plugin_class) if field.init}


def split_specs(text: str) -> list[str]:
    """Split a comma-separated list of plugins, keeping ``a:x=1,y=2`` together."""
    specs: list[str] = []
    for token in filter(None, map(str.strip, text.split(","))):
        if specs and "=" in token and ":" not in token:
            specs[-1] += f",{token}"
        else:
            specs.append(token)
    return specs


def configure_plugin[P: Plugin](plugin_class: type[P], text: str) -> P:
    """Instantiate `plugin_class` with the options in `text`, written ``option=value,...``."""
    label = f"{plugin_class.kind} '{getattr(plugin_class, 'name', plugin_class.__name__)}'"
    fields = get_option_fields(plugin_class)
    values = {}
    for assignment in filter(None, map(str.strip, text.split(","))):
        raw_key, separator, raw_value = map(str.strip, assignment.partition("="))
        key = raw_key.replace("-", "_")
        if not separator:
            raise PluginError(f"Write the option '{assignment}' of the {label} as NAME=VALUE.")
        if key not in fields:
            hint = format_suggestion(key, fields)
            if isinstance(vars(plugin_class).get(key), int | float | str) and key != "name":
                hint += " To make it one, annotate it and decorate the class with @attrs.frozen."
            raise PluginError(f"The {label} has no option '{raw_key}'. {hint}")
        if key in values:
            raise PluginError(f"Option '{raw_key}' of the {label} is given twice.")
        try:
            field = get_option_fields(attrs.resolve_types(plugin_class))[key]
            values[key] = _parse_value(raw_value, field.type or type(field.default))
        except (NameError, ValueError) as error:
            raise PluginError(f"Option '{raw_key}' of the {label}: {error}.") from None
    try:
        return plugin_class(**values)
    except Exception as error:
        reason = error.args[0] if error.args else type(error).__name__
        raise PluginError(f"The {label} cannot be configured: {reason}") from error


def _parse_value(text: str, annotation: Any) -> object:
    """Convert `text` to the annotated type. The members of a union are tried in order."""
    origin, members = get_origin(annotation), get_args(annotation)
    if origin is Union:
        if text.casefold() == "none" and type(None) in members:
            return None
        *leading_types, last_type = (member for member in members if member is not type(None))
        for member in leading_types:
            with contextlib.suppress(ValueError):
                return _parse_value(text, member)
        return _parse_value(text, last_type)
    if origin is Literal or annotation is bool:
        choices = {str(member).casefold(): member for member in members or (True, False)}
        if text.casefold() not in choices:
            raise ValueError(f"'{text}' is not one of {', '.join(choices)}")
        return choices[text.casefold()]
    if annotation in (str, Path):
        return annotation(text)
    if annotation not in (int, float):
        raise ValueError("its type cannot be given as text, so pass the plugin as a Python object")
    with contextlib.suppress(ValueError):
        if math.isfinite(number := annotation(text)):
            return number
    raise ValueError(f"'{text}' is not {'an integer' if annotation is int else 'a number'}")
