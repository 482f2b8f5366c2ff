"""Axes of real doses: logarithmic for a dilution series, and always with zero."""

import attrs
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, FuncFormatter, NullLocator

from synkit.report.figures.canvas import CHARACTER_WIDTH, get_size_inches, set_labels
from synkit.report.formatting import format_number
from synkit.report.style import MUTED
from synkit.runtime.arrays import Floats

MAX_TICKS = 12


def _get_positive_levels(doses: Floats) -> Floats:
    return np.unique(doses[doses > 0])


@attrs.frozen(eq=False)
class DoseAxis:
    """A dose axis. A logarithmic one is linear from 0 to the lowest dose, with a break mark."""

    title: str
    levels: Floats = attrs.field(converter=_get_positive_levels)
    """The distinct positive doses, in ascending order."""

    start: float = 0.0
    """The lowest dose of `make_grid`."""

    @property
    def is_logarithmic(self) -> bool:
        levels = self.levels
        return bool(levels[-1] > 1.01 * max(len(levels), 3) * levels[0])

    @property
    def zero_gap(self) -> float:
        """The distance between 0 and the lowest dose, in decades."""
        return float(np.log10(self.levels[-1] / self.levels[0])) / min(len(self.levels), 7)

    def make_grid(self, point_count: int) -> Floats:
        """Return `point_count` doses that are evenly spaced on the axis."""
        min_dose, max_dose = self.levels[[0, -1]]
        if not self.is_logarithmic:
            return np.linspace(self.start, max_dose, point_count)
        linear_part = np.linspace(
            0, min_dose, 0 if self.start else point_count // 7, endpoint=False
        )
        return np.concatenate(
            [linear_part, np.geomspace(min_dose, max_dose, point_count - len(linear_part))]
        )

    def apply(self, ax: Axes, which: str, pad: float = 0.04) -> None:
        """Set up the "x" or "y" axis of `ax`. Data are still plotted in real doses."""
        axis = ax.xaxis if which == "x" else ax.yaxis
        if self.is_logarithmic:
            set_scale = ax.set_xscale if which == "x" else ax.set_yscale
            set_scale("symlog", linthresh=self.levels[0], linscale=0.9 * self.zero_gap)
        scale = axis.get_transform()
        min_position, max_position = scale.transform(self.levels[[0, -1]])
        limits = scale.inverted().transform(np.array([-pad, 1 + pad]) * max_position)
        ax.set(**{f"{which}lim": tuple(limits)})
        doses = self._list_tick_candidates()
        length = get_size_inches(ax)[0 if which == "x" else 1] / (1 + 2 * pad)
        ticks = _select_ticks(
            doses, length * scale.transform(doses) / max_position, is_vertical=which == "y"
        )
        axis.set_major_locator(FixedLocator(ticks))
        axis.set_minor_locator(NullLocator())
        axis.set_major_formatter(FuncFormatter(lambda dose, _: format_number(dose)))
        set_labels(ax, **{which: self.title})
        if self.is_logarithmic:
            _draw_axis_break(ax, which, (pad + min_position / max_position / 2) / (1 + 2 * pad))

    def _list_tick_candidates(self) -> Floats:
        min_dose, max_dose = self.levels[[0, -1]]
        doses = self.levels
        if len(doses) > MAX_TICKS:
            mantissas = (
                (1,)
                if max_dose > 1e3 * min_dose
                else (1, 3)
                if self.is_logarithmic
                else (1, 2, 4, 6, 8)
            )
            powers = 10 ** np.arange(np.floor(np.log10(min_dose)), np.log10(max_dose) + 1)
            rounded = np.outer(powers, mantissas).ravel()
            rounded = rounded[(rounded >= min_dose) & (rounded <= max_dose)]
            doses = rounded if len(rounded) > 1 else doses
        return np.append(0.0, doses)


def _select_ticks(doses: Floats, positions: Floats, is_vertical: bool) -> list[float]:
    """Return 0 and, from the highest down, every first, second or third dose whose label fits.

    `positions` are those of `doses` along the axis, in inches.
    """
    half_widths = np.array(
        [
            0.09 if is_vertical else 0.045 + CHARACTER_WIDTH * len(format_number(x)) / 2
            for x in doses
        ]
    )
    for stride in range(2 if len(doses) > 9 else 1, 4):
        ticks, free_limit, indices = [0.0], np.inf, range(len(doses) - 1, 0, -stride)
        for i in indices:
            if (
                positions[i] + half_widths[i] <= free_limit
                and positions[i] - half_widths[i] >= half_widths[0]
            ):
                ticks.append(float(doses[i]))
                free_limit = positions[i] - half_widths[i]
        if len(ticks) >= len(indices):
            break
    return sorted(ticks)


def _draw_axis_break(ax: Axes, which: str, position: float) -> None:
    width, height = get_size_inches(ax)
    along, across = np.array([-3, -0.5, np.nan, 0.5, 3]), np.array([-3, 3, np.nan, -3, 3])
    if which == "x":
        x, y = position + along / 72 / width, across / 72 / height
    else:
        x, y = across / 72 / width, position + along / 72 / height
    ax.plot(x, y, color=MUTED, lw=0.8, transform=ax.transAxes, clip_on=False, in_layout=False)
