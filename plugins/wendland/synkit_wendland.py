"""Wendland's (1995) piecewise polynomial kernels."""

from typing import Literal

import attrs
import numpy as np

from synkit.plugin import Floats, Kernel, Register, hookimpl


@attrs.frozen
class Wendland(Kernel):
    """Compact support: doses far apart in any one drug are uncorrelated."""

    name = "wendland"

    # A Wendland function of Euclidean distance is positive definite only up to some dimension.
    # A product of those for one dimension is so for any number of drugs.
    separable = True

    smoothness: Literal[0, 1, 2] = attrs.field(default=1, validator=attrs.validators.in_((0, 1, 2)))
    """The number of derivatives that the surface has."""

    support: float = attrs.field(default=2.5, validator=attrs.validators.gt(0))
    """The scaled distance at which the correlation reaches 0. By default it starts as exp(−r²)."""

    def value(self, distance: Floats) -> Floats:
        r = np.minimum(distance / self.support, 1)
        if self.smoothness == 0:
            return 1 - r
        if self.smoothness == 1:
            return (1 - r) ** 3 * (3 * r + 1)
        return (1 - r) ** 5 * (8 * r**2 + 5 * r + 1)


@hookimpl
def register_kernels(register: Register) -> None:
    register(Wendland)
