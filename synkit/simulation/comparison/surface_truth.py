"""A truth that is a function of the doses, and is read with noise."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import attrs
import numpy as np
from numpy.random import Generator

from synkit.design.precision import select_evaluation_points
from synkit.gp import Region
from synkit.models.block import Scale
from synkit.prediction.lattice_search import LatticeSearch
from synkit.runtime.arrays import Floats, Ints
from synkit.runtime.errors import InputError
from synkit.runtime.seeds import spawn_rng
from synkit.study.definition import Study
from synkit.study.function import wrap_response_function

MAX_TEST_POINTS = 1500
MEAN_DRAW_COUNT = 256
"""The readings averaged for the true value of a function that adds its own noise."""


class EvaluationSet(NamedTuple):
    """The coordinates at which every design of one seed is tested, and the truth there."""

    x: Floats
    response: Floats
    reading_counts: Ints | None = None
    """For a table, the number of noisy readings of which each `response` is the mean."""


@attrs.frozen(eq=False)
class ResponseSurface:
    """A true response. Both functions take real doses, (wells, drugs)."""

    compute_mean: Callable[[Floats], Floats]
    sample_readings: Callable[[Floats, Generator], Floats] | None = None
    """Returns noisy readings, for a surface that adds its own noise."""


def get_required_parameters(function: Callable[..., Any]) -> list[str]:
    """Return the names of the parameters of `function` that have no default, and any `rng`."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # some compiled functions have no signature
        return []
    return [p.name for p in parameters if p.default is p.empty or p.name == "rng"]


def wrap_user_surface(function: Any) -> ResponseSurface:
    """Wrap ``function(doses)``, or ``function(doses, rng)``, which returns noisy readings."""
    if not callable(function):
        raise InputError(
            f"`truth` takes only an rng, so it must return a function of doses, got {function!r}."
        )
    if "rng" not in get_required_parameters(function):
        return ResponseSurface(wrap_response_function(function, "`truth`"))

    def sample_readings(doses: Floats, rng: Generator) -> Floats:
        return wrap_response_function(lambda x: function(x, rng=rng), "`truth`")(doses)

    def compute_mean(doses: Floats) -> Floats:
        rng = spawn_rng(0, "mean of the truth")
        return np.asarray(np.mean([sample_readings(doses, rng) for _ in range(MEAN_DRAW_COUNT)], 0))

    return ResponseSurface(compute_mean, sample_readings)


def select_test_points(region: Region) -> Floats:
    """Return the coordinates of every candidate, or of a fixed sample of `MAX_TEST_POINTS`."""
    return region.lattice.coordinates(select_evaluation_points(region)[:MAX_TEST_POINTS])


@attrs.frozen(eq=False, kw_only=True)
class SurfaceTruth:
    """A surface for each seed. Designs may use any candidate, and share one set of test points."""

    name: str
    study: Study
    region: Region
    scale: Scale
    noise_sd: float
    """The SD of a well's normal noise, in the truth's units, unless the surface adds its own."""
    surfaces: dict[int, ResponseSurface]
    notes: tuple[str, ...] = ()
    inputs: tuple[Path, ...] = ()
    _evaluations: dict[ResponseSurface, tuple[EvaluationSet, float]] = attrs.field(init=False)

    @_evaluations.default
    def _evaluate_surfaces(self) -> dict[ResponseSurface, tuple[EvaluationSet, float]]:
        """Return each distinct surface's test set, and its best response at any candidate."""
        x = select_test_points(self.region)
        return {surface: self._evaluate(surface, x) for surface in set(self.surfaces.values())}

    def _evaluate(self, surface: ResponseSurface, x: Floats) -> tuple[EvaluationSet, float]:
        lattice, sign = self.region.lattice, np.sign(self.scale.span)

        def compute_cost(coordinates: Floats) -> Floats:
            return np.asarray(sign * surface.compute_mean(self.study.doses(coordinates)))

        costs = compute_cost(x)
        starts = x[np.argsort(costs)[:20]]
        is_always_dosed = np.array([drug.doses[0] > 0 for drug in self.study.drugs])
        is_excluded = np.zeros_like(is_always_dosed)
        search = LatticeSearch(self.region, compute_cost, starts, is_always_dosed, is_excluded)
        best_cost = compute_cost(lattice.coordinates(search.find_best_points(lattice.drugs)[:1]))
        return EvaluationSet(x, sign * costs), float(sign * best_cost[0])

    def get_design_region(self, seed: int) -> Region:
        return self.region

    def get_test_set(self, seed: int) -> EvaluationSet:
        return self._evaluations[self.surfaces[seed]][0]

    def make_reader(self, seed: int) -> Callable[[Floats], Floats]:
        """Return a function from the coordinates of new wells, (wells, drugs), to readings."""
        surface, rng = self.surfaces[seed], spawn_rng(seed, "noise")

        def read_wells(x: Floats) -> Floats:
            if surface.sample_readings:
                return surface.sample_readings(self.study.doses(x), rng)
            return surface.compute_mean(self.study.doses(x)) + rng.normal(0, self.noise_sd, len(x))

        return read_wells

    def compute_regret(self, x: Floats, seed: int) -> float:
        """Return how much less effective the coordinates `x`, (drugs,), are than the best."""
        surface = self.surfaces[seed]
        excess = surface.compute_mean(self.study.doses(x[None]))[0] - self._evaluations[surface][1]
        return float(max(np.sign(self.scale.span) * excess, 0))
