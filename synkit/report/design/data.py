"""The values that the reports of designs and sample sizes show."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs
import pandas as pd

from synkit.gp import Model, Region
from synkit.models.study import StudySpec
from synkit.report.plates.data import PlatesData
from synkit.runtime.arrays import Floats


@attrs.frozen(eq=False, kw_only=True)
class DesignContext:
    """The study, candidates and model under which designs were built and evaluated."""

    study: StudySpec
    region: Region
    seed: int
    input_files: Sequence[Path]
    model: Model
    model_values: Mapping[str, Any]
    model_sources: Mapping[str, str]
    model_table: pd.DataFrame
    """``model.csv``."""
    model_notes: Sequence[str]


@attrs.frozen
class AddedWellsData:
    """The wells that plates add to the chosen runs."""

    plate_size: int
    plate_count: int
    monotherapy_count: int
    reserved_count: int
    """Controls, positives and blanks."""


@attrs.frozen(eq=False, kw_only=True)
class DesignData:
    """One design. `design` and `fraction_of_space` are the tables of `DesignResult`."""

    context: DesignContext
    criterion: str
    is_expected_improvement: bool
    start_count: int
    run_count: int
    """The number of runs that the search chose, counting each repeat."""
    is_budgeted: bool
    """Whether a budget of wells was allocated, in which each of those runs is one well."""
    added_wells: AddedWellsData | None
    design: pd.DataFrame
    earlier_runs: Floats
    """The coordinates of the runs that were augmented, of shape (runs, drugs)."""
    metrics: Mapping[str, float]
    """The row of ``precision.csv``."""
    fraction_of_space: pd.DataFrame
    plates: PlatesData | None
    equivalent_random_runs: tuple[float, int] | None = None
    """The random runs needed for the same ARMSE (NaN if not reached), and the most tried."""


@attrs.frozen(eq=False, kw_only=True)
class SizeData:
    """A search for sample sizes. The tables are those of `SizeResult`."""

    context: DesignContext
    criterion: str
    sizes: pd.DataFrame
    trials: pd.DataFrame
    design: pd.DataFrame
