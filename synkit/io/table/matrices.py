"""Dose matrices, bare or stacked as SynergyFinder writes them, as a table of wells.

Combenefit's, which have their labels below, are read too. The first drug's doses run down the
first column, and the second's along the top. Every label and title becomes a column.
"""

import itertools
import re
from collections import defaultdict
from collections.abc import Sequence

import attrs
import numpy as np

from synkit.io.cells.numbers import decimal_marks, is_number
from synkit.io.cells.sheets import CellSheet, Row, any_filled, is_filled
from synkit.io.cells.text import cell_text, fold, key
from synkit.io.cells.vocabulary import SUMMARIES, heading, is_dose, split_dose
from synkit.io.table.model import Column, DataTable
from synkit.runtime.arrays import Floats
from synkit.runtime.errors import InputError

LABELLED = "labelled dose matrices"
"""The layout of SynergyFinder's and Combenefit's matrices."""

ROUNDING_TOLERANCE = 0.1
"""A matrix is the mean or SD of others if it is this near to it, in units of their SD."""

_AGENT = re.compile(r"(?i)\(\s*=\s*agent\s?[12]\s*\)")
_FIELDS = ("block", "drug1", "drug2", "unit1", "unit2", "sample", "condition")
_NOTE_KINDS = ("", "time", "experiment", "repeat", "batch", "date", "replicate")
_SLOT_NUMBERS = {"1": "1", "a": "1", "r": "1", "2": "2", "b": "2", "c": "2"}


def is_matrix(head: Sequence[Row]) -> bool:
    """Return whether the first wide row is a corner followed by doses, and not column names."""
    for row, next_row in itertools.pairwise([*filter(any_filled, head), [0, 0]]):
        cells = [cell for cell in row if is_filled(cell)]
        if cells and _AGENT.fullmatch(cell_text(cells[-1])):
            return True
        if len(cells) == 2 and re.fullmatch(r"(?i)drug ?1 ?:", cell_text(cells[0])):
            return True
        doses = [cell for cell in cells if is_dose(cell)]
        if len(cells) < 3 and (len(doses) < 2 or is_filled(row[0])):
            continue
        if len(doses) < max(2, len(cells) - 2):
            return False
        if sum(map(is_number, next_row)) < 2:
            continue  # metadata above the table
        # Drugs may be identified by number, as in "viability, 740, 752".
        has_zero = any(cell_text(split_dose(cell)[0]) == "0" for cell in doses)
        name_indices = [i for i, cell in enumerate(cells) if heading(cell_text(cell)).kind]
        is_wide = has_zero or len(doses) > 2 or len(doses) == len(cells)
        has_no_names = not name_indices or (has_zero and name_indices == [0])
        return is_wide and not is_dose(row[0]) and has_no_names
    return False


@attrs.define
class _Matrix:
    labels: dict[str, str] = attrs.Factory(dict)
    """The values of `_FIELDS`, and the name of the response."""

    notes: dict[str, str] = attrs.Factory(dict)
    """Any other label, such as a time or the title. It holds until a later matrix restates it."""

    axis_titles: dict[str, str] = attrs.Factory(dict)
    """The text beside the doses of drug "1", and above those of drug "2"."""

    top_doses: list[object] = attrs.Factory(list)
    first_column_index: int = 0
    well_count: int = 0
    has_labels_below: bool = False


