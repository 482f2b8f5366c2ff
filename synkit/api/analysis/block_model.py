"""The fits behind a report's smooth figures: kept from the run, or refitted and verified."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd

from synkit.analysis.fit import BlockFit
from synkit.analysis.screen.accumulator import count_rows
from synkit.analysis.screen.tables import HIGHER_ORDER, analyze_blocks
from synkit.contracts.guard import wrap_plugin_errors
from synkit.models.block import Block
from synkit.numerics.distributions import compute_normal_critical_value
from synkit.plugin import Chart, Checkerboard, Settings
from synkit.runtime.arrays import Columns, Floats, Ints


class FitCache(dict[str, BlockFit | None]):
    """Fits by block name. A pickled copy is empty, because a fit holds closures."""

    def __reduce__(self) -> tuple[Any, ...]:
        return FitCache, ()


def reproduce_fit(
    block: Block, settings: Settings, saved_tables: Mapping[str, pd.DataFrame]
) -> BlockFit | None:
    """Refit `block`. Return None unless that reproduces its rows of the `saved_tables`."""
    fits: list[BlockFit] = []
    tables = analyze_blocks([block], settings, fits.append)
    if not fits:
        return None
    for name, saved in saved_tables.items():
        saved = saved[saved["block"] == block.name]
        if len(saved) != count_rows(tables[name]):
            return None
        tolerance = 1e-4 * abs(fits[0].link.gain) if name == "points" else 1e-12
        for column, values in tables[name].items():
            is_comparable = values.dtype.kind == "f" and column in saved
            if is_comparable and not np.allclose(values, saved[column], 1e-3, tolerance, True):
                return None
    return fits[0]


@attrs.frozen
class FittedModel:
    """A `BlockFit` as the `BlockModel` that a report draws. See that protocol for the methods."""

    fit: BlockFit

    def predict(self, doses: Floats) -> Columns:
        return self.fit.predict(doses)

    def predict_monotherapy(self, drug: str, doses: Floats) -> list[Floats]:
        margins, scale = self.fit.margins, self.fit.block.scale
        link, index = margins.curves.link, margins.drugs.index(drug)
        value, factor = margins.linearise(lambda fits: link.to_curve(fits.response(index, doses)))
        critical_value = compute_normal_critical_value(self.fit.settings.level)
        half_width = critical_value * np.linalg.norm(factor, axis=1)
        return [scale.from_fraction(link.to_fraction(value + k * half_width)) for k in (0, -1, 1)]

    def compute_part_means(self) -> pd.DataFrame:
        means = self.fit.compute_part_means()
        names = ["*".join(drugs) if len(drugs) == 2 else HIGHER_ORDER for drugs in means]
        return pd.DataFrame(list(means.values()), names, ["synergy", "lower", "upper"])

    def get_charts(self) -> Sequence[Chart | Checkerboard]:
        with wrap_plugin_errors(self.fit.settings.method, "charts"):
            return self.fit.method_fit.charts()

    def get_outlier_indices(self) -> Ints:
        return np.asarray(self.fit.method_fit.outliers)
