"""Wells read when the drugs were added, from which growth rates are measured."""

import re

import attrs
import numpy as np

from synkit.io.cells.text import fold
from synkit.io.cells.vocabulary import ResponseName, Role
from synkit.io.columns.recognise import ColumnUses, of_kind
from synkit.io.table.codes import combine, means
from synkit.io.table.model import DataTable
from synkit.io.wells.evidence import ScaleEvidence
from synkit.io.wells.read import Wells, join_context_labels
from synkit.runtime.arrays import Floats
from synkit.runtime.errors import InputError

DRUGS_ACTED = 0.5
"""The correlation with dose beyond which a time of 0 must be a delay or a label, not a start."""

_ZERO = re.compile(r"(?:t|d|day|time)? ?0+(?:[.,]0*)? ?(?:h|hrs?|hours?|d|days?|min)?")


def mark_time_zero(columns: ColumnUses, wells: Wells, *, is_required: bool) -> Wells:
    """Give the role START to the wells whose time is 0, if others were read later.

    Unless such wells `is_required`, readings that already follow the doses are not a start.
    """
    for column in of_kind(columns.conditions + columns.ignored, "time"):
        codes, texts = column.texts()
        is_zero = np.array([bool(_ZERO.fullmatch(fold(text))) for text in texts])
        at_start = is_zero[codes][wells.row_indices] & (wells.roles <= Role.CONTROL)
        treated = wells.read_as(Role.TREATED)
        if not at_start.any() or not (treated & ~at_start).any():
            continue
        if (treated & at_start).any() and not is_required:
            correlation = ScaleEvidence(wells.take(at_start), ResponseName()).trend()[0]
            if abs(correlation) > DRUGS_ACTED:
                continue
        wells = attrs.evolve(wells, roles=np.where(at_start, Role.START, wells.roles))
    return wells


def starting_levels(table: DataTable, columns: ColumnUses, wells: Wells) -> Floats:
    """For each well, the mean signal of its culture at time 0, or NaN.

    The time-0 wells share its sample, conditions and experiment, unless they name none. Among
    those, the wells of its own plate and block come first.
    """
    at_start = wells.read_as(Role.START)
    if columns.start and not at_start.any():
        return table.numbers(columns.start[0])[wells.row_indices]
    if not at_start.any():
        raise InputError(
            f'{table.source} has no readings at time 0, which `scale="gr"` needs. Add rows whose '
            "time is 0 or whose role is T0, or a column 'T0'."
        )
    untimed = [column for column in columns.conditions if column.heading.kind != "time"]
    culture = [wells.sample.codes] if wells.sample.codes[at_start].any() else []
    # They may stand on a sheet, or under a date, of their own.
    condition = join_context_labels(attrs.evolve(columns, conditions=untimed), len(table))[0]
    for codes in (condition.codes[wells.row_indices], wells.experiment.codes):
        if np.isin(codes[at_start], codes[wells.roles == Role.TREATED]).any():
            culture.append(codes)
    levels = np.full(len(at_start), np.nan)
    for finer in (
        [wells.plate.codes, wells.block.codes],
        [wells.plate.codes],
        [wells.block.codes],
        [],
    ):
        codes, example = combine([np.zeros(len(levels), dtype=np.int8), *culture, *finer])
        found = means(codes[at_start], wells.response[at_start], len(example))[codes]
        levels = np.where(np.isnan(levels), found, levels)
    return levels
