"""``synkit.compare_marginals``."""

from collections.abc import Sequence
from typing import Any, Unpack

import pandas as pd

from synkit.analysis.kong_lee.comparison import score_marginal_fit
from synkit.api.reading import read
from synkit.io.cells.sheets import Source
from synkit.io.experiment import Experiment
from synkit.io.options import ReadingOptions, expand_reading_options
from synkit.models.block import Block
from synkit.plugin import Marginal
from synkit.plugin.options import split_specs
from synkit.plugin.registry import resolve_plugin
from synkit.runtime.errors import BlockError

KONG_LEE_MARGINALS = ("log-linear", "linear")
COLUMNS = ["block", "marginal", "wells", "parameters", "rmse", "aic", "reason"]


@expand_reading_options
def compare_marginals(
    data: Source | Experiment,
    marginals: str | Sequence[str | Marginal] = KONG_LEE_MARGINALS,
    **reading: Unpack[ReadingOptions],
) -> pd.DataFrame:
    """Fit each marginal to each block's single-drug wells. Lower `rmse` and `aic` are better.

    `rmse` is in points whatever the transform. A marginal that cannot be fitted has a `reason`.

    :param data: A file, a DataFrame, or an experiment from `read`.
    :param marginals: The curves to compare, as names or objects.
    """
    experiment = read(data, **reading)
    specs = split_specs(marginals) if isinstance(marginals, str) else marginals
    plugins: list[Marginal] = [resolve_plugin(Marginal, spec) for spec in specs]
    rows = [_score_marginal(block, marginal) for block in experiment.blocks for marginal in plugins]
    rows += [{"block": block.name, "reason": block.reason} for block in experiment.skipped]
    return pd.DataFrame(rows, columns=COLUMNS)


def _score_marginal(block: Block, marginal: Marginal) -> dict[str, Any]:
    row = {"block": block.name, "marginal": str(marginal), "reason": ""}
    try:
        return row | score_marginal_fit(block, marginal)
    except BlockError as error:
        return row | {"reason": str(error)}
