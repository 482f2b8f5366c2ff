"""Each drug's assumed curve, from the study's ``[[drug]]`` section or from its pilot data."""

import attrs
import numpy as np
import pandas as pd

from synkit.builtin.marginals.hill import Hill
from synkit.builtin.references import Loewe
from synkit.fitting.single_drugs import single_drug_margins
from synkit.models.block import Block
from synkit.models.dose_groups import DoseGroups
from synkit.models.drug import Drug
from synkit.runtime.errors import InputError
from synkit.runtime.wording import format_list
from synkit.simulation.power.layouts import CandidateSet
from synkit.simulation.power.truths import CurveAssumptions
from synkit.study.definition import Study
from synkit.study.pilot import read_pilot

MIN_PILOT_DOSES = 3
MIN_PILOT_EFFECT = 0.2
"""The smallest fraction affected, at a drug's highest pilot dose, that determines its IC50."""


def resolve_curves(study: Study) -> pd.DataFrame:
    """Return a row for each drug: drug, unit, ic50, slope, max_effect, and their source."""
    pilot, rows = None, []
    if names := [drug.name for drug in study.drugs if drug.ic50 is None]:
        if study.pilot is None:
            raise InputError(
                f"{study.label}: the doses are chosen around each drug's IC50, and there is none "
                f"for {format_list(names)}. Add an approximate one to its [[drug]] section, such "
                "as ic50 = 0.5, or name a [pilot] file that holds the drug alone."
            )
        pilot = read_pilot(study, study.pilot)
    for drug_index, drug in enumerate(study.drugs):
        source = "the study"
        if pilot is not None and drug.ic50 is None:
            drug, source = _fit_pilot_curve(drug, drug_index, pilot), "the pilot"
        rows.append((drug.name, drug.unit, drug.ic50, drug.slope, drug.max_effect, source))
    return pd.DataFrame(rows, columns=["drug", "unit", "ic50", "slope", "max_effect", "source"])


def build_assumptions(
    study: Study, candidates: CandidateSet, curves: pd.DataFrame, ic50_fold: float, effect: float
) -> CurveAssumptions:
    """Combine `curves` with the sets of drugs that the constraints allow at their lowest doses."""
    lowest_levels = [np.argmax(doses > 0, keepdims=True) for doses in candidates.listed_doses]
    if not len(combinations := candidates.build_grid(lowest_levels)):
        raise InputError(
            f"{study.label}: its [constraints] allow no well with two drugs, so no synergy can be "
            "detected. Relax them."
        )
    return CurveAssumptions(
        **{name: curves[name].to_numpy(dtype=float) for name in ("ic50", "slope", "max_effect")},
        ic50_fold=ic50_fold,
        drug_sets=sorted(tuple(np.flatnonzero(doses).tolist()) for doses in combinations),
        effect=effect,
    )


def _fit_pilot_curve(drug: Drug, drug_index: int, pilot: Block) -> Drug:
    """Return `drug` with the Hill curve fitted to its monotherapy wells and the controls."""
    well_mask = ~np.delete(pilot.doses, drug_index, axis=1).any(axis=1)
    doses = pilot.doses[well_mask][:, [drug_index]]
    hint = f"Give {drug.name} an ic50 in its [[drug]] section, and a max_effect if it is weak."
    if (dose_count := len(np.unique(doses[doses > 0]))) < MIN_PILOT_DOSES:
        raise InputError(
            f"{pilot.name} ([pilot]): an IC50 needs {drug.name} alone at {MIN_PILOT_DOSES} "
            f"doses, and the file has {dose_count}. {hint}"
        )
    block = Block(
        name=pilot.name,
        drugs=(drug.name,),
        units=(drug.unit,),
        doses=doses,
        response=pilot.response[well_mask],
        scale=pilot.scale,
        rows=pilot.rows[well_mask],
    )
    params = single_drug_margins(block, DoseGroups.of(block), Hill(), Loewe())[0].curves.params[0]
    baseline, effect, log_ec50, log_slope = params[0].tolist()
    max_observed = 1 - Hill().curve(doses.max(axis=0), params).item() / baseline
    if max_observed < MIN_PILOT_EFFECT:
        raise InputError(
            f"{pilot.name} ([pilot]): {drug.name} has an effect of only {100 * max_observed:z.0f} "
            f"points at its top dose, so its IC50 cannot be estimated. {hint}"
        )
    return attrs.evolve(
        drug,
        ic50=float(np.exp(log_ec50)),
        slope=drug.slope if drug.has_slope else float(np.exp(log_slope)),
        max_effect=drug.max_effect if drug.has_max_effect else min(effect / baseline, 1.0),
    )
