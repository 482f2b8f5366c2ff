"""The result of `sensitivity_indices`."""

import json
from typing import TYPE_CHECKING

import attrs
import pandas as pd

from synkit.api.result import Result
from synkit.io.storage.directory import Content
from synkit.report.sensitivity.summary import SensitivityData, build_summary
from synkit.sensitivity.cell import Dynamics
from synkit.study.network_fit import NetworkFit

if TYPE_CHECKING:
    from synkit.report.page import Page


@attrs.frozen(eq=False, repr=False, kw_only=True)
class SensitivityResult(Result):
    """The fraction of a response's variance that each drug and each interaction accounts for."""

    FILES = (
        "indices.csv",
        "totals.csv",
        "nodes.csv",
        "targets.csv",
        "unsigned.csv",
        "pilot_fit.csv",
        "potencies.csv",
        "output_weights.csv",
        "sensitivity.json",
    )

    indices: pd.DataFrame
    """``term``, ``order``, ``index``, ``error`` and ``selected``, largest first."""
    totals: pd.DataFrame
    """``drug``, ``total`` and ``error``: the sum over all the terms that contain each drug."""
    terms: tuple[tuple[str, ...], ...]
    """The selected terms, as ``[model] terms`` takes them."""
    explained: float
    """The sum of the selected terms' indices."""
    threshold: float
    method: str
    floor: float
    """Terms with a smaller index are not listed."""
    mean: float
    variance: float
    seed: int
    notes: tuple[str, ...] = ()
    nodes: pd.DataFrame | None = None
    """For a network: each simulated ``node`` and its ``untreated`` activity."""
    targets: pd.DataFrame | None = None
    """For a network: each ``node`` that a ``name`` resolves to, with its ``role`` and ``drug``."""
    unsigned: pd.DataFrame | None = None
    """For a network: the ``source``, ``relation`` and ``target`` of each relation left out."""
    dynamics: Dynamics | None = None
    fit: NetworkFit | None = None

    def _build_report_data(self) -> SensitivityData:
        return SensitivityData(
            indices=self.indices,
            totals=self.totals,
            selected_count=len(self.terms),
            explained=self.explained,
            threshold=self.threshold,
            method=self.method,
            floor=self.floor,
            seed=self.seed,
            notes=self.notes,
            nodes=self.nodes,
            unsigned=self.unsigned,
            pilot_wells=self.fit.wells if self.fit else None,
            potencies=self.fit.potencies if self.fit else None,
        )

    def __str__(self) -> str:
        return build_summary(self._build_report_data()).render_text()

    def _build_page(self) -> Page:
        from synkit.report.sensitivity.page import build_page

        condition_counts = attrs.asdict(self.dynamics) if self.dynamics else {}
        return build_page(self._build_report_data(), condition_counts, self.inputs)

    def files(self) -> dict[str, Content]:
        scalars = ("terms", "explained", "threshold", "method", "floor", "mean", "variance", "seed")
        metadata = {name: getattr(self, name) for name in scalars}
        if self.dynamics:
            metadata["dynamics"] = attrs.asdict(self.dynamics)
        files: dict[str, Content] = {"indices.csv": self.indices, "totals.csv": self.totals}
        if self.fit:
            metadata["fit"] = {k: getattr(self.fit, k) for k in ("rmse", "r_squared", "baseline")}
            files |= self.fit.files()
        for name in ("nodes", "targets", "unsigned"):
            if (table := getattr(self, name)) is not None and len(table):
                files[f"{name}.csv"] = table
        return files | {"sensitivity.json": json.dumps(metadata, indent=1) + "\n"}
