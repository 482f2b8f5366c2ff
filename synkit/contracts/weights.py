"""The contract for wild-bootstrap weights."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from synkit.contracts.base import Plugin
from synkit.runtime.arrays import Floats


class Weights(Plugin):
    """A distribution of the multipliers that the wild bootstrap applies to residuals.

    Invariant: the multipliers are independent, with mean 0 and variance 1.
    """

    kind: ClassVar[str] = "weights"

    @abstractmethod
    def draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> Floats:
        """Draw an array of finite multipliers.

        :param rng: The source of all randomness.
        :param shape: The array's shape: (resamples, residuals).
        """
