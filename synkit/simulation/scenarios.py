"""Generators of simulated experiments with a known truth."""

from collections.abc import Callable, Mapping, Sequence
from typing import Literal

import attrs
import numpy as np

from synkit.builtin.marginals.hill import Hill
from synkit.builtin.marginals.lines import LogLinear
from synkit.models.block import Block
from synkit.models.doses import is_combination
from synkit.models.link import FRACTION_SCALE, Link
from synkit.runtime.arrays import Floats, Ints
from synkit.runtime.errors import InputError, format_suggestion

type Shape = Literal["additive", "bump", "broad", "potency", "mixed"]
type Noise = Literal["constant", "proportional", "t4", "outliers", "rows"]
type Strength = Literal["strong", "weak", "flat"]
type Scenario = Callable[[np.random.Generator], Simulated]

_HILL_RANGES = {"strong": (0.75, 1, 0.3, 0.8), "weak": (0.15, 0.4, 0.4, 1), "flat": (0, 0, 0, 1)}
"""Bounds of the maximum effect, then of the log EC50 as a fraction of the log dose range."""


@attrs.frozen(eq=False, kw_only=True)
class Simulated:
    """One simulated experiment, with a row per well. Responses are fractions of the control."""

    doses: Floats
    response: Floats
    additive: Floats
    """The true response if the drugs did not interact."""

    truth: Floats
    """The true response."""

    plates: Ints | None = None

    def block(self, name: str) -> Block:
        """Return the wells as a block that a method can fit.

        :param name: The block's name, which seeds its resamples.
        """
        drug_count = self.doses.shape[1]
        return Block(
            name=name,
            drugs=tuple(f"drug{index + 1}" for index in range(drug_count)),
            units=("",) * drug_count,
            doses=self.doses,
            response=self.response,
            scale=FRACTION_SCALE,
            rows=np.arange(len(self.response)) + 2,
            plates=self.plates,
        )


def _build_grid(levels: list[Floats]) -> Floats:
    return np.stack(np.meshgrid(*levels, indexing="ij"), axis=-1).reshape(-1, len(levels))


def _compute_kong_lee_departure(doses: Floats) -> Floats:
    """Evaluate equation 15 of Kong & Lee (2008) at `doses`, of shape (n, 2)."""
    d1, d2 = doses.T
    return np.asarray(-0.2 * (d1 * d2) ** 0.25 * (d2 - 1.5 * d1**2 + 4.5 * d1 - 2.125))


@attrs.frozen(kw_only=True)
class KongLeeScenario:
    """The simulation of Kong & Lee (2008), section 5. All parameters are on the logit scale."""

    departure: Callable[[Floats], Floats] = _compute_kong_lee_departure
    """Maps doses of shape (n, 2) to the true departure. It applies only to combinations."""

    levels: tuple[tuple[float, ...], ...] = ((0, 0.1, 0.5, 1, 2, 3, 4), (0, 0.1, 0.5, 1, 2))
    lines: tuple[tuple[float, float], ...] = ((0.0973, -0.3373), (0.2303, -0.4672))
    """Each drug's intercept, and slope in log dose."""

    replicates: int = 6
    single_noise: float = 0.3
    combination_noise: float = 0.217

    def __call__(self, rng: np.random.Generator) -> Simulated:
        doses = _build_grid([np.array(level, dtype=float) for level in self.levels])
        doses = np.repeat(doses[doses.any(axis=1)], self.replicates, axis=0)
        is_combined = is_combination(doses)
        additive = LogLinear().loewe(doses, np.array([self.lines]))[0]
        truth = additive + np.where(is_combined, self.departure(doses), 0.0)
        noise = rng.normal(0, np.where(is_combined, self.combination_noise, self.single_noise))
        response, additive, truth = map(Link("logit").to_fraction, (truth + noise, additive, truth))
        return Simulated(doses=doses, response=response, additive=additive, truth=truth)


