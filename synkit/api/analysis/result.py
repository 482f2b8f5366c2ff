"""The result of an analysis, of one block or of a screen."""

from __future__ import annotations  # lets `inspect.signature` read type-only names

import functools
from collections.abc import Mapping
from contextlib import suppress
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar

import attrs
import numpy as np
import pandas as pd

from synkit.analysis.fit import BlockFit, fit_block
from synkit.analysis.phrases import describe_reference
from synkit.analysis.screen.ranking import TABLE_NAMES
from synkit.analysis.screen.tables import Tables, make_key_columns
from synkit.api.analysis.block_model import FitCache, FittedModel, reproduce_fit
from synkit.api.analysis.settings import resolve_settings
from synkit.api.result import Result
from synkit.contracts.guard import wrap_plugin_errors
from synkit.io.doses import Doses, read_doses
from synkit.io.spec import SPEC_FILE_NAME, ImportSpec
from synkit.io.statement import describe_read_metadata
from synkit.io.storage import result_file
from synkit.io.storage.checkpoint import Checkpoint
from synkit.io.storage.directory import Content
from synkit.io.storage.method_metadata import MethodMetadata
from synkit.io.wells import accounting
from synkit.models.block import Block
from synkit.models.link import Transform
from synkit.plugin import Defines, Plugin, Settings
from synkit.report.analysis.block_data import BlockData
from synkit.report.analysis.data import MAX_DETAILED_BLOCKS, AnalysisData
from synkit.report.analysis.summary import render_block_text, render_screen_text
from synkit.runtime.arrays import Columns
from synkit.runtime.errors import InputError, PluginError, format_suggestion, warn
from synkit.runtime.parallel import limit_blas_threads
from synkit.runtime.version import get_package_version

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from synkit.report.page import Page

type BlockName = str | int | None

_COUNT_COLUMNS = (
    *("wells", "missing", "resamples", "experiments", "against_experiments", "combinations"),
    *("samples", "synergy_hits", "antagonism_hits", "mixed_hits"),
)


