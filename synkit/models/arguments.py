"""Normalising keyword arguments that take one value or several."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from synkit.models.validators import Validator
from synkit.runtime.errors import InputError


def as_list(argument: Any) -> list[Any]:
    """Convert None, one value or an iterable to a list. A string or a DataFrame is one value."""
    if argument is None:
        return []
    is_collection = isinstance(argument, Iterable) and not isinstance(argument, str | pd.DataFrame)
    return list(argument) if is_collection else [argument]


def validate_values(argument: Any, validator: Validator, name: str) -> list[Any]:
    """Validate each of one or more values, and drop duplicates."""
    if not (values := as_list(argument)):
        raise InputError(f"{name} needs at least one value, got {argument!r}.")
    return list(dict.fromkeys(validator(value, name) for value in values))
