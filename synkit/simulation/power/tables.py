"""The tables of a power plan, whose columns `PowerResult` documents."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from synkit.simulation.power.layouts import PowerLayout
from synkit.simulation.power.repeats import OutcomesByCount
from synkit.simulation.power.search import Evaluation
from synkit.simulation.power.trials import TrialOutcomes
from synkit.simulation.power.truths import SHAPES


def _make_power_columns(outcomes: TrialOutcomes) -> dict[str, float]:
    return {"power": outcomes.power, "power_error": outcomes.standard_error}


def tabulate_power(
    evaluations: Sequence[Evaluation], chosen: Evaluation, target_power: float
) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "layout": evaluation.layout.name,
            "replicates": evaluation.layout.mean_replicates,
            "wells": evaluation.layout.well_count,
            **_make_power_columns(evaluation.outcomes),
            "chosen": evaluation is chosen,
            "reached": evaluation.outcomes.power >= target_power,
            "trials": len(evaluation.outcomes),
        }
        for evaluation in evaluations
    )


def tabulate_design(drug_names: Sequence[str], layout: PowerLayout) -> pd.DataFrame:
    table = pd.DataFrame(layout.doses, columns=list(drug_names))
    table.insert(0, "run", np.arange(len(table)) + 1)
    return table.assign(replicates=layout.replicates)


def tabulate_layouts(drug_names: Sequence[str], layouts: Sequence[PowerLayout]) -> pd.DataFrame:
    tables = [tabulate_design(drug_names, layout) for layout in layouts]
    keys = [(layout.name, layout.well_count) for layout in layouts]
    stacked = pd.concat(tables, keys=keys, names=["layout", "wells", None])
    return stacked.reset_index([0, 1], allow_duplicates=True).reset_index(drop=True)


def tabulate_shapes(outcomes: TrialOutcomes) -> pd.DataFrame:
    subsets = [TrialOutcomes(outcomes.successes[i :: len(SHAPES)]) for i in range(len(SHAPES))]
    return pd.DataFrame(
        {"shape": shape, **_make_power_columns(subset), "trials": len(subset)}
        for shape, subset in zip(SHAPES, subsets, strict=True)
    )


def tabulate_repeats(pooled: OutcomesByCount, well_count: int, target_power: float) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "experiments": experiment_count,
            "wells": experiment_count * well_count,
            **_make_power_columns(outcomes),
            "reached": outcomes.power >= target_power,
            "trials": len(outcomes),
        }
        for experiment_count, outcomes in pooled.items()
    )
