"""A save is atomic, and never replaces a plate layout."""

import codecs
import errno
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

import synkit
from synkit.io.storage.directory import MANIFEST_FILE_NAME, check_output_directory, write_directory
from tests.support.screens import simulate_screen

FIRST_RUN = {"a.txt": "one", "b.txt": "one", "stale.txt": "one"}
SECOND_RUN = {"a.txt": "two", "b.txt": "two", "c.txt": "two"}
STUDY = "".join(
    f'[[drug]]\nname = "{name}"\nunit = "nM"\ndoses = [0, 10, 100]\nstock = "1 mM"\n'
    for name in "ABC"
)


def read_files(directory):
    return {path.name: path.read_bytes().decode("latin-1") for path in directory.glob("[!.]*")}


@pytest.mark.parametrize("failing_index", range(7))
@pytest.mark.parametrize("error_class", [PermissionError, KeyboardInterrupt])
def test_failure_of_any_rename_restores_the_earlier_run(
    tmp_path, monkeypatch, failing_index, error_class
):
    """The seven renames are the manifest, three old files and three new ones.

    On Windows, the rename of an open file fails.
    """
    write_directory(tmp_path, FIRST_RUN)
    replace, calls = Path.replace, []

    def replace_or_fail(source, target):
        calls.append(source)
        if len(calls) == failing_index + 1:
            raise error_class(errno.EACCES, "In use", str(source))
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", replace_or_fail)
    with pytest.raises(synkit.InputError if error_class is PermissionError else error_class):
        write_directory(tmp_path, SECOND_RUN, stale_names=FIRST_RUN)
    assert read_files(tmp_path) == FIRST_RUN
    write_directory(tmp_path, SECOND_RUN, stale_names=FIRST_RUN)
    assert read_files(tmp_path) == SECOND_RUN


def test_killed_save_mixes_no_runs_and_does_not_block_the_next(tmp_path):
    write_directory(tmp_path, FIRST_RUN)
    script = f"""
import os, pathlib
from synkit.io.storage.directory import write_directory
replace = pathlib.Path.replace
pathlib.Path.replace = lambda a, b: os._exit(9) if a.match("new/b.txt") else replace(a, b)
write_directory(pathlib.Path(), {SECOND_RUN}, stale_names={FIRST_RUN})
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 9
    assert set(read_files(tmp_path).values()) == {"two"}
    write_directory(tmp_path, FIRST_RUN, stale_names=SECOND_RUN)
    assert read_files(tmp_path) == FIRST_RUN


def test_concurrent_save_waits_for_the_lock(tmp_path, monkeypatch):
    import filelock

    first_is_writing, second_is_waiting = threading.Event(), threading.Event()
    acquire = filelock.FileLock.acquire

    def signal_and_acquire(lock, *args, **keywords):
        if first_is_writing.is_set():
            second_is_waiting.set()
        return acquire(lock, *args, **keywords)

    def write_after_second_starts(path):
        first_is_writing.set()
        second_is_waiting.wait()
        path.write_text("one")

    monkeypatch.setattr(filelock.FileLock, "acquire", signal_and_acquire)
    with ThreadPoolExecutor(1) as executor:
        first_save = executor.submit(
            write_directory, tmp_path, FIRST_RUN | {"b.txt": write_after_second_starts}
        )
        first_is_writing.wait()
        try:
            write_directory(tmp_path, SECOND_RUN, stale_names=FIRST_RUN)
        finally:
            second_is_waiting.set()
        first_save.result()
    assert read_files(tmp_path) == SECOND_RUN


def test_check_output_directory_rejects_a_file_open_in_another_program(tmp_path, monkeypatch):
    write_directory(tmp_path, FIRST_RUN)
    original_open = Path.open

    def open_as_on_windows(path, mode="r", *args, **keywords):
        if path.name == "b.txt" and mode != "rb":
            raise PermissionError(errno.EACCES, "Permission denied", str(path))
        return original_open(path, mode, *args, **keywords)

    monkeypatch.setattr(Path, "open", open_as_on_windows)
    with pytest.raises(synkit.InputError, match=r"b\.txt.*Excel, close it"):
        check_output_directory(tmp_path, SECOND_RUN)


@pytest.mark.parametrize("name", ["file/below", "new/" + "x" * 300])
def test_check_output_directory_rejects_an_uncreatable_directory(tmp_path, name):
    (tmp_path / "file").touch()
    with pytest.raises(synkit.InputError, match="Cannot save"):
        check_output_directory(tmp_path / name, FIRST_RUN)
    assert [path.name for path in tmp_path.iterdir()] == ["file"]


@pytest.mark.parametrize("manifest", ["", "[1]", '{"a.txt": 5}', '{"a.txt": null}'])
def test_corrupt_manifest_allows_no_replacement(tmp_path, manifest):
    write_directory(tmp_path, FIRST_RUN)
    (tmp_path / MANIFEST_FILE_NAME).write_text(manifest)
    with pytest.raises(synkit.InputError, match="not written by synkit"):
        write_directory(tmp_path, SECOND_RUN)


@pytest.fixture
def run_design(run, tmp_path):
    (tmp_path / "study.toml").write_text(STUDY)
    common_options = ["--runs", 8, "--starts", 1, "--no-report", "--out", tmp_path / "out"]
    return lambda *options: run("design", tmp_path / "study.toml", *common_options, *options)


@pytest.mark.parametrize(
    "options", [[], ["--plate-size", 96, "--seed", 5], ["--plate-size", 384]], ids=str
)
def test_second_design_does_not_replace_a_layout(run_design, tmp_path, options):
    run_design("--plate-size", 96)
    expected_files = read_files(tmp_path / "out")
    result = run_design(*options)
    assert result.exit_code == 2
    assert "plates.csv is the key" in result.stderr
    assert run_design("--plate-size", 96).exit_code == 0
    assert read_files(tmp_path / "out") == expected_files
    (tmp_path / "out" / "plates.csv").unlink()
    assert run_design(*options).exit_code == 0


def test_dispenser_file_is_kept_even_if_the_plate_sheet_is_unchanged(tmp_path):
    write_directory(tmp_path, {"plates.csv": "wells", "any.name": "10 nL"})
    with pytest.raises(synkit.InputError, match="is the key"):
        write_directory(tmp_path, {"plates.csv": "wells", "any.name": "20 nL"})
    for text in ("one", "two"):  # an analysis beside the layout may be repeated
        write_directory(tmp_path, {"summary.csv": text})


@pytest.mark.parametrize(
    ("table", "has_bom"),
    [
        (pd.DataFrame({"unit": ["nM", None, "µM"]}), True),
        (pd.DataFrame({"unit": pd.Categorical(["µM"])}), True),
        (pd.DataFrame({"TGF-β": [1.0]}), True),
        (pd.DataFrame({"unit": ["nM"], "dose": [1.0]}), False),
    ],
)
def test_csv_has_a_byte_order_mark_only_if_not_ascii(tmp_path, table, has_bom):
    write_directory(tmp_path, {"t.csv": table})
    assert (tmp_path / "t.csv").read_bytes().startswith(codecs.BOM_UTF8) == has_bom
    assert pd.read_csv(tmp_path / "t.csv").columns.tolist() == table.columns.tolist()


def test_csv_with_a_byte_order_mark_is_read_back(tmp_path):
    write_directory(tmp_path, {"wells.csv": simulate_screen(1).assign(drug1="TGF-β")})
    synkit.analyze(tmp_path / "wells.csv", resamples=50).save(tmp_path / "out", report=False)
    assert synkit.load(tmp_path / "out").summary.drug1.tolist() == ["TGF-β"]
