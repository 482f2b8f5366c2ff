"""Fitting the readings of earlier rounds, to guide the next design."""

from collections.abc import Sequence

from synkit.io.columns.doses import drug_columns
from synkit.io.options import ReadoutOptions
from synkit.io.table.model import DataTable
from synkit.io.wells.readout import UNSETTLED
from synkit.prediction.predictor import ResponsePredictor
from synkit.runtime.errors import InputError, warn
from synkit.runtime.parallel import Progress
from synkit.study.definition import Study
from synkit.study.model import resolve_terms_model
from synkit.study.results import build_curve_mean, fit_wells, make_direction_error, read_wells
from synkit.study.runs import DesignTable

_LAYOUT_COLUMNS = {"run", "plate", "well", "role", "row", "column", "replicates"}


def fit_earlier_rounds(
    study: Study,
    rounds: Sequence[DesignTable],
    readout_options: ReadoutOptions,
    is_required: bool,
    seed: int,
    jobs: int | None,
    progress: Progress | None,
) -> ResponsePredictor | None:
    """Fit a predictor to the readings in `rounds`, or return None if they hold none.

    Invalid readings raise an error if the fit `is_required` or any of `readout_options` is set.
    Otherwise they give a warning, since the design can be built from the earlier doses alone.
    """
    has_options = any(readout_options.values())
    sources = [table.source for table in rounds if not table.is_from_result]
    if not has_options:
        sources = [
            design.source
            for design in rounds
            if design.source in sources and _has_readings(study, design.table, is_required)
        ]
    if not sources:
        if is_required and rounds:
            raise InputError(
                "The criterion needs the readings of the runs so far, and `augment` has none. "
                "Give the plate sheets or tables with their response filled in."
            )
        return None
    try:
        block = read_wells(study, sources, readout_options)
        if block.scale.basis == UNSETTLED:
            raise make_direction_error(block, "the readings cannot guide the design")
        model = resolve_terms_model(study, seed, jobs, progress).model
        curve_mean = build_curve_mean(study, block.scale)
        return fit_wells(study, block, model, curve_mean, "auto", seed, progress)
    except InputError as error:
        if is_required or has_options:
            raise
        warn(f"{error} The new runs were chosen from the earlier doses alone.")
        return None


def _has_readings(study: Study, table: DataTable, accept_any_name: bool) -> bool:
    """Return whether `table` has a non-empty response column, unlike a design or a blank sheet."""
    dose_columns = drug_columns(table, study.names)
    return any(
        not column.is_empty().all()
        for column in table.columns
        if column not in dose_columns and column.name.casefold() not in _LAYOUT_COLUMNS
        if accept_any_name or column.heading.kind.endswith("response")
    )
