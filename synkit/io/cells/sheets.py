"""A text file, a workbook or a DataFrame as rows of cells, before anything is made of them."""

import csv
import gzip
import itertools
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import attrs
import charset_normalizer
import pandas as pd

from synkit.io.cells.numbers import is_number
from synkit.io.cells.workbook import read_workbook
from synkit.runtime.errors import InputError

type Source = str | Path | pd.DataFrame
type Row = Sequence[object]

FRAME = "the table"
"""What messages call a DataFrame."""

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
MAX_TEXT_BYTES = 2_000_000_000
MAX_WORKBOOK_BYTES = 100_000_000


@attrs.frozen
class CellSheet:
    source: str
    """What messages call it: the file, and the sheet if there are several."""

    rows: Callable[[], Iterator[Row]]
    """Reads the rows afresh. An empty cell is the empty string."""

    name: str = ""
    separator: str = ""
    """Set for a text file."""

    text: str = ""
    """The whole of a text file."""

    hidden_names: tuple[str, ...] = ()
    """The hidden sheets of its workbook, which are not read."""


def is_filled(cell: object) -> bool:
    return not isinstance(cell, str) or bool(cell.strip())


def any_filled(row: Row) -> bool:
    return any(map(is_filled, row))


def open_sheets(source: Source) -> list[CellSheet]:
    """The sheets of a file that have anything in them."""
    if isinstance(source, pd.DataFrame):
        cells = source.astype(object).where(source.notna(), "").to_numpy().tolist()
        names = ["" if str(name).startswith("Unnamed: ") else name for name in source.columns]
        rows = cells if isinstance(source.columns, pd.RangeIndex) else [names, *cells]
        return [CellSheet(FRAME, rows.__iter__)]
    if not isinstance(source, str | Path):
        raise InputError(f"Expected a path or a DataFrame, not {type(source).__name__}.")
    path = Path(source)
    try:
        is_workbook = _is_workbook(path)
        limit = MAX_WORKBOOK_BYTES if is_workbook else MAX_TEXT_BYTES
        if path.stat().st_size > limit:
            raise _too_large(path, limit)
        return _workbook(path) if is_workbook else [_text(path)]
    except gzip.BadGzipFile, EOFError, zlib.error:
        raise InputError(f"{path} is not a whole gzip file. Copy it again.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None


def _workbook(path: Path) -> list[CellSheet]:
    rows_by_sheet, hidden_names = read_workbook(path)
    return [
        CellSheet(
            f"{path}, sheet {name!r}" if len(rows_by_sheet) > 1 else str(path),
            rows.__iter__,
            name,
            hidden_names=tuple(hidden_names),
        )
        for name, rows in rows_by_sheet.items()
    ]


def _is_workbook(path: Path) -> bool:
    """Instruments such as SoftMax Pro name text files .xls, so that suffix needs a signature."""
    if path.suffix.lower() != ".xls":
        return path.suffix.lower() in WORKBOOKS
    with path.open("rb") as file:
        return file.read(4) in (b"\xd0\xcf\x11\xe0", b"PK\x03\x04")


def _text(path: Path) -> CellSheet:
    def split(separator: str) -> list[list[str]]:
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        return [row for row in rows if len(row) > 1]

    def freed(separator: str) -> int:
        return sum(is_number(cell) for row in split(separator) for cell in row)

    def splits_most(separator: str) -> bool:
        return 2 * len(split(separator)) > len(lines)

    def rows() -> Iterator[Row]:
        try:
            yield from csv.reader(_lines(text), delimiter=separator, skipinitialspace=True)
        except csv.Error as error:
            raise InputError(
                f"{path} is not a table ({error}). Look for an unclosed quote."
            ) from None

    text = _decoded(path)
    lines = [line[:4000] for line in itertools.islice(filter(str.strip, _lines(text)), 400)]
    if not lines:
        raise InputError(f"{path} is empty. Check that it is the right file.")
    # The right separator is the one that sets the most numbers free.
    marks = [mark for mark in "\t;|," if any(mark in line for line in lines)] or [","]
    separator = marks[0] if len(marks) == 1 else max(marks, key=freed)
    if not splits_most(separator) and splits_most(" ") and freed(" ") > freed(separator):
        separator = " "
    return CellSheet(str(path), rows, separator=separator, text=text)


def _decoded(path: Path) -> str:
    if path.suffix.lower() == ".gz":
        with gzip.open(path) as file:
            content = file.read(MAX_TEXT_BYTES + 1)
    else:
        content = path.read_bytes()
    if len(content) > MAX_TEXT_BYTES:
        raise _too_large(path, MAX_TEXT_BYTES)
    # A table is not prose, so the sample that is scored as prose is cut to one character. With
    # the default sample, "17β-estradiol" in UTF-8 is decoded as Windows-1252's "17Î²-estradiol".
    text = charset_normalizer.from_bytes(
        content, steps=1, chunk_size=1, threshold=10, cp_isolation=ENCODINGS
    ).best()
    if text is None:
        raise InputError(f'{path} is not text. Save it as "CSV UTF-8" or as .xlsx.')
    return str(text)


def _lines(text: str) -> Iterator[str]:
    """Lazily, since most of a long file is left to pandas."""
    return (line[0] for line in re.finditer(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text))


def _too_large(path: Path, limit: int) -> InputError:
    return InputError(f"{path} is larger than {limit // 10**6:,} MB. Split it by sample.")
