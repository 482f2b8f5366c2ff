"""A function to be decomposed, and the region that it is averaged over."""

from collections.abc import Callable

import attrs
import numpy as np
from scipy.sparse import csr_array

from synkit.runtime.arrays import Floats, Ints
from synkit.runtime.parallel import Progress, map_threads

_PANEL_COUNT, _NODES_PER_PANEL = 8, 6
_GAUSS_NODES, _GAUSS_WEIGHTS = np.polynomial.legendre.leggauss(_NODES_PER_PANEL)
_BATCH_SIZE = 4096


@attrs.frozen(eq=False)
class DiscreteAxis:
    """An axis of a lattice, whose `values` are equally probable."""

    values: Floats

    @property
    def nodes(self) -> Floats:
        """Quadrature nodes as quantiles, one for each value."""
        return (np.arange(len(self.values)) + 0.5) / len(self.values)

    @property
    def weights(self) -> Floats:
        return np.full(len(self.values), 1 / len(self.values))

    def to_values(self, quantiles: Floats) -> Floats:
        return np.asarray(self.values[(quantiles * len(self.values)).astype(int)])

    def build_interpolator(self, quantiles: Floats) -> csr_array:
        """Build the matrix that maps a function's values at the nodes to those at `quantiles`."""
        size = len(self.values)
        return _build_banded(np.ones((len(quantiles), 1)), (quantiles * size).astype(int), size)


@attrs.frozen
class ContinuousAxis:
    """A uniform distribution, with the nodes and weights of a composite Gauss-Legendre rule."""

    lower: float = 0.0
    upper: float = 1.0

    @property
    def nodes(self) -> Floats:
        return np.add.outer(np.arange(_PANEL_COUNT), (_GAUSS_NODES + 1) / 2).ravel() / _PANEL_COUNT

    @property
    def weights(self) -> Floats:
        return np.tile(_GAUSS_WEIGHTS, _PANEL_COUNT) / (2 * _PANEL_COUNT)

    def to_values(self, quantiles: Floats) -> Floats:
        return self.lower + (self.upper - self.lower) * quantiles

    def build_interpolator(self, quantiles: Floats) -> csr_array:
        """Interpolate each panel's nodes by a polynomial, whose square is integrated exactly."""
        panel, fraction = np.divmod(quantiles * _PANEL_COUNT, 1)
        powers = np.vander(2 * fraction - 1, _NODES_PER_PANEL)
        lagrange = powers @ np.linalg.inv(np.vander(_GAUSS_NODES))
        return _build_banded(lagrange, panel.astype(int) * _NODES_PER_PANEL, len(self.nodes))


type Axis = DiscreteAxis | ContinuousAxis


def _build_banded(entries: Floats, first_columns: Ints, column_count: int) -> csr_array:
    row_count, width = entries.shape
    columns = (first_columns[:, None] + np.arange(width)).ravel()
    row_offsets = np.arange(row_count + 1) * width
    return csr_array((entries.ravel(), columns, row_offsets), shape=(row_count, column_count))


@attrs.frozen
class Integrand:
    """A response over independent axes, one for each drug."""

    function: Callable[[Floats], Floats]
    """A map from shape (points, drugs) to shape (points,)."""
    axes: tuple[Axis, ...]
    jobs: int | None = 1
    progress: Progress | None = None

    def evaluate(self, quantiles: Floats, label: str = "") -> Floats:
        """Return the response at rows of `quantiles` in [0, 1). A `label` enables progress."""

        def evaluate_batch(start: int) -> Floats:
            columns = zip(self.axes, quantiles[start : start + _BATCH_SIZE].T, strict=True)
            return self.function(np.column_stack([axis.to_values(u) for axis, u in columns]))

        starts, progress = range(0, len(quantiles), _BATCH_SIZE), self.progress if label else None
        return np.concatenate(
            map_threads(evaluate_batch, starts, jobs=self.jobs, progress=progress, label=label)
        )
