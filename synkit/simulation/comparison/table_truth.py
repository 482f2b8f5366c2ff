"""A truth that is a table of real readings, in which a design looks its wells up."""

import functools
import math
from collections.abc import Callable
from os import PathLike
from pathlib import Path

import attrs
import numpy as np
import pandas as pd

from synkit.gp import Region
from synkit.io.options import ReadoutOptions, as_sources
from synkit.models.block import Block, Scale
from synkit.runtime.arrays import Floats, Ints
from synkit.runtime.errors import InputError
from synkit.runtime.seeds import spawn_rng
from synkit.runtime.wording import format_count
from synkit.simulation.comparison.surface_truth import EvaluationSet
from synkit.study.definition import Study
from synkit.study.results import read_wells

MIN_COMPLETENESS = 0.8
"""The fraction of the candidates that a table must hold, or else it would decide the design."""
TEST_FRACTION = 0.2


@attrs.frozen(eq=False, kw_only=True)
class TableTruth:
    """Readings of the candidates. Each seed withholds a random test set from every design.

    Testing a design on whatever it left out would reward it for taking the noisiest wells.
    """

    name: str
    study: Study
    region: Region
    scale: Scale
    points: Ints
    """The level indices of the candidates, (points, drugs)."""
    readings: list[Floats]
    """The readings at each of `points`."""
    notes: tuple[str, ...]
    inputs: tuple[Path, ...]
    testable_indices: Ints = attrs.field()
    """The rows of `points` from which test sets are drawn."""

    @testable_indices.default
    def _list_all_indices(self) -> Ints:
        return np.arange(len(self.points))

    @functools.cached_property
    def _means(self) -> Floats:
        return np.array([readings.mean() for readings in self.readings])

    def exclude_from_tests(self, x: Floats) -> TableTruth:
        """Return a copy whose test sets avoid the runs at the coordinates `x`, (runs, drugs)."""
        indices = np.setdiff1d(self.testable_indices, self._find_indices(x))
        if not len(indices):
            raise InputError(
                f"`design` uses every combination of {self.name}, so none is left to test "
                "predictions on. Give smaller or fewer designs."
            )
        return attrs.evolve(self, testable_indices=indices)

    def get_design_region(self, seed: int) -> Region:
        allowed_points = np.delete(self.points, self._select_test_indices(seed), axis=0)
        return _restrict_region(self.region, allowed_points)

    def get_test_set(self, seed: int) -> EvaluationSet:
        indices = self._select_test_indices(seed)
        counts = np.array([len(self.readings[index]) for index in indices])
        x = self.region.lattice.coordinates(self.points[indices])
        return EvaluationSet(x, self._means[indices], counts)

    def make_reader(self, seed: int) -> Callable[[Floats], Floats]:
        """Return a function from the coordinates of new wells, (wells, drugs), to readings.

        No reading is returned twice: a well beyond the last reading of its combination is NaN.
        """
        unread: dict[int, list[float]] = {}

        def read_well(index: int) -> float:
            if index not in unread:
                rng = spawn_rng(seed, "readings", index)
                unread[index] = rng.permutation(self.readings[index]).tolist()
            return unread[index].pop() if unread[index] else math.nan

        return lambda x: np.array([read_well(index) for index in self._find_indices(x)])

    def compute_regret(self, x: Floats, seed: int) -> float:
        """Return how much less effective the coordinates `x`, (drugs,), are than the best."""
        costs = np.sign(self.scale.span) * self._means
        return float(costs[self._find_indices(x[None])[0]] - costs.min())

    def _select_test_indices(self, seed: int) -> Ints:
        count = math.ceil(TEST_FRACTION * len(self.points))
        return spawn_rng(seed, "test set").permutation(self.testable_indices)[:count]

    def _find_indices(self, x: Floats) -> list[int]:
        """Return the row of `points` for each row of the coordinates `x`."""
        lattice = self.region.lattice
        index_by_key = {key: index for index, key in enumerate(lattice.keys(self.points).tolist())}
        nearest_points = lattice.nearest(x)
        keys = lattice.keys(nearest_points).tolist()
        is_on_lattice = np.isclose(lattice.coordinates(nearest_points), x).all(axis=1)
        if not (has_reading := is_on_lattice & [key in index_by_key for key in keys]).all():
            doses = ", ".join(f"{dose:g}" for dose in self.study.doses(x[has_reading.argmin()]))
            raise InputError(
                f"A `design` has a run at the doses {doses}, where {self.name} has no feasible "
                "reading. Keep to the study's listed doses and its constraints."
            )
        return [index_by_key[key] for key in keys]


def read_table_truth(
    study: Study, region: Region, source: Path | pd.DataFrame, readout_options: ReadoutOptions
) -> TableTruth:
    """Read `source`, and restrict the region and the replicates to what it holds."""
    block = read_wells(study, [source], readout_options)
    points, readings = _group_by_candidate(study, region, block)
    if not region.listed or len(points) < MIN_COMPLETENESS * len(region.points):
        total = f"{len(region.points):,}" if region.listed else "over 100,000"
        raise InputError(
            f"{block.name} has readings at {len(points):,} of the study's {total} combinations, "
            f"and a `truth` needs {MIN_COMPLETENESS:.0%} of them. List the table's own doses in "
            "the study, with any constraints that it kept to."
        )
    notes = [
        *block.notes,
        f"Each seed withheld up to {TEST_FRACTION:.0%} of the combinations from every design, and "
        "tested all designs on those.",
    ]
    if unused_count := len(block.response) - sum(map(len, readings)):
        unused = format_count(unused_count, "reading")
        notes.append(f"{unused} at doses that are no candidates went unused.")
    if missing_count := len(region.points) - len(points):
        missing = format_count(missing_count, "combination")
        notes.append(f"The designs avoid {missing} with no reading.")
        region = _restrict_region(region, points)
    if (median_count := int(np.median(list(map(len, readings))))) < study.replicates:
        wells = format_count(median_count, "well")
        notes.append(f"Each run has {wells}, since the table holds no more.")
        study = study.with_model(replicates=median_count)
    files = (source, *as_sources(readout_options.get("readings")))
    return TableTruth(
        name=f"the readings in {Path(block.name).name}",
        study=study,
        region=region,
        scale=block.scale,
        points=points,
        readings=readings,
        notes=tuple(notes),
        inputs=tuple(Path(file) for file in files if isinstance(file, str | PathLike)),
    )


def _restrict_region(region: Region, points: Ints) -> Region:
    lattice, keys = region.lattice, region.lattice.keys(points)
    return Region(lattice, region.limits, lambda x: np.isin(lattice.keys(lattice.nearest(x)), keys))


def _group_by_candidate(study: Study, region: Region, block: Block) -> tuple[Ints, list[Floats]]:
    """Return the level indices of the candidates in `block`, and the readings of each."""
    columns = zip(block.doses.T, study.drugs, strict=True)
    is_listed = np.all([np.isin(doses, drug.doses) for doses, drug in columns], axis=0)
    well_points = region.lattice.nearest(study.coordinates(block.doses[is_listed]))
    is_feasible = region.allows(well_points)
    points, point_indices, counts = np.unique(
        well_points[is_feasible], axis=0, return_inverse=True, return_counts=True
    )
    responses = block.response[is_listed][is_feasible][np.argsort(point_indices, kind="stable")]
    return points, np.split(responses, np.cumsum(counts)[:-1])
