"""`lay_out_plates` and its result."""

from collections.abc import Collection, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import attrs
import numpy as np
import pandas as pd

from synkit.api.provenance import record_provenance
from synkit.api.result import Result
from synkit.io.storage.directory import (
    PROVENANCE_FILE_NAME,
    REPORT_FILE_NAME,
    Content,
    check_output_directory,
)
from synkit.lab.dispensers.d300e import PROTOCOL_FILE_NAME
from synkit.lab.dispensers.echo import PICK_LIST_FILE_NAME, SOURCE_PLATE_FILE_NAME, Echo
from synkit.lab.dispensing import DispensingResult, plan_dispensing
from synkit.lab.layout import ROLES, PlateLayout, assign_wells
from synkit.lab.workbook import ROLE_COLORS, build_workbook
from synkit.models.arguments import as_list
from synkit.models.plates import Plate
from synkit.plugin.dispenser import Dispenser
from synkit.plugin.registry import resolve_plugin
from synkit.report.formatting import format_with_unit
from synkit.report.plates.data import DispensingData, PlatesData
from synkit.report.plates.summary import build_plate_summary
from synkit.runtime import defaults
from synkit.runtime.errors import InputError
from synkit.runtime.seeds import Rng, resolve_seed, spawn_rng
from synkit.study.definition import Study, StudySource, load_study
from synkit.study.design_wells import DesignWells, read_design_wells
from synkit.study.runs import DesignSource

if TYPE_CHECKING:
    from synkit.report.page import Page


@attrs.frozen(eq=False, repr=False, kw_only=True)
class PlatesResult(Result):
    """Plates for a design, with a dispenser's files if the study gives stocks."""

    FILES = (
        "plates.csv",
        "plates.xlsx",
        "delivered_doses.csv",
        PICK_LIST_FILE_NAME,
        SOURCE_PLATE_FILE_NAME,
        PROTOCOL_FILE_NAME,
    )

    study: Study
    plate: Plate
    seed: int
    wells: pd.DataFrame
    """``plates.csv``: plate, well, role, each drug's final dose, an empty response."""

    maps: pd.DataFrame
    """The same wells, for drawing: plate, well, row and column (from 0), role, label."""

    treatments: DesignWells
    """The treatments, and the number of wells of each."""

    dispensed: DispensingResult | None = None
    """The dispenser and its plan. None if no drug has a stock."""

    @property
    def plate_count(self) -> int:
        return int(self.wells["plate"].nunique())

    @property
    def pick_list(self) -> pd.DataFrame | None:
        """An Echo's transfers."""
        return self._get_dispenser_table(PICK_LIST_FILE_NAME)

    @property
    def source_plate(self) -> pd.DataFrame | None:
        """The wells of an Echo's source plate."""
        return self._get_dispenser_table(SOURCE_PLATE_FILE_NAME)

    @property
    def delivered(self) -> pd.DataFrame | None:
        """For each drug and planned dose: the dose delivered, its dilution and its volume."""
        return self.dispensed.delivered_doses if self.dispensed else None

    @property
    def solvent_percent(self) -> float | None:
        """The percentage of solvent in every well, after back-filling."""
        return self.dispensed.solvent_percent if self.dispensed else None

    def _get_dispenser_table(self, name: str) -> pd.DataFrame | None:
        content = self.dispensed.plan.files.get(name) if self.dispensed else None
        return content if isinstance(content, pd.DataFrame) else None

    def _build_page(self) -> Page:
        from synkit.report.plates.page import build_plates_page

        return build_plates_page(build_plates_data(self), self.inputs)

    def files(self) -> dict[str, Content]:
        tables = {"Source wells": self.source_plate, "Delivered doses": self.delivered}
        sheets = {"Wells": self.wells}
        sheets |= {name: table for name, table in tables.items() if table is not None}
        files: dict[str, Content] = {"plates.csv": self.wells}
        if self.dispensed:
            files |= self.dispensed.plan.files
            files["delivered_doses.csv"] = self.dispensed.delivered_doses
        headings = {drug.name: format_with_unit(drug.name, drug.unit) for drug in self.study.drugs}
        doses = self.wells[list(headings)].rename(columns=headings)
        source_plate = self.source_plate if self.pick_list is not None else None
        files["plates.xlsx"] = build_workbook(sheets, self.maps, doses, self.plate, source_plate)
        return files

    def __str__(self) -> str:
        return build_plate_summary(build_plates_data(self)).render_text()


def build_plates_data(result: PlatesResult) -> PlatesData:
    """Collect what a report shows of `result`."""
    dispensing = None
    if dispensed := result.dispensed:
        dispensing = DispensingData(
            dispenser_name=str(dispensed.dispenser),
            plan=dispensed.plan,
            source_plate=result.source_plate,
            delivered_doses=dispensed.delivered_doses,
            records_delivered_doses=dispensed.records_delivered_doses,
            solvent_percent=dispensed.solvent_percent,
        )
    return PlatesData(
        study=result.study,
        plate=result.plate,
        seed=result.seed,
        wells=result.wells,
        maps=result.maps,
        role_colors=ROLE_COLORS,
        replicate_counts=result.treatments.well_counts,
        skipped_monotherapy_count=result.treatments.skipped_monotherapy_count,
        dispensing=dispensing,
    )


