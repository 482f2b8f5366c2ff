"""Worker processes that need no ``__main__`` guard and never outlive their parent.

A new worker imports this module first, so it imports no numerical library.
"""

import gc
import os
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

ACCELERATE_THREADS_VARIABLE = "VECLIB_MAXIMUM_THREADS"
"""threadpoolctl cannot limit Apple's BLAS, which reads this variable only as it loads."""

_SINGLE_THREAD_ENVIRONMENT = dict.fromkeys(
    ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS", ACCELERATE_THREADS_VARIABLE), "1"
)


@contextmanager
def start_local_workers(worker_count: int) -> Iterator[Executor]:
    """Start a process pool, and on exit kill its workers, even busy ones."""
    from multiprocessing import Pipe

    import loky

    worker_end, parent_end = Pipe(duplex=False)
    with worker_end, parent_end:
        with _ignore_tracker_warnings():
            executor = loky.ProcessPoolExecutor(
                worker_count,
                initializer=_initialize_worker,
                initargs=(worker_end,),
                env=_SINGLE_THREAD_ENVIRONMENT,
            )
        try:
            with _ignore_interrupts():
                executor.submit(int)  # starts the processes
            yield executor
        finally:
            executor.shutdown(kill_workers=True)


@contextmanager
def _ignore_tracker_warnings() -> Iterator[None]:
    """Stop loky's resource tracker from warning that it frees the pool's locks after Ctrl-C."""
    option = "ignore:resource_tracker"
    sys.warnoptions.append(option)
    try:
        yield
    finally:
        sys.warnoptions.remove(option)


@contextmanager
def _ignore_interrupts() -> Iterator[None]:
    """Ignore SIGINT. New processes inherit that, so Ctrl-C interrupts only their parent."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous_handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous_handler)


def _initialize_worker(parent_pipe: Connection) -> None:
    """Make this worker exit when `parent_pipe` closes, as it does however the parent ends."""

    def exit_with_parent() -> None:
        with suppress(EOFError, OSError):
            parent_pipe.recv_bytes()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows does not inherit the parent's setting
    gc.set_threshold(200_000)  # collecting during the imports would add a third to their time
    threading.Thread(target=exit_with_parent, daemon=True).start()
