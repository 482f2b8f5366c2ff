"""One combination of drugs in one sample, as the analysis receives it."""

import itertools
from typing import Literal, Self

import attrs
import numpy as np

from synkit.runtime.arrays import Floats, Ints

Direction = Literal["decreasing", "increasing"]


@attrs.frozen
class Scale:
    """The responses at no effect and full effect, in their units. A point is 1% of the span."""

    no_effect: float
    full_effect: float
    basis: str
    """The source of the two values, worded for the output, such as "percent of control"."""

    provisional: bool = False
    """True for a raw signal with no controls to fix the span. The two values are then approximate,
    and the analysis replaces them: with the fitted baseline and zero for a decreasing signal, and
    with the fitted range for an increasing one."""

    def __attrs_post_init__(self) -> None:
        if not np.isfinite(self.span) or self.span == 0:
            raise ValueError(
                "no_effect and full_effect must be finite and differ, "
                f"got {self.no_effect} and {self.full_effect}"
            )

    @property
    def span(self) -> float:
        """no_effect − full_effect: positive for a decreasing signal, and else negative."""
        return self.no_effect - self.full_effect

    @property
    def direction(self) -> Direction:
        return "decreasing" if self.span > 0 else "increasing"

    def to_fraction(self, response: Floats) -> Floats:
        """Convert responses to the fraction unaffected: 1 at no effect and 0 at full effect."""
        return (response - self.full_effect) / self.span

    def from_fraction(self, fraction: Floats) -> Floats:
        """Convert the fraction unaffected to responses."""
        return self.full_effect + self.span * fraction


@attrs.frozen(eq=False, kw_only=True)
class Block:
    """The wells of one block, in any order. Untreated controls are wells with every dose 0."""

    name: str
    drugs: tuple[str, ...]
    units: tuple[str, ...]
    """One per drug; empty where the file gives none."""

    doses: Floats
    """Shape (wells, drugs), in `units`."""

    response: Floats
    """Shape (wells,), finite: in the file's units, or a fraction of control if normalised."""

    scale: Scale
    rows: Ints
    """Each well's row number in the file, as a spreadsheet shows it, for messages."""

    plates: Ints | None = None
    """A code for each well's plate, set only if each plate was normalised by its own controls.
    Those controls are among the wells, so that their error can be modelled."""

    plate_names: tuple[str, ...] = ()
    """The plates that hold the wells, if the file names them."""

    plate_codes: Ints | None = None
    """Each well's index in `plate_names`, whether or not its plate has controls. If `plates` is
    None, the plates are not normalised, and their gains may differ."""

    positions: Ints | None = None
    """Shape (wells, 2): each well's zero-based row and column on its plate, if known."""

    plate_shape: tuple[int, int] | None = None
    """With `positions`: the rows and columns of the smallest plate that holds the file's wells."""

    totals: Floats | None = None
    """The number tested in each well, if the response is a proportion. Noise is then binomial."""

    sample: str = ""
    condition: str = ""
    """Any other distinguishing factor, such as a time. Blocks that differ in it are not repeats."""

    series: str = ""
    """The block's identifier, if only that distinguishes its drugs or treatment from another's.
    Blocks that differ in it are not repeats either."""

    experiment: str = ""
    """The independent repeat that the block belongs to, such as a day or a passage."""

    missing: int = 0
    """The number of wells that were excluded for having no reading."""

    notes: tuple[str, ...] = ()
    """How the file was read, if the whole file is this one block."""

    def __attrs_post_init__(self) -> None:
        well_count, drug_count = len(self.response), len(self.drugs)
        if self.doses.shape != (well_count, drug_count) or len(self.rows) != well_count:
            raise ValueError(
                "a block needs one row of doses and one row number per response, got doses of "
                f"shape {self.doses.shape} and {len(self.rows)} rows for {well_count} responses"
            )

    def without_unused_drugs(self) -> Self:
        """Return the same wells without the drugs whose dose is 0 in all of them."""
        is_used = np.asarray(self.doses.any(axis=0))
        return attrs.evolve(
            self,
            drugs=tuple(itertools.compress(self.drugs, is_used)),
            units=tuple(itertools.compress(self.units, is_used)),
            doses=np.ascontiguousarray(self.doses[:, is_used]),
        )
