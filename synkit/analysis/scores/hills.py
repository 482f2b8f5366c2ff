"""A separate Hill curve for each series of doses, whatever the analysis's marginal.

ZIP and CSS are defined by unconstrained fits, so the plateau and slope have a prior SD of 1, and
the EC50's prior is centred on the doses. The marginal's priors are tighter, as it must extrapolate.
"""

from typing import Self

import attrs
import numpy as np

from synkit.analysis.scores.layout import DoseSeries
from synkit.builtin.marginals.hill import (
    BASELINE_PRIOR_SD,
    EFFECT_PRIOR_MEAN,
    compute_log_ec50_prior_sd,
    find_half_effect_index,
)
from synkit.compiled.hill_series import evaluate_hill_series
from synkit.fitting.least_squares import minimise, tangent
from synkit.runtime.arrays import Floats

NOISE_SD = 0.03
"""The SD that weights the data against the priors, which only regularise a flat or short series."""

TOLERANCE = 0.1


@attrs.frozen(eq=False)
class HillCurves:
    """Fitted curves of effect: 0 for none and 1 for full."""

    params: Floats
    """For each series: the baseline, the plateau, the log EC50 and the log slope."""

    prior_sd: Floats
    jacobian: Floats
    """Series × parameters × steps, with parameters in prior SDs and effects in `NOISE_SD`."""

    @classmethod
    def fit_series(cls, series: DoseSeries, effect: Floats, baseline: Floats | None = None) -> Self:
        """Fit `effect`, given at every dose of the block. Each series' `baseline` is held fixed."""
        series_count, step_count = series.rows.shape
        log_dose, weights = series.log_dose, (series.rows >= 0) / NOISE_SD
        observed = effect[series.padded_rows]
        low, high = np.where(log_dose > -np.inf, log_dose, np.inf).min(axis=1), log_dose[:, -1]
        mean, sd = np.zeros((series_count, 4)), np.ones((series_count, 4))
        mean[:, 1], mean[:, 2] = EFFECT_PRIOR_MEAN, (low + high) / 2
        sd[:, 2] = compute_log_ec50_prior_sd(low, high)
        if baseline is None:
            sd[:, 0] = np.where(log_dose[:, 0] == -np.inf, BASELINE_PRIOR_SD, NOISE_SD)
        else:
            mean[:, 0], sd[:, 0] = baseline, 0.0

        half_effect_steps = find_half_effect_index(observed - mean[:, :1])
        log_ec50 = np.maximum(log_dose[np.arange(series_count), half_effect_steps], low) - 0.5
        starts = np.zeros((series_count, 4))
        starts[:, 1] = observed[:, -1] - mean[:, 1]
        starts[:, 2] = (log_ec50 - mean[:, 2]) / sd[:, 2]

        def predict_weighted(vectors: Floats) -> Floats:
            params = mean[:, None] + sd[:, None] * vectors.reshape(series_count, -1, 4)
            return weights[:, None] * evaluate_hill_series(params, log_dose)

        vectors, _, linearisations = minimise(
            predict_weighted, starts, weights * observed, np.ones(step_count), TOLERANCE
        )
        return cls(mean + sd * vectors, sd, linearisations[:, 1:])

    def predict_effect(self, log_dose: Floats) -> Floats:
        """Evaluate each curve at its own row of `log_dose`."""
        return evaluate_hill_series(self.params.reshape(-1, 1, 4), log_dose)[:, 0]

    def compute_influence(self, log_dose: Floats, weights: Floats) -> Floats:
        """Differentiate Σ weight × curve(dose) by each observation, giving series × steps.

        `log_dose` and `weights` are series × doses.
        """

        def sum_effects(offsets: Floats) -> Floats:
            params = self.params[:, None] + self.prior_sd[:, None] * offsets
            return (evaluate_hill_series(params, log_dose) @ weights[..., None])[..., 0].T

        gradient = tangent(sum_effects, np.zeros(4)).jacobian[:, None]
        precision = self.jacobian @ self.jacobian.mT + np.eye(4)
        return np.asarray((gradient @ np.linalg.solve(precision, self.jacobian))[:, 0] / NOISE_SD)
