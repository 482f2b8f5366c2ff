"""Rendering a figure as compact, reproducible SVG for a page."""

import html
import io
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from synkit.report.figures.canvas import CHARACTER_WIDTH, count_legend_rows, style_axes

_RC_PARAMS: dict[Any, Any] = {
    **{name: value for name, value in mpl.rcParamsDefault.items() if name != "backend"},
    "svg.fonttype": "none",
    "svg.hashsalt": "synkit",
    "svg.image_inline": True,
    "axes.titley": 1.0,
}
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])
RASTER_DPI = 180
_TAG = re.compile(r"<(?:path|use|text|rect)\b[^>]*>")
_EXCESS_DECIMALS = re.compile(r"(?<=\.\d\d)\d+")

MIN_SCALE = 0.95
"""The minimum pixels per point. On a narrower screen the figure scrolls and stays legible."""


@contextmanager
def use_page_settings() -> Iterator[None]:
    """Apply matplotlib's defaults, so that the user's own settings do not change a page."""
    changed = {name: value for name, value in _RC_PARAMS.items() if mpl.rcParams[name] != value}
    with mpl.rc_context(changed), warnings.catch_warnings():
        # Text stays text, and the browser has fonts for the glyphs that matplotlib lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def render_svg(
    draw: Callable[[Axes], object], size: tuple[float, float], has_colorbar: bool = False
) -> str:
    """Return the SVG element of a figure of `size` inches, on whose axes `draw` is called."""
    width, height = size
    right_margin = 0.86 if has_colorbar else 0.2
    figure = Figure(size, frameon=False)
    box = (0.72 / width, 0.48 / height, 1 - (0.72 + right_margin) / width, 1 - 0.8 / height)
    ax = style_axes(figure.add_axes(box, facecolor="none"))
    draw(ax)
    _fit_margins(ax, width, height, right_margin)
    file = io.StringIO()
    figure.savefig(file, format="svg", dpi=RASTER_DPI, metadata=_NO_METADATA)
    svg = file.getvalue()
    svg = _TAG.sub(
        lambda tag: _EXCESS_DECIMALS.sub("", " ".join(tag[0].split())), svg[svg.index("<svg") :]
    )
    svg = re.sub(r'<g id="[^"]*"', "<g", re.sub(r">\s+<", "><", svg))
    name, min_width = html.escape(_build_accessible_name(ax)), round(72 * width * MIN_SCALE)
    attributes = f'role="img" aria-label="{name}" style="--min-width:{min_width}px"'
    return svg.replace("<svg", f"<svg {attributes}", 1)


def _build_accessible_name(ax: Axes) -> str:
    """Name the figure for screen readers, from its title, colour bar or placeholder, and axes."""
    axis_labels = " against ".join(filter(None, [ax.get_ylabel(), ax.get_xlabel()]))
    annotations = [
        text.get_text() for text in ax.texts if text.get_rotation() == 90 or not ax.axison
    ]
    name = ": ".join(filter(None, [ax.get_title("left"), *annotations[-1:], axis_labels]))
    return name.replace(r"\$", "$") or "Figure"


def _fit_margins(ax: Axes, width: float, height: float, right_margin: float) -> None:
    """Set margins from character counts: measuring the text would take as long as drawing it."""
    if not ax.axison:
        return
    low, high = sorted(ax.get_ylim())
    ticks = [tick for tick in ax.yaxis.get_majorticklocs() if low <= tick <= high]
    tick_length = max(map(len, ax.yaxis.get_major_formatter().format_ticks(ticks)), default=0)
    tick_width = 0.12 + 1.05 * CHARACTER_WIDTH * tick_length
    left = max(tick_width + (0.22 if ax.get_ylabel() else 0.08), 0.62 if ax.get_ylabel() else 0)
    top = max(0.1 + 0.185 * count_legend_rows(ax) + (0.2 if ax.get_title("left") else 0), 0.3)
    bottom = 0.48 if ax.get_xlabel() else 0.26
    axes_width, axes_height = width - left - right_margin, height - top - bottom
    ax.set_position((left / width, bottom / height, axes_width / width, axes_height / height))
    ax.xaxis.set_label_coords(0.5, -0.27 / axes_height)
    ax.yaxis.set_label_coords(-tick_width / axes_width, 0.5)
