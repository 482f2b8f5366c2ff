"""A response that the user supplies as a function, and the region over which it is averaged."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from synkit.models.study import MAX_DRUGS
from synkit.runtime.arrays import Floats
from synkit.runtime.errors import InputError
from synkit.sensitivity.integrand import Axis, ContinuousAxis, DiscreteAxis

type ResponseFunction = Callable[[Floats], ArrayLike]
"""A map from shape (points, drugs) to one number per point."""

_MAX_LEVELS = 256


def wrap_response_function(
    function: ResponseFunction, name: str = "The function"
) -> Callable[[Floats], Floats]:
    """Wrap `function` to validate its output. Error messages call it `name`."""

    def compute_response(points: Floats) -> Floats:
        values = np.asarray(function(points), dtype=float)
        if values.shape not in {(len(points),), (len(points), 1)}:
            raise InputError(
                f"{name} must return one number for each row. Given shape {points.shape}, "
                f"it returned shape {values.shape}."
            )
        values = values.ravel()
        if not np.isfinite(values).all():
            row = np.isfinite(values).argmin()
            raise InputError(
                f"{name} returned {values[row]} at {points[row].tolist()}. "
                "It must be finite over the whole region."
            )
        return values

    return compute_response


def build_function_axes(
    drugs: int | Sequence[str] | None, bounds: ArrayLike | None, levels: int | Sequence[int] | None
) -> tuple[tuple[str, ...], tuple[Axis, ...]]:
    """Validate these arguments of `sensitivity_indices`, and return each drug's name and axis."""
    if drugs is None and bounds is not None and np.ndim(bounds) == 2:
        drugs = np.shape(bounds)[0]
    if drugs is None or isinstance(drugs, str | float):
        raise InputError(f"With a function, give `drugs` as a count or names, got {drugs!r}.")
    count = int(drugs) if isinstance(drugs, int | np.integer) else len(drugs)
    if not 1 <= count <= MAX_DRUGS:
        raise InputError(f"`drugs` must number 1 to {MAX_DRUGS}, got {count}.")
    default_names = (f"A{i + 1}" for i in range(count))
    names = tuple(default_names if isinstance(drugs, int | np.integer) else map(str, drugs))
    if len(set(names)) < count:
        raise InputError(f"`drugs` must be distinct names, got {list(names)}.")
    pairs = np.asarray((0, 1) if bounds is None else bounds, dtype=float)
    has_valid_shape = pairs.shape in {(2,), (count, 2)}
    if not (has_valid_shape and np.isfinite(pairs).all() and (np.diff(pairs) > 0).all()):
        raise InputError(f"`bounds` must be 1 or {count} finite pairs low < high, got {bounds!r}.")
    pairs = np.broadcast_to(pairs, (count, 2))
    if levels is None:
        return names, tuple(ContinuousAxis(lower, upper) for lower, upper in pairs)
    sizes = np.asarray(levels)
    if sizes.shape not in {(), (count,)} or not np.isin(sizes, range(2, _MAX_LEVELS + 1)).all():
        raise InputError(
            f"`levels` must be 1 or {count} integers from 2 to {_MAX_LEVELS}, got {levels!r}."
        )
    ranges = zip(pairs, np.broadcast_to(sizes, count), strict=True)
    return names, tuple(DiscreteAxis(np.linspace(low, high, int(n))) for (low, high), n in ranges)
