"""A fitted response surface."""

import functools
from typing import TYPE_CHECKING, ClassVar

import attrs
import numpy as np
import pandas as pd

from synkit.api.result import Result
from synkit.io.doses import Doses, read_doses
from synkit.io.storage.directory import Content
from synkit.io.wells.readout import UNSETTLED
from synkit.models import validators
from synkit.models.block import Scale
from synkit.prediction.predictor import ResponsePredictor
from synkit.report.prediction.data import BestCombination, PredictionData
from synkit.report.prediction.summary import build_summary, format_limit
from synkit.runtime import defaults
from synkit.runtime.arrays import Floats
from synkit.runtime.errors import InputError
from synkit.runtime.parallel import limit_blas_threads
from synkit.runtime.seeds import Rng, resolve_seed, spawn_rng
from synkit.study import prediction_tables as tables
from synkit.study.definition import Study
from synkit.study.ranking import Ranking, make_empty_ranking, rank_combinations

if TYPE_CHECKING:
    from synkit.report.page import Page

MAX_SAMPLED_DOSES, MAX_SAMPLED_VALUES = 10_000, 10**8


@attrs.frozen(eq=False, repr=False, kw_only=True)
class ResponseResult(Result):
    """The response at any doses, in the file's units or as a fraction of control."""

    FILES: ClassVar[tuple[str, ...]] = (
        "predictions.csv",
        "best.csv",
        "curves.csv",
        "coefficients.csv",
        "parameters.csv",
        "leave_one_out.csv",
    )

    study: Study
    fit: ResponsePredictor
    scale: Scale
    level: float
    margin: float
    max_drugs: tuple[int, ...]
    seed: int
    jobs: int | None
    kernel: str
    notes: tuple[str, ...]
    """How the results were read: their columns, plates, direction, scale and missing wells."""

    _requested: pd.DataFrame | None

    curves: pd.DataFrame
    """drug, parameter, estimate, lower, upper. It has no rows where the curves have no weight."""

    coefficients: pd.DataFrame
    """The coefficients of the paper's model: term, estimate, std_error, lower, upper."""

    parameters: pd.DataFrame
    """parameter, drug (for phi), estimate."""

    leave_one_out: pd.DataFrame
    """For each run: the doses, wells, observed, then what the other runs predict for that mean,
    and z_score, the residual in standard errors."""

    @functools.cached_property
    def _ranking(self) -> Ranking:
        if self.scale.basis == UNSETTLED:
            return make_empty_ranking(self.study)
        with limit_blas_threads():
            return rank_combinations(
                self.study, self.fit, self.max_drugs, self.level, self.margin, self.seed
            )

    @property
    def best(self) -> pd.DataFrame:
        """The most effective combinations: max_drugs, rank, then as `predictions`.

        The rows with the largest max_drugs are the best overall. There are no rows where the
        response's direction is unclear.
        """
        return self._ranking.table

    @property
    def chance_best(self) -> float:
        """The probability that no feasible combination beats the best by over `margin` points."""
        return self._ranking.best_probability

    @functools.cached_property
    def predictions(self) -> pd.DataFrame:
        """The doses, predicted, std_error, lower, upper. The interval is for the true response."""
        if self._requested is not None:
            return self._requested
        if (doses := tables.list_lattice_doses(self.study)) is None:
            tested = self.leave_one_out.iloc[:, : len(self.study.drugs)].to_numpy()
            doses = np.unique(np.vstack([tested, self.best.iloc[:, 2:-4].to_numpy(float)]), axis=0)
        return self.predict(doses)

    def _read_doses(self, doses: Doses) -> Floats:
        return read_doses(doses, self.study.names, [drug.unit for drug in self.study.drugs])

    def predict(self, doses: Doses) -> pd.DataFrame:
        """Predict the true response at any doses.

        :param doses: An array with a column per drug, or a mapping, table or file whose columns
            are named after the drugs, or ``dose1``, ``dose2``, ...
        """
        rows = self._read_doses(doses)
        with limit_blas_threads():
            return tables.tabulate_predictions(self.study, self.fit, rows, self.level, self.jobs)

    def sample(self, doses: Doses, draws: int, rng: Rng = defaults.SEED) -> Floats:
        """Draw the true response jointly from the posterior, as draws × doses.

        :param doses: As for `predict`. At most 10,000 of them may be distinct.
        :param draws: How many surfaces to draw.
        :param rng: A seed or a generator. The same seed gives the same numbers.
        """
        rows, draws = self._read_doses(doses), validators.check_count(draws, "`draws`")
        distinct_count = len(np.unique(rows, axis=0))
        if distinct_count > MAX_SAMPLED_DOSES or draws * len(rows) > MAX_SAMPLED_VALUES:
            raise InputError(
                f"{draws:,} draws at {len(rows):,} doses are too many. The limits are "
                f"{MAX_SAMPLED_DOSES:,} distinct doses, and {MAX_SAMPLED_VALUES:,} values in all."
            )
        with limit_blas_threads():
            x = self.study.coordinates(rows)
            return self.fit.sample(x, draws, spawn_rng(resolve_seed(rng), "sample"))

    @property
    def leaders(self) -> list[BestCombination]:
        """The first of `best` for each limit on the number of drugs, ending with the overall."""
        rows = self.best.to_numpy(float)  # by position, since a drug may be named "rank"
        return [
            BestCombination(format_limit(row[0], rows[-1, 0]), row[2:-4], row[[-4, -2, -1]])
            for row in rows[rows[:, 1] == 1]
        ]

    @property
    def checks(self) -> dict[str, float]:
        """Leave-one-out statistics: rmse, r_squared, the intervals' coverage, and outliers."""
        return tables.summarize_leave_one_out(self.study, self.leave_one_out)

    def _build_page(self) -> Page:
        from synkit.report.prediction.page import build_page

        return build_page(build_report_data(self), self.inputs)

    def files(self) -> dict[str, Content]:
        return {name: getattr(self, name.removesuffix(".csv")) for name in self.FILES}

    def __str__(self) -> str:
        return build_summary(build_report_data(self)).render_text("\n".join(self.notes))


def build_report_data(result: ResponseResult) -> PredictionData:
    fit = result.fit
    return PredictionData(
        study=result.study,
        predictor=result,
        is_decreasing=result.scale.span > 0,
        level=result.level,
        margin=result.margin,
        seed=result.seed,
        best=result.leaders,
        best_probability=result.chance_best,
        leave_one_out=tables.drop_dose_columns(result.study, result.leave_one_out),
        checks=result.checks,
        curves=result.curves,
        coefficients=result.coefficients,
        parameters=result.parameters,
        curve_weight=fit.curve_weight,
        marginal=str(fit.curves.mean.family.marginal) if fit.curves else "",
        references=list(map(str, fit.curves.mean.references)) if fit.curves else [],
        kernel=result.kernel,
        has_phi_per_drug=fit.terms.has_phi_per_drug,
        has_proportional_noise=fit.runs.proportional_fraction > 0,
        converged=fit.converged,
        reading_notes=result.notes,
    )
