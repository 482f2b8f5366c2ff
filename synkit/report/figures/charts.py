"""Bars, intervals, series and the volcano plot."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from synkit.report import style
from synkit.report.figures.canvas import (
    CHARACTER_WIDTH,
    SMALL_FONT_SIZE,
    add_legend,
    fit_text,
    get_size_inches,
)
from synkit.report.figures.curves import MAX_VECTOR_POINTS, draw_points
from synkit.runtime.arrays import Floats


def compute_figure_height(row_count: int) -> float:
    """Return the height in inches of a figure with `row_count` bars or intervals."""
    return 0.95 + 0.22 * max(row_count, 3)


def label_rows(ax: Axes, names: Sequence[str]) -> None:
    """Label the y axis with `names`, the first at the top."""
    max_inches = 0.64 * get_size_inches(ax)[0]
    ax.set_yticks(range(len(names)), [fit_text(name, max_inches) for name in names])
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)


def draw_bars(
    ax: Axes, names: Sequence[str], values: Any, errors: Any = None, is_selected: Any = None
) -> None:
    """Draw horizontal bars ± `errors`. Bars outside the mask `is_selected` are grey."""
    is_selected = np.ones(len(names), bool) if is_selected is None else np.asarray(is_selected)
    rows = np.arange(len(names))
    ax.barh(rows, values, 0.68, color=np.where(is_selected, style.ACCENT, style.FAINT).tolist())
    if errors is not None and np.any(errors):
        ax.hlines(rows, values - errors, values + errors, color=style.INK, lw=1)
    label_rows(ax, names)
    if not is_selected.all():
        add_legend(
            ax, [(Patch(color=style.ACCENT), "selected"), (Patch(color=style.FAINT), "left out")]
        )


def draw_intervals(
    ax: Axes,
    names: Sequence[str],
    estimates: Floats,
    *,
    synergy: bool = False,
    kinds: Sequence[str] | None = None,
    origin: float | None = 0.0,
) -> None:
    """Draw `estimates`, of shape (rows, 3): the estimate and its lower and upper bounds.

    With `synergy`, an interval that excludes zero has the colour of its sign. With `kinds`, each
    has the colour of its verdict, as in `draw_volcano`. A vertical line marks `origin`.
    """
    estimate, lower, upper = estimates.T
    colors = np.full(len(names), style.ACCENT)
    if synergy:
        colors = np.select([lower > 0, upper < 0], [style.SYNERGY, style.ANTAGONISM], style.MUTED)
    if kinds is not None:
        colors = np.array([style.CALLS[kind or "additive"] for kind in kinds])
    if origin is not None:
        ax.axvline(origin, color=style.MUTED, lw=0.7)
    ax.hlines(range(len(names)), lower, upper, colors=colors.tolist(), lw=1.6)
    ax.scatter(estimate, range(len(names)), 24, colors.tolist(), zorder=3)
    label_rows(ax, names)


def draw_series(
    ax: Axes, lines: Mapping[str, tuple[Any, Any]], marker_count: int = 12
) -> list[Any]:
    """Draw named (x, y) lines with about `marker_count` markers each; return the legend entries."""
    entries = []
    for index, (name, (x, y)) in enumerate(lines.items()):
        stride = max(len(x) // marker_count, 1)
        line_style: dict[str, Any] = {
            "color": style.SERIES[index % len(style.SERIES)],
            "marker": style.MARKERS[index % len(style.MARKERS)],
            "markevery": (index * stride // len(lines), stride),
        }
        entries.append((ax.plot(x, y, lw=1.4, ms=4, **line_style)[0], name))
    return entries


def draw_volcano(ax: Axes, synergy: Floats, evidence: Floats, kinds: Any, names: Any) -> None:
    """Plot `evidence` against `synergy`, and label the largest hits where labels fit.

    `kinds` holds the verdict of each block that is a hit, and an empty string otherwise.
    """
    ax.axvline(0, color=style.FAINT, lw=0.8, zorder=0)
    size = 6 if len(synergy) < 60 else 4.2 if len(synergy) < MAX_VECTOR_POINTS else 2.8
    entries = []
    for kind, marker in {"": "o", "antagonism": "v", "mixed": "D", "synergy": "^"}.items():
        if (is_kind := kinds == kind).any():
            color = style.CALLS[kind or "additive"]
            draw_points(
                ax, synergy[is_kind], evidence[is_kind], color, marker=marker, ms=size, alpha=0.7
            )
            handle = Line2D([], [], ls="", marker=marker, color=color, ms=5)
            entries.append((handle, f"{kind or 'no hit'} ({is_kind.sum():,})"))
    x_limit, y_limit = 1.12 * max(np.abs(synergy).max(), 5), 1.14 * max(evidence.max(), 2)
    ax.set(xlim=(-x_limit, x_limit), ylim=(-0.03 * y_limit, y_limit))
    add_legend(ax, entries[::-1])

    width, height = get_size_inches(ax)
    x, y = width * (1 + synergy / x_limit) / 2, height * evidence / y_limit
    labels: list[tuple[float, float, float]] = []
    hit_indices = np.flatnonzero(kinds != "")
    for i in hit_indices[np.argsort(-np.abs(synergy[hit_indices]), kind="stable")[:12]]:
        name = fit_text(names[i], 2.4)
        half_width = CHARACTER_WIDTH * len(name) / 2
        center = float(np.clip(x[i], half_width, width - half_width))
        is_covered = (np.abs(x - center) < half_width) & (np.abs(y - y[i] - 0.13) < 0.09)
        if not is_covered.any() and all(
            abs(center - other_center) > half_width + other_half_width or abs(y[i] - other_y) > 0.17
            for other_center, other_y, other_half_width in labels
        ):
            labels.append((center, y[i], half_width))
            offset = (72 * (center - x[i]), 6)
            text_style: dict[str, Any] = {"fontsize": SMALL_FONT_SIZE - 0.5, "color": style.INK}
            text_style |= {"ha": "center", "textcoords": "offset points"}
            ax.annotate(name, (synergy[i], evidence[i]), offset, **text_style)
