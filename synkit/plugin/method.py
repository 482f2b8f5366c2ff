"""The contract for analysis methods, with the settings that they take and the fit they return."""

from __future__ import annotations  # lets `inspect.signature` read type-only names

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, ClassVar

import attrs
import numpy as np

from synkit.contracts.base import Plugin
from synkit.contracts.kernel import Kernel
from synkit.contracts.marginal import Estimate, Marginal
from synkit.contracts.reference import Reference
from synkit.contracts.weights import Weights
from synkit.models.block import Block
from synkit.models.dose_groups import DoseGroups
from synkit.plugin.chart import Chart, Checkerboard
from synkit.plugin.defines import Defines
from synkit.plugin.fit import Finding, Parameter, ScanStatisticResult, Surface
from synkit.runtime import defaults
from synkit.runtime.arrays import Floats, Ints
from synkit.runtime.errors import InputError
from synkit.runtime.levels import check_level

if TYPE_CHECKING:  # keeps Numba and SciPy out of `import synkit.plugin`
    from synkit.fitting.margins import Margins

MIN_RESAMPLES, MAX_RESAMPLES = 20, 100_000


@attrs.frozen(kw_only=True)
class Settings:
    """The options of an analysis. A kind of plugin that the method does not use has its default."""

    method: Method
    marginal: Marginal
    kernel: Kernel
    weights: Weights
    reference: Reference
    resamples: int = defaults.RESAMPLES
    level: float = defaults.LEVEL
    min_effect: float = defaults.MIN_EFFECT
    """The smallest departure of practical importance, in percentage points."""

    seed: int = defaults.SEED

    def __attrs_post_init__(self) -> None:
        resamples, min_effect = self.resamples, self.min_effect
        if not (isinstance(resamples, Integral) and MIN_RESAMPLES <= resamples <= MAX_RESAMPLES):
            raise InputError(
                f"`resamples` must be an integer from {MIN_RESAMPLES} to {MAX_RESAMPLES:,}, "
                f"got {resamples!r}."
            )
        check_level(self.level)
        if "reference" in self.method.defaults:
            self.reference.require(self.marginal)
        if not (isinstance(min_effect, Real) and 0 <= min_effect <= 100):
            raise InputError(f"`min_effect` must be from 0 to 100 points, got {min_effect!r}.")


@attrs.frozen(eq=False, kw_only=True)
class Fit:
    """A method's result for one block. It contains exactly what `Method.defines` declares."""

    groups: DoseGroups
    """The wells that were analysed. Only the controls may be omitted."""

    surface: Surface | None = None
    p_value: float | None = None
    verdict: str | None = None
    """The verdict of the method's test or index. With None, `p_value` and `surface` decide it."""

    finding: Finding | None = None
    """The region that supports `verdict`. If `verdict` is None, synkit searches for it."""

    search: ScanStatisticResult | None = None
    """The critical values for regions. With None, they follow from the surface's covariance."""

    reference: Reference | None = None
    """The reference that was used, if the requested one could not be."""

    parameters: Sequence[Parameter] = ()
    points: Mapping[str, Floats] = attrs.field(factory=dict)
    """Columns for ``points.csv``, with a value for each dose of `groups`. An array shaped
    (doses, drugs) becomes a numbered column for each drug."""

    details: Mapping[str, float] = attrs.field(factory=dict)
    """Columns for ``summary.csv``. `sigma` is the SD of one well, on the analysis scale."""

    margins: Margins | None = None
    """The curves fitted to the monotherapy wells only. With None, synkit fits them."""

    reported: Margins | None = None
    """The curves of the additive surface, if a joint fit makes them differ from `margins`."""

    estimates: Sequence[Estimate] = ()
    """Further rows for ``curves.csv``."""

    outliers: Ints = attrs.field(factory=lambda: np.zeros(0, dtype=np.int64))
    """The indices, in the block, of the wells whose influence was limited."""

    charts: Callable[[], Sequence[Chart | Checkerboard]] = tuple
    """A function that builds the method's figures. It is called only for a report."""

    notes: Sequence[str] = ()
    """Sentences for the user."""


class Method(Plugin):
    """An analysis of one block of wells. `defines`, `fit` and `describe` are required.

    synkit supplies reading, the classic scores, screens, saving and reports.
    Invariant: each interval contains its estimate, and the verdict and the synergy depend neither
    on the order of the wells nor on the dose unit.
    """

    kind: ClassVar[str] = "method"

    defines: ClassVar[Defines]

    defaults: ClassVar[Mapping[str, str]] = {}
    """The kinds of plugin that the method uses, each with its default, such as
    ``{"marginal": "hill"}``. Choosing a plugin of another kind is an error."""

    citations: ClassVar[tuple[str, ...]] = ()
    """The publications that `describe` cites."""

    @abstractmethod
    def fit(
        self, block: Block, groups: DoseGroups, settings: Settings, rng: np.random.Generator
    ) -> Fit:
        """Analyse a block, or raise `BlockError` with the reason why it cannot be analysed.

        :param block: The wells. Every drug is dosed in some well, and some wells contain two.
        :param groups: All of those wells, grouped by dose.
        :param settings: The plugins, the confidence level and the other options.
        :param rng: The source of all randomness.
        """

    @abstractmethod
    def describe(self, options: Mapping[str, Any]) -> str:
        """Write the paragraph for a paper's methods section.

        :param options: The keywords of `analyze`, with each plugin as ``name:option=value,...``.
        """

    def remarks(self, block: Block, settings: Settings) -> list[str]:
        """Write further lines for the terminal, which are shown if a file has only one block.

        :param block: The wells.
        :param settings: The plugins, the confidence level and the other options.
        """
        return []
