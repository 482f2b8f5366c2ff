"""Figures of all the blocks of a screen. `synkit.plots.analysis` documents their parameters."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from synkit.plugin.chart import Axis
from synkit.plugin.defines import Index
from synkit.report import style
from synkit.report.analysis.data import AnalysisData
from synkit.report.analysis.phrases import capitalize_first, format_subject, has_descriptive_name
from synkit.report.analysis.screen_summary import get_ranking_measure
from synkit.report.figures import canvas, charts, method_charts
from synkit.runtime.errors import InputError

MAX_RANKED = 14
MAX_INDEX_RATIO = 1000.0
"""The axis of a ratio index extends at most this factor either side of its neutral value."""


def draw_volcano(analysis: AnalysisData, ax: Axes) -> Axes:
    if not (analysis.defines.test and analysis.defines.surface):
        raise InputError(
            "A volcano plot needs p-values and mean synergies, and the method "
            f"'{analysis.options['method']}' does not give both. Use `ranking`."
        )
    blocks = analysis.summary.dropna(subset=["p_value", "synergy"])
    evidence = -np.log10(blocks["p_value"].to_numpy().clip(1e-300))
    labels = _label_blocks(blocks)
    if max(map(len, labels)) > 24:
        labels = [name if len(name) > 8 else f"block {name}" for name in blocks["block"]]
    charts.draw_volcano(ax, blocks["synergy"].to_numpy(), evidence, _label_hits(blocks), labels)
    canvas.set_labels(ax, "Mean synergy (points)", "Evidence (−log₁₀ p)")
    return ax


def draw_ranking(analysis: AnalysisData, ax: Axes | None, max_count: int = MAX_RANKED) -> Axes:
    (name, label), defines = get_ranking_measure(analysis), analysis.defines
    if defines.index:
        top = analysis.summary.dropna(subset=defines.index.name).head(max_count)
    else:
        top = analysis.summary.dropna(subset=name).nlargest(max_count, name)
    ax = canvas.ensure_axes(ax, (6.0, charts.compute_figure_height(len(top))))
    if defines.index:
        _draw_index_intervals(ax, top, defines.index, defines.index.name in defines.ratios)
        return ax
    estimates = top[[name, f"{name}_lower", f"{name}_upper"]].to_numpy()
    hit_verdicts = _label_hits(top) if defines.test else None
    charts.draw_intervals(ax, _label_blocks(top), estimates, kinds=hit_verdicts)
    canvas.set_labels(ax, f"{capitalize_first(label)} (points)")
    return ax


def _draw_index_intervals(ax: Axes, blocks: pd.DataFrame, index: Index, is_ratio: bool) -> None:
    """Draw each block's index in its verdict's colour. An open interval runs off the axes."""
    estimate, lower, upper = blocks[index.columns].to_numpy().T
    values = np.concatenate([estimate, lower, upper, [index.neutral]])
    if is_ratio:
        max_log_ratio = np.log(MAX_INDEX_RATIO)
        values = np.log(values[values > 0] / index.neutral).clip(-max_log_ratio, max_log_ratio)
    margin = 0.08 * max(np.nanmax(values) - np.nanmin(values), 0.5)
    limits = np.array([np.nanmin(values) - margin, np.nanmax(values) + margin])
    x_min, x_max = (index.neutral * np.exp(limits) if is_ratio else limits).tolist()
    colors = [style.CALLS[name] for name in blocks["verdict"].replace("inconclusive", "additive")]
    y = range(len(blocks))
    ax.axvline(index.neutral, color=style.MUTED, lw=0.7)
    ax.hlines(y, np.fmax(lower, x_min), np.fmin(upper, x_max), colors=colors, lw=1.6)
    ax.scatter(estimate.clip(x_min, x_max), y, 24, colors, zorder=3)
    charts.label_rows(ax, _label_blocks(blocks))
    method_charts.set_axis_scale(ax, "x", Axis(index.label, is_ratio, (x_min, x_max)))
    canvas.set_labels(ax, capitalize_first(index.label))


def _label_hits(blocks: pd.DataFrame) -> Any:
    """Return the verdict of each hit, and "" for every other block."""
    return blocks["verdict"].where(blocks["hit"], "").to_numpy()


def _label_blocks(blocks: pd.DataFrame) -> list[str]:
    """Label blocks by drugs and sample, and also by name where those are not unique."""
    columns = blocks.filter(regex=r"^(block|drug\d+|sample)$")
    rows = [dict(zip(columns, values, strict=True)) for values in columns.to_numpy().tolist()]
    labels = list(map(format_subject, rows))
    label_counts = Counter(labels)
    for index, (row, label) in enumerate(zip(rows, labels, strict=True)):
        if label_counts[label] > 1:
            labels[index] = row["block"] + ("" if has_descriptive_name(row) else f": {label}")
    return labels
