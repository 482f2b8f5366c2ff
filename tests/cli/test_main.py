"""Start-up, the demo and error handling of the command line."""

import os
import subprocess
import sys

import pytest

import synkit
from synkit.runtime.seeds import resolve_seed, spawn_rng


def run_python(*args, **env):
    command = [sys.executable, *map(str, args)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | env, check=True)


def test_help_imports_no_numerical_library():
    imports = run_python("-X", "importtime", "-m", "synkit", "--help").stderr
    imported_modules = {line.split("|")[-1].strip() for line in imports.splitlines()}
    assert "click" in imported_modules
    assert not imported_modules & {"numpy", "pandas", "numba", "scipy", "matplotlib"}


def test_compilation_is_logged_only_on_the_first_run(tmp_path):
    script = (
        "import logging, numpy; logging.basicConfig(level='INFO');"
        "from synkit.compiled.distances import compute_distances;"
        "compute_distances(numpy.eye(2), numpy.eye(2))"
    )
    first, second = (
        run_python("-c", script, NUMBA_CACHE_DIR=str(tmp_path)).stderr for _ in range(2)
    )
    assert "Compiling" in first
    assert "Compiling" not in second


def test_demo_writes_an_analysis_and_a_design_and_prints_their_paths(run, tmp_path):
    result = run("demo", "--out", tmp_path)
    assert result.exit_code == 0
    for directory, table in (("analysis", "summary.csv"), ("design", "plates.csv")):
        assert str(tmp_path / directory) in result.stdout
        assert (tmp_path / directory / table).is_file()
        assert (tmp_path / directory / "report.html").is_file()


def test_uncreatable_output_directory_exits_2(run, examples, tmp_path):
    (tmp_path / "file").touch()
    result = run("analyze", examples / "umscc22b.csv", "--out", tmp_path / "file" / "below")
    assert result.exit_code == 2
    assert "below" in result.stderr


def test_every_public_name_can_be_imported():
    assert all(getattr(synkit, name) for name in synkit.__all__)


def test_spawn_rng_depends_only_on_seed_and_keys():
    assert spawn_rng(1, "a").random() == spawn_rng(1, "a").random() != spawn_rng(1, "b").random()


def test_resolve_seed_rejects_a_negative_seed():
    with pytest.raises(synkit.InputError, match="seed"):
        resolve_seed(-1)
