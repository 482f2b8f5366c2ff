"""The result of `compare_designs`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import attrs
import pandas as pd

from synkit.api.design.base import DesignResultBase
from synkit.design.ranking import TIE_TOLERANCE
from synkit.io.storage.directory import Content
from synkit.report.comparison.data import ComparisonData
from synkit.report.comparison.summary import build_comparison_summary
from synkit.simulation.comparison.ranking import rank_designs
from synkit.simulation.comparison.strategies import SETTING_FORMATS, get_design_names

if TYPE_CHECKING:
    from synkit.report.page import Page


@attrs.frozen(eq=False, repr=False, kw_only=True)
class ComparisonResult(DesignResultBase):
    """Several designs, all evaluated under the study's model."""

    FILES = (
        "comparison.csv",
        "seeds.csv",
        "differences.csv",
        "designs.csv",
        "model.csv",
        "rounds.csv",
    )

    criteria: tuple[str, ...]
    baseline: str
    """The name of the design against which the others are tested."""
    measure: str
    """The column that ranks the designs: `overall_armse`, `true_rmse`, `regret` or `power`."""
    comparison: pd.DataFrame
    """One row per design: means over the seeds. Each criterion has scores and efficiencies."""
    seeds: pd.DataFrame
    """The same measures, with a row for each design and seed."""
    differences: pd.DataFrame
    """One row per design and measure: its paired test against the baseline of equal wells."""
    rounds: pd.DataFrame | None = None
    """With rounds: criterion, round, cumulative wells, regret and regret_std_error."""
    designs: Mapping[int, pd.DataFrame]
    """Each design of the first seed in real doses, by its row of `comparison`."""
    fraction_of_space: pd.DataFrame
    """A curve for each design: fraction, and relative_mse with its standard error."""
    truth: str | None = None
    """What `true_rmse` was measured against."""
    notes: tuple[str, ...] = ()

    def _build_page(self) -> Page:
        from synkit.report.comparison.page import build_comparison_page

        return build_comparison_page(self._build_report_data())

    def _build_report_data(self) -> ComparisonData:
        curves, rounds = self.fraction_of_space, self.rounds
        return ComparisonData(
            context=self._build_context(),
            criteria=self.criteria,
            ranking=rank_designs(self.comparison, self.seeds, self.differences, self.measure),
            baseline=self.baseline,
            rounds=None if rounds is None else rounds.assign(name=get_design_names(rounds)),
            measure=self.measure,
            seed_count=len(self.seeds) // len(self.comparison),
            tie_tolerance=TIE_TOLERANCE,
            designs=self.designs,
            fraction_of_space=curves.assign(name=get_design_names(curves)),
            truth=self.truth,
            notes=self.notes,
        )

    def files(self) -> dict[str, Content]:
        labels = self.comparison.filter(["criterion", "runs", "wells", *SETTING_FORMATS])
        runs = pd.concat(self.designs).droplevel(1)
        if "replicates" in runs:
            runs["replicates"] = runs["replicates"].fillna(self.study.replicates).astype(int)
        designs = pd.concat([labels.loc[runs.index], runs], axis=1)
        tables = self.comparison, self.seeds, self.differences, designs, self.model.to_table()
        named_tables = zip(self.FILES, (*tables, self.rounds), strict=True)
        return {name: table for name, table in named_tables if table is not None}

    def __str__(self) -> str:
        return build_comparison_summary(self._build_report_data()).render_text(str(self.model))
