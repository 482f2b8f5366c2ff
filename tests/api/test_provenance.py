"""A results directory records enough to repeat its run."""

import hashlib
import json
from importlib import metadata

import numpy as np
import pandas as pd
import pytest

import synkit

STUDY = "".join(f'[[drug]]\nname = "{name}"\ndoses = [0, 1, 2, 4]\n' for name in "AB")


def read_provenance(directory):
    return json.loads((directory / "provenance.json").read_bytes())


def test_recorded_options_and_seed_repeat_an_analysis(examples, tmp_path):
    path = examples / "umscc22b.csv"
    result = synkit.analyze(str(path), rng=np.random.default_rng(), resamples=50, plate="none")
    result.save(tmp_path, report=False)
    saved = read_provenance(tmp_path)

    assert saved["command"] == "analyze"
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    assert saved["inputs"] == [{"name": path.name, "sha256": digest}]
    assert saved["versions"]["numpy"] == np.__version__
    assert saved["versions"]["synkit-combo"] == metadata.version("synkit-combo")
    assert examples.name not in json.dumps(saved)
    repeated = synkit.analyze(**saved["options"] | {"data": path}, rng=saved["seed"])
    pd.testing.assert_frame_equal(repeated.summary, result.summary)
    assert synkit.load(tmp_path).provenance == saved


def test_design_records_its_study_whatever_the_number_of_cores(run, tmp_path):
    (study := tmp_path / "study.toml").write_text(STUDY)
    for jobs in ("1", "2"):
        run("design", study, "--runs", 5, "--jobs", jobs, "--no-report", "--out", tmp_path / jobs)
    saved = read_provenance(tmp_path / "1")
    assert saved == read_provenance(tmp_path / "2")
    assert saved["options"]["runs"] == 5
    doses = {drug["name"]: drug["doses"] for drug in saved["study"]["drugs"]}
    assert "slope" not in saved["study"]["drugs"][0]  # a slope of 1 would count as stated
    assert doses == {"A": [0, 1, 2, 4], "B": [0, 1, 2, 4]}


@pytest.mark.parametrize("change", [0, 0.01])
def test_digest_of_a_table_follows_its_values(examples, change):
    table = pd.read_csv(examples / "umscc22b.csv")
    tables = table, table.assign(survival=table["survival"] + change)
    first, second = (synkit.analyze(data, resamples=20).provenance for data in tables)
    assert (first == second) == (change == 0)
