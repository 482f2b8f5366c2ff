"""Confidence levels and significance levels."""

from numbers import Real

from synkit.runtime.errors import InputError

MIN_LEVEL, MAX_LEVEL = 0.5, 0.999


def check_level(level: float) -> None:
    if not (isinstance(level, Real) and MIN_LEVEL <= level <= MAX_LEVEL):
        raise InputError(
            f"`level` must be from {MIN_LEVEL} to {MAX_LEVEL}, such as 0.95, got {level!r}."
        )


def compute_alpha(level: float) -> float:
    """Return 1 − level, rounded so that a p-value of exactly 0.05 meets a level of 0.95."""
    return round(1 - level, 12)