@attrs.frozen(kw_only=True)
class PlateScenario:
    """A dilution series with Hill margins that are sampled anew for each experiment."""

    size: int = 8
    """Dose levels per drug, zero included. Dilutions are three-fold from 8 up, else four-fold."""

    replicates: int = 1
    drugs: tuple[Strength, ...] | int = 2
    """Each drug's strength, or the number of drugs, whose strengths are then random."""

    shape: Shape = "additive"
    effect: float | None = None
    """In points: 15 for a bump or mixed signs, 8 for a broad shift. For potency, the fold: 3."""

    noise: Noise = "constant"
    """`proportional` is 10% of the mean; `outliers` moves 2% of wells by 30 to 50 points; `rows`
    adds an error of SD 2 points to each dose level of each drug, which replicates share."""

    sd: float = 5.0
    layout: Literal["grid", "rays", "trays"] = "grid"
    """`trays` gives each level of the last drug a tray, normalised by its own controls."""

    def __call__(self, rng: np.random.Generator) -> Simulated:
        fold = 3.0 if self.size >= 8 else 4.0
        params = self._sample_hill_params(rng, (self.size - 2) * np.log(fold))
        levels = self._build_dose_levels(len(params))
        doses = np.where(levels > 0, fold ** (levels - 1), 0.0)
        additive = Hill().loewe(doses, params[None])[0]
        if self.shape == "potency":
            truth = Hill().loewe(doses * (self.effect or 3.0), params[None])[0]
        else:
            truth = additive - self._sample_synergy(rng, levels) / 100
        dose_indices = np.repeat(np.arange(len(doses)), self.replicates)
        truth = np.where(is_combination(doses), truth, additive)[dose_indices]
        experiment = Simulated(
            doses=doses[dose_indices],
            response=truth + self._sample_errors(rng, truth, levels[dose_indices]),
            additive=additive[dose_indices],
            truth=truth,
        )
        return self._split_into_trays(rng, experiment) if self.layout == "trays" else experiment

    def _sample_hill_params(self, rng: np.random.Generator, log_dose_range: float) -> Floats:
        """Return baseline, maximum effect, log EC50 and log slope, of shape (drugs, 4)."""
        drugs, params = self.drugs, []
        for strength in rng.choice(list(_HILL_RANGES), drugs) if isinstance(drugs, int) else drugs:
            bounds = _HILL_RANGES[strength]
            effect, log_ec50 = rng.uniform(*bounds[:2]), log_dose_range * rng.uniform(*bounds[2:])
            params.append([1, effect, log_ec50, rng.normal(np.log(1.3), 0.4)])
        return np.array(params)

    def _build_dose_levels(self, drug_count: int) -> Floats:
        """Return each run's dilution step for each drug: 0 is no drug, and 1 the lowest dose."""
        steps = np.arange(self.size, dtype=float)
        if self.layout != "rays":
            return _build_grid([steps] * drug_count)
        offsets = np.array([-0.9, -0.45, 0, 0.45, 0.9])[:, None] * np.linspace(-1, 1, drug_count)
        rays = [steps[1:, None] + offset - abs(offset).max() for offset in offsets]
        monotherapy = [np.outer(steps[1:], axis) for axis in np.eye(drug_count)]
        return np.vstack([np.zeros(drug_count), *monotherapy, *rays])

    def _sample_synergy(self, rng: np.random.Generator, levels: Floats) -> Floats:
        """Return the true synergy, in points, at each row of dilution steps in `levels`."""

        def evaluate_gaussian(centre: Floats | int) -> Floats:
            return np.asarray(np.exp(-((levels - centre) ** 2).sum(axis=1) / 2))

        if self.shape == "bump":
            centre = rng.integers(2, self.size - 1, (levels.shape[1],)).astype(float)
            return (self.effect or 15) * evaluate_gaussian(centre)
        if self.shape == "mixed":
            return (self.effect or 15) * (evaluate_gaussian(self.size - 2) - evaluate_gaussian(2))
        if self.shape == "broad":
            ramp = np.minimum(levels / ((self.size - 1) / 2), 1).prod(axis=1)
            return np.asarray((self.effect or 8) * ramp)
        return np.zeros(len(levels))

    def _sample_errors(self, rng: np.random.Generator, truth: Floats, levels: Floats) -> Floats:
        well_count, sd = len(truth), self.sd / 100
        if self.noise == "proportional":
            return 0.1 * truth * rng.standard_normal(well_count)
        if self.noise == "t4":
            return sd / 2**0.5 * rng.standard_t(4, well_count)
        errors = rng.normal(0, sd, well_count)
        if self.noise == "outliers":
            shifts = rng.choice([-1, 1], well_count) * rng.uniform(0.3, 0.5, well_count)
            errors += shifts * (rng.random(well_count) < 0.02)
        if self.noise == "rows":
            for column in levels.T:
                errors += rng.normal(0, 0.02, well_count)[np.unique_inverse(column).inverse_indices]
        return errors

    def _split_into_trays(self, rng: np.random.Generator, experiment: Simulated) -> Simulated:
        is_treated = experiment.doses.any(axis=1)
        doses = experiment.doses[is_treated]
        control_trays = np.repeat(np.arange(self.size), max(self.replicates, 2))
        ones = np.ones(len(control_trays))
        controls = ones + self._sample_errors(rng, ones, np.zeros((len(ones), 0)))
        control_means = np.bincount(control_trays, controls) / np.bincount(control_trays)
        trays = np.append(np.unique_inverse(doses[:, -1]).inverse_indices, control_trays)
        return Simulated(
            doses=np.vstack([doses, np.zeros((len(ones), doses.shape[1]))]),
            response=np.append(experiment.response[is_treated], controls) / control_means[trays],
            additive=np.append(experiment.additive[is_treated], ones),
            truth=np.append(experiment.truth[is_treated], ones),
            plates=trays.astype(np.int64),
        )


