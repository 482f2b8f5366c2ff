"""Workers and resuming: every way of running a screen gives the same numbers."""

import logging
import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import wait

import distributed
import pandas as pd
import pytest

import synkit
from synkit.api.analysis import screen
from synkit.runtime import batches
from tests.support.screens import simulate_screen


@pytest.fixture(scope="module")
def table():
    return simulate_screen(12)


@pytest.fixture(scope="module")
def expected(table):
    return synkit.analyze(table, jobs=1)


@pytest.fixture(autouse=True)
def _use_small_batches(monkeypatch, expected):
    monkeypatch.setattr(screen, "BATCH_BLOCKS", 1)


def assert_same_tables(result, expected):
    for name in ("summary", "points", "curves"):
        actual_table, expected_table = getattr(result, name), getattr(expected, name)
        pd.testing.assert_frame_equal(actual_table, expected_table, check_exact=True)


def run_until_interrupted(table, directory, block_count):
    def interrupt_at_count(_label, done_count, _total):
        if done_count == block_count:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        synkit.analyze(table, checkpoint=directory, progress=interrupt_at_count, jobs=1)


def resume_run(table, directory, **options):
    counts = []
    result = synkit.analyze(
        table, checkpoint=directory, progress=lambda _, count, __: counts.append(count), **options
    )
    return result, counts[0]


def test_interrupted_run_resumes_and_removes_its_checkpoint(table, expected, tmp_path):
    run_until_interrupted(table, tmp_path, block_count=5)
    next((tmp_path / ".synkit-resume").iterdir()).write_text('{"summary": [["blo')
    result, reused_count = resume_run(table, tmp_path)
    assert reused_count == 4
    assert_same_tables(result, expected)
    result.save(tmp_path, report=False)
    assert not (tmp_path / ".synkit-resume").exists()


@pytest.mark.parametrize("change", [{"rng": 1}, {"level": 0.9}, {"kernel": "matern32"}])
def test_changed_settings_reuse_no_batch(table, tmp_path, change):
    run_until_interrupted(table[:192], tmp_path, block_count=2)
    assert resume_run(table[:192], tmp_path, **change)[1] == 0


def test_block_with_a_changed_well_is_analysed_again(table, tmp_path):
    edited = table[:192].copy()
    run_until_interrupted(edited, tmp_path, block_count=2)
    edited.loc[20, "viability"] += 0.01
    result, reused_count = resume_run(edited, tmp_path)
    assert reused_count == 1
    assert_same_tables(result, synkit.analyze(edited))


def test_thread_executor_gives_the_same_tables(table, expected):
    with ThreadPoolExecutor(3) as pool:
        assert_same_tables(synkit.analyze(table, executor=pool), expected)


def test_small_job_starts_no_process(table, expected, monkeypatch):
    monkeypatch.setattr(batches, "BATCHES_PER_WORKER", 10**9)
    monkeypatch.delattr(batches, "start_local_workers")
    assert_same_tables(synkit.analyze(table, jobs=8), expected)


def test_dead_local_worker_loses_no_block(table, expected, monkeypatch, caplog):
    parent_pid, analyze_batch = os.getpid(), screen.analyze_and_measure

    def die_on_block_7(batch, settings):
        if os.getpid() != parent_pid and batch[0][0].name == "7":
            os._exit(1)
        return analyze_batch(batch, settings)

    monkeypatch.setattr(batches, "BATCHES_PER_WORKER", 1)
    monkeypatch.setattr(screen, "analyze_and_measure", die_on_block_7)
    counts = []
    with caplog.at_level(logging.WARNING, "synkit"):
        result = synkit.analyze(table, jobs=2, progress=lambda _, count, __: counts.append(count))
    assert "worker process died" in caplog.text
    assert counts == list(range(13))
    assert_same_tables(result, expected)


def test_script_without_main_guard_runs_its_plugin_on_workers(table, expected, tmp_path):
    table.to_csv(tmp_path / "screen.csv", index=False)
    script = """
        import os, pathlib
        import synkit
        from synkit.api.analysis import screen
        from synkit.builtin.marginals.hill import Hill
        from synkit.runtime import batches

        class RecordingHill(Hill):
            def start(self, dose, response):
                pathlib.Path(f"seen-{os.getpid()}").touch()
                return super().start(dose, response)

        print("once")
        screen.BATCH_BLOCKS, batches.BATCHES_PER_WORKER = 1, 1
        result = synkit.analyze("screen.csv", marginal=RecordingHill(), jobs=2)
        result.save("out", report=False)
    """
    (tmp_path / "script.py").write_text(textwrap.dedent(script))
    process = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True)
    assert (process.returncode, process.stdout.split()) == (0, [b"once"]), process.stderr
    assert len(list(tmp_path.glob("seen-*"))) >= 2
    pd.testing.assert_frame_equal(synkit.load(tmp_path / "out").points, expected.points, rtol=1e-12)


def test_cluster_that_loses_a_worker_gives_the_same_tables(table, expected):
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.CRITICAL,
    ) as cluster:
        worker = next(iter(cluster.workers.values())).process.process
        process = worker._process

        killed = []

        def kill_worker(_label, done_count, _total):
            if done_count == 1:
                process.kill()
                killed.append(wait([process.sentinel]))

        result = synkit.analyze(table, scheduler=cluster.scheduler_address, progress=kill_worker)
        assert killed
    assert_same_tables(result, expected)
