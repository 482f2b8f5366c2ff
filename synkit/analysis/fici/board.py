"""The MICs, the boundary of growth and the FIC index of a batch of checkerboards.

Arrays of wells have shape (boards, first drug's levels, second drug's levels). Level 0 is dose 0.
"""

import attrs
import numpy as np

from synkit.plugin import BlockError, Bools, DoseGroups, Floats, Ints

SYNERGY_THRESHOLD, ANTAGONISM_THRESHOLD = 0.5, 4.0
"""An index of at most the first is synergy, and one above the second antagonism (Odds, 2003)."""

DILUTION_FACTOR = 2.0
MIN_FILLED_FRACTION = 0.5
"""The fraction of dose pairs that must have a well for a block to be a checkerboard."""


def _extend_series(doses: Floats) -> Floats:
    """Add one twofold dilution step at each end of `doses`."""
    return np.concatenate([[doses[0] / DILUTION_FACTOR], doses, [doses[-1] * DILUTION_FACTOR]])


def _interpolate_dose(dilutions: Floats, step: Ints, step_fraction: Floats | float) -> Floats:
    """Return the dose that is `step_fraction` of a step, on the log scale, below each `step`."""
    return np.asarray(dilutions[step] * (dilutions[step - 1] / dilutions[step]) ** step_fraction)


@attrs.frozen(eq=False)
class Board:
    levels: tuple[Floats, Floats]
    cells: tuple[Ints, Ints]
    """Each dose's row and column."""

    tested: Bools

    @classmethod
    def from_groups(cls, groups: DoseGroups) -> Board:
        doses, combinations = groups.doses, groups.doses[groups.combined]
        pair_count = len(np.unique(combinations[:, 0])) * len(np.unique(combinations[:, 1]))
        if len(combinations) < MIN_FILLED_FRACTION * pair_count:
            raise BlockError(
                f"its combinations are no checkerboard: {len(combinations):,} of {pair_count:,} "
                'dose pairs have a well. For constant ratios, use `method="chou-talalay"`'
            )
        first, second = (np.union1d(0.0, dose) for dose in doses.T)
        cells = np.searchsorted(first, doses[:, 0]), np.searchsorted(second, doses[:, 1])
        tested = np.zeros((len(first), len(second)), dtype=bool)
        tested[cells] = True
        return cls((first, second), cells, tested)

    def arrange_on_grid(self, values: Floats) -> Floats:
        """Convert `values` from (boards, doses) to arrays of wells, with NaN where untested."""
        wells = np.full((len(values), *self.tested.shape), np.nan)
        wells[:, self.cells[0], self.cells[1]] = values
        return wells

    def get_dilutions(self, drug: int) -> Floats:
        """Return a drug's monotherapy doses, with one more twofold step at each end."""
        is_tested = self.tested[1:, 0] if drug == 0 else self.tested[0, 1:]
        return _extend_series(self.levels[drug][1:][is_tested])


