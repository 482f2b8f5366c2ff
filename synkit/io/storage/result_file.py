"""Writing ``result.json``, and reading it back with the CSV files that it lists."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import cattrs
import numpy as np
import orjson
import pandas as pd
from cattrs.v import format_exception
from numpy.typing import NDArray

from synkit.io.storage.csv_file import escape_formula, unescape_formula
from synkit.io.storage.migration import migrate_format_1, migrate_format_2
from synkit.io.storage.schema import (
    CONVERTER,
    FORMAT_VERSION,
    SavedAnalysis,
    TableLayout,
    encode_json,
)
from synkit.io.storage.table_schema import (
    RESTORE_HINT,
    check_table_layouts,
    check_table_values,
    make_edit_error,
)
from synkit.models.block import Block
from synkit.runtime.arrays import Columns
from synkit.runtime.errors import InputError

RESULT_FILE_NAME = "result.json"

_COLUMN_TYPE_BY_DTYPE_KIND = {"f": "number", "i": "count", "b": "flag"}
_DTYPE_BY_COLUMN_TYPE = {"number": "float64", "count": "float64", "flag": "bool", "text": "str"}


def write_result(
    content: Mapping[str, Any],
    tables: Mapping[str, pd.DataFrame],
    blocks: Iterable[Block],
    path: Path,
) -> None:
    """Write a `SavedAnalysis`, with one entry or block on each line.

    :param content: The entries ``version``, ``settings``, ``statement``, ``method`` and
        ``import_record``.
    :param tables: The tables by name. Only their layouts are written here.
    """
    layouts = {name: describe_layout(table) for name, table in tables.items()}
    entries = {"format_version": FORMAT_VERSION, **content, "tables": layouts}
    with path.open("wb") as file:
        file.write(b"{\n")
        for key, value in entries.items():
            file.write(b"%s: %s,\n" % (encode_json(key), encode_json(value)))
        file.write(b'"blocks": [')
        for index, block in enumerate(blocks):
            file.write((b",\n" if index else b"\n") + encode_json(block))
        file.write(b"\n]\n}\n")


def describe_layout(table: pd.DataFrame) -> dict[str, Any]:
    column_types = {
        name: _COLUMN_TYPE_BY_DTYPE_KIND.get(dtype.kind, "text")
        for name, dtype in table.dtypes.items()
    }
    return {"rows": len(table), "columns": column_types}


def read_result(path: Path) -> tuple[SavedAnalysis, dict[str, Columns]]:
    """Read and validate the ``result.json`` at `path`, and the tables in its directory."""
    analysis = _read_document(path)
    check_table_layouts(analysis, path)
    tables = {
        name: read_saved_table(path.with_name(f"{name}.csv"), layout)
        for name, layout in analysis["tables"].items()
    }
    check_table_values(analysis, tables, path)
    return analysis, tables


def _read_document(path: Path) -> SavedAnalysis:
    if not path.is_file():
        raise InputError(f"{path} does not exist. Give a directory that `synkit analyze` wrote.")
    try:
        document = orjson.loads(path.read_bytes())
        if document["format_version"] == 1:
            document = migrate_format_1(document)
        if document["format_version"] == 2:
            document = migrate_format_2(document)
        if document["format_version"] == FORMAT_VERSION:
            return CONVERTER.structure(document, SavedAnalysis)
    except (cattrs.BaseValidationError, ValueError, KeyError, TypeError) as error:
        cause = cattrs.transform_error(error, format_exception=_describe_error)[0]
        raise InputError(
            f"{path} is not a saved analysis: {cause.removesuffix(' @ $')}. {RESTORE_HINT}"
        ) from None
    raise InputError(
        f"{path} has format_version {document['format_version']!r}, and this synkit reads up to "
        f"{FORMAT_VERSION}. Upgrade synkit, or run the analysis again."
    )


def _describe_error(error: BaseException, expected_type: type | None) -> str:
    if isinstance(error, KeyError):
        return f"it lacks the key {error}"
    if isinstance(error, ValueError | TypeError):
        return str(error)
    return format_exception(error, expected_type)


def read_saved_table(path: Path, layout: TableLayout) -> Columns:
    """Read counts as floats, so that an empty cell is NaN. An empty text cell is ``""``."""
    type_by_header = {escape_formula(name): kind for name, kind in layout["columns"].items()}
    try:
        table = pd.read_csv(
            path,
            usecols=list(type_by_header),
            dtype={header: _DTYPE_BY_COLUMN_TYPE[kind] for header, kind in type_by_header.items()},
            keep_default_na=False,
            na_values={header: [""] for header, kind in type_by_header.items() if kind != "text"},
        )
    except FileNotFoundError:
        message = f"{path} is missing, and {RESULT_FILE_NAME} needs it. {RESTORE_HINT}"
        raise InputError(message) from None
    except ValueError as error:
        raise make_edit_error(path, error) from None
    if len(table) != layout["rows"]:
        raise make_edit_error(path, f"it has {len(table)} rows, not {layout['rows']}")
    columns: Columns = {}
    for name, (header, kind) in zip(layout["columns"], type_by_header.items(), strict=True):
        values = _unescape_column(table[header]) if kind == "text" else table[header].to_numpy()
        if kind != "text" and np.isinf(values).any():
            raise make_edit_error(path, f"'{name}' must hold finite numbers or empty cells")
        if kind == "count" and (values % 1 > 0).any():
            raise make_edit_error(path, f"'{name}' must hold integers")
        columns[name] = values
    return columns


def _unescape_column(column: pd.Series) -> NDArray[Any]:
    codes, cells = column.factorize()
    return np.asarray(np.array([*map(unescape_formula, cells), ""], dtype=object)[codes])
