"""A file as wells with their roles and readout: the steps before blocks, for every command.

Every reading is used, or is listed with a reason. What is ambiguous is a question, and all the
questions that do not depend on each other's answers are asked at once.
"""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd

from synkit.io.blocks.builder import BlockBuilder
from synkit.io.blocks.pooling import check_pooling
from synkit.io.blocks.scaling import GROWTH_RATE, OF_PLATE, OF_SPAN
from synkit.io.cells.sheets import Source
from synkit.io.cells.text import closest_spellings, key
from synkit.io.cells.vocabulary import ResponseName, Role, response_name
from synkit.io.columns.guesses import listed
from synkit.io.columns.recognise import ColumnUses, of_kind, recognise
from synkit.io.instruments.join import join_readings
from synkit.io.instruments.layouts import open_table
from synkit.io.options import Options
from synkit.io.spec import OPTION_ROLES, SECTION_KEYS, ImportSpec
from synkit.io.table.codes import combine
from synkit.io.table.matrices import LABELLED
from synkit.io.table.model import DataTable
from synkit.io.table.reshape import expand_treatment_labels, melt_labelled_responses
from synkit.io.table.source import CachedSource
from synkit.io.wells.accounting import exclude_failed_plates, list_unused_references
from synkit.io.wells.exclusions import (
    exclude_summary_rows,
    exclude_unmarked_references,
    find_rejected_rows,
)
from synkit.io.wells.labels import LABEL_KINDS, assign_labels
from synkit.io.wells.pairs import split_into_pairs
from synkit.io.wells.questions import check_columns, check_one_scale
from synkit.io.wells.read import Wells, read_wells
from synkit.io.wells.readout import UNSETTLED, Readout, settle
from synkit.io.wells.time_zero import mark_time_zero, starting_levels
from synkit.io.wells.token_doses import without_tokens
from synkit.models.doses import count_dosed_drugs
from synkit.runtime.arrays import Floats
from synkit.runtime.errors import InputError
from synkit.runtime.wording import format_list


@attrs.frozen(eq=False, kw_only=True)
class Prepared:
    table: DataTable
    columns: ColumnUses
    builder: BlockBuilder
    """Holds the treated wells and the controls, with the background subtracted."""

    questions: list[str]
    """If there are any, the other fields are provisional."""

    spec: ImportSpec
    plate_quality: pd.DataFrame
    excluded_wells: pd.DataFrame
    statement: dict[str, Any]
    inputs: tuple[Path, ...]

    def raise_questions(self) -> None:
        if self.questions:
            raise InputError("\n".join(self.questions))

    def complete_statement(self, scales: Collection[str], unused_count: int = 0) -> dict[str, Any]:
        """Return the statement with the bases of the blocks' `scales`."""
        is_normalized = any(basis.startswith((OF_PLATE, OF_SPAN, GROWTH_RATE)) for basis in scales)
        return self.statement | {
            "scale": "; ".join(sorted(scales)),
            "normalised": is_normalized,
            "pooled": list(self.spec.columns.get("ignore", ())),
            "spare": unused_count,
        }


def prepare(data: Source | CachedSource, options: Options) -> Prepared:
    """Read `data`. An error that prevents further steps is raised with the questions before it."""
    questions: list[str] = []
    try:
        return _prepare(data, options.apply_spec(), questions)
    except InputError as error:
        if not questions:
            raise
        raise InputError("\n".join([*questions, str(error)])) from None


