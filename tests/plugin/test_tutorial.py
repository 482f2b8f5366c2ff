"""The plugin tutorial, run step by step in a temporary environment with no network."""

import os
import re
import shlex
import site
import subprocess
import sysconfig
import venv
from pathlib import Path

import pandas as pd
import pytest

from tests.manual import PLUGIN_TUTORIAL, parse_code_blocks, select_pages

PAGES = {name: page for name, page in select_pages().items() if page.name == PLUGIN_TUTORIAL}
PIP_OFFLINE_FLAGS = [
    "--no-index",
    "--no-deps",
    "--no-build-isolation",
    "--disable-pip-version-check",
]


def create_environment(directory):
    """Create an environment that inherits this one's packages, and return its interpreter."""
    venv.create(directory, symlinks=os.name != "nt")
    paths = sysconfig.get_paths("venv", vars={"base": directory, "platbase": directory})
    lines = [f"import site; site.addsitedir({path!r})\n" for path in site.getsitepackages()]
    Path(paths["purelib"], "outer.pth").write_text("".join(lines))
    return Path(paths["scripts"], "python")


@pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)
def test_tutorial_runs_from_empty_directory_to_comparison_report(page, tmp_path):
    python = create_environment(tmp_path / "venv")
    directory, outputs = tmp_path / "empty", []
    directory.mkdir()

    def run_python(*args):
        process = subprocess.run(
            [python, *args], cwd=directory, capture_output=True, encoding="utf-8"
        )
        assert process.returncode == 0, process.stdout + process.stderr
        outputs.append(process.stdout)

    for language, text in parse_code_blocks(page):
        if language == "console":
            for line in text.splitlines():
                arguments = shlex.split(line.removeprefix("$ "))
                run_python("-m", *arguments, *PIP_OFFLINE_FLAGS * (arguments[0] == "pip"))
        elif file := re.match(r"# (\S+)\n", text):
            (directory / file[1]).write_text(text)
        else:
            run_python("-c", text)

    assert "The criterion plugin 'e-optimal' conforms." in "".join(outputs)
    assert "MostVaried" in outputs[-1]
    table = pd.read_csv(directory / "comparison" / "comparison.csv", index_col="criterion")
    assert "e-optimal:ridge=0.5" in table.index
    assert table.loc["e-optimal", "e-optimal"] > table.loc["random", "e-optimal"]
    assert "e-optimal" in (directory / "comparison" / "report.html").read_text("utf-8")
