"""Behaviour that Windows and macOS need, tested on any system."""

import os
import signal
import subprocess
import sys

import pytest

import synkit
from synkit.runtime.processes import start_local_workers
from tests.support.screens import simulate_screen

DRUGS = '[[drug]]\nname = "A"\ndoses = [0, 1]\n[[drug]]\nname = "B"\ndoses = [0, 1]\n'


def test_redirected_output_is_utf_8_under_a_windows_code_page(tmp_path):
    simulate_screen(1).assign(drug1="λ≤β").to_csv(tmp_path / "wells.csv", index=False)
    command = [sys.executable, "-m", "synkit", "analyze", "wells.csv", "--no-report", "--out", "o"]
    env = os.environ | {"PYTHONIOENCODING": "cp1252"}
    process = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, check=True)
    assert "λ≤β" in process.stdout.decode()


def test_memory_error_exits_1_with_a_message(run, examples, tmp_path, monkeypatch):
    monkeypatch.setattr("synkit.cli.console.save_and_print", lambda *_: bytearray(2**60))
    result = run("analyze", examples / "umscc22b.csv", "--out", tmp_path)
    assert result.exit_code == 1
    assert "ran out of memory" in result.stderr


def test_workers_limit_accelerate_to_one_thread():
    with start_local_workers(1) as pool:
        assert pool.submit(os.getenv, "VECLIB_MAXIMUM_THREADS").result() == "1"


def test_command_limits_accelerate_to_one_thread_before_numpy_loads():
    script = """
import os, sys
from synkit.cli import main
main.cli = lambda: print(os.environ["VECLIB_MAXIMUM_THREADS"], "numpy" in sys.modules)
os.environ.pop("VECLIB_MAXIMUM_THREADS", None)
main.main()
"""
    assert subprocess.check_output([sys.executable, "-c", script]).split() == [b"1", b"False"]


def test_busy_worker_exits_with_its_parent():
    """The worker shares the parent's output, which therefore closes only when both have ended."""
    script = """
import os, time
from synkit.runtime.processes import start_local_workers
with start_local_workers(1) as pool:
    pool.submit(lambda: print("working", flush=True) or time.sleep(300) or print("orphan")).result()
"""
    with subprocess.Popen([sys.executable, "-u", "-c", script], stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline().strip() == b"working"
        parent.kill()
        assert parent.stdout.readline() == b""


@pytest.mark.parametrize(
    "blocking_call",
    [
        "map_threads(sleep_forever, [1, 0], jobs=2)",
        "list(map_unordered(lambda _: sys.modules['__main__'].sleep_forever(1), [0], 1, jobs=1, "
        "executor=pool))",
    ],
)
def test_ctrl_c_ends_a_wait_that_signals_do_not_interrupt(blocking_call):
    """As on Windows, the interrupt arrives in another thread, and only sets a flag for main."""
    script = f"""
import _thread, os, signal, sys, time
from concurrent.futures import ThreadPoolExecutor
from synkit.runtime.parallel import map_threads
from synkit.runtime.batches import map_unordered

def sleep_forever(should_interrupt):
    time.sleep(0.3)
    if should_interrupt:
        _thread.interrupt_main()
    time.sleep(300)
    os._exit(1)

signal.signal(signal.SIGINT, signal.default_int_handler)
pool = ThreadPoolExecutor(1)
try:
    {blocking_call}
except KeyboardInterrupt:
    os._exit(signal.SIGINT)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == signal.SIGINT


@pytest.mark.parametrize("path", [r"C:\Users\me\pilot.csv", r"data\new.csv", r"..\results\a.csv"])
def test_windows_path_in_double_quotes_gets_a_hint(tmp_path, path):
    (tmp_path / "study.toml").write_text(f'{DRUGS}[pilot]\nfile = "{path}"\n')
    with pytest.raises(synkit.InputError, match="line 8") as caught:
        synkit.Study.from_toml(tmp_path / "study.toml")
    assert f"file = '{path}'" in str(caught.value)


@pytest.mark.parametrize("path", [r"'data\new.csv'", r'"data\\new.csv"', r'"data/\u006eew.csv"'])
def test_relative_windows_path_resolves_on_any_system(tmp_path, path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "new.csv").touch()
    (tmp_path / "study.toml").write_text(f'{DRUGS}[pilot]\n# file = "a\\b"\nfile = {path}\n')
    assert synkit.Study.from_toml(tmp_path / "study.toml").pilot.file == tmp_path / "data/new.csv"
