"""An executor on a dask cluster, which raises `InputError` if the cluster is lost."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future, InvalidStateError
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any

from synkit.runtime.errors import InputError

CONNECT_TIMEOUT_SECONDS = 10

WORKER_TIMEOUT_SECONDS = 30
"""How long a cluster may have no worker after losing its last: enough for one to restart."""

SCHEDULER_TIMEOUT_SECONDS = 60
"""How long a busy scheduler may take to answer."""

POLL_INTERVAL_SECONDS = 1.0

_UNRESPONSIVE_CAUSE = "stopped answering. Start it again"


@contextmanager
def connect_cluster(address: str) -> Iterator[Executor]:
    """Yield an executor on the running dask scheduler at `address`."""
    client = _create_client(address)
    # dask logs a traceback for each failure to reconnect, which the `InputError` makes redundant.
    logging.getLogger("distributed.client").addFilter(_has_no_traceback)
    executor = _MonitoredExecutor(client, address)
    threading.Thread(target=executor.monitor_cluster, daemon=True).start()
    try:
        yield executor
    finally:
        executor.stop_event.set()
        client.close()
        logging.getLogger("distributed.client").removeFilter(_has_no_traceback)


def open_executor(scheduler: str | Executor | None) -> AbstractContextManager[Executor | None]:
    """Connect to `scheduler` if it is an address. An executor or None is yielded unchanged."""
    return connect_cluster(scheduler) if isinstance(scheduler, str) else nullcontext(scheduler)


def _has_no_traceback(record: logging.LogRecord) -> bool:
    return not record.exc_info


def _create_client(address: str) -> Any:
    try:
        import distributed
    except ImportError:
        raise InputError("`scheduler` needs dask. Install synkit-combo[cluster].") from None
    client_class: Any = distributed.Client
    try:
        return client_class(address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No dask scheduler answers at '{address}' ({error}). "
            "Start one with `dask scheduler`, and give the address that it prints."
        ) from None


def _count_workers(client: Any) -> int | None:
    """Return the number of workers, or None if the scheduler does not answer."""
    if client.status != "running":
        return None
    try:
        return len(client.nthreads(callback_timeout=SCHEDULER_TIMEOUT_SECONDS))
    except Exception, asyncio.CancelledError:  # dask raises many types as it loses a connection
        return None


class _MonitoredExecutor(Executor):
    """An executor whose futures fail without workers or a scheduler, where dask's would hang."""

    def __init__(self, client: Any, address: str) -> None:
        self.client, self.address = client, address
        self.dask_executor = client.get_executor(pure=False)
        self.stop_event = threading.Event()
        self.pending_futures: set[Future[Any]] = set()
        self.failure_cause: str | None = None

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        self.pending_futures.add(future)
        future.add_done_callback(self.pending_futures.discard)
        if self.failure_cause:
            raise self._make_error(self.failure_cause)
        try:
            dask_future = self.dask_executor.submit(fn, *args, **kwargs)
        except Exception as error:
            if _count_workers(self.client) is None:
                raise self._make_error(_UNRESPONSIVE_CAUSE) from error
            raise
        dask_future.add_done_callback(lambda source: self._copy_outcome(source, future))
        return future

    def monitor_cluster(self) -> None:
        """Log the loss of workers, until `stop_event` is set or the cluster is lost."""
        logger = logging.getLogger("synkit")
        previous_count, last_worker_time = None, None
        while not self.stop_event.is_set():
            worker_count = _count_workers(self.client)
            if worker_count is None:
                self._fail_futures(_UNRESPONSIVE_CAUSE)
                break
            if previous_count and worker_count < previous_count:
                logger.warning(f"The cluster lost a worker; {worker_count} left. No block is lost.")
            if worker_count:
                last_worker_time = time.monotonic()
            elif previous_count != 0:
                logger.info(f"Waiting for a worker: dask worker {self.address}")
            elif last_worker_time and time.monotonic() - last_worker_time > WORKER_TIMEOUT_SECONDS:
                self._fail_futures(f"has had no worker for {WORKER_TIMEOUT_SECONDS} s. Start one")
                break
            previous_count = worker_count
            self.stop_event.wait(POLL_INTERVAL_SECONDS)

    def _copy_outcome(self, source: Future[Any], target: Future[Any]) -> None:
        from distributed import KilledWorker

        error = CancelledError() if source.cancelled() else source.exception()
        if isinstance(error, CancelledError):
            error = self._make_error(_UNRESPONSIVE_CAUSE)
        elif isinstance(error, KilledWorker):
            error = self._make_error("lost every worker that ran one batch. Give them more memory")
        with suppress(InvalidStateError):  # `target` has been cancelled, or has already failed
            if error:
                target.set_exception(error)
            else:
                target.set_result(source.result())

    def _fail_futures(self, cause: str) -> None:
        self.failure_cause = cause
        for future in self.pending_futures.copy():
            with suppress(InvalidStateError):
                future.set_exception(self._make_error(cause))

    def _make_error(self, cause: str) -> InputError:
        return InputError(
            f"The dask scheduler at '{self.address}' {cause}, or leave out `scheduler`. "
            "The same command then resumes from the blocks that are done."
        )
