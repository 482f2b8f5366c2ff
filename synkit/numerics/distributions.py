"""Quantiles and tail probabilities of the normal and Student's t distributions."""

import math
import sys

import numpy as np
from scipy import special

from synkit.runtime.arrays import Floats

SERIES_MIN_T = 30.0
"""Above this |t|, where the tail probability may underflow, its log comes from a series."""

QUANTILE_MAX_Z = 12.0
"""Above this |z|, where SciPy's t quantile may overflow, t is found as a root."""


def compute_normal_critical_value(level: float) -> float:
    """Return the half-width, in SDs, of the central normal interval of probability `level`."""
    return float(special.ndtri((1 + level) / 2))


def compute_t_critical_value(level: float, df: float) -> float:
    """Return the half-width of the central interval of Student's t on `df` degrees of freedom."""
    return float(special.stdtrit(df, (1 + level) / 2))


def convert_t_to_z(t: Floats, df: float) -> Floats:
    """Return the normal deviates with the tail probabilities of `t` on `df` degrees of freedom."""
    if math.isinf(df):
        return t
    size = np.abs(t)
    z = np.asarray(special.ndtri(special.stdtr(df, -size)))
    if (is_extreme := size > SERIES_MIN_T).any():
        z[is_extreme] = special.ndtri_exp(_compute_log_t_tail(size[is_extreme], df))
    return np.asarray(np.copysign(z, t))


def convert_z_to_t(z: Floats, df: float) -> Floats:
    """Invert `convert_t_to_z`. A |t| too large to represent becomes the largest float."""
    if math.isinf(df):
        return z
    size = np.abs(z)
    t = np.asarray(special.stdtrit(df, special.ndtr(-size)))
    if (is_extreme := size > QUANTILE_MAX_Z).any():
        from scipy.optimize.elementwise import find_root  # slow to import, and seldom needed

        def compute_z_error(log_t: Floats, target: Floats) -> Floats:
            return convert_t_to_z(np.exp(log_t), df) - target

        bracket = 0.0, math.log(sys.float_info.max)
        result = find_root(compute_z_error, bracket, args=(size[is_extreme],))
        t[is_extreme] = np.where(result.success, np.exp(result.x), sys.float_info.max)
    return np.asarray(np.copysign(t, z))


def _compute_log_t_tail(t: Floats, df: float) -> Floats:
    """Return log P(T > t) for t > `SERIES_MIN_T`. With a = df / 2 and r = df / t² (DLMF 8.17.9),

    P = (1 + 1/r)^−a √(1 + r) ₂F₁(1, ½; a + 1; −r) / (df B(a, ½)).

    Term k + 1 of the series is under (2k + 1) / t² times term k, so eight give double precision.
    """
    a, log_r = df / 2, math.log(df) - 2 * np.log(t)
    k = np.arange(7)[:, None]
    series = np.cumprod(-(k + 0.5) / (a + 1 + k) * np.exp(log_r), axis=0).sum(axis=0)
    log_powers = np.logaddexp(0, log_r) / 2 - a * np.logaddexp(0, -log_r)
    return np.asarray(log_powers + np.log1p(series) - math.log(df) - special.betaln(a, 0.5))
