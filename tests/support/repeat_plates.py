"""Simulated experiments that vary by day, and cached fits that can be pooled many times."""

import functools
from collections.abc import Sequence
from typing import NamedTuple, Self

import attrs
import numpy as np
import pandas as pd

import synkit
from synkit.analysis.repeats.measure import MEASURED, MeasurementLayout, analyze_and_measure
from synkit.analysis.repeats.plan import plan_repeats
from synkit.analysis.repeats.tables import with_repeats
from synkit.analysis.screen.tables import Tables
from synkit.api.analysis.settings import resolve_settings
from synkit.models.block import Block
from synkit.plugin.fit import Regions

DOSES = np.array([0, 1, 3, 9, 27, 81.0])
COMBINATION_COUNT = (len(DOSES) - 1) ** 2
NOISE_SD, LOG_POTENCY_SD = 5.0, 0.3
SUMMARY_COLUMNS = [
    *["block", "status", "verdict", "p_value", "flags", "notes", "reference"],
    *["synergy", "synergy_lower", "synergy_upper", "bliss", "hsa", "loewe", "zip", "css"],
]


class DayVariation(NamedTuple):
    """The variation between experiments, apart from each drug's potency. SDs are in points."""

    mean_synergy_sd: float
    """The SD of the interaction's mean over the combinations."""

    local_sd: float = 0.0
    """The SD of smooth local effects, which are drawn independently for each day."""

    has_heavy_tails: bool = False
    """Whether all variation follows StudentError's t on 3 degrees of freedom, with those SDs."""

    is_biphasic: bool = False
    """Whether every curve has two phases, so that a Hill curve has the same bias each day."""


def simulate_repeats(
    effects: Sequence[float], experiment_count: int, variation: DayVariation, seed: int = 1
) -> pd.DataFrame:
    """Simulate duplicate 6×6 plates of pairs whose true mean Loewe synergies are `effects`.

    A pair's two drugs act through one curve of the summed dose, so they are exactly additive. The
    interaction is added in points, where that curve is steep.
    """
    rng, pair_count = np.random.default_rng(seed), len(effects)

    def sample_deviates(*shape: int) -> np.ndarray:
        if variation.has_heavy_tails:
            return rng.standard_t(3, shape) / np.sqrt(3)
        return rng.normal(size=shape)

    doses = np.tile([np.repeat(DOSES, 6), np.tile(DOSES, 6)], 2)
    is_combination = (doses > 0).all(axis=0)
    log_ec50 = rng.normal(np.log(15), 0.4, (2, pair_count, 1, 1))
    log_ec50 = log_ec50 + LOG_POTENCY_SD * sample_deviates(2, pair_count, experiment_count, 1)
    scaled_doses = doses[:, None, None] / np.exp(log_ec50)
    total_dose = scaled_doses.sum(axis=0)
    slope = rng.lognormal(np.log(1.2), 0.2, (pair_count, 1, 1))
    if variation.is_biphasic:
        additive = 0.4 / (1 + (4 * total_dose) ** (2 * slope))
        additive += 0.6 / (1 + (total_dose / 2.5) ** (2 * slope))
    else:
        additive = 1 / (1 + total_dose**slope)
    profile = np.sqrt(scaled_doses.prod(axis=0)) / total_dose.clip(1e-9) * additive * (1 - additive)
    profile /= profile[..., is_combination].mean(axis=2, keepdims=True)

    day_effects = variation.mean_synergy_sd * sample_deviates(pair_count, experiment_count, 1)
    synergy = (np.reshape(effects, (-1, 1, 1)) + day_effects) * profile
    ranks = np.searchsorted(DOSES, doses).T
    centers = ranks[:36][is_combination[:36]]
    radial_basis = np.exp(-((ranks[:, None] - centers) ** 2).sum(axis=2) / 2)
    radial_basis *= is_combination[:, None] / np.linalg.norm(radial_basis, axis=1, keepdims=True)
    local_effects = variation.local_sd * sample_deviates(pair_count, experiment_count, len(centers))
    synergy += local_effects @ radial_basis.T

    pair_indices, day_indices, well_indices = np.indices(additive.shape).reshape(3, -1)
    day_names = np.array([f"day {index + 1:02}" for index in range(experiment_count)])
    return pd.DataFrame(
        {
            "drug1": np.array([f"A{index:05}" for index in range(pair_count)])[pair_indices],
            "drug2": "B",
            "experiment": day_names[day_indices],
            "conc1": doses[0, well_indices],
            "conc2": doses[1, well_indices],
            "viability": rng.normal(100 * additive - synergy, NOISE_SD).ravel().round(2),
        }
    )