def resolve_dispenser(study: Study, dispenser: str | Dispenser | None) -> Dispenser:
    """Resolve `dispenser`, or else the study's dispenser, or else an Echo."""
    plugin: Dispenser = resolve_plugin(Dispenser, dispenser or study.plates.dispenser or Echo.name)
    return plugin


class OptionalPlatesMixin:
    """A mixin for results that also save the files of a plate layout, if they have one."""

    FILES: ClassVar[tuple[str, ...]]

    @classmethod
    def check_folder(
        cls,
        folder: str | PathLike[str],
        inputs: Collection[Path] = (),
        *,
        report: bool = True,
        plates: bool = False,
    ) -> None:
        """Raise an error now if saving would fail later.

        :param folder: The output directory.
        :param inputs: The files that will be read, which must not be replaced.
        :param report: Whether ``report.html`` will be written.
        :param plates: Whether the runs will be laid out on plates.
        """
        names = [name for name in cls.FILES if plates or name not in PlatesResult.FILES]
        names += [PROVENANCE_FILE_NAME, *([REPORT_FILE_NAME] if report else [])]
        check_output_directory(Path(folder), names, inputs)


@record_provenance("plates")
def lay_out_plates(
    study: StudySource,
    design: DesignSource,
    *,
    plate_size: int,
    dispenser: str | Dispenser | None = None,
    augment: DesignSource | Sequence[DesignSource] | None = None,
    first_plate: int | None = None,
    rng: Rng = defaults.SEED,
) -> PlatesResult:
    """Put a design's runs on plates of 96, 384 or 1536 wells, with all that an analysis needs.

    Each run, and each drug alone at its listed doses, gets the study's `replicates` in random
    wells, on different plates where there are several. Every plate has untreated controls.
    A design with a column `replicates` gets just the wells that it states.

    :param study: A `Study`, or the path of its file.
    :param design: A file, a DataFrame with a column for each drug, or a result with a `design`.
    :param plate_size: The wells on a plate.
    :param dispenser: An installed dispenser's name, or a `Dispenser`. By default the study's.
    :param augment: The plate sheets of earlier rounds, whose single drugs are not plated again.
    :param first_plate: The first plate's number: by default 1, or the next after `augment`'s.
    :param rng: A seed or a generator. The same seed gives the same numbers.
    """
    study, seed = load_study(study), resolve_seed(rng)
    is_valid = isinstance(first_plate, int | np.integer) and 1 <= first_plate <= 10**9
    if first_plate is not None and not is_valid:
        raise InputError(f"`first_plate` must be an integer from 1 to 10⁹, got {first_plate!r}.")
    plate, dispenser = (
        Plate.from_size(plate_size, study.plates),
        resolve_dispenser(study, dispenser),
    )
    earlier_rounds = [source for source in as_list(augment) if source is not None]
    treatments = read_design_wells(study, design, earlier_rounds)
    first_plate = first_plate or treatments.last_plate_number + 1
    generator = spawn_rng(seed, "plates", first_plate)
    layout = assign_wells(
        treatments.doses, treatments.well_counts, plate, generator, treatments.control_count
    )
    maps = _build_well_map(layout, plate, first_plate, study, treatments.run_names)
    dispensed = plan_dispensing(dispenser, study, maps, layout.doses, plate)
    doses = pd.DataFrame(dispensed.doses if dispensed else layout.doses, columns=list(study.names))
    return PlatesResult(
        inputs=(*study.inputs, *treatments.input_files),
        study=study,
        plate=plate,
        seed=seed,
        wells=pd.concat([maps[["plate", "well", "role"]], doses], axis=1).assign(response=np.nan),
        maps=maps,
        treatments=treatments,
        dispensed=dispensed,
    )


def _build_well_map(
    layout: PlateLayout, plate: Plate, first_plate: int, study: Study, run_names: list[str]
) -> pd.DataFrame:
    """Build `PlatesResult.maps`. A well is labelled by its run, or else its drug or its role."""
    roles, labels = [ROLES[code] for code in layout.role_indices], []
    for role, run_index, drug_index in zip(
        roles, layout.run_indices, layout.doses.argmax(1), strict=True
    ):
        if 0 <= run_index < len(run_names):
            labels.append(f"Run {run_names[run_index]}")
        else:
            labels.append(study.names[drug_index] if role == "single" else role)
    return pd.DataFrame(
        {
            "plate": layout.plate_indices + first_plate,
            "well": np.array(plate.well_names)[layout.well_indices],
            "row": layout.well_indices // plate.columns,
            "column": layout.well_indices % plate.columns,
            "role": roles,
            "label": labels,
        }
    )
