"""Figures of pools, contrasts and samples. `synkit.plots.analysis` documents their parameters."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from synkit.models.units import convert_doses
from synkit.report import style
from synkit.report.analysis.block_data import FixedDoses
from synkit.report.analysis.block_plots import MIN_COLOR_LIMIT, Pair, resolve_pair
from synkit.report.analysis.data import SYNERGY_COLUMNS, AnalysisData, Row
from synkit.report.analysis.repeats_summary import CONTRAST_PREFIXES, get_difference_columns
from synkit.report.analysis.screen_plots import MAX_RANKED
from synkit.report.figures import canvas, charts, maps, tiles
from synkit.report.formatting import format_mixture, format_with_unit
from synkit.runtime.errors import InputError, format_suggestion

MAX_HEAT_MAP_ROWS, MAX_HEAT_MAP_COLUMNS = 40, 60


def draw_pooled_ranking(
    analysis: AnalysisData, ax: Axes | None, max_count: int = MAX_RANKED
) -> Axes:
    top, blocks = _require_pools(analysis).head(max_count), analysis.pooled_blocks
    ax = canvas.ensure_axes(ax, (6.0, charts.compute_figure_height(len(top) + 1)))
    charts.draw_intervals(ax, top["pool"].tolist(), top[SYNERGY_COLUMNS].to_numpy(), synergy=True)
    y = pd.Index(top["pool"]).get_indexer(pd.Index(blocks["pool"])).astype(float)
    tiles.draw_experiment_markers(ax, y[y >= 0], blocks["synergy"].to_numpy()[y >= 0])
    canvas.set_labels(ax, "Mean synergy (points)")
    return ax


def draw_experiments(analysis: AnalysisData, ax: Axes | None, pool: str | None) -> Axes:
    row = _select_pool(_require_pools(analysis), pool)
    blocks = analysis.select_pool_blocks(row["pool"])
    ax = canvas.ensure_axes(ax, (5.0, charts.compute_figure_height(len(blocks) + 1)))
    estimates = np.vstack([blocks[SYNERGY_COLUMNS], row[SYNERGY_COLUMNS].to_numpy(float)])
    charts.draw_intervals(ax, [*blocks["label"], "Pooled"], estimates, synergy=True)
    ax.axhline(len(blocks) - 0.5, color=style.FAINT, lw=0.8)
    canvas.set_labels(ax, "Mean synergy (points)")
    return ax


def draw_agreement(analysis: AnalysisData, ax: Axes) -> Axes:
    pools = _require_pools(analysis)[["pool", "disagree"]]
    blocks = analysis.pooled_blocks.dropna(subset="synergy").merge(pools, on="pool")
    blocks["first"] = blocks.groupby("pool")["synergy"].transform("first")
    repeats = blocks[blocks["pool"].duplicated()]
    first, repeat = repeats[["first", "synergy"]].to_numpy().T
    tiles.draw_repeat_agreement(ax, first, repeat, repeats["disagree"].to_numpy(bool))
    canvas.set_labels(ax, "Mean synergy in one experiment (points)", "In a repeat")
    return ax


def draw_pooled_map(
    analysis: AnalysisData,
    ax: Axes,
    pool: str | None,
    block: str | int | None = None,
    drugs: Pair = None,
    at: FixedDoses = None,
) -> Axes:
    row = _select_pool(_require_pools(analysis), pool)
    points = analysis.pooled_points[analysis.pooled_points["pool"] == row["pool"]]
    labels = analysis.select_pool_blocks(row["pool"]).set_index("block")["label"]
    summary = analysis.summary[analysis.summary["block"].isin(labels.index)]
    color_limit = max(MIN_COLOR_LIMIT, abs(row["peak_synergy"]), *summary["peak_synergy"].abs())
    dose_slice, title = _DoseSlice(row, points, "synergy", drugs, at), "Pooled"
    if block is not None:
        if (name := str(block)) not in labels.index:
            suggestion = format_suggestion(name, labels.index)
            raise InputError(f"The pool '{row['pool']}' has no block '{name}'. {suggestion}")
        points = _align_points(analysis, summary[summary["block"] == name].iloc[0], row)
        title = labels[name]
    color_scale = maps.ColorScale.make_diverging(color_limit, "Synergy (points)")
    marker = _select_marker(points, "call", "in_finding", "finding")
    return dose_slice.draw_map(ax, points, color_scale, marker, title)


def draw_contrast_map(
    analysis: AnalysisData,
    ax: Axes,
    pool: str | None,
    measure: str,
    drugs: Pair = None,
    at: FixedDoses = None,
) -> Axes:
    row, prefix = _select_pool(_require_contrasts(analysis), pool), CONTRAST_PREFIXES[measure]
    points = analysis.contrast_points[analysis.contrast_points["pool"] == row["pool"]]
    color_limit = max(MIN_COLOR_LIMIT, points[f"{prefix}difference"].abs().max())
    color_scale = maps.ColorScale.make_diverging(color_limit, f"More {measure} (points)")
    dose_slice = _DoseSlice(row, points, f"{prefix}difference", drugs, at)
    title = f"{row['sample']} less {row['against']}"
    marker = _select_marker(points, f"{prefix}call", f"{prefix}hit", "differs")
    return dose_slice.draw_map(ax, points, color_scale, marker, title)


def draw_contrast_ranking(
    analysis: AnalysisData, ax: Axes | None, measure: str, max_count: int = MAX_RANKED
) -> Axes:
    names = get_difference_columns(measure)
    top = _require_contrasts(analysis).sort_values(names[0], key=abs, ascending=False)
    top = top.head(max_count).sort_values(names[0], ascending=False)
    ax = canvas.ensure_axes(ax, (6.0, charts.compute_figure_height(len(top))))
    charts.draw_intervals(ax, top["pool"].tolist(), top[names].to_numpy(), synergy=True)
    canvas.set_labels(ax, f"More {measure} (points)")
    return ax


def draw_sample_heat_map(
    analysis: AnalysisData, ax: Axes | None, max_count: int = MAX_HEAT_MAP_ROWS
) -> Axes:
    synergy, is_hit = pivot_samples(analysis, max_count)
    size = (4.2 + 0.3 * synergy.shape[1], charts.compute_figure_height(len(synergy)) + 1.0)
    ax, values = canvas.ensure_axes(ax, size), synergy.to_numpy()
    color_limit = max(MIN_COLOR_LIMIT, float(np.nanquantile(np.abs(values), 0.98)))
    color_scale = maps.ColorScale.make_diverging(color_limit, "Mean synergy (points)")
    pairs, samples = list(synergy.index), list(synergy.columns)
    tiles.draw_heat_map(ax, pairs, samples, values, color_scale, is_hit.to_numpy(), "hit")
    return ax


def pivot_samples(
    analysis: AnalysisData, max_count: int = MAX_HEAT_MAP_ROWS
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return synergy and a mask of hits as drug sets × samples, by descending mean synergy."""
    pairs, cells = analysis.pair_summary, analysis.pair_samples
    if pairs.empty:
        raise InputError("No drugs have a synergy in two or more samples, so there is no heat map.")
    largest = pairs[["highest", "lowest"]].abs().max(axis=1).nlargest(max_count)
    names = pairs["pair"][largest.index.sort_values()]
    cells = cells[cells["pair"].isin(names)]
    samples = cells.groupby("sample")["synergy"].agg(["size", "mean"])
    samples = samples.nlargest(MAX_HEAT_MAP_COLUMNS, "size").sort_values("mean", ascending=False)
    synergy, hits = (
        cells.pivot(index="pair", columns="sample", values=name).loc[names, samples.index]
        for name in ("synergy", "hit")
    )
    return synergy, hits == 1


