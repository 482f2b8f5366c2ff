"""Figures along one dose or one response: curves, slices and residuals."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy import special

from synkit.report import style
from synkit.report.figures.canvas import add_legend, draw_zero_line
from synkit.report.figures.doses import DoseAxis
from synkit.runtime.arrays import Bools, Floats

MAX_VECTOR_POINTS = 800
"""More points than this are rasterized, which keeps a vector file small."""


def draw_points(ax: Axes, x: Any, y: Any, color: str = style.INK, **overrides: Any) -> Any:
    is_dense = len(x) > MAX_VECTOR_POINTS
    size, alpha = (2, 0.35) if is_dense else (3.8, 0.7) if len(x) < 100 else (2.8, 0.5)
    options: dict[str, Any] = {"ms": size, "alpha": alpha, "mew": 0, "marker": "o"} | overrides
    return ax.plot(x, y, ls="", color=color, rasterized=is_dense, **options)[0]


def draw_band(ax: Axes, x: Any, lower: Any, upper: Any, alpha: float = 0.18) -> Any:
    return ax.fill_between(x, lower, upper, color=style.ACCENT, alpha=alpha, lw=0)


def draw_profile(
    ax: Axes,
    axis: DoseAxis,
    dose: Floats,
    fitted: Floats,
    *,
    bands: Mapping[str, tuple[Floats, Floats]],
    wells: tuple[Floats, Floats] | None = None,
    additive: Floats | None = None,
    span: Sequence[float] = (),
) -> None:
    """Draw `fitted` along one drug's dose, with named `bands`. The y axis includes `span`."""
    entries = [(ax.plot(dose, fitted, color=style.ACCENT, lw=1.8, zorder=3)[0], "fitted")]
    if additive is not None:
        entries.append((ax.plot(dose, additive, color=style.INK, lw=1, ls="--")[0], "additive"))
    for (name, bounds), alpha in zip(bands.items(), (0.22, 0.1), strict=False):
        if np.isfinite(bounds).any():
            entries.append((draw_band(ax, dose, *bounds, alpha), name))
    if wells is not None:
        draw_points(ax, *wells, zorder=2.5)
    ax.update_datalim([(0, value) for value in span])
    ax.autoscale_view()
    axis.apply(ax, "x")
    add_legend(ax, entries)


def draw_residuals(ax: Axes, x: Floats, y: Floats, is_outlier: Bools, y_limit: float) -> None:
    """Draw residuals `y` within ±`y_limit`, which lets several plots share a scale."""
    draw_zero_line(ax)
    draw_points(ax, x[~is_outlier], y[~is_outlier])
    if is_outlier.any():
        crosses = draw_points(ax, x[is_outlier], y[is_outlier], marker="x", mew=1.1, ms=5, alpha=1)
        add_legend(ax, [(crosses, "outlier")])
    ax.set_ylim(-1.08 * y_limit, 1.08 * y_limit)


def draw_normal_quantiles(ax: Axes, values: Floats) -> None:
    """Draw a normal Q-Q plot of `values`, with the line through their quartiles."""
    values = np.sort(values[np.isfinite(values)])
    expected = special.ndtri((np.arange(len(values)) + 0.5) / len(values))
    lower_quartile, upper_quartile = np.quantile(values, [0.25, 0.75])
    line = (lower_quartile + upper_quartile) / 2 + expected[[0, -1]] * (
        upper_quartile - lower_quartile
    ) / 1.349
    ax.plot(expected[[0, -1]], line, color=style.MUTED, lw=0.8)
    draw_points(ax, expected, values)


def draw_agreement(ax: Axes, x: Any, y: Any, bounds: tuple[Any, Any] | None = None) -> None:
    """Draw `y` against `x` with the identity line, and any (lower, upper) bounds of `y`."""
    extent = [min(np.min(x), np.min(y)), max(np.max(x), np.max(y))]
    ax.plot(extent, extent, color=style.MUTED, lw=0.8)
    if bounds is not None:
        ax.vlines(
            x,
            *bounds,
            color=style.ACCENT,
            lw=0.7,
            alpha=0.35,
            rasterized=len(x) > MAX_VECTOR_POINTS,
        )
    draw_points(ax, x, y)
