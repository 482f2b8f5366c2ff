"""Finding plate-shaped grids among other text."""

import functools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import attrs

from synkit.io.cells.numbers import is_number
from synkit.io.cells.sheets import Row, any_filled, is_filled
from synkit.io.instruments.headers import (
    Header,
    find_header_rows,
    get_left_text,
    get_row_label,
    parse_row_label,
)
from synkit.io.instruments.rows import (
    get_cells,
    get_first_text,
    get_text,
    list_texts,
    make_row_error,
)
from synkit.models.addresses import ROW_NAMES, parse_row_labels
from synkit.plugin.reader import PlateReadout
from synkit.runtime.errors import warn

_SUMMARY = re.compile(r"(?i)\W*(?:mean|average|avg|median|s\.?d|st\.?dev|std|sem?|cv|sum|total)\b")
_PAGE_TITLE = re.compile(r"(?i)\W*(?:page|continued|cont)\b.*")


@attrs.define(eq=False)
class Grid:
    """One cell for each well. Several lines to a plate's row make several grids."""

    header_index: int
    preamble: range = range(0)
    """The indices of the rows between the previous grid and this one."""

    title: str = ""
    """Its corner cell, or else the nearest line of text above it."""

    side_label: str = ""
    """The text to the right of its lines."""

    wells: list[str] = attrs.field(factory=list)
    cells: list[object] = attrs.field(factory=list)
    row_numbers: list[int] = attrs.field(factory=list)

    def add_row(self, label: str, row_index: int, row: Row, header: Header) -> None:
        self.wells += _format_addresses(label, header.numbers)
        self.cells += get_cells(row, header.indices)
        self.row_numbers += [row_index + 1] * len(header.indices)

    def extend(self, other: Grid) -> None:
        self.wells += other.wells
        self.cells += other.cells
        self.row_numbers += other.row_numbers

    def has_readings(self) -> bool:
        """Whether it holds numbers and at most a few flags, rather than sample names."""
        filled = [cell for cell in self.cells if is_filled(cell)]
        words = {cell for cell in filled[:: 1 + len(filled) // 50] if not is_number(cell)}
        return any(map(is_number, filled)) and len(words) <= 3 + min(len(filled), 50) / 4

    def to_readout(
        self, name: str, plate: str = "", aliases: tuple[str, ...] = (), *, calculated: bool = False
    ) -> PlateReadout:
        return PlateReadout(
            wells=self.wells,
            cells=self.cells,
            rows=self.row_numbers,
            name=name,
            plate=plate,
            aliases=aliases,
            calculated=calculated,
        )


class _Line(NamedTuple):
    label: str
    """Empty if the line continues the plate's row above."""

    row_index: int


@functools.lru_cache(maxsize=512)
def _format_addresses(label: str, numbers: tuple[int, ...]) -> list[str]:
    return [f"{label}{number}" for number in numbers]


def make_unlabelled_grid(rows: Sequence[Row], row_indices: Sequence[int], header: Header) -> Grid:
    """Make a grid whose first row is A."""
    grid = Grid(row_indices[0])
    for label, index in zip(ROW_NAMES, row_indices, strict=False):
        grid.add_row(label, index, rows[index], header)
    return grid


def find_grids(source: str, rows: Sequence[Row], span: range | None = None) -> list[Grid]:
    """Return every grid in the rows `span`, in order. A line of text does not end a grid."""
    span = range(len(rows)) if span is None else span
    header_rows = find_header_rows(rows, span)
    grids: list[Grid] = []
    end = span.start
    for (top, headers), stop in zip(
        header_rows.items(), [*header_rows, span.stop][1:], strict=True
    ):
        start, left = end, 0
        for header in headers:
            # Grids that are side by side may share the first one's row labels.
            has_labels = any(get_row_label(row, header, left) for row in rows[top + 1 : top + 4])
            label_region = (header, left) if has_labels else (headers[0], 0)
            columns = slice(left, header.stop if len(headers) > 1 else None)
            preamble = range(start, top)
            for lines in _split_bodies(source, rows, range(top + 1, stop), header, label_region):
                if preamble.start > top:
                    preamble = range(preamble.start, lines[0].row_index)
                corner = get_left_text(rows[top], header, left) if preamble.stop == top else ""
                template = Grid(top, preamble, _choose_title(corner, rows, preamble, columns))
                _append_grids(grids, _split_layers(source, rows, lines, template, header))
                preamble = range(lines[-1].row_index + 1, stop)
                end = max(end, preamble.start)
            left = header.stop
    if grids:
        _reject_headerless_grid(source, rows, span, grids)
    return grids


def _reject_headerless_grid(
    source: str, rows: Sequence[Row], span: range, grids: list[Grid]
) -> None:
    """Raise if rows A and B of readings belong to none of `grids`."""
    used_indices = {number - 1 for grid in grids for number in set(grid.row_numbers)}
    for index in span[:-1]:
        row = rows[index]
        if (
            index not in used_indices
            and (get_first_text(row), get_first_text(rows[index + 1])) == ("A", "B")
            and sum(map(is_number, row)) > max(2, len(list_texts(row)) - 3)
        ):
            message = "this grid has no 1, 2, 3... along its top. Give each column its number."
            raise make_row_error(source, index, message)


def _split_bodies(
    source: str, rows: Sequence[Row], span: range, header: Header, label_region: tuple[Header, int]
) -> Iterator[list[_Line]]:
    """Yield the lines of each grid under one header. A label repeated after a break starts one."""
    lines: list[_Line] = []
    labels: set[str] = set()
    invalid_indices: list[int] = []
    is_after_break = False
    for index in span:
        row = rows[index]
        text = get_left_text(row, *label_region)
        label = parse_row_label(text)
        if label and is_after_break and lines and not _is_plate_row(row, header, label, lines):
            label = ""
        if label:
            if label in labels and is_after_break:
                yield _merge_repeated_labels(source, lines)
                lines, labels, invalid_indices = [], set(), []
            elif invalid_indices:
                invalid_text = get_left_text(rows[invalid_indices[0]], *label_region)
                message = f"{invalid_text!r} is not a row of a plate. Give the row its letter."
                raise make_row_error(source, invalid_indices[0], message)
            lines.append(_Line(label, index))
            labels.add(label)
            is_after_break = False
        elif not any_filled(row):
            is_after_break = True
        elif lines and not text and (not is_after_break or _is_mostly_numeric(row, header)):
            if not is_after_break or get_text(row, header.stop):
                lines.append(_Line("", index))
        elif not is_after_break and _is_mostly_numeric(row, header) and not _SUMMARY.match(text):
            invalid_indices.append(index)
        else:
            is_after_break = True
    if lines:
        for index in invalid_indices[:1]:
            _warn_unlabelled(source, index)
        yield _merge_repeated_labels(source, lines)


def _merge_repeated_labels(source: str, lines: list[_Line]) -> list[_Line]:
    """Turn repeats of a label into continuation lines, if all repeat alike, as merged cells do."""
    counts = Counter(line.label for line in lines if line.label)
    is_uniform = len(counts) > 1 and len(set(counts.values())) == 1
    merged, labels = [], [""]
    for label, index in lines:
        if label and counts[label] > 1 and label in labels:
            if not is_uniform or label != labels[-1]:
                message = f"row {label} appears twice in one grid. Correct it."
                raise make_row_error(source, index, message)
            merged.append(_Line("", index))
        else:
            merged.append(_Line(label, index))
            labels.append(label)
    return merged


def _warn_unlabelled(source: str, row_index: int) -> None:
    warn(f"{source}, row {row_index + 1}: this line has no row letter, so it was left out.")


def _is_mostly_numeric(row: Row, header: Header) -> bool:
    return 2 * sum(map(is_number, row[header.indices[0] : header.stop])) > len(header.indices)


def _is_plate_row(row: Row, header: Header, label: str, lines: list[_Line]) -> bool:
    """Whether a `label` after a break names a plate's row, and not a statistic such as N or Z."""
    last_label = next(line.label for line in reversed(lines) if line.label)
    indices = parse_row_labels([last_label, label])
    return (
        indices.get(label, -2) == indices.get(last_label, -2) + 1
        or label == lines[0].label
        or (_is_mostly_numeric(row, header) and label not in ("N", "n", "Z"))
    )


def _choose_title(corner: str, rows: Sequence[Row], preamble: range, columns: slice) -> str:
    if corner and not re.fullmatch(r"(?i)<>|rows?|wells?|row\W+col\w*|\W+|\d\d?", corner):
        return corner
    lines = (list_texts(rows[index][columns]) for index in reversed(preamble))
    return " ".join(next(filter(None, lines), []))


def _split_layers(
    source: str, rows: Sequence[Row], lines: list[_Line], template: Grid, header: Header
) -> list[Grid]:
    """Return a grid, like the empty `template`, for each line that a plate's row has."""
    layers: dict[tuple[str, int], Grid] = {}
    header_row = rows[template.header_index]
    is_rightmost = not any_filled(header_row[header.stop :])
    labelled_indices = [index for index, line in enumerate(lines) if line.label]
    is_layered = labelled_indices[-1] >= len(labelled_indices) or len(labelled_indices) == 1
    side_counts: dict[str, int] = {}
    for line in lines:
        row = rows[line.row_index]
        if line.label:
            label, side_counts = line.label, {}
        elif not is_layered:
            _warn_unlabelled(source, line.row_index)
            break
        # One more number is allowed, since some readers write the wavelength after each row.
        if len(row) > len(header_row) and sum(map(is_number, row[header.stop :])) > 1:
            message = "there are more readings than columns. Use decimal points."
            raise make_row_error(source, line.row_index, message)
        side_label = get_text(row, header.stop) if is_rightmost else ""
        side_counts[side_label] = side_counts.get(side_label, 0) + 1
        layer_key = side_label, side_counts[side_label]
        if layer_key not in layers:
            layers[layer_key] = Grid(
                template.header_index, template.preamble, template.title, side_label
            )
        layers[layer_key].add_row(label, line.row_index, row, header)
    grids = list(layers.values())
    if not is_layered and len(grids) > 1:  # the side labels are comments or row means
        for grid in grids:
            template.extend(grid)
        return [template]
    for grid in grids[1:]:
        if not grid.side_label and len(grid.wells) != len(grids[0].wells) and grid.has_readings():
            message = "this line has readings but no row letter. Give it one, or delete it."
            raise make_row_error(source, grid.row_numbers[0] - 1, message)
    return grids


def _append_grids(grids: list[Grid], layers: list[Grid]) -> None:
    """Append `layers` to `grids`, or merge them with the last ones across a page break."""
    pairs = list(zip(grids[-len(layers) :], layers, strict=False))
    if len(pairs) == len(layers) and all(
        (not layer.title or _PAGE_TITLE.fullmatch(layer.title))
        and layer.side_label == previous.side_label
        and set(previous.wells).isdisjoint(layer.wells)
        for previous, layer in pairs
    ):
        for previous, layer in pairs:
            previous.extend(layer)
    else:
        grids += layers
