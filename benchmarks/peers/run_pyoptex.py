# /// script
# requires-python = "==3.14.*"
# dependencies = ["numba>=0.68", "numpy", "pyoptex>=1.2.1", "threadpoolctl"]
# ///
"""Optimal designs by pyoptex, which needs pandas 2 and does not install on Python 3.15."""

import contextlib
import io
import time
from functools import partial

import design_scores
import numpy as np
from protocol import serve_task
from pyoptex._seed import set_seed
from pyoptex.doe import fixed_structure
from pyoptex.doe.fixed_structure import splitk_plot
from pyoptex.doe.fixed_structure.metric import Metric
from pyoptex.doe.fixed_structure.splitk_plot.metric import Dopt
from pyoptex.utils.design import x2fx
from threadpoolctl import threadpool_limits


class ScoreMetric(Metric):
    """A function of `design_scores` as a pyoptex metric."""

    def __init__(self, score_design):
        super().__init__()
        self.score_design = score_design

    def call(self, Y, X, params):
        # pyoptex's stopping rule is relative, so it needs a positive metric.
        return np.exp(self.score_design((Y + 1) / 2))


def search_design(
    level_counts, terms, run_count, start_count, score_name=None, score_arguments=None
):
    """Return the best design, in coordinates from 0 to 1, and the CPU seconds after a warm-up.

    `score_name` names a function of `design_scores`. Without it, pyoptex's D-criterion is used,
    through its split-plot module, which has the update formulas.
    """
    powers = np.array([np.isin(range(len(level_counts)), term) for term in terms], dtype=int)

    def expand_terms(design):
        return x2fx(design, powers)

    def make_factors(*plot):
        return [
            fixed_structure.Factor(
                f"D{index}", *plot, type="continuous", levels=np.linspace(-1, 1, level_count)
            )
            for index, level_count in enumerate(level_counts)
        ]

    def run_search(run_count, start_count):
        if score_name:
            score_design = partial(getattr(design_scores, score_name), **score_arguments)
            factors = make_factors()
            functions = fixed_structure.default_fn(factors, ScoreMetric(score_design), expand_terms)
            parameters = fixed_structure.create_parameters(factors, functions, run_count)
            return fixed_structure.create_fixed_structure_design(parameters, start_count)[1]
        factors = make_factors(splitk_plot.Plot(level=0, size=run_count))
        functions = splitk_plot.default_fn(factors, Dopt(), expand_terms)
        parameters = splitk_plot.create_parameters(factors, functions)
        return splitk_plot.create_splitk_plot_design(parameters, start_count)[1]

    set_seed(0)
    with contextlib.redirect_stderr(io.StringIO()), threadpool_limits(1, "blas"):
        run_search(len(terms) + 8, 1)
        start = time.process_time()
        design = (np.asarray(run_search(run_count, start_count).Y) + 1) / 2
        return design, time.process_time() - start


if __name__ == "__main__":
    serve_task(search_design)
