"""Analyses of simulated experiments, scored against their truth."""

import itertools
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import closing
from functools import partial

import attrs
import numpy as np

from synkit.analysis.fit import BlockFit, fit_block
from synkit.models.doses import is_combination
from synkit.plugin import Settings
from synkit.runtime.arrays import Columns, Floats
from synkit.runtime.batches import map_unordered
from synkit.runtime.errors import InputError
from synkit.runtime.levels import compute_alpha
from synkit.runtime.seeds import spawn_rng
from synkit.simulation.scenarios import Scenario, Simulated

BATCH_SIZE = 24
"""The number of experiments sent to a worker at a time: a fraction of a second's work."""

MIN_SIGN_FRACTION = 0.1
"""The truth has a sign if its peak of that sign is this fraction of its largest departure."""

_SIGNS = {"synergy": {1}, "antagonism": {-1}, "mixed": {1, -1}}
_FIT_SCORES = (
    *("verdict", "bias", "squared_error", "coverage", "band_coverage", "band_half_width"),
    *("p_value", "rejected", "detected", "wrong_sign"),
)


@attrs.frozen(eq=False)
class ScoredTrial:
    scores: dict[str, object]
    """Scores of the whole experiment. `failure` is the error message if the analysis failed."""

    points: Columns
    """The truth and the estimate at each combination, on the analysis scale."""


def run_trials(
    scenario: Scenario,
    settings: Settings,
    count: int,
    jobs: int,
    executor: Executor | None,
    progress: Callable[[int], object],
) -> list[ScoredTrial]:
    """Simulate and score `count` experiments, calling `progress` with the number finished.

    An experiment depends only on the seed and its index, so all methods receive the same data.
    `scenario` is called in this process and in order, so it may be stateful.
    """
    index_batches = list(itertools.batched(range(count), BATCH_SIZE, strict=False))
    batches = (
        {index: scenario(spawn_rng(settings.seed, "experiment", index)) for index in indices}
        for indices in index_batches
    )
    trials: dict[int, ScoredTrial] = {}
    score_batch = partial(_score_batch, settings)
    results = map_unordered(score_batch, batches, len(index_batches), jobs=jobs, executor=executor)
    with closing(results):
        for _, scored_batch in results:
            trials |= scored_batch
            progress(len(trials))
    return [trials[index] for index in range(count)]


def _score_batch(settings: Settings, batch: dict[int, Simulated]) -> dict[int, ScoredTrial]:
    return {index: _score_trial(batch[index], settings, f"run {index}") for index in batch}


def get_verdict(fit: BlockFit) -> str | None:
    """Return the verdict. A method with only a map has that of its calls, as its users assume."""
    defines = fit.settings.method.defines
    if defines.verdict or not defines.surface:
        return fit.summary.verdict
    calls = _SIGNS.keys() & set(fit.points["call"][fit.groups.combined])
    return "mixed" if len(calls) > 1 else next(iter(calls), "inconclusive")


def _find_true_signs(experiment: Simulated) -> set[int]:
    """Return a set with 1 if the truth has synergy, and with −1 if it has antagonism."""
    synergy = (experiment.additive - experiment.truth)[is_combination(experiment.doses)]
    threshold = max(MIN_SIGN_FRACTION * np.abs(synergy).max(initial=0), 1e-9)
    return {sign for sign in (1, -1) if (sign * synergy >= threshold).any()}


def _score_trial(experiment: Simulated, settings: Settings, block_name: str) -> ScoredTrial:
    true_signs = _find_true_signs(experiment)
    scores: dict[str, object] = {"failure": None, "additive": float(not true_signs)}
    scores |= dict.fromkeys(_FIT_SCORES)
    try:
        fit = fit_block(experiment.block(block_name), settings)
    except InputError as error:
        return ScoredTrial(scores | {"failure": str(error)}, {})
    groups, link, summary, defines = fit.groups, fit.link, fit.summary, settings.method.defines

    def average_by_combination(well_values: Floats) -> Floats:
        return groups.mean(well_values[groups.well])[groups.combined]

    truth, additive = map(average_by_combination, (experiment.truth, experiment.additive))
    departure = link.gain * (link.to_curve(truth) - link.to_curve(additive))
    points = {name: column[groups.combined] for name, column in fit.points.items()}
    errors = points["synergy"] - 100 * (additive - truth)
    is_covered = (points["lower"] <= departure) & (departure <= points["upper"])
    half_width = points["band_upper"] - points["departure"]
    is_in_band = np.all(abs(points["departure"] - departure) <= half_width)
    scores |= {
        "bias": errors.mean(),
        "squared_error": np.mean(errors**2),
        "coverage": is_covered.mean() if defines.surface else None,
        "band_coverage": is_in_band if defines.band else None,
        "band_half_width": 100 * half_width.mean(),
        "p_value": summary.p_value,
        "rejected": summary.p_value <= compute_alpha(settings.level) if defines.test else None,
    }
    if verdict := get_verdict(fit):
        signs = _SIGNS.get(verdict, set())
        scores |= {"verdict": verdict, "detected": float(bool(signs))}
        scores["wrong_sign"] = float(not signs <= true_signs)
    columns = {f"dose{i + 1}": doses for i, doses in enumerate(fit.doses[groups.combined].T)}
    columns |= {"truth": departure, "estimate": points["departure"], "call": points["call"]}
    return ScoredTrial(scores, columns | {"covered": np.where(defines.surface, is_covered, np.nan)})
