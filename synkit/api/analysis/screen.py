"""Analysis of all the blocks of a file, in batches that can run on workers and be resumed."""

import hashlib
import inspect
import logging
from concurrent.futures import Executor
from contextlib import closing
from functools import partial
from pathlib import Path

from synkit.analysis.repeats.measure import MEASURED, analyze_and_measure
from synkit.analysis.repeats.plan import Plan
from synkit.analysis.repeats.shared_doses import View
from synkit.analysis.screen.accumulator import TableAccumulator
from synkit.analysis.screen.tables import BLOCK_TABLE_NAMES, Tables
from synkit.api.analysis.block_model import FitCache
from synkit.api.analysis.settings import get_active_plugins
from synkit.io.storage.checkpoint import BatchFile, Checkpoint
from synkit.io.storage.schema import encode_json
from synkit.models.block import Block
from synkit.plugin import Settings
from synkit.report.analysis.data import MAX_DETAILED_BLOCKS
from synkit.runtime.batches import map_unordered, serialize_for_worker
from synkit.runtime.errors import PluginError
from synkit.runtime.parallel import Progress
from synkit.runtime.version import get_package_version

BATCH_WELLS, BATCH_BLOCKS = 1024, 16
"""A batch ends at either size: a fraction of a second's work, whatever the number of workers."""

PROGRESS_LABEL = "Analysing blocks"

type Batch = tuple[list[Block], dict[str, list[View]]]
"""Blocks, and by block name the doses that each shares with other blocks."""


def run_screen(
    plan: Plan,
    settings: Settings,
    *,
    jobs: int,
    executor: Executor | None,
    checkpoint: Checkpoint | None,
    progress: Progress | None,
) -> tuple[dict[str, TableAccumulator], FitCache]:
    """Return each table's rows in block order and, for a few blocks, this process's fits."""
    batches, block_count, fits = _split_into_batches(plan), len(plan.blocks), FitCache()
    files = []
    if checkpoint and len(batches) > 1 and (digest := _compute_settings_digest(settings)):
        files = [_get_batch_file(checkpoint, digest, batch) for batch in batches]
    pending = {i: batch for i, batch in enumerate(batches) if not (files and files[i].read())}
    if done_count := block_count - sum(len(blocks) for blocks, _ in pending.values()):
        logging.getLogger("synkit").info(
            f"Resuming: {done_count:,} of {block_count:,} blocks are done."
        )
    analyze_batch = partial(analyze_and_measure, settings=settings)
    if block_count <= MAX_DETAILED_BLOCKS:
        analyze_batch = partial(analyze_batch, fits=fits)
    pending_indices, batch_values = list(pending), pending.values()
    results = map_unordered(analyze_batch, batch_values, len(pending), jobs=jobs, executor=executor)

    report_progress = progress or (lambda *_: None)
    accumulators = {name: TableAccumulator() for name in (*BLOCK_TABLE_NAMES, MEASURED)}
    buffered: dict[int, Tables] = {}
    with closing(results):
        report_progress(PROGRESS_LABEL, done_count, block_count)
        for index, batch in enumerate(batches):
            while index in pending and index not in buffered:
                position, tables = next(results)
                finished_index = pending_indices[position]
                buffered[finished_index] = tables
                if files:
                    files[finished_index].write(tables)
                done_count += len(batches[finished_index][0])
                report_progress(PROGRESS_LABEL, done_count, block_count)
            tables = buffered.pop(index, {}) or files[index].read() or analyze_batch(batch)
            for name, accumulator in accumulators.items():
                accumulator.add(tables[name])
    return accumulators, fits


def _get_batch_file(checkpoint: Checkpoint, settings_digest: bytes, batch: Batch) -> BatchFile:
    """Return the batch's file. Its key includes the shared doses, which other blocks decide."""
    blocks, views = batch
    shared_doses = [[view.doses for view in block_views] for block_views in views.values()]
    return checkpoint.get_batch_file(settings_digest + encode_json(shared_doses), blocks)


def _split_into_batches(plan: Plan) -> list[Batch]:
    batches: list[list[Block]] = []
    well_count = BATCH_WELLS
    for block in plan.blocks:
        if well_count >= BATCH_WELLS or len(batches[-1]) == BATCH_BLOCKS:
            batches.append([])
            well_count = 0
        batches[-1].append(block)
        well_count += len(block.response)
    return [
        (blocks, {block.name: plan.views[block.name] for block in blocks if plan.views})
        for blocks in batches
    ]


def _compute_settings_digest(settings: Settings) -> bytes | None:
    """Hash the settings, the version and the plugins' source; None if that cannot be read."""
    try:
        digest = hashlib.sha256(get_package_version().encode() + serialize_for_worker(settings))
        for plugin in get_active_plugins(settings).values():
            digest.update(Path(inspect.getfile(type(plugin))).read_bytes())
    except OSError, TypeError, PluginError:  # such as a plugin defined in a notebook
        return None
    return digest.digest()
