"""`build_design` and its result."""

import functools
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import attrs
import numpy as np
import pandas as pd

from synkit.api.design import base
from synkit.api.plates.lay_out import (
    OptionalPlatesMixin,
    PlatesResult,
    build_plates_data,
    lay_out_plates,
    resolve_dispenser,
)
from synkit.api.provenance import record_provenance
from synkit.builtin.criteria.improvement import ExpectedImprovement
from synkit.design.efficiency_bound import compute_efficiency_bound
from synkit.design.precision import DESIGN_SPACE_FRACTIONS, Precision, evaluate_precision
from synkit.design.search import (
    MAX_RUNS,
    check_design_size,
    get_default_start_count,
    get_max_runs,
    search_design,
)
from synkit.design.size import estimate_equivalent_random_runs
from synkit.gp import Problem
from synkit.io.options import ReadoutOptions, as_sources, expand_reading_options
from synkit.io.storage.directory import Content
from synkit.models import validators
from synkit.models.arguments import as_list
from synkit.models.plates import Plate
from synkit.plugin import Criterion
from synkit.plugin.dispenser import Dispenser
from synkit.plugin.registry import resolve_plugin
from synkit.prediction.predictor import CostSurface
from synkit.report.design.data import AddedWellsData, DesignData
from synkit.report.design.summary import build_design_summary
from synkit.runtime import defaults
from synkit.runtime.arrays import Floats, Ints
from synkit.runtime.errors import InputError
from synkit.runtime.parallel import Progress, limit_blas_threads
from synkit.runtime.seeds import Rng, resolve_seed
from synkit.study.definition import StudySource, load_study
from synkit.study.design_table import build_design_table
from synkit.study.model import resolve_model
from synkit.study.region import build_feasible_region
from synkit.study.rounds import fit_earlier_rounds
from synkit.study.runs import (
    DesignSource,
    build_run_table,
    load_design,
    make_precision_columns,
    pool_runs,
)
from synkit.study.well_budget import AddedWells, divide_budget, plan_added_wells

if TYPE_CHECKING:
    from synkit.report.page import Page

MAX_RUNS_FOR_RANDOM_BASELINE = 500
"""The largest design whose page takes the time to evaluate random designs."""


