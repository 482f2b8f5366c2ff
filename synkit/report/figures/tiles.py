"""Tables drawn as coloured tiles, and the figures that compare experiments."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.lines import Line2D

from synkit.report import style
from synkit.report.figures import maps
from synkit.report.figures.canvas import (
    CHARACTER_WIDTH,
    SMALL_FONT_SIZE,
    add_legend,
    fit_text,
    get_size_inches,
    set_labels,
)
from synkit.report.figures.charts import label_rows
from synkit.report.figures.curves import draw_points
from synkit.report.figures.doses import DoseAxis
from synkit.report.formatting import format_number
from synkit.runtime.arrays import Bools, Floats

MAX_TILE_LEVELS = 16
"""With more doses of a drug than this, a map has dots in place of tiles."""

_CORNERS = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])
_MARKER_STYLE: dict[str, Any] = {
    "ls": "",
    "marker": "o",
    "color": style.INK,
    "mec": "white",
    "mew": 0.5,
}


def _draw_tiles(ax: Axes, positions: Floats, values: Floats, color_scale: maps.ColorScale) -> None:
    """Draw a tile at each (column, row) of `positions`."""
    edge_style: dict[str, Any] = {"edgecolors": "white", "linewidths": 0.6}
    tiles = list(positions[:, None] + _CORNERS)
    ax.add_collection(
        PolyCollection(tiles, facecolors=color_scale.map_values(values), **edge_style)
    )
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    color_scale.add_colorbar(ax)


def _draw_markers(ax: Axes, positions: Floats, marker_label: str) -> None:
    if len(positions):
        ax.plot(*positions.T, ms=4, zorder=4, **_MARKER_STYLE)
        add_legend(ax, [(Line2D([], [], ms=4, **_MARKER_STYLE), marker_label)])


def draw_dose_map(
    ax: Axes,
    titles: Sequence[str],
    doses: Floats,
    values: Floats,
    color_scale: maps.ColorScale,
    is_marked: Bools,
    marker_label: str,
) -> None:
    """Draw a value at each of `doses`, of shape (n, 2), with a marker where `is_marked`."""
    (x_levels, column), (y_levels, row) = (np.unique(dose, return_inverse=True) for dose in doses.T)
    if max(len(x_levels), len(y_levels)) > MAX_TILE_LEVELS:
        plane = maps.DosePlane(DoseAxis(titles[0], x_levels), DoseAxis(titles[1], y_levels))
        maps.draw_readings(ax, plane, doses, values, color_scale)
        _draw_markers(ax, doses[is_marked], marker_label)
        return
    positions = np.column_stack([column, row]).astype(float)
    _draw_tiles(ax, positions, values, color_scale)
    _draw_markers(ax, positions[is_marked], marker_label)
    ax.set(xlim=(-0.5, len(x_levels) - 0.5), ylim=(-0.5, len(y_levels) - 0.5))
    width, height = get_size_inches(ax)
    labels = [[format_number(dose) for dose in levels] for levels in (x_levels, y_levels)]
    label_fractions = (CHARACTER_WIDTH * (max(map(len, labels[0])) + 1) / width, 0.16 / height)
    for axis, axis_labels, label_fraction in zip(
        (ax.xaxis, ax.yaxis), labels, label_fractions, strict=True
    ):
        ticks = range(len(axis_labels) - 1, -1, -int(label_fraction * len(axis_labels) + 1))
        axis.set_ticks(list(ticks), [axis_labels[tick] for tick in ticks])
    set_labels(ax, *titles)


def draw_heat_map(
    ax: Axes,
    rows: Sequence[str],
    columns: Sequence[str],
    values: Floats,
    color_scale: maps.ColorScale,
    is_marked: Bools,
    marker_label: str,
) -> None:
    """Draw `values`, of shape (rows, columns), with a cross in place of each NaN."""
    is_finite = np.isfinite(values)
    positions = np.argwhere(is_finite)[:, ::-1].astype(float)
    _draw_tiles(ax, positions, values[is_finite], color_scale)
    ax.plot(*np.argwhere(~is_finite)[:, ::-1].T, "x", color=style.FAINT, ms=4)
    _draw_markers(ax, positions[is_marked[is_finite]], marker_label)
    label_rows(ax, rows)
    ax.set(xlim=(-0.5, len(columns) - 0.5), ylim=(len(rows) - 0.5, -0.5))
    column_width = 0.7 * get_size_inches(ax)[0] / len(columns)
    if CHARACTER_WIDTH * (max(map(len, columns)) + 1) <= column_width:
        ax.set_xticks(range(len(columns)), [fit_text(name) for name in columns])
        return
    # Rotated labels go inside the axes, below the tiles, so that the margins need no change.
    ax.set_xticks([])
    names = [fit_text(name, 1.0) for name in columns]
    label_height = 0.1 + 1.15 * CHARACTER_WIDTH * max(map(len, names))
    ax.set_ylim(
        len(rows) * get_size_inches(ax)[1] / max(get_size_inches(ax)[1] - label_height, 0.5) - 0.5,
        -0.5,
    )
    text_style: dict[str, Any] = {"fontsize": SMALL_FONT_SIZE, "color": style.INK, "rotation": 90}
    for index, name in enumerate(names):
        ax.text(index, len(rows) - 0.35, name, ha="center", va="top", **text_style)


def draw_experiment_markers(ax: Axes, rows: Floats, values: Floats) -> None:
    """Add each experiment's value to its row of a chart from `draw_intervals`."""
    marker_style: dict[str, Any] = {
        "ls": "",
        "marker": "o",
        "ms": 3.6,
        "mfc": "white",
        "mec": style.INK,
    }
    rings = ax.plot(values, rows, mew=0.7, zorder=2.5, **marker_style)[0]
    pooled = Line2D([], [], color=style.MUTED, marker="o", ms=4.5, lw=1.6)
    add_legend(ax, [(pooled, "pooled"), (rings, "one experiment")])


def draw_repeat_agreement(ax: Axes, first: Floats, other: Floats, disagree: Bools) -> None:
    """Plot each `first` experiment's value against a repeat's, with the identity line."""
    limit = 1.08 * max(np.abs(first).max(), np.abs(other).max(), 10)
    ax.plot([-limit, limit], [-limit, limit], color=style.MUTED, lw=0.7, zorder=1)
    ax.axhline(0, color=style.FAINT, lw=0.7, zorder=0)
    ax.axvline(0, color=style.FAINT, lw=0.7, zorder=0)
    kinds = {"within noise": (~disagree, style.ACCENT, "o"), "disagree": (disagree, style.INK, "x")}
    entries = []
    for name, (is_kind, color, marker) in kinds.items():
        if is_kind.any():
            marker_style: dict[str, Any] = {"marker": marker, "ms": 4.5 if len(first) < 100 else 3}
            draw_points(
                ax,
                first[is_kind],
                other[is_kind],
                color,
                alpha=0.7,
                mec=color,
                mew=0.7,
                **marker_style,
            )
            entries.append(
                (Line2D([], [], ls="", color=color, **marker_style), f"{name} ({is_kind.sum():,})")
            )
    ax.set(xlim=(-limit, limit), ylim=(-limit, limit))
    add_legend(ax, entries)
