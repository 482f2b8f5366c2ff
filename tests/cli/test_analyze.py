"""``synkit analyze``."""

import json
import os
import signal
import subprocess
import sys

import pandas as pd
import pytest

import synkit
from tests.support.screens import simulate_screen


def test_analyze_writes_the_library_result_and_prints_read_metadata(run, examples, tmp_path):
    file = examples / "umscc22b.csv"
    options = ["--seed", 3, "--level", 0.9, "--min-effect", 2, "--reference", "bliss"]
    result = run("analyze", file, "--out", tmp_path, "--no-report", *options)
    assert result.exit_code == 0
    assert all(word in result.stdout for word in ("survival", "tray", "decreasing", "90% interval"))
    expected = synkit.analyze(file, rng=3, level=0.9, min_effect=2, reference="bliss")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "points.csv"), expected.points)
    saved = json.loads((tmp_path / "result.json").read_text())
    assert saved["format_version"] == 3
    assert saved["settings"] == expected.options


@pytest.mark.parametrize("syntax", ["--readings {0} {1}", "--readings={0} --readings {1}"])
def test_readings_option_takes_several_files(run, tmp_path, syntax):
    wells = simulate_screen(2).rename(columns={"block_id": "plate"})
    wells["well"] = [f"{row}{column}" for row in "ABCDEFGH" for column in range(1, 9)] * 2
    wells.drop(columns="viability").to_csv(tmp_path / "layout.csv", index=False)
    files = [tmp_path / "plate1.csv", tmp_path / "plate2.csv"]
    for file, (_, plate) in zip(files, wells.groupby("plate"), strict=True):
        plate[["plate", "well", "viability"]].to_csv(file, index=False)
    arguments = [argument.format(*files) for argument in syntax.split()]
    result = run("analyze", tmp_path / "layout.csv", *arguments, "--out", tmp_path, "--no-report")
    assert result.exit_code == 0, result.output
    assert pd.read_csv(tmp_path / "summary.csv").wells.tolist() == [64, 64]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--level", 95], "level must be"),
        (["--resamples", 0], "resamples must be"),
        (["--scheduler", "no-such-protocol://127.0.0.1"], "dask"),
        (["--marginal", "hil"], "'hill'"),
        (["--doses", "SCH66336,nothing"], "nothing"),
    ],
)
def test_bad_options_exit_2_and_write_nothing(run, examples, tmp_path, options, message):
    result = run("analyze", examples / "umscc22b.csv", "--out", tmp_path / "out", *options)
    assert result.exit_code == 2
    assert message in result.stderr
    assert not (tmp_path / "out").exists()


def test_analyze_does_not_replace_its_input(run, tmp_path):
    simulate_screen(1).to_csv(tmp_path / "points.csv", index=False)
    result = run("analyze", tmp_path / "points.csv", "--out", tmp_path)
    assert result.exit_code == 2
    assert "is an input" in result.stderr


def test_analyze_rejects_a_file_without_monotherapy_wells(run, public_data, tmp_path):
    result = run("analyze", public_data / "plates" / "oneil_no_single_drugs.csv", "--out", tmp_path)
    assert result.exit_code == 2
    assert "no single-drug wells" in result.stderr
    assert not list(tmp_path.iterdir())


KILL_IN_THIRD_BATCH_SCRIPT = """
import itertools, os, signal
from synkit.api.analysis import screen
from synkit.cli.main import main

def analyze_or_die(*args, work=screen.analyze_and_measure, calls=itertools.count(1), **keywords):
    if next(calls) == 3:
        os.kill(os.getpid(), signal.SIGKILL)
    return work(*args, **keywords)

screen.analyze_and_measure = analyze_or_die
main()
"""


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
def test_killed_command_resumes(run, tmp_path):
    simulate_screen(96).to_csv(tmp_path / "screen.csv", index=False)
    command = ["analyze", str(tmp_path / "screen.csv"), "--no-report", "--jobs", "1", "--out"]
    resume_command = [sys.executable, "-m", "synkit", *command, str(tmp_path / "out")]
    killed = subprocess.run([sys.executable, "-c", KILL_IN_THIRD_BATCH_SCRIPT, *resume_command[3:]])
    assert killed.returncode == -signal.SIGKILL
    assert not list(tmp_path.glob("out/*.csv"))
    assert (
        "Resuming"
        in subprocess.run(resume_command, capture_output=True, text=True, check=True).stderr
    )
    run(*command, tmp_path / "uninterrupted")
    for name in ("summary.csv", "points.csv", "curves.csv", "result.json"):
        assert (tmp_path / "out" / name).read_bytes() == (
            tmp_path / "uninterrupted" / name
        ).read_bytes()
