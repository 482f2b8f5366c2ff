"""``synkit.load``."""

from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from synkit.analysis.screen.ranking import TABLE_NAMES, order_columns
from synkit.api.analysis.result import AnalysisResult
from synkit.api.analysis.settings import PLUGIN_OPTIONS
from synkit.io.spec import parse_spec
from synkit.io.storage.directory import list_modified_files, read_provenance
from synkit.io.storage.result_file import RESULT_FILE_NAME, read_result, read_saved_table
from synkit.io.storage.schema import SavedImport
from synkit.io.storage.table_schema import make_edit_error
from synkit.io.wells.accounting import TABLE_TYPES
from synkit.plugin import Kernel, Marginal, Method, Reference, Weights
from synkit.runtime.errors import warn
from synkit.runtime.wording import format_list


def load(
    folder: str | PathLike[str],
    *,
    method: Method | None = None,
    marginal: Marginal | None = None,
    kernel: Kernel | None = None,
    weights: Weights | None = None,
    reference: Reference | None = None,
) -> AnalysisResult:
    """Load and validate a saved analysis. Nothing is fitted, and no plugin is needed yet.

    For `predict` and `fit`, a plugin that was passed as an object and is not installed must be
    passed again here. A file that was edited gives a warning, or `InputError` if it is invalid.

    :param folder: The directory to which the analysis was saved, or its ``result.json``.
    :param method: The analysis's method.
    :param marginal: Its single-drug curve.
    :param kernel: Its kernel.
    :param weights: Its bootstrap weights.
    :param reference: Its model of no interaction.
    """
    path = Path(folder)
    result_path = path if path.name == RESULT_FILE_NAME else path / RESULT_FILE_NAME
    analysis, tables = read_result(result_path)
    if modified_files := list_modified_files(result_path.parent, AnalysisResult.FILES):
        warn(
            f"{result_path.parent}: {format_list(modified_files)} changed after saving, so this "
            "may not be what synkit computed."
        )
    plugins = zip(PLUGIN_OPTIONS, (method, marginal, kernel, weights, reference), strict=True)
    return AnalysisResult(
        tables={name: order_columns(name, {}) for name in TABLE_NAMES} | tables,
        about_method=analysis["method"],
        blocks=analysis["blocks"],
        options=analysis["settings"],
        plugins={kind: plugin for kind, plugin in plugins if plugin is not None},
        statement=analysis["statement"],
        version=analysis["version"],
        provenance=read_provenance(result_path.parent),
        **_load_import_record(analysis["import_record"], result_path),
    )


def _load_import_record(record: SavedImport | None, result_path: Path) -> dict[str, Any]:
    if record is None:
        return {}
    fields: dict[str, Any] = {"import_spec": parse_spec(record["spec"], str(result_path))}
    for name in ("plate_quality", "excluded_wells"):
        table_path = result_path.with_name(f"{name}.csv")
        table = pd.DataFrame(read_saved_table(table_path, record[name]))
        try:
            fields[name] = table.astype(TABLE_TYPES[name])
        except (KeyError, ValueError) as error:
            raise make_edit_error(table_path, error) from None
    return fields
