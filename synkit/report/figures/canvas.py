"""Figures and axes without pyplot, with their labels, legends and colour bars."""

import io
import math
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator
from matplotlib.transforms import ScaledTranslation, blended_transform_factory

from synkit.report.formatting import format_number, truncate_text
from synkit.report.style import FAINT, INK, MUTED

FONT_SIZE, SMALL_FONT_SIZE = 9.5, 8.5
CHARACTER_WIDTH = 0.074
"""The width of a typical lower-case letter or digit, in inches."""

COLORBAR_WIDTH = 0.7
"""The width of a colour bar with its labels, in inches."""

_COLORBAR_ID = "colorbar"


class NotebookFigure(Figure):
    """A figure that a notebook shows even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        file = io.BytesIO()
        self.savefig(file, format="png", dpi=110)
        return file.getvalue()


def ensure_axes(ax: Axes | None, size: tuple[float, float] = (5.0, 3.8)) -> Axes:
    """Return `ax`, or styled axes on a new figure of `size` inches if it is None."""
    return (
        style_axes(NotebookFigure(size, layout="constrained").add_subplot()) if ax is None else ax
    )


def style_axes(ax: Axes) -> Axes:
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(MUTED)
    ax.tick_params(labelsize=SMALL_FONT_SIZE, color=MUTED, labelcolor=INK, length=3, pad=2.5)
    for axis in (ax.xaxis, ax.yaxis):
        axis.label.set(fontsize=FONT_SIZE, color=INK)
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(FuncFormatter(lambda value, _: format_number(round(value, 14), 5)))
    return ax


def get_size_inches(ax: Axes) -> tuple[float, float]:
    return ax.bbox.width / ax.figure.dpi, ax.bbox.height / ax.figure.dpi


def fit_text(text: str, max_inches: float = 10.0) -> str:
    """Truncate `text` to about `max_inches`, and escape ``$`` so that it starts no formula."""
    uppercase_fraction = sum(map(str.isupper, text)) / max(len(text), 1)
    return truncate_text(
        text, max(int(max_inches / CHARACTER_WIDTH / (1 + 0.25 * uppercase_fraction)), 6)
    ).replace("$", r"\$")


def set_labels(ax: Axes, x: str = "", y: str = "", title: str = "") -> None:
    """Set axis labels and the title. Call it after `add_legend`, which the title must clear."""
    width, height = get_size_inches(ax)
    if x:
        ax.set_xlabel(fit_text(x, width))
    if y:
        ax.set_ylabel(fit_text(y, height * 1.05))
    if title:
        pad = 6 + 13 * count_legend_rows(ax)
        title = fit_text(truncate_text(title, get_title_capacity(ax)))
        ax.set_title(title, loc="left", y=1, pad=pad, fontsize=FONT_SIZE, color=INK)


def get_title_capacity(ax: Axes) -> int:
    """Return the number of characters that fit in a title, which may extend over a colour bar."""
    has_colorbar = any(collection.get_gid() == _COLORBAR_ID for collection in ax.collections)
    return (
        int((get_size_inches(ax)[0] + (COLORBAR_WIDTH if has_colorbar else 0)) / CHARACTER_WIDTH)
        + 1
    )


def add_legend(ax: Axes, entries: Sequence[tuple[Any, str]]) -> None:
    """Add (handle, label) `entries` above the axes, where they hide no data."""
    if not entries:
        return
    labels = [fit_text(label, get_size_inches(ax)[0] - 0.4) for _, label in entries]
    ax.legend(
        [handle for handle, _ in entries],
        labels,
        ncols=_count_legend_columns(ax, labels),
        loc="lower left",
        bbox_to_anchor=(0, 1.01),
        frameon=False,
        fontsize=SMALL_FONT_SIZE,
        labelcolor=INK,
        borderpad=0.1,
        borderaxespad=0.1,
        handlelength=1.5,
        handletextpad=0.4,
        columnspacing=1.0,
    )


def count_legend_rows(ax: Axes) -> int:
    legend = ax.get_legend()
    labels = [text.get_text() for text in legend.get_texts()] if legend else []
    return math.ceil(len(labels) / _count_legend_columns(ax, labels)) if labels else 0


def _count_legend_columns(ax: Axes, labels: list[str]) -> int:
    widths, available_width = (
        [0.34 + 0.066 * len(label) for label in labels],
        get_size_inches(ax)[0] + 0.2,
    )
    return (
        len(labels)
        if sum(widths) <= available_width
        else max(int(available_width / max(widths)), 1)
    )


def add_colorbar(ax: Axes, edges: Sequence[float], colors: Any, title: str) -> None:
    """Add a stepped colour bar at the right. `Figure.colorbar` would double the drawing time."""
    step_count = len(edges) - 1
    # x is in inches right of the axes, and y is a fraction of their height.
    x_transform = ax.figure.dpi_scale_trans + ScaledTranslation(1, 0, ax.transAxes)  # type: ignore[arg-type]
    options: dict[str, Any] = {"transform": blended_transform_factory(x_transform, ax.transAxes)}
    boxes = [
        [
            (0.09, i / step_count),
            (0.19, i / step_count),
            (0.19, (i + 1) / step_count),
            (0.09, (i + 1) / step_count),
        ]
        for i in range(step_count)
    ]
    colorbar = PolyCollection(boxes, facecolors=colors, edgecolors=FAINT, linewidths=0.3, **options)
    colorbar.set(gid=_COLORBAR_ID, in_layout=False, clip_on=False)
    ax.add_collection(colorbar, autolim=False)
    stride = 1 if step_count < 7 else 2
    zero_index = min(range(step_count + 1), key=lambda i: abs(edges[i]))
    tick_labels = {
        i: format_number(edges[i]) for i in range(zero_index % stride, step_count + 1, stride)
    }
    options |= {"va": "center", "color": INK, "fontsize": SMALL_FONT_SIZE}
    for i, tick_label in tick_labels.items():
        ax.text(0.23, i / step_count, tick_label, **options)
    title_x, fitted_title = (
        0.4 + 1.1 * CHARACTER_WIDTH * max(map(len, tick_labels.values())),
        fit_text(title, get_size_inches(ax)[1]),
    )
    ax.text(title_x, 0.5, fitted_title, rotation=90, ha="center", rotation_mode="anchor", **options)


def draw_placeholder(ax: Axes, text: str) -> Axes:
    """Replace the plot by `text`, which says why there is nothing to draw."""
    ax.set_axis_off()
    ax.text(0.5, 0.5, text, transform=ax.transAxes, ha="center", color=MUTED, fontsize=FONT_SIZE)
    return ax


def draw_zero_line(ax: Axes) -> None:
    ax.axhline(0, color=MUTED, linewidth=0.7, zorder=1)
