"""MuSyC: synergy of potency, of efficacy and of cooperativity, estimated separately."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from synkit.analysis.parametric.fit import fit_surface
from synkit.analysis.parametric.surface import (
    DoseGrid,
    Interaction,
    ParametricSurface,
    flatten_hills,
)
from synkit.compiled.surfaces import evaluate_musyc
from synkit.plugin import Block, Defines, DoseGroups, Fit, Floats, Method, Settings
from synkit.runtime.citations import MEYER, WOOTEN

ALPHA_SCALE, GAMMA_SCALE = 1.5, 0.6
"""The prior scales of log α and log γ."""

START_SHIFTS = np.array(
    [
        [0, 0, 0, 0, 0, 0],
        *([0, 0, 0, 0, shift1, shift2] for shift1 in (2, -2) for shift2 in (2, -2)),
        *([shift1, shift2, 0, 0, 0, 0] for shift1, shift2 in ((2, 2), (2, -1), (-1, 2))),
        *([shift1, shift2, 1, 1, 0, 0] for shift1 in (1, -3) for shift2 in (1, -3)),
    ]
)
"""Each start's offsets from the initial log EC50s, log slopes and log αs."""


def _get_beta(params: Floats) -> Floats:
    """Return arcsinh β, where 1 + β = the full effect of both drugs / that of the stronger."""
    max_effect = np.maximum(params[:, 1], params[:, 2])
    return np.arcsinh(params[:, 7] / np.where(max_effect == 0, 1e-12, max_effect) - 1)


def _set_beta(params: Floats, value: float) -> None:
    params[:, 7] = (1 + np.sinh(value)) * np.maximum(params[:, 1], params[:, 2])


POTENCY_AND_EFFICACY = (
    Interaction.from_column("alpha12", 9, np.exp, np.log(1e4)),
    Interaction.from_column("alpha21", 8, np.exp, np.log(1e4)),
    Interaction("beta", _get_beta, _set_beta, np.sinh, np.arcsinh(100)),
)
COOPERATIVITY = (
    Interaction.from_column("gamma12", 11, np.exp, np.log(100)),
    Interaction.from_column("gamma21", 10, np.exp, np.log(100)),
)

_METHODS_TEMPLATE = (
    "The MuSyC surface (Meyer et al., 2019; Wooten et al., 2021) was fitted to all wells by least "
    "squares, with both drugs' reverse rates set to 1. α₁₂ is the fold change in the second drug's "
    "potency that the first causes, α₂₁ the converse, and β the gain in full effect over that of "
    "the stronger drug. The fold changes in slope, γ₁₂ and γ₂₁, were {gamma}. The {level:.3g}% "
    "intervals came from profile likelihoods. Departures are from the same surface with α = γ = 1 "
    "and β = 0, against which the fit was compared by an F-test."
)


@attrs.frozen
class MusycSurface(ParametricSurface):
    gamma: bool

    @property
    def interactions(self) -> tuple[Interaction, ...]:
        return POTENCY_AND_EFFICACY + COOPERATIVITY if self.gamma else POTENCY_AND_EFFICACY

    def evaluate_surface(self, params: Floats, grid: DoseGrid) -> Floats:
        return evaluate_musyc(params, grid.log_levels, grid.drugs, grid.indices)

    def build_prior(self, hill_prior: Floats) -> Floats:
        alpha, gamma = [0.0, ALPHA_SCALE], [0.0, GAMMA_SCALE if self.gamma else 0.0]
        margins, joint_effect = flatten_hills(hill_prior), hill_prior[:, 0, 1]
        return np.column_stack([margins, joint_effect, alpha, alpha, gamma, gamma])

    def build_starts(self, hill_start: Floats, max_effect: float) -> Floats:
        """Return many starts: with a weak drug, each direction of shift has a local optimum."""
        initial = np.append(flatten_hills(hill_start), [max_effect, 0, 0, 0, 0])
        starts = np.tile(initial, (len(START_SHIFTS), 1))
        starts[:, [3, 4, 5, 6, 8, 9]] += START_SHIFTS
        return starts

    def compute_full_effects(self, params: Floats) -> Floats:
        return params[:, [1, 2, 7]]


@attrs.frozen
class Musyc(Method):
    """Meyer et al. (2019): a surface that tells changes in potency from those in efficacy."""

    name = "musyc"
    defines = Defines(
        surface=True,
        test=True,
        parameters=("alpha12", "alpha21", "beta", "gamma12", "gamma21", "plateau"),
        ratios=("alpha12", "alpha21", "gamma12", "gamma21"),
        headline={"alpha12": "α₁₂", "alpha21": "α₂₁", "beta": "β"},
    )
    citations = (MEYER, WOOTEN)

    gamma: bool = False
    """Whether each drug may also change the other's slope."""

    def fit(
        self, block: Block, groups: DoseGroups, settings: Settings, rng: np.random.Generator
    ) -> Fit:
        return fit_surface(MusycSurface(self.gamma), block, groups, settings)

    def describe(self, options: Mapping[str, Any]) -> str:
        gamma = "fitted too" if self.gamma else "held at 1"
        return _METHODS_TEMPLATE.format(gamma=gamma, level=100 * options["level"])
