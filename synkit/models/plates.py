"""Microplate formats, and a study's settings for them."""

from typing import Any

import attrs

from synkit.models.addresses import ROW_NAMES
from synkit.models.validators import (
    check_count,
    check_non_negative,
    check_positive,
    check_text,
    define_field,
)
from synkit.runtime.errors import InputError


def _check_count_or_zero(value: Any, name: str) -> int:
    return check_count(value, name) if check_non_negative(value, name) else 0


@attrs.frozen(kw_only=True)
class PlateSettings:
    """The study file's ``[plates]`` table. None means the default for the plate's size.

    :param well_volume_ul: The final volume of a well, in µL.
    :param edge: Rings of outer wells that stay empty.
    :param controls: Untreated wells on each plate.
    :param positives: Wells on each plate that are reserved for a treatment of full effect.
    :param blanks: Wells on each plate with no cells.
    :param dispenser: An installed dispenser's name, with any options. By default "echo".
    """

    well_volume_ul: float | None = define_field(check_positive, None)
    edge: int | None = define_field(_check_count_or_zero, None)
    controls: int | None = define_field(check_count, None)
    positives: int = define_field(_check_count_or_zero, 0)
    blanks: int = define_field(_check_count_or_zero, 0)
    dispenser: str | None = define_field(check_text, None)


@attrs.frozen(kw_only=True)
class Plate:
    """A plate format with every setting resolved. Wells are numbered from 0, row by row."""

    rows: int
    columns: int
    well_volume_ul: float
    edge: int
    controls: int
    positives: int = 0
    blanks: int = 0

    @classmethod
    def from_size(cls, size: int, settings: PlateSettings | None = None) -> Plate:
        if size not in _FORMATS:
            raise InputError(f"`plate_size` must be 96, 384 or 1536, got {size!r}.")
        overrides = attrs.asdict(settings or PlateSettings(), filter=lambda _, v: v is not None)
        overrides.pop("dispenser", None)
        plate = attrs.evolve(_FORMATS[size], **overrides)
        if plate.capacity < 1:
            raise InputError(
                f"[plates] leaves no room for treated wells on a {size}-well plate: "
                f"edge = {plate.edge} leaves {len(plate.inner_wells)} wells, and controls, "
                f"positives and blanks take {plate.reserved_well_count}. "
                "Lower these, or use larger plates."
            )
        return plate

    @property
    def size(self) -> int:
        return self.rows * self.columns

    @property
    def row_names(self) -> tuple[str, ...]:
        return ROW_NAMES[: self.rows]

    @property
    def well_names(self) -> list[str]:
        return [f"{row}{column + 1}" for row in self.row_names for column in range(self.columns)]

    @property
    def inner_wells(self) -> list[int]:
        return [
            row * self.columns + column
            for row in range(self.edge, self.rows - self.edge)
            for column in range(self.edge, self.columns - self.edge)
        ]

    @property
    def reserved_well_count(self) -> int:
        """The number of control, positive and blank wells on one plate."""
        return self.controls + self.positives + self.blanks

    @property
    def capacity(self) -> int:
        """The number of treated wells that one plate holds."""
        return len(self.inner_wells) - self.reserved_well_count


_FORMATS = {
    96: Plate(rows=8, columns=12, well_volume_ul=100.0, edge=1, controls=6),
    384: Plate(rows=16, columns=24, well_volume_ul=50.0, edge=1, controls=16),
    1536: Plate(rows=32, columns=48, well_volume_ul=5.0, edge=2, controls=32),
}
