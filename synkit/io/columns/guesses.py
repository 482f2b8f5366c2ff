"""Telling doses from readings and bookkeeping by their values, where names do not."""

from collections.abc import Sequence

import numpy as np

from synkit.io.cells.vocabulary import Role
from synkit.io.table.model import Column, DataTable
from synkit.models.doses import is_combination, merge_dose_levels
from synkit.runtime.arrays import Floats
from synkit.runtime.errors import InputError
from synkit.runtime.wording import format_list

FEW_LEVELS, MOST_LEVELS = 12, 25  # the doses of a usual series, and of the longest
PLAIN_GAP = 1e5  # no series has such a step, so a dose this far below the next is a token for 0
OFTEN_ZERO, OFTEN_EMPTY = 0.03, 0.1  # the least share of rows from which a drug is absent


def listed(columns: Sequence[Column]) -> str:
    return format_list([repr(column.name) for column in columns], max_count=15)


def is_numeric(column: Column) -> bool:
    """Whether numbers outnumber text, so that the text is a slip."""
    values, bad = column.without_units()[0].parsed
    return bool(np.count_nonzero(values == values) > np.count_nonzero(bad))


def _shape(column: Column) -> str:
    """What a column's numbers look like."""
    values = _amounts(column)
    levels = _levels(values)
    if len(levels) < 2 and not (levels.any() and np.isnan(values).mean() > OFTEN_EMPTY):
        return "constant"
    steps = len(levels) > 1 and levels[0] in (0, 1) and (np.diff(levels) == 1).all()
    if len(levels) == len(values) and (steps or (np.diff(values) == 1).all()):
        return "index"
    if len(levels) > max(FEW_LEVELS, len(values) / 2):
        return "scattered"
    if not (levels == 0).any() and np.isnan(values).mean() > OFTEN_EMPTY:
        return "gaps"
    return "counter" if steps else "levels"


def _amounts(column: Column) -> Floats:
    """The column's numbers, with a token dose as 0."""
    values = column.as_doses()[0].parsed[0]
    lowest = values.min(where=values > 0, initial=np.inf)
    second = values.min(where=values > lowest, initial=np.inf)
    is_token = PLAIN_GAP * lowest <= second < np.inf
    return np.where(values == lowest, 0, values) if is_token else values


def _levels(values: Floats) -> Floats:
    """The distinct numbers. If many are 0, they may be a dispenser's doses, each slightly off."""
    levels = np.unique(values[np.isfinite(values)])
    if len(levels) > FEW_LEVELS and _is_often_zero(values):
        return np.unique(merge_dose_levels(levels[:, None]))
    return levels


def _is_often_zero(values: Floats) -> bool:
    return bool(np.count_nonzero(values == 0) > OFTEN_ZERO * len(values))


def _varying(columns: Sequence[Column]) -> dict[Column, str]:
    shapes = {column: _shape(column) for column in columns if column.name and is_numeric(column)}
    return {column: shape for column, shape in shapes.items() if shape not in ("constant", "index")}


def is_titration(column: Column) -> bool:
    """Whether a column is plainly a drug's."""
    return may_be_doses(column) and _shape(column) == "levels"


def may_be_doses(column: Column) -> bool:
    """Whether a column varies and is often 0, as a drug's is, and a counter's may be."""
    values = _amounts(column)
    if not _is_often_zero(values) or len(_levels(values)) > MOST_LEVELS:
        return False
    return _varying([column]).get(column) in ("levels", "counter")


def guess_response(table: DataTable, unknown: Sequence[Column]) -> Column:
    scattered = [column for column, shape in _varying(unknown).items() if shape == "scattered"]
    if len(scattered) == 1:
        return scattered[0]
    raise InputError(
        f"{table.source}: none of the columns {listed(table.columns)} is clearly the response. "
        "Name it with `response`, or give the plate reader's files with `readings`."
    )


def guess_doses(table: DataTable, unknown: Sequence[Column], *, is_layout: bool) -> list[Column]:
    """The dose columns of a table that has one for each drug: they vary, and are sometimes 0."""
    shapes = _varying(unknown)
    found = [c for c, shape in shapes.items() if shape == "gaps" or (_amounts(c) == 0).any()]
    switches = [column for column in unknown if column.is_switch()]
    if len(found) < 2 and len(found + switches) >= 2:
        return [column for column in unknown if column in found + switches]
    if len(found) < 2 and len(shapes) == 2 and not (found and "scattered" in shapes.values()):
        return list(shapes)
    if len(found) < 2:
        raise InputError(
            f"{table.source}: the doses of two or more drugs are needed, and it is not clear "
            f"which of the columns {listed(table.columns)} hold them. Name them with `doses`."
        )
    # A replicate counted from 0, or a second readout, would pass for one more drug.
    if len(found) > 2 and not is_layout and len({shapes[column] for column in found}) > 1:
        odd = [c for c in found if shapes[c] != "levels" and not c.heading.unit]
        if odd:
            raise unclear_doses(table, odd, found)
    return found


def unclear_doses(table: DataTable, odd: Sequence[Column], among: Sequence[Column]) -> InputError:
    return InputError(
        f"{table.source}: {listed(odd)} may or may not hold a drug's doses. "
        f"Name the dose columns, among {listed(among)}, with `doses`."
    )


def has_dosed_controls(column: Column, doses: Sequence[Column]) -> bool:
    """Return whether "control" in a column labels a whole dose matrix, and so is not a role."""
    amounts = np.nan_to_num(np.column_stack([dose.as_doses()[0].parsed[0] for dose in doses]))
    controls = amounts[column.roles() == Role.CONTROL]
    return len(np.unique(controls[is_combination(controls)], axis=0)) > 3


def holds_experiments(column: Column, doses: Sequence[Column]) -> bool:
    """Whether a column such as "sample" names whole experiments, and not wells or treatments."""
    codes = column.labels().codes
    amounts = np.nan_to_num(np.column_stack([_amounts(dose) for dose in doses]))
    combined = is_combination(amounts)
    if combined.any() and not combined.all():
        return bool(np.isin(codes[combined], codes[~combined]).any())
    example = np.zeros(codes.max() + 1, dtype=np.int64)
    example[codes] = np.arange(len(codes))
    return bool((amounts != amounts[example[codes]]).any())
