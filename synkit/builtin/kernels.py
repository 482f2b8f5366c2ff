"""The built-in kernels."""

import math
from typing import ClassVar

import attrs
import numpy as np

from synkit.contracts.kernel import CoordinateKernel
from synkit.plugin import Kernel, Register, hookimpl
from synkit.runtime.arrays import Floats


class ThinPlate(Kernel):
    """r² log r² / 16π: equation 9 of Kong & Lee (2008)."""

    name = "thin-plate"
    positive_definite = False
    scale_free = True

    def value(self, distance: Floats) -> Floats:
        r_squared = distance**2
        return np.log(np.maximum(r_squared, 1e-300)) * r_squared / (16 * np.pi)


class Gaussian(Kernel):
    """exp(−r²): very smooth surfaces."""

    name = "gaussian"
    separable = True

    def value(self, distance: Floats) -> Floats:
        return np.exp(-(distance**2))


@attrs.frozen
class PowerExponential(Kernel):
    """exp(−r^p) on each coordinate: equation 15 of Huang, Fang & Tan (2018)."""

    name: ClassVar[str] = "power-exponential"
    separable: ClassVar[bool] = True

    p: float = attrs.field(default=1.9, validator=[attrs.validators.gt(0), attrs.validators.le(2)])

    def value(self, distance: Floats) -> Floats:
        return np.exp(-(distance**self.p))

    def scale(self, phi: Floats) -> Floats:
        return phi ** (1 / self.p)


class Matern32(Kernel):
    """Matérn 3/2: surfaces with one derivative."""

    name = "matern32"

    def value(self, distance: Floats) -> Floats:
        r = 3**0.5 * distance
        return np.asarray((1 + r) * np.exp(-r))


class Matern52(Kernel):
    """Matérn 5/2: surfaces with two derivatives."""

    name = "matern52"

    def value(self, distance: Floats) -> Floats:
        r = 5**0.5 * distance
        return np.asarray((1 + r + r**2 / 3) * np.exp(-r))


@attrs.frozen
class Additive(CoordinateKernel):
    """A sum of smooth functions of each drug and of each pair: Duvenaud et al. (2011).

    With kᵢ = exp(−(xᵢ − yᵢ)²), order m is the mean over sets of m drugs of Π kᵢ, and the kernel is
    the mean of orders 1 to `order`. A run then informs every well that shares a few of its doses.
    """

    name: ClassVar[str] = "additive"

    order: int = attrs.field(default=2, validator=[attrs.validators.ge(1), attrs.validators.le(6)])
    """The maximum number of drugs that interact."""

    def between(self, x: Floats, y: Floats) -> Floats:
        drug_count = x.shape[1]
        # sums[m] is the elementary symmetric polynomial of degree m + 1 in the kᵢ so far.
        sums = np.zeros((min(self.order, drug_count), len(x), len(y)))
        for x_column, y_column in zip(x.T, y.T, strict=True):
            values, indices = np.unique(x_column, return_inverse=True)
            k = np.exp(-((values[:, None] - y_column) ** 2))[indices]
            sums[1:] += sums[:-1] * k
            sums[0] += k
        weights = [1 / (len(sums) * math.comb(drug_count, m + 1)) for m in range(len(sums))]
        return np.tensordot(weights, sums, axes=1)

    def diagonal(self, x: Floats) -> Floats:
        return np.ones(len(x))


@hookimpl
def register_kernels(register: Register) -> None:
    for kernel in (ThinPlate, Gaussian, PowerExponential, Matern32, Matern52, Additive):
        register(kernel)
