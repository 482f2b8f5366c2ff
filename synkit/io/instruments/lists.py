"""Finding lists of wells among other text: vertical, with a row for each well, or horizontal."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import attrs

from synkit.io.cells.numbers import MISSING, is_number
from synkit.io.cells.sheets import Row, any_filled
from synkit.io.cells.text import fold, key
from synkit.io.cells.vocabulary import heading
from synkit.io.instruments.headers import parse_row_label
from synkit.io.instruments.rows import (
    get_cells,
    get_first_text,
    get_text,
    list_texts,
    make_row_error,
    make_series_error,
)
from synkit.models.addresses import ROW_NAMES
from synkit.plugin.reader import PlateReadout

_ADDRESS = re.compile(r"[A-Za-z]{1,2}[\s:_-]*\d{1,3}")
_WELL = re.compile(r"wells?(?:id|name|positions?|pos|address|location)?|position")
_SERIES = re.compile(r"(?i)(?:kinetic |meas\w* ?|elapsed )?(?:time|zeit|cycle|zykl|wavel|repeat)")
_READOUT = re.compile(r"readout|label|channel|wavelength(?:nm)?|read")
_METADATA = re.compile(
    r"(?:meas\w*|elapsed)?(?:time|zeit|date|temp).*|.*repeat|scan[xy]|flashes.*|group|count"
    r"|concdil|dilution.*|wellid|name|content|type|index|stdev|stddev|cv|kinetics|window|\d\d"
)
"""Numeric columns that are not readings. Two digits are a position within a well, such as 1;2."""

type _ParsedList = tuple[list[PlateReadout], int]
"""A list's readouts, and the index of the row after it."""


@attrs.frozen(eq=False)
class WellList:
    header_index: int
    preamble: range
    """The indices of the rows between the previous list and this one."""

    readouts: list[PlateReadout]


def find_lists(source: str, rows: Sequence[Row]) -> list[WellList]:
    lists: list[WellList] = []
    index = end = 0
    while index < len(rows):
        readouts, stop = _parse_vertical(source, rows, index) or _parse_horizontal(rows, index)
        if readouts:
            lists.append(WellList(index, range(end, index), readouts))
            end = stop
        index = stop
    return lists


def reject_series(source: str, rows: Sequence[Row]) -> None:
    """Raise if `rows` hold a table of times or wavelengths by wells."""
    for index, row in enumerate(rows):
        text = get_first_text(row)
        if _SERIES.match(text) and (
            re.match(r"(?i)cycle nr|(?:cycles|zyklen) / well|zyklus", text)
            or parse_well_header(row)
        ):
            next_rows = rows[index + 1 : index + 5]
            if sum(sum(map(is_number, next_row)) > 1 for next_row in next_rows) > 1:
                raise make_series_error(source, index, _get_series_kind(text))


def _get_series_kind(title: str) -> str:
    return "spectrum" if fold(title).startswith("wavel") else "kinetic read"


def parse_well_header(row: Row) -> dict[int, str]:
    """Map column indices to addresses, if `row` consists mostly of addresses."""
    wells = {index: well for index in range(len(row)) if (well := _parse_address(row, [index]))}
    return wells if len(wells) > 2 and 2 * len(wells) >= len(list_texts(row)) else {}


def _find_address_columns(names: list[str]) -> list[list[int]]:
    """List the candidates: the index of a column of addresses, or of a row and a column."""
    candidates = [
        [index] for index, name in enumerate(names) if name == "<>" or _WELL.fullmatch(key(name))
    ]
    kinds = [heading(name).kind for name in names]
    if "row" in kinds and "column" in kinds:
        candidates.append([kinds.index("row"), kinds.index("column")])
    return candidates


def _parse_address(row: Row, indices: list[int]) -> str:
    if indices[-1] >= len(row):
        return ""
    if len(indices) == 1:
        cell = row[indices[0]]
        return cell.strip() if isinstance(cell, str) and _ADDRESS.fullmatch(cell.strip()) else ""
    label, number = (get_text(row, index) for index in indices)
    if label.isdecimal() and 0 < int(label) <= len(ROW_NAMES):
        label = ROW_NAMES[int(label) - 1]
    return label + number if parse_row_label(label) and number.isdecimal() else ""


def _parse_horizontal(rows: Sequence[Row], top: int) -> _ParsedList:
    wells = parse_well_header(rows[top])
    readouts, stop = [], top + 1
    while wells and stop < len(rows) and any_filled(row := rows[stop]):
        if parse_well_header(row):
            break
        stop += 1
        cells, name = get_cells(row, wells), " ".join(list_texts(row[: min(wells)])[:1])
        if any(map(is_number, cells)) and not _METADATA.fullmatch(key(name)):
            readouts.append(
                PlateReadout(
                    wells=[*wells.values()], cells=cells, rows=[stop] * len(cells), name=name
                )
            )
    return readouts, stop


