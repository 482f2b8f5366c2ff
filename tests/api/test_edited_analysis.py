"""Loading an edited analysis gives a warning, or an error that names the file and the cause."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import synkit

DATA = Path(__file__).parents[1] / "data"


@pytest.fixture
def format_1_directory(tmp_path):
    return shutil.copytree(DATA / "saved_analysis", tmp_path / "saved")


@pytest.fixture
def format_2_directory(tmp_path):
    return shutil.copytree(DATA / "saved_format_2", tmp_path / "saved")


def edit_document(directory, edit):
    document = json.loads((directory / "result.json").read_bytes())
    edit(document)
    (directory / "result.json").write_text(json.dumps(document))


def set_column(path, column, value):
    pd.read_csv(path).assign(**{column: value}).to_csv(path)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda document: document["settings"].pop("level"), "lacks the key 'level'"),
        (lambda document: document["settings"].update(method="braid"), "no method 'braid'"),
        (lambda document: document.update(statement=None), "not a mapping"),
        (lambda document: document.update(method="anchored"), r"\$\.method"),
        (lambda document: document["tables"].pop("summary"), "lacks the table 'summary'"),
        (lambda document: document["blocks"][0].update(name="another"), "no wells for block"),
    ],
)
def test_load_rejects_invalid_format_1_json(format_1_directory, edit, cause):
    edit_document(format_1_directory, edit)
    with pytest.raises(synkit.InputError, match=rf"result\.json.*{cause}.*Restore it"):
        synkit.load(format_1_directory)


@pytest.mark.parametrize(
    ("keys", "value", "cause"),
    [
        (["settings", "level"], "high", r"expected float, got 'high' @ \$\.settings\.level"),
        (["settings", "resamples"], 2.7, "expected int, got 2.7"),
        (["statement", "direction"], "up", r"\$\.statement\.direction"),
        (["method", "defines", "band"], "no", "expected bool"),
        (["blocks", 1, "sample"], None, r"expected str, got None @ \$\.blocks\[1\]\.sample"),
        (["blocks", 0, "drugs"], "AB", "expected list"),
        (["blocks", 0, "units"], ["nM"], "one unit per drug"),
        (["blocks", 0, "response"], [1], "per response"),
        (["blocks", 0, "plates"], [1], "per response"),
        (["blocks", 0, "unknown"], 1, "extra fields"),
        (["blocks", 0, "scale", "full_effect"], 100, "finite and differ"),
        (["tables", "other"], {"rows": 0, "columns": {}}, "unknown table 'other'"),
        (["tables", "curves", "columns"], {}, "lacks the text column 'block'"),
        (["tables", "points", "columns", "fitted"], "text", "lacks the numeric column 'fitted'"),
        (["tables", "points", "columns", "fitted"], "date", r"\$\.tables"),
        (
            ["method", "defines", "index"],
            {"name": "fici", "label": "FICI", "neutral": 1, "synergy": "below"},
            "lacks the numeric column 'fici'",
        ),
    ],
)
def test_load_rejects_invalid_format_2_json(format_2_directory, keys, value, cause):
    def set_value(entry):
        for key in keys[:-1]:
            entry = entry[key]
        entry[keys[-1]] = value

    edit_document(format_2_directory, set_value)
    with pytest.raises(synkit.InputError, match=rf"result\.json.*{cause}.*Restore it"):
        synkit.load(format_2_directory)


@pytest.mark.parametrize(
    ("name", "column", "value", "cause"),
    [
        ("summary.csv", "block", "renamed", "name different blocks"),
        ("summary.csv", "status", "skipped", "no block has the status 'ok'"),
        ("summary.csv", "status", "good", "'status' must be one of.*got 'good'"),
        ("summary.csv", "extent", "wide", "'extent' must be one of"),
        ("summary.csv", "synergy", "high", "high"),
        ("summary.csv", "wells", 1.5, "'wells' must hold integers"),
        ("summary.csv", "synergy", "inf", "'synergy' must hold finite numbers"),
        ("points.csv", "dose2", -1, "'dose2' must be a number >= 0"),
        ("pooled_points.csv", "dose1", None, "'dose1' must be a number >= 0"),
        ("points.csv", "call", "yes", "'call' must be one of"),
        ("pooled.csv", "verdict", "strong", "'verdict' must be one of"),
        ("curves.csv", "block", "renamed", "block 'renamed' is not in summary.csv"),
        ("pooled_points.csv", "pool", "renamed", "pool 'renamed' is not in pooled.csv"),
        ("contrast_points.csv", "pool", "renamed", "is not in contrasts.csv"),
        ("pair_samples.csv", "pair", "renamed", "is not in pair_summary.csv"),
    ],
)
def test_load_rejects_an_invalid_column(format_2_directory, name, column, value, cause):
    set_column(format_2_directory / name, column, value)
    with pytest.raises(synkit.InputError, match=rf"{name}\) has changed.*{cause}.*Restore it"):
        synkit.load(format_2_directory)


def test_load_warns_of_an_edited_number_and_neither_renders_nor_fits(
    format_1_directory, monkeypatch
):
    set_column(format_1_directory / "summary.csv", "synergy", 50)
    for method_name in ("__str__", "report", "fit"):
        monkeypatch.setattr(synkit.AnalysisResult, method_name, None)
    with pytest.warns(synkit.SynkitWarning, match=r"summary\.csv changed after saving"):
        synkit.load(format_1_directory)
