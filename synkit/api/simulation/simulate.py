"""Simulation studies: the performance of analyses on experiments with a known truth."""

import itertools
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

import attrs
import pandas as pd

from synkit.api.analysis.settings import PLUGIN_OPTIONS, convert_to_keywords, resolve_settings
from synkit.api.provenance import record_provenance
from synkit.api.result import Result
from synkit.io.storage.directory import Content
from synkit.plugin import Kernel, Marginal, Method, Reference, Settings, Weights
from synkit.plugin.options import split_specs
from synkit.plugin.registry import load_registry, resolve_plugin
from synkit.report.simulation.summary import build_simulation_summary, label_analyses
from synkit.runtime import defaults
from synkit.runtime.cluster import open_executor
from synkit.runtime.errors import InputError, warn
from synkit.runtime.levels import compute_alpha
from synkit.runtime.parallel import Progress, resolve_worker_count
from synkit.runtime.seeds import Rng, resolve_seed
from synkit.simulation import performance
from synkit.simulation.scenarios import Scenario, resolve_scenarios
from synkit.simulation.trials import run_trials

if TYPE_CHECKING:
    from synkit.report.page import Page


@attrs.frozen(eq=False, repr=False, kw_only=True)
class SimulationResult(Result):
    """A simulation study. Errors are in points, but `points` uses the analysis scale."""

    FILES: ClassVar[tuple[str, ...]] = (
        "simulation.csv",
        "runs.csv",
        "points.csv",
        "differences.csv",
    )

    summary: pd.DataFrame
    """One row for each scenario and analysis."""

    runs: pd.DataFrame
    """One row for each experiment and analysis, with its verdict or the reason for failure."""

    points: pd.DataFrame
    """One row for each scenario, analysis and combination dose: Table 2 of Kong & Lee (2008)."""

    differences: pd.DataFrame
    """One row for each scenario, measure and pair of analyses: a paired test."""

    level: float
    """The confidence level of the analyses and of the paired tests."""

    def _build_page(self) -> Page:
        from synkit.report.simulation.page import build_simulation_page

        return build_simulation_page(self.summary, self.points, self.differences, self.level)

    def files(self) -> dict[str, Content]:
        tables = self.summary, self.runs, self.points, self.differences
        return dict(zip(self.FILES, tables, strict=True))

    def __str__(self) -> str:
        return build_simulation_summary(self.summary, self.differences, self.level).render_text()


@record_provenance("compare-methods")
def simulate(
    scenario: Scenario,
    *,
    runs: int = 200,
    rng: Rng = defaults.SEED,
    jobs: int | None = None,
    progress: Progress | None = None,
    name: str = "scenario",
    **options: Any,
) -> SimulationResult:
    """Analyse `runs` simulated experiments, and score the results against their truth.

    :param scenario: Any function from a random generator to a `Simulated`.
    :param runs: The number of experiments.
    :param rng: A seed or generator, which fixes the experiments and their resamples.
    :param jobs: The number of processes, by default one per core. Results do not depend on it.
    :param progress: Called with a label, the runs finished and their total.
    :param name: The scenario's name in the tables.
    :param options: Those of `analyze`: `method`, the four plugins, `resamples`, `level` and
        `min_effect`.
    """
    analyses = [resolve_settings(rng=rng, **options)]
    return _run_study({name: scenario}, analyses, runs, jobs, None, progress)