def _parse_vertical(source: str, rows: Sequence[Row], top: int) -> _ParsedList | None:
    row, next_rows = rows[top], rows[top + 1 : top + 8]
    names, text_count = [get_text(row, index) for index in range(len(row))], len(list_texts(row))
    candidates = [
        indices
        for indices in _find_address_columns(names)
        if any(_parse_address(next_row, indices) for next_row in next_rows)
    ]
    address_indices, start = candidates[0] if candidates else [0], top + 1
    if not candidates:
        if (
            text_count == 2
            and _parse_address(row, [0])
            and (is_number(row[1]) or names[1].isupper())
        ):
            names, start = ["well", "value"], top
        elif text_count < 2 or names[0] or not _parse_address(next(iter(next_rows), ()), [0]):
            return None
    wells = dict(_iter_wells(source, rows, start, names, address_indices))
    if not wells:
        return None
    return list(_iter_readouts(source, rows, top, names, address_indices, wells)), max(wells) + 1


def _iter_wells(
    source: str, rows: Sequence[Row], start: int, names: list[str], address_indices: list[int]
) -> Iterator[tuple[int, str]]:
    """Yield each well's row index and address, up to the next list. Lines of text are skipped."""
    invalid_index, is_after_break, has_wells = None, False, False
    for index in range(start, len(rows)):
        row = rows[index]
        if address := _parse_address(row, address_indices):
            if invalid_index is not None:
                text = "".join(get_text(rows[invalid_index], i) for i in address_indices)
                message = f"{text!r} is not a well. Write it like A1 or A01."
                raise make_row_error(source, invalid_index, message)
            is_after_break, has_wells = False, True
            yield index, address
        elif not (texts := list_texts(row)):
            is_after_break = has_wells
        elif not has_wells:
            if len(texts) > 2 and (title := next(filter(_SERIES.match, texts[:2]), "")):
                raise make_series_error(source, index, _get_series_kind(title))
        elif _find_address_columns(texts):
            return
        elif is_after_break or len(texts) < 2 or not any(map(is_number, row)) or invalid_index:
            is_after_break = True
        elif get_text(row, address_indices[0]) and len(row) >= len(names) - 1:
            invalid_index = index


def _iter_readouts(
    source: str,
    rows: Sequence[Row],
    top: int,
    names: list[str],
    address_indices: list[int],
    wells: dict[int, str],
) -> Iterator[PlateReadout]:
    """Yield a readout for each plate, label and column of values. `wells` is keyed by row index."""
    for index in wells:
        if len(rows[index]) > len(names) and any(map(is_number, rows[index][len(names) :])):
            message = "there are more cells than headings. Use decimal points."
            raise make_row_error(source, index, message)
    sample = [rows[index] for index in list(wells)[:: 1 + len(wells) // 200]]
    others = [index for index in range(len(names)) if index not in address_indices]
    filled = [index for index in others if any(get_text(row, index) for row in sample)]
    plate_indices = [index for index in filled if heading(names[index]).kind == "plate"]
    plate_indices.sort(key=lambda index: "barcode" not in key(names[index]))
    label_indices = [index for index in filled if _READOUT.fullmatch(key(names[index]))]
    candidates = [index for index in filled if index not in plate_indices]
    value_indices = _find_value_columns(names, sample, candidates, label_indices)
    label_indices = [index for index in label_indices if index not in value_indices]
    is_series = any(_SERIES.match(names[index]) for index in others if index not in label_indices)

    def get_column(index: int, row_indices: Sequence[int] | dict[int, str]) -> list[object]:
        return [rows[i][index] if index < len(rows[i]) else "" for i in row_indices]

    key_columns = [get_column(index, wells) for index in plate_indices + label_indices]
    # A plate's identifier may be written on its first rows only.
    if len(plate_indices) == 1:
        last: object = ""
        key_columns[0] = [last := last if cell == "" else cell for cell in key_columns[0]]
    groups: dict[tuple[object, ...], list[int]] = defaultdict(list)
    for entry in zip(wells, *key_columns, strict=True):
        groups[entry[1:]].append(entry[0])
    for group_key, group in groups.items():
        texts = [get_text(group_key, index) for index in range(len(group_key))]
        plate, *aliases = texts[: len(plate_indices)] or [""]
        labels = texts[len(plate_indices) :]
        for index in value_indices:
            members = group
            if len({wells[i] for i in group}) < len(group):
                members = [i for i in group if fold(get_text(rows[i], index)) not in MISSING]
                if is_series and len({wells[i] for i in members}) < len(members):
                    raise make_series_error(source, top)
            needs_column_name = len(value_indices) > 1 or not labels
            yield PlateReadout(
                wells=[wells[i] for i in members],
                cells=get_column(index, members),
                rows=[i + 1 for i in members],
                name=" ".join([*labels, names[index]] if needs_column_name else labels),
                plate=plate or "".join(aliases[:1]),
                aliases=tuple(aliases),
            )


def _find_value_columns(
    names: list[str], sample: list[Row], candidates: list[int], label_indices: list[int]
) -> list[int]:
    """Return the indices of the numeric columns that are neither doses nor metadata."""
    numeric = [i for i in candidates if any(is_number(row[i]) for row in sample if i < len(row))]
    values = [
        index
        for index in numeric
        if heading(names[index]).kind in ("", "response", "perhaps response")
        and not _METADATA.fullmatch(key(names[index]))
        and not heading(names[index]).unit.strip("%").replace("nm", "")
    ]
    means = [index for index in numeric if key(names[index]) in ("mean", "mittelwert")]
    counts = [index for index in numeric if key(names[index]) == "count"]
    return [index for index in values if index not in label_indices] or values or means or counts
