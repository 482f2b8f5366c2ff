"""The transform g of Kong & Lee (2008), between a response and the scale of a marginal curve."""

from typing import Literal, get_args

import attrs
import numpy as np

from synkit.models.block import Scale
from synkit.runtime.arrays import Floats

Transform = Literal["identity", "logit", "log", "probit"]

FRACTION_SCALE = Scale(1.0, 0.0, "fraction of control")


@attrs.frozen
class Link:
    """The map from the fraction unaffected to a curve's scale, on which an effect is a decrease.

    ``offset + gain * value`` converts a value on that scale to g(response), which has the
    direction of the readout.
    """

    transform: Transform = attrs.field(
        default="identity", validator=attrs.validators.in_(get_args(Transform))
    )
    scale: Scale = FRACTION_SCALE

    @property
    def gain(self) -> float:
        return self.scale.span if self.transform == "identity" else float(np.sign(self.scale.span))

    @property
    def offset(self) -> float:
        return self.scale.full_effect if self.transform == "identity" else 0.0

    def to_curve(self, fraction: Floats) -> Floats:
        """Transform to the curve's scale. The result is not finite outside the transform's domain.

        :param fraction: Fractions unaffected.
        """
        if self.transform == "identity":
            return fraction
        with np.errstate(divide="ignore", invalid="ignore"):
            if self.transform == "logit":
                return np.log(fraction / (1 - fraction))
            if self.transform == "log":
                return self.gain * np.log(self.scale.from_fraction(fraction))
        from scipy.special import ndtri

        return ndtri(fraction)

    def to_fraction(self, value: Floats) -> Floats:
        """Transform to the fraction unaffected, inverting `to_curve`.

        :param value: Responses on the curve's scale.
        """
        if self.transform == "identity":
            return value
        with np.errstate(over="ignore"):
            if self.transform == "logit":
                return np.asarray(1 / (1 + np.exp(-value)))
            if self.transform == "log":
                return self.scale.to_fraction(np.exp(self.gain * value))
        from scipy.special import ndtr

        return ndtr(value)
