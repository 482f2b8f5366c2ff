# /// script
# requires-python = ">=3.15"
# dependencies = ["numpy", "synergy>=1.0"]
# ///
"""Scores, surfaces and fits by the `synergy` package.

A block is an array with a row for each well: the doses, and then the fraction unaffected.
"""

import logging
import time
from contextlib import suppress
from functools import partial

import numpy as np
from protocol import serve_task
from synergy import higher
from synergy.combination import BRAID, HSA, ZIP, Bliss, Loewe, MuSyC
from timing import measure_time

MODELS = {"braid": BRAID, "musyc": partial(MuSyC, fit_gamma=False), "musyc:gamma=true": MuSyC}
"""The models, by synkit's `method` string."""


def compute_scores(block):
    """Return each well's synergy scores, in percentage points."""
    models = {"bliss": Bliss(), "hsa": HSA(), "loewe": Loewe(mode="delta_nan"), "zip": ZIP()}
    return {name: 100 * model.fit(*block.T) for name, model in models.items()}


def evaluate_surfaces(method, parameter_sets, doses):
    """Return the responses at `doses`, shaped (parameter sets, wells)."""
    return np.array([MODELS[method](**parameters).E(*doses.T) for parameters in parameter_sets])


def compute_musyc_betas(method, parameter_sets):
    return [MODELS[method](**parameters).beta for parameters in parameter_sets]


def fit_surface(method, block, **options):
    """Return the residual sum of squares, or NaN if the fit fails in any way."""
    model, (*doses, response) = MODELS[method](), block.T
    try:
        model.fit(*doses, response, **options)
        return ((model.E(*doses) - response) ** 2).sum()
    except Exception:
        return np.nan


def fit_surfaces(method, blocks):
    return [fit_surface(method, block) for block in blocks]


def time_bootstrap_fits(method, blocks, max_block_count):
    """Return (block index, CPU seconds with 100 resamples) for the first blocks that it can fit."""
    timings = []
    for index, block in enumerate(blocks):
        if len(timings) < max_block_count and fit_surface(method, block) >= 0:
            start = time.process_time()
            fit_surface(method, block, bootstrap_iterations=100)
            timings.append((index, time.process_time() - start))
    return timings


def time_braid_fits(blocks):
    """Return (block index, wall seconds with 100 resamples) for each block whose fit converges."""
    timings = []
    for index, block in enumerate(blocks):
        fit_block = partial(BRAID().fit, *block.T, bootstrap_iterations=100)
        with suppress(RuntimeError, ValueError):
            timings.append((index, measure_time(fit_block, 1, warm_up=False)))
    return timings


def time_three_drug_musyc(blocks):
    """Return the wall seconds to fit all blocks with no bootstrap, after a warm-up."""

    def fit_blocks():
        for block in blocks:
            higher.MuSyC(num_drugs=3).fit(block[:, :3], block[:, 3])

    return measure_time(fit_blocks, 1)


def time_zip_fits(blocks):
    """Return the mean wall seconds for a block. A fit that fails to converge counts as complete."""
    start = time.perf_counter()
    for block in blocks:
        with suppress(RuntimeError):
            ZIP().fit(*block.T)
    return (time.perf_counter() - start) / len(blocks)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    serve_task(
        *(compute_scores, evaluate_surfaces, compute_musyc_betas, fit_surfaces),
        *(time_bootstrap_fits, time_braid_fits, time_three_drug_musyc, time_zip_fits),
    )
