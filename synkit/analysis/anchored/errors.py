"""The design matrices of the experimental errors e, and the variance functions of the noise ε."""

import attrs
import numpy as np

from synkit.analysis.anchored.additive import AdditiveTerms
from synkit.analysis.anchored.mixed import ComponentArrays
from synkit.analysis.anchored.priors import Component
from synkit.models.block import Block, Scale
from synkit.models.dose_groups import DoseGroups
from synkit.models.doses import is_grid, rank_doses
from synkit.numerics.memoize import memoize_by_array
from synkit.runtime.arrays import Floats, Ints

MAX_LEVELS = 120
"""The number of dose levels, over all drugs, that get a random effect: the most frequent ones."""


@attrs.frozen(eq=False)
class PlateErrors:
    """The error structure that a block's layout implies.

    In every method, `fitted` is the current estimate of the fraction unaffected at each dose.
    """

    scale: Scale
    groups: DoseGroups
    level_indicators: Floats
    """Shape (doses, levels): 1 where the dose has that level of the level's drug."""

    level_drug_indices: Ints
    gains: ComponentArrays
    """Shape (doses, gains): the fraction of a dose's wells with that gain, minus the controls'."""

    trial_counts: Floats | None
    """For counts, the harmonic mean of the binomial denominators of each dose's wells."""

    @classmethod
    def from_block(cls, block: Block, groups: DoseGroups) -> PlateErrors:
        gains = {
            Component.EDGE: _build_edge_design(block, groups),
            **_build_row_column_designs(block, groups),
            **_build_plate_designs(block, groups),
        }
        is_baseline = groups.drugs_given == groups.drugs_given[0]  # monotherapy, if no controls
        gains = {key: design - design[is_baseline].mean(axis=0) for key, design in gains.items()}
        trials = None if block.totals is None else 1 / groups.mean(1 / block.totals[groups.well])
        return cls(block.scale, groups, *_build_level_indicators(groups.doses), gains, trials)

    def compute_signal(self, fitted: Floats) -> Floats:
        """Return the raw signal over the span. Inhibition derives from a decreasing signal."""
        scale = self.scale
        is_raw_increasing = scale.direction == "increasing" and scale.no_effect > 0
        return scale.from_fraction(fitted) / scale.span if is_raw_increasing else fitted

    def build_effects(self, terms: AdditiveTerms, fitted: Floats) -> ComponentArrays:
        """Return the designs of e. Dose errors act through ∂A/∂log dᵢ, and gains on the signal."""
        signal, indicators = self.compute_signal(fitted)[:, None], self.level_indicators
        return {
            Component.DILUTION_SERIES: (terms.slopes * self.groups.combined).T,
            Component.LEVEL_DOSE: indicators * terms.slopes[self.level_drug_indices].T,
            Component.LEVEL_RESPONSE: indicators,
            **{component: design * signal for component, design in self.gains.items()},
        }

    def build_well_noise(self, fitted: Floats) -> ComponentArrays:
        """Return the variance functions vₖ of one well, each shaped (doses,)."""
        if (trials := self.trial_counts) is not None:
            # The continuity correction keeps the variance positive where `fitted` is 0 or 1.
            probability = (fitted.clip(0, 1) * trials + 0.5) / (trials + 1)
            return {Component.BINOMIAL_NOISE: probability * (1 - probability) / trials}
        return {
            Component.WELL_NOISE: np.ones(len(fitted)),
            Component.SIGNAL_NOISE: self.compute_signal(fitted) ** 2,
        }

    def build_dose_noise(self, terms: AdditiveTerms, fitted: Floats) -> ComponentArrays:
        """Return the variance functions uₖ common to a dose's replicates, each shaped (doses,).

        Pipetting errors act through the slope of A or, if it is larger, that of the fitted surface.
        The latter is taken as proportional to y (1 − y), as for a Hill curve.
        """
        additive_slope, fitted_slope = ((y * (1 - y)).clip(0) for y in (terms.value, fitted))
        squares = (terms.slopes**2).sum(axis=0)
        rescaled = fitted_slope**2 * squares.sum() / (additive_slope @ additive_slope + 0.25**2)
        return {
            Component.DOSE_NOISE: np.ones(len(fitted)),
            Component.PIPETTING: np.maximum(squares, rescaled),
        }