@attrs.frozen(kw_only=True)
class ShamScenario:
    """A drug with a biphasic curve, combined with itself. It is additive by definition."""

    size: int = 8
    replicates: int = 1
    hormesis: bool = False
    """Whether the first phase raises the response."""

    def __call__(self, rng: np.random.Generator) -> Simulated:
        fold = 3.0 if self.size >= 8 else 4.0
        levels = np.append(0, fold ** np.arange(self.size - 1))
        doses = np.repeat(_build_grid([levels, levels]), self.replicates, axis=0)
        first_effect = -rng.uniform(0.1, 0.3) if self.hormesis else rng.uniform(0.25, 0.5)
        effects = [first_effect, 0.9 - first_effect]
        log_ec50 = np.log(levels[-1]) * rng.uniform([0.1, 0.65], [0.3, 0.9])
        phase_params = np.column_stack([[1, 0], effects, log_ec50, rng.normal(0.6, 0.3, 2)])
        truth = Hill().curve(doses.sum(axis=1), phase_params).sum(axis=0)
        return Simulated(doses=doses, response=rng.normal(truth, 0.05), additive=truth, truth=truth)


_STRONG_PAIR = PlateScenario(drugs=("strong", "strong"))
NAMED_SCENARIOS: dict[str, Scenario] = {
    "additive": _STRONG_PAIR,
    "bump": attrs.evolve(_STRONG_PAIR, shape="bump"),
    "broad": attrs.evolve(_STRONG_PAIR, shape="broad"),
    "potency": attrs.evolve(_STRONG_PAIR, shape="potency"),
    "antagonism": attrs.evolve(_STRONG_PAIR, shape="broad", effect=-8),
    "mixed": attrs.evolve(_STRONG_PAIR, shape="mixed"),
    "outliers": attrs.evolve(_STRONG_PAIR, noise="outliers"),
    "rows": attrs.evolve(_STRONG_PAIR, noise="rows"),
    "weak": PlateScenario(drugs=("strong", "weak")),
    "sham": ShamScenario(),
    "kong-lee": KongLeeScenario(),
}


def resolve_scenarios(
    scenarios: Mapping[str, Scenario] | Sequence[str] | str,
) -> Mapping[str, Scenario]:
    """Return a mapping unchanged, or look up a list or a comma-separated string of names."""
    if isinstance(scenarios, Mapping):
        return scenarios
    names = list(map(str.strip, scenarios.split(",")) if isinstance(scenarios, str) else scenarios)
    for name in names:
        if not isinstance(name, str) or name not in NAMED_SCENARIOS:
            suggestion = format_suggestion(str(name), NAMED_SCENARIOS)
            raise InputError(f"`scenarios`: no scenario is named {name!r}. {suggestion}")
    return {name: NAMED_SCENARIOS[name] for name in names}
