"""The tables and values that the report of an analysis shows."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs
import pandas as pd

from synkit.models.link import Transform
from synkit.plugin.defines import Defines
from synkit.report.formatting import format_percent
from synkit.runtime.arrays import Floats
from synkit.runtime.errors import InputError

type Row = Any
"""One row of a table, as a Series or a dict."""

MAX_DETAILED_BLOCKS = 6
"""With at most this many blocks, the page has a full chapter for each and no volcano plot."""

SYNERGY_COLUMNS = ["synergy", "synergy_lower", "synergy_upper"]


@attrs.frozen(eq=False, kw_only=True)
class AnalysisData:
    """An analysis. The tables, `options`, `defines` and `version` are as in `AnalysisResult`."""

    summary: pd.DataFrame
    points: pd.DataFrame
    curves: pd.DataFrame
    parts: pd.DataFrame
    parameters: pd.DataFrame
    pooled: pd.DataFrame
    pooled_points: pd.DataFrame
    pooled_parameters: pd.DataFrame
    pooled_blocks: pd.DataFrame
    contrasts: pd.DataFrame
    contrast_points: pd.DataFrame
    pair_summary: pd.DataFrame
    pair_samples: pd.DataFrame
    options: Mapping[str, Any]
    defines: Defines
    version: str
    method_paragraph: str
    citations: Sequence[str]
    reference_phrases: Mapping[str, str]
    """The phrase for each reference model used, by name. A method's own model is named ""."""

    transform: Transform | None
    """The analysis scale of `points`, or None if the plugin that defines it is not installed."""

    read_metadata: Sequence[tuple[str, str]]
    """How the input was read, as (label, value) pairs."""

    input_files: Sequence[Path]
    response_label: str
    has_blanks: bool
    is_normalized: bool

    @property
    def reference_phrase(self) -> str:
        return " or ".join(self.reference_phrases.values())

    @property
    def interval_label(self) -> str:
        """The name of a confidence interval, such as "95% interval"."""
        return f"{format_percent(self.options['level'])} interval"

    @property
    def has_excursion_calls(self) -> bool:
        """Whether calls come from a joint posterior. Those of 0.1.0 and 0.2.0 never do."""
        return "sign_probability" in self.points and any(self.points["sign_probability"] > 0)

    @property
    def fitted_blocks(self) -> pd.DataFrame:
        return self.summary[self.summary["status"] == "ok"]

    @property
    def repeated_pools(self) -> pd.DataFrame:
        """The rows of `pooled` that have repeats, or an interval from the file's other repeats."""
        return self.pooled[(self.pooled["experiments"] > 1) | self.pooled["synergy_lower"].notna()]

    @property
    def estimated_contrasts(self) -> pd.DataFrame:
        """The rows of `contrasts` that have an estimate: hits first, then by absolute size."""
        contrasts = self.contrasts.dropna(subset="difference")
        return contrasts.sort_values(["hit", "difference"], key=abs, ascending=False)

    def select_pool_blocks(self, pool: str) -> pd.DataFrame:
        """Return the blocks in `pool`, with a `label`: the experiment if unique, else the block."""
        blocks = self.pooled_blocks
        blocks = blocks[(blocks["pool"] == pool) & (blocks["left_out"] == "")]
        experiments = blocks["experiment"]
        if experiments.is_unique and (experiments != "").all():
            return blocks.assign(label=experiments.replace(r"^(?=\d+$)", "Experiment ", regex=True))
        return blocks.assign(label=blocks["block"])

    def require_surface(self) -> None:
        if not self.defines.surface:
            raise InputError(f"The method '{self.options['method']}' fits no response surface.")


def extract_doses(points: pd.DataFrame) -> Floats:
    """Return the doses of one block's or one pool's rows, with shape (rows, drugs)."""
    return points.filter(regex=r"^dose\d+$").dropna(axis=1).to_numpy(float)
