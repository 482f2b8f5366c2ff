"""The contents of each well, independent of the kind of file that describes them."""

import functools
import re
from collections.abc import Sequence

import attrs
import numpy as np
import pandas as pd

from synkit.io.cells.text import fold
from synkit.io.cells.vocabulary import Heading, Role, heading, role_of
from synkit.io.instruments.well_codes import WELL_CODE_COUNT, decode_wells, encode_wells
from synkit.io.table.model import Column, DataTable
from synkit.models.addresses import MAX_COLUMNS
from synkit.models.units import convert_doses
from synkit.runtime.errors import InputError

_ROLE_NAMES = {
    Role.BLANK: "blank",
    Role.POSITIVE: "positive",
    Role.START: "time 0",
    Role.UNUSED: "empty",
}

_MAX_CONTROL_LEVEL_COUNT = 2
"""A fluid with a control's name but more dose levels than this is titrated, and so is a drug."""


@attrs.frozen(eq=False, slots=False)
class _DoseColumn(Column):
    """A column whose drug and unit are known, so that its name is never parsed."""

    drug: str = ""
    unit: str = ""

    @functools.cached_property
    def heading(self) -> Heading:
        return Heading("named dose", stem=self.drug, unit=self.unit)


@attrs.frozen(eq=False)
class Dosing:
    source: str
    wells: pd.DataFrame
    """A row for each well: `plate`, `well`, `row` in the file, `role` and any labels."""

    doses: pd.DataFrame
    """A row for each well and drug: `well_index` into `wells`, `drug` and `dose`."""

    units: dict[str, str]
    """The unit of every drug, in order of first appearance."""

    @classmethod
    def from_rows(cls, source: str, rows: pd.DataFrame) -> Dosing:
        """Validate and normalise the `rows` that a `LayoutReader` returns."""
        if rows.empty:
            raise InputError(f"{source} puts nothing in any well. Check that it is the right file.")
        rows = rows.reset_index(drop=True)
        rows = rows.assign(unit=rows.get("unit", ""), row=rows.get("row", rows.index + 1))
        text_columns = rows.columns.difference(["dose", "row"])
        rows[text_columns] = rows[text_columns].astype(object).fillna("")
        codes = encode_wells(rows["well"].tolist())
        for is_invalid, message in (
            (codes < 0, "'{well}' is not a well. Correct it."),
            (~rows["dose"].between(0, np.inf, "left"), "'{dose}' is not a dose. Correct it."),
            ((rows["drug"] == "") & (rows["dose"] > 0), "a dose has no drug. Name it."),
        ):
            for _, row in rows[is_invalid][:1].iterrows():
                raise InputError(f"{source}, row {row['row']}: {message.format_map(row)}")
        rows = rows.assign(plate=rows["plate"].astype(str), well=decode_wells(codes))
        keys = pd.factorize(rows["plate"])[0] * WELL_CODE_COUNT + codes
        _, first_indices, well_indices = np.unique(keys, return_index=True, return_inverse=True)
        wells = rows.take(first_indices).drop(columns=["drug", "dose", "unit"])
        rows = rows.assign(well_index=well_indices, drug=_unify_spellings(rows["drug"]))
        fluid_roles = _infer_fluid_roles(rows)
        doses, units = _unify_units(source, rows[(fluid_roles < Role.CONTROL) & (rows["dose"] > 0)])
        doses = doses.groupby(["well_index", "drug"], sort=False, as_index=False)[["dose"]].sum()
        drug_counts = np.bincount(doses["well_index"], minlength=len(wells))
        well_roles = fluid_roles.groupby(well_indices).max().to_numpy()
        wells = _assign_roles(wells.reset_index(drop=True), well_roles, drug_counts)
        return cls(source, wells, doses, units)

    def add_controls(self, items: Sequence[str]) -> Dosing:
        """Add the wells and rectangles in `items`, such as A12-H12, to each plate as controls."""
        addresses = decode_wells(np.unique(np.concatenate(list(map(_parse_rectangle, items)))))
        # A control takes the labels that its whole plate shares.
        by_plate = self.wells.drop(columns="well").groupby("plate", sort=False)
        plates = (
            by_plate.first().where(by_plate.nunique() == 1, "").assign(row=by_plate["row"].min())
        )
        controls = plates.reset_index().merge(pd.DataFrame({"well": addresses}), how="cross")
        wells = pd.concat([self.wells, controls.assign(role="control")], ignore_index=True)
        wells = wells.drop_duplicates(["plate", "well"], ignore_index=True)
        if len(wells) == len(self.wells):
            raise InputError(
                f"{self.source} already lists every well of `controls` ({', '.join(items)}). "
                "Name untreated wells that it does not list."
            )
        return attrs.evolve(self, wells=wells)

    def pivot_doses(self) -> pd.DataFrame:
        """Return a row for each well and a column for each drug."""
        doses = np.zeros((len(self.wells), len(self.units)))
        drug_indices = pd.Index(list(self.units)).get_indexer(pd.Index(self.doses["drug"]))
        doses[self.doses["well_index"], drug_indices] = self.doses["dose"]
        return pd.DataFrame(doses, columns=list(self.units))

    def to_rows(self) -> pd.DataFrame:
        """Return the rows that a `LayoutReader` would."""
        return self._fill_undosed(self.wells.join(self.doses.set_index("well_index")))

    def _fill_undosed(self, rows: pd.DataFrame) -> pd.DataFrame:
        drugs = rows["drug"].astype(object).fillna("")
        units = drugs.map({"": "", **self.units})
        return rows.assign(drug=drugs, dose=rows["dose"].fillna(0.0), unit=units)

    def to_table(self, *, by_pairs: bool) -> tuple[DataTable, list[str]]:
        """Return a table, and the names of its dose columns.

        With `by_pairs`, a screen of pairs names each well's drugs, so that each pair is a block.
        """
        labels = self.wells.drop(columns=["row"] if self.wells["plate"].any() else ["row", "plate"])
        columns = [
            Column.from_values(str(name), cells.to_numpy()) for name, cells in labels.items()
        ]
        slots = self.doses.groupby("well_index").cumcount() + 1
        if by_pairs and slots.max() == 2 and len(self.units) > 2:
            dose_names = ["conc1", "conc2"]
            for slot in (1, 2):
                rows = self.doses[slots == slot].set_index("well_index").reindex(self.wells.index)
                for name, cells in (
                    self._fill_undosed(rows).rename(columns={"dose": "conc"}).items()
                ):
                    columns.append(Column.from_values(f"{name}{slot}", cells.to_numpy()))
        else:
            dose_names, doses = [], self.pivot_doses()
            for drug, unit in self.units.items():
                dose_names.append(name := f"{drug} ({unit})" if unit else drug)
                columns.append(_DoseColumn(name, doses[drug].to_numpy(), drug=drug, unit=unit))
        return DataTable(
            self.source, tuple(columns), self.wells["row"].to_numpy(np.int64)
        ), dose_names


