"""The values that the report of a fitted response shows."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

import attrs
import pandas as pd

from synkit.models.study import StudySpec
from synkit.report.formatting import format_mixture
from synkit.runtime.arrays import Floats


class Predictor(Protocol):
    def predict(self, doses: Floats) -> pd.DataFrame:
        """Return the columns predicted, lower and upper for `doses` of shape (points, drugs)."""


class BestCombination(NamedTuple):
    """The best combination within a `limit` on the number of drugs, such as "at most 2 drugs"."""

    limit: str
    doses: Floats
    estimate: Floats
    """The predicted response, and the lower and upper limits of its interval."""


@attrs.frozen(eq=False, kw_only=True)
class PredictionData:
    """The tables and settings of a `ResponseResult`. `leave_one_out` has no dose columns."""

    study: StudySpec
    predictor: Predictor
    is_decreasing: bool
    level: float
    margin: float
    seed: int
    best: Sequence[BestCombination]
    """The overall best is last. It is empty if the response's direction is unknown."""
    best_probability: float
    leave_one_out: pd.DataFrame
    checks: Mapping[str, float]
    curves: pd.DataFrame
    coefficients: pd.DataFrame
    parameters: pd.DataFrame
    curve_weight: float
    marginal: str
    references: Sequence[str]
    kernel: str
    has_phi_per_drug: bool
    has_proportional_noise: bool
    converged: bool
    reading_notes: Sequence[str]

    @property
    def response_sd(self) -> float:
        return float(self.leave_one_out["observed"].std(ddof=0))

    def format_doses(self, doses: Floats) -> str:
        return format_mixture(self.study.names, doses.tolist(), [d.unit for d in self.study.drugs])
