"""Tables whose headings or cells hold several variables, rewritten with a column for each."""

import re
from collections import defaultdict
from collections.abc import Collection

import attrs
import numpy as np

from synkit.io.cells.text import fold, key
from synkit.io.cells.vocabulary import Role, heading, role_of
from synkit.io.table.model import Column, DataTable
from synkit.models.units import is_unit

_NUMBERED_HEADING = re.compile(r"(?i)(.+?)[\W_]+(((?:bio\w*?[\W_]*)?[^\W\d_]{3,})[\W_]*\d\d?)\W*")
_READOUT_WORD = re.compile(r"percent|pct|control|ctrl|dmso|norm.*|rel.*|read|rate|data|cells")
_LABEL_KINDS = ("", "sample", "specimen", "experiment", "repeat", "batch", "time", "condition")

_AMOUNT = r"(?P<dose>\d[\d.,]*(?:e-?\d+)?)\s*(?P<unit>[^\d\s()]+)"
_TREATMENT_PATTERNS = (
    re.compile(rf"(?P<drug>.+?)[\s_:(]+{_AMOUNT}\)?"),
    re.compile(rf"{_AMOUNT}\s+(?P<drug>.+)"),
)


def melt_labelled_responses(table: DataTable, reserved_names: Collection[str]) -> DataTable:
    """Stack columns such as "viability patient1" and "viability patient2" under a label column.

    Numbered responses are replicates only if no word but the readout's says what is numbered.

    :param reserved_names: The columns that options name, which are left as they are.
    """
    families: dict[tuple[str, str], dict[str, Column]] = defaultdict(dict)
    for column in table.columns:
        match = _NUMBERED_HEADING.fullmatch(column.name)
        if not match or not column.heading.kind == heading(match[1]).kind == "response":
            continue
        if key(column.name) in map(key, reserved_names):
            return table
        if heading(match[3]).kind in _LABEL_KINDS and not _READOUT_WORD.fullmatch(key(match[3])):
            families[match[1], fold(match[3])][match[2]] = column
    if len(families) != 1:
        return table
    (((response_name, label_name), columns_by_label),) = families.items()
    if len(stacked := list(columns_by_label.values())) < 2:
        return table
    tiled = attrs.evolve(table, columns=tuple(c for c in table.columns if c not in stacked))
    tiled = tiled.take(np.tile(np.arange(len(table)), len(stacked)))
    label_codes = np.repeat(np.arange(len(stacked)), len(table))
    labels = Column(label_name, label_codes, [*columns_by_label, ""])
    return attrs.evolve(
        tiled, columns=(*tiled.columns, labels, Column.concatenate(response_name, stacked))
    )


def expand_treatment_labels(table: DataTable) -> DataTable:
    """Replace labels such as "A 16 uM + B 4 uM" by drug and dose columns, if there are none."""
    if any(c.heading.kind in ("dose", "named dose") or c.heading.unit for c in table.columns):
        return table
    for column in table.columns:
        if column.cells is None or any(other.may_be_titrated() for other in table.columns):
            continue
        codes, texts = column.texts()
        treatments = [_parse_treatment(text) for text in texts]
        slot_count = max(len(treatment or ()) for treatment in treatments)
        if slot_count < 2 or None in treatments:
            continue
        added_columns = []
        for slot in range(slot_count):
            entries = [t[slot] if t and slot < len(t) else ("", "") for t in treatments]
            for name, cells in zip(("drug", "dose"), zip(*entries, strict=True), strict=True):
                added_columns.append(Column(f"{name}{slot + 1}", codes, cells, column.marks))
        other_columns = (other for other in table.columns if other is not column)
        return attrs.evolve(table, columns=(*added_columns, *other_columns))
    return table


def _parse_treatment(text: str) -> list[tuple[str, str]] | None:
    """Return each drug's name and dose with its unit, or None if `text` is not a treatment."""
    if not text or role_of(text) >= Role.CONTROL:
        return [(text, "0")] if text else []
    entries = []
    for part in re.split(r"\s*[+&;]\s*", text):
        matches = (pattern.fullmatch(part) for pattern in _TREATMENT_PATTERNS)
        if not (match := next((m for m in matches if m and is_unit(m["unit"])), None)):
            return None
        entries.append((match["drug"], f"{match['dose']} {match['unit']}"))
    return entries