def _parse_rectangle(item: str) -> np.ndarray:
    corners = encode_wells(re.split(r"\s*[-–:]\s*", item))
    if len(corners) > 2 or (corners < 0).any():
        raise InputError(
            f"`controls` has {item!r}. Give wells such as B2, or ranges such as A12-H12."
        )
    rows, columns = (
        np.arange(part.min(), part.max() + 1) for part in np.divmod(corners, MAX_COLUMNS)
    )
    return np.ravel(rows[:, None] * MAX_COLUMNS + columns)


def _unify_spellings(drugs: pd.Series) -> pd.Series:
    first_spellings: dict[str, str] = {}
    return drugs.map(
        {name: first_spellings.setdefault(fold(str(name)), str(name)) for name in drugs.unique()}
    )


def _infer_fluid_roles(rows: pd.DataFrame) -> pd.Series:
    """Return the `Role` that each row's fluid implies, for names such as DMSO or blank."""
    roles = {"": Role.CONTROL}
    for drug, doses in rows[rows["drug"] != ""].groupby("drug")["dose"]:
        role = role_of(str(drug))
        is_solvent = fold(str(drug)) in ("dmso", "vehicle", "water", "pbs")
        level_count = len({f"{dose:.2g}" for dose in doses[doses > 0].unique()})
        is_drug = role < Role.CONTROL or (level_count > _MAX_CONTROL_LEVEL_COUNT and not is_solvent)
        roles[str(drug)] = Role.TREATED if is_drug else role
    return rows["drug"].map(roles)


def _unify_units(source: str, rows: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, str]]:
    """Convert each drug's doses to its first unit, and return the rows and those units."""
    units = dict.fromkeys(rows["drug"], "")
    doses = rows["dose"].to_numpy(dtype=float, copy=True)
    for drug, unit in rows[["drug", "unit"]].drop_duplicates().itertuples(index=False):
        units[drug] = units[drug] or unit
        if unit and unit != units[drug]:
            is_selected = ((rows["drug"] == drug) & (rows["unit"] == unit)).to_numpy()
            converted = convert_doses(doses[is_selected], unit, units[drug])
            if converted is None:
                raise InputError(
                    f"{source} gives {drug} in both {units[drug]} and {unit}. Use one unit."
                )
            doses[is_selected] = converted
    return rows.assign(dose=doses), units


def _assign_roles(
    wells: pd.DataFrame, fluid_roles: np.ndarray, drug_counts: np.ndarray
) -> pd.DataFrame:
    """Set `role` from a map of roles, or else the fluid's name, or else the number of drugs."""
    roles = np.array(["control", "single", "combination"], dtype=object)[np.minimum(drug_counts, 2)]
    for role, role_name in _ROLE_NAMES.items():
        roles[fluid_roles == role] = role_name
    for name in [name for name in wells if heading(str(name)).kind == "role"][:1]:
        texts = wells[name].astype(str).to_numpy()
        mapped_roles = np.array([role_of(text) for text in texts])
        if (has_role := mapped_roles >= Role.CONTROL).any():
            is_kept = has_role | ((mapped_roles == Role.UNKNOWN) & (roles == "control"))
            roles, wells = np.where(is_kept, texts, roles), wells.drop(columns=name)
    return wells.assign(role=roles)
