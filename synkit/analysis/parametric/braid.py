"""BRAID: the bivariate response to additive interacting doses."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from synkit.analysis.parametric.fit import fit_surface
from synkit.analysis.parametric.surface import (
    DoseGrid,
    Interaction,
    ParametricSurface,
    flatten_hills,
)
from synkit.compiled.surfaces import evaluate_braid
from synkit.plugin import Block, Defines, DoseGroups, Fit, Floats, Method, Settings
from synkit.runtime.citations import TWAROG

KAPPA = Interaction.from_column("kappa", 8, lambda value: 2 * np.expm1(value), np.log(5001))
"""κ exceeds −2, so it is fitted as log(1 + κ/2). Its bounds are searched for up to κ = 10,000."""

FRACTION_PRIOR, EFFECT_PRIOR, KAPPA_PRIOR = (1.0, 2.0), (0.8, 1.0), (0.0, 1.0)
"""The prior mean and scale of logit fᵢ, arcsinh(effect) and log(1 + κ/2): see `evaluate_braid`."""

_METHODS_TEMPLATE = (
    "The BRAID surface of Twarog et al. (2016) was fitted to all wells by least squares, with nine "
    "parameters: a baseline, each drug's plateau, EC50 and slope, the plateau of the combination, "
    "and κ, which is positive for synergy. The {level:.3g}% interval for κ came from its profile "
    "likelihood, and κ = 0 was tested by an F-test. Departures are from the surface with κ = 0."
)


class BraidSurface(ParametricSurface):
    interactions = (KAPPA,)

    def evaluate_surface(self, params: Floats, grid: DoseGrid) -> Floats:
        return evaluate_braid(params, grid.log_levels, grid.drugs, grid.indices)

    def build_prior(self, hill_prior: Floats) -> Floats:
        rows = np.column_stack([flatten_hills(hill_prior), EFFECT_PRIOR, KAPPA_PRIOR])
        rows[:, 1] = rows[:, 2] = FRACTION_PRIOR
        return rows

    def build_starts(self, hill_start: Floats, max_effect: float) -> Floats:
        effect = max(max_effect, 0.05)
        fractions = np.clip(hill_start[:, 1] / effect, 0.05, 0.95)
        initial = np.append(flatten_hills(hill_start), [np.arcsinh(effect), 0.0])
        initial[1:3] = np.log(fractions / (1 - fractions))
        starts = np.tile(initial, (4, 1))
        # The plateaus may lie far beyond the doses tested, or far apart.
        starts[1, 1:3], starts[1, 7] = 2.0, np.arcsinh(max(effect, 1.0))
        starts[1, 3:5] += 1 - np.log(fractions)
        starts[2, 5:7], starts[2, 7:] = 0.7, (np.arcsinh(1.5 * effect), 0.5)
        starts[3, 1:3], starts[3, 7] = starts[0, 1:3].clip(max=0) - 3, np.arcsinh(30 * effect)
        return starts

    def compute_full_effects(self, params: Floats) -> Floats:
        fractions = (1 + np.tanh(params[:, 1:3] / 2)) / 2
        return np.asarray(np.insert(fractions, 2, 1.0, axis=1) * np.sinh(params[:, 7:8]))


class Braid(Method):
    """Twarog et al. (2016): a surface of two drugs with one measure of interaction, κ."""

    name = "braid"
    defines = Defines(
        surface=True, test=True, parameters=("kappa", "plateau"), headline={"kappa": "κ"}
    )
    citations = (TWAROG,)

    def fit(
        self, block: Block, groups: DoseGroups, settings: Settings, rng: np.random.Generator
    ) -> Fit:
        return fit_surface(BraidSurface(), block, groups, settings)

    def describe(self, options: Mapping[str, Any]) -> str:
        return _METHODS_TEMPLATE.format(level=100 * options["level"])