def _select_marker(
    points: pd.DataFrame, call_name: str, fallback_name: str, fallback_label: str
) -> tuple[pd.Series, str]:
    """Return the mask of the called doses and its label or, if there are none, the fallback's."""
    calls = points.get(call_name, pd.Series("", points.index))
    if (is_called := calls.isin(["synergy", "antagonism", "more", "less"])).any():
        return is_called, "called"
    return points[fallback_name] == 1, fallback_label


def _require_pools(analysis: AnalysisData) -> pd.DataFrame:
    analysis.require_surface()
    if (pools := analysis.repeated_pools).empty:
        raise InputError("Nothing was pooled: no drugs and sample have two experiments.")
    return pools


def _require_contrasts(analysis: AnalysisData) -> pd.DataFrame:
    if (contrasts := analysis.estimated_contrasts).empty:
        raise InputError("This analysis has no contrasts. Run it with `against`.")
    return contrasts


def _select_pool(table: pd.DataFrame, pool: str | None) -> Row:
    names = table["pool"]
    if pool is None and len(table) > 1:
        raise InputError(f"There are {len(table):,} pools. Set `pool`, such as {names.iloc[0]!r}.")
    if pool is not None and (table := table[names == pool]).empty:
        raise InputError(f"There is no pool '{pool}'. {format_suggestion(str(pool), names)}")
    return table.iloc[0]


