"""The base class of results, which print, draw and save themselves."""

from __future__ import annotations  # lets `inspect.signature` read type-only names

from abc import ABC, abstractmethod
from collections.abc import Collection
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import attrs
import orjson

from synkit.io.storage.directory import (
    PROVENANCE_FILE_NAME,
    REPORT_FILE_NAME,
    Content,
    check_output_directory,
    write_directory,
)
from synkit.runtime.version import get_package_version

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from synkit.report.page import Page


@attrs.frozen(eq=False, repr=False, kw_only=True)
class Result(ABC):
    """The base of every result. ``str(result)`` is what the command prints."""

    FILES: ClassVar[tuple[str, ...]]
    """Every file that `save` may write, apart from the report and the provenance."""

    inputs: tuple[Path, ...] = ()
    """The files that were read, which `save` will not replace."""

    provenance: dict[str, Any] = attrs.field(factory=dict)
    """The command, options, seed, study, input digests and versions that made this result."""

    @abstractmethod
    def __str__(self) -> str: ...

    def __repr__(self) -> str:
        return str(self)

    @abstractmethod
    def files(self) -> dict[str, Content]:
        """Return the files that `save` writes, by name."""

    @classmethod
    def check_folder(
        cls, folder: str | PathLike[str], inputs: Collection[Path] = (), *, report: bool = True
    ) -> None:
        """Raise `InputError` now if saving to `folder` would fail later.

        :param folder: The output directory.
        :param inputs: Files that must not be replaced.
        :param report: Whether a report will be saved too.
        """
        file_names = [*cls.FILES, PROVENANCE_FILE_NAME, *([REPORT_FILE_NAME] if report else [])]
        check_output_directory(Path(folder), file_names, inputs)

    def save(self, folder: str | PathLike[str], *, report: bool = True) -> None:
        """Write the tables, ``provenance.json`` and, unless `report` is false, ``report.html``.

        :param folder: The output directory. Every file is saved or none is. Only an earlier result
            of the same kind is replaced, and never a plate layout.
        :param report: Whether to write the report.
        """
        files = self.files()
        if self.provenance:
            files[PROVENANCE_FILE_NAME] = orjson.dumps(self.provenance, option=orjson.OPT_INDENT_2)
        if report:
            files[REPORT_FILE_NAME] = self._build_page().render_html(
                get_package_version(), list(files)
            )
        stale_names = [*self.FILES, PROVENANCE_FILE_NAME, REPORT_FILE_NAME]
        write_directory(Path(folder), files, self.inputs, stale_names)

    @abstractmethod
    def _build_page(self) -> Page:
        """Build the report's page. Import its module in this method: matplotlib is slow to load."""

    def report(self) -> str:
        """Render the self-contained HTML report."""
        return self._build_page().render_html(get_package_version())

    def plot(self) -> Figure:
        """Draw the result's main figure."""
        return self._build_page().draw_figure()

    def _repr_html_(self) -> str:
        return self._build_page().render_notebook_cell()
