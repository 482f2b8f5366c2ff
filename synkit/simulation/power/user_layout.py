"""The conversion of a user's design table to a layout."""

import numpy as np

from synkit.io.cells.vocabulary import Role
from synkit.models.doses import count_dosed_drugs, is_combination
from synkit.models.plates import Plate
from synkit.runtime.arrays import Floats
from synkit.runtime.errors import InputError
from synkit.simulation.power.layouts import MAX_WELLS, PowerLayout
from synkit.study.definition import Study
from synkit.study.design_wells import read_design_wells
from synkit.study.runs import DesignTable


def build_user_layout(study: Study, design: DesignTable, plate: Plate | None) -> PowerLayout:
    """Return the layout of `design`, with the replicates that its format implies.

    A table that names wells or repeats a dose has a row for each well. A table with monotherapy at
    all of its doses is repeated `study.replicates` times. Any other table, and any with a column
    `replicates`, gets the wells that `lay_out_plates` would give it.
    """
    runs, columns, files = design.doses, design.columns, design.input_files
    source = str(files[0]) if files else "`design`"
    if not is_combination(runs).any():
        raise InputError(f"{source} has no row with two drugs, so it cannot show a synergy.")
    has_duplicates = "run" not in columns and len(np.unique(runs, axis=0)) < len(runs)
    has_row_per_well = "well" in columns or (has_duplicates and "replicates" not in columns)
    if has_row_per_well or ("replicates" not in columns and _has_full_monotherapy(runs)):
        control_count = np.sum(columns["role"].roles() == Role.CONTROL) if "role" in columns else 0
        replicates = np.append(np.ones(len(runs), dtype=np.int64), control_count)
        replicates *= 1 if has_row_per_well else study.replicates
    else:
        treatments = read_design_wells(study, design)
        runs, replicates = (
            treatments.doses,
            np.append(treatments.well_counts, treatments.control_count),
        )
    doses = np.vstack([runs, np.zeros(len(study.drugs))])
    if not replicates[count_dosed_drugs(doses) == 0].any():
        replicates[-1] = study.replicates
    if replicates.sum() > MAX_WELLS:
        raise InputError(
            f"{source} has {replicates.sum():,} wells, and power is simulated for at most "
            f"{MAX_WELLS:,}. Give the layout of one combination in one experiment."
        )
    return PowerLayout.from_wells("given", np.repeat(doses, replicates, axis=0), plate)


def _has_full_monotherapy(runs: Floats) -> bool:
    """Test whether every positive dose in `runs` also occurs as monotherapy."""
    columns = zip(runs.T, runs[count_dosed_drugs(runs) == 1].T, strict=True)
    return all(np.isin(doses[doses > 0], monotherapy).all() for doses, monotherapy in columns)
