"""Monte Carlo errors, and tests between methods that were run on the same simulated data."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from synkit.design.ranking import TIE_TOLERANCE
from synkit.runtime.arrays import Floats


class PairedTest(NamedTuple):
    """The mean of the first sample minus the second, with a two-sided p-value."""

    difference: float
    std_error: float
    p_value: float


def compute_standard_error(values: ArrayLike) -> float:
    """Return the standard error of the mean of `values`, or NaN if there are fewer than two."""
    values = np.asarray(values, dtype=float)
    return float(values.std(ddof=1) / math.sqrt(len(values))) if len(values) > 1 else math.nan


def run_paired_t_test(first: Floats, second: Floats) -> PairedTest:
    """Test for equal means. Differences within rounding error count as 0."""
    differences = np.where(np.isclose(first, second, TIE_TOLERANCE, 0), 0, first - second)
    mean, std_error = float(differences.mean()), compute_standard_error(differences)
    if std_error <= TIE_TOLERANCE * abs(mean):  # constant differences: use the sign test
        return PairedTest(mean, std_error, 0.5 ** (len(differences) - 1) if mean else 1.0)
    p_value = 2 * special.stdtr(len(differences) - 1, -abs(mean) / std_error)
    return PairedTest(mean, std_error, float(p_value))


def run_mcnemar_test(first: Floats, second: Floats) -> PairedTest:
    """Test for equal rates of outcomes of 0 or 1: an exact binomial test of discordant pairs."""
    counts = int((first > second).sum()), int((first < second).sum())
    p_value = min(2 * float(special.bdtr(min(counts), sum(counts), 0.5)), 1)
    return run_paired_t_test(first, second)._replace(p_value=p_value)


def adjust_holm(p_values: ArrayLike) -> Floats:
    """Adjust `p_values` by Holm's (1979) step-down method. NaN does not count as a test."""
    adjusted = np.array(p_values, dtype=float)
    order = np.argsort(adjusted, kind="stable")  # NaN sorts last
    multipliers = np.isfinite(adjusted).sum() - np.arange(len(adjusted))
    adjusted[order] = np.minimum(np.maximum.accumulate(adjusted[order] * multipliers), 1)
    return adjusted
