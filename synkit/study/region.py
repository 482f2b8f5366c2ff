"""Converting a study's constraints to its feasible region of candidates."""

from collections.abc import Callable
from typing import Any

import numpy as np

from synkit.gp import Lattice, Limit, Region
from synkit.runtime.arrays import Bools, Floats
from synkit.runtime.errors import InputError
from synkit.study.definition import Study


def build_feasible_region(study: Study) -> Region:
    """Build the set of combinations that meet the constraints. Raise if none holds a drug."""
    lattice, limits = Lattice(study.levels), _build_limits(study)
    # Costs rise with dose, so a limit that allows any treated well allows a minimal one.
    minimal_points = np.eye(lattice.drugs + 1, lattice.drugs, dtype=np.int64)
    if not any(drug.doses[0] for drug in study.drugs):
        minimal_points = minimal_points[:-1]
    for limit in limits:
        if not limit.allows(minimal_points).any():
            raise _make_infeasible_error(study, limit.name)
    predicate = study.constraints.predicate
    region = Region(lattice, limits, _wrap_predicate(predicate, study) if predicate else None)
    if predicate and not study.doses(lattice.coordinates(region.points[:2])).any():
        raise _make_infeasible_error(study, "predicate")
    return region


def _make_infeasible_error(study: Study, constraint_name: str) -> InputError:
    return InputError(
        f"{study.label}: no well with a drug in it was found to meet the constraint "
        f"{constraint_name}. Relax it, or list lower doses."
    )


def _build_limits(study: Study) -> tuple[Limit, ...]:
    """Express the constraints as bounds on sums of per-drug costs, and drop the inactive ones."""
    constraints, limits = study.constraints, []
    presence_costs = {index: np.sign(drug.doses) for index, drug in enumerate(study.drugs)}
    if max_drugs := constraints.max_drugs_per_well:
        limits.append(Limit(f"max_drugs_per_well = {max_drugs}", presence_costs, max_drugs))
    if max_percent := constraints.max_solvent_percent:
        solvent_costs: dict[int, Any] = {
            index: 100 * np.array(drug.doses) / (drug.stock_dose or np.inf)
            for index, drug in enumerate(study.drugs)
        }
        limits.append(Limit(f"max_solvent_percent = {max_percent:g}", solvent_costs, max_percent))
    for group in constraints.never_combine:
        costs = {index: presence_costs[index] for index in study.indices(group)}
        limits.append(Limit(f"never_combine = {list(group)}", costs, 1))
    top_levels = np.array(study.levels) - 1
    return tuple(limit for limit in limits if not limit.allows(top_levels))


def _wrap_predicate(predicate: Callable[[Any], Any], study: Study) -> Callable[[Floats], Bools]:
    """Adapt a predicate on a DataFrame of doses to coordinates, and validate what it returns."""

    def is_feasible(x: Floats) -> Bools:
        hint = "It receives a DataFrame of doses, and must return True or False for each row."
        try:
            mask = np.asarray(predicate(study.dose_table(x)))
        except Exception as error:
            raise InputError(
                f"The constraints' predicate raised {type(error).__name__}: {error}. {hint}"
            ) from error
        if mask.shape != (len(x),) or mask.dtype != bool:
            raise InputError(
                f"The constraints' predicate returned {mask.dtype} of shape {mask.shape} "
                f"for {len(x)} rows. {hint}"
            )
        return mask

    return is_feasible
