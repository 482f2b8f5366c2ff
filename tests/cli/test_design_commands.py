"""``synkit design``, ``compare`` and ``size``."""

import pandas as pd
import pytest

STUDY = "".join(
    f'[[drug]]\nname = "{name}"\ndoses = [0, 1, 10]\n' for name in ("=A", "5-FU/β", "C")
)


@pytest.fixture
def study(tmp_path):
    (tmp_path / "study.toml").write_text(STUDY, encoding="utf-8")
    return tmp_path / "study.toml"


def test_design_is_read_back_by_augment_and_compare(run, study, tmp_path):
    first, second, third = (tmp_path / name for name in "123")
    options = ["--no-report", "--starts", 1, "--out"]
    result = run("design", study, "--runs", 8, "--plate-size", 96, *options, first)
    assert "(default)" in result.stdout
    assert (first / "plates.csv").exists()
    run("design", study, "--runs", 19, "--augment", first / "design.csv", *options, second)
    combined_design = pd.concat(
        pd.read_csv(directory / "design.csv") for directory in (first, second)
    )
    assert len(combined_design.drop(columns="run").drop_duplicates()) == 27

    run("compare", study, "--runs", 8, "--design", first / "plates.csv", *options, third)
    table = pd.read_csv(third / "comparison.csv", index_col="criterion")
    assert {"max-entropy", "d-optimal", "bayesian-d", "gp-only"} <= {*table.index} & {*table}
    assert table.loc["plates.csv", "armse"] == pytest.approx(
        pd.read_csv(first / "precision.csv")["armse"][0]
    )


def test_size_writes_a_design_of_the_printed_size(run, study, tmp_path):
    result = run("size", study, "--precision", "0.1,0.05", "--no-report", "--out", tmp_path / "o")
    assert f"ARMSE ≤ 0.1: {len(pd.read_csv(tmp_path / 'o' / 'design.csv'))} runs" in result.stdout


def test_bad_input_exits_2_and_writes_nothing(run, study, tmp_path):
    result = run("design", study, "--runs", 3001, "--out", tmp_path / "o")
    assert (result.exit_code, (tmp_path / "o").exists()) == (2, False)
    assert "at most 3,000 runs" in result.stderr
