"""Typed options, from text and from the study file."""

from pathlib import Path
from typing import Literal

import attrs
import numpy as np
import pytest

import synkit
from synkit.builtin.kernels import PowerExponential
from synkit.builtin.weights import Normal
from synkit.plugin.options import configure_plugin, split_specs


@attrs.frozen
class Typed(Normal):
    name = "typed"

    count: int = 1
    step_size: float = attrs.field(default=0.5, validator=attrs.validators.gt(0))
    exact: bool = True
    mode: Literal["fast", "slow"] = "fast"
    limit: float | Literal["auto"] | None = 1.0
    label: str = ""
    file: Path | None = None
    sizes: tuple[int, ...] = (1,)


@pytest.mark.parametrize(
    ("text", "key", "value"),
    [
        ("count=3", "count", 3),
        (" step-size = 1e-2 ", "step_size", 0.01),
        ("exact=false", "exact", False),
        ("mode=SLOW", "mode", "slow"),
        ("limit=none", "limit", None),
        ("limit=auto", "limit", "auto"),
        ("limit=2", "limit", 2.0),
        ("label=7", "label", "7"),
        ("file=a.csv", "file", Path("a.csv")),
    ],
)
def test_option_round_trips_through_text(text, key, value):
    plugin = configure_plugin(Typed, text)
    assert plugin == Typed(**{key: value})
    assert type(getattr(plugin, key)) is type(value)
    assert configure_plugin(Typed, str(plugin).partition(":")[2]) == plugin


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("count=2.7", "'2.7' is not an integer"),
        ("step_size=nan", "'nan' is not a number"),
        ("step_size=-1", "must be > 0"),
        ("exact=maybe", "not one of true, false"),
        ("mode=quick", "not one of fast, slow"),
        ("cuont=1", "Did you mean 'count'"),
        ("count", "NAME=VALUE"),
        ("count=1,count=2", "given twice"),
        ("sizes=3", "as a Python object"),
    ],
)
def test_invalid_option_error_names_plugin_and_cause(text, cause):
    with pytest.raises(synkit.PluginError, match=f"weights 'typed'.*{cause}"):
        configure_plugin(Typed, text)


def test_option_of_undecorated_class_suggests_decorator():
    class Undecorated(Normal):
        sd: float = 1.0

    with pytest.raises(synkit.PluginError, match=r"@attrs\.frozen"):
        configure_plugin(Undecorated, "sd=2")


def test_plugin_str_handles_array_option():
    assert str(Typed(sizes=np.array([1, 2]))) == "typed:sizes=[1 2]"


def test_split_specs_keeps_options_with_their_plugin():
    assert split_specs("a:x=1,y=2, b,c:z=3,") == ["a:x=1,y=2", "b", "c:z=3"]


def test_study_file_sets_plugin_options(study_file):
    study = study_file('[model]\nkernel = "power-exponential:p=1.5"')
    result = synkit.build_design(study, runs=6, starts=1)
    assert result.model.model.kernel == PowerExponential(p=1.5)


def test_invalid_option_in_study_file_error_names_file_and_key(study_file, run, tmp_path):
    study = study_file('[model]\nkernel = "power-exponential:p=3"')
    result = run("design", study, "--runs", 6, "--out", tmp_path / "out")
    assert result.exit_code == 2
    assert all(text in result.stderr for text in ("study.toml", "[model] kernel", "must be <= 2"))


def test_cli_options_survive_save_and_load(case_study, run, tmp_path):
    spec = "power-exponential:length=0.5,p=1.5"
    result = run("analyze", case_study, "--kernel", spec, "--no-report", "--out", tmp_path)
    assert result.exit_code == 0
    assert synkit.load(tmp_path).settings.kernel == PowerExponential(p=1.5, length=0.5)
