"""Worker counts, BLAS thread limits, thread pools and progress callbacks."""

import functools
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any

from synkit.runtime.errors import InputError

type Progress = Callable[[str, int, int], None]
"""A callback that takes a label, the number of completed steps and the total number."""

WAIT_TIMEOUT_SECONDS = 0.2
"""The longest single wait for another thread: on Windows, Ctrl-C does not interrupt one."""


def resolve_worker_count(jobs: int | None) -> int:
    """Return `jobs`, or for None the number of CPUs that this process may use."""
    if jobs is None:
        return os.process_cpu_count() or 1
    if jobs < 1:
        raise InputError(f"`jobs` must be at least 1, got {jobs}.")
    return jobs


@functools.cache
def _get_threadpool_controller() -> Any:
    import scipy.linalg  # noqa: F401  (threadpoolctl finds SciPy's BLAS only once it is loaded)
    import threadpoolctl

    return threadpoolctl.ThreadpoolController()


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Run BLAS on one thread: small solves are faster, and sums do not depend on the CPU count."""
    with _get_threadpool_controller().limit(limits=1, user_api="blas"):
        yield


def map_threads[T, R](
    function: Callable[[T], R],
    items: Sequence[T],
    *,
    jobs: int | None = None,
    progress: Progress | None = None,
    label: str = "",
) -> list[R]:
    """Apply `function`, which should release the GIL, to every item. Results keep their order."""
    results: list[R] = []
    thread_count = min(resolve_worker_count(jobs), len(items))
    executor = ThreadPoolExecutor(max(thread_count, 1))
    try:
        with limit_blas_threads():
            if progress:
                progress(label, 0, len(items))
            if thread_count > 1:
                futures = [executor.submit(function, item) for item in items]
                lazy_results = map(_wait_for_result, futures)
            else:
                lazy_results = map(function, items)
            for result in lazy_results:
                results.append(result)
                if progress:
                    progress(label, len(results), len(items))
    finally:
        executor.shutdown(wait=False, cancel_futures=True)
    return results


def _wait_for_result[R](future: Future[R]) -> R:
    while not future.done():
        wait([future], timeout=WAIT_TIMEOUT_SECONDS)
    return future.result()
