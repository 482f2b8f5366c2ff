"""Batches of four-parameter Hill curves, each batch at its own series of doses."""

import math

import numpy as np

from synkit.compiled.jit import compile_function
from synkit.runtime.arrays import Floats


@compile_function
def evaluate_hill_series(params: Floats, log_dose: Floats) -> Floats:
    """Return baseline + (plateau − baseline) / (1 + (EC50 / dose)^slope): series × curves × doses.

    `params` is series × curves × (baseline, plateau, log EC50, log slope), and `log_dose` is
    series × doses.
    """
    effect = np.empty((params.shape[0], params.shape[1], log_dose.shape[1]))
    for series in range(params.shape[0]):
        for curve in range(params.shape[1]):
            baseline, plateau = params[series, curve, 0], params[series, curve, 1]
            log_ec50, slope = params[series, curve, 2], math.exp(params[series, curve, 3])
            for step in range(log_dose.shape[1]):
                odds = math.exp(slope * (log_ec50 - log_dose[series, step]))
                effect[series, curve, step] = baseline + (plateau - baseline) / (1 + odds)
    return effect
