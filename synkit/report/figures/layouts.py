"""Figures of a design's runs: pairwise dose projections, and their wells on a plate."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.lines import Line2D

from synkit.report import style
from synkit.report.figures.canvas import (
    FONT_SIZE,
    SMALL_FONT_SIZE,
    add_legend,
    fit_text,
    get_size_inches,
)
from synkit.report.formatting import format_number, format_with_unit
from synkit.runtime.arrays import Floats

_INSET = 0.14
_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
_RUN_STYLES: dict[str, dict[str, Any]] = {
    "already run": {"mew": 0.6, "mfc": "none", "zorder": 3},
    "new runs": {"mew": 0.0, "mfc": style.ACCENT, "zorder": 2},
}
_EMPTY_COLOR = "#F1F2F4"
_ROLE_MARKERS = {"single": ".", "control": "o", "positive": "+", "blank": "x"}


def draw_projections(
    ax: Axes,
    runs: Floats,
    previous_runs: Floats,
    titles: Sequence[tuple[str, str]],
    doses: Sequence[Sequence[float]],
) -> None:
    """Draw a cell for each pair of drugs, in which a marker's area is its number of runs.

    `runs` and `previous_runs` have shape (runs, drugs), with coordinates from 0 to 1 over which
    each drug's `doses` are evenly spaced. `titles` holds each drug's name and unit.
    """
    grid_size = len(titles) - 1
    width, height = np.array(get_size_inches(ax)) / grid_size
    pairs = list(itertools.combinations(range(grid_size + 1), 2))
    corners = np.array([(i, grid_size - j) for i, j in pairs], dtype=float)
    boxes = corners[:, None] + 0.03 + 0.94 * _SQUARE
    ax.add_collection(PolyCollection(list(boxes), facecolors="#F3F5F6", lw=0))

    def count_positions(coordinates: Floats) -> tuple[Floats, Any]:
        offsets = _INSET + (1 - 2 * _INSET) * coordinates.clip(-0.1, 1.1).round(2)
        return np.unique((offsets[:, pairs] + corners).reshape(-1, 2), axis=0, return_counts=True)

    counted = {"already run": count_positions(previous_runs), "new runs": count_positions(runs)}
    max_count = max(counts.max(initial=2) for _, counts in counted.values())
    max_size = min(72 * min(width, height) * 0.85 / min(max(map(len, doses)), 8), 16)
    entries = []
    for name, (positions, counts) in counted.items():
        marker_style: dict[str, Any] = {
            "marker": "o",
            "ls": "",
            "mec": style.INK,
            **_RUN_STYLES[name],
        }
        sizes = np.maximum(max_size * np.sqrt(counts / max_count), 1).round(1)
        for size in np.unique(sizes):
            ax.plot(
                *positions[sizes == size].T,
                ms=size,
                rasterized=len(positions) > 4000,
                **marker_style,
            )
        entries.append((Line2D([], [], ms=6, **marker_style), name))

    ax.set(xlim=(0, grid_size), ylim=(0, grid_size))
    ax.set_axis_off()
    _label_cells(ax, titles, doses, width, height)
    if len(previous_runs):
        add_legend(ax, entries)


def _label_cells(
    ax: Axes,
    titles: Sequence[tuple[str, str]],
    doses: Sequence[Sequence[float]],
    width: float,
    height: float,
) -> None:
    grid_size = len(titles) - 1
    size = SMALL_FONT_SIZE if width > 0.8 else SMALL_FONT_SIZE - 1.5
    offset_style: dict[str, Any] = {"textcoords": "offset points", "annotation_clip": False}
    tick_style: dict[str, Any] = offset_style | {"fontsize": size, "color": style.MUTED}
    title_style: dict[str, Any] = offset_style | {"color": style.INK, "ha": "center"}
    title_style["fontsize"] = min(FONT_SIZE, size + 0.5)
    for drug, (title, levels) in enumerate(zip(titles, doses, strict=True)):
        last_index = len(levels) - 1
        indices = range(last_index + 1) if width > 0.55 * len(levels) else (0, last_index)
        ticks = [
            (_INSET + (1 - 2 * _INSET) * k / last_index, format_number(levels[k])) for k in indices
        ]
        if drug < grid_size:
            for position, tick_label in ticks:
                align = "right" if len(ticks) == 2 and position > 0.5 else "center"
                x = drug + (0.96 if align == "right" else position)
                ax.annotate(tick_label, (x, 0), (0, -2), ha=align, va="top", **tick_style)
            ax.annotate(
                _fit_drug_label(*title, width), (drug + 0.5, 0), (0, -14), va="top", **title_style
            )
        if drug > 0:
            for position, tick_label in ticks:
                ax.annotate(
                    tick_label,
                    (0, grid_size - drug + position),
                    (-2, 0),
                    ha="right",
                    va="center",
                    **tick_style,
                )
            name, anchor = _fit_drug_label(*title, height), (0, grid_size - drug + 0.5)
            ax.annotate(name, anchor, (-32, 0), rotation=90, rotation_mode="anchor", **title_style)


def _fit_drug_label(drug: str, unit: str, max_inches: float) -> str:
    """Move the unit to a second line if the label would otherwise be truncated."""
    one_line = fit_text(format_with_unit(drug, unit), 0.95 * max_inches)
    return (
        f"{fit_text(drug, 0.95 * max_inches)}\n({fit_text(unit, max_inches)})"
        if unit and "…" in one_line
        else one_line
    )


def draw_wells(
    ax: Axes,
    wells: pd.DataFrame,
    row_names: Sequence[str],
    column_count: int,
    colors: Mapping[str, str],
) -> None:
    """Draw a plate, coloured by role. `wells` has `role`, `label`, and 0-based `row`, `column`."""
    cell_points = 72 * min(
        get_size_inches(ax)[0] / column_count, get_size_inches(ax)[1] / len(row_names)
    )
    is_empty = np.ones((column_count, len(row_names)), dtype=bool)
    is_empty[wells["column"], wells["row"]] = False

    def draw_squares(positions: Any, color: str) -> None:
        boxes = np.asarray(positions)[:, None] + 0.88 * (_SQUARE - 0.5)
        ax.add_collection(
            PolyCollection(list(boxes), facecolors=color, lw=0, rasterized=column_count > 24)
        )

    draw_squares(np.argwhere(is_empty), _EMPTY_COLOR)
    entries = []
    for role, color in colors.items():
        role_wells = wells[wells["role"] == role]
        if not len(role_wells):
            continue
        draw_squares(role_wells[["column", "row"]].to_numpy(), color)
        handle: tuple[Line2D, ...] = (Line2D([], [], ls="", marker="s", ms=9, color=color),)
        if role in _ROLE_MARKERS:
            marker_style: dict[str, Any] = {
                "ls": "",
                "marker": _ROLE_MARKERS[role],
                "color": style.INK,
            }
            marker_style |= {"mew": 0.7, "mfc": style.INK if role == "single" else "none"}
            ax.plot(
                role_wells["column"],
                role_wells["row"],
                ms=min(0.42 * cell_points, 6),
                **marker_style,
            )
            handle += (Line2D([], [], ms=4, **marker_style),)
        elif column_count <= 12:
            for x, y, name in zip(
                role_wells["column"], role_wells["row"], role_wells["label"], strict=True
            ):
                run = name.removeprefix("Run ")
                ax.text(
                    x, y, run, ha="center", va="center", fontsize=SMALL_FONT_SIZE, color=style.INK
                )
        entries.append((handle, role))
    if is_empty.any():
        entries.append(((Line2D([], [], ls="", marker="s", ms=9, color=_EMPTY_COLOR),), "empty"))

    stride = 1 if cell_points > 16 else 2 if column_count <= 24 else 4
    ax.set_xticks(
        range(0, column_count, stride), [str(i + 1) for i in range(0, column_count, stride)]
    )
    ax.set_yticks(range(0, len(row_names), stride), row_names[::stride])
    ax.set(xlim=(-0.5, column_count - 0.5), ylim=(len(row_names) - 0.5, -0.5), aspect="equal")
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    add_legend(ax, entries)