@attrs.frozen(eq=False, repr=False, kw_only=True)
class DesignResult(OptionalPlatesMixin, base.DesignResultBase):
    """A design and its expected precision."""

    FILES = ("design.csv", "precision.csv", "model.csv", *PlatesResult.FILES)

    problem: Problem
    """What the criterion saw. Its `done` includes any wells that the plates add."""
    criterion: str
    _objective: Criterion
    design: pd.DataFrame
    """``design.csv``: the new runs in real doses, with `replicates` if their wells differ."""
    _points: Ints
    """The level indices of the chosen runs, with a row for each repeat."""
    _earlier_count: int
    """The rows of ``problem.done`` that are earlier runs. Those of `_added_wells` follow."""
    _added_wells: AddedWells | None
    _is_budgeted: bool
    """Whether `wells` was given, so that each row of `_points` is one well."""
    score: float
    starts: int
    seconds: float
    plates: PlatesResult | None = None

    @property
    def runs(self) -> int:
        """The number of new runs: as requested, or for a budget of wells, the rows of `design`."""
        return len(self.design if self._is_budgeted else self._points)

    @property
    def coordinates(self) -> Floats:
        """Shape (runs, drugs), from 0 to 1: the earlier runs, then each chosen run and repeat."""
        new_runs = self.region.lattice.coordinates(self._points)
        return np.vstack([self.problem.done[: self._earlier_count], new_runs])

    @property
    def improving(self) -> bool:
        """Whether the runs were chosen to find the best combination."""
        return self.criterion == ExpectedImprovement.name

    @property
    def done(self) -> pd.DataFrame:
        """The earlier runs, from `augment`."""
        return build_run_table(self.study, self.problem.done[: self._earlier_count])

    @functools.cached_property
    def precision(self) -> Precision:
        with limit_blas_threads():
            return evaluate_precision(self.problem, self.problem.design(self._points))

    @property
    def armse(self) -> float:
        return self.precision.armse

    @functools.cached_property
    def efficiency_bound(self) -> float:
        """A proven lower bound on the efficiency among all designs with as many new wells.

        It is NaN if the criterion gives none, or if the candidates are too many to enumerate.
        """
        with limit_blas_threads():
            return compute_efficiency_bound(
                self._objective, self.problem, self.problem.design(self._points)
            )

    @property
    def summary(self) -> pd.DataFrame:
        """``precision.csv``: one row, with the score, the precision and `efficiency_bound`."""
        row = {"criterion": self.criterion, "runs": self.runs, "score": self.score}
        row |= make_precision_columns(self.precision, self.model.f_variance)
        return pd.DataFrame([row | {"efficiency_bound": self.efficiency_bound}])

    @property
    def fraction_of_space(self) -> pd.DataFrame:
        """The `fraction` of the candidates whose MSE(x) / v(x) is at most `relative_mse`."""
        return pd.DataFrame(
            {"fraction": DESIGN_SPACE_FRACTIONS, "relative_mse": self.precision.quantiles}
        )

    def _build_report_data(self) -> DesignData:
        added, added_data = self._added_wells, None
        if added:
            counts = added.plate_count, added.monotherapy_count, added.reserved_count
            added_data = AddedWellsData(added.plate.size, *counts)
        return DesignData(
            context=self._build_context(),
            criterion=self.criterion,
            is_expected_improvement=self.improving,
            start_count=self.starts,
            run_count=len(self._points),
            is_budgeted=self._is_budgeted,
            added_wells=added_data,
            design=self.design,
            earlier_runs=self.problem.done[: self._earlier_count],
            metrics=dict(self.summary.iloc[0]),
            fraction_of_space=self.fraction_of_space,
            plates=build_plates_data(self.plates) if self.plates else None,
        )

    def _build_page(self) -> Page:
        from synkit.report.design.page import build_design_page

        data = self._build_report_data()
        max_count = min(MAX_RUNS_FOR_RANDOM_BASELINE, get_max_runs(self.region, self.problem.done))
        if self.armse and not self.improving and data.run_count <= max_count:
            with limit_blas_threads():
                runs = estimate_equivalent_random_runs(
                    self.problem, data.run_count, self.armse, self.seed
                )
            data = attrs.evolve(data, equivalent_random_runs=runs)
        return build_design_page(data)

    def files(self) -> dict[str, Content]:
        tables = {"design.csv": self.design, "precision.csv": self.summary}
        plate_files = self.plates.files() if self.plates else {}
        return {**tables, "model.csv": self.model.to_table(), **plate_files}

    def __str__(self) -> str:
        summary = build_design_summary(self._build_report_data())
        return summary.render_text(str(self.model), str(self.plates or ""))


