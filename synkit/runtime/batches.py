"""Distribution of batches of work over processes, with results in order of completion."""

import itertools
import logging
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

from synkit.runtime.errors import PluginError
from synkit.runtime.parallel import WAIT_TIMEOUT_SECONDS, limit_blas_threads
from synkit.runtime.processes import start_local_workers

BATCHES_PER_WORKER = 5
"""The number of pending batches for which one worker process is started.

A batch of a screen takes about 0.25 s and a worker about 1.25 s to start, so two workers break
even with the calling process at ten batches.
"""

MAX_PENDING_BATCHES = 1000
"""The most batches that an executor holds: enough for a large cluster, and a bound on memory."""


def map_unordered[T, R](
    function: Callable[[T], R],
    batches: Iterable[T],
    batch_count: int,
    *,
    jobs: int,
    executor: Executor | None = None,
) -> Generator[tuple[int, R]]:
    """Apply `function` to each batch, and yield the batch's index with its result.

    Close the generator, as `contextlib.closing` does, to stop the workers when leaving early.

    :param function: A function of one batch alone. It may hold code from a script or notebook.
    :param batches: About 0.25 s of work each. They are consumed in order, in this process.
    :param batch_count: The length of `batches`.
    :param jobs: The maximum number of processes on this machine.
    :param executor: The caller's executor, which then runs every batch and is left open.
    """
    indexed_batches = enumerate(batches)
    worker_count = min(jobs, (batch_count - 1) // BATCHES_PER_WORKER)
    with limit_blas_threads():
        if executor is not None:
            payload = serialize_for_worker(function)
            yield from _map_on_executor(executor, payload, indexed_batches, {})
            return
        for index, batch in indexed_batches:
            # The first batch always runs here: it fills numba's disk cache for the workers.
            yield index, function(batch)
            if worker_count > 1:
                yield from _map_on_local_workers(function, indexed_batches, worker_count)


def serialize_for_worker(value: object) -> bytes:
    """Pickle `value` for another process, with the code of plugins from a script or notebook."""
    import cloudpickle

    try:
        return bytes(cloudpickle.dumps(value))
    except Exception as error:
        raise PluginError(f"A plugin cannot be sent to worker processes: {error}.") from error


def _call_serialized(payload: bytes, batch: object) -> Any:
    import cloudpickle

    with limit_blas_threads():
        return cloudpickle.loads(payload)(batch)


def _map_on_executor[T](
    executor: Executor,
    payload: bytes,
    indexed_batches: Iterator[tuple[int, T]],
    pending_batches: dict[int, T],
) -> Iterator[tuple[int, Any]]:
    """Apply the function pickled in `payload` to each batch.

    `pending_batches` is updated in place: it holds, by index, the consumed batches that have no
    result yet, so that the caller can rerun them if the executor breaks.
    """
    index_by_future: dict[Future[Any], int] = {}
    completed: SimpleQueue[Future[Any]] = SimpleQueue()

    def collect_result() -> tuple[int, Any]:
        future = _get_interruptibly(completed)
        index, result = index_by_future.pop(future), future.result()
        del pending_batches[index]
        return index, result

    try:
        for index, batch in indexed_batches:
            pending_batches[index] = batch
            future = executor.submit(_call_serialized, payload, batch)
            index_by_future[future] = index
            future.add_done_callback(completed.put)
            while len(index_by_future) >= MAX_PENDING_BATCHES or not completed.empty():
                yield collect_result()
        while index_by_future:
            yield collect_result()
    finally:
        for future in index_by_future:
            future.cancel()


def _get_interruptibly[T](queue: SimpleQueue[T]) -> T:
    while True:
        with suppress(Empty):
            return queue.get(timeout=WAIT_TIMEOUT_SECONDS)


def _map_on_local_workers[T, R](
    function: Callable[[T], R], indexed_batches: Iterator[tuple[int, T]], worker_count: int
) -> Iterator[tuple[int, R]]:
    """Run all remaining batches on new workers, and in this process any that they cannot run."""
    logger = logging.getLogger("synkit")
    pending_batches: dict[int, T] = {}
    try:
        payload = serialize_for_worker(function)
    except PluginError as error:
        logger.warning(f"{error} Continuing without workers.")
    else:
        try:
            with start_local_workers(worker_count) as executor:
                yield from _map_on_executor(executor, payload, indexed_batches, pending_batches)
        except BrokenExecutor:
            logger.warning("A worker process died. Continuing without workers.")
    for index, batch in itertools.chain(pending_batches.items(), indexed_batches):
        yield index, function(batch)
