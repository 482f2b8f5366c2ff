"""A plate as an HTML grid of each well's drugs and doses, for the screen and for printing."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import attrs
import pandas as pd

from synkit.report.formatting import format_number
from synkit.runtime.arrays import Floats

_WELL_CAPACITY = {12: (6, 12), 24: (4, 3), 48: (0, 3)}
"""By a plate's column count: the lines that fit in a printed well, and a name's characters."""


@attrs.frozen
class WellCell:
    role: str
    lines: list[str]
    tooltip: str


@attrs.frozen(eq=False, kw_only=True)
class PlateMap:
    """One plate. If the doses do not fit in a well, it shows a number that a key explains."""

    kind: ClassVar[str] = "plate"
    width: ClassVar[int] = 6

    title: str
    rows: Sequence[str]
    columns: int
    wells: pd.DataFrame
    """`well`, `role` and `label`."""

    doses: Floats
    drugs: Sequence[str]
    units: Sequence[str]
    colors: Mapping[str, str]

    @property
    def uses_key(self) -> bool:
        return bool((self.doses > 0).sum(axis=1).max() > _WELL_CAPACITY[self.columns][0])

    @property
    def short_names(self) -> list[str]:
        """The drugs' names truncated to fit a well, or letters if those would be ambiguous."""
        max_length = _WELL_CAPACITY[self.columns][1]
        names = [name[:max_length].strip() for name in self.drugs]
        if len(set(names)) == len(names):
            return names
        return [chr(ord("a") + index % 26) * (1 + index // 26) for index in range(len(names))]

    @property
    def roles(self) -> dict[str, str]:
        used_roles = set(self.wells["role"])
        return {role: color for role, color in self.colors.items() if role in used_roles}

    def build_cells(self) -> tuple[dict[str, WellCell], list[str]]:
        """Return the cell of each used well by address, and the doses behind each key number."""
        short_names, uses_key = self.short_names, self.uses_key
        cells: dict[str, WellCell] = {}
        treatments: dict[str, int] = {}
        rows = self.wells[["well", "role", "label"]].itertuples(index=False)
        for (well, role, label), doses in zip(rows, self.doses.tolist(), strict=True):
            dosed = [(drug, dose) for drug, dose in enumerate(doses) if dose]
            lines = [f"{short_names[drug]} {format_number(dose, 3)}" for drug, dose in dosed]
            tooltip = " + ".join(
                f"{self.drugs[drug]} {format_number(dose, 4)} {self.units[drug]}".strip()
                for drug, dose in dosed
            )
            if dosed and uses_key:
                dose_text = "/".join(format_number(dose, 3) for dose in doses)
                lines = [str(treatments.setdefault(dose_text, len(treatments) + 1))]
            elif not dosed:
                lines = [role[0].upper() if self.columns > 24 else role]
            name = f"{well}, {label}" if label.startswith("Run ") else well
            cells[well] = WellCell(role, lines, f"{name}: {tooltip or role}")
        return cells, list(treatments)
