"""`find_sample_size` and its result."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import attrs
import numpy as np
import pandas as pd

from synkit.api.design import base
from synkit.api.provenance import record_provenance
from synkit.design.search import MAX_RUNS, check_runs, get_max_runs, get_min_runs, search_design
from synkit.design.size import SampleSizeSearch
from synkit.gp import Problem
from synkit.io.storage.directory import Content
from synkit.models import provenance, validators
from synkit.models.arguments import validate_values
from synkit.plugin import Criterion
from synkit.plugin.registry import resolve_plugin
from synkit.report.design.data import SizeData
from synkit.report.design.summary import build_size_summary
from synkit.runtime import defaults
from synkit.runtime.arrays import Ints
from synkit.runtime.errors import InputError
from synkit.runtime.parallel import Progress, limit_blas_threads
from synkit.runtime.seeds import Rng, resolve_seed
from synkit.study.definition import StudySource, load_study
from synkit.study.design_table import build_design_table
from synkit.study.model import resolve_model
from synkit.study.region import build_feasible_region
from synkit.study.runs import make_precision_columns

if TYPE_CHECKING:
    from synkit.report.page import Page


@attrs.frozen(eq=False, repr=False, kw_only=True)
class SizeResult(base.DesignResultBase):
    """The number of runs for each precision and number of replicates."""

    FILES = ("design.csv", "designs.csv", "sizes.csv", "trials.csv", "model.csv")

    criterion: str
    sizes: pd.DataFrame
    """precision, replicates, runs, wells, reached, and the precision of that design."""
    designs: pd.DataFrame
    """The design of every row of `sizes`, under its precision and replicates.

    `run_replicates` is the number of wells of each run."""
    design: pd.DataFrame
    """The design of the first row of `sizes`."""
    trials: pd.DataFrame
    """Precision against runs: replicates, runs, armse, and rough (only briefly optimised)."""

    @property
    def runs(self) -> int:
        """The number of runs of the first row of `sizes`, counting each repeat."""
        return int(self.sizes["runs"].iloc[0])

    @property
    def armse(self) -> float:
        return float(self.sizes["armse"].iloc[0])

    @property
    def reached(self) -> bool:
        """Whether every precision was reached."""
        return bool(self.sizes["reached"].all())

    def _build_report_data(self) -> SizeData:
        return SizeData(
            context=self._build_context(),
            criterion=self.criterion,
            sizes=self.sizes,
            trials=self.trials,
            design=self.design,
        )

    def _build_page(self) -> Page:
        from synkit.report.design.page import build_size_page

        return build_size_page(self._build_report_data())

    def files(self) -> dict[str, Content]:
        tables = (self.design, self.designs, self.sizes, self.trials, self.model.to_table())
        return dict(zip(self.FILES, tables, strict=True))

    def __str__(self) -> str:
        return build_size_summary(self._build_report_data()).render_text(str(self.model))


@record_provenance("size")
def find_sample_size(
    study: StudySource,
    precision: float | Sequence[float],
    *,
    criterion: str | Criterion = base.DEFAULT_CRITERION,
    replicates: int | Sequence[int] | None = None,
    min_runs: int = 1,
    max_runs: int = 1500,
    step: int = 1,
    starts: int | None = None,
    rng: Rng = defaults.SEED,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> SizeResult:
    """Find the fewest runs whose ARMSE is at most `precision`, and a design that achieves it.

    Given several precisions or numbers of replicates, every pairing gets its own size.

    :param study: A `Study`, or the path of its file.
    :param precision: The ARMSE to reach, between 0 and 1, or several.
    :param criterion: What the design optimises: an installed criterion's name, or a `Criterion`.
    :param replicates: The wells of each run, or several such numbers. By default, the study's.
    :param min_runs: The minimum number of runs to try.
    :param max_runs: The maximum number of runs to try.
    :param step: The runs between one size and the next.
    :param starts: The random starts of each search: by default 4, or 2 above 100 runs.
    :param rng: A seed or a generator. The same seed gives the same numbers.
    :param jobs: The cores to use, by default all. It changes no number.
    :param progress: Called with a label, the steps done and the steps in all.
    """
    study, seed, starts = load_study(study), resolve_seed(rng), base.validate_starts(starts)
    targets = validate_values(precision, validators.check_open_fraction, "`precision`")
    replicate_counts = [study.replicates]
    if replicates is not None:
        replicate_counts = validate_values(replicates, validators.check_count, "`replicates`")
    objective: Criterion = resolve_plugin(Criterion, criterion)
    region = build_feasible_region(study)
    model = resolve_model(study, rng=seed, jobs=jobs, progress=progress)
    problem = Problem(model.model, region, drugs=study.drugs)
    run_counts = _list_run_counts(objective, problem, min_runs, max_runs, step)

    full_search = partial(search_design, seed=seed, starts=starts, jobs=jobs, progress=progress)
    size_rows, designs, trial_rows = [], [], []
    for count in replicate_counts:
        problem = Problem(attrs.evolve(model.model, replicates=count), region, drugs=study.drugs)
        search = SampleSizeSearch(objective, problem, run_counts, seed, full_search, progress)
        with limit_blas_threads():
            for target in targets:
                search.find_smallest_design(target)
            # The search for a later target may find a smaller design for an earlier one.
            smallest_trials = [search.find_smallest_design(target) for target in targets]
        for target, trial in zip(targets, smallest_trials, strict=True):
            row = {"precision": target, "replicates": count, "runs": trial.run_count}
            row |= {"wells": trial.run_count * count, "reached": trial.armse_upper_bound <= target}
            size_rows.append(row | make_precision_columns(trial.precision, model.f_variance))
            doses = study.doses(problem.design(trial.points))
            designs.append(build_design_table(study, doses, np.full(len(doses), count)))
        trial_rows += [
            (count, run_count, trial.precision.armse, run_count not in search.trials)
            for run_count, trial in sorted((search.approximate_trials | search.trials).items())
        ]
    keys = [(row["precision"], row["replicates"]) for row in size_rows]
    tables = [
        design.assign(run_replicates=design.get("replicates", study.replicates)).drop(
            columns="replicates", errors="ignore"
        )
        for design in designs
    ]
    all_designs = pd.concat(tables, keys=keys, names=["precision", "replicates", None])
    if replicates is not None:
        values = {**model.values, "replicates": tuple(map(str, replicate_counts))}
        sources = {**model.sources, "replicates": provenance.USER_SPECIFIED}
        model = attrs.evolve(model, values=values, sources=sources)
    return SizeResult(
        inputs=study.inputs,
        study=study,
        model=model,
        region=region,
        criterion=str(objective),
        seed=seed,
        sizes=pd.DataFrame(size_rows),
        designs=all_designs.reset_index([0, 1], allow_duplicates=True).reset_index(drop=True),
        design=designs[0],
        trials=pd.DataFrame(trial_rows, columns=["replicates", "runs", "armse", "rough"]),
    )


def _list_run_counts(
    criterion: Criterion, problem: Problem, min_runs: int, max_runs: int, step: int
) -> Ints:
    """Validate the range of sizes, and list those that the region and `criterion` permit."""
    min_runs = validators.check_count(min_runs, "`min_runs`")
    max_runs = validators.check_count(max_runs, "`max_runs`")
    if min_runs > max_runs:
        raise InputError(f"`min_runs` must be at most `max_runs` ({max_runs:,}), got {min_runs:,}.")
    if max_runs > MAX_RUNS:
        raise InputError(f"`max_runs` must be at most {MAX_RUNS:,}, got {max_runs:,}.")
    check_runs(problem.region, problem.done, min_runs)
    max_runs = min(max_runs, get_max_runs(problem.region, problem.done))
    step = min(validators.check_count(step, "`step`"), max_runs)
    run_counts = np.append(np.arange(min_runs, max_runs, step), max_runs)
    return run_counts[run_counts >= min(get_min_runs(criterion, problem), max_runs)]
