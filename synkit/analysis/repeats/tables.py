"""The tables of repeats, built from those of the blocks."""

from collections.abc import Sequence

import numpy as np

from synkit.analysis.repeats.contrasts import tabulate_contrasts
from synkit.analysis.repeats.copies import find_copies, flag_copies
from synkit.analysis.repeats.forecast import forecast_repeats
from synkit.analysis.repeats.measure import MEASURED
from synkit.analysis.repeats.measurements import BlockMeasurements, IncludedBlocks, SetMeasurements
from synkit.analysis.repeats.pairs import ANSWER_COLUMNS, tabulate_pairs
from synkit.analysis.repeats.parameters import make_index_columns, pool_parameters
from synkit.analysis.repeats.plan import Plan
from synkit.analysis.repeats.pooling import pool_surfaces
from synkit.analysis.repeats.rows import make_pooled_row
from synkit.analysis.repeats.shrinkage import VarianceShrinkage
from synkit.analysis.screen.discoveries import add_hit_columns
from synkit.analysis.screen.tables import Row, Tables, convert_rows_to_columns
from synkit.numerics.distributions import compute_normal_critical_value
from synkit.plugin import Settings
from synkit.runtime.arrays import Columns

REPEAT_TABLE_NAMES = (
    *("pooled", "pooled_points", "pooled_parameters", "pooled_blocks"),
    *("contrasts", "contrast_points", "pair_summary", "pair_samples"),
)


def with_repeats(tables: Tables, plan: Plan, settings: Settings) -> Tables:
    """Add each of `REPEAT_TABLE_NAMES`, and the summary's columns that depend on other blocks.

    The summary's first rows must be the plan's blocks, in order.
    """
    summary, blocks, defines = tables["summary"], plan.blocks, settings.method.defines
    copies = find_copies(blocks)
    flag_copies(summary, blocks, copies)
    summary = add_hit_columns(summary, settings) | _make_label_columns(plan, len(summary["block"]))
    fits = BlockMeasurements.from_tables(plan, summary, tables[MEASURED], copies)

    candidates = (
        fits.measure_set(key, shared, shared.views) for key, shared in plan.shared.items()
    )
    sets = [pool for pool in candidates if pool is not None]
    shrinkage = VarianceShrinkage.fit(sets, blocks)
    added: Tables = {name: {} for name in REPEAT_TABLE_NAMES}
    if plan.has_repeats:
        added |= _tabulate_pools(sets, fits, shrinkage, tables["parameters"], settings)
    if plan.contrasts:
        added["contrasts"], added["contrast_points"] = tabulate_contrasts(
            fits, sets, shrinkage, settings
        )
    if defines.surface:
        added["pair_summary"], added["pair_samples"] = _tabulate_samples(
            sets, fits, added["pooled"], settings
        )
    summary |= forecast_repeats(sets, fits, shrinkage, settings.level)
    block_tables = {name: table for name, table in tables.items() if name != MEASURED}
    return block_tables | added | {"summary": summary}


def _make_label_columns(plan: Plan, row_count: int) -> Columns:
    """Return the summary's `experiment` and `condition`, if the file has them."""
    padding, columns = [""] * (row_count - len(plan.blocks)), {}
    for name in ("experiment", "condition"):
        if any(labels := [getattr(block, name) for block in plan.blocks]):
            columns[name] = np.array(labels + padding, dtype=object)
    return columns


def _tabulate_pools(
    sets: Sequence[SetMeasurements],
    fits: BlockMeasurements,
    shrinkage: VarianceShrinkage | None,
    parameters: Columns,
    settings: Settings,
) -> Tables:
    defines = settings.method.defines
    points: Columns = {}
    if defines.surface:
        members = [pool.members for pool in sets]
        rows, points = pool_surfaces(sets, fits, shrinkage, settings)
    else:
        members = [pool for pool in map(fits.select_blocks, fits.plan.sets) if pool.experiments]
        rows = [make_pooled_row(pool, fits) for pool in members]
    estimates = pool_parameters(members, fits, parameters, settings)
    if (index := defines.index) and not defines.surface:
        indices = {row["pool"]: row for row in estimates if row["parameter"] == index.name}
        for pool, row in zip(members, rows, strict=True):
            row |= dict.fromkeys(index.columns, np.nan)
            if row["pool"] in indices:
                verdicts = fits.summary["verdict"][pool.blocks].tolist()
                row |= make_index_columns(index, indices[row["pool"]], verdicts)
    if not rows:
        return {}
    pooled = convert_rows_to_columns(rows)
    pooled["disagree"] = pooled["disagree"] == 1
    return {
        "pooled": add_hit_columns(pooled, settings),
        "pooled_points": points,
        "pooled_parameters": convert_rows_to_columns(estimates),
        "pooled_blocks": _tabulate_blocks(members, sets, fits, settings.level),
    }


def _tabulate_blocks(
    members: Sequence[IncludedBlocks],
    sets: Sequence[SetMeasurements],
    fits: BlockMeasurements,
    level: float,
) -> Columns:
    """List each block of a set that has several, with its synergy over the pooled doses."""
    rows: list[Row] = []
    pools, z = {pool.members: pool for pool in sets}, compute_normal_critical_value(level)
    for included in members:
        indices, name = included.repeat_set.blocks, included.repeat_set.name
        for index in indices if len(indices) > 1 else ():
            block, reason = fits.plan.blocks[index], included.exclusions.get(index, "")
            row: Row = {"pool": name, "block": block.name, "experiment": block.experiment}
            row |= {"verdict": fits.summary["verdict"][index], "left_out": reason}
            if (pool := pools.get(included)) and not reason:
                values = fits.get_values(index, pool.views[index])
                mean, std_error = (column[pool.layout.mean_synergy] for column in values)
                lower, upper = mean - z * std_error, mean + z * std_error
                row |= {"synergy": mean, "synergy_lower": lower, "synergy_upper": upper}
            rows.append(row)
    return convert_rows_to_columns(rows)


def _tabulate_samples(
    sets: Sequence[SetMeasurements], fits: BlockMeasurements, pooled: Columns, settings: Settings
) -> tuple[Columns, Columns]:
    """Tabulate pairs across samples, from the pooled rows if there are any, else the blocks."""
    if pooled:
        return tabulate_pairs([pool.members.repeat_set for pool in sets], pooled, settings)
    summary, all_sets = fits.summary, fits.plan.sets
    if len(all_sets) == len({pool.pair for pool in all_sets}):
        return {}, {}
    fitted = {pool: [x for x in pool.blocks if summary["status"][x] == "ok"] for pool in all_sets}
    fitted = {pool: indices for pool, indices in fitted.items() if indices}
    first_indices = [indices[0] for indices in fitted.values()]
    answers = {name: summary[name][first_indices] for name in ANSWER_COLUMNS}
    for row, indices in enumerate(fitted.values()):
        if len(indices) > 1:  # several blocks of one experiment
            answers["synergy"][row] = summary["synergy"][indices].mean()
            answers["synergy_lower"][row] = answers["synergy_upper"][row] = np.nan
            if len(set(summary["verdict"][indices])) > 1:
                answers["verdict"][row], answers["hit"][row] = "inconclusive", False
    return tabulate_pairs(list(fitted), answers, settings)