@attrs.frozen(eq=False)
class Growth:
    """The boundary of growth on each of a batch of boards.

    A `step_fraction`, of shape (boards, 1), puts the dose at which growth truly stops that fraction
    of a dilution step below the tested dose.
    """

    board: Board
    is_clear: Bools
    """The wells that count as inhibited."""

    is_skipped: Bools
    """The wells that are inconsistent with their neighbours, whether inhibited or growing."""

    mic_step: Ints
    """Shape (boards, 2): the MIC's index in `get_dilutions`. The last is above the doses."""

    @classmethod
    def from_inhibition(cls, board: Board, inhibited: Bools) -> Growth:
        """Mark a well as clear if its row or its column is `inhibited` from it to the top dose.

        So a drug's MIC is read above a skipped well, as is usual. A single growing combination
        among inhibited wells is treated as contaminated, and ignored.
        """
        inhibited = inhibited & board.tested
        inhibited[:, 0, 0] = False
        is_contaminated = np.zeros_like(inhibited)
        is_contaminated[:, 1:, 1:] = (
            inhibited[:, :-1, 1:] & inhibited[:, 1:, :-1] & ~inhibited[:, 1:, 1:]
        )
        is_contaminated &= board.tested
        is_compatible = inhibited | is_contaminated | ~board.tested
        clear_in_column, clear_in_row = (
            _accumulate_from_top(is_compatible, 1),
            _accumulate_from_top(is_compatible, 2),
        )
        clear_in_column[:, 0], clear_in_row[:, :, 0] = (
            False,
            False,
        )  # a drug alone is read along its own doses
        is_clear = inhibited & (clear_in_column | clear_in_row)
        is_below_mic = board.tested & ~is_clear
        mic_step = 1 + np.column_stack(
            [is_below_mic[:, 1:, 0].sum(axis=1), is_below_mic[:, 0, 1:].sum(axis=1)]
        )
        return cls(board, is_clear, is_contaminated | (inhibited & ~is_clear), mic_step)

    def compute_mics(self, step_fraction: Floats | float = 0.0) -> Floats:
        """Return the MICs, of shape (boards, 2). One above the doses is the next twofold step.

        `step_fraction` may have a column for each drug.
        """
        step_fractions = np.broadcast_to(step_fraction, self.mic_step.shape)
        return np.column_stack(
            [
                _interpolate_dose(
                    self.board.get_dilutions(i), self.mic_step[:, i], step_fractions[:, i]
                )
                for i in (0, 1)
            ]
        )

    def compute_fic_sums(self, mics: Floats, step_fraction: Floats | float = 0.0) -> Floats:
        """Return ΣFIC in every well: the sum of its two doses as fractions of their MICs."""
        fics = []
        for levels, mic in zip(self.board.levels, mics.T, strict=True):
            doses = _interpolate_dose(
                _extend_series(levels[1:]), np.arange(1, len(levels)), step_fraction
            )
            fics.append(np.pad(doses / mic[:, None], ((0, 0), (1, 0))))
        return np.asarray(fics[0][:, :, None] + fics[1][:, None, :])

    def find_min_sum(self, sums: Floats) -> Floats:
        """Return each board's minimum ΣFIC over clear combinations, or infinity if it has none."""
        return np.asarray(np.where(self.is_clear, sums, np.inf)[:, 1:, 1:].min(axis=(1, 2)))

    def find_max_sum(self, mics: Floats, step_fraction: Floats | float = 0.0) -> Floats:
        """Return the maximum ΣFIC at which a drug stops growth, its partner below MIC; or NaN."""
        max_sum, observed_mics = np.full(len(mics), np.nan), self.compute_mics()
        growing = (self.board.tested & ~self.is_clear & ~self.is_skipped)[:, 1:, 1:]
        for drug, partner in ((0, 1), (1, 0)):
            levels, partners = self.board.levels[drug][1:], self.board.levels[partner][1:]
            steps = np.arange(1, len(levels) + 1, dtype=np.int16)[:, None]
            last_growing = (np.moveaxis(growing, 1 + drug, 1) * steps).max(axis=1).astype(np.int64)
            inhibitory_dose = _interpolate_dose(
                _extend_series(levels), last_growing + 1, step_fraction
            )
            sums = inhibitory_dose / mics[:, drug, None] + partners / mics[:, partner, None]
            is_eligible = self.board.tested[1:, 1:].any(axis=drug) & (
                partners < observed_mics[:, [partner]]
            )
            max_sum = np.fmax(max_sum, np.fmax.reduce(np.where(is_eligible, sums, np.nan), axis=1))
        return max_sum


def _accumulate_from_top(wells: Bools, axis: int) -> Bools:
    """Return whether `wells` is true at each index and at all higher ones along `axis`."""
    return np.flip(np.logical_and.accumulate(np.flip(wells, axis), axis), axis)