@record_provenance("compare-methods")
def compare_analyses(
    scenarios: Mapping[str, Scenario] | Sequence[str] | str = "additive,bump,potency,antagonism",
    *,
    methods: Sequence[str | Method] | str = (defaults.METHOD,),
    marginals: Sequence[str | Marginal | None] = (None,),
    kernels: Sequence[str | Kernel | None] = (None,),
    weights: Sequence[str | Weights | None] = (None,),
    references: Sequence[str | Reference | None] = (None,),
    runs: int = 200,
    rng: Rng = defaults.SEED,
    jobs: int | None = None,
    scheduler: str | Executor | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> SimulationResult:
    """Run `simulate` for every combination of the choices, on the same experiments.

    Plugins are names or objects, and None stands for the method's default. A method is combined
    only with the kinds of plugin that it accepts.

    :param scenarios: A mapping from names to scenarios, or the names of built-in ones.
    :param methods: The analysis methods to compare, or ``"all"`` for every one installed.
    :param marginals: The single-drug curves to compare.
    :param kernels: The kernels to compare.
    :param weights: The resampling weights to compare.
    :param references: The models of additivity to compare.
    :param runs: The number of experiments in each scenario.
    :param rng: A seed or generator, which fixes the experiments and their resamples.
    :param jobs: The number of processes, by default one per core. Results do not depend on it.
    :param scheduler: The address of a dask scheduler, or an executor, on which to run the analyses.
    :param progress: Called with a label, the runs finished and their total.
    :param options: Those of `analyze`: `resamples`, `level` and `min_effect`.
    """
    if isinstance(methods, str):
        is_all = methods == "all"
        methods = load_registry().list_names(Method.kind) if is_all else split_specs(methods)
    choice_lists = (methods, marginals, kernels, weights, references)
    if not scenarios or any(isinstance(choices, str) or not choices for choices in choice_lists):
        raise InputError("`scenarios` must not be empty, and each choice must be a non-empty list.")
    seed = resolve_seed(rng)
    analyses: list[Settings] = []
    for choices in itertools.product(*choice_lists):
        method: Method = resolve_plugin(Method, choices[0])
        plugins: dict[str, Any] = dict(zip(PLUGIN_OPTIONS, choices, strict=True))
        analysis = {kind: plugins[kind] for kind in ("method", *method.defaults)}
        if (settings := resolve_settings(rng=seed, **analysis, **options)) not in analyses:
            analyses.append(settings)
    scenarios = resolve_scenarios(scenarios)
    with open_executor(scheduler) as executor:
        return _run_study(scenarios, analyses, runs, jobs, executor, progress)


def _run_study(
    scenarios: Mapping[str, Scenario],
    analyses: Sequence[Settings],
    run_count: int,
    jobs: int | None,
    executor: Executor | None,
    progress: Progress | None,
) -> SimulationResult:
    """Run each analysis in each scenario. Failures are warnings, unless every run fails."""
    if not 2 <= run_count <= 1_000_000:
        raise InputError(f"`runs` must be from 2 to 1,000,000, got {run_count}.")
    plugins = pd.DataFrame(map(convert_to_keywords, analyses))[list(PLUGIN_OPTIONS)].fillna("")
    labels, worker_count = label_analyses(plugins), resolve_worker_count(jobs)
    if labels.duplicated().any():
        duplicate = labels[labels.duplicated()].iloc[0]
        raise InputError(f"Two of the analyses are named '{duplicate}'. Rename a plugin.")
    tables: list[list[pd.DataFrame]] = []
    scores_by_scenario: dict[str, dict[str, pd.DataFrame]] = {name: {} for name in scenarios}
    failure_messages = []

    def report_progress(label: str, finished_count: int) -> None:
        if progress:
            total_count = run_count * len(scenarios) * len(analyses)
            progress(label, run_count * len(tables) + finished_count, total_count)

    for name, (index, settings) in itertools.product(scenarios, enumerate(analyses)):
        callback = partial(report_progress, f"Simulating {name}")
        trials = run_trials(scenarios[name], settings, run_count, worker_count, executor, callback)
        scores = pd.DataFrame([{"run": run, **trial.scores} for run, trial in enumerate(trials, 1)])
        scores_by_scenario[name][labels[index]] = scores
        if failures := scores["failure"].dropna().tolist():
            failure_messages.append(
                f"{len(failures)} of {run_count} runs of '{name}' failed under '{labels[index]}'; "
                f"the first: {failures[0].rstrip('.')}."
            )
        keys = {"scenario": name, **plugins.iloc[index].to_dict()}
        parts = performance.summarize_scores(scores), scores, performance.summarize_points(trials)
        tables.append([pd.DataFrame(keys, index=part.index).join(part) for part in parts])
    summary, runs, points = (
        pd.concat(parts, ignore_index=True) for parts in zip(*tables, strict=True)
    )
    if runs["failure"].notna().all():
        raise InputError(failure_messages[0])
    for message in failure_messages:
        warn(message)
    level = analyses[0].level
    differences = performance.build_difference_table(scores_by_scenario, compute_alpha(level))
    return SimulationResult(
        summary=summary, runs=runs, points=points, differences=differences, level=level
    )
