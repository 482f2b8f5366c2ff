"""The result of `plan_power`."""

from typing import TYPE_CHECKING

import attrs

from synkit.api.plates.lay_out import OptionalPlatesMixin, PlatesResult, build_plates_data
from synkit.api.result import Result
from synkit.io.storage.directory import Content
from synkit.report.power.data import PowerData
from synkit.report.power.summary import render_power_text
from synkit.simulation.power.truths import SLOPE_FOLD
from synkit.study.definition import Study

if TYPE_CHECKING:
    from synkit.report.page import Page

_TABLE_NAMES = ("power", "design", "layouts", "shapes", "curves", "repeats")


@attrs.frozen(eq=False, repr=False, kw_only=True)
class PowerResult(OptionalPlatesMixin, Result, PowerData):
    """The chosen layout, its power to detect a synergy, and that of every layout evaluated."""

    FILES = (*(f"{name}.csv" for name in _TABLE_NAMES), *PlatesResult.FILES)

    study: Study
    plates: PlatesResult | None = None

    def _build_page(self) -> Page:
        from synkit.report.power.page import build_power_page

        plates = build_plates_data(self.plates) if self.plates else None
        return build_power_page(self, plates, SLOPE_FOLD, self.inputs)

    def files(self) -> dict[str, Content]:
        tables = {f"{name}.csv": getattr(self, name) for name in _TABLE_NAMES}
        files = {name: table for name, table in tables.items() if table is not None}
        return files | self.plates.files() if self.plates else files

    def __str__(self) -> str:
        return render_power_text(self, str(self.plates or ""))