@memoize_by_array
def _build_level_indicators(doses: Floats) -> tuple[Floats, Ints]:
    """Return an indicator of each level, including zero, in two or more doses, and its drug."""
    indicators = []
    for dose in doses.T:
        levels, counts = np.unique(dose, return_counts=True)
        frequent = np.argsort(-counts, kind="stable")[: MAX_LEVELS // doses.shape[1]]
        indicators.append(dose[:, None] == levels[frequent[counts[frequent] > 1]])
    widths = [columns.shape[1] for columns in indicators]
    return np.hstack(indicators).astype(float), np.arange(len(indicators)).repeat(widths)


def _mark_perimeter(positions: Ints, low: Ints | int, high: Ints) -> Floats:
    """Return 1 for each (row, column) on the perimeter of the rectangle from `low` to `high`."""
    return np.asarray(((positions == low) | (positions == high)).any(axis=1), dtype=float)


def _compute_dome(positions: Ints, low: Ints | int, high: Ints) -> Floats:
    """Return the squared distance from that rectangle's centre, scaled to 1 at a corner."""
    return np.asarray(
        (((2 * positions - low - high) / np.maximum(high - low, 1)) ** 2).mean(axis=1)
    )


def _build_edge_design(block: Block, groups: DoseGroups) -> Floats:
    """Return the perimeters of the plate and of the block's wells, and then their domes.

    Without positions, return the perimeter of the grid of doses.
    """
    if block.positions is not None and block.plate_shape is not None:
        positions = block.positions[groups.well]
        plate_bounds = 0, np.array(block.plate_shape) - 1
        block_bounds = positions.min(axis=0), positions.max(axis=0)
        return np.column_stack(
            [
                groups.mean(compute_profile(positions, low, high))
                for compute_profile in (_mark_perimeter, _compute_dome)
                for low, high in (plate_bounds, block_bounds)
            ]
        )
    ranks = rank_doses(groups.doses)
    if ranks.shape[1] == 2 and is_grid(groups.doses):
        return _mark_perimeter(ranks, 0, ranks.max(axis=0))[:, None]
    return np.zeros((len(ranks), 0))


def _compute_code_fractions(groups: DoseGroups, codes: Ints) -> Floats:
    """Return the fraction of each dose's wells that have each code, shaped (doses, codes)."""
    _, code_indices = np.unique(codes[groups.well], return_inverse=True)
    well_counts = np.zeros((len(groups.doses), code_indices.max() + 1))
    np.add.at(well_counts, (groups.group, code_indices), 1.0)
    return well_counts / groups.counts[:, None]


def _build_row_column_designs(block: Block, groups: DoseGroups) -> ComponentArrays:
    if block.positions is None:
        return {}
    designs = [_compute_code_fractions(groups, indices) for indices in block.positions.T]
    return {Component.ROW_COLUMN: np.hstack(designs)}


def _build_plate_designs(block: Block, groups: DoseGroups) -> ComponentArrays:
    """Give each plate a gain: the error of its controls' mean if it was normalised, else free."""
    codes = block.plate_codes if block.plates is None else block.plates
    if codes is None or not np.ptp(codes):
        return {}
    fractions = _compute_code_fractions(groups, codes)
    if block.plates is None or groups.drugs_given[0]:
        return {Component.PLATE_GAIN: fractions}
    control_counts = (fractions[0] * groups.counts[0]).clip(1)
    return {Component.PLATE_CONTROLS: fractions / np.sqrt(control_counts)}
