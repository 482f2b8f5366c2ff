"""Figures over the plane of two drugs' doses."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from synkit.report import style
from synkit.report.figures.canvas import add_colorbar, add_legend, set_labels
from synkit.report.figures.doses import DoseAxis
from synkit.runtime.arrays import Bools, Floats

OUTLINES: dict[str, dict[str, Any]] = {
    "synergy": {"color": "#5E2208", "linestyle": "solid", "marker": "^"},
    "antagonism": {"color": "#0C2F52", "linestyle": "dashed", "marker": "v"},
}


@attrs.frozen(eq=False)
class ColorScale:
    """A stepped colour scale: n + 1 `edges`, and RGBA `colors` of shape (n, 4)."""

    edges: Floats
    colors: Floats
    title: str

    @classmethod
    def make_diverging(cls, limit: float, title: str) -> ColorScale:
        """Span ±`limit`, with white at 0 and orange for positive values, which mean synergy."""
        step = float(np.diff(MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(0, limit))[0])
        positive_edges = step / 2 * np.arange(1, 2 * np.ceil(limit / step) + 1)
        positive_edges = positive_edges if len(positive_edges) <= 8 else positive_edges[1::2]
        edges = np.concatenate([-positive_edges[::-1], [0], positive_edges])
        midpoints = (edges[1:] + edges[:-1]) / 2
        positions = (
            np.sign(midpoints)
            * (np.abs(midpoints) - 0.35 * positive_edges[0])
            / (positive_edges[-1] - 0.85 * positive_edges[0])
        )
        return cls(edges, _interpolate_colors(style.DIVERGING, (1 + positions) / 2), title)

    @classmethod
    def make_sequential(cls, no_effect: float, max_effect: float, title: str) -> ColorScale:
        """Darken from `no_effect` to `max_effect`, whichever is larger."""
        bounds = sorted([no_effect, max_effect])
        edges = np.asarray(MaxNLocator(10, steps=[1, 2, 2.5, 5, 10]).tick_values(*bounds)).round(12)
        positions = np.linspace(0, 1, len(edges) - 1)[:: 1 if max_effect > no_effect else -1]
        return cls(edges, _interpolate_colors(style.SEQUENTIAL, positions), title)

    def map_values(self, values: Floats) -> Floats:
        return self.colors[np.searchsorted(self.edges[1:-1], values)]

    def fill_contours(self, ax: Axes, x: Floats, y: Floats, values: Floats) -> None:
        """Draw filled contours of `values`, of shape (len(y), len(x)), clipped to the scale."""
        if np.isfinite(values).any():
            edges = np.concatenate([[-1e300], self.edges[1:-1], [1e300]])
            ax.contourf(x, y, np.ma.masked_invalid(values), edges, colors=list(self.colors))

    def add_colorbar(self, ax: Axes) -> None:
        add_colorbar(ax, self.edges.tolist(), self.colors, self.title)


def _interpolate_colors(colors: tuple[str, ...], positions: Floats) -> Floats:
    return np.asarray(LinearSegmentedColormap.from_list("", colors)(positions))


@attrs.frozen(eq=False)
class DosePlane:
    """Two dose axes, and a grid over them."""

    x_axis: DoseAxis
    y_axis: DoseAxis
    points: int = 42

    @property
    def grid(self) -> tuple[Floats, Floats]:
        return self.x_axis.make_grid(self.points), self.y_axis.make_grid(self.points)

    def apply(self, ax: Axes) -> None:
        self.x_axis.apply(ax, "x", 0.03)
        self.y_axis.apply(ax, "y", 0.03)


def _draw_zero_contour(ax: Axes, x: Floats, y: Floats, values: Floats, **line_style: Any) -> bool:
    """Draw the contour at which `values` is 0, and return whether there is one."""
    if has_crossing := bool((values > 0).any() and (values < 0).any()):
        ax.contour(x, y, np.ma.masked_invalid(values), [0], **line_style)
    return has_crossing


def _draw_tested_doses(ax: Axes, doses: Floats) -> Line2D:
    size = 2.4 if len(doses) < 200 else 1.2
    return ax.plot(*doses.T, "o", ms=size, color=style.INK, mec="white", mew=0.3, zorder=3)[0]


def draw_surface(
    ax: Axes, plane: DosePlane, values: Floats, color_scale: ColorScale, tested: Floats
) -> None:
    """Draw `values` on the plane's grid, and mark the `tested` doses, of shape (n, 2)."""
    color_scale.fill_contours(ax, *plane.grid, values)
    _draw_tested_doses(ax, tested)
    plane.apply(ax)
    color_scale.add_colorbar(ax)


