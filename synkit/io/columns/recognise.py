"""The role of each column: from the options and specification, then its name, then its values."""

from collections.abc import Sequence

import attrs

from synkit.io.cells.vocabulary import response_name
from synkit.io.columns.doses import (
    drug_name_columns,
    further_doses,
    named_doses,
    role_columns,
    unit_columns,
)
from synkit.io.columns.guesses import has_dosed_controls
from synkit.io.columns.pool import ColumnPool, of_kind
from synkit.io.columns.response import response_columns, total_columns
from synkit.io.options import Options
from synkit.io.table.model import Column, DataTable

__all__ = ["ColumnUses", "of_kind", "recognise", "well_columns"]


@attrs.frozen(kw_only=True)
class ColumnUses:
    doses: list[Column]
    drugs: list[Column]
    """One for each dose column, or none where the dose columns are named after their drugs."""

    units: list[Column | None]
    response: list[Column]
    total: list[Column]
    background: list[Column]
    start: list[Column]
    """The signal at time 0."""

    block: list[Column]
    sample: list[Column]
    conditions: list[Column]
    """Such as the time of exposure."""

    experiment: list[Column]
    """A column that is among `conditions` too has labels of two parts, such as "HeLa rep 2"."""

    plate: list[Column]
    well: list[Column]
    """One column of addresses, or the row and the column."""

    role: list[Column]
    exclude: list[Column]
    ignored: list[Column]

    def get_names(self) -> dict[str, list[str]]:
        """Return the names of the columns of each role that has any."""
        names = {
            role: [column.name for column in columns if column is not None]
            for role, columns in attrs.asdict(self, recurse=False).items()
        }
        names["units"] = list(dict.fromkeys(names["units"]))
        return {role: role_names for role, role_names in names.items() if role_names}


def recognise(table: DataTable, options: Options) -> ColumnUses:
    pool = ColumnPool(table, options)
    doses, drugs = named_doses(pool)
    total, experiment, conditions = map(pool.named, ("total", "experiment", "condition"))
    stated = {role: pool.take_stated(role) for role in ("well", "role", "exclude")}
    stated |= {role: pool.take_stated(role) for role in ("background", "start")}
    response = response_columns(pool, doses)
    if response:
        total = total_columns(pool, response, total)
    if not doses or options.study:
        doses = doses + pool.take(further_doses(pool, doses, drugs))
    drugs = drug_name_columns(pool, doses, drugs)
    units = unit_columns(pool, doses)
    # The options may name a column that has another role, as in block="drug1,drug2".
    block = pool.named("block") if "block" in options else pool.labels("block")
    sample, plate = pool.named("sample"), pool.named("plate")
    role = stated["role"] or pool.take(
        [column for column in role_columns(pool) if not has_dosed_controls(column, doses)]
    )
    if not options.is_user_specified("sample"):
        sample += pool.labels("sample") + pool.labels("specimen", doses)
    if "plate" not in options or (options.declines("plate") and options.readings):
        plate = pool.labels("plate")
    if not options.declines("condition"):
        conditions += pool.labels("time", doses) + pool.labels("condition", doses)
    labelled = doses + sample + experiment + conditions
    experiment += _take_experiments(pool, labelled, has_blocks=bool(block))
    if options.declines("experiment"):
        conditions, experiment = conditions + experiment, []
    is_signal = all(response_name(c.name).measure in ("", "signal") for c in response)
    return ColumnUses(
        doses=doses,
        drugs=drugs,
        units=units,
        response=response,
        total=total,
        background=stated["background"] or (pool.numbers("background") if is_signal else []),
        start=stated["start"] or (pool.numbers("start") if options.scale == "gr" else []),
        block=block,
        sample=sample,
        conditions=conditions,
        experiment=experiment,
        plate=plate,
        well=stated["well"] or pool.take(well_columns(pool.free)),
        role=role,
        exclude=stated["exclude"] or pool.labels("exclude"),
        ignored=[column for column in pool.free if column.name],
    )


def _take_experiments(pool: ColumnPool, used: list[Column], *, has_blocks: bool) -> list[Column]:
    """Take the columns of independent repeats. Naming one as blocks or plates does not pool it."""
    kinds = ("experiment",) if has_blocks else ("experiment", "batch")
    columns = [column for column in of_kind(pool.table.columns, *kinds) if column not in used]
    return pool.take([column for column in columns if not column.is_empty().all()])


def well_columns(columns: Sequence[Column]) -> list[Column]:
    """Return the column of addresses, or else the row and the column."""
    grid = of_kind(columns, "row")[:1] + of_kind(columns, "column")[:1]
    return of_kind(columns, "well")[:1] or (grid if len(grid) == 2 else [])
