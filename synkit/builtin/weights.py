"""The built-in wild-bootstrap weights."""

import numpy as np

from synkit.plugin import Register, Weights, hookimpl
from synkit.runtime.arrays import Floats

SQRT5 = 5**0.5


class Rademacher(Weights):
    """−1 or 1, with equal probability."""

    name = "rademacher"

    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> Floats:
        count = shape[0] * shape[1]
        bits = np.unpackbits(np.frombuffer(rng.bytes(count // 8 + 1), np.uint8), count=count)
        return (2 * bits.view(np.int8) - 1).astype(float).reshape(shape)


class Mammen(Weights):
    """Two values that keep the residuals' skew: step 3 of Kong & Lee (2008)."""

    name = "mammen"

    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> Floats:
        is_positive = rng.random(shape, dtype=np.float32) >= (SQRT5 + 1) / (2 * SQRT5)
        return np.asarray(is_positive * SQRT5 - (SQRT5 - 1) / 2)


class Normal(Weights):
    """Standard normal."""

    name = "normal"

    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> Floats:
        return rng.standard_normal(shape)


class Webb(Weights):
    """±√½, ±1 or ±√(3/2), with equal probability: for very few doses."""

    name = "webb"

    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> Floats:
        magnitudes = np.sqrt([0.5, 1.0, 1.5])
        return np.concatenate([-magnitudes, magnitudes])[rng.integers(6, size=shape)]


@hookimpl
def register_weights(register: Register) -> None:
    for weights in (Rademacher, Mammen, Normal, Webb):
        register(weights)
