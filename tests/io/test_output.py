"""What a save may replace, and how it writes text."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synkit.io.storage.csv_file import escape_formula, unescape_formula
from synkit.io.storage.directory import write_directory
from synkit.runtime.errors import InputError


def test_write_directory_replaces_unmodified_files_and_removes_stale_ones(tmp_path):
    write_directory(tmp_path, {"a.txt": "one", "report.html": "old"})
    write_directory(tmp_path, {"a.txt": "two"}, stale_names=["report.html"])
    assert (tmp_path / "a.txt").read_text() == "two"
    assert not (tmp_path / "report.html").exists()


@pytest.mark.parametrize("was_written_by_synkit", [False, True])
def test_write_directory_keeps_a_user_file_or_edit(tmp_path, was_written_by_synkit):
    if was_written_by_synkit:
        write_directory(tmp_path, {"plates.csv": "empty"})
    (tmp_path / "plates.csv").write_text("filled in")
    with pytest.raises(InputError, match=r"plates\.csv"):
        write_directory(tmp_path, {"b.txt": "", "plates.csv": "empty"})
    assert not (tmp_path / "b.txt").exists()
    write_directory(tmp_path, {"b.txt": ""}, stale_names=["plates.csv"])
    assert (tmp_path / "plates.csv").read_text() == "filled in"


def test_write_directory_keeps_an_input_even_if_synkit_wrote_it(tmp_path):
    write_directory(tmp_path, {"design.csv": "first"})
    with pytest.raises(InputError, match="is an input"):
        write_directory(tmp_path, {"design.csv": "second"}, inputs=[tmp_path / "design.csv"])


def test_interrupted_save_changes_nothing(tmp_path):
    def write_then_interrupt(path):
        path.write_text("partial")
        raise KeyboardInterrupt

    write_directory(tmp_path, {"a.txt": "one"})
    expected_paths = set(tmp_path.iterdir())
    with pytest.raises(KeyboardInterrupt):
        write_directory(tmp_path, {"a.txt": "two", "b.txt": write_then_interrupt})
    assert set(tmp_path.iterdir()) == expected_paths
    assert (tmp_path / "a.txt").read_text() == "one"


def test_csv_escapes_formulas_but_not_negative_numbers(tmp_path):
    table = pd.DataFrame({"=A1": ["=1+1", "-3", "5-FU", "@x"], "dose": [-1.5, 0, 1, 2]})
    write_directory(tmp_path, {"t.csv": table})
    lines = (tmp_path / "t.csv").read_text().splitlines()
    assert lines == ["'=A1,dose", "'=1+1,-1.5", "-3,0.0", "5-FU,1.0", "'@x,2.0"]


@given(st.text("'=+-@a1.", max_size=5))
def test_escape_formula_round_trips(text):
    assert unescape_formula(escape_formula(text)) == text
