"""Result rows, and the subprocesses in which commands and peers are measured."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.peers.protocol import read_message, write_message
from tests.support.paths import ROOT

EXAMPLES = ROOT / "synkit" / "examples"
PEER_DIRECTORY = Path(__file__).with_name("peers")

# A child's peak memory starts from its parent's, so a small intermediate process launches it.
RESOURCE_MONITOR_SCRIPT = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run([sys.executable, *sys.argv[1:]], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


class Row(NamedTuple):
    """One line of a benchmark's table. `is_met` is None if there is no target."""

    label: str
    measured: str
    target: str = ""
    is_met: bool | None = None


def run_python(*args: object, env: dict[str, str] | None = None) -> tuple[float, float]:
    """Run ``python *args``. Return its wall seconds, and its largest process's peak megabytes."""
    command = [sys.executable, "-c", RESOURCE_MONITOR_SCRIPT, *map(str, args)]
    output = subprocess.check_output(command, cwd=ROOT, env=os.environ | (env or {}))
    seconds, megabytes = map(float, output.split())
    return seconds, megabytes


def run_peer(peer: str, task: str, /, **arguments: object) -> Any:
    """Return ``task(**arguments)``, as run by ``peers/run_<peer>.py`` in its own environment.

    The arguments and the result may hold JSON values and NumPy arrays. Tuples arrive as lists.
    """
    with tempfile.TemporaryDirectory() as directory:
        message_path = Path(directory, "message.json")
        write_message(message_path, arguments)
        script = PEER_DIRECTORY / f"run_{peer}.py"
        command = ["uv", "run", "--quiet", "--script", script, task, message_path]
        # A peer's progress messages must stay out of the table on stdout.
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        return read_message(message_path)


def run_nlme(task: str, *paths: Path) -> str:
    """Run a task of ``peers/run_nlme.R``, and return what it prints."""
    command = ["Rscript", PEER_DIRECTORY / "run_nlme.R", task, *paths]
    return subprocess.check_output(command, text=True)


def format_duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 1 else f"{seconds:.3g} s"


def make_speedup_row(
    label: str, seconds: float, peer_name: str, peer_seconds: float, min_speedup: float
) -> Row:
    speedup = peer_seconds / seconds
    times = f"{format_duration(seconds)}; {peer_name} {format_duration(peer_seconds)}"
    measured = f"{times}: {speedup:,.{int(speedup < 100)}f}×"
    return Row(label, measured, f"{min_speedup:,g}×", speedup >= min_speedup)


def print_rows(rows: Iterable[Row]) -> bool:
    """Print rows as a Markdown table as they arrive. Return True if no target was missed."""
    print("| Job | Measured | Target | Met |\n|---|---|---|---|")
    has_missed_target = False
    for row in rows:
        status = "" if row.is_met is None else "yes" if row.is_met else "**no**"
        print(f"| {row.label} | {row.measured} | {row.target} | {status} |", flush=True)
        has_missed_target |= status == "**no**"
    return not has_missed_target