def _prepare(data: Source | CachedSource, options: Options, questions: list[str]) -> Prepared:
    table, options, map_files = open_table(data, options)
    table = _normalize_table(table, options)
    joined = join_readings(table, options) if options.readings else None
    table, title = (joined.table, joined.title) if joined else (table, "")
    columns = recognise(table, options)
    questions += check_columns(table, columns, options)
    wells, tokens = _read_wells(table, columns, joined.response if joined else None, options)
    columns, wells = assign_labels(table, columns, wells, options)
    wells, plate_quality = exclude_failed_plates(table.source, wells)
    try:
        wells, readout = settle(
            table.source, wells, _parse_response_name(table, columns, title), options
        )
    except InputError as error:
        questions.append(str(error))
        readout = Readout("decreasing", UNSETTLED, None, divisible=True)
    questions += check_one_scale(table.source, wells, readout, options)
    if readout.scale and readout.reason != UNSETTLED:
        wells = exclude_unmarked_references(wells, readout.scale)
    if options.scale == "gr":
        wells = attrs.evolve(wells, starts=starting_levels(table, columns, wells))
    is_kept, has_reading = wells.roles <= Role.CONTROL, ~np.isnan(wells.response)
    by_plate = bool(columns.plate) and not options.declines("plate")
    has_controls = bool(wells.read_as(Role.CONTROL).any())
    if by_plate and options.is_user_specified("plate") and not has_controls:
        raise InputError(
            f"{table.source} has no controls (wells with every dose 0), so its plates cannot be "
            "normalised. Add them, or leave out `plate`."
        )
    by_plate &= has_controls and (readout.divisible or wells.positives is not None)
    kept_wells = wells if is_kept.all() else wells.take(is_kept)
    builder = BlockBuilder(kept_wells, readout, by_plate, wells.plate_shape())
    pooled_names, pooling_questions = check_pooling(table.source, columns, builder, options)
    pooled_names += options.columns("ignore")
    excluded_wells = list_unused_references(wells, readout)
    if joined and len(joined.unlisted_wells):
        unlisted_wells = joined.unlisted_wells.astype(excluded_wells.dtypes)
        excluded_wells = pd.concat([excluded_wells, unlisted_wells], ignore_index=True)
    notes = [*joined.notes] if joined else []
    if table.hidden_sheets:
        notes.append(("Hidden sheets, left out", format_list(table.hidden_sheets)))
    if len(reasons := wells.exclusions.codes[has_reading & (wells.exclusions.codes > 0)]):
        counts = pd.Series(np.array(wells.exclusions.names)[reasons]).value_counts(sort=False)
        notes.append(("Excluded wells", format_list([f"{n:,}, {r}" for r, n in counts.items()])))
    plates = combine([kept_wells.experiment.codes, kept_wells.plate.codes])[1]
    statement = {
        "source": table.source,
        "layout": table.layout,
        "sheets": list(table.sheets.names[1:]) if table.sheets else [],
        "columns": columns.get_names() if table.layout == "table" else {},
        "readings": joined.origins if joined else {},
        "readings_notes": notes,
        "direction": readout.direction,
        "direction_from": readout.reason,
        "plates": len(plates) if columns.plate else 0,
        "blanks": readout.blanks,
        "killed": readout.killed,
        "tokens": tokens,
        "time_zero": int(np.count_nonzero(wells.read_as(Role.START))),
        "wells": int(np.count_nonzero(is_kept & has_reading)),
        "missing": int(np.count_nonzero(is_kept & ~has_reading)),
    }
    source = data.source if isinstance(data, CachedSource) else data
    sources = (source, *map_files, *options.readings, *options.spec_files)
    return Prepared(
        table=table,
        columns=columns,
        builder=builder,
        questions=questions + pooling_questions,
        spec=_build_spec(table, columns, builder, options, pooled_names),
        plate_quality=plate_quality,
        excluded_wells=excluded_wells,
        statement=statement,
        inputs=tuple(Path(source) for source in sources if isinstance(source, str | Path)),
    )


def _normalize_table(table: DataTable, options: Options) -> DataTable:
    """Return `table` with a column for each variable, and without those that are ignored."""
    table = melt_labelled_responses(table, options.list_column_names())
    if not options.is_user_specified("doses"):
        table = expand_treatment_labels(table)
    names = [column.name for column in table.columns]
    ignored = [
        table.find(name, "ignore")
        for name in options.columns("ignore")
        if options.is_user_specified("ignore") or closest_spellings(name, names)
    ]
    columns = [column for column in table.columns if column not in ignored]
    if decimal := options.given.get("decimal"):
        columns = [attrs.evolve(column, decimal=decimal) for column in columns]
    return attrs.evolve(table, columns=tuple(columns))


