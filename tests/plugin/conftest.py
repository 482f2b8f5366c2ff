import sys

import pytest

from synkit.plugin.registry import load_registry


@pytest.fixture
def add_to_path(monkeypatch, tmp_path):
    """Make a directory or wheel importable for one test, and clear the registry's cache."""

    def prepend_path(path):
        monkeypatch.syspath_prepend(str(path))
        load_registry.cache_clear()

    yield prepend_path
    load_registry.cache_clear()
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]


@pytest.fixture
def install(add_to_path, tmp_path):
    """Install a distribution of one module into a temporary directory."""

    def install_module(name, source):
        dist_info = tmp_path / "site" / f"{name}-1.0.dist-info"
        dist_info.mkdir(parents=True)
        (dist_info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        (dist_info / "entry_points.txt").write_text(f"[synkit]\n{name} = {name}\n")
        (dist_info.parent / f"{name}.py").write_text(source)
        add_to_path(dist_info.parent)

    return install_module


@pytest.fixture
def case_study(examples):
    return examples / "umscc22b.csv"


@pytest.fixture
def study_file(tmp_path):
    """Write a study of three drugs, followed by `extra_toml`."""

    def write_study(extra_toml=""):
        path = tmp_path / "study.toml"
        drugs = (f'[[drug]]\nname = "{name}"\ndoses = [0, 1, 2, 4]\n' for name in "ABC")
        path.write_text("".join(drugs) + extra_toml)
        return path

    return write_study
