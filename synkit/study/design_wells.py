"""The treatments and well counts that a design puts on plates."""

from collections.abc import Sequence
from pathlib import Path

import attrs
import numpy as np

from synkit.io.cells.vocabulary import Role
from synkit.io.table.model import Column
from synkit.lab.layout import find_missing_monotherapy
from synkit.models.doses import count_dosed_drugs
from synkit.runtime.arrays import Bools, Floats, Ints
from synkit.runtime.errors import InputError
from synkit.study.definition import Study
from synkit.study.runs import DesignSource, DesignTable, load_design, parse_replicates


@attrs.frozen(eq=False, kw_only=True)
class DesignWells:
    """A design's runs, followed by the monotherapy treatments that were added to them."""

    doses: Floats
    """Shape (treatments, drugs)."""
    well_counts: Ints
    """The number of wells of each treatment."""
    run_names: list[str]
    """The name of each of the design's runs. Added treatments have none."""
    control_count: int
    """The number of untreated wells that the design requests."""
    skipped_monotherapy_count: int
    """The number of monotherapy treatments not added because an earlier round has them."""
    last_plate_number: int
    """The highest plate number of the earlier rounds, or 0."""
    input_files: tuple[Path, ...]


def read_design_wells(
    study: Study, design: DesignSource, earlier_rounds: Sequence[DesignSource] = ()
) -> DesignWells:
    """List each run with its replicates, and add the monotherapy doses that are still missing.

    A design with a column `replicates` has been sized already, so it gets more monotherapy wells
    only for a drug that it holds alone at fewer than two doses.
    """
    table = load_design(study, design)
    doses, drug_names = table.doses, {name.casefold() for name in study.names}
    columns = {name: column for name, column in table.columns.items() if name not in drug_names}
    if "well" in columns:  # a plate sheet holds its replicates already
        doses, columns = np.unique(doses, axis=0), {}
    roles = columns["role"].roles() if "role" in columns else np.zeros(len(doses))
    is_run = roles < Role.CONTROL
    run_names = _get_run_names(columns.get("run"), is_run)
    well_counts, control_count = np.full(len(doses), study.replicates), 0
    required_doses = [drug.doses for drug in study.drugs]
    if "replicates" in columns:
        replicates = parse_replicates(table, study.replicates)
        well_counts, is_treated = replicates[is_run], doses.any(axis=1)
        control_count = well_counts[~is_treated].sum() + replicates[roles == Role.CONTROL].sum()
        is_plated = is_treated & (well_counts > 0)
        if not is_plated.any():
            raise InputError("Every treated run of the design has 0 replicates. Give some above 0.")
        doses, well_counts = doses[is_plated], well_counts[is_plated]
        run_names = np.array(run_names)[is_plated].tolist()
        for drug_index, monotherapy_doses in enumerate(doses[count_dosed_drugs(doses) == 1].T):
            if np.count_nonzero(np.unique(monotherapy_doses)) > 1:
                required_doses[drug_index] = ()

    rounds = [load_design(study, source) for source in earlier_rounds]
    added_doses = find_missing_monotherapy(
        np.vstack([doses, *(r.doses for r in rounds)]), required_doses
    )
    return DesignWells(
        doses=np.vstack([doses, added_doses]),
        well_counts=np.r_[well_counts, np.full(len(added_doses), study.replicates)],
        run_names=run_names,
        control_count=int(control_count),
        skipped_monotherapy_count=len(find_missing_monotherapy(doses, required_doses))
        - len(added_doses),
        last_plate_number=max(map(_find_last_plate_number, rounds), default=0),
        input_files=tuple(path for source in (table, *rounds) for path in source.input_files),
    )


def _find_last_plate_number(table: DesignTable) -> int:
    plate_names = table.columns["plate"].texts()[1] if "plate" in table.columns else []
    return max((int(name) for name in plate_names if name.isdecimal()), default=0)


def _get_run_names(column: Column | None, is_run: Bools) -> list[str]:
    """Return the cells of the `run` column, or the row numbers if there is no such column."""
    if column is None:
        return [str(row_index + 1) for row_index in np.flatnonzero(is_run)]
    codes, texts = column.texts()
    return [texts[code] for code in codes[is_run]]
