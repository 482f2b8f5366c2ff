# /// script
# requires-python = "==3.14.*"
# dependencies = ["numpy", "OApackage>=2.7.21"]
# ///
"""Two-level D-optimal designs by OApackage, which has no wheel for Python 3.15."""

import time

import numpy as np
import oapackage
from protocol import serve_task

START_COUNT = 10
D_EFFICIENCY_ONLY = [1, 0, 0]
"""The weights of the D-, Ds- and D1-efficiencies in the objective."""


def search_designs(run_count, factor_count, seeds):
    """Return, for each seed, the most D-efficient design for all pairs, and the CPU seconds."""
    searches = []
    for seed in seeds:
        oapackage.set_srand(seed)
        oapackage.seedfastrand(seed)
        start = time.process_time()
        array_class = oapackage.arraydata_t(2, run_count, 0, factor_count)
        result = oapackage.Doptimize(array_class, START_COUNT, D_EFFICIENCY_ONLY, 0)
        seconds = time.process_time() - start
        best_design = max(result.designs, key=lambda design: design.Defficiency())
        searches.append((np.array(best_design), seconds))
    return searches


if __name__ == "__main__":
    serve_task(search_designs)
