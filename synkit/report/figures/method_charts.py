"""Drawing the charts that a method describes."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from synkit.plugin.chart import Axis, Chart, Checkerboard, Series
from synkit.report import style
from synkit.report.figures import canvas, curves
from synkit.report.figures.maps import ColorScale
from synkit.report.formatting import format_number
from synkit.runtime.arrays import Bools

MAX_ANNOTATED_LEVELS = 14
"""A checkerboard with more levels than this has no room for a number in each cell."""

_MARK_COLORS = ("#E69F00", style.SYNERGY, "#CC79A7", "#56B4E9")


def draw_chart(ax: Axes, chart: Chart | Checkerboard) -> Axes:
    if isinstance(chart, Checkerboard):
        _draw_checkerboard(ax, chart)
    else:
        _draw_series_chart(ax, chart)
    return ax


def set_axis_scale(ax: Axes, which: str, axis: Axis) -> None:
    """Apply `axis` to the "x" or "y" axis. Logarithmic ticks are plain numbers, not powers."""
    if axis.log:
        ax.set(**{f"{which}scale": "log"})
    if axis.limits:
        ax.set(**{f"{which}lim": axis.limits})
    if axis.log:
        ticks = ax.xaxis if which == "x" else ax.yaxis
        decades = np.ptp(np.log10(ticks.get_view_interval()))
        mantissas = (1, 2, 5) if decades < 2.2 else (1, 3) if decades < 3.2 else (1,)
        ticks.set_major_locator(LogLocator(subs=mantissas, numticks=7))
        ticks.set_major_formatter(FuncFormatter(lambda value, _: format_number(value)))
        ticks.set_minor_formatter(NullFormatter())
        ax.tick_params(which="minor", length=0)


def _draw_series_chart(ax: Axes, chart: Chart) -> None:
    if chart.guide is not None:
        ax.axhline(chart.guide, color=style.MUTED, lw=0.7, zorder=1)
    entries = []
    for index, name in enumerate(dict.fromkeys(series.name for series in chart.series)):
        named_series = [series for series in chart.series if series.name == name]
        color = style.SERIES[index % len(style.SERIES)]
        marker = style.MARKERS[index % len(style.MARKERS)]
        for series in named_series:
            _draw_series(ax, series, color, marker)
        looks = {series.look for series in named_series}
        line = "-" if "line" in looks else "--" if "dashes" in looks else ""
        handle = Line2D(
            [], [], color=color, ls=line, marker=marker if "dots" in looks else "", ms=4
        )
        if name:
            entries.append((handle, name))
    set_axis_scale(ax, "x", chart.x)
    set_axis_scale(ax, "y", chart.y)
    canvas.add_legend(ax, entries)
    canvas.set_labels(ax, chart.x.title, chart.y.title)


def _draw_series(ax: Axes, series: Series, color: str, marker: str) -> None:
    # An infinite bound extends beyond the axes.
    bounds = None if series.interval is None else np.clip(series.interval, -1e30, 1e30)
    if series.look == "dots":
        if bounds is not None:
            ax.vlines(series.x, *bounds, color=color, lw=0.8, alpha=0.5)
        size = 5 if len(series.x) < 100 else 2.5
        curves.draw_points(
            ax, series.x, series.y, color, marker=marker, ms=size, alpha=0.9, zorder=3
        )
        return
    if bounds is not None:
        ax.fill_between(series.x, *bounds, color=color, alpha=0.15, lw=0)
    is_dashed = series.look == "dashes"
    ax.plot(
        series.x, series.y, color=color, ls="--" if is_dashed else "-", lw=0.9 if is_dashed else 1.6
    )


def _draw_checkerboard(ax: Axes, board: Checkerboard) -> None:
    color_scale, effect = ColorScale.make_sequential(0, 100, "Effect (points)"), board.effect
    colors = np.where(np.isnan(effect)[..., None], 1.0, color_scale.map_values(effect))
    x_edges, y_edges = (np.arange(len(levels) + 1) - 0.5 for levels in board.levels)
    ax.pcolormesh(x_edges, y_edges, colors.swapaxes(0, 1), edgecolors="white", lw=0.3)
    if max(effect.shape) <= MAX_ANNOTATED_LEVELS:
        for x, y in np.argwhere(np.isfinite(effect)).tolist():
            text_color = "white" if effect[x, y] > 60 else style.INK
            text_style: dict[str, Any] = {
                "ha": "center",
                "va": "center",
                "fontsize": 7,
                "color": text_color,
            }
            ax.text(x, y, f"{effect[x, y]:z.0f}".replace("-", "−"), **text_style)
    boundary = _find_boundary_segments(board.inside, np.isfinite(effect))
    ax.add_collection(LineCollection(boundary, colors="white", lw=4.5, capstyle="projecting"))
    ax.add_collection(LineCollection(boundary, colors=style.INK, lw=2, capstyle="projecting"))
    entries: list[tuple[Any, str]] = [(Line2D([], [], color=style.INK, lw=2), "boundary")]
    for index, (name, cells) in enumerate(board.marks.items()):
        color, dashes = _MARK_COLORS[index % len(_MARK_COLORS)], ("-", "-", ":")[index % 3]
        for x, y in np.argwhere(cells).tolist():
            box = 0.36 * np.array([[-1, 1, 1, -1, -1], [-1, -1, 1, 1, -1]])
            ax.plot(x + box[0], y + box[1], color=color, ls=dashes, lw=1.8, zorder=4)
        if cells.any():
            entries.append((Line2D([], [], color=color, ls=dashes, lw=1.8), name))
    for axis, levels, max_ticks in zip((ax.xaxis, ax.yaxis), board.levels, (8, 16), strict=True):
        indices = np.arange(0, len(levels), -(-len(levels) // max_ticks))
        axis.set_ticks(indices, [format_number(dose) for dose in levels[indices].tolist()])
    ax.set(xlim=x_edges[[0, -1]], ylim=y_edges[[0, -1]])
    color_scale.add_colorbar(ax)
    canvas.add_legend(ax, entries)
    canvas.set_labels(ax, *board.titles)


def _find_boundary_segments(inside: Bools, tested: Bools) -> list[Any]:
    """Return the edges between a cell that is `inside` and a tested cell that is not."""
    is_vertical_edge = np.diff(inside, axis=0) & tested[1:] & tested[:-1]
    is_horizontal_edge = np.diff(inside, axis=1) & tested[:, 1:] & tested[:, :-1]
    return [
        *([(x + 0.5, y - 0.5), (x + 0.5, y + 0.5)] for x, y in np.argwhere(is_vertical_edge)),
        *([(x - 0.5, y + 0.5), (x + 0.5, y + 0.5)] for x, y in np.argwhere(is_horizontal_edge)),
    ]
