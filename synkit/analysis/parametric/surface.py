"""The interface that a parametric response surface implements in order to be fitted."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Self

import attrs
import numpy as np

from synkit.builtin.marginals.hill import compute_log_doses
from synkit.runtime.arrays import Floats, Ints


@attrs.frozen(eq=False)
class DoseGrid:
    """Doses of two drugs, encoded as `synkit.compiled.surfaces` describes."""

    log_levels: Floats
    drugs: Ints
    indices: Ints

    @classmethod
    def from_doses(cls, doses: Floats) -> Self:
        (levels1, rows), (levels2, columns) = (np.unique(x, return_inverse=True) for x in doses.T)
        drugs = np.repeat([0, 1], [len(levels1), len(levels2)])
        indices = np.column_stack([rows, len(levels1) + columns])
        return cls(compute_log_doses(np.append(levels1, levels2)), drugs, indices)


@attrs.frozen(eq=False)
class Interaction:
    """An interaction parameter, on an unbounded scale where 0 means no interaction."""

    name: str
    get_values: Callable[[Floats], Floats]
    """Its value in each row of sets × parameters."""

    set_value: Callable[[Floats, float], None]
    """The in-place change to sets × parameters that gives it one value in every row."""

    to_published_scale: Callable[[Floats], Floats]
    search_limit: float
    """The largest magnitude at which its confidence bounds are searched for."""

    @classmethod
    def from_column(
        cls, name: str, column: int, transform: Callable[[Floats], Floats], search_limit: float
    ) -> Self:
        """Describe an interaction that is itself a column of the parameters."""

        def set_value(params: Floats, value: float) -> None:
            params[:, column] = value

        return cls(name, lambda params: params[:, column], set_value, transform, search_limit)


class ParametricSurface(ABC):
    """A surface whose margins are Hill curves. `params` has the shape sets × parameters."""

    @property
    @abstractmethod
    def interactions(self) -> tuple[Interaction, ...]:
        """The parameters that are all 0 if the drugs do not interact."""

    @abstractmethod
    def evaluate_surface(self, params: Floats, grid: DoseGrid) -> Floats:
        """Return the fraction unaffected, as sets × doses."""

    @abstractmethod
    def build_prior(self, hill_prior: Floats) -> Floats:
        """Return a row of prior means and a row of prior scales. A scale of 0 fixes a parameter.

        :param hill_prior: The same two rows for each drug's Hill curve: 2 × drugs × parameters.
        """

    @abstractmethod
    def build_starts(self, hill_start: Floats, max_effect: float) -> Floats:
        """Return the solver's starting points. The first is estimated directly from the data.

        :param hill_start: Starting values of the Hill curves: drugs × parameters.
        :param max_effect: The largest mean effect observed at any dose.
        """

    @abstractmethod
    def compute_full_effects(self, params: Floats) -> Floats:
        """Return the full effects of drug 1, of drug 2 and of both together, as sets × 3."""

    def remove_interaction(self, params: Floats) -> Floats:
        """Return a copy of `params` with every interaction at 0."""
        params = params.copy()
        for interaction in self.interactions:
            interaction.set_value(params, 0.0)
        return params


def flatten_hills(hill: Floats) -> Floats:
    """Convert … × drugs × Hill parameters to the seven with which both surfaces begin."""
    per_drug = hill[..., 1:].swapaxes(-1, -2).reshape(*hill.shape[:-2], 6)
    return np.concatenate([hill[..., 0, :1], per_drug], axis=-1)
