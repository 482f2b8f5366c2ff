import runpy

import numba

from synkit.compiled.jit import compile_function


def test_function_compiles_without_a_writable_cache_directory(tmp_path, monkeypatch):
    # No directory can be created below a regular file, even by root.
    regular_file = tmp_path / "__pycache__"
    regular_file.touch()
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    for variable in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(variable, str(regular_file))
    source_path = tmp_path / "module.py"
    source_path.write_text("def double(x):\n    return 2 * x\n")
    assert compile_function(runpy.run_path(str(source_path))["double"])(2) == 4