def _get_drug_numbers(row: Row) -> dict[str, int]:
    """Map each drug's name to the number in its `drug`, `dose` and `unit` columns."""
    return {name: int(key[4:]) for key, name in row.filter(regex=r"^drug\d+$").items() if name}


def _align_points(analysis: AnalysisData, block_row: Row, pool_row: Row) -> pd.DataFrame:
    """Return a block's `points`, with its doses in the drug order and units of its pool."""
    points: pd.DataFrame = analysis.points[analysis.points["block"] == block_row["block"]]
    aligned, block_numbers = points[["synergy", "call", "in_finding"]], _get_drug_numbers(block_row)
    for drug, number in _get_drug_numbers(pool_row).items():
        doses = points[f"dose{block_numbers[drug]}"].to_numpy()
        units = block_row[f"unit{block_numbers[drug]}"], pool_row[f"unit{number}"]
        aligned[f"dose{number}"] = convert_doses(doses, *units)
    return aligned


class _DoseSlice:
    """Two drugs on the axes and a fixed dose of each other; by default, through the peak."""

    def __init__(
        self, row: Row, points: pd.DataFrame, value_name: str, drugs: Pair, at: FixedDoses
    ) -> None:
        self.value_name, self.numbers = value_name, _get_drug_numbers(row)
        self.units = {drug: row[f"unit{number}"] for drug, number in self.numbers.items()}
        peak = points.iloc[int(points[value_name].abs().to_numpy().argmax())]
        peak_doses = {drug: peak[f"dose{number}"] for drug, number in self.numbers.items()}
        self.pair = resolve_pair(drugs, [drug for drug in peak_doses if peak_doses[drug]][:2])
        for drug in (*self.pair, *(at or ())):
            if drug not in self.numbers:
                suggestion = format_suggestion(str(drug), self.numbers)
                raise InputError(f"There is no drug '{drug}'. {suggestion}")
        at = peak_doses if at is None else at
        self.fixed_doses = {drug: at.get(drug, 0) for drug in peak_doses if drug not in self.pair}

    def draw_map(
        self,
        ax: Axes,
        points: pd.DataFrame,
        color_scale: maps.ColorScale,
        marker: tuple[pd.Series, str],
        title: str,
    ) -> Axes:
        """Draw the slice of `points`. `marker` is a mask of its rows and its legend label."""
        doses = points[[f"dose{self.numbers[drug]}" for drug in self.pair]].to_numpy()
        mask = (doses > 0).all(axis=1)
        for drug, dose in self.fixed_doses.items():
            mask &= np.isclose(points[f"dose{self.numbers[drug]}"], dose, 0.02, 0)
        if not mask.any():
            return canvas.draw_placeholder(ax, "No combination was tested at these doses")
        titles = [format_with_unit(drug, self.units[drug]) for drug in self.pair]
        values, is_marked = (
            points[self.value_name].to_numpy(float)[mask],
            marker[0].to_numpy()[mask],
        )
        tiles.draw_dose_map(ax, titles, doses[mask], values, color_scale, is_marked, marker[1])
        units = [self.units[drug] for drug in self.fixed_doses]
        mixture = format_mixture(list(self.fixed_doses), list(self.fixed_doses.values()), units)
        canvas.set_labels(ax, title=f"{title}, with {mixture}" if mixture else title)
        return ax
