"""The figures of a power plan."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, NullLocator

from synkit.models.doses import is_combination
from synkit.report import style
from synkit.report.figures import canvas, charts
from synkit.report.figures.doses import DoseAxis
from synkit.report.formatting import format_with_unit
from synkit.report.power.data import PowerData

_TARGET_STYLE: dict[str, Any] = {"color": style.MUTED, "lw": 0.8, "ls": "--"}


def draw_power_by_wells(data: PowerData, ax: Axes) -> Axes:
    """Plot each layout's power against its wells, with bars of one standard error."""
    table, legend = data.power, []
    families = table["layout"].str.replace(r"^aimed.*", "aimed", regex=True)
    for index, family in enumerate(sorted(set(families), key=lambda name: (name != "aimed", name))):
        rows, color = table[families == family], style.SERIES[index]
        ax.vlines(rows["wells"], *_compute_error_bars(rows), color=color, lw=0.9, alpha=0.6)
        # Among targeted layouts, a line joins only the variant with the most evaluations.
        is_joined = rows["layout"] == rows["layout"].mode().iloc[0]
        for subset, line_style in ((rows[~is_joined], ""), (rows[is_joined], "-")):
            x, y, marker = subset["wells"], 100 * subset["power"], style.MARKERS[index]
            (line,) = ax.plot(x, y, ls=line_style, lw=1.2, ms=4.5, color=color, marker=marker)
        legend.append((line, family))
    if data.searched:
        power = 100 * data.chosen["power"]
        (ring,) = ax.plot(data.wells, power, "o", ms=11, mfc="none", mec=style.INK)
        legend.append((ring, "chosen"))
    low, high = table["wells"].min() / 1.25, table["wells"].max() * 1.25
    ax.set(xscale="log", xlim=(low, high))
    ticks = np.outer(2 ** np.arange(3, 12), (1, 1.5) if high < 12 * low else (1,))
    ax.xaxis.set_major_locator(FixedLocator(ticks.ravel().tolist()))
    ax.xaxis.set_minor_locator(NullLocator())
    ax.xaxis.set_major_formatter("{x:,.0f}")
    canvas.add_legend(ax, legend)
    _format_power_axis(ax, data.question.power, "Wells")
    return ax


def draw_layout(data: PowerData, drug_names: Sequence[str], ax: Axes) -> Axes:
    """Plot the chosen layout's well counts at the doses of two drugs, summed over any third."""
    study, design = data.study, data.design
    for name, axis, draw_line in zip(drug_names, "xy", (ax.axvline, ax.axhline), strict=True):
        drug = study.drugs[drug_index := study.names.index(name)]
        doses = design[name].to_numpy() if design[name].any() else np.array(drug.doses)
        DoseAxis(format_with_unit(name, drug.unit), doses).apply(ax, axis, pad=0.07)
        ic50 = data.curves["ic50"].iloc[drug_index]
        ic50_line = draw_line(ic50, color=style.MUTED, lw=0.7, ls=":", zorder=0)
    keys = [design[name] for name in drug_names]
    well_counts = design["replicates"].groupby(keys).sum()
    is_combined = pd.Series(is_combination(design[list(study.names)].to_numpy()))
    colors = np.where(is_combined.groupby(keys).any(), style.ACCENT, style.MUTED).tolist()
    xs, ys = (well_counts.index.get_level_values(name).to_numpy() for name in drug_names)
    spacing_pt = 72 * min(canvas.get_size_inches(ax)) / (max(len(set(xs)), len(set(ys))) + 1)
    marker_size = float(np.clip(0.8 * spacing_pt, 4, 16))
    ax.scatter(xs, ys, marker_size**2, colors, linewidths=0, clip_on=False)
    if marker_size >= 9:
        font_size = min(canvas.SMALL_FONT_SIZE, 0.65 * marker_size)
        for x, y, count in zip(xs, ys, well_counts, strict=True):
            ax.text(x, y, str(count), size=font_size, ha="center", va="center_baseline", c="white")
    canvas.add_legend(ax, [(ic50_line, "IC50")])
    return ax


def draw_power_by_shape(data: PowerData, ax: Axes) -> None:
    power, error = 100 * data.shapes[["power", "power_error"]].to_numpy().T
    charts.draw_bars(ax, data.shapes["shape"].tolist(), power, error)
    ax.axvline(100 * data.question.power, **_TARGET_STYLE)
    ax.set_xlim(0, 100)
    canvas.set_labels(ax, "Power (%)")


def draw_pooled_power(repeats: pd.DataFrame, target_power: float, ax: Axes) -> None:
    counts = repeats["experiments"]
    ax.vlines(counts, *_compute_error_bars(repeats), color=style.ACCENT, lw=0.9)
    ax.plot(counts, 100 * repeats["power"], color=style.ACCENT, marker="o", lw=1.2, ms=4.5)
    ax.set(xticks=counts.tolist(), xlim=(1.5, counts.max() + 0.5))
    _format_power_axis(ax, target_power, "Independent experiments")


def _compute_error_bars(rows: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    return 100 * (rows["power"] - rows["power_error"]), 100 * (rows["power"] + rows["power_error"])


def _format_power_axis(ax: Axes, target_power: float, x_label: str) -> None:
    ax.axhline(100 * target_power, zorder=0, **_TARGET_STYLE)
    ax.set_ylim(0, 103)
    canvas.set_labels(ax, x_label, "Power (%)")
