"""``synkit.analyze``."""

from concurrent.futures import Executor
from os import PathLike
from pathlib import Path
from typing import Unpack

import numpy as np

from synkit.analysis.repeats.plan import plan_repeats
from synkit.analysis.repeats.tables import with_repeats
from synkit.analysis.screen.ranking import finalize_tables
from synkit.analysis.screen.tables import convert_rows_to_columns, make_skipped_row
from synkit.api.analysis.result import AnalysisResult
from synkit.api.analysis.screen import run_screen
from synkit.api.analysis.settings import convert_to_keywords, get_active_plugins, resolve_settings
from synkit.api.provenance import record_provenance
from synkit.api.reading import read
from synkit.io.cells.sheets import Source
from synkit.io.experiment import Experiment
from synkit.io.options import ReadingOptions, expand_reading_options
from synkit.io.storage.checkpoint import Checkpoint
from synkit.io.storage.method_metadata import MethodMetadata
from synkit.io.wells.accounting import add_skipped_blocks
from synkit.plugin import Kernel, Marginal, Method, Reference, Weights
from synkit.runtime import defaults
from synkit.runtime.arrays import Columns
from synkit.runtime.cluster import open_executor
from synkit.runtime.errors import InputError
from synkit.runtime.parallel import Progress, resolve_worker_count
from synkit.runtime.seeds import Rng
from synkit.runtime.version import get_package_version


@expand_reading_options
@record_provenance("analyze")
def analyze(
    data: Source | Experiment,
    *,
    method: str | Method = defaults.METHOD,
    marginal: str | Marginal | None = None,
    kernel: str | Kernel | None = None,
    weights: str | Weights | None = None,
    reference: str | Reference | None = None,
    against: str | None = None,
    resamples: int = defaults.RESAMPLES,
    level: float = defaults.LEVEL,
    min_effect: float = defaults.MIN_EFFECT,
    rng: Rng = defaults.SEED,
    jobs: int | None = None,
    scheduler: str | Executor | None = None,
    executor: Executor | None = None,
    checkpoint: str | PathLike[str] | None = None,
    progress: Progress | None = None,
    **reading: Unpack[ReadingOptions],
) -> AnalysisResult:
    """Find where the combinations in a file or DataFrame depart from additivity.

    The keywords are the options of ``synkit analyze``. Plugins are names or objects.

    :param data: A file, a DataFrame, or an experiment from `read`.
    :param method: The analysis method. It sets the defaults of the four plugins below.
    :param marginal: The single-drug curve.
    :param kernel: The covariance of the departure across doses.
    :param weights: The bootstrap's weights.
    :param reference: The model of no interaction.
    :param against: A sample, such as a control line, with which every other is compared.
    :param resamples: The number of bootstrap resamples.
    :param level: The confidence level. Tests and false-discovery control use 1 minus this.
    :param min_effect: The smallest departure that matters, in points.
    :param rng: A seed or generator. The same seed gives the same numbers.
    :param jobs: The maximum number of processes; by default one per core. It changes no number.
    :param scheduler: The address of a dask scheduler, whose workers analyse the blocks.
    :param executor: Any ``concurrent.futures.Executor`` to use instead. It is left open.
    :param checkpoint: A directory in which to keep finished blocks until the result is saved, so
        that the same call resumes after an interruption.
    :param progress: Called with a label, the number of finished blocks and their total.
    """
    settings = resolve_settings(
        method=method,
        marginal=marginal,
        kernel=kernel,
        weights=weights,
        reference=reference,
        resamples=resamples,
        level=level,
        min_effect=min_effect,
        rng=rng,
    )
    worker_count = resolve_worker_count(jobs)
    if scheduler is not None and executor is not None:
        raise InputError("Pass `scheduler` or `executor`, not both.")
    experiment = read(data, **reading)
    blocks, statement, inputs = tuple(experiment.blocks), experiment.statement, experiment.inputs
    skipped_rows = [
        make_skipped_row(block.name, block.drugs, block.sample, block.reason)
        for block in experiment.skipped
    ]
    import_spec, plate_quality = experiment.import_spec, experiment.plate_quality
    excluded_wells = experiment.excluded_wells
    del experiment  # it holds a second copy of the whole file
    plan = plan_repeats(blocks, settings.method, None if against is None else str(against))
    store = None if checkpoint is None else Checkpoint(Path(checkpoint))
    with open_executor(scheduler or executor) as pool:
        accumulators, fits = run_screen(
            plan, settings, jobs=worker_count, executor=pool, checkpoint=store, progress=progress
        )
    accumulators["summary"].add(convert_rows_to_columns(skipped_rows))
    tables = {name: accumulator.get_columns() for name, accumulator in accumulators.items()}
    if not tables["points"]:
        if store:
            store.clear()
        raise _make_no_blocks_error(statement["source"], tables["summary"])
    summary = tables["summary"]
    skipped_indices = np.flatnonzero(summary["status"] == "skipped")
    skip_reasons = {summary["block"][index]: summary["reason"][index] for index in skipped_indices}
    options = convert_to_keywords(settings)
    if plan.against is not None:
        options["against"] = plan.against
    return AnalysisResult(
        tables=finalize_tables(with_repeats(tables, plan, settings), settings.method.defines),
        blocks=blocks,
        options=options,
        about_method=MethodMetadata.from_method(settings.method, options),
        plugins=get_active_plugins(settings),
        statement=statement,
        import_spec=import_spec,
        plate_quality=plate_quality,
        excluded_wells=add_skipped_blocks(excluded_wells, blocks, skip_reasons),
        version=get_package_version(),
        inputs=inputs,
        checkpoint=store,
        fits=fits,
    )


def _make_no_blocks_error(source: str, summary: Columns) -> InputError:
    if not summary:
        return InputError(f"{source} has no well with two or more drugs.")
    name, reason = summary["block"][0], summary["reason"][0].rstrip(".")
    block_count = len(summary["block"])
    prefix = f"none of its {block_count:,} blocks can be analysed. For one, " * (block_count > 1)
    return InputError(f"{source}: {prefix}block '{name}' cannot be analysed: {reason}.")
