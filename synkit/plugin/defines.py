"""A method's declaration of what its fits contain."""

from collections.abc import Iterable, Mapping
from typing import Literal

import attrs


def _to_tuple(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(names)


@attrs.frozen
class Index:
    """An interaction index: one number per block, which ranks a screen that has no surfaces."""

    name: str
    """The name of one of the method's parameters. It is also a column of ``summary.csv``."""

    label: str
    """The index's name in text and figures."""

    neutral: float
    """The index's value where the drugs do not interact."""

    synergy: Literal["below", "above"]
    """The side of `neutral` on which synergy lies."""

    @property
    def columns(self) -> list[str]:
        """The columns of ``summary.csv`` that hold the index and its interval."""
        return [self.name, f"{self.name}_lower", f"{self.name}_upper"]

    @property
    def sign(self) -> int:
        """The factor, 1 or −1, that makes the index increase with synergy."""
        return 1 if self.synergy == "above" else -1


@attrs.frozen(kw_only=True)
class Defines:
    """The contents of a method's fits. Tables, text and pages leave undeclared items empty."""

    surface: bool = False
    """Whether a fit has a response at any dose, with its departure from no interaction."""

    band: bool = False
    """Whether the surface has a confidence band that is simultaneous over the tested doses."""

    test: bool = False
    """Whether a fit has a p-value and a verdict for the block."""

    parameters: tuple[str, ...] = attrs.field(default=(), converter=_to_tuple)
    """The names in ``parameters.csv``, the most informative first."""

    ratios: tuple[str, ...] = attrs.field(default=(), converter=_to_tuple)
    """The positive parameters that vary multiplicatively, such as an index or a fold change."""

    index: Index | None = None
    """The primary parameter. Each fit has one row of it, and a verdict that needs no test."""

    transformed: bool = False
    """Whether the surface is on the scale of the marginal's link, such as the logit."""

    headline: Mapping[str, str] = attrs.field(factory=dict, hash=False)
    """The keys of `Fit.details` that are shown instead of a verdict, each with its label."""

    @property
    def verdict(self) -> bool:
        """Whether each block gets a verdict, from a test or from the index's thresholds."""
        return self.test or self.index is not None