@expand_reading_options
@record_provenance("design")
def build_design(
    study: StudySource,
    runs: int | None = None,
    *,
    wells: int | None = None,
    criterion: str | Criterion = base.DEFAULT_CRITERION,
    starts: int | None = None,
    sweeps: int | None = None,
    augment: DesignSource | Sequence[DesignSource] | None = None,
    plate_size: int | None = None,
    dispenser: str | Dispenser | None = None,
    rng: Rng = defaults.SEED,
    jobs: int | None = None,
    progress: Progress | None = None,
    **reading: Unpack[ReadoutOptions],
) -> DesignResult:
    """Choose `runs` combinations of the study's doses, or allocate a budget of `wells`.

    A combination is repeated where that scores higher. It then has one row in the design, and the
    column `replicates` gives the wells of each row.

    :param study: A `Study`, or the path of its file.
    :param runs: How many combinations to choose. With `augment`, it counts the new ones.
    :param wells: In place of `runs`, every well of the round: combinations, replicates, and the
        single-drug and control wells that the plates will hold.
    :param criterion: What the design optimises: an installed criterion's name, or a `Criterion`.
    :param starts: The random starts of each search: by default 4, or 2 above 100 runs.
    :param sweeps: The annealing passes of each start. By default they follow the problem's size.
    :param augment: A design or a plate sheet that has been run already, or a list of them.
        Any readings in them are fitted as `fit_response` would, and the criterion sees that fit.
    :param plate_size: 96, 384 or 1536, to lay the new runs out on plates as well. The runs are then
        chosen given the single-drug and control wells that the plates add.
    :param dispenser: For those plates, an installed dispenser's name or a `Dispenser`.
    :param rng: A seed or a generator. The same seed gives the same numbers.
    :param jobs: The cores to use, by default all. It changes no number.
    :param progress: Called with a label, the steps done and the steps in all.
    """
    study, seed, starts = load_study(study), resolve_seed(rng), base.validate_starts(starts)
    if (runs is None) == (wells is None):
        raise InputError("Give either `runs`, the combinations, or `wells`, the whole budget.")
    sweeps = sweeps if sweeps in (None, 0) else validators.check_count(sweeps, "`sweeps`")
    objective: Criterion = resolve_plugin(Criterion, criterion)
    needs_readings = isinstance(objective, ExpectedImprovement)
    plate = None if plate_size is None else Plate.from_size(plate_size, study.plates)
    if plate:
        dispenser = resolve_dispenser(study, dispenser)
    elif dispenser is not None:
        raise InputError("`dispenser` fills plates, so it needs `plate_size`. Give that too.")
    rounds = [load_design(study, source) for source in as_list(augment)]
    earlier_runs, region = pool_runs(study, rounds), build_feasible_region(study)
    added_wells: AddedWells | None
    if wells is None:
        runs = validators.check_count(runs, "`runs`")
        added_wells = plan_added_wells(study, rounds, plate, runs) if plate else None
    else:  # each run of the search is one well
        wells = validators.check_count(wells, "`wells`")
        added_wells, runs = divide_budget(study, rounds, plate, wells)
        if runs > MAX_RUNS:
            raise InputError(
                f"`wells` = {wells:,} leaves {runs:,} wells to choose, and the limit is "
                f"{MAX_RUNS:,}. Give `runs` instead, and raise [model] replicates."
            )
    check_design_size(earlier_runs.coordinates, runs)
    starts = starts or get_default_start_count(runs)
    reading["readings"] = exports = as_sources(reading.get("readings"))
    fit = fit_earlier_rounds(study, rounds, reading, needs_readings, seed, jobs, progress)
    curve_fit = fit.curves if fit and fit.curve_weight else None
    model = resolve_model(study, rng=seed, jobs=jobs, progress=progress, curve_fit=curve_fit)
    search_model = attrs.evolve(model.model, replicates=1) if wells else model.model
    problem = earlier_runs.build_problem(study, search_model, region)
    earlier_count = len(problem.done)
    if added_wells:
        problem = added_wells.extend_problem(study, problem)
    if fit:
        problem = attrs.evolve(problem, fitted=CostSurface(fit))
    elif needs_readings:  # a first round has no best response to improve on
        objective = resolve_plugin(Criterion, base.DEFAULT_CRITERION)

    start_time = time.perf_counter()
    search_result = search_design(
        objective,
        problem,
        runs,
        seed=seed,
        starts=starts,
        sweeps=sweeps,
        jobs=jobs,
        progress=progress,
    )
    seconds = time.perf_counter() - start_time

    doses = study.doses(region.lattice.coordinates(search_result.points))
    well_counts = np.full(runs, problem.model.replicates)
    design, plates = build_design_table(study, doses, well_counts, earlier_count + 1), None
    if added_wells:
        doses = np.vstack([doses, added_wells.doses])
        # A table with `replicates` is plated as it stands, so it must list the added wells too.
        if wells or len(np.unique(doses, axis=0)) < len(doses):
            well_counts = np.r_[well_counts, added_wells.well_counts]
            design = build_design_table(study, doses, well_counts, earlier_count + 1)
            design["replicates"] = design.get("replicates", study.replicates)
    if plate_size is not None:
        plates = lay_out_plates(
            study, design, plate_size=plate_size, dispenser=dispenser, augment=rounds, rng=seed
        )
    export_files = [Path(export) for export in exports if isinstance(export, str | Path)]
    return DesignResult(
        inputs=(*study.inputs, *earlier_runs.input_files, *export_files),
        study=study,
        model=model,
        region=region,
        problem=problem,
        criterion=str(objective),
        objective=objective,
        design=design,
        points=search_result.points,
        earlier_count=earlier_count,
        added_wells=added_wells,
        is_budgeted=wells is not None,
        score=search_result.score,
        starts=starts,
        seed=seed,
        seconds=seconds,
        plates=plates,
    )
