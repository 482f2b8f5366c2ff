"""Checks that a column has one number format, unit and scale. Each yields its questions."""

from collections.abc import Iterator

import numpy as np

from synkit.io.cells.numbers import find_thousands_conflict
from synkit.io.cells.vocabulary import Role
from synkit.io.columns.recognise import ColumnUses
from synkit.io.options import Options
from synkit.io.table.codes import combine
from synkit.io.table.model import Column, DataTable
from synkit.io.wells.evidence import OVERSHOOT
from synkit.io.wells.read import Wells
from synkit.io.wells.readout import Readout
from synkit.runtime.wording import format_list

MIN_PART_WELL_COUNT = 8
MIN_FRACTION_EFFECT = 0.3
MAX_DILUTION_STEP = 10


def check_columns(table: DataTable, columns: ColumnUses, options: Options) -> Iterator[str]:
    for column in columns.doses + columns.response:
        cells = () if column.decimal else column.cells or ()
        if conflict := find_thousands_conflict(cells, column.marks):
            grouped, whole = conflict
            mark, other_mark = ".," if "." in grouped else ",."
            yield (
                f"{table.source}: column {column.name!r} has {grouped} beside {whole}, so "
                f'{mark!r} may mark thousands. Give `decimal="{other_mark}"` if it does, or '
                f'`decimal="{mark}"` if it marks decimals.'
            )
    names = [repr(column.name) for column in columns.doses if column.heading.is_logarithm]
    if names and "dose_scale" not in options:
        yield (
            f"{table.source}: the doses in {format_list(names)} seem to be logarithms. Give "
            '`dose_scale="log10"`, or else neglog10, log2, ln, or linear if they are the doses '
            "themselves. No drug is then an empty cell, or 0 in a column that has none empty."
        )
    for column, unit_column in zip(columns.doses, columns.units, strict=True):
        if not unit_column and not column.heading.unit:
            yield from _check_cell_units(table, column)


def _check_cell_units(table: DataTable, column: Column) -> Iterator[str]:
    """Only the top dose of a series may carry the unit of them all, as in "1, 3, 10 nM"."""
    amounts, units = column.as_doses()
    if not any(units):
        return
    doses = amounts.parsed[0]
    has_unit = np.array(list(map(bool, units)))[column.values]
    bare, labelled = doses[~has_unit & (doses > 0)], doses[has_unit & (doses > 0)]
    if len(bare) and len(labelled) and not 1 < labelled.min() / bare.max() <= MAX_DILUTION_STEP:
        row_index = int((has_unit & (doses > 0)).argmax())
        message = (
            f"{column.cell(row_index)!r} has a unit, and other doses in column {column.name!r} "
            f"have none. Write theirs in the heading, as in '{column.name} (nM)', or in each cell."
        )
        yield str(table.error(row_index, message))


def check_one_scale(source: str, wells: Wells, readout: Readout, options: Options) -> Iterator[str]:
    """Look for fractions among percentages, or the converse, where controls cannot rescale them."""
    scale = readout.scale
    if not scale or scale.provisional or readout.divisible or options.is_user_specified("scale"):
        return
    is_treated = wells.read_as(Role.TREATED)
    keys = [wells.block.codes, wells.plate.codes, *wells.contexts(), *wells.drugs.codes.T]
    parts, part_examples = combine(keys)
    parts, magnitudes = parts[is_treated], np.abs(wells.response[is_treated])
    maxima = np.zeros(len(part_examples))
    np.maximum.at(maxima, parts, magnitudes)
    well_counts = np.bincount(parts, minlength=len(maxima))
    if abs(scale.full_effect) == 100:
        is_other = (maxima > MIN_FRACTION_EFFECT) & (maxima <= OVERSHOOT)
        is_other &= maxima.max() > 10 * OVERSHOOT
    else:
        is_other = 2 * np.bincount(parts, magnitudes > 5, len(maxima)) > well_counts
    if (is_other := is_other & (well_counts >= MIN_PART_WELL_COUNT)).any():
        part = int(is_other.argmax())
        name, other = ("percent", "fractions")
        if abs(scale.full_effect) != 100:
            name, other = ("fraction", "percentages")
        yield (
            f"{source}, row {wells.rows[is_treated][parts == part].min()}: this block's readings "
            f"reach {maxima[part]:.3g}, so they may be {other}, unlike the rest. Put them all on "
            f'one scale, or give `scale="{name}"` if they are on it already.'
        )
