"""Strict converters for the keys of a study, whether they come from a file or from Python."""

import numbers
from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import attrs

from synkit.runtime.errors import InputError

type Validator[T = Any] = Callable[[Any, str], T]
"""A function of a value and its name, which is a study's key or a keyword in backquotes.

It returns the converted value, or raises `InputError`.
"""


def define_field(check: Validator, default: Any = attrs.NOTHING) -> Any:
    """Define an attrs field that `check` converts, unless it is left at a default of None."""

    def convert_value(value: Any, field: Any) -> Any:
        return None if value is None and default is None else check(value, field.name)

    return attrs.field(default=default, converter=attrs.Converter(convert_value, takes_field=True))


def _raise_unless(is_valid: bool, name: str, expected: str, value: object) -> None:
    if not is_valid:
        quoted_name = name if name.startswith("`") else f"'{name}'"
        raise InputError(f"{quoted_name} must be {expected}, got {value!r}.")


def check_number(value: Any, name: str) -> float:
    is_real = isinstance(value, numbers.Real) and not isinstance(value, bool)
    _raise_unless(is_real and abs(value) < 1e300, name, "a number", value)
    return float(value)


def _make_range_validator(predicate: Callable[[float], bool], expected: str) -> Validator[float]:
    def check_range(value: Any, name: str) -> float:
        _raise_unless(predicate(check_number(value, name)), name, expected, value)
        return float(value)

    return check_range


check_positive = _make_range_validator(lambda x: x > 0, "above 0")
check_non_negative = _make_range_validator(lambda x: x >= 0, "0 or more")
check_positive_fraction = _make_range_validator(lambda x: 0 < x <= 1, "above 0 and at most 1")
check_open_fraction = _make_range_validator(lambda x: 0 < x < 1, "between 0 and 1, such as 0.1")
check_fraction = _make_range_validator(lambda x: 0 <= x <= 1, "from 0 to 1")
check_ratio = _make_range_validator(lambda x: 0 < x <= 1e6, "above 0 and at most 1e6")
"""Above 1e6, rounding error dominates the smaller of the two variances."""


def check_count(value: Any, name: str) -> int:
    is_integer = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    _raise_unless(is_integer and value >= 1, name, "an integer >= 1", value)
    return int(value)


def check_text(value: Any, name: str) -> str:
    _raise_unless(isinstance(value, str), name, "text in quotes", value)
    return str(value).strip()


def make_choice_validator(*choices: str) -> Validator:
    def check_choice(value: Any, name: str) -> str:
        choice = check_text(value, name).casefold()
        _raise_unless(choice in choices, name, " or ".join(map(repr, choices)), value)
        return choice

    return check_choice


def check_path(value: Any, name: str) -> Path:
    _raise_unless(isinstance(value, str | PathLike), name, "a file's name in quotes", value)
    return Path(value)


def make_list_validator(check: Validator) -> Validator:
    def check_list(values: Any, name: str) -> tuple[Any, ...]:
        is_list = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
        _raise_unless(is_list, name, "a list in [brackets]", values)
        return tuple(check(value, f"{name}[{number}]") for number, value in enumerate(values, 1))

    return check_list


def make_table_validator(check: Validator) -> Validator:
    def check_table(values: Any, name: str) -> dict[str, Any]:
        _raise_unless(isinstance(values, Mapping), name, "a table such as { NAME = 1 }", values)
        return {check_text(k, name): check(value, f"{name}.{k}") for k, value in values.items()}

    return check_table
