"""One drug of a study: its doses, their coordinates, and its stock."""

import re
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

from synkit.models.units import convert_doses
from synkit.models.validators import (
    Validator,
    check_non_negative,
    check_positive,
    check_positive_fraction,
    check_text,
    define_field,
    make_choice_validator,
    make_list_validator,
)
from synkit.runtime.arrays import Floats
from synkit.runtime.errors import InputError, warn

MAX_LEVELS = 101

_STOCK_PATTERN = re.compile(r"((?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)\s*([^\d\s,.].*)")


class _Unstated(float):
    """The default of a key: a number for whatever needs one, but no statement about the drug."""


def _define_optional_one(check: Validator[float]) -> Any:
    """Define a field whose default of 1 remains distinct from a stated 1, in copies too."""

    def check_stated(value: Any, name: str) -> float:
        return value if isinstance(value, _Unstated) else check(value, name)

    return define_field(check_stated, _Unstated(1))


@attrs.frozen
class Drug:
    """A ``[[drug]]`` section. Of q doses, the i-th has the coordinate i / (q − 1)."""

    name: str = define_field(check_text)
    doses: tuple[float, ...] = define_field(make_list_validator(check_non_negative))
    unit: str = define_field(check_text, "")
    targets: tuple[str, ...] = define_field(make_list_validator(check_text), ())
    ic50: float | None = define_field(check_positive, None)
    stock: str | None = define_field(check_text, None)
    slope: float = _define_optional_one(check_positive)
    max_effect: float = _define_optional_one(check_positive_fraction)
    action: str = define_field(make_choice_validator("inhibits", "activates"), "inhibits")

    def __attrs_post_init__(self) -> None:
        if not self.name:
            raise InputError("'name' is empty. Give the drug a name.")
        if not 2 <= len(self.doses) <= MAX_LEVELS:
            raise InputError(f"'doses' must list 2 to {MAX_LEVELS} doses, got {len(self.doses)}.")
        if (np.diff(self.doses) <= 0).any():
            raise InputError(
                f"'doses' must rise strictly, got {list(self.doses)}. List each once, lowest first."
            )
        if (stock := self.stock_dose) is not None and stock < self.doses[-1]:
            raise InputError(
                f"'stock' ({self.stock}) is below the highest dose "
                f"({self.doses[-1]:g} {self.unit}). Check both units."
            )

    @property
    def has_slope(self) -> bool:
        """Whether `slope` was stated. If not, it reads as 1, and priors treat it as unknown."""
        return not isinstance(self.slope, _Unstated)

    @property
    def has_max_effect(self) -> bool:
        """Whether `max_effect` was stated. If not, it reads as 1, as `slope` does."""
        return not isinstance(self.max_effect, _Unstated)

    @property
    def stock_dose(self) -> float | None:
        """The stock's concentration in the unit of the doses."""
        if self.stock is None:
            return None
        match = _STOCK_PATTERN.fullmatch(self.stock)
        if not match:
            raise InputError(
                f"'stock' must be a number and a unit, such as \"10 mM\", got {self.stock!r}."
            )
        stock = convert_doses(np.array([float(match[1])]), match[2], self.unit)
        if stock is None:
            raise InputError(
                f"'stock' ({self.stock}) cannot be converted to the 'unit' of the doses "
                f"({self.unit or 'none is given'}). Give both as molar, or both as mass per volume."
            )
        return float(stock[0])

    @property
    def log_spaced(self) -> bool:
        """Whether the doses are nearer to a dilution series than to equal steps."""
        steps = np.diff(self.doses)
        log_steps = np.diff(np.log([dose for dose in self.doses if dose > 0]))
        step_ratio = steps.max() / steps.min()
        return bool(len(log_steps) and log_steps.max() / log_steps.min() < step_ratio - 1e-9)

    def coordinate(self, doses: ArrayLike) -> Floats:
        """Convert doses to coordinates, with a warning for those outside the listed range.

        Interpolation is linear in the dose or, for a dilution series, in its logarithm down to
        the lowest positive dose. Outside the range, the nearest step is extrapolated.

        :param doses: Doses in the drug's unit.
        """
        doses = np.asarray(doses, dtype=float)
        low, high = self.doses[0], self.doses[-1]
        outside = doses[(doses < low * (1 - 1e-6)) | (doses > high * (1 + 1e-6))]
        if outside.size:
            warn(
                f"{outside.size} dose(s) of {self.name}, such as {outside[0]:g}, lie beyond the "
                f"study's {low:g} to {high:g}. The nearest step of the list is extrapolated."
            )
        knots = self._warp_doses(np.array(self.doses))
        indices = _interpolate_linearly(self._warp_doses(doses), knots, self._level_indices)
        return _snap_to_integers(indices) / (len(self.doses) - 1)

    def dose(self, coordinates: ArrayLike) -> Floats:
        """Convert coordinates to doses, inverting `coordinate`. A listed dose is exact.

        :param coordinates: Numbers from 0, the lowest listed dose, to 1, the highest.
        """
        levels = np.array(self.doses)
        indices = _snap_to_integers(np.asarray(coordinates, dtype=float) * (len(levels) - 1))
        warped = _interpolate_linearly(indices, self._level_indices, self._warp_doses(levels))
        interpolated = np.maximum(self._unwarp_doses(warped), 0)
        floor_indices = np.clip(np.nan_to_num(indices), 0, len(levels) - 1).astype(int)
        return np.where(indices == floor_indices, levels[floor_indices], interpolated)

    @property
    def _level_indices(self) -> Floats:
        return np.arange(len(self.doses), dtype=float)

    @property
    def _min_positive_dose(self) -> float:
        return self.doses[0] or self.doses[1]

    def _warp_doses(self, doses: Floats) -> Floats:
        """Map doses to the scale on which `coordinate` interpolates linearly."""
        ratio = doses / self._min_positive_dose
        return np.minimum(ratio, 1) + np.log(np.maximum(ratio, 1)) if self.log_spaced else ratio

    def _unwarp_doses(self, warped: Floats) -> Floats:
        if self.log_spaced:
            warped = np.minimum(warped, 1) * np.exp(np.maximum(warped - 1, 0))
        return warped * self._min_positive_dose


def _interpolate_linearly(x: Floats, knots: Floats, values: Floats) -> Floats:
    """Interpolate as `np.interp` does, but extrapolate the end segments."""
    segment = np.clip(np.searchsorted(knots, x) - 1, 0, len(knots) - 2)
    slopes = np.diff(values) / np.diff(knots)
    return np.asarray(values[segment] + (x - knots[segment]) * slopes[segment])


def _snap_to_integers(values: Floats) -> Floats:
    return np.where(np.abs(values - np.rint(values)) < 1e-6, np.rint(values), values)
