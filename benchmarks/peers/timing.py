"""The timers of both synkit and its peers."""

import time
from collections.abc import Callable


def measure_time(
    function: Callable[[], object],
    repeat_count: int = 5,
    warm_up: bool = True,
    clock: Callable[[], float] = time.perf_counter,
) -> float:
    """Return the minimum seconds over `repeat_count` calls: by default, in wall time."""
    if warm_up:
        function()
    durations = []
    for _ in range(repeat_count):
        start = clock()
        function()
        durations.append(clock() - start)
    return min(durations)


def measure_cpu_time(
    function: Callable[[], object], repeat_count: int = 5, warm_up: bool = True
) -> float:
    """Return the minimum CPU seconds of this process, which other load barely changes."""
    return measure_time(function, repeat_count, warm_up, time.process_time)
