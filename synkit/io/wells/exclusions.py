"""Readings that must not be used: those that the user rejects, and statistics of other readings."""

import re
from collections.abc import Sequence

import numpy as np

from synkit.io.cells.numbers import MISSING
from synkit.io.cells.text import closest_spellings, fold, key
from synkit.io.cells.vocabulary import SWITCHES, Role
from synkit.io.columns.recognise import ColumnUses
from synkit.io.table.codes import Labels, combine
from synkit.io.table.model import Column, DataTable
from synkit.io.wells.read import Wells, parse_positions
from synkit.models.addresses import parse_well_addresses
from synkit.models.block import Scale
from synkit.runtime.arrays import Bools
from synkit.runtime.errors import InputError, format_suggestion

_CENTER = re.compile(r"\b(?:mean|average|avg|median)\b")
_DISPERSION = re.compile(r"\b(?:sd|se|sem|std|stdev|stddev|cv|variance|deviation|error)\b|^n$")
_MAX_LABEL_COUNT = 2000

MIN_CLUSTER_SIZE = 3
CLUSTER_HALF_WIDTH = 0.25
"""As a fraction of the span from no effect to full effect."""


class UnmatchedExclusionError(InputError):
    """An `item` of `exclude` is not in a file. Of several files, only one needs to have it."""

    def __init__(self, message: str, item: str = "") -> None:
        super().__init__(message)
        self.item = item


def find_rejected_rows(table: DataTable, columns: ColumnUses, items: Sequence[str]) -> Labels:
    """Return each row's reason for exclusion, from an ``exclude`` column or from `items`."""
    reasons = Labels.join([], len(table))
    for column in columns.exclude:
        codes, texts = column.texts()
        is_inverted = key(column.name) in ("include", "included", "keep")
        for code, text in enumerate(texts):
            state = {**SWITCHES, "0": 0, "1": 1, "x": 1, "ok": is_inverted}.get(fold(text))
            if fold(text) in MISSING - {"-"}:
                state = 0 if not is_inverted or _uses_blank_for_no(texts) else 1
            if state is None or state != is_inverted:
                reason = text if state is None else f"marked in column {column.name!r}"
                reasons = reasons.fill(codes == code, reason)
    for item in items:
        reasons = reasons.fill(_match_item(table, columns, item), "excluded by the user")
    return reasons


def _uses_blank_for_no(texts: Sequence[str]) -> bool:
    """Return whether a column marks only the rows to include."""
    return {{**SWITCHES, "1": 1, "x": 1}.get(fold(text)) for text in texts if text} == {1}


def _match_item(table: DataTable, columns: ColumnUses, item: str) -> Bools:
    """Return the rows of a plate ("P2"), a well of every plate ("C5"), or one well ("P2:C5")."""
    plates = Labels.join([column.labels() for column in columns.plate], len(table))
    positions = parse_positions(columns.well)

    def match_plate(name: str) -> Bools:
        codes = closest_spellings(name, plates.names) if name else []
        return np.isin(plates.codes, codes)

    def match_well(address: str) -> Bools:
        if positions is None:
            return np.zeros(len(table), dtype=bool)
        return np.asarray((positions == np.hstack(parse_well_addresses([address]))).all(axis=1))

    plate, _, address = item.rpartition(":")
    if ":" in item and (is_well := match_well(address)).any():
        is_match = is_well & match_plate(plate) if plate else is_well
    elif not (is_match := match_plate(item)).any():
        is_match = match_well(item)
    if is_match.any():
        return is_match
    hint = "Write a well as C5 or PLATE:C5."
    if positions is None:
        hint = "A well can be named only if a column 'well' holds addresses such as A1."
    if columns.plate:
        hint += f" Plates: {format_suggestion(plate or item, plates.names[1:])}"
    message = f"{table.source} has no plate or well {item!r}, which `exclude` names. {hint}"
    raise UnmatchedExclusionError(message, item)


def exclude_unmarked_references(wells: Wells, scale: Scale) -> Wells:
    """Exclude untreated wells that cluster at full effect, beside a cluster at no effect.

    They are blanks or positive controls, such as the uninfected cells of an antiviral assay.
    """
    indices = np.flatnonzero(wells.read_as(Role.CONTROL))
    unaffected = scale.to_fraction(wells.response[indices])
    is_full, is_none = (np.abs(unaffected - level) < CLUSTER_HALF_WIDTH for level in (0, 1))
    if np.count_nonzero(is_full) < MIN_CLUSTER_SIZE:
        return wells
    keys = [wells.block.codes, wells.plate.codes, *wells.contexts()]
    groups = combine(codes[indices] for codes in keys)[0]
    full_counts, none_counts = np.bincount(groups, is_full), np.bincount(groups, is_none)
    is_bimodal = np.minimum(full_counts, none_counts) >= MIN_CLUSTER_SIZE
    is_bimodal &= full_counts + none_counts >= 0.9 * np.bincount(groups)
    is_excluded = np.zeros(len(wells.rows), dtype=bool)
    is_excluded[indices] = is_full & is_bimodal[groups]
    return wells.exclude(is_excluded, "untreated but at full effect, so not a control")


def exclude_summary_rows(wells: Wells, label_columns: Sequence[Column]) -> Wells:
    """Exclude rows labelled as a mean or an SD, where other rows hold readings at their doses."""
    for column in label_columns:
        if column.cells is None or len(column.cells) > _MAX_LABEL_COUNT:
            continue
        codes, texts = column.texts()
        words = [re.sub(r"[\W_]+", " ", fold(text)).strip() for text in texts]
        is_dispersion = np.array([bool(_DISPERSION.search(text)) for text in words])
        is_center = np.array([bool(_CENTER.search(text)) for text in words]) & ~is_dispersion
        # Alone, SD or SE may be the name of a strain.
        if not is_center.any() and not (is_dispersion.any() and column.heading.kind == "replicate"):
            continue
        codes = codes[wells.row_indices]
        ranks = np.where(wells.roles == Role.UNUSED, 2, (is_center + 2 * is_dispersion)[codes])
        levels = (np.unique(doses, return_inverse=True)[1] for doses in wells.doses.T)
        points = combine([wells.sample.codes, wells.condition.codes, *wells.drugs.codes.T, *levels])
        min_ranks = np.ones(len(points[1]), dtype=np.int64)
        np.minimum.at(min_ranks, points[0], ranks)
        is_derived = ranks > min_ranks[points[0]]
        for code in np.unique(codes[is_derived]):
            reason = f"a summary of other readings ({texts[code]})"
            wells = wells.exclude(is_derived & (codes == code), reason)
    return wells
