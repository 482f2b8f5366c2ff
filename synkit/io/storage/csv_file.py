"""A CSV writer that escapes formulas, and formats floats twenty times as fast as pandas."""

import codecs
import csv
import io
import itertools
import re
from pathlib import Path

import numpy as np
import orjson
import pandas as pd

CHUNK_ROW_COUNT = 20_000
"""The number of rows that are formatted at once, which bounds memory."""

_FORMULA_START = r"[=@\t\r]|[+-](?![\d.]*(?:[eE][+-]?\d+)?$)"
_UNESCAPED_FORMULA = re.compile(rf"^(?='*(?:{_FORMULA_START}))")
_ESCAPED_FORMULA = re.compile(rf"^'(?='*(?:{_FORMULA_START}))")


def escape_formula(cell: str) -> str:
    """Prefix an apostrophe to text that a spreadsheet would run as a formula."""
    return _UNESCAPED_FORMULA.sub("'", cell)


def unescape_formula(cell: str) -> str:
    """Remove the apostrophe that `escape_formula` adds."""
    return _ESCAPED_FORMULA.sub("", cell)


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write `table` as UTF-8. Finite floats read back exactly, and the others are left empty."""
    dtype_groups = itertools.groupby(table.dtypes.items(), lambda item: item[1] == np.float64)
    column_groups = [(is_float, [name for name, _ in group]) for is_float, group in dtype_groups]
    with path.open("wb") as file:
        # Excel needs a byte-order mark to recognise UTF-8, and some other programs misread one.
        if not _is_ascii(table):
            file.write(codecs.BOM_UTF8)
        file.write(b",".join(map(_encode_cell, table.columns)) + b"\n")
        for start in range(0, len(table), CHUNK_ROW_COUNT):
            chunk = table.iloc[start : start + CHUNK_ROW_COUNT]
            encoded_columns: list[list[bytes]] = []
            for is_float, names in column_groups:
                if is_float:
                    encoded_columns.append(_encode_float_rows(chunk[names]))
                else:
                    encoded_columns += [_encode_column(chunk[name]) for name in names]
            file.write(b"\n".join(map(b",".join, zip(*encoded_columns, strict=True))) + b"\n")


def _is_ascii(table: pd.DataFrame) -> bool:
    texts = [column.unique() for _, column in table.items() if column.dtype.kind == "O"]
    return all(str(text).isascii() for text in itertools.chain(table.columns, *texts))


def _encode_float_rows(table: pd.DataFrame) -> list[bytes]:
    """Encode each row through JSON, whose array of arrays is CSV but for its brackets."""
    text = orjson.dumps(np.ascontiguousarray(table), option=orjson.OPT_SERIALIZE_NUMPY)
    return text[2:-2].replace(b"null", b"").split(b"],[")


def _encode_column(column: pd.Series) -> list[bytes]:
    codes, values = column.factorize()
    return list(np.array([*map(_encode_cell, values), b""], dtype=object)[codes])


def _encode_cell(value: object) -> bytes:
    line = io.StringIO()
    csv.writer(line).writerow([escape_formula(str(value)), ""])
    return line.getvalue().removesuffix(",\r\n").encode()
