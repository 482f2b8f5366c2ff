"""The values that the report of a comparison of designs shows."""

from collections.abc import Mapping, Sequence

import attrs
import pandas as pd

from synkit.report.design.data import DesignContext


@attrs.frozen(eq=False, kw_only=True)
class ComparisonData:
    """A comparison. Fields without a docstring are those of `ComparisonResult`."""

    context: DesignContext
    criteria: Sequence[str]
    ranking: pd.DataFrame
    """The table of `synkit.simulation.comparison.ranking.rank_designs`."""
    baseline: str
    measure: str
    seed_count: int
    tie_tolerance: float
    """The difference within which two designs tie for the best value of a column."""
    designs: Mapping[int, pd.DataFrame]
    fraction_of_space: pd.DataFrame
    """The result's table of that name, with each design's `name`."""
    rounds: pd.DataFrame | None
    """The result's table of that name, with each design's `name`."""
    truth: str | None
    notes: Sequence[str]

    @property
    def rankings_by_size(self) -> list[pd.DataFrame]:
        """The rows of `ranking` for each number of wells, in ascending order."""
        return [rows for _, rows in self.ranking.groupby("wells")]

    @property
    def main_ranking(self) -> pd.DataFrame:
        """The rows of the largest size that has several designs, or else of the largest size."""
        return max(reversed(self.rankings_by_size), key=lambda rows: len(rows) > 1)
