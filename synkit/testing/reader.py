"""The invariants of readers, which are checked on `Reader.example`."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from synkit.io.cells.sheets import CellSheet, open_sheets
from synkit.io.instruments.dosing import Dosing
from synkit.io.instruments.exports import read_sheets, tabulate_plates
from synkit.plugin import ExportReader, LayoutReader, Reader
from synkit.testing.invariant import ConformanceError, require

_OTHER_FORMATS = (
    "drug1,drug2,conc1,conc2,response\nA,B,0,0,100\nA,B,1,0,80\nA,B,0,1,70\nA,B,1,1,40\n",
    ",0,1,10\n0,100,80,50\n1,90,70,30\n10,60,40,10\n",
    "A note, and nothing else\n",
    '<?xml version="1.0"?>\n<notes/>\n',
)
"""Files that no reader may recognise: a table of wells, a dose matrix, and two unrelated files."""


def _load_sheets(text: str, encoding: str = "utf-8") -> list[CellSheet]:
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "example.txt")
        path.write_bytes(text.encode(encoding))
        return open_sheets(path)


def _is_recognized(reader: Reader, sheets: list[CellSheet]) -> bool:
    if isinstance(reader, ExportReader):
        return reader.recognises(sheets[0])
    if isinstance(reader, LayoutReader):
        return reader.recognises(sheets)
    raise ConformanceError("It must be a subclass of ExportReader or of LayoutReader.")


def _read_table(reader: Reader, sheets: list[CellSheet]) -> pd.DataFrame:
    """Read `sheets` into a table whose `value` column holds the readings or the doses."""
    require(_is_recognized(reader, sheets), "recognises() does not accept the example.")
    if isinstance(reader, LayoutReader):
        dosing = Dosing.from_rows(sheets[0].source, reader.read(sheets))
        return dosing.to_rows().drop(columns="row").rename(columns={"dose": "value"})
    assert isinstance(reader, ExportReader)
    plates = read_sheets(sheets, [reader])
    require(plates, "read() finds no readings in the example.")
    return tabulate_plates(plates)


def check_example(reader: Reader) -> None:
    """It recognises its example, and finds in it numbers for wells that a plate has."""
    values = _read_table(reader, _load_sheets(reader.example()))["value"].to_numpy()
    require(np.nan_to_num(values).any(), "Every value that it reads is 0 or missing.")


def check_other_formats_rejected(reader: Reader) -> None:
    """It claims neither a table of doses and responses nor a file of no use."""
    for text in _OTHER_FORMATS:
        is_recognized = _is_recognized(reader, _load_sheets(text))
        require(not is_recognized, f"It recognises a file that starts {text.splitlines()[0]!r}.")


def check_statelessness(reader: Reader) -> None:
    """A second reading gives what the first gave."""
    sheets = _load_sheets(reader.example())
    require(_read_table(reader, sheets).equals(_read_table(reader, sheets)), "The tables differ.")


def check_windows_text(reader: Reader) -> None:
    """Windows line ends, UTF-16 and empty lines at the end change nothing."""
    text = reader.example()
    expected = _read_table(reader, _load_sheets(text))
    actual = _read_table(reader, _load_sheets("\r\n".join([*text.splitlines(), "", ""]), "utf-16"))
    require(actual.equals(expected), "It reads the example differently in that form.")


INVARIANTS = {
    "reads_its_example": check_example,
    "leaves_other_files_alone": check_other_formats_rejected,
    "keeps_no_state": check_statelessness,
    "reads_windows_text": check_windows_text,
}
