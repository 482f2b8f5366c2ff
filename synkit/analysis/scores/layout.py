"""The indices into a block's doses that the scores need. Blocks with the same doses share them."""

from typing import Self

import attrs
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from synkit.models.doses import count_dosed_drugs
from synkit.numerics.memoize import memoize_by_array
from synkit.runtime.arrays import Bools, Floats, Ints

WINDOW_SIZE = 3
"""The number of doses of each drug in the most synergistic region."""


@attrs.frozen(eq=False)
class DoseSeries:
    """Series of doses. Along each, the dose of one of `drugs` rises and the others are fixed."""

    drugs: Ints
    rows: Ints
    """Series × steps: rows of the block's doses, padded at the end with −1."""

    padded_rows: Ints
    """The same, padded with each series' last row."""

    log_dose: Floats
    """The rising drug's log dose at each of `padded_rows`."""

    @classmethod
    def from_rows(cls, doses: Floats, drugs: Ints, series_rows: list[Ints]) -> Self:
        rows = np.full((len(series_rows), max(map(len, series_rows))), -1)
        for index, members in enumerate(series_rows):
            rows[index, : len(members)] = members
        padded_rows = np.maximum.accumulate(rows, axis=1)
        with np.errstate(divide="ignore"):
            return cls(drugs, rows, padded_rows, np.log(doses[padded_rows, drugs[:, None]]))


@attrs.frozen(eq=False)
class DoseLayout:
    """The structure of the sorted, distinct `doses`, in which every drug is dosed somewhere."""

    doses: Floats
    combinations: Ints
    """The rows of `doses` that have two or more drugs. The arrays below follow their order."""

    is_dosed: Bools
    """Combinations × drugs."""

    log_dose: Floats
    """Drugs × combinations."""

    monotherapy_rows: Ints
    """Combinations × drugs: the row that has only that drug, at the same dose, or −1."""

    weights: Floats
    """Each combination's weight in a mean score."""

    margins: DoseSeries
    """Each drug's monotherapy doses, beginning at the control if there is one."""

    slices: DoseSeries | None
    """The rows and columns of a grid, without their zero doses. None off a grid."""

    windows: Ints
    """Regions × adjacent combinations, with −1 for a missing combination."""


@memoize_by_array
def build_dose_layout(doses: Floats) -> DoseLayout:
    drug_counts = count_dosed_drugs(doses)
    combinations = np.flatnonzero(drug_counts > 1)
    mixtures = doses[combinations]
    margin_rows = [np.flatnonzero(drug_counts == (dose > 0)) for dose in doses.T]
    monotherapy_rows = np.empty(mixtures.shape, dtype=np.int64)
    for drug, rows in enumerate(margin_rows):
        nearest = rows[np.searchsorted(doses[rows[:-1], drug], mixtures[:, drug] * (1 - 1e-9))]
        is_match = np.abs(doses[nearest, drug] - mixtures[:, drug]) < 1e-9 * mixtures[:, drug]
        monotherapy_rows[:, drug] = np.where(is_match, nearest, -1)
    has_all_drugs = (mixtures > 0).all(axis=1)
    is_scored = has_all_drugs | (has_all_drugs.mean() < 0.5)
    with np.errstate(divide="ignore"):
        log_dose = np.log(mixtures.T.copy())
    return DoseLayout(
        doses=doses,
        combinations=combinations,
        is_dosed=mixtures > 0,
        log_dose=log_dose,
        monotherapy_rows=monotherapy_rows,
        weights=is_scored / is_scored.sum(),
        margins=DoseSeries.from_rows(doses, np.arange(doses.shape[1]), margin_rows),
        slices=_build_slices(doses, combinations),
        windows=_build_windows(mixtures, np.flatnonzero(is_scored)),
    )


def _build_slices(doses: Floats, combinations: Ints) -> DoseSeries | None:
    drugs, slice_rows = list[int](), list[Ints]()
    for drug in range(doses.shape[1]):
        rows = combinations[doses[combinations, drug] > 0]
        partner_doses = np.delete(doses[rows], drug, axis=1)
        order = np.lexsort(partner_doses.T[::-1])
        breaks = np.flatnonzero(np.diff(partner_doses[order], axis=0).any(axis=1)) + 1
        segments = np.split(rows[order], breaks) if len(rows) else []
        slice_rows += segments
        drugs += [drug] * len(segments)
    lengths = np.array([len(rows) for rows in slice_rows])
    is_grid = lengths.mean() >= max(1.5, lengths.max() / 16)
    return DoseSeries.from_rows(doses, np.array(drugs), slice_rows) if is_grid else None


def _build_windows(doses: Floats, scored_rows: Ints) -> Ints:
    """Return the sliding windows of a grid. Off a grid, each combination is its own window."""
    ranks = [np.unique(dose, return_inverse=True)[1] for dose in doses[scored_rows].T]
    shape = [int(rank.max()) + 1 for rank in ranks]
    if np.prod(shape, dtype=float) > 2 * len(scored_rows):
        return scored_rows[:, None]
    grid = np.full(shape, -1)
    grid[tuple(ranks)] = scored_rows
    window_shape = tuple(min(WINDOW_SIZE, level_count) for level_count in shape)
    windows = sliding_window_view(grid, window_shape).reshape(-1, np.prod(window_shape))
    member_counts = (windows >= 0).sum(axis=1)
    return np.asarray(windows[3 * member_counts >= 2 * member_counts.max()])
