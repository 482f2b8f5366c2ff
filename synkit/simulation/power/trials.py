"""Trials: experiments simulated on a layout, and whether the analysis gives the right verdict."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor
from contextlib import closing, contextmanager
from typing import Self

import attrs
import numpy as np
from numpy.random import Generator

from synkit.analysis.fit import fit_block
from synkit.models.block import Block
from synkit.models.doses import is_combination
from synkit.plugin import Method, Settings
from synkit.runtime.arrays import Bools
from synkit.runtime.batches import map_unordered
from synkit.runtime.cluster import open_executor
from synkit.runtime.errors import BlockError, InputError, warn
from synkit.runtime.parallel import Progress
from synkit.runtime.processes import start_local_workers
from synkit.runtime.seeds import spawn_rng
from synkit.simulation.power.layouts import PowerLayout
from synkit.simulation.power.truths import SHAPES, CurveAssumptions, TrueSurface
from synkit.simulation.scenarios import Simulated
from synkit.simulation.trials import get_verdict

BATCH_SIZE = 20
"""The number of trials sent to a worker at a time."""

MAX_WORKERS = 10
"""The limit on worker processes. Few rounds of the search have more batches than this."""


def check_method(method: Method, is_pooled: bool = False) -> None:
    """Raise `InputError` unless `method` can detect a departure, pooled if `is_pooled`."""
    defines = method.defines
    if not (defines.surface and defines.test if is_pooled else defines.surface or defines.verdict):
        raise InputError(
            f"`method`: '{method}' gives no {'pooled ' * is_pooled}verdict, so it has no power. "
            "Choose a method with a test, such as anchored."
        )


@attrs.frozen(eq=False)
class TrialBatch:
    """Trials of one layout. A `series` and an index fix the truth, whatever the layout."""

    layout: PowerLayout
    series: str
    indices: range


@attrs.frozen(eq=False, kw_only=True)
class TrialConfig:
    """The parameters of a trial, apart from its layout."""

    assumptions: CurveAssumptions
    sd: float
    """The noise SD of one well, as a fraction of the response span."""

    settings: Settings

    @property
    def expected_verdict(self) -> str:
        return "synergy" if self.assumptions.effect > 0 else "antagonism"

    def sample_truth(self, series: str, index: int) -> tuple[TrueSurface, Generator]:
        """Return a trial's truth, cycling through `SHAPES`, and the generator for its errors."""
        rng = spawn_rng(self.settings.seed, "power", series, index)
        return self.assumptions.sample_truth(SHAPES[index % len(SHAPES)], rng), rng

    def simulate_block(
        self, layout: PowerLayout, truth: TrueSurface, rng: Generator, name: str, shift: float = 0.0
    ) -> Block:
        """Simulate one experiment, with `shift` added to the departure of every combination."""
        means = truth.compute_response(layout.doses) - shift * is_combination(layout.doses)
        doses, means = (np.repeat(x, layout.replicates, axis=0) for x in (layout.doses, means))
        response, plates = rng.normal(means, self.sd), None
        if layout.plate_count > 1:
            plates, is_control = np.arange(len(doses)) % layout.plate_count, ~doses.any(axis=1)
            control_sums = np.bincount(plates[is_control], response[is_control])
            response = response / (control_sums / np.bincount(plates[is_control]))[plates]
        return Simulated(
            doses=doses, response=response, additive=means, truth=means, plates=plates
        ).block(name)

    def simulate_verdicts(self, batch: TrialBatch) -> list[str | BlockError]:
        """Return each trial's verdict, or the error that its analysis raised."""
        verdicts: list[str | BlockError] = []
        for index in batch.indices:
            truth, rng = self.sample_truth(batch.series, index)
            block = self.simulate_block(batch.layout, truth, rng, f"{batch.series} {index}")
            try:
                verdicts.append(str(get_verdict(fit_block(block, self.settings))))
            except BlockError as error:
                verdicts.append(error)
        return verdicts


@attrs.frozen(eq=False)
class TrialOutcomes:
    """Whether each trial gave the expected verdict, in order of trial index from 0."""

    successes: Bools = attrs.field(factory=lambda: np.zeros(0, dtype=bool))
    errors: tuple[str, ...] = ()
    """The message of each trial whose analysis failed. Such a trial is not a success."""

    def __len__(self) -> int:
        return len(self.successes)

    def __add__(self, other: Self) -> Self:
        return type(self)(np.append(self.successes, other.successes), self.errors + other.errors)

    @property
    def power(self) -> float:
        return float(self.successes.mean())

    @property
    def smoothed_power(self) -> float:
        """The power with half a success and half a failure added, so that it is never 0 or 1."""
        return float((self.successes.sum() + 0.5) / (len(self) + 1))

    @property
    def standard_error(self) -> float:
        """The binomial standard error at `smoothed_power`, which is never 0."""
        return math.sqrt(self.smoothed_power * (1 - self.smoothed_power) / len(self))


@attrs.define
class TrialRunner:
    """Runs successive rounds of trials on one process pool."""

    config: TrialConfig
    pool: Executor | None = None
    progress: Progress | None = None

    def run_trials(self, label: str, requests: Sequence[TrialBatch]) -> list[TrialOutcomes]:
        """Return the outcomes of each of `requests`, reporting progress under `label`."""
        return [
            TrialOutcomes(
                np.array([verdict == self.config.expected_verdict for verdict in verdicts]),
                tuple(str(verdict) for verdict in verdicts if isinstance(verdict, BlockError)),
            )
            for verdicts in self.map_trials(label, self.config.simulate_verdicts, requests)
        ]

    def map_trials[R](
        self,
        label: str,
        function: Callable[[TrialBatch], list[R]],
        requests: Sequence[TrialBatch],
        batch_size: int = BATCH_SIZE,
    ) -> list[list[R]]:
        """Return `function(request)` for each of `requests`, computed in smaller batches."""
        request_indices, batches = [], []
        for request_index, request in enumerate(requests):
            for start in range(0, len(request.indices), batch_size):
                request_indices.append(request_index)
                batches.append(attrs.evolve(request, indices=request.indices[start:][:batch_size]))
        batch_results: dict[int, list[R]] = {}
        completed = map_unordered(function, batches, len(batches), jobs=1, executor=self.pool)
        try:
            with closing(completed):
                for batch_index, result in completed:
                    batch_results[batch_index] = result
                    if self.progress:
                        self.progress(label, len(batch_results), len(batches))
        except BrokenExecutor:
            warn("A worker process died. Continuing in a single process.")
            self.pool = None
            return self.map_trials(label, function, requests, batch_size)
        results: list[list[R]] = [[] for _ in requests]
        for batch_index, request_index in enumerate(request_indices):
            results[request_index] += batch_results[batch_index]
        return results


@contextmanager
def open_runner(
    config: TrialConfig,
    jobs: int,
    progress: Progress | None,
    scheduler: str | Executor | None = None,
) -> Iterator[TrialRunner]:
    """Use `scheduler`, or start one pool for all rounds: starting takes as long as a round."""
    is_local = scheduler is None and jobs > 1
    workers = start_local_workers(min(jobs, MAX_WORKERS)) if is_local else open_executor(scheduler)
    with workers as pool:
        yield TrialRunner(config, pool, progress)
