"""`plan_power`, and the validation of its arguments."""

from concurrent.futures import Executor

import attrs

from synkit.api.analysis.settings import resolve_settings
from synkit.api.plates.lay_out import lay_out_plates
from synkit.api.power.result import PowerResult
from synkit.api.provenance import record_provenance
from synkit.models import validators
from synkit.models.plates import Plate
from synkit.plugin import Method
from synkit.report.power.data import PowerRequest
from synkit.runtime import defaults
from synkit.runtime.errors import InputError, warn
from synkit.runtime.parallel import Progress, limit_blas_threads, resolve_worker_count
from synkit.runtime.seeds import Rng, spawn_rng
from synkit.simulation.power import tables
from synkit.simulation.power.allocation import TargetedAllocation
from synkit.simulation.power.curves import build_assumptions, resolve_curves
from synkit.simulation.power.layouts import MAX_WELLS, CandidateSet
from synkit.simulation.power.repeats import estimate_pooled_power
from synkit.simulation.power.search import Evaluation, LayoutSearch, run_final_trials
from synkit.simulation.power.trials import TrialConfig, check_method, open_runner
from synkit.simulation.power.user_layout import build_user_layout
from synkit.study.definition import Study, StudySource, load_study
from synkit.study.runs import DesignSource, load_design

_POINTS = "points, where full effect is 100"
_RANGES = {
    "effect": (-60, 60, f"{_POINTS}, such as 10"),
    "sd": (0.5, 50, f"{_POINTS}, such as 5"),
    "power": (0.1, 0.99, "as a fraction, such as 0.8"),
    "between_sd": (0, 50, f"{_POINTS}, such as 3"),
    "ic50_fold": (1, 100, "as a factor, such as 2"),
    "max_wells": (1, MAX_WELLS, "wells"),
}
"""The minimum, maximum and unit of each numeric argument."""


@record_provenance("power")
def plan_power(
    study: StudySource,
    effect: float,
    sd: float,
    *,
    power: float = defaults.POWER,
    method: str | Method = defaults.METHOD,
    design: DesignSource | None = None,
    between_sd: float | None = None,
    ic50_fold: float = defaults.IC50_FOLD,
    max_wells: int = defaults.MAX_WELLS,
    plate_size: int | None = None,
    level: float = defaults.LEVEL,
    min_effect: float = defaults.MIN_EFFECT,
    rng: Rng = defaults.SEED,
    jobs: int | None = None,
    scheduler: str | Executor | None = None,
    progress: Progress | None = None,
) -> PowerResult:
    """Find the layout with the fewest wells in which `analyze` will detect a synergy.

    Experiments are simulated around each drug's IC50, with synergies of several shapes, and
    analysed by `method`. The power is the fraction that get the verdict ``synergy``.

    :param study: A `Study` of two or three drugs, or the path of its file. Each drug needs an
        ``ic50``, or monotherapy wells in the pilot.
    :param effect: The largest departure from additivity, in points. Negative for an antagonism.
    :param sd: The noise SD of one well, in points.
    :param power: The target power.
    :param method: The analysis method, by name or as an object.
    :param design: A layout to evaluate instead of searching: a file, a
        DataFrame with a column for each drug, or a result with a `design`.
    :param between_sd: The SD of mean synergy between independent experiments, in points. With it,
        the result also gives the number of experiments that a pooled verdict needs.
    :param ic50_fold: The factor by which an IC50 may be wrong, either way.
    :param max_wells: The maximum number of wells that the search may choose.
    :param plate_size: 96, 384 or 1536, to count each plate's controls and lay the plates out.
    :param level: The confidence level that the analysis will use.
    :param min_effect: The smallest departure that the analysis will treat as relevant, in points.
    :param rng: A seed or a generator. The same seed gives the same numbers.
    :param jobs: The number of processes, by default one per core. Results do not depend on it.
    :param scheduler: The address of a dask scheduler, or an executor, on which to run the trials.
    :param progress: Called with a label, the number of finished steps and their total.
    """
    study, worker_count = load_study(study), resolve_worker_count(jobs)
    settings = resolve_settings(method=method, level=level, min_effect=min_effect, rng=rng)
    check_method(settings.method, is_pooled=between_sd is not None)
    analysis = str(settings.method), settings.level, settings.min_effect, settings.seed
    request = PowerRequest(effect, sd, power, between_sd, ic50_fold, max_wells, *analysis)
    _check_request(request)
    plate = None if plate_size is None else Plate.from_size(plate_size, study.plates)
    _check_drugs(study)
    candidates, curves = CandidateSet.from_study(study, plate), resolve_curves(study)
    assumptions = build_assumptions(study, candidates, curves, ic50_fold, effect / 100)
    input_files = study.inputs
    if design is None:
        _check_dose_series(study, candidates)
        allocation_rng = spawn_rng(settings.seed, "power", "aim")
        with limit_blas_threads():
            allocation = TargetedAllocation.from_assumptions(
                assumptions, candidates, max_wells, allocation_rng
            )
        if allocation.min_well_count > max_wells:
            raise InputError(
                f"`max_wells` is {max_wells}, but the smallest layout, with its single drugs and "
                f"controls, has {allocation.min_well_count} wells. Raise `max_wells`."
            )
    else:
        design_table = load_design(study, design)
        layout = build_user_layout(study, design_table, plate)
        input_files += design_table.input_files

    config, repeats = TrialConfig(assumptions=assumptions, sd=sd / 100, settings=settings), None
    with open_runner(config, worker_count, progress, scheduler) as runner:
        if design is None:
            search = LayoutSearch(runner, allocation, power, max_wells)
            chosen, evaluations = search.find_layout(), list(search.evaluations.values())
        else:
            evaluations = [chosen := run_final_trials(runner, layout)]
        _report_failed_trials(chosen)
        if between_sd is not None:
            pooled = estimate_pooled_power(runner, chosen.layout, between_sd / 100, power)
            repeats = tables.tabulate_repeats(pooled, chosen.layout.well_count, power)

    evaluations.sort(key=lambda evaluation: (evaluation.layout.name, evaluation.layout.well_count))
    result = PowerResult(
        inputs=input_files,
        study=study,
        question=request,
        searched=design is None,
        curves=curves,
        power=tables.tabulate_power(evaluations, chosen, power),
        design=tables.tabulate_design(study.names, chosen.layout),
        layouts=tables.tabulate_layouts(study.names, [item.layout for item in evaluations]),
        shapes=tables.tabulate_shapes(chosen.outcomes),
        repeats=repeats,
    )
    if plate is None:
        return result
    plates = lay_out_plates(study, result.design, plate_size=plate.size, rng=settings.seed)
    return attrs.evolve(result, plates=plates)


