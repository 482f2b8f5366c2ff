"""Whether the labels that no name or option explains keep wells apart.

Pooling needs evidence: parts that differ in a label stay apart, unless it denotes a repeat.
Splitting needs evidence too: each part must hold a whole block.
"""

import attrs
import numpy as np

from synkit.io.cells.vocabulary import Role, split_repeat_label
from synkit.io.columns.guesses import FEW_LEVELS, is_numeric
from synkit.io.columns.recognise import ColumnUses
from synkit.io.options import Options
from synkit.io.table.codes import Codes, combine
from synkit.io.table.model import Column, DataTable
from synkit.io.wells.read import Wells, join_context_labels
from synkit.models.addresses import parse_well_addresses
from synkit.models.doses import is_combination, merge_dose_levels
from synkit.runtime.arrays import Bools, Floats, Ints

REPEAT_KINDS = ("repeat", "batch", "date")
LABEL_KINDS = ("", "role", "sample", "specimen", "time", "condition", "replicate", *REPEAT_KINDS)

MIN_COVERAGE = 0.75
"""The fraction of its block's dose combinations, or of its own grid, that a whole part holds."""

MIN_WHOLE_FRACTION = 0.9
"""The fraction of the combination wells that must lie in whole parts for a label to split them."""

MIN_ROWS_PER_LABEL = 4


def list_label_columns(columns: ColumnUses) -> list[Column]:
    """Return the unused columns that may label groups of wells: no addresses or measurements."""
    label_columns = []
    for column in columns.ignored:
        kind = column.heading.kind
        # Text under a name such as "id", "notes" or "readout" may be a label too.
        if kind not in LABEL_KINDS and (kind not in ("other", "response") or is_numeric(column)):
            continue
        if not 1 < len(np.unique(column.values)) <= len(column.values) / MIN_ROWS_PER_LABEL:
            continue
        names = column.labels().names[1:]
        values = np.unique(column.parsed[0])
        is_address = len(names) > FEW_LEVELS and parse_well_addresses(names)[0].min() >= 0
        is_measured = any(value % 1 > 0 and float(f"{value:.3g}") != value for value in values)
        if not is_address and not is_measured:
            label_columns.append(column)
    return label_columns


def assign_labels(
    table: DataTable, columns: ColumnUses, wells: Wells, options: Options
) -> tuple[ColumnUses, Wells]:
    """Make each unexplained label a condition or an experiment, where the evidence allows it."""
    sheet = table.sheet_column
    if sheet and not options.declines("block") and not options.names_column(sheet.name):
        # Sheets are never pooled within a block, so only their role is open.
        is_compared = _differs_within(
            _group_repeats(wells), sheet.labels().codes[wells.row_indices], wells
        )
        roles = _infer_roles(sheet, wells) if is_compared else {"experiment"}
        columns, wells = _assign_roles(sheet, roles, columns, wells, options)
    for column in list_label_columns(columns):
        kind, codes = column.heading.kind, column.labels().codes[wells.row_indices]
        is_treated = wells.roles == Role.TREATED
        if not codes[is_treated].all() or (kind == "date" and columns.experiment):
            continue
        is_repeat = kind in (*REPEAT_KINDS, "replicate")
        if kind == "replicate" and not _has_independent_repeats(column, wells):
            continue
        if is_repeat:
            is_separate = _has_monotherapies_per_label(wells.take(is_treated), codes[is_treated])
        elif is_crossed(wells, codes):
            is_separate = not options.is_user_specified("block") and (
                compute_whole_fraction(wells, codes) >= MIN_WHOLE_FRACTION
            )
        else:
            is_separate = separates_repeats(wells, column) and (
                compute_whole_fraction(wells, codes) >= MIN_WHOLE_FRACTION
            )
        if is_separate:
            roles = {"experiment"} if is_repeat else _infer_roles(column, wells)
            columns, wells = _assign_roles(column, roles, columns, wells, options)
    return columns, wells


