"""The contracts for readers of instruments' files."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import ClassVar, Protocol

import attrs
import pandas as pd

from synkit.contracts.base import Plugin


class Sheet(Protocol):
    """A text file or one sheet of a workbook, already decoded and split into cells."""

    @property
    def source(self) -> str:
        """The label that identifies the sheet in messages."""

    @property
    def name(self) -> str:
        """The sheet's name in its workbook, or an empty string for a text file."""

    @property
    def text(self) -> str:
        """The content of a text file, or an empty string for a workbook."""

    @property
    def rows(self) -> Callable[[], Iterator[Sequence[object]]]:
        """A function that iterates over all rows, empty ones too. Cells are text or numbers."""


@attrs.frozen(eq=False, kw_only=True)
class PlateReadout:
    """One readout of one plate, with its cells unparsed.

    synkit parses the numbers, so that decimal commas and saturated wells need no code here.

    :param wells: Each well's address, such as A1, A01 or AF48.
    :param cells: Each well's cell. An empty one is a well that was not read.
    :param rows: Each cell's row in the file, from 1, for messages.
    :param name: The name of the readout, such as a wavelength.
    :param plate: The plate's barcode or name, if the file gives one.
    :param aliases: The plate's other identifiers in the file, such as its number in a stack.
    :param calculated: Whether the instrument's software derived it from other readouts.
    """

    wells: Sequence[str]
    cells: Sequence[object]
    rows: Sequence[int]
    name: str = ""
    plate: str = ""
    aliases: tuple[str, ...] = ()
    calculated: bool = False


class Reader(Plugin):
    """A parser for one file format, which it detects from the content.

    Subclass `ExportReader` or `LayoutReader`. Installed readers are tried before built-in ones.
    Invariant: it is stateless, and recognises neither a dose-response table nor an unrelated file.
    """

    kind: ClassVar[str] = "reader"

    @abstractmethod
    def example(self) -> str:
        """Return the text of a small file in this format, for the conformance suite."""


class ExportReader(Reader):
    """A parser for a plate reader's export."""

    @abstractmethod
    def recognises(self, sheet: Sheet) -> bool:
        """Detect this format from the first rows only, since it is called for every export.

        :param sheet: A sheet in any format.
        """

    @abstractmethod
    def read(self, sheet: Sheet) -> Iterable[PlateReadout]:
        """Read every readout of every plate, or raise `InputError` if the sheet is malformed.

        :param sheet: A sheet that `recognises` accepted.
        """


class LayoutReader(Reader):
    """A parser for the contents of each well, from a plate map or a dispenser's file."""

    @abstractmethod
    def recognises(self, sheets: Sequence[Sheet]) -> bool:
        """Detect this format from the first rows only, since it is called for every table.

        :param sheets: The sheets of a file in any format.
        """

    @abstractmethod
    def read(self, sheets: Sequence[Sheet]) -> pd.DataFrame:
        """Read one row per well and drug, with the columns `plate`, `well`, `drug` and `dose`.

        A well with no drug has one row, whose `drug` is empty or a word such as DMSO or blank.
        `unit` and `row` (in the file) are optional. Other columns label the well, as `sample` does.

        :param sheets: The sheets of a file that `recognises` accepted.
        """
