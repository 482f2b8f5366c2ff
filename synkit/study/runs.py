"""Tables of runs: designs and plate sheets that are parsed once, and those that are written."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Protocol

import attrs
import numpy as np
import pandas as pd

from synkit.design.precision import Precision
from synkit.design.search import MAX_RUNS
from synkit.gp import Model, Problem, Region
from synkit.io.cells.vocabulary import Role
from synkit.io.doses import read_doses
from synkit.io.instruments.layouts import open_table
from synkit.io.options import Options
from synkit.io.table.model import Column, DataTable
from synkit.io.table.source import CachedSource
from synkit.lab.droplets import restore_planned_doses
from synkit.lab.layout import MAX_WELLS
from synkit.runtime.arrays import Floats, Ints
from synkit.runtime.errors import InputError
from synkit.study.definition import Study


class HasDesign(Protocol):
    """A result with a design, such as that of `build_design` or `find_sample_size`."""

    @property
    def design(self) -> pd.DataFrame: ...


@attrs.frozen(eq=False, kw_only=True)
class DesignTable:
    """A parsed design or plate sheet, which the search, the fit and the plate layout share."""

    source: CachedSource
    table: DataTable
    doses: Floats
    """The planned doses, of shape (rows, drugs), without the rows of controls and blanks."""
    columns: Mapping[str, Column]
    """Every column, with all of its rows, by case-folded name."""
    input_files: tuple[Path, ...]
    """The path that was read, if any."""
    is_from_result: bool
    """Whether it is the `design` of a result, which never holds readings."""


type DesignSource = str | PathLike[str] | pd.DataFrame | HasDesign | DesignTable


def load_design(study: Study, design: DesignSource) -> DesignTable:
    """Parse `design`, unless it is a `DesignTable` already."""
    if isinstance(design, DesignTable):
        return design
    data = design if isinstance(design, pd.DataFrame) else getattr(design, "design", design)
    if not isinstance(data, str | PathLike | pd.DataFrame):
        raise InputError(
            f"A design cannot be read from a value of type {type(design).__name__}. Give a file, a "
            "DataFrame with a column for each drug, or the result of build_design."
        )
    source = CachedSource(data if isinstance(data, pd.DataFrame) else Path(data))
    try:
        table = source.table
    except InputError:  # it may be plate-shaped maps
        table = open_table(source, Options({}, study.names))[0]
    columns = {column.name.casefold(): column for column in table.columns}
    doses = read_doses(
        source if isinstance(data, pd.DataFrame) else table,
        study.names,
        [drug.unit for drug in study.drugs],
    )
    if not len(doses):
        raise InputError(f"{table.source} has no treated wells. Give a table of doses.")
    if "well" in columns:  # a plate sheet records doses that were rounded to droplets
        doses = restore_planned_doses(doses, [drug.doses for drug in study.drugs])
    return DesignTable(
        source=source,
        table=table,
        doses=doses,
        columns=columns,
        input_files=() if isinstance(data, pd.DataFrame) else (Path(data),),
        is_from_result=data is not design,
    )


@attrs.frozen(eq=False)
class ObservedRuns:
    """The distinct combinations in one or more design tables."""

    coordinates: Floats
    """Shape (runs, drugs)."""
    well_counts: Floats
    """Shape (runs,)."""
    input_files: tuple[Path, ...]

    def build_problem(self, study: Study, model: Model, region: Region) -> Problem:
        """Build the design problem in which these runs are already done."""
        model = attrs.evolve(model, wells=self.well_counts)
        return Problem(model, region, self.coordinates, drugs=study.drugs)


def pool_runs(study: Study, tables: Sequence[DesignTable]) -> ObservedRuns:
    """Merge the rows of `tables` that have equal doses, and sum their well counts."""
    parts = [(np.empty((0, len(study.drugs))), np.empty(0))]
    parts += [_count_wells(study, table) for table in tables]
    doses, well_counts = map(np.concatenate, zip(*parts, strict=True))
    input_files = tuple(path for table in tables for path in table.input_files)
    distinct_doses, run_indices = np.unique(doses, axis=0, return_inverse=True)
    if len(distinct_doses) > MAX_RUNS:
        raise InputError(
            f"{', '.join(map(str, input_files)) or 'The table'} holds {len(distinct_doses):,} "
            f"distinct doses, and a design may have at most {MAX_RUNS:,}. Give fewer."
        )
    pooled_counts = np.bincount(run_indices.ravel(), well_counts).astype(float)
    return ObservedRuns(study.coordinates(distinct_doses), pooled_counts, input_files)


def _count_wells(study: Study, table: DesignTable) -> tuple[Floats, Floats]:
    """Return the doses of each row of `table`, and the number of wells that the row stands for.

    A row is one well if the table names wells or repeats a dose. Otherwise it is a run, with its
    own `replicates` or else the study's. Untreated controls are wells at dose 0.
    """
    doses, columns = table.doses, table.columns
    has_duplicates = len(np.unique(doses, axis=0)) < len(doses)
    is_row_per_well = "well" in columns or ("run" not in columns and has_duplicates)
    well_counts = np.full(len(doses), 1.0 if is_row_per_well else study.replicates)
    drug_names = {name.casefold() for name in study.names}
    if "replicates" in columns.keys() - drug_names and not is_row_per_well:
        replicates = parse_replicates(table, study.replicates)
        if "role" in columns:
            replicates = replicates[columns["role"].roles() < Role.CONTROL]
        doses, well_counts = doses[replicates > 0], replicates[replicates > 0].astype(float)
    if "role" in columns and not any(drug.doses[0] for drug in study.drugs):
        control_count = np.count_nonzero(columns["role"].roles() == Role.CONTROL)
        doses = np.concatenate([doses, np.zeros((control_count, len(study.drugs)))])
        well_counts = np.r_[well_counts, np.ones(control_count)]
    return doses, well_counts


def parse_replicates(table: DesignTable, default_count: int) -> Ints:
    """Parse the `replicates` column. An empty cell means `default_count`."""
    column = table.columns["replicates"]
    counts, is_text = column.parsed
    counts = np.where(np.isnan(counts), default_count, counts)
    is_invalid = is_text | (counts < 0) | (counts > MAX_WELLS) | (counts != np.floor(counts))
    if is_invalid.any():
        row_index, name = int(is_invalid.argmax()), next(iter(table.input_files), "The design")
        raise InputError(
            f"{name}, run {row_index + 1}: '{column.cell(row_index)}' in column {column.name!r} "
            f"is not a number of wells. Write an integer from 0 to {MAX_WELLS:,}."
        )
    return counts.astype(np.int64)


def build_run_table(study: Study, coordinates: Floats, first_run: int = 1) -> pd.DataFrame:
    """Build ``design.csv``: the run's number, and then each drug's dose."""
    table = study.dose_table(coordinates)
    table.insert(0, "run", np.arange(len(table)) + first_run)
    return table


def make_precision_columns(precision: Precision, f_variance: float | None) -> dict[str, float]:
    """Return the scalar fields of `precision`, and `rmse` in response units (NaN without σ_f²)."""
    columns = attrs.asdict(precision, filter=attrs.filters.exclude("quantiles"))
    rmse = (precision.mean_variance * f_variance) ** 0.5 if f_variance else np.nan
    return {**columns, "rmse": rmse}