def _list_names(column: Column, wells: Wells) -> list[str]:
    """Return the labels of the treated wells."""
    labels = column.labels()
    codes = np.unique(labels.codes[wells.row_indices[wells.roles == Role.TREATED]])
    return [labels.names[code] for code in codes]


def _infer_roles(column: Column, wells: Wells) -> set[str]:
    """Return the roles of labels such as "HeLa" (condition), "rep 2" (experiment), or both."""
    stems, repeats = zip(*map(split_repeat_label, _list_names(column, wells)), strict=True)
    if not all(repeats):
        return {"conditions"}
    return {"experiment"} if len(set(stems)) == 1 else {"conditions", "experiment"}


def _has_independent_repeats(column: Column, wells: Wells) -> bool:
    """Return whether a replicate column's values, such as "bio1", denote experiments."""
    names = _list_names(column, wells)
    return all(name.casefold().startswith(("bio", "exp", "ind", "run")) for name in names)


def _assign_roles(
    column: Column, roles: set[str], columns: ColumnUses, wells: Wells, options: Options
) -> tuple[ColumnUses, Wells]:
    if options.declines("experiment"):
        roles = {"conditions"}
    columns = attrs.evolve(
        columns,
        ignored=[other for other in columns.ignored if other is not column],
        conditions=columns.conditions + [column] * ("conditions" in roles),
        experiment=columns.experiment + [column] * ("experiment" in roles),
    )
    condition, experiment = join_context_labels(columns, len(column.values))
    indices = wells.row_indices
    return columns, attrs.evolve(
        wells, condition=condition.take(indices), experiment=experiment.take(indices)
    )


def count_distinct(groups: Ints, *keys: Codes, group_count: int = 0) -> Ints:
    """Return the number of distinct rows of `keys` in each group."""
    return np.bincount(groups[combine([groups, *keys])[1]], minlength=group_count)


def _group_repeats(wells: Wells) -> Ints:
    """Return a code for each set of drugs, sample and condition: the wells of one pooled answer."""
    drugs = np.sort(wells.drugs.codes, axis=1).T
    return combine([wells.sample.codes, wells.condition.codes, *drugs])[0]


def _group_blocks(wells: Wells) -> Ints:
    return combine([_group_repeats(wells), wells.block.codes, wells.experiment.codes])[0]


def _select_combinations(wells: Wells) -> Bools:
    return np.asarray(is_combination(wells.doses) & (wells.roles == Role.TREATED))


def _differs_within(groups: Ints, codes: Codes, wells: Wells) -> bool:
    is_combined = _select_combinations(wells)
    return bool(
        is_combined.any() and count_distinct(groups[is_combined], codes[is_combined]).max() > 1
    )


def is_crossed(wells: Wells, codes: Codes) -> bool:
    """Return whether the combinations of some block have several labels."""
    return _differs_within(_group_blocks(wells), codes, wells)


def separates_repeats(wells: Wells, column: Column) -> bool:
    """Return whether blocks that would be pooled as repeats differ in the label.

    A label that merely names each declared experiment, or that denotes a repeat, does not count.
    """
    codes, groups = column.labels().codes[wells.row_indices], _group_repeats(wells)
    if wells.by_identifier:
        groups = combine([groups, wells.block.codes])[0]
    if column.heading.kind == "other" or not _differs_within(groups, codes, wells):
        return False
    if _infer_roles(column, wells) == {"experiment"}:
        return False
    experiments = wells.experiment.codes
    return _differs_within(combine([groups, experiments])[0], codes, wells) or _differs_within(
        combine([groups, codes])[0], experiments, wells
    )


def _has_monotherapies_per_label(wells: Wells, codes: Codes) -> bool:
    """Return whether every drug that is combined under a label was also tested alone under it."""
    well_indices, slots = np.nonzero(wells.doses)
    parts = combine([*wells.contexts(), codes])[0]
    drugs = combine([parts[well_indices], wells.drugs.codes[well_indices, slots]])[0]
    is_combined = is_combination(wells.doses)[well_indices]
    return bool(is_combined.any() and np.isin(drugs[is_combined], drugs[~is_combined]).all())