def _check_request(request: PowerRequest) -> None:
    for name, (low, high, unit) in _RANGES.items():
        if (value := getattr(request, name)) is None and name == "between_sd":
            continue
        if not low <= validators.check_number(value, f"`{name}`") <= high:
            raise InputError(f"`{name}` must be from {low} to {high} {unit}, got {value:g}.")
    if abs(request.effect) < 1:
        raise InputError(
            f"`effect` is in {_POINTS}, and {request.effect:g} is too small to detect. "
            "For a departure of 10% of the response span, give 10."
        )
    validators.check_count(request.max_wells, "`max_wells`")


def _check_drugs(study: Study) -> None:
    if len(study.drugs) not in (2, 3):
        raise InputError(
            f"{study.label}: power is planned for two or three drugs, and it has "
            f"{len(study.drugs)}. Give a study of the drugs whose synergy is to be tested."
        )
    if "replicates" in map(str.casefold, study.names):
        raise InputError(f"{study.label}: 'replicates' is a column of the layout. Rename the drug.")


def _check_dose_series(study: Study, candidates: CandidateSet) -> None:
    for drug_index, name in enumerate(study.names):
        if len(candidates.find_monotherapy_levels(drug_index)) < 2:
            raise InputError(
                f"{study.label}: {name} needs at least two doses above 0 that the constraints "
                "allow, or its curve cannot be fitted. List a dilution series around its IC50."
            )


def _report_failed_trials(chosen: Evaluation) -> None:
    errors, trial_count = chosen.outcomes.errors, len(chosen.outcomes)
    if len(errors) == trial_count:
        raise InputError(f"The layout '{chosen.layout.name}' cannot be analysed: {errors[0]}.")
    if errors:
        warn(
            f"{len(errors):,} of {trial_count:,} simulated experiments could not be analysed, and "
            f"count as undetected. The first error: {errors[0]}."
        )
