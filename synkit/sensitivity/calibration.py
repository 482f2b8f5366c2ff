"""Calibration of the in-silico model to single drugs and a few combinations."""

import attrs
import numpy as np

from synkit.runtime.arrays import Bools, Floats, Ints
from synkit.sensitivity.cell import CellModel

_STATED_IC50_SD, _UNKNOWN_IC50_SD, _SLOPE_SD, _WEIGHT_SD, _COMMON_WEIGHT_SD = 1.5, 3, 0.5, 1, 3
"""Prior standard deviations of the parameters' natural logarithms."""
_FINITE_DIFFERENCE_STEP = 1e-3
_MAX_EVALUATIONS = 25


@attrs.frozen(eq=False)
class Calibration:
    model: CellModel
    fitted: Floats
    """The model's response in each well."""
    rmse: float
    r_squared: float
    converged: bool
    """Whether the last least-squares solve met its tolerance."""


def calibrate_model(
    model: CellModel, doses: Floats, response: Floats, is_ic50_unknown: Bools
) -> Calibration:
    """Fit the IC50s, slopes, output weights and baseline by penalised least squares.

    `doses` has shape (wells, drugs). The values in `model` are the medians of weak priors, which
    are wider where `is_ic50_unknown`. Weights keep their signs, and undosed drugs their curves.
    """
    from scipy.optimize import least_squares

    conditions, row_of_well = np.unique(doses, axis=0, return_inverse=True)
    counts = np.bincount(row_of_well)
    means, dosed = np.bincount(row_of_well, response) / counts, np.flatnonzero(doses.any(axis=0))
    problem = _LeastSquaresProblem(model, conditions, means, counts, dosed)
    ic50_sd = np.where(is_ic50_unknown[dosed], _UNKNOWN_IC50_SD, _STATED_IC50_SD)
    other_sd = np.repeat([_SLOPE_SD, _WEIGHT_SD], [len(dosed), len(model.weights)])
    prior_sd = np.concatenate([ic50_sd, other_sd, [_COMMON_WEIGHT_SD]])
    theta, noise_sd = problem.find_initial_theta(prior_sd), 0.3 * float(response.std())
    for _ in range(3):  # the penalty shrinks with the estimate of the noise
        solution = least_squares(
            problem.compute_residuals,
            theta,
            problem.compute_jacobian,
            args=(noise_sd / prior_sd,),
            bounds=(-6 * prior_sd, 6 * prior_sd),
            ftol=1e-4,
            gtol=None,
            max_nfev=_MAX_EVALUATIONS,
        )
        theta = solution.x
        calibrated = problem.build_model(theta)
        fitted = calibrated(conditions)[row_of_well]
        rmse = float(np.sqrt(np.mean((response - fitted) ** 2)))
        noise_sd = max(rmse, 1e-3 * float(response.std()))
    r_squared = float(1 - rmse**2 / response.var())
    return Calibration(calibrated, fitted, rmse, r_squared, bool(solution.success))


@attrs.frozen(eq=False)
class _LeastSquaresProblem:
    """θ holds the logs of factors on the IC50s, the slopes, each weight and all the weights."""

    initial: CellModel
    conditions: Floats
    means: Floats
    well_counts: Ints
    drug_indices: Ints

    def build_model(self, theta: Floats) -> CellModel:
        weights = self._scale_weights(theta)
        offsets = self.means - self._compute_output_changes(theta) @ weights
        baseline = float(np.average(offsets, weights=self.well_counts))
        return attrs.evolve(self._scale_curves(theta), weights=weights, baseline=baseline)

    def compute_residuals(self, theta: Floats, penalty: Floats) -> Floats:
        fitted = self._compute_output_changes(theta) @ self._scale_weights(theta)
        return np.concatenate([self._center_residuals(fitted - self.means), penalty * theta])

    def compute_jacobian(self, theta: Floats, penalty: Floats) -> Floats:
        """Differentiate in each drug's effect, then by the chain rule in its IC50 and slope."""
        model, weights = self._scale_curves(theta), self._scale_weights(theta)
        effects, drug_count = model.compute_effects(self.conditions), len(self.drug_indices)
        changes = self.initial.compute_output_changes(effects)
        jacobian = np.zeros((len(effects), len(theta)))
        rows, columns = np.nonzero(self.conditions[:, self.drug_indices])
        drugs = self.drug_indices[columns]
        saturation = effects[rows, drugs] / model.max_effect[drugs]
        step = np.where(saturation > 0.5, -_FINITE_DIFFERENCE_STEP, _FINITE_DIFFERENCE_STEP)
        perturbed = effects[rows]
        perturbed[np.arange(len(rows)), drugs] += step
        gradient = (self.initial.compute_output_changes(perturbed) - changes[rows]) @ weights / step
        gradient *= effects[rows, drugs] * (1 - saturation) * model.slope[drugs]
        log_dose_ratios = np.log(self.conditions[rows, drugs] / model.ic50[drugs])
        jacobian[rows, columns] = -gradient
        jacobian[rows, drug_count + columns] = gradient * log_dose_ratios
        jacobian[:, 2 * drug_count : -1] = changes * weights
        jacobian[:, -1] = changes @ weights
        centered = np.column_stack([self._center_residuals(column) for column in jacobian.T])
        return np.vstack([centered, np.diag(penalty)])

    def find_initial_theta(self, prior_sd: Floats) -> Floats:
        """Search a grid for each IC50 in turn, since the gradient vanishes far from the data."""
        theta, fitted = np.zeros(len(prior_sd)), self.initial(self.conditions)
        for index, drug in enumerate(self.drug_indices):
            is_dosed = self.conditions[:, drug] > 0
            shifts = prior_sd[index] * np.array([0, -0.5, 0.5, -1, 1, -1.5, 1.5, -2, 2])
            trials, costs = np.tile(fitted, (len(shifts), 1)), []
            for trial, shift in zip(trials, shifts, strict=True):
                theta[index] = shift
                effects = self._scale_curves(theta).compute_effects(self.conditions[is_dosed])
                trial[is_dosed] = self.initial.compute_response(effects)
                costs.append(np.sum(self._center_residuals(trial - self.means) ** 2).round(9))
            theta[index], fitted = shifts[np.argmin(costs)], trials[np.argmin(costs)]
        return theta

    def _scale_curves(self, theta: Floats) -> CellModel:
        ic50, slope = self.initial.ic50.copy(), self.initial.slope.copy()
        ic50_factors, slope_factors = np.exp(theta[: 2 * len(self.drug_indices)]).reshape(2, -1)
        ic50[self.drug_indices] *= ic50_factors
        slope[self.drug_indices] *= slope_factors
        return attrs.evolve(self.initial, ic50=ic50, slope=slope)

    def _scale_weights(self, theta: Floats) -> Floats:
        log_factors = theta[2 * len(self.drug_indices) : -1] + theta[-1]
        return np.asarray(self.initial.weights * np.exp(log_factors))

    def _compute_output_changes(self, theta: Floats) -> Floats:
        effects = self._scale_curves(theta).compute_effects(self.conditions)
        return self.initial.compute_output_changes(effects)

    def _center_residuals(self, residuals: Floats) -> Floats:
        """Subtract the weighted mean, which profiles out the baseline, and weight by replicates."""
        mean = np.average(residuals, weights=self.well_counts)
        return np.asarray(np.sqrt(self.well_counts) * (residuals - mean))
