"""The Gaussian likelihood of variance parameters, which both predictors maximise."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import ClassVar

import attrs
import numpy as np
from scipy import linalg

from synkit.numerics.linalg import invert_from_cholesky
from synkit.prediction.runs import RunStatistics
from synkit.runtime.arrays import Floats


@attrs.frozen(eq=False, kw_only=True)
class GaussianLikelihood(ABC):
    """The likelihood of every well, evaluated at one vector of `log_parameters`.

    The runs' means have `residuals` r ~ N(0, sC), where s is `variance_scale` and `factor` is the
    lower Cholesky factor of C. Replicates vary independently about their run's mean.
    """

    ERROR_INDEX: ClassVar[int]
    """The index of log σ_ε² in `log_parameters`."""

    log_parameters: Floats
    runs: RunStatistics
    residuals: Floats
    factor: Floats
    variance_scale: float = 1.0

    @property
    def error_variance(self) -> float:
        return float(np.exp(self.log_parameters[self.ERROR_INDEX]))

    @functools.cached_property
    def weights(self) -> Floats:
        """C⁻¹r."""
        return np.asarray(linalg.cho_solve((self.factor, True), self.residuals, check_finite=False))

    @functools.cached_property
    def cost(self) -> float:
        """The negative log likelihood, up to a constant."""
        runs, scale, variance = self.runs, self.variance_scale, self.error_variance
        log_determinant = len(runs) * np.log(scale) + 2 * np.log(np.diag(self.factor)).sum()
        within_runs = runs.within_df * np.log(variance) + runs.within_sum_of_squares / variance
        return float(log_determinant + self.residuals @ self.weights / scale + within_runs) / 2

    def compute_gradient_and_information(self) -> tuple[Floats, Floats]:
        """Return the gradient of `cost`, and the average information in place of its Hessian.

        That approximation (Gilmour, Thompson & Cullis 1995) needs no product of two n × n matrices.
        """
        precision, error_index = invert_from_cholesky(self.factor), self.ERROR_INDEX
        traces, products = map(np.array, zip(*self._iter_derivatives(precision), strict=True))
        gradient = (traces - products @ self.weights / self.variance_scale) / 2
        information = products @ precision @ products.T / (2 * self.variance_scale)
        chi_square = self.runs.within_sum_of_squares / self.error_variance
        gradient[error_index] += (self.runs.within_df - chi_square) / 2
        information[error_index, error_index] += (self.runs.within_df + chi_square) / 4
        return gradient, information

    @abstractmethod
    def _iter_derivatives(self, precision: Floats) -> Iterator[tuple[float, Floats]]:
        """Yield tr(C⁻¹D) and DC⁻¹r for each log parameter, in which sD is the derivative of sC."""
