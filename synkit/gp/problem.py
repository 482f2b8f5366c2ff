"""The input of a design criterion: the model, the candidates, and any runs already done."""

import functools
from typing import Protocol

import attrs
import numpy as np

from synkit.contracts.kernel import CoordinateKernel
from synkit.gp.diagram import Diagram, build_diagram
from synkit.gp.mixture import fit_gaussian_mixture
from synkit.gp.model import Model
from synkit.gp.moments import Moments, SampleMoments
from synkit.gp.region import Region
from synkit.gp.region_moments import RegionMoments
from synkit.models.drug import Drug
from synkit.runtime.arrays import Floats, Ints

CRITERION_SAMPLE_SIZE = 4096
_SMALL_REGION_SIZE = 400
"""A direct mean over this many candidates is as fast as any closed form."""


class FittedSurface(Protocol):
    """The posterior of the response given the readings, as a cost: 1 is no effect and 0 is full."""

    def predict(self, x: Floats) -> tuple[Floats, Floats]:
        """Return the posterior mean and SD, each (points,).

        :param x: Coordinates, (points, drugs).
        """

    def joint(self, x: Floats) -> tuple[Floats, Floats]:
        """Return the posterior mean (points,) and covariance (points, points).

        :param x: Coordinates, (points, drugs).
        """

    def sample(self, x: Floats, draws: int, rng: np.random.Generator) -> Floats:
        """Return joint posterior draws of the surface, as (draws, points).

        :param x: Coordinates, (points, drugs).
        :param draws: The number of surfaces to draw.
        :param rng: The random number generator.
        """

    def noise(self, x: Floats) -> Floats:
        """Return the error variance of one well at each point.

        :param x: Coordinates, (points, drugs).
        """


@attrs.frozen(eq=False)
class Problem:
    """A design problem. Every design that a criterion receives begins with the rows of `done`.

    :param model: The prior for the response.
    :param region: The candidates.
    :param done: Coordinates of the runs already done, (runs, drugs), on or off the lattice.
        `model.wells` holds their well counts.
    :param drugs: The study's drugs, each with its `name`, `doses`, `unit`, `ic50` (or None),
        `slope` and `max_effect`. By default they are A1, A2, ..., with doses from 0 to 1.
    :param fitted: The posterior given the readings of the runs done, if there are any.
    """

    model: Model
    region: Region
    done: Floats = attrs.field()
    drugs: tuple[Drug, ...] = attrs.field(kw_only=True)
    fitted: FittedSurface | None = attrs.field(default=None, kw_only=True)

    @done.default
    def _make_empty_design(self) -> Floats:
        return np.empty((0, self.region.lattice.drugs))

    @drugs.default
    def _make_default_drugs(self) -> tuple[Drug, ...]:
        level_counts = enumerate(self.region.lattice.levels, start=1)
        return tuple(Drug(f"A{i}", tuple(np.linspace(0, 1, count))) for i, count in level_counts)

    @property
    def names(self) -> tuple[str, ...]:
        """The names of the drugs."""
        return tuple(drug.name for drug in self.drugs)

    def doses(self, x: Floats) -> Floats:
        """Convert coordinates to doses, in each drug's unit.

        :param x: Coordinates, (..., drugs).
        """
        return np.stack([drug.dose(x[..., i]) for i, drug in enumerate(self.drugs)], axis=-1)

    @functools.cached_property
    def sample(self) -> Floats:
        """Coordinates of every candidate if there are at most 4,096, or of a fixed random 4,096."""
        return self.region.lattice.coordinates(self.region.points[:CRITERION_SAMPLE_SIZE])

    @functools.cached_property
    def averaged_model(self) -> Model:
        """The model of `moments`, in which a kernel of distance may become a sum of Gaussians."""
        model, kernel = self.model, self.model.kernel
        if kernel.separable or isinstance(kernel, CoordinateKernel) or not self._diagram:
            return model
        mixture = fit_gaussian_mixture(kernel, self.sample[:_SMALL_REGION_SIZE] * model.scales)
        return attrs.evolve(model, kernel=mixture) if mixture else model

    @functools.cached_property
    def moments(self) -> Moments:
        """M, the mean of c(x) c(x)ᵀ over the candidates: in closed form, or else over `sample`."""
        model, lattice = self.averaged_model, self.region.lattice
        if not self.region.constrained and (lattice_moments := model.lattice_moments(lattice)):
            return lattice_moments
        if self._diagram and (model.kernel.separable or model is not self.model):
            return RegionMoments(model, lattice, self._diagram)
        return SampleMoments(model, self.sample)

    @functools.cached_property
    def _diagram(self) -> Diagram | None:
        return build_diagram(self.region) if len(self.sample) > _SMALL_REGION_SIZE else None

    @functools.cached_property
    def taken(self) -> Ints:
        """The level indices of the runs already done that lie on the lattice."""
        return self.region.lattice.points_among(self.done)

    def design(self, points: Ints) -> Floats:
        """Return the coordinates of the runs already done, followed by those of `points`.

        :param points: Level indices, (points, drugs).
        """
        return np.concatenate([self.done, self.region.lattice.coordinates(points)])
