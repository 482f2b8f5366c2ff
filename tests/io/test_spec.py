"""``synkit inspect`` and the import specification."""

import warnings
from pathlib import Path

import attrs
import numpy as np
import pandas as pd
import pytest

import synkit
from synkit import InputError
from synkit.api.inspection import inspect_data

DATA = Path(__file__).parents[1] / "data"
FILES = DATA / "faulty_imports"


def describe_blocks(experiment):
    return [
        attrs.asdict(
            block, value_serializer=lambda _, __, v: v.tolist() if isinstance(v, np.ndarray) else v
        )
        for block in experiment.blocks
    ]


@pytest.mark.parametrize(
    "path",
    sorted([*FILES.glob("*.csv"), *FILES.glob("*.xlsx"), *(DATA / "faulty_files").iterdir()]),
    ids=lambda path: path.name,
)
def test_saved_spec_reproduces_the_blocks_or_questions(path, tmp_path):
    with warnings.catch_warnings(action="ignore", category=synkit.SynkitWarning):
        inspection = inspect_data(path)
        (spec_path := tmp_path / "import.toml").write_text(inspection.import_spec.to_toml())
        if inspection.questions:
            with pytest.raises(InputError):
                synkit.read(path, import_spec=spec_path)
        else:
            expected = describe_blocks(synkit.read(path))
            assert describe_blocks(synkit.read(path, import_spec=spec_path)) == expected


def test_spec_carries_answers_to_the_next_file_and_options_override_it():
    table = pd.read_csv(FILES / "donor_code.csv").drop(columns="block_id")
    table = table.rename(columns={"viability": "out", "donor_code": "origin"}).eval(
        "other = out**2"
    )
    spec = synkit.read(table, response="out", sample="origin").import_spec
    next_table = table.replace({"K7": "Q1"})
    assert [b.sample for b in synkit.read(next_table, import_spec=spec).blocks] == ["M2", "Q1"]
    blocks = synkit.read(next_table, import_spec=spec, experiment="origin").blocks
    assert [(b.sample, b.experiment) for b in blocks] == [("", "M2"), ("", "Q1")]


def test_spec_does_not_pool_a_label_that_was_constant_in_the_first_file():
    table = pd.read_csv(FILES / "results.csv")
    spec = synkit.read(table.assign(host="rat")).import_spec
    next_table = pd.concat([table.assign(host="rat"), table.assign(host="mouse")])
    assert len(synkit.read(next_table, import_spec=spec).blocks) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[colums]", "'colums' is unknown. Did you mean 'columns'"),
        ("[columns]\ndoses = [1]", "doses must be a list of strings"),
        ("[columns]\nresponse = 'OD'", "no column 'OD'"),
        ("[values]\nscale = 'precent'", "cannot be 'precent'"),
        ("format_version = 9", "has format_version 9"),
        ("columns = ", "not valid TOML"),
    ],
)
def test_invalid_spec_is_rejected(tmp_path, text, message):
    (tmp_path / "import.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        synkit.read(FILES / "results.csv", import_spec=tmp_path / "import.toml")


def test_inspect_command_shows_questions_and_saves_the_answer(run, tmp_path):
    path = FILES / "thousands_points.csv"
    asked = run("inspect", path)
    assert "1 open question" in asked.stdout
    assert "--decimal ," in asked.stdout
    assert "1 block" in run("inspect", path, "--decimal", ",", "--out", tmp_path / "a").stdout
    expected = pd.read_csv(path, sep=";", thousands=".")["RLU"]
    wells = pd.read_csv(tmp_path / "a" / "wells.csv").sort_values("row")
    np.testing.assert_array_equal(wells["response"], expected)
    spec_path = tmp_path / "a" / "import.toml"
    run("analyze", path, "--import-spec", spec_path, "--out", tmp_path / "b", "--no-report")
    assert (tmp_path / "b" / "import.toml").read_text() == spec_path.read_text()