def read_matrices(sheet: CellSheet) -> DataTable:
    matrices = [_Matrix()]
    wells: list[tuple[object, object, object, int]] = []
    text_rows: list[Row] = []
    follows_gap = True
    for row_number, row in enumerate(sheet.rows(), 1):
        location, matrix = f"{sheet.source}, row {row_number}", matrices[-1]
        filled_indices = [i for i, cell in enumerate(row) if is_filled(cell)]
        is_combenefit = bool(
            filled_indices and _AGENT.fullmatch(cell_text(row[filled_indices[-1]]))
        )
        if is_combenefit:
            filled_indices.pop()
        if not filled_indices:
            follows_gap = True
            continue
        row = row[: filled_indices[-1] + 1]
        first_text = cell_text(row[filled_indices[0]])
        is_title = len(filled_indices) == 1
        if matrix.well_count and not is_title and fold(first_text).rstrip(":") in SUMMARIES:
            raise InputError(
                f"{location}: {first_text!r} marks a summary row, not wells. Delete the row."
            )
        dose_index = next((i for i in filled_indices if is_dose(row[i])), -1)
        if matrix.top_doses and dose_index == matrix.first_column_index - 1:
            readings = row[matrix.first_column_index :]
            if len(readings) > len(matrix.top_doses):
                raise InputError(f"{location}: there are more readings than doses along the top.")
            pairs = itertools.zip_longest(matrix.top_doses, readings, fillvalue="")
            wells += [(row[dose_index], dose, reading, row_number) for dose, reading in pairs]
            matrix.well_count += len(matrix.top_doses)
            if filled_indices[0] < dose_index:
                matrix.axis_titles.setdefault("1", first_text)
            follows_gap = False
            continue
        is_top = sum(is_dose(row[i]) for i in filled_indices) >= 2
        if is_top and matrix.top_doses and not follows_gap:
            raise InputError(
                f"{location}: a row of a dose matrix must start with its dose, and "
                "stand below an empty corner. Correct or delete the row. "
                "A plate reader's lettered grid goes in `readings`, beside a layout."
            )
        texts = [cell_text(row[i]) for i in filled_indices]
        labels = {} if is_top else _parse_labels(texts, matrix)
        if matrix.top_doses and (is_top or (labels and not matrix.has_labels_below)):
            matrices.append(matrix := _Matrix())
        matrix.labels |= labels
        if is_top:
            matrix.has_labels_below = is_combenefit
            _parse_top_row(matrix, row, dose_index, location)
            _parse_text_rows(matrix, text_rows)
            text_rows = []
        elif matrix.top_doses and not matrix.well_count and len(row) == matrix.first_column_index:
            matrix.axis_titles["1"] = texts[-1]  # as pandas writes a pivot table
            matrix.axis_titles["2"] = matrix.axis_titles.pop("corner", "")
        elif not labels and not matrix.has_labels_below:
            text_rows.append(row)
        follows_gap = not is_top
    return _build_table(sheet, matrices, wells)


def _split_label(texts: Sequence[str]) -> tuple[str, str]:
    """Return the name and value of a row such as "Drug1:, ibrutinib"."""
    name, _, rest = texts[0].partition(":")
    return name.strip(), rest.strip() or "".join(texts[1:2])


def _parse_labels(texts: list[str], matrix: _Matrix) -> dict[str, str]:
    name, value = _split_label(texts)
    if matrix.has_labels_below and key(name) == "title":
        return {"block": value}
    parsed = heading(name if value else "")
    if parsed.kind in ("drug", "unit"):
        is_shared = parsed.kind == "unit" and not parsed.slot
        slots = "12" if is_shared else _SLOT_NUMBERS.get(parsed.slot, "")
        return {parsed.kind + slot: value.replace(r"\mu", "µ") for slot in slots}
    field = "sample" if parsed.kind == "specimen" else parsed.kind
    return {field: value} if field in _FIELDS else {}


def _parse_top_row(matrix: _Matrix, row: Row, dose_index: int, location: str) -> None:
    matrix.first_column_index, matrix.top_doses = dose_index, list(row[dose_index:])
    invalid_texts = [cell_text(cell) for cell in matrix.top_doses if not is_dose(cell)]
    if invalid_texts or not dose_index:
        cause = f"{invalid_texts[0]!r} is not a dose" if invalid_texts else "its corner is a number"
        raise InputError(
            f"{location}: the top of a dose matrix is an empty corner and then doses, but {cause}. "
            "Correct the row."
        )
    corner = cell_text(row[dose_index - 1])
    if len(names := re.split(r"\s*\\\s*|\s+/\s+", corner)) == 2:
        matrix.axis_titles |= {"1": names[0], "2": names[1]}
    elif heading(corner).kind == "response":
        matrix.labels["response"] = corner
    else:
        matrix.axis_titles["corner"] = corner


def _parse_text_rows(matrix: _Matrix, rows: list[Row]) -> None:
    """Take notes, the title and the second drug's name from the text above a matrix."""
    for row in rows:
        texts = [cell_text(cell) for cell in row if is_filled(cell)]
        name, value = _split_label(texts)
        is_last_title = row is rows[-1] and len(texts) == 1
        is_indented = not any_filled(row[: matrix.first_column_index])
        if is_last_title and is_indented and "2" not in matrix.axis_titles:
            matrix.axis_titles["2"] = texts[0]
        elif value and (heading(name).kind or ":" in texts[0]):
            matrix.notes |= {name: value} if heading(name).kind in _NOTE_KINDS else {}
        else:
            matrix.notes["title"] = " ".join(texts)
        if is_last_title and not is_indented and heading(texts[0]).kind == "response":
            matrix.labels.setdefault("response", texts[0])


