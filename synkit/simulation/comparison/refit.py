"""Fitting a design's readings as `fit_response` does, and evaluating the fit against the truth."""

import math
import warnings

import attrs
import numpy as np

from synkit.gp import Model
from synkit.io.wells.readout import UNSETTLED
from synkit.models.block import Block
from synkit.numerics.distributions import compute_normal_critical_value
from synkit.prediction.predictor import ResponsePredictor
from synkit.runtime import defaults
from synkit.runtime.arrays import Floats
from synkit.runtime.errors import SynkitWarning
from synkit.simulation.comparison.table_truth import TableTruth
from synkit.simulation.comparison.truths import Truth
from synkit.study.definition import Study
from synkit.study.ranking import rank_combinations
from synkit.study.results import build_curve_mean, fit_wells


@attrs.frozen(eq=False)
class RefitEvaluator:
    study: Study
    truth: Truth
    terms_model: Model
    """The model that initialises each fit."""

    def fit_readings(self, x: Floats, response: Floats, seed: int) -> ResponsePredictor:
        """Fit the `response` of the wells at the coordinates `x`, omitting any that is NaN."""
        study, scale, is_read = self.study, self.truth.scale, np.isfinite(response)
        block = Block(
            name="its wells",
            drugs=study.names,
            units=tuple(drug.unit for drug in study.drugs),
            doses=study.doses(x[is_read]),
            response=response[is_read],
            scale=scale,
            rows=np.flatnonzero(is_read),
        )
        with warnings.catch_warnings(action="ignore", category=SynkitWarning):
            curve_mean = build_curve_mean(study, scale)
            return fit_wells(study, block, self.terms_model, curve_mean, "auto", seed)

    def evaluate_fit(self, fit: ResponsePredictor, seed: int, has_regret: bool) -> dict[str, float]:
        """Return `true_rmse` and `coverage` on the test set, and `regret` if `has_regret`."""
        x, expected, reading_counts = self.truth.get_test_set(seed)
        predicted, std_error, lower, upper = fit.predict(x, defaults.LEVEL)
        if reading_counts is not None:  # the interval is then for a mean of noisy readings
            sd = np.sqrt(std_error**2 + fit.error_variance / reading_counts)
            half_width = compute_normal_critical_value(defaults.LEVEL) * sd
            lower, upper = predicted - half_width, predicted + half_width
        return {
            "true_rmse": math.sqrt(np.mean((predicted - expected) ** 2)),
            "coverage": float(np.mean((lower <= expected) & (expected <= upper))),
            "regret": self._compute_regret(fit, seed, x, predicted) if has_regret else math.nan,
        }

    def _compute_regret(
        self, fit: ResponsePredictor, seed: int, x: Floats, predicted: Floats
    ) -> float:
        """Return the regret of the combination that `fit` ranks first, or NaN with no direction.

        `predicted` holds the predictions at `x`, which are reused if those are all the candidates.
        """
        truth, study, region = self.truth, self.study, self.truth.region
        if truth.scale.basis == UNSETTLED:
            return math.nan
        if isinstance(truth, TableTruth):
            x = region.lattice.coordinates(truth.points)
            predicted = fit.predict(x, defaults.LEVEL)[0]
        elif len(x) != region.size:
            ranking = rank_combinations(study, fit, (), defaults.LEVEL, defaults.MARGIN, seed)
            doses = ranking.table.iloc[0, 2:-4].to_numpy(float)
            return truth.compute_regret(study.coordinates(doses), seed)
        is_treated = study.doses(x).any(axis=1)
        costs = np.sign(truth.scale.span) * predicted[is_treated]
        return truth.compute_regret(x[is_treated][costs.argmin()], seed)
