"""Method-specific figures, described as data. The report draws them in its style."""

from collections.abc import Sequence
from typing import Literal

import attrs

from synkit.runtime.arrays import Bools, Floats


@attrs.frozen
class Axis:
    """One axis of a `Chart`."""

    title: str
    log: bool = False
    limits: tuple[float, float] | None = None
    """The lower and upper limits. With None, they span the data."""


@attrs.frozen(eq=False)
class Series:
    """A line or a scatter. Series with the same `name` share a colour and a legend entry."""

    name: str
    x: Floats
    y: Floats
    look: Literal["line", "dashes", "dots"] = "line"
    interval: tuple[Floats, Floats] | None = None
    """The lower and upper bounds of `y`: a band along a line, or an error bar on each dot."""


@attrs.frozen(eq=False, kw_only=True)
class Chart:
    """A figure of one or more `Series` on two axes."""

    name: str
    """The key by which `synkit.plots.method_chart` selects it."""

    caption: str
    x: Axis
    y: Axis
    series: Sequence[Series]
    guide: float | None = None
    """The y value of a horizontal reference line, such as that of no interaction."""


@attrs.frozen(eq=False, kw_only=True)
class Checkerboard:
    """A heat map over two drugs' doses. Arrays are shaped (len(levels[0]), len(levels[1]))."""

    name: str
    caption: str
    titles: tuple[str, str]
    levels: tuple[Floats, Floats]
    effect: Floats
    """The effect in percentage points, with NaN where there was no well."""

    inside: Bools
    """The mask of the cells around which a boundary is drawn."""

    marks: dict[str, Bools] = attrs.field(factory=dict)
    """Masks of the cells to highlight, keyed by legend label."""