def compute_whole_fraction(wells: Wells, codes: Codes) -> float:
    """Return the fraction of combination wells whose part, a block's wells of one label, is whole.

    A whole part has controls and monotherapy curves if its block does. Its combinations cover the
    block's, fill a grid of their own, or lie at doses of their own. Labels that are scattered over
    a matrix do none of these. If some blocks have several parts, the fraction holds for those too.
    """
    contexts = combine(wells.contexts())[0]
    labelled_contexts = combine([contexts, codes])[0]
    is_control = wells.roles == Role.CONTROL
    loses_controls = np.isin(contexts, contexts[is_control]) & ~np.isin(
        labelled_contexts, labelled_contexts[is_control]
    )
    is_treated = wells.roles == Role.TREATED
    wells, codes, contexts = wells.take(is_treated), codes[is_treated], contexts[is_treated]
    if not (is_combined := is_combination(wells.doses)).any():
        return 0.0
    levels = np.unique(merge_dose_levels(wells.doses), return_inverse=True)[1]
    levels = levels.reshape(wells.doses.shape)
    blocks = _group_blocks(wells)[is_combined]
    parts, part_examples = combine([blocks, codes[is_combined]])
    part_blocks, combined_levels = blocks[part_examples], levels[is_combined].T
    point_counts = count_distinct(parts, *combined_levels)
    grid_sizes = np.prod([count_distinct(parts, level) for level in combined_levels], 0, float)

    # From here on, arrays have an entry for each drug in each well.
    well_indices, slots = np.nonzero(wells.doses)
    level, label = levels[well_indices, slots], codes[well_indices]
    is_monotherapy = ~is_combined[well_indices]
    drugs = combine([contexts[well_indices], wells.drugs.codes[well_indices, slots]])[0]
    series, doses = combine([drugs, label])[0], combine([drugs, level])[0]
    entry_parts = parts[np.cumsum(is_combined)[well_indices[~is_monotherapy]] - 1]

    def count_levels(groups: Ints, is_counted: Bools) -> Ints:
        if not is_counted.any():
            return np.zeros(len(groups), dtype=np.int64)
        counts = count_distinct(groups[is_counted], level[is_counted], group_count=len(groups))
        return counts[groups]

    def average_by_part(is_true: Bools) -> Floats:
        return np.bincount(entry_parts, is_true[~is_monotherapy]) / np.bincount(entry_parts)

    monotherapy_counts = count_levels(series, is_monotherapy)
    lacks_curve = (monotherapy_counts == 0) & (count_levels(drugs, is_monotherapy) > 0)
    lacks_curve |= loses_controls[is_treated][well_indices]
    # A column that numbers the doses leaves each of its labels a single dose of some drug.
    lacks_curve |= (count_levels(series, ~is_monotherapy) == 1) & (
        count_levels(drugs, ~is_monotherapy) > 1
    )
    has_curve = average_by_part(monotherapy_counts > 1) > 0
    has_exclusive_doses = average_by_part(count_distinct(doses, label)[doses] == 1) >= 0.5
    part_counts = np.bincount(part_blocks)[part_blocks]
    covers_block = (
        point_counts >= MIN_COVERAGE * count_distinct(blocks, *combined_levels)[part_blocks]
    )
    is_whole = covers_block & (has_curve | (point_counts > 3) | (part_counts == 1))
    is_whole |= has_curve & ((point_counts >= MIN_COVERAGE * grid_sizes) | has_exclusive_doses)
    is_whole &= average_by_part(lacks_curve) == 0
    is_split = (part_counts > 1)[parts]
    return float(
        min(is_whole[parts].mean(), is_whole[parts][is_split].mean() if is_split.any() else 1)
    )