@attrs.frozen
class CachedFits:
    """Blocks that are fitted only once, since a fit depends on no other block."""

    blocks: list[Block]
    summary: dict[str, np.ndarray]
    measurements: list[dict[str, np.ndarray]]

    @classmethod
    def from_data(cls, data: object) -> Self:
        """Fit every block, and drop those that are skipped. Repeats must have the same doses."""
        blocks = sorted(synkit.read(data).blocks, key=lambda block: block.drugs)
        settings = resolve_settings()
        views = plan_repeats(blocks, settings.method, None).views
        results = [analyze_and_measure(([block], views), settings) for block in blocks]
        blocks = [block for block, tables in zip(blocks, results, strict=True) if tables[MEASURED]]
        results = [tables for tables in results if tables[MEASURED]]
        summary = {
            name: np.concatenate([tables["summary"][name] for tables in results])
            for name in SUMMARY_COLUMNS
        }
        return cls(blocks, summary, [tables[MEASURED] for tables in results])

    def __add__(self, other: CachedFits) -> CachedFits:
        summary = {
            name: np.append(column, other.summary[name]) for name, column in self.summary.items()
        }
        return CachedFits(
            self.blocks + other.blocks, summary, self.measurements + other.measurements
        )

    def pool_blocks(
        self,
        indices: Sequence[int],
        labels: Sequence[dict[str, object]] | None = None,
        against: str | None = None,
    ) -> Tables:
        """Return the tables of a file of the blocks at `indices`, with any `labels` replaced."""
        blocks, settings = [self.blocks[index] for index in indices], resolve_settings()
        if labels:
            blocks = [
                attrs.evolve(block, name=str(index), **fields)
                for index, (block, fields) in enumerate(zip(blocks, labels, strict=True))
            ]
        measurements = {
            name: np.concatenate([self.measurements[index][name] for index in indices])
            for name in ("value", "error")
        }
        summary = {name: column[list(indices)] for name, column in self.summary.items()}
        tables = {"summary": summary, "parameters": {}, MEASURED: measurements}
        return with_repeats(tables, plan_repeats(blocks, settings.method, against), settings)


@functools.cache
def _fit_template() -> tuple[CachedFits, Regions]:
    fits = CachedFits.from_data(simulate_repeats([0], 2, DayVariation(0)))
    (shared_doses,) = plan_repeats(fits.blocks, resolve_settings().method, None).shared.values()
    return fits, shared_doses.regions


def pool_estimates(
    synergy: np.ndarray, standard_error: float = 1.0
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the pooled table and the summary for given estimates, without fitting any wells.

    `synergy` is shaped (pairs, experiments) or (pairs, experiments, combinations), with NaN for an
    experiment that was not run. Every estimate has the same standard error.
    """
    (template, regions), layout = _fit_template(), MeasurementLayout(COMBINATION_COUNT)
    synergy = np.broadcast_to(np.atleast_3d(synergy), (*synergy.shape[:2], COMBINATION_COUNT))
    run_indices, blocks, measurements = np.argwhere(np.isfinite(synergy[..., 0])), [], []
    for pair, day in run_indices.tolist():
        labels = {"name": f"{pair} {day}", "drugs": (f"A{pair}", "B"), "experiment": f"day {day}"}
        response = template.blocks[0].response + len(blocks)  # so that no block is a duplicate
        blocks.append(attrs.evolve(template.blocks[0], response=response, **labels))
        values = np.zeros(len(template.measurements[0]["value"]))
        values[layout.synergy] = synergy[pair, day]
        values[layout.regions] = regions.compute_means(synergy[pair, day])
        measurements.append({"value": values, "error": np.full(len(values), standard_error)})
    means = synergy[*run_indices.T].mean(axis=1)
    summary = {name: column[:1].repeat(len(blocks)) for name, column in template.summary.items()}
    summary |= {"synergy": means, "synergy_upper": means + 1.96 * standard_error}
    summary["p_value"] = np.zeros(len(blocks))
    tables = CachedFits(blocks, summary, measurements).pool_blocks(range(len(blocks)))
    block_summary = pd.DataFrame(tables["summary"]).assign(pair=run_indices[:, 0])
    return pd.DataFrame(tables["pooled"]), block_summary
