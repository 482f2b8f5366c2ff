"""``synkit.inspect_data``."""

from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Unpack

import attrs
import pandas as pd

from synkit.api.provenance import record_provenance
from synkit.api.result import Result
from synkit.io.cells.sheets import Source
from synkit.io.experiment import build_experiment
from synkit.io.options import Options, ReadingOptions, expand_reading_options
from synkit.io.prepare import prepare
from synkit.io.spec import SPEC_FILE_NAME, ImportSpec
from synkit.io.statement import describe_read_metadata
from synkit.io.storage.directory import Content
from synkit.io.table.source import CachedSource
from synkit.io.wells import accounting
from synkit.report.inspection import build_inspection_page, summarize_inspection
from synkit.report.summary import Summary
from synkit.runtime.errors import InputError

if TYPE_CHECKING:
    from synkit.report.page import Page

_TABLE_NAMES = ("wells", "plate_quality", "excluded_wells")


@attrs.frozen(eq=False, repr=False, kw_only=True)
class InspectionResult(Result):
    """How a file would be read. While a question is open, `wells` is empty."""

    FILES: ClassVar = (*(f"{name}.csv" for name in _TABLE_NAMES), SPEC_FILE_NAME)

    source: str
    """The file's name."""

    questions: tuple[str, ...]
    """What must be settled before the file can be analysed, each with the option that does so."""

    import_spec: ImportSpec
    """The choices that were made. The keyword `import_spec` applies them to another file."""

    wells: pd.DataFrame
    """One row per block and well, as they would be analysed. Blocks may share a well."""

    plate_quality: pd.DataFrame
    """One row per plate: its controls' count, mean and CV, Z′, status and the reason for that."""

    excluded_wells: pd.DataFrame
    """One row per reading that would not be used: its plate, well, row and the reason."""

    _metadata_lines: tuple[str, ...] = ()

    def __str__(self) -> str:
        return self._summarize().render_text()

    def files(self) -> dict[str, Content]:
        tables = {f"{name}.csv": getattr(self, name) for name in _TABLE_NAMES}
        return {**tables, SPEC_FILE_NAME: self.import_spec.to_toml()}

    def _summarize(self) -> Summary:
        tables = (getattr(self, name) for name in _TABLE_NAMES)
        return summarize_inspection(self.source, self.questions, self._metadata_lines, *tables)

    def _build_page(self) -> Page:
        return build_inspection_page(self._summarize(), self.wells)


@expand_reading_options
@record_provenance("inspect")
def inspect_data(data: Source, **reading: Unpack[ReadingOptions]) -> InspectionResult:
    """Show how a file would be read, and every open question. Nothing is fitted.

    :param data: A file or a DataFrame.
    """
    options, source = Options(reading).apply_spec(), CachedSource(data)
    result = InspectionResult(
        # A file that cannot be opened raises here: that is an error, and not a question.
        source=str(data) if isinstance(data, str | Path) and source.sheets else "the table",
        inputs=(Path(data),) if isinstance(data, str | Path) else (),
        questions=(),
        import_spec=options.spec,
        wells=accounting.tabulate_blocks(()),
        plate_quality=accounting.make_empty_table("plate_quality"),
        excluded_wells=accounting.make_empty_table("excluded_wells"),
    )
    try:
        prepared = prepare(source, Options(reading))
        result = attrs.evolve(
            result,
            inputs=prepared.inputs,
            import_spec=prepared.spec,
            plate_quality=prepared.plate_quality,
            excluded_wells=prepared.excluded_wells,
            metadata_lines=tuple(describe_read_metadata(prepared.complete_statement([]))),
        )
        experiment = build_experiment(prepared)
    except InputError as error:
        return attrs.evolve(result, questions=tuple(str(error).splitlines()))
    return attrs.evolve(
        result,
        wells=accounting.tabulate_blocks(experiment.blocks),
        excluded_wells=experiment.excluded_wells,
        metadata_lines=tuple(experiment.describe()),
    )
