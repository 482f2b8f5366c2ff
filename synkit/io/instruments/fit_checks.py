"""Checks that a plate's readings belong to its layout, well for well."""

import attrs
import numpy as np
import pandas as pd

from synkit.io.cells.vocabulary import role_of
from synkit.io.columns.recognise import recognise
from synkit.io.instruments.exports import ParsedReadout
from synkit.io.instruments.orientation import MIN_CONCORDANCE, PlateDesign
from synkit.io.instruments.positions import join_labels
from synkit.io.instruments.well_codes import format_well_ranges
from synkit.io.options import Options
from synkit.io.table.model import DataTable
from synkit.models.addresses import MAX_COLUMNS, PLATE_SHAPES
from synkit.runtime.arrays import Bools, Ints
from synkit.runtime.errors import InputError

MAX_EMPTY_FRACTION, MIN_SIGNAL_FRACTION = 0.01, 0.2
"""The limits for an empty well and for one with signal, as fractions of the plate's range."""


def read_design(table: DataTable, options: Options) -> PlateDesign:
    """Read the doses, role and sample of every row of a layout."""
    uses = recognise(table, options)
    doses = np.zeros((len(table), len(uses.doses)))
    drug_codes = np.zeros(doses.shape, dtype=np.int64)
    roles = np.zeros(len(table), dtype=np.int64)
    for slot, (column, unit_column) in enumerate(zip(uses.doses, uses.units, strict=True)):
        amounts, units = column.as_doses()
        doses[:, slot] = np.nan_to_num(amounts.parsed[0])
        # Doses are comparable only for one drug in one unit.
        labels = join_labels(table, [*uses.drugs[slot : slot + 1], *filter(None, [unit_column])])
        drug_codes[:, slot] = labels.codes * len(uses.doses) + slot
        if units:
            unit_codes = np.unique(units, return_inverse=True)[1][column.values]
            drug_codes[:, slot] += unit_codes * len(labels.names) * len(uses.doses)
    is_logarithm = any(column.heading.is_logarithm for column in uses.doses)
    if is_logarithm or options.given.get("dose_scale", "linear") != "linear":
        # Logarithms may run either way, so each level is compared only with itself and with 0.
        doses = np.abs(doses)
        levels, level_indices = np.unique(doses, return_inverse=True)
        drug_codes = drug_codes * len(levels) + level_indices
    for column in uses.role:
        roles = np.maximum(roles, column.roles())
    for column in uses.drugs:
        labels = column.labels()
        name_roles = np.array(list(map(role_of, labels.names)))[labels.codes]
        roles = np.where(doses.any(axis=1), roles, np.maximum(roles, name_roles))
    groups = join_labels(table, [*uses.sample, *uses.conditions, *uses.experiment, *uses.block])
    return PlateDesign(doses, drug_codes, roles, groups.codes.astype(np.int64))


@attrs.frozen(eq=False)
class PlateMatch:
    """One plate of a layout, with the readout that it was paired with."""

    name: str
    """The layout's file and plate, for messages."""

    design: PlateDesign
    wells: Ints
    """The code in the export of each well of `design`."""

    readout: ParsedReadout
    is_unlisted: Bools
    """For each cell of `readout`: whether it has a value and the layout lacks its well."""

    def find_signal_wells(self) -> Ints:
        values = self.readout.values
        bottom, top = np.nanmin(values), np.nanmax(values)
        # The second condition excludes a plate that is uniform to within noise.
        threshold = max(bottom + MIN_SIGNAL_FRACTION * (top - bottom), 2 * bottom)
        return self.readout.wells[values > threshold]

    def find_unlisted_signal_wells(self) -> Ints:
        return np.intersect1d(self.readout.wells[self.is_unlisted], self.find_signal_wells())

    def reject_other_format(self) -> None:
        """Raise if the layout and the export are for plates of different sizes."""
        layout_size, export_size = _get_plate_size(self.wells), _get_plate_size(self.readout.wells)
        if export_size > layout_size:
            unlisted = self.find_unlisted_signal_wells()
            if _get_plate_size(unlisted) <= layout_size or len(unlisted) < len(self.wells) / 10:
                return
        if export_size != layout_size:
            raise InputError(
                f"{self.name} fits a plate of {layout_size} wells, but {self.readout.source} has "
                f"readings of a plate of {export_size}. Check `readings`. If the layout's "
                'addresses are right as they are, give `orientation="upright"`.'
            )

    def reject_empty_controls(self) -> None:
        """Raise if the wells with signal are not those of the layout, as on another plate."""
        if self.is_unlisted.sum() < 6 or self.design.is_control.all():
            return
        wells, values = self.readout.wells, self.readout.values
        background, top = np.quantile(values[self.is_unlisted], 0.25), np.nanmax(values)
        is_empty = values < background + MAX_EMPTY_FRACTION * (top - background)
        controls = self.wells[self.design.is_control]
        empty, unlisted = (
            np.intersect1d(controls, wells[is_empty]),
            self.find_unlisted_signal_wells(),
        )
        if len(empty) < max(2, len(controls) / 4) or len(unlisted) < 3 or background > top / 5:
            return
        # Failed controls, or those of an increasing signal, leave the other wells in dose order.
        readings = np.asarray(pd.Series(values, wells).reindex(self.wells), dtype=np.float64)
        if abs(self.design.compute_concordance(readings)) < MIN_CONCORDANCE / 2:
            raise InputError(
                f"{self.name} does not fit {self.readout.source}: the controls "
                f"{format_well_ranges(empty)} read like empty wells, and the unlisted wells "
                f"{format_well_ranges(unlisted)} hold signal. Check that `readings` is this "
                'plate\'s export. If it is, give `orientation="upright"`.'
            )

    def reject_unlisted_controls(self) -> None:
        """Raise if wells that the layout lacks could be the controls that it also lacks."""
        if self.is_unlisted.any() and len(unlisted := self.find_unlisted_signal_wells()) > 1:
            raise InputError(
                f"{self.name} has no untreated wells, and {self.readout.source} has signal in "
                f"wells that it does not list: {format_well_ranges(unlisted)}. Name those that "
                'are controls with `controls`, as in A12-H12, or give `controls="none"`.'
            )


def _get_plate_size(wells: Ints) -> int:
    """Return the size of the smallest plate, from 96 wells up, that has all of `wells`."""
    last_row, last_column = (part.max(initial=0) for part in np.divmod(wells, MAX_COLUMNS))
    sizes = (
        rows * columns
        for rows, columns in PLATE_SHAPES
        if last_row < rows and last_column < columns
    )
    return max(96, next(sizes, 3456))
