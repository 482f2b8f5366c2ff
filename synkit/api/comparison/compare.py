"""`compare_designs`: criteria, baselines and user-supplied designs under one model."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from typing import Any, Unpack

import numpy as np

from synkit.api.comparison import arguments
from synkit.api.comparison.result import ComparisonResult
from synkit.api.design import base
from synkit.api.provenance import record_provenance
from synkit.design.search import check_design_size
from synkit.io.cells.sheets import Source
from synkit.io.options import ReadoutOptions, expand_reading_options
from synkit.models import validators
from synkit.plugin import Criterion, Kernel, Method
from synkit.runtime import defaults
from synkit.runtime.cluster import open_executor
from synkit.runtime.parallel import Progress, limit_blas_threads
from synkit.runtime.seeds import Rng, resolve_seed
from synkit.simulation.comparison import strategies, tables
from synkit.simulation.comparison.ranking import build_difference_table
from synkit.simulation.comparison.refit import RefitEvaluator
from synkit.simulation.comparison.runner import ComparisonRunner
from synkit.simulation.comparison.table_truth import TableTruth
from synkit.simulation.comparison.trials import DesignTrials
from synkit.simulation.comparison.truths import resolve_truth
from synkit.study.definition import StudySource, load_study
from synkit.study.design_table import build_design_table
from synkit.study.model import resolve_model, resolve_terms_model
from synkit.study.region import build_feasible_region
from synkit.study.runs import DesignSource, pool_runs


@expand_reading_options
@record_provenance("compare")
def compare_designs(
    study: StudySource,
    runs: int | Sequence[int] | None = None,
    *,
    wells: int | Sequence[int] | None = None,
    criteria: str | Criterion | Sequence[str | Criterion] | None = None,
    design: DesignSource | Sequence[DesignSource] | Mapping[str, DesignSource] | None = None,
    baseline: str = "random",
    objective: str | None = None,
    rounds: int | None = None,
    method: str | Method | None = None,
    effect: float | None = None,
    truth: str | Source | Callable[..., Any] | None = None,
    sd: float | None = None,
    seeds: int | None = None,
    prior_ratio: float | Sequence[float] | None = None,
    phi: float | Sequence[float] | None = None,
    kernel: str | Kernel | Sequence[str | Kernel] | None = None,
    match: bool = True,
    starts: int | None = None,
    rng: Rng = defaults.SEED,
    jobs: int | None = None,
    scheduler: str | Executor | None = None,
    progress: Progress | None = None,
    **reading: Unpack[ReadoutOptions],
) -> ComparisonResult:
    """Build a design of each size under each criterion, and evaluate them all alike.

    A random design, a Latin hypercube and Sobol points always take part. Only designs with equal
    numbers of wells are ranked together.

    :param study: A `Study`, or the path of its file.
    :param runs: The runs to compare at, or several counts. Each run has the study's replicates.
    :param wells: Instead of `runs`, the whole budget of wells, or several. With neither, the
        budgets are those of `design`.
    :param criteria: Names or `Criterion` objects. By default, every one installed.
    :param design: A design made elsewhere, a list of them, or a mapping from names to them.
    :param baseline: The name of the design against which every other is tested.
    :param objective: What ranks the designs: ``"prediction"``, ``"regret"`` or ``"power"``. By
        default it is regret with several `rounds`, and otherwise prediction.
    :param rounds: The number of rounds, each of `runs` or `wells`. After the first, criteria see
        the fit to all readings so far.
    :param method: For power, the analysis method. By default, that of `analyze`.
    :param effect: For power, the peak synergy in points, by default 15. Negative is antagonism.
    :param truth: What each design is run on, and then predicts as `fit_response` would: ``"hill"``
        for random dose-response surfaces, ``"network"``, a table or file of readings at every
        combination, ``"none"``, or a function. ``truth(doses)`` maps real doses (wells, drugs) to
        responses, ``truth(doses, rng)`` returns readings with their noise, and ``truth(rng)``
        returns either kind of function for each seed. By default it is the study's network, or
        else ``"hill"`` if regret or rounds need a truth.
    :param sd: The noise of one well, in points, where the truth is no table. By default, 5.
    :param seeds: How many times to repeat it all, with new searches, noise and random surfaces.
        By default 8 with a `truth`, rounds, regret or power, and otherwise 1.
    :param prior_ratio: Each value gets designs of its own, still evaluated under the study's value.
        A study with no ``[model]`` then has the paper's model, whose setting this is.
    :param phi: The same for φ.
    :param kernel: The same for the kernel: names or `Kernel` objects.
    :param match: Whether to build larger designs, to find the wells that match the best.
    :param starts: The random starts of each search: by default 4, or 2 above 100 runs.
    :param rng: A seed or a generator. The same seed gives the same numbers.
    :param jobs: The cores to use, by default all. It changes no number.
    :param scheduler: The address of a dask scheduler, or an executor, on which to run the trials.
    :param progress: Called with a label, the steps done and the steps in all.
    """
    study, seed, starts = load_study(study), resolve_seed(rng), base.validate_starts(starts)
    if unknown := reading.keys() - ReadoutOptions.__annotations__.keys():
        raise TypeError(f"compare_designs() got an unexpected keyword argument '{min(unknown)}'")
    sd = None if sd is None else validators.check_non_negative(sd, "`sd`")
    round_count = 1 if rounds is None else validators.check_count(rounds, "`rounds`")
    objective = arguments.resolve_objective(objective, rounds, truth, method, effect)
    needs_truth = objective == "regret" or rounds is not None
    is_simulated = needs_truth or objective == "power" or arguments.is_truth_given(truth)
    all_seeds = arguments.list_seeds(seed, seeds, is_simulated)
    truth = arguments.select_truth(study, truth, needs_truth)
    all_criteria = strategies.resolve_criteria(criteria, has_readings=round_count > 1)
    sweeps = strategies.validate_sweeps(prior_ratio, phi, kernel)

    region, ground_truth, power = build_feasible_region(study), None, None
    if objective == "power":
        power = arguments.build_power_evaluator(study, method, effect, sd, seed)
    elif ground_truth := resolve_truth(study, region, truth, sd, all_seeds, reading):
        study, region = ground_truth.study, ground_truth.region
    notes = [*(power.notes if power else ()), *arguments.check_direction(ground_truth, needs_truth)]
    design_tables = strategies.load_user_designs(study, design)
    user_designs = arguments.pool_user_designs(study, design_tables, is_analyzed=bool(power))
    shared_runs = power.shared_runs if power else pool_runs(study, [])
    study, run_counts = arguments.resolve_sizes(
        study, runs, wells, user_designs, round_count, int(shared_runs.well_counts.sum())
    )
    check_design_size(shared_runs.coordinates, round_count * max(run_counts))

    model = resolve_model(study, rng=seed, jobs=jobs, progress=progress, force_terms=bool(sweeps))
    problem, refit = shared_runs.build_problem(study, model.model, region), None
    input_files = [path for table in design_tables.values() for path in table.input_files]
    if isinstance(ground_truth, TableTruth):
        for user_design in user_designs.values():
            ground_truth = ground_truth.exclude_from_tests(user_design.coordinates)
    if ground_truth:
        terms_model = model if study.network else resolve_terms_model(study, seed, jobs, progress)
        refit = RefitEvaluator(study, ground_truth, terms_model.model)
        input_files += ground_truth.inputs
        notes += ground_truth.notes
    compared = strategies.build_strategies(
        study, model, problem, all_criteria, sweeps, user_designs
    )
    for criterion in filter(strategies.needs_readings, all_criteria):
        notes.append(f"With no readings yet, {criterion} began with {base.DEFAULT_CRITERION}.")
    baseline = strategies.resolve_baseline(baseline, compared)
    trials = DesignTrials(
        strategies=compared,
        round_count=round_count,
        refit=refit,
        power=power,
        has_curve_prior="curves" in model.values,
        starts=starts,
        jobs=jobs,
    )
    measure = objective if objective != "prediction" else "true_rmse" if refit else "overall_armse"
    with open_executor(scheduler) as executor, limit_blas_threads():
        runner = ComparisonRunner(trials, all_seeds, executor, progress)
        entries = runner.evaluate_strategies(run_counts, criteria is None or len(run_counts) > 1)
        matches = []
        if objective == "prediction":
            matches = runner.find_wells_to_match(entries, measure, match and round_count == 1)
        scored = [c for c in all_criteria if not strategies.needs_readings(c)]
        seed_table = tables.build_seed_table(entries, all_seeds, scored, problem, model.f_variance)
    comparison = tables.build_comparison_table(entries, seed_table, matches)
    first_wells = [entry.strategy.expand_to_wells(entry.results[0].design) for entry in entries]
    return ComparisonResult(
        inputs=(*study.inputs, *input_files),
        study=study,
        model=model,
        region=region,
        seed=seed,
        criteria=tuple(map(str, all_criteria)),
        baseline=baseline,
        measure=measure,
        comparison=comparison,
        seeds=seed_table,
        differences=build_difference_table(comparison, seed_table, baseline),
        rounds=None if rounds is None else tables.build_round_table(entries, round_count),
        designs={
            index: build_design_table(study, study.doses(x), np.ones(len(x)))
            for index, x in enumerate(first_wells)
        },
        fraction_of_space=tables.build_fraction_curves(entries),
        truth=ground_truth.name if ground_truth else None,
        notes=tuple(dict.fromkeys([*notes, *runner.notes])),
    )
