"""A lost dask cluster raises `InputError`. Each test starts a cluster inside this process."""

import logging
import threading
from types import SimpleNamespace

import distributed
import pytest

import synkit
from synkit.runtime import cluster
from synkit.runtime.batches import map_unordered


@pytest.fixture
def local_cluster():
    with distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.CRITICAL,
    ) as started_cluster:
        yield started_cluster


def map_with_failure(local_cluster, cause_failure):
    def generate_batches():
        yield 1
        cause_failure()
        yield from range(3)

    with cluster.connect_cluster(local_cluster.scheduler_address) as executor:
        list(map_unordered(abs, generate_batches(), 4, jobs=1, executor=executor))


def test_lost_scheduler_raises_input_error(local_cluster):
    with pytest.raises(synkit.InputError, match=r"stopped answering.*resumes"):
        map_with_failure(local_cluster, local_cluster.close)


def test_loss_of_the_last_worker_raises_input_error(local_cluster, monkeypatch, caplog):
    was_polled, count_workers = threading.Event(), cluster._count_workers

    def count_and_signal(client):
        worker_count = count_workers(client)
        was_polled.set()
        return worker_count

    def close_worker():
        was_polled.wait()
        local_cluster.sync(local_cluster.workers[0].close)

    monkeypatch.setattr(cluster, "_count_workers", count_and_signal)
    monkeypatch.setattr(cluster, "WORKER_TIMEOUT_SECONDS", 0)
    monkeypatch.setattr(cluster, "POLL_INTERVAL_SECONDS", 0.05)
    with pytest.raises(synkit.InputError, match=r"has had no worker.*resumes"):
        map_with_failure(local_cluster, close_worker)
    assert "lost a worker" in caplog.text


def test_batch_that_kills_every_worker_suggests_more_memory(local_cluster):
    def raise_killed_worker(_):
        raise distributed.KilledWorker("batch", SimpleNamespace(address="here"), 3)

    with cluster.connect_cluster(local_cluster.scheduler_address) as executor:
        error = executor.submit(raise_killed_worker, 0).exception()
    assert isinstance(error, synkit.InputError)
    assert "more memory" in str(error)


def test_error_in_a_batch_propagates_unchanged(local_cluster):
    with (
        pytest.raises(ZeroDivisionError),
        cluster.connect_cluster(local_cluster.scheduler_address) as executor,
    ):
        list(map_unordered(lambda x: 1 / x, [0], 1, jobs=1, executor=executor))