def draw_readings(
    ax: Axes, plane: DosePlane, doses: Floats, values: Floats, color_scale: ColorScale
) -> None:
    """Draw a value at each of `doses`: as contours if they fill a grid, or else as markers."""
    (x, column), (y, row) = (np.unique(dose, return_inverse=True) for dose in doses.T)
    if min(len(x), len(y)) > 2 and len(doses) >= len(x) * len(y) - 1:
        grid = np.full((len(y), len(x)), np.nan)
        grid[row, column] = values
        color_scale.fill_contours(ax, x, y, grid)
        _draw_tested_doses(ax, doses)
    else:
        size = float(np.clip(3000 / max(len(doses), 1), 6, 55))
        edge_style: dict[str, Any] = {"edgecolors": style.MUTED, "lw": 0.4, "clip_on": False}
        ax.scatter(doses[:, 0], doses[:, 1], size, color_scale.map_values(values), **edge_style)
    plane.apply(ax)
    color_scale.add_colorbar(ax)


def draw_departure(
    ax: Axes,
    plane: DosePlane,
    synergy: Floats,
    color_scale: ColorScale,
    regions: Mapping[str, Floats],
    tested: Floats,
    calls: Any,
    in_finding: Bools,
) -> None:
    """Draw `synergy` on the plane's grid, with the `calls` at the `tested` doses.

    Each call's outline encloses the positive values of its grid in `regions`. Doses that are
    `in_finding` are circled, and the area below the lowest tested doses is faded.
    """
    color_scale.fill_contours(ax, *plane.grid, synergy)
    entries: list[tuple[Any, str]] = []
    for call, call_style in OUTLINES.items():
        line_style = {
            "colors": call_style["color"],
            "linestyles": call_style["linestyle"],
            "linewidths": 1.4,
        }
        has_outline, called = (
            _draw_zero_contour(ax, *plane.grid, regions[call], **line_style),
            tested[calls == call],
        )
        if has_outline or len(called):
            size = 6.5 if len(tested) < 200 else 3.5
            marker_style: dict[str, Any] = call_style | {
                "linestyle": "",
                "mec": "white",
                "mew": 0.4,
            }
            ax.plot(*called.T, ms=size, zorder=3, clip_on=False, **marker_style)
            entries.append((Line2D([], [], **call_style, ms=4, lw=1.2), call))
    if in_finding.any():
        size = 10 if len(tested) < 70 else 6.5 if len(tested) < 200 else 3.5
        ring_style: dict[str, Any] = {"mfc": "none", "mec": style.INK, "mew": 0.6, "clip_on": False}
        entries.append(
            (ax.plot(*tested[in_finding].T, "o", ms=size, zorder=3, **ring_style)[0], "finding")
        )
    overlay_style: dict[str, Any] = {"color": "white", "alpha": 0.6, "lw": 0, "zorder": 2.2}
    (left, right), (bottom, top) = plane.x_axis.levels[[0, -1]], plane.y_axis.levels[[0, -1]]
    ax.fill([0, right, right, left, left, 0], [0, 0, bottom, bottom, top, top], **overlay_style)
    if len(uncalled := tested[~np.isin(calls, list(OUTLINES))]):
        entries.append((_draw_tested_doses(ax, uncalled), "tested"))
    plane.apply(ax)
    color_scale.add_colorbar(ax)
    add_legend(ax, entries)


def draw_isoboles(
    ax: Axes, x: Floats, y: Floats, surfaces: Mapping[str, Floats], titles: tuple[str, str]
) -> None:
    """Draw isoboles on linear axes, as the zero contours of `surfaces`.

    The keys are "additive", "fitted", and "least" and "most" for the interval's bounds.
    """
    midpoint = (surfaces["most"] + surfaces["least"]) / 2
    distance = midpoint / ((surfaces["most"] - midpoint) + 1e-3)  # in half-widths of the interval
    ax.contourf(x, y, np.ma.masked_invalid(distance), [-1, 1], colors=[style.ACCENT], alpha=0.16)
    line_styles: dict[str, Any] = {
        "additive": (style.INK, "dashed", 1.1),
        "fitted": (style.ACCENT, "-", 2),
    }
    entries: list[tuple[Any, str]] = []
    for name, (color, dashes, width) in line_styles.items():
        if _draw_zero_contour(
            ax, x, y, surfaces[name], colors=color, linestyles=dashes, linewidths=width
        ):
            entries.append((Line2D([], [], color=color, ls=dashes, lw=width), name))
    ax.set(xlim=(0, x[-1]), ylim=(0, y[-1]))
    add_legend(ax, [*entries, (Patch(color=style.ACCENT, alpha=0.16, lw=0), "interval")])
    set_labels(ax, *titles)
