"""Validation and defaults of the arguments of `compare_designs`."""

from collections.abc import Mapping
from typing import Any

import attrs

from synkit.api.analysis.settings import resolve_settings
from synkit.io.wells.readout import UNSETTLED
from synkit.models import validators
from synkit.models.arguments import validate_values
from synkit.plugin import Method
from synkit.runtime import defaults
from synkit.runtime.errors import InputError, format_suggestion
from synkit.runtime.seeds import spawn_rng
from synkit.simulation.comparison.detection import DEFAULT_EFFECT, PowerEvaluator
from synkit.simulation.comparison.truths import DEFAULT_NOISE_SD, Truth
from synkit.simulation.power.user_layout import build_user_layout
from synkit.study.definition import Study
from synkit.study.runs import DesignTable, ObservedRuns, pool_runs

OBJECTIVES = ("prediction", "power", "regret")
DEFAULT_SIMULATED_SEEDS = 8
"""One seed is too few: the true error varies by about 20% between simulated experiments."""
MAX_SEEDS = 1000


def is_truth_given(truth: Any) -> bool:
    return truth is not None and not (isinstance(truth, str) and truth.casefold() == "none")


def resolve_objective(
    objective: str | None, rounds: int | None, truth: Any, method: Any, effect: float | None
) -> str:
    """Return the objective, after rejecting the arguments that do not apply to it."""
    if objective is None:
        objective = "regret" if rounds and rounds > 1 else "prediction"
    if objective not in OBJECTIVES:
        suggestion = format_suggestion(str(objective), OBJECTIVES)
        raise InputError(f"`objective` cannot be {objective!r}. {suggestion}")
    if objective != "power" and (method is not None or effect is not None):
        raise InputError('`method` and `effect` apply only to `objective="power"`. Give that too.')
    if objective == "power" and (rounds is not None or is_truth_given(truth)):
        raise InputError(
            '`objective="power"` simulates its own synergies, in one round. Omit `truth` and '
            "`rounds`, and give the size of the synergy as `effect`."
        )
    return objective


def select_truth(study: Study, truth: Any, is_required: bool) -> Any:
    if truth is None:
        return "network" if study.network else "hill" if is_required else "none"
    if is_required and not is_truth_given(truth):
        raise InputError(
            'Regret and `rounds` need readings. Give a `truth`, such as `truth="hill"`.'
        )
    return truth


def check_direction(truth: Truth | None, is_required: bool) -> list[str]:
    """Return a note if the direction of effect is unknown, or raise it if that `is_required`."""
    if not truth or truth.scale.basis != UNSETTLED:
        return []
    message = (
        "It is not clear which way the truth moves when a drug works, so no curves can be fitted "
        "and there is no regret. Give `direction` as decreasing or increasing."
    )
    if is_required:
        raise InputError(message)
    return [message]


def list_seeds(first_seed: int, count: int | None, is_simulated: bool) -> list[int]:
    if count is None:
        count = DEFAULT_SIMULATED_SEEDS if is_simulated else 1
    if validators.check_count(count, "`seeds`") > MAX_SEEDS:
        raise InputError(f"`seeds` must be at most {MAX_SEEDS:,}, got {count:,}.")
    return [first_seed, *spawn_rng(first_seed, "seeds").integers(2**31, size=count - 1).tolist()]


def build_power_evaluator(
    study: Study, method: str | Method | None, effect: float | None, sd: float | None, seed: int
) -> PowerEvaluator:
    effect = DEFAULT_EFFECT if effect is None else validators.check_number(effect, "`effect`")
    if not 1 <= abs(effect) <= 60:
        raise InputError(f"`effect` must be from 1 to 60 points, of either sign, got {effect:g}.")
    settings = resolve_settings(method=method or defaults.METHOD, rng=seed)
    return PowerEvaluator.from_study(
        study, settings, effect, DEFAULT_NOISE_SD if sd is None else sd
    )


def pool_user_designs(
    study: Study, tables: Mapping[str, DesignTable], is_analyzed: bool
) -> dict[str, ObservedRuns]:
    """Count each design's wells. If it `is_analyzed`, it gets the wells that `plan_power` adds."""
    designs = {name: pool_runs(study, [table]) for name, table in tables.items()}
    for name in tables if is_analyzed else ():
        layout = build_user_layout(study, tables[name], None)
        x, well_counts = study.coordinates(layout.doses), layout.replicates.astype(float)
        designs[name] = attrs.evolve(designs[name], coordinates=x, well_counts=well_counts)
    return designs


def resolve_sizes(
    study: Study,
    runs: Any,
    wells: Any,
    user_designs: Mapping[str, ObservedRuns],
    round_count: int,
    shared_well_count: int,
) -> tuple[Study, list[int]]:
    """Return the study with the wells of one run as its replicates, and the runs of a round.

    A budget of `wells` includes `shared_well_count`, and is spent in runs of one well, which may
    repeat. The budgets of `user_designs` keep the study's replicates if those divide them.
    """
    if runs is not None and wells is not None:
        raise InputError("Give the sizes as `runs` or as `wells`, not both.")
    if runs is not None:
        return study, validate_values(runs, validators.check_count, "`runs`")
    replicates = 1
    if wells is None:
        if not user_designs or round_count > 1:
            alternative = ", or give a `design`" if round_count == 1 else ""
            raise InputError(f"Give the sizes as `runs` or `wells`, such as 50,100{alternative}.")
        wells = [round(design.well_counts.sum()) for design in user_designs.values()]
        if all((count - shared_well_count) % study.replicates == 0 for count in wells):
            replicates = study.replicates
    well_counts = validate_values(wells, validators.check_count, "`wells`")
    if min(well_counts) <= shared_well_count:
        raise InputError(
            f"`wells` must exceed the {shared_well_count} control and single-drug wells that the "
            f"analysis needs, got {min(well_counts)}."
        )
    if replicates != study.replicates:
        study = study.with_model(replicates=replicates)
    return study, [(count - shared_well_count) // replicates for count in well_counts]
