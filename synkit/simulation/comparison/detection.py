"""The power of an analysis method on a design, with the truths of `plan_power`."""

from typing import Self

import attrs
import numpy as np

from synkit.plugin import Settings
from synkit.runtime import defaults
from synkit.runtime.arrays import Floats
from synkit.runtime.errors import BlockError, InputError
from synkit.simulation.power.curves import build_assumptions, resolve_curves
from synkit.simulation.power.layouts import CandidateSet, PowerLayout
from synkit.simulation.power.trials import TrialBatch, TrialConfig, check_method
from synkit.study.definition import Study
from synkit.study.runs import ObservedRuns

TRIALS_PER_SEED = 48
DEFAULT_EFFECT = 15.0
"""The peak synergy, in points."""


@attrs.frozen(eq=False)
class PowerEvaluator:
    config: TrialConfig
    shared_runs: ObservedRuns
    """The control and monotherapy wells that an analysis needs, which built designs start with."""
    notes: tuple[str, ...]

    @classmethod
    def from_study(cls, study: Study, settings: Settings, effect: float, sd: float) -> Self:
        """Build the evaluator for a peak departure `effect` and a noise `sd`, both in points."""
        check_method(settings.method)
        if (drug_count := len(study.drugs)) not in (2, 3):
            raise InputError(
                f'`objective="power"` needs two or three drugs, and {study.label} has {drug_count}.'
            )
        candidates = CandidateSet.from_study(study, None)
        series = [
            candidates.build_monotherapy(index, candidates.find_monotherapy_levels(index))
            for index in range(drug_count)
        ]
        x = study.coordinates(np.vstack([np.zeros(drug_count), *series]))
        shared_runs = ObservedRuns(x, np.full(len(x), float(study.replicates)), ())
        curves = resolve_curves(study)
        assumptions = build_assumptions(study, candidates, curves, defaults.IC50_FOLD, effect / 100)
        config = TrialConfig(assumptions=assumptions, sd=sd / 100, settings=settings)
        notes = (
            f"Power is how often '{settings.method}' found {config.expected_verdict} that peaks at "
            f"{abs(effect):g} points, with a noise SD of {sd:g}, in {TRIALS_PER_SEED} experiments "
            "at each seed.",
            f"Built designs include {len(x) * study.replicates} control and single-drug wells.",
        )
        return cls(config, shared_runs, notes)

    def estimate_power(self, well_doses: Floats, seed: int) -> tuple[float, list[str]]:
        """Return the power of the wells at `well_doses`, and the messages of failed analyses."""
        layout = PowerLayout.from_wells("design", well_doses, None)
        batch = TrialBatch(layout, f"comparison {seed}", range(TRIALS_PER_SEED))
        verdicts = self.config.simulate_verdicts(batch)
        errors = [str(verdict) for verdict in verdicts if isinstance(verdict, BlockError)]
        return verdicts.count(self.config.expected_verdict) / len(verdicts), errors
