"""Estimates of φ and σ_f² from single-drug data: equations 16 to 19 of Huang, Fang & Tan (2018)."""

from collections.abc import Callable

import attrs
import numpy as np

from synkit.gp.model import MIN_NUGGET, Model
from synkit.prediction.runs import RunStatistics
from synkit.runtime.arrays import Floats
from synkit.runtime.errors import InputError, warn

NOT_CONVERGED_NOTE = (
    "The fit to the pilot did not converge, so its phi and variance of f may be inaccurate. "
    "Set phi and noise_ratio in [model]."
)
MAX_RUNS = 1000
PHI_RANGE = (0.1, 100.0)
MAX_NOISE_RATIO = 100.0
_MIN_RESIDUAL_DF = 3
_MAX_STEPS = 500
_CHI_SQUARE_90_2_DF = 4.6
"""The critical value of the likelihood-ratio test for f, whose parameters are φ and σ_f²."""


@attrs.frozen(kw_only=True)
class PilotEstimates:
    phi: float | None
    """None if φ was fixed at the model's value."""

    f_variance: float
    error_variance: float | None
    """The pooled variance of replicates, or None if there are none."""

    f_detected: bool
    """False if the terms and noise alone explain the data, which then say little about f."""

    converged: bool


def fit_pilot(
    model: Model, runs: RunStatistics, *, fix_phi: bool = False, restricted: bool = True
) -> PilotEstimates:
    """Maximise the likelihood over one φ for all drugs and σ_f², with θ profiled out.

    The paper's data are free of noise, so its equations have R where these have
    V = R + (σ_ε²/σ_f²) W⁻¹. The two agree as the noise vanishes, and V is never singular.

    The paper's likelihood (`restricted=False`) ignores the degrees of freedom of θ, and with a term
    for each drug it greatly underestimates σ_f². The restricted likelihood (REML) counts them.
    """
    if len(runs) > MAX_RUNS:
        raise InputError(f"There are {len(runs):,} distinct doses, and the limit is {MAX_RUNS:,}.")
    sqrt_weights = np.sqrt(runs.weights)
    basis = _compute_column_basis(sqrt_weights[:, None] * model.Z(runs.x))
    if len(runs) < basis.shape[1] + _MIN_RESIDUAL_DF:
        raise InputError(
            f"{len(runs)} distinct doses cannot give φ and σ_f² beside {basis.shape[1]} "
            f"coefficients. At least {basis.shape[1] + _MIN_RESIDUAL_DF} are needed: add doses."
        )
    y = sqrt_weights * runs.mean
    residuals = y - basis @ (basis.T @ y)
    if np.linalg.norm(residuals) <= 1e-10 * np.linalg.norm(y):
        raise InputError("The terms fit the responses exactly, so nothing is left to estimate.")

    def build_profile(log_phi: float | None) -> _ProfileLikelihood:
        phi = model.phi if log_phi is None else np.full_like(model.phi, np.exp(log_phi))
        r = attrs.evolve(model, phi=phi).R(runs.x, runs.x)
        eigenvalues, q = np.linalg.eigh(sqrt_weights[:, None] * r * sqrt_weights)
        z, y = q.T @ basis, q.T @ residuals
        return _ProfileLikelihood(eigenvalues.clip(0), z, y, runs.pooled_variance, restricted)

    log_phi, phi_converged = None, True
    if not fix_phi:
        log_phi, _, phi_converged = _minimize_globally(
            lambda log_phi: build_profile(log_phi).minimize_deviance()[1], *np.log(PHI_RANGE)
        )
    profile = build_profile(log_phi)
    log_noise_ratio, deviance, ratio_converged = profile.minimize_deviance()
    if not (converged := phi_converged and ratio_converged):
        warn(NOT_CONVERGED_NOTE)
    return PilotEstimates(
        phi=None if log_phi is None else float(np.exp(log_phi)),
        f_variance=profile.evaluate(log_noise_ratio)[1],
        error_variance=runs.pooled_variance,
        f_detected=profile.evaluate(np.log(1e12))[0] - deviance > _CHI_SQUARE_90_2_DF,
        converged=converged,
    )


@attrs.frozen(eq=False)
class _ProfileLikelihood:
    """The likelihood at one φ, with `z` and `y` in the eigenbasis of V."""

    eigenvalues: Floats
    z: Floats
    y: Floats
    error_variance: float | None
    restricted: bool

    def evaluate(self, log_noise_ratio: float) -> tuple[float, float]:
        """Return the deviance (−2 × equation 16) and σ_f², at this log(σ_ε²/σ_f²)."""
        ratio = np.exp(log_noise_ratio)
        sd = np.sqrt(self.eigenvalues + ratio)
        (q, r), y = np.linalg.qr(self.z / sd[:, None]), self.y / sd
        residuals = y - q @ (q.T @ y)  # about the estimate of equation 17
        sum_of_squares, df, log_determinant = residuals @ residuals, len(y), 2 * np.log(sd).sum()
        if self.restricted:
            df -= len(r)
            log_determinant += 2 * np.log(np.abs(np.diag(r))).sum()
        # Equation 18, unless replicates fix σ_ε², in which case the ratio determines σ_f².
        variance = self.error_variance / ratio if self.error_variance else sum_of_squares / df
        deviance = df * np.log(variance) + log_determinant + sum_of_squares / variance
        return float(deviance), float(variance)

    def minimize_deviance(self) -> tuple[float, float, bool]:
        """Return the best log noise ratio, the objective of equation 19, and convergence."""
        min_ratio = MIN_NUGGET
        if self.error_variance:
            min_ratio = min(min_ratio, 1e-3 * self.error_variance / np.mean(self.y**2))
        bounds = np.log(min_ratio), np.log(MAX_NOISE_RATIO)
        return _minimize_globally(lambda log_ratio: self.evaluate(log_ratio)[0], *bounds)


def _compute_column_basis(z: Floats) -> Floats:
    """Return an orthonormal basis of the columns of Z, which are collinear on single-drug runs."""
    u, s, _ = np.linalg.svd(z / np.maximum(np.abs(z).max(axis=0), 1e-300), full_matrices=False)
    return np.asarray(u[:, s > 1e-9 * s[0]])


def _minimize_globally(
    function: Callable[[float], float], lower: float, upper: float
) -> tuple[float, float, bool]:
    """Return the minimiser, the minimum and convergence. A grid guards against local minima."""
    from scipy.optimize import minimize_scalar

    grid = np.linspace(lower, upper, 13)
    values = [function(point) for point in grid]
    index = int(np.argmin(values))
    bounds = grid[max(index - 1, 0)], grid[min(index + 1, len(grid) - 1)]
    result = minimize_scalar(
        function, bounds=bounds, method="bounded", options={"xatol": 1e-4, "maxiter": _MAX_STEPS}
    )
    minimum, x = min((values[index], grid[index]), (result.fun, result.x), key=lambda pair: pair[0])
    return float(x), float(minimum), bool(result.success)