def _read_wells(
    table: DataTable, columns: ColumnUses, joined_readings: Floats | None, options: Options
) -> tuple[Wells, list[float]]:
    """Return the wells with their roles, and the placeholder doses that were taken as 0."""
    exclusions = find_rejected_rows(table, columns, options.given.get("exclude", ()))
    if joined_readings is None:
        readings = [table.numbers(column, exclusions.codes == 0) for column in columns.response]
    else:
        readings = [joined_readings]
    wells = read_wells(table, columns, readings, exclusions, options.given.get("dose_scale"))
    wells, tokens = without_tokens(wells)
    is_dosed_control = (wells.roles == Role.CONTROL) & (count_dosed_drugs(wells.doses) > 0)
    table.refuse(
        is_dosed_control[: len(table)], "a control has a dose. Correct its role or its dose."
    )
    label_columns = of_kind(columns.ignored, *LABEL_KINDS) + columns.block + columns.experiment
    label_columns += columns.plate + ([table.sheet_column] if table.sheet_column else [])
    wells = exclude_summary_rows(wells, label_columns)
    wells = mark_time_zero(columns, wells, is_required=options.scale == "gr")
    if not wells.read_as(Role.TREATED).any():
        raise InputError(
            f"{table.source}: no well with a drug has a reading. Fill in "
            f"{listed(columns.response) or 'the readings'}, or give the plate reader's files "
            "with `readings`."
        )
    return (wells if options.study else split_into_pairs(wells)), tokens


def _build_spec(
    table: DataTable,
    columns: ColumnUses,
    builder: BlockBuilder,
    options: Options,
    pooled_names: list[str],
) -> ImportSpec:
    """Record each choice. A column with no role is omitted, so that it is checked in every file."""
    names = columns.get_names() | {"ignore": pooled_names}
    names["condition"] = names.get("conditions", [])
    if any(columns.units):
        names["units"] = [column.name if column else "" for column in columns.units]
    # These are recognised again: columns that share a name, and a total that is a sum of two.
    file_names = [column.name for column in table.columns]
    for role in ("response", "total"):
        if any(file_names.count(name) != 1 for name in names.get(role, ())):
            del names[role]
    names |= {role: ["none"] for role in OPTION_ROLES if options.declines(role)}
    readout, inferred = builder.readout, {}
    if readout.reason != UNSETTLED:
        inferred["direction"] = str(readout.direction)
        if scale := _name_scale(readout, has_totals=bool(columns.total)):
            inferred["scale"] = scale
    marks = {column.marks for column in columns.doses + columns.response if column.cells}
    if marks in ({"."}, {","}):
        inferred["decimal"] = marks.pop()
    stated = {**inferred, **options.given}
    return ImportSpec(
        columns={role: names[role] for role in SECTION_KEYS["columns"] if names.get(role)},
        values={name: str(stated[name]) for name in SECTION_KEYS["values"] if name in stated},
        plates={name: list(stated[name]) for name in SECTION_KEYS["plates"] if name in stated},
        renormalize=readout.scale is not None and not readout.firm,
    )


def _name_scale(readout: Readout, *, has_totals: bool) -> str | None:
    """Return the value of the option `scale` that gives `readout`, if there is one."""
    if readout.scale is None:
        return None if readout.comparable else "signal"
    if has_totals or readout.scale.provisional:
        return None
    if readout.scale.full_effect < 0:
        return "growth"
    return "percent" if 100 in (readout.scale.no_effect, readout.scale.full_effect) else "fraction"


def _parse_response_name(table: DataTable, columns: ColumnUses, title: str) -> ResponseName:
    """What the response's name and its table's format say. `title` is an export's readout."""
    if not columns.response or title:
        name = response_name(title)
        return name if name.readout else attrs.evolve(name, measure="signal")
    column = columns.response[0]
    name = response_name(column.name)
    if name.measure != "growth" and any(str(c).endswith("%") for c in (column.cells or ())[:10]):
        return attrs.evolve(name, measure="percent signs")
    # SynergyFinder's tables and matrices, and Combenefit's, are percentages by definition.
    marks = {key(c.name) for c in table.columns} & {"blockid", "pairindex", "concunit"}
    if key(column.name) == "response" and (marks or table.layout == LABELLED):
        return attrs.evolve(name, measure="usually percent")
    return name
