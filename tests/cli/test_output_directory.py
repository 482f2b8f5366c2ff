"""A command neither replaces nor mixes with another command's results."""

import pytest

import synkit
from synkit.io.storage.directory import KEY_FILE_COMMANDS, write_directory

STUDY = "".join(
    f'[[drug]]\nname = "{name}"\nunit = "uM"\ndoses = [0, 1, 2, 4]\nic50 = 2\n'
    for name in ("SCH66336", "4-HPR")
)


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


@pytest.fixture
def study(tmp_path):
    (tmp_path / "study.toml").write_text(STUDY)
    return tmp_path / "study.toml"


def test_predict_and_power_refuse_the_directory_of_an_analysis(run, study, examples, tmp_path):
    wells, out = examples / "umscc22b.csv", tmp_path / "out"
    assert run("analyze", wells, "--out", out, "--no-report").exit_code == 0
    saved_files = read_files(out)
    for arguments in (["predict", study, wells], ["power", study, "--effect", 10, "--sd", 5]):
        result = run(*arguments, "--out", out)
        assert result.exit_code == 2
        assert "holds results of 'synkit analyze'" in result.stderr
    assert read_files(out) == saved_files
    assert run("analyze", wells, "--out", out, "--no-report", "--seed", 3).exit_code == 0


def test_size_refuses_the_directory_of_a_design(run, study, tmp_path):
    out = tmp_path / "out"
    assert run("design", study, "--runs", 6, "--out", out, "--no-report").exit_code == 0
    result = run("size", study, "--precision", 0.2, "--out", out)
    assert result.exit_code == 2
    assert "holds results of 'synkit design'" in result.stderr


@pytest.mark.parametrize("key_file", KEY_FILE_COMMANDS)
def test_report_refuses_the_directory_of_other_results(key_file, tmp_path, pytestconfig):
    write_directory(tmp_path, {key_file: "", "report.html": "earlier"})
    with pytest.raises(synkit.InputError, match="holds results of"):
        synkit.write_report(pytestconfig.rootpath / "tests/data/saved_analysis", out=tmp_path)
    assert (tmp_path / "report.html").read_text() == "earlier"


def test_users_file_with_the_name_of_a_result_blocks_nothing(run, study, tmp_path):
    (tmp_path / "power.csv").write_text("mine")
    assert run("design", study, "--runs", 6, "--out", tmp_path, "--no-report").exit_code == 0
    assert (tmp_path / "power.csv").read_text() == "mine"
