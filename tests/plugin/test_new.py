"""`synkit plugins new` writes packages that build, conform and work by name."""

import runpy
import tomllib

import pytest
from hatchling.builders.wheel import WheelBuilder

import synkit


@pytest.mark.parametrize(
    ("kind", "name", "option"),
    [
        ("method", "shift", "error_inflation=1.2"),
        ("marginal", "5pl", "power=0.7"),
        ("kernel", "My_Kernel", "alpha=0.5"),
        ("weights", "class", "alpha=0.5"),
        ("reference", "combo", "overlap=0.2"),
        ("criterion", "a-optimal.2", "prior_weight=0.1"),
    ],
)
def test_generated_package_builds_conforms_and_runs(
    kind, name, option, run, add_to_path, tmp_path, case_study, study_file
):
    directory = tmp_path / "package"
    assert run("plugins", "new", kind, name, "--out", directory).exit_code == 0
    project = tomllib.loads((directory / "pyproject.toml").read_text())["project"]
    assert "synkit-combo" in project["dependencies"]
    assert "synkit" not in project["dependencies"]
    add_to_path(next(WheelBuilder(str(directory)).build(versions=["standard"])))

    generated_test = runpy.run_path(str(next(directory.glob("test_*.py"))))["test_conforms"]
    for check in generated_test.pytestmark[0].args[1]:
        generated_test(check)
    assert run("plugins", "check", f"{name}:{option}").exit_code == 0
    command = (
        ["design", study_file(), "--runs", 8] if kind == "criterion" else ["analyze", case_study]
    )
    result = run(
        *command, f"--{kind}", f"{name}:{option}", "--no-report", "--out", tmp_path / "out"
    )
    assert result.exit_code == 0, result.stderr


def test_generated_dispenser_writes_work_list(run, add_to_path, tmp_path):
    assert run("plugins", "new", "dispenser", "arm", "--out", tmp_path / "package").exit_code == 0
    add_to_path(next(WheelBuilder(str(tmp_path / "package")).build(versions=["standard"])))
    assert run("plugins", "check", "arm:min_volume_nl=20").exit_code == 0
    drug = '[[drug]]\nname = "{}"\nunit = "µM"\ndoses = [0, 0.1, 10]\nstock = "10 mM"\n'
    (tmp_path / "study.toml").write_text(drug.format("A") + drug.format("B"), "utf-8")
    plates = ["--plate-size", 96, "--dispenser", "arm", "--no-report", "--out", tmp_path / "out"]
    assert run("design", tmp_path / "study.toml", "--runs", 4, *plates).exit_code == 0
    assert "A,10.0,10.0\n" in (tmp_path / "out" / "work_list.csv").read_text()


def test_generated_reader_parses_its_format(run, add_to_path, tmp_path):
    assert run("plugins", "new", "reader", "acme", "--out", tmp_path / "package").exit_code == 0
    add_to_path(next(WheelBuilder(str(tmp_path / "package")).build(versions=["standard"])))
    assert run("plugins", "check", "acme").exit_code == 0
    (tmp_path / "export.csv").write_text("Exported by acme\nX9,B,3,71\nX9,B,4,72\n")
    table = synkit.read_plates(tmp_path / "export.csv")
    assert table.to_numpy().tolist() == [["X9", "B3", "counts", 71], ["X9", "B4", "counts", 72]]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("Gaussian", "already has a kernel"),
        ("a b", "Invalid plugin name"),
        ("../up", "Invalid plugin name"),
    ],
)
def test_new_plugin_rejects_invalid_or_duplicate_name(name, cause, run, tmp_path):
    result = run("plugins", "new", "kernel", name, "--out", tmp_path / "package")
    assert result.exit_code == 2
    assert cause in result.stderr
    assert not list(tmp_path.iterdir())


def test_new_plugin_does_not_overwrite_edited_module(run, tmp_path):
    run("plugins", "new", "kernel", "mine", "--out", tmp_path)
    module = tmp_path / "synkit_mine_kernel.py"
    module.write_text("# edited by the user")
    assert run("plugins", "new", "kernel", "mine", "--out", tmp_path).exit_code == 2
    assert module.read_text() == "# edited by the user"
