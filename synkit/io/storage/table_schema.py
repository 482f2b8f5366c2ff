"""The schema of a saved analysis's CSV files: columns, allowed values and references."""

from collections.abc import Mapping
from pathlib import Path

from synkit.io.storage.schema import SavedAnalysis
from synkit.runtime.arrays import Columns
from synkit.runtime.errors import InputError

RESTORE_HINT = "Restore it, or run `synkit analyze` again."

_ESTIMATE = "estimate lower upper"
_SYNERGY = "synergy synergy_lower synergy_upper"
_TEST = "hit p_value q_value"
_SCORES = "bliss hsa loewe zip"
_CONTRAST = (
    f"difference lower upper {_TEST} "
    "effect_difference effect_lower effect_upper effect_p_value effect_q_value effect_hit"
)

REQUIRED_COLUMNS = {
    "summary": (
        "block drug1 drug2 unit1 unit2 sample status reason verdict flags notes",
        f"{_TEST} {_SYNERGY} peak_synergy mean_departure mean_lower mean_upper {_SCORES} css "
        "wells missing no_effect full_effect",
    ),
    "points": (
        "block call",
        "dose1 dose2 wells observed additive fitted departure std_error lower upper band_lower "
        f"band_upper synergy extrapolated {_SCORES} interaction_index",
    ),
    "curves": ("block drug parameter", _ESTIMATE),
    "parts": ("block part", "dose1 dose2 dose3 departure std_error lower upper"),
    "parameters": ("block parameter", _ESTIMATE),
    "pooled": (
        "pool drug1 drug2 sample verdict extent verdicts notes",
        f"experiments {_TEST} {_SYNERGY} between_sd finding finding_lower finding_upper disagree "
        f"peak_synergy effect {_SCORES} css",
    ),
    "pooled_points": ("pool", f"dose1 dose2 {_SYNERGY} in_finding effect"),
    "pooled_parameters": ("pool parameter", f"{_ESTIMATE} experiments"),
    "pooled_blocks": ("pool block experiment verdict left_out", _SYNERGY),
    "contrasts": (
        "pool drug1 drug2 sample against basis notes",
        f"{_CONTRAST} allows_for_repeats experiments against_experiments synergy against_synergy "
        "combinations",
    ),
    "contrast_points": ("pool", f"dose1 dose2 {_CONTRAST}"),
    "pair_summary": (
        "pair drug1 drug2 highest_sample lowest_sample",
        f"samples {_SYNERGY} sample_sd synergy_hits antagonism_hits mixed_hits highest lowest",
    ),
    "pair_samples": ("pair sample verdict", f"hit {_SYNERGY}"),
}
"""The text columns and the numeric columns that each table must have. It may have others."""

_CALLS = {"", "synergy", "antagonism", "additive", "inconclusive"}
_ALLOWED_VALUES = (
    ("status", {"ok", "skipped"}, ("summary",)),
    ("verdict", {*_CALLS, "mixed"}, ("summary", "pooled", "pooled_blocks", "pair_samples")),
    ("call", _CALLS, ("points", "pooled_points")),
    ("extent", {"", "local", "broad"}, ("summary", "pooled")),
)
"""A column, its allowed values, and the tables in which it has that meaning."""

_FOREIGN_KEYS = (
    ("block", "summary", ("curves", "parts", "parameters", "pooled_blocks")),
    ("pool", "pooled", ("pooled_points", "pooled_parameters", "pooled_blocks")),
    ("pool", "contrasts", ("contrast_points",)),
    ("pair", "pair_summary", ("pair_samples",)),
)
"""A column, the table in which it identifies a row, and the tables that refer to those rows."""


def make_edit_error(path: Path, cause: object) -> InputError:
    return InputError(
        f"{path.parent} ({path.name}) has changed since it was saved: {cause}. {RESTORE_HINT}"
    )


def check_table_layouts(analysis: SavedAnalysis, path: Path) -> None:
    """Check that ``result.json``, at `path`, declares the required tables and columns."""
    layouts = analysis["tables"]
    if missing_tables := {"summary", "points"} - layouts.keys():
        raise make_edit_error(path, f"it lacks the table '{min(missing_tables)}'")
    index = analysis["method"].defines.index
    for name, layout in layouts.items():
        if name not in REQUIRED_COLUMNS:
            raise make_edit_error(path, f"it lists the unknown table '{name}'")
        text_columns, numeric_columns = map(str.split, REQUIRED_COLUMNS[name])
        if name == "summary" and index:
            numeric_columns += index.columns
        for column in text_columns + numeric_columns:
            column_type = layout["columns"].get(column)
            if column_type is None or (column_type == "text") != (column in text_columns):
                expected_type = "text" if column in text_columns else "numeric"
                cause = f"the table '{name}' lacks the {expected_type} column '{column}'"
                raise make_edit_error(path, cause)


def check_table_values(analysis: SavedAnalysis, tables: Mapping[str, Columns], path: Path) -> None:
    """Check the cells of `tables`, and that they agree with each other and with ``result.json``."""

    def get_values(table_name: str, column: str) -> set[str]:
        return set(tables.get(table_name, {}).get(column, ()))

    def reject_values(table_name: str, invalid_values: set[str], cause: str) -> None:
        if invalid_values:
            csv_path = path.with_name(f"{table_name}.csv")
            raise make_edit_error(csv_path, cause.format(min(invalid_values)))

    for column, allowed_values, table_names in _ALLOWED_VALUES:
        cause = f"'{column}' must be one of {sorted(allowed_values)}, got {{!r}}"
        for name in table_names:
            reject_values(name, get_values(name, column) - allowed_values, cause)

    for name, table in tables.items():
        # Later doses are empty for a block that has fewer drugs than others in its screen.
        for column in {"dose1", "dose2"}.intersection(REQUIRED_COLUMNS[name][1].split()):
            if not (table[column] >= 0).all():
                cause = f"'{column}' must be a number >= 0 in every row"
                raise make_edit_error(path.with_name(f"{name}.csv"), cause)

    summary = tables["summary"]
    fitted_names = set(summary["block"][summary["status"] == "ok"])
    if not fitted_names:
        raise make_edit_error(path.with_name("summary.csv"), "no block has the status 'ok'")
    cause = "it and points.csv name different blocks, such as {!r}"
    reject_values("summary", fitted_names ^ get_values("points", "block"), cause)
    if unsaved_names := fitted_names - {block.name for block in analysis["blocks"]}:
        raise make_edit_error(path, f"it has no wells for block {min(unsaved_names)!r}")

    for column, parent, children in _FOREIGN_KEYS:
        keys = get_values(parent, column)
        for child in children:
            cause = f"its {column} {{!r}} is not in {parent}.csv"
            reject_values(child, get_values(child, column) - keys, cause)