def _name_drugs(matrix: _Matrix) -> None:
    """Take drugs and units from the axes' titles, where no label gives them."""
    if "2" in matrix.axis_titles:
        matrix.axis_titles.setdefault("1", matrix.axis_titles.pop("corner", ""))
    elif corner := matrix.axis_titles.get("corner"):
        matrix.notes.setdefault("title", corner)
    for slot in "12":
        title = heading(matrix.axis_titles.get(slot, ""))
        if title.kind == "response":
            matrix.labels.setdefault("response", matrix.axis_titles[slot])
        is_name = title.stem and title.kind not in ("dose", "response")
        matrix.labels.setdefault(f"drug{slot}", title.stem if is_name else f"drug{slot}")
        matrix.labels.setdefault(f"unit{slot}", title.unit)


def _build_table(
    sheet: CellSheet, matrices: list[_Matrix], wells: list[tuple[object, object, object, int]]
) -> DataTable:
    layout = LABELLED if any("drug1" in m.labels for m in matrices) else "dose matrices"
    notes: dict[str, str] = {}
    for number, matrix in enumerate(matrices, 1):
        if not matrix.well_count:
            raise InputError(f"{sheet.source}: matrix {number} has no readings. Add or remove it.")
        matrix.labels.setdefault("block", str(number))
        _name_drugs(matrix)
        matrix.notes = notes = notes | matrix.notes
    *cells, row_numbers = map(list, zip(*wells, strict=True))
    marks = decimal_marks(cell for column in cells for cell in column[:5000])
    names = ("dose1", "dose2", matrices[0].labels.get("response", "response"))
    well_columns = [
        Column.from_values(name, values, marks) for name, values in zip(names, cells, strict=True)
    ]
    texts_by_name = {field: [m.labels.get(field, "") for m in matrices] for field in _FIELDS}
    for name in notes:
        if len(set(texts := [matrix.notes.get(name, "") for matrix in matrices])) > 1:
            texts_by_name[name] = [text or "unlabelled" for text in texts]
    texts_by_name["exclude"] = _find_derived_matrices(matrices, well_columns)
    matrix_indices = np.repeat(np.arange(len(matrices)), [m.well_count for m in matrices])
    columns = [
        Column.from_values(name, texts).take(matrix_indices)
        for name, texts in texts_by_name.items()
        if any(texts)
    ]
    return DataTable(sheet.source, (*columns, *well_columns), np.array(row_numbers), layout)


def _find_derived_matrices(matrices: list[_Matrix], well_columns: list[Column]) -> list[str]:
    """Return, for each matrix, how it derives from earlier ones of its design, or else ""."""
    boundaries = np.cumsum([matrix.well_count for matrix in matrices])[:-1]
    arrays = (well_columns[0].values, well_columns[1].values, well_columns[2].parsed[0])
    earlier_readings: dict[object, list[Floats]] = defaultdict(list)
    reasons = []
    for matrix, down, across, readings in zip(
        matrices, *(np.split(array, boundaries) for array in arrays), strict=True
    ):
        labels = (matrix.labels.get(field) for field in _FIELDS[1:])
        earlier = earlier_readings[*labels, down.tobytes(), across.tobytes()]
        reasons.append(_describe_derivation(readings, earlier[-8:]))
        if not reasons[-1]:
            earlier.append(readings)
    return reasons


def _describe_derivation(readings: Floats, earlier: list[Floats]) -> str:
    stack = np.array([readings, *earlier])
    stack = stack[:, np.isfinite(stack).all(axis=0)]
    if stack.shape[1] < 9:
        return ""
    for count in range(2, len(earlier) + 1):
        sources = stack[-count:]
        sd = sources.std(axis=0, ddof=1)
        statistics = {"mean": sources.mean(axis=0), "SD": sd, "standard error": sd / count**0.5}
        for name, values in statistics.items():
            if np.abs(stack[0] - values).mean() < ROUNDING_TOLERANCE * np.median(sd):
                return f"the {name} of the {count} matrices above"
    for source in stack[1:]:
        is_rescaled = np.ptp(source) and np.ptp(stack[0]) and not np.allclose(source, stack[0], 0.1)
        if is_rescaled and abs(np.corrcoef(source, stack[0])[0, 1]) > 0.99999:
            return "a rescaled copy of a matrix above"
    return ""
