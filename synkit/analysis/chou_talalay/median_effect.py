"""Median-effect lines, log(fa / fu) = m (log D − log Dm), and their errors.

The lines are ordinary least squares, as in CompuSyn. Their errors pool the residuals of all of
a block's lines, since one line alone has few degrees of freedom.
"""

import attrs
import numpy as np

from synkit.plugin import Floats, Ints

VARIANCE_POWERS = (0.0, 0.5, 1.0)
"""The SD of a logit is σ / (fa fu)^power: 0 for constant noise on the logit scale, and 1 for
constant noise in the readings. The likelihood weights the three."""

MAX_LOGIT = 5.0
"""Fitted logits are clipped to this, an effect of 99.3%, before they set a well's variance."""


@attrs.frozen(eq=False)
class MedianLine:
    """logit = mean_logit + slope × (log dose − mean_log_dose), with its correlation r."""

    mean_log_dose: float
    mean_logit: float
    slope: float
    correlation: float
    covariance_factor: Floats
    """F of shape (2, 2), where F Fᵀ is the covariance of `mean_logit` and `slope`."""

    @property
    def slope_error(self) -> float:
        return float(np.linalg.norm(self.covariance_factor[1]))

    @property
    def is_increasing(self) -> bool:
        """Whether the slope is positive by more than rounding error."""
        return self.slope > 1e-9

    def predict_logit(self, log_dose: Floats) -> Floats:
        return self.mean_logit + self.slope * (log_dose - self.mean_log_dose)

    def invert_logit(self, logit: Floats) -> tuple[Floats, Floats]:
        """Return the log dose that gives each `logit`, and its (n, 2) covariance factor."""
        offset = (logit - self.mean_logit) / self.slope
        return self.mean_log_dose + offset, -(
            self.covariance_factor[0] + np.outer(offset, self.covariance_factor[1])
        ) / self.slope


@attrs.frozen(eq=False)
class Regression:
    lines: list[MedianLine]
    variance: Floats
    """The variance of each well's logit."""

    residual_df: int


def fit_median_effect_lines(
    series: Ints, log_dose: Floats, logit: Floats, line_count: int
) -> Regression:
    """Fit a line to each of the first `line_count` series, and a mean to each other one.

    `series`, `log_dose` and `logit` have an entry for each well.
    """
    fit = _SeriesFit.from_data(series, log_dose, logit, np.ones(len(logit)), line_count)
    residual_df = len(logit) - len(fit.weight) - line_count
    variance = _estimate_logit_variance(series, log_dose, logit, fit, residual_df)
    lines = []
    for index in range(line_count):
        is_in_series, mean_log_dose, mean_logit = (
            series == index,
            fit.mean_log_dose[index],
            fit.mean_logit[index],
        )
        offset, centered_logit = (
            log_dose[is_in_series] - mean_log_dose,
            logit[is_in_series] - mean_logit,
        )
        # The mean logit and the slope are linear in the logits, whose errors are independent.
        coefficients = np.array(
            [np.full(len(offset), 1 / len(offset)), offset / fit.sum_of_squares[index]]
        )
        covariance_factor = np.asarray(
            np.linalg.qr((coefficients * np.sqrt(variance[is_in_series])).T, mode="r")
        ).T
        slope = float(fit.slope[index])
        correlation = slope * np.sqrt(
            fit.sum_of_squares[index] / max(centered_logit @ centered_logit, 1e-300)
        )
        lines.append(MedianLine(mean_log_dose, mean_logit, slope, correlation, covariance_factor))
    return Regression(lines, variance, residual_df)


@attrs.frozen(eq=False)
class _SeriesFit:
    """Weighted least squares for every series at once."""

    weight: Floats
    mean_log_dose: Floats
    mean_logit: Floats
    sum_of_squares: Floats
    """The weighted sum of squares of each line's centred log doses."""

    slope: Floats
    residuals: Floats

    @classmethod
    def from_data(
        cls, series: Ints, x: Floats, y: Floats, weights: Floats, line_count: int
    ) -> _SeriesFit:
        def sum_by_series(values: Floats | float) -> Floats:
            return np.bincount(series, weights * values).astype(float)

        weight = sum_by_series(1.0)
        mean_log_dose, mean_logit = sum_by_series(x) / weight, sum_by_series(y) / weight
        offset, centered_logit = x - mean_log_dose[series], y - mean_logit[series]
        sum_of_squares, slope = sum_by_series(offset**2)[:line_count], np.zeros(len(weight))
        slope[:line_count] = sum_by_series(offset * centered_logit)[:line_count] / sum_of_squares
        return cls(
            weight,
            mean_log_dose,
            mean_logit,
            sum_of_squares,
            slope,
            centered_logit - slope[series] * offset,
        )


def _estimate_logit_variance(
    series: Ints, x: Floats, y: Floats, ols_fit: _SeriesFit, residual_df: int
) -> Floats:
    """Return each logit's variance, averaged over `VARIANCE_POWERS` by restricted likelihood."""
    if residual_df < 1:
        return np.full(len(y), np.nan)
    fitted = np.clip(y - ols_fit.residuals, -MAX_LOGIT, MAX_LOGIT)
    variances, deviances = [], []
    for power in VARIANCE_POWERS:
        relative_variance = np.cosh(fitted / 2) ** (4 * power)  # fa fu = 1 / (4 cosh²(logit / 2))
        fit = _SeriesFit.from_data(series, x, y, 1 / relative_variance, len(ols_fit.sum_of_squares))
        mean_square = max(float(fit.residuals**2 @ (1 / relative_variance)) / residual_df, 1e-20)
        log_determinant = np.log(
            np.concatenate([relative_variance, fit.weight, fit.sum_of_squares])
        ).sum()
        variances.append(mean_square * relative_variance)
        deviances.append(residual_df * np.log(mean_square) + log_determinant)
    likelihoods = np.exp((min(deviances) - np.array(deviances)) / 2)
    return np.asarray(np.average(variances, axis=0, weights=likelihoods))
