"""The contracts for kernels."""

from abc import abstractmethod
from typing import ClassVar

import attrs
import numpy as np

from synkit.contracts.base import Plugin
from synkit.runtime.arrays import Floats


@attrs.frozen
class Kernel(Plugin):
    """A covariance function of scaled distance. Only `value` is required.

    Invariant: its Gram matrices are as definite as it declares, for any number of drugs.
    """

    kind: ClassVar[str] = "kernel"

    positive_definite: ClassVar[bool] = True
    """True: the value at distance 0 is 1. False: definite only once linear trends are removed."""

    separable: ClassVar[bool] = False
    """True: applied to each coordinate and multiplied. False: applied to Euclidean distance."""

    scale_free: ClassVar[bool] = False
    """Whether rescaling the distance changes only the amplitude, so that no `length` is needed."""

    length: float | None = attrs.field(
        default=None, kw_only=True, validator=attrs.validators.optional(attrs.validators.gt(0))
    )
    """The length scale in an analysis, as a fraction of the dose range. None averages over it."""

    @abstractmethod
    def value(self, distance: Floats) -> Floats:
        """Evaluate the kernel element-wise. The values must be finite, at distance 0 too.

        :param distance: Scaled distances >= 0, in an array of any shape.
        """

    def scale(self, phi: Floats) -> Floats:
        """Compute each drug's coordinate multiplier in a design: positive, and increasing in φ.

        :param phi: The study's correlation parameter φ, shaped (drugs,).
        """
        return phi**0.5


class CoordinateKernel(Kernel):
    """A covariance function of two points, for structure that a distance cannot express.

    It may treat drugs differently, and its variance may change with the doses. Each coordinate
    is 0 at a drug's lowest dose, and is already multiplied by the drug's scale.
    Invariant: `between` is symmetric, and each entry depends only on its two points.
    """

    @abstractmethod
    def between(self, x: Floats, y: Floats) -> Floats:
        """Evaluate the kernel between each row of `x` and each row of `y`, shaped (n, m).

        :param x: Scaled coordinates, shaped (n, drugs).
        :param y: Scaled coordinates, shaped (m, drugs).
        """

    def diagonal(self, x: Floats) -> Floats:
        """Compute the diagonal of ``between(x, x)``. Override it only for speed.

        :param x: Scaled coordinates, shaped (points, drugs).
        """
        chunks = np.array_split(x, 1 + len(x) // 64)
        return np.concatenate([self.between(chunk, chunk).diagonal() for chunk in chunks])

    def value(self, distance: Floats) -> Floats:
        """Evaluate the kernel for a single drug, between the origin and each `distance`.

        :param distance: Scaled distances >= 0, in an array of any shape.
        """
        return self.between(distance.reshape(-1, 1), np.zeros((1, 1))).reshape(distance.shape)
