"""Plots of a design's runs and of its precision."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from synkit.models.study import StudySpec
from synkit.report import style
from synkit.report.figures import canvas, charts, layouts
from synkit.runtime.arrays import Floats
from synkit.runtime.errors import InputError
from synkit.runtime.wording import format_count

MAX_PROJECTED_DRUGS = 10
ARMSE_LABEL = "ARMSE (lower is better)"


def draw_runs(
    study: StudySpec,
    design: pd.DataFrame,
    ax: Axes | None,
    drug_names: Sequence[str] | None = None,
    earlier_runs: Floats | None = None,
) -> Axes:
    """Draw the pairwise projections of `design`, over the coordinates `earlier_runs`."""
    names = study.names[:MAX_PROJECTED_DRUGS] if drug_names is None else drug_names
    if len(indices := list(study.indices(names, "`drugs`"))) < 2:
        raise InputError(f"Projections need two or more drugs, got {list(names)}.")
    runs = study.coordinates(design[list(study.names)].to_numpy(float))[:, indices]
    if "replicates" in design:
        runs = runs.repeat(design["replicates"].to_numpy(), axis=0)
    earlier_runs = runs[:0] if earlier_runs is None else earlier_runs[:, indices]
    width = min(3.2 + 0.75 * len(indices), 11)
    ax, drugs = canvas.ensure_axes(ax, (width, 0.9 * width)), [study.drugs[i] for i in indices]
    titles = [(drug.name, drug.unit) for drug in drugs]
    layouts.draw_projections(ax, runs, earlier_runs, titles, [drug.doses for drug in drugs])
    return ax


def draw_fraction_of_space(curves: Mapping[str, pd.DataFrame], ax: Axes, title: str = "") -> None:
    """Draw the fraction-of-design-space curve of each named design."""
    series = {name: (curve["fraction"], curve["relative_mse"]) for name, curve in curves.items()}
    canvas.add_legend(ax, charts.draw_series(ax, series, 5))
    ax.set(xlim=(0, 1), ylim=(0, None))
    canvas.set_labels(ax, "Fraction of the candidates", "Relative mean squared error", title)


def draw_size_search(trials: pd.DataFrame, sizes: pd.DataFrame, ax: Axes) -> None:
    """Draw the ARMSE of each size that was tried, with the targets and the chosen sizes."""
    series = {
        format_count(rows["replicates"].iloc[0], "replicate"): (rows["runs"], rows["armse"])
        for _, rows in trials.groupby("replicates")
    }
    legend_entries = charts.draw_series(ax, series, 100)
    for target in np.unique(sizes["precision"]):
        target_line = ax.axhline(target, color=style.MUTED, lw=0.7, ls="--")
    (markers,) = ax.plot(sizes["runs"], sizes["armse"], "o", ms=10, mfc="none", mec=style.INK)
    label_runs_axis(ax, [*legend_entries, (target_line, "target"), (markers, "chosen")])


def label_runs_axis(
    ax: Axes, legend_entries: list[tuple[object, str]], y_label: str = ARMSE_LABEL
) -> None:
    """Set the ticks, legend and labels of a plot of error against the number of runs."""
    ax.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=True))
    canvas.add_legend(ax, legend_entries)
    canvas.set_labels(ax, "Runs", y_label)
