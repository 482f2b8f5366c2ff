"""The tables of a screen, with their rows and columns in their final order."""

import numpy as np

from synkit.analysis.screen.accumulator import count_rows, make_blank_column
from synkit.analysis.screen.tables import Tables
from synkit.plugin import Defines
from synkit.runtime.arrays import Columns

_VERDICT = "verdict hit p_value q_value synergy synergy_lower synergy_upper"
_FINDING = "finding finding_lower finding_upper extent"
_SCORES = "bliss hsa loewe zip css reference"
_DIFFERENCES = (
    "difference lower upper p_value q_value hit "
    "effect_difference effect_lower effect_upper effect_p_value effect_q_value effect_hit"
)

# A name that ends in # stands for one column per drug, and one that ends in ? may be absent.
# Columns not listed come last.
_COLUMN_ORDER = {
    "summary": f"block drug# sample condition? experiment? status reason {_VERDICT} {_FINDING} "
    "repeat repeat_lower repeat_upper peak_synergy mean_departure mean_lower mean_upper "
    f"{_SCORES} flags notes",
    "points": "block dose#",
    "curves": "block drug parameter estimate lower upper",
    "parts": "block part dose# departure std_error lower upper",
    "parameters": "block parameter estimate lower upper",
    "pooled": f"pool drug# sample condition? experiments {_VERDICT} between_sd {_FINDING} "
    f"disagree verdicts peak_synergy effect {_SCORES} notes",
    "pooled_points": "pool dose# synergy synergy_lower synergy_upper call sign_probability "
    "in_finding effect",
    "pooled_parameters": "pool parameter estimate lower upper experiments",
    "pooled_blocks": "pool block experiment verdict synergy synergy_lower synergy_upper left_out",
    "contrasts": f"pool drug# sample condition? against {_DIFFERENCES} basis allows_for_repeats "
    "experiments against_experiments synergy against_synergy combinations notes",
    "contrast_points": f"pool dose# {_DIFFERENCES} call sign_probability "
    "effect_call effect_sign_probability",
    "pair_summary": "pair drug# condition? samples synergy synergy_lower synergy_upper sample_sd "
    "synergy_hits antagonism_hits mixed_hits highest_sample highest lowest_sample lowest",
    "pair_samples": "pair sample verdict hit synergy synergy_lower synergy_upper",
}
_TEXT_COLUMNS = {
    *("block", "drug", "sample", "reason", "parameter", "part", "extent", "reference"),
    *("pool", "pair", "against", "basis", "call", "effect_call"),
}

TABLE_NAMES = tuple(_COLUMN_ORDER)
"""The names of all the tables of an analysis."""


def finalize_tables(tables: Tables, defines: Defines) -> Tables:
    """Order the columns, and sort rows by decreasing synergy, or its difference in contrasts."""
    headline, sign = (defines.index.name, defines.index.sign) if defines.index else ("synergy", 1)
    sort_keys = {
        "summary": ("block", headline),
        "pooled": ("pool", headline),
        "contrasts": ("pool", "difference"),
        "pair_summary": ("pair", "synergy"),
    }
    finalized = {
        table_name: order_columns(table_name, tables[table_name]) for table_name in TABLE_NAMES
    }
    for table_name, (label, measure) in sort_keys.items():
        if count_rows(table := finalized[table_name]):
            values = sign * table[measure] if measure == headline else table[measure]
            order = np.lexsort([table[label].astype(str), -values])
            finalized[table_name] = {key: column[order] for key, column in table.items()}
    return finalized


def order_columns(table_name: str, table: Columns) -> Columns:
    """Return `table` with its columns in order, and a blank column for each that it lacks."""
    ordered: Columns = {}
    for entry in _COLUMN_ORDER[table_name].split():
        name = entry.rstrip("#?")
        if entry.endswith("#"):
            ordered |= {key: table[key] for key in table if key.rstrip("0123456789") == name}
        elif name in table:
            ordered[name] = table[name]
        elif not entry.endswith("?"):
            dtype = object if name in _TEXT_COLUMNS else float
            ordered[name] = make_blank_column(count_rows(table), dtype)
    return ordered | table
