"""Distributing batches over processes changes no result."""

import itertools
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import attrs
import pandas as pd
import pytest

import synkit
from synkit.runtime import batches
from synkit.runtime.batches import BATCHES_PER_WORKER


@pytest.fixture(autouse=True)
def _start_workers_for_few_batches(monkeypatch):
    monkeypatch.setattr(batches, "BATCHES_PER_WORKER", 1)


def test_map_unordered_runs_each_batch_once_and_only_the_first_in_process():
    results = sorted(batches.map_unordered(lambda x: (x * x, os.getpid()), range(20), 20, jobs=2))
    assert [(index, square) for index, (square, _) in results] == [(x, x * x) for x in range(20)]
    assert [index for index, (_, process_id) in results if process_id == os.getpid()] == [0]


@pytest.mark.parametrize(
    ("batch_count", "jobs", "expected_worker_counts"),
    [(1, 8, []), (3, 8, []), (10, 8, []), (11, 8, [2]), (21, 8, [4]), (600, 8, [8]), (600, 1, [])],
)
def test_worker_count_depends_on_batch_count(
    monkeypatch, batch_count, jobs, expected_worker_counts
):
    worker_counts = []

    def start_threads(worker_count):
        worker_counts.append(worker_count)
        return ThreadPoolExecutor(1)

    monkeypatch.setattr(batches, "BATCHES_PER_WORKER", BATCHES_PER_WORKER)
    monkeypatch.setattr(batches, "start_local_workers", start_threads)
    results = list(batches.map_unordered(abs, range(batch_count), batch_count, jobs=jobs))
    assert len(results) == batch_count
    assert worker_counts == expected_worker_counts


def test_map_unordered_consumes_at_most_max_pending_batches(monkeypatch):
    monkeypatch.setattr(batches, "MAX_PENDING_BATCHES", 3)
    pending = iter(range(100))
    with ThreadPoolExecutor(1) as executor:
        results = batches.map_unordered(abs, pending, 100, jobs=1, executor=executor)
        next(results)
        results.close()
    assert next(pending) <= 3


def test_unpicklable_function_runs_in_process(caplog):
    lock = threading.Lock()

    def negate(x):
        with lock:
            return -x

    assert dict(batches.map_unordered(negate, range(5), 5, jobs=2)) == {x: -x for x in range(5)}
    assert "cannot be sent" in caplog.text


def test_simulation_with_stateful_scenario_is_independent_of_jobs():
    def simulate(jobs):
        call_counter = itertools.count()

        def draw_drifting_plate(rng):
            plate = synkit.PlateScenario(size=5)(rng)
            return attrs.evolve(plate, response=plate.response + next(call_counter) / 1000)

        scenarios = {"drift": draw_drifting_plate}
        return synkit.compare_analyses(scenarios, runs=20, resamples=50, jobs=jobs)

    serial, parallel = simulate(1), simulate(2)
    for name in ("summary", "runs", "points"):
        actual, expected = getattr(parallel, name), getattr(serial, name)
        pd.testing.assert_frame_equal(actual, expected, check_exact=True)