@attrs.frozen(eq=False, repr=False, kw_only=True)
class AnalysisResult(Result):
    """The result of `analyze` and `load`. Each table is the CSV file of the same name."""

    FILES: ClassVar = (
        *(f"{name}.csv" for name in (*TABLE_NAMES, *accounting.TABLE_TYPES)),
        result_file.RESULT_FILE_NAME,
        SPEC_FILE_NAME,
    )

    blocks: tuple[Block, ...]
    """The wells that were read."""

    options: Mapping[str, Any]
    """Every setting, as the keyword of `analyze` that would repeat it."""

    statement: Mapping[str, Any]
    """How the file was read: its columns, plates, direction and scale."""

    version: str
    """The version of synkit that computed the tables."""

    about_method: MethodMetadata
    """The outputs that the method defines, and its methods paragraph."""

    import_spec: ImportSpec | None = None
    """The choices by which the file was read. None if synkit 0.2.0 or earlier saved the result."""

    plate_quality: pd.DataFrame = attrs.Factory(
        lambda: accounting.make_empty_table("plate_quality")
    )
    """One row per plate: its controls' count, mean and CV, Z′, status and the reason for that."""

    excluded_wells: pd.DataFrame = attrs.Factory(
        lambda: accounting.make_empty_table("excluded_wells")
    )
    """One row per reading that was not used: its plate, well, row and the reason."""

    refitted: set[str] = attrs.field(init=False, factory=set)
    """The names of the blocks whose refit by `fit` has differed from their saved tables."""

    _tables: Tables
    _plugins: Mapping[str, Plugin]
    _checkpoint: Checkpoint | None = None
    _fits: FitCache = attrs.field(factory=FitCache)
    """Fits that are known to give the tables. None marks a block whose refit does not."""

    _last_refit: FitCache = attrs.field(init=False, factory=FitCache)

    @functools.cached_property
    def summary(self) -> pd.DataFrame:
        """One row per block, the most synergistic first."""
        return _build_frame(self._tables["summary"])

    @functools.cached_property
    def points(self) -> pd.DataFrame:
        """One row per block and distinct dose."""
        return _build_frame(self._tables["points"])

    @functools.cached_property
    def curves(self) -> pd.DataFrame:
        """One row per block, drug and parameter."""
        return _build_frame(self._tables["curves"])

    @functools.cached_property
    def parts(self) -> pd.DataFrame:
        """The departure split into pairwise and higher-order parts. Empty for two drugs."""
        return _build_frame(self._tables["parts"])

    @functools.cached_property
    def parameters(self) -> pd.DataFrame:
        """One row per block and parameter, for a method that defines any."""
        return _build_frame(self._tables["parameters"])

    @functools.cached_property
    def pooled(self) -> pd.DataFrame:
        """One row per set of drugs and sample, over its experiments. Empty with no repeats."""
        return _build_frame(self._tables["pooled"])

    @functools.cached_property
    def pooled_points(self) -> pd.DataFrame:
        """The pooled map: one row per row of `pooled` and combination."""
        return _build_frame(self._tables["pooled_points"])

    @functools.cached_property
    def pooled_parameters(self) -> pd.DataFrame:
        """The mean of each of a method's parameters over the experiments."""
        return _build_frame(self._tables["pooled_parameters"])

    @functools.cached_property
    def pooled_blocks(self) -> pd.DataFrame:
        """One row per block of each row of `pooled` that has several."""
        return _build_frame(self._tables["pooled_blocks"])

    @functools.cached_property
    def contrasts(self) -> pd.DataFrame:
        """One row per set of drugs and sample: its difference from the `against` sample."""
        return _build_frame(self._tables["contrasts"])

    @functools.cached_property
    def contrast_points(self) -> pd.DataFrame:
        """The contrasts' maps: one row per contrast and shared combination."""
        return _build_frame(self._tables["contrast_points"])

    @functools.cached_property
    def pair_summary(self) -> pd.DataFrame:
        """One row per set of drugs, across its samples. Empty if each has only one."""
        return _build_frame(self._tables["pair_summary"])

    @functools.cached_property
    def pair_samples(self) -> pd.DataFrame:
        """One row per set of drugs and sample that `pair_summary` summarises."""
        return _build_frame(self._tables["pair_samples"])

    @property
    def defines(self) -> Defines:
        """The outputs that the method defines. The columns of any other are empty."""
        return self.about_method.defines

    @property
    def settings(self) -> Settings:
        """The options, with the plugins as objects."""
        options = {name: value for name, value in self.options.items() if name != "against"}
        try:
            return resolve_settings(**{**options, **self._plugins})
        except PluginError as error:
            raise PluginError(
                f"{error} This result was made with it: install it, or pass the object to "
                "synkit.load."
            ) from None

    def __str__(self) -> str:
        if len(self.summary) > 1:
            return render_screen_text(self._data)
        return render_block_text(BlockData(self._data, self._find_block(None)), self._get_remarks())

    def wells(self, block: BlockName = None) -> pd.DataFrame:
        """Return one block's wells as they were analysed, each with its row in the file.

        :param block: The block's name, if there are several.
        """
        wells = self._find_block(block)
        key_columns = make_key_columns(wells.name, wells.doses)
        columns = {"row": wells.rows, **key_columns, "response": wells.response}
        return pd.DataFrame(columns | ({} if wells.plates is None else {"plate": wells.plates}))

    def fit(self, block: BlockName = None) -> BlockFit:
        """Return one block's model, refitted from its wells unless the run's fit was kept.

        A refit that differs from the saved tables gives a warning, and is listed in `refitted`.

        :param block: The block's name, if there are several.
        """
        wells = self._find_block(block)
        fit = self._fits.get(wells.name) or self._last_refit.get(wells.name)
        if fit is None:
            with limit_blas_threads():
                fit = fit_block(wells, self.settings)
            self._check_refit(fit)
            self._last_refit.clear()
            self._last_refit[wells.name] = fit
        return fit

    def predict(self, doses: Doses, block: BlockName = None) -> pd.DataFrame:
        """Predict, at any doses, the columns of `points` that need no observation.

        :param doses: An array with a column per drug, or a mapping, table or file whose columns
            are named after the drugs, or ``dose1``, ``dose2``, ..., or as they were in the data.
        :param block: The block's name, if there are several.
        """
        fit = self.fit(block)
        input_columns = self.statement["columns"]
        aliases = input_columns["doses"] if "drugs" in input_columns else ()
        dose_rows = read_doses(doses, fit.block.drugs, fit.block.units, aliases=aliases)
        with limit_blas_threads():
            predicted = fit.predict(dose_rows)
        return _build_frame(make_key_columns(fit.block.name, dose_rows) | predicted)

    def _build_page(self, block: BlockName = None) -> Page:
        from synkit.report.analysis.block_page import build_block_page
        from synkit.report.analysis.screen_page import build_screen_page

        if block is None and len(self.summary) > 1:
            return build_screen_page(self._data, self._get_block_data)
        return build_block_page(self._get_block_data(block))

    def report(self, block: BlockName = None) -> str:
        """Render the self-contained HTML report.

        :param block: A block of a screen, for its own full page.
        """
        return self._build_page(block).render_html(get_package_version())

    def plot(self, block: BlockName = None) -> Figure:
        """Draw the result's main figure.

        :param block: A block of a screen, for its own figure.
        """
        return self._build_page(block).draw_figure()

    def files(self) -> dict[str, Content]:
        tables = {name: table for name in TABLE_NAMES if len(table := getattr(self, name))}
        about: dict[str, Any] = {
            "version": self.version,
            "settings": self.options,
            "statement": self.statement,
        }
        about["method"] = self.about_method
        about["import_record"] = None
        import_files: dict[str, Content] = {}
        if self.import_spec is not None:
            import_files[SPEC_FILE_NAME] = spec_text = self.import_spec.to_toml()
            about["import_record"] = {"spec": spec_text}
            for name in accounting.TABLE_TYPES:
                import_files[f"{name}.csv"] = getattr(self, name)
                about["import_record"][name] = result_file.describe_layout(getattr(self, name))
        return {
            **{f"{n}.csv": table for n, table in tables.items()},
            **import_files,
            result_file.RESULT_FILE_NAME: functools.partial(
                result_file.write_result, about, tables, self.blocks
            ),
        }

    def save(self, folder: str | PathLike[str], *, report: bool = True) -> None:
        super().save(folder, report=report)
        if self._checkpoint:
            self._checkpoint.clear()

    @functools.cached_property
    def _data(self) -> AnalysisData:
        """The values that the report shows."""
        # A block with a drug at only one dose may use another reference than the one requested.
        reference_names = [requested := self.options["reference"]]
        if requested and "reference" in self.summary:
            reference_names = sorted(set(self.summary["reference"].dropna()) - {""}) or [requested]
        response_names = self.statement["columns"].get("response", [])
        label = response_names[0] if len(response_names) == 1 else "Response"
        label = "Fraction of control" if self.statement["normalised"] else label
        metadata_lines = describe_read_metadata(self.statement)
        return AnalysisData(
            **{name: getattr(self, name) for name in TABLE_NAMES},
            options=self.options,
            defines=self.defines,
            version=self.version,
            method_paragraph=self.about_method.paragraph,
            citations=self.about_method.citations,
            reference_phrases={name or "": describe_reference(name) for name in reference_names},
            transform=self._get_transform(),
            read_metadata=[line.partition(": ")[::2] for line in metadata_lines],
            input_files=self.inputs,
            response_label=label[:1].upper() + label[1:],
            has_blanks=bool(self.statement["blanks"]),
            is_normalized=self.statement["normalised"],
        )

    def _get_transform(self) -> Transform | None:
        with suppress(PluginError):
            return self.settings.marginal.link() if self.defines.transformed else "identity"
        return None

    def _get_remarks(self) -> list[str]:
        """Return the method's remarks. They are not saved, so they need this version's plugin."""
        try:
            settings = self.settings
        except PluginError:
            return []
        if self.version != get_package_version():
            return []
        with wrap_plugin_errors(settings.method, "remarks"):
            return settings.method.remarks(self.blocks[0], settings)

    def _get_block_data(self, block: BlockName) -> BlockData:
        """Return a block for drawing, with a model only if one reproduces the saved tables."""
        wells = self._find_block(block)
        if wells.name not in self._fits:
            try:
                settings = self.settings
            except PluginError:
                reason = "The analysis was made with a plugin that is not installed."
                return BlockData(self._data, wells, missing_model_reason=reason)
            if len(self.summary) > MAX_DETAILED_BLOCKS:
                self._fits.clear()
            tables = {name: getattr(self, name) for name in ("points", "curves", "parameters")}
            self._fits[wells.name] = reproduce_fit(wells, settings, tables)
        if fit := self._fits[wells.name]:
            return BlockData(self._data, wells, FittedModel(fit))
        reason = (
            f"A refit does not reproduce the tables that synkit {self.version} saved. Run the "
            "analysis again to update them."
        )
        return BlockData(self._data, wells, missing_model_reason=reason)

    @functools.cached_property
    def _blocks_by_name(self) -> dict[str, Block]:
        return {block.name: block for block in self.blocks}

    def _find_block(self, block: BlockName) -> Block:
        names = self.summary["block"]
        if block is None and len(names) > 1:
            raise InputError(
                f"There are {len(names):,} blocks. Set `block`, such as {names.iloc[0]!r}."
            )
        name = str(names.iloc[0] if block is None else block)
        rows = self.summary[names == name]
        if rows.empty:
            raise InputError(f"There is no block '{name}'. {format_suggestion(name, names)}")
        if rows["status"].iloc[0] != "ok":
            raise InputError(f"Block '{name}' was skipped: {rows['reason'].iloc[0]}.")
        return self._blocks_by_name[name]

    def _check_refit(self, fit: BlockFit) -> None:
        saved = self.points[self.points["block"] == fit.block.name]
        tolerance = 1e-4 * abs(fit.link.gain)
        if len(saved) != len(fit.doses) or not all(
            np.allclose(saved[name], fit.points[name], 0, tolerance, equal_nan=True)
            for name in ("fitted", "departure", "std_error")
        ):
            self.refitted.add(fit.block.name)
            warn(
                f"Block '{fit.block.name}' no longer fits as it did when it was saved by synkit "
                f"{self.version}. A refit uses today's method, and that, a plugin or the tables "
                "have changed since. Predictions follow the new fit, and the tables stay as they "
                "were saved. Run the analysis again to bring them up to date."
            )


def _build_frame(columns: Columns) -> pd.DataFrame:
    """Convert to a DataFrame, with integer counts and with None for a missing verdict."""
    typed: dict[str, Any] = dict(columns)
    for name in columns.keys() & _COUNT_COLUMNS:
        is_missing = np.isnan(columns[name])
        counts = np.where(is_missing, 0, columns[name]).astype(np.int64)
        typed[name] = pd.arrays.IntegerArray(counts, is_missing) if is_missing.any() else counts
    if "verdict" in columns:
        typed["verdict"] = np.where(columns["verdict"] == "", None, columns["verdict"])  # type: ignore[call-overload]
    return pd.DataFrame(typed, copy=False)
