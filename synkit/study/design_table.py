"""``design.csv`` of a design whose runs may repeat."""

import numpy as np
import pandas as pd

from synkit.runtime.arrays import Floats
from synkit.study.definition import Study


def build_design_table(
    study: Study, doses: Floats, well_counts: Floats, first_run: int = 1
) -> pd.DataFrame:
    """Build a row for each distinct row of `doses` (runs, drugs), in order of first occurrence.

    The columns are `run` and the drugs. `replicates` follows, with the sums of `well_counts`
    (runs,), unless all of those equal the study's replicates.
    """
    _, first_indices, run_indices = np.unique(doses, axis=0, return_index=True, return_inverse=True)
    order = np.argsort(first_indices)
    table = pd.DataFrame(doses[first_indices[order]], columns=list(study.names))
    table.insert(0, "run", np.arange(len(table)) + first_run)
    replicates = np.bincount(run_indices, well_counts)[order].astype(np.int64)
    return table.assign(replicates=replicates) if (replicates != study.replicates).any() else table
