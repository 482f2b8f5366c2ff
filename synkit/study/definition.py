"""The public `Study` class, and its loading."""

import functools
from os import PathLike
from pathlib import Path
from typing import Any, Self

import attrs
import pandas as pd
from numpy.typing import ArrayLike

from synkit.io.study_file import read_study
from synkit.io.table.source import CachedSource
from synkit.models.study import Constraints, Drug, StudySpec
from synkit.runtime.errors import InputError

__all__ = ["Constraints", "Drug", "Study", "StudySource", "load_study"]


@attrs.frozen
class Study(StudySpec):
    """The drugs and doses of an experiment, with its model and constraints.

    :param drugs: The `Drug` of each column.
    :param model: ``[model]``, most easily set by `with_model`.
    :param pilot: ``[pilot]``: earlier results, from which the model's variances are estimated.
    :param network: ``[network]``: a signalling network, from which its terms are selected.
    :param constraints: Which wells may be run.
    :param plates: How plates are filled.
    :param path: The file that the study was read from, for messages.
    """

    @classmethod
    def from_toml(cls, path: str | PathLike[str]) -> Self:
        """Read a study file.

        :param path: The file. Paths inside it are relative to its directory.
        """
        return read_study(Path(path), cls)

    def with_model(self, **keys: Any) -> Self:
        """Return a copy with some keys of ``[model]`` changed.

        :param keys: The new values, such as ``phi=2``.
        """
        return attrs.evolve(self, model=attrs.evolve(self.model, **keys))

    def with_constraints(self, **keys: Any) -> Self:
        """Return a copy with some keys of ``[constraints]`` changed, such as `predicate`.

        :param keys: The new values, as `Constraints` takes them.
        """
        return attrs.evolve(self, constraints=attrs.evolve(self.constraints, **keys))

    def dose_table(self, coordinates: ArrayLike) -> pd.DataFrame:
        """Convert coordinates to a table of doses, with one column per drug.

        :param coordinates: Shape (wells, drugs), from 0 to 1 over each drug's listed doses.
        """
        return pd.DataFrame(self.doses(coordinates), columns=list(self.names))

    @functools.cached_property
    def _pilot_source(self) -> CachedSource | None:
        """The pilot file, shared by every estimate that is made from it."""
        return CachedSource(self.pilot.file) if self.pilot else None


type StudySource = Study | str | PathLike[str]


def load_study(source: StudySource) -> Study:
    """Read a study file, or copy a `Study`, so that each public call reads the current pilot."""
    if isinstance(source, Study):
        return attrs.evolve(source) if source.pilot else source
    if not isinstance(source, str | PathLike):
        raise InputError(f"`study` must be a Study or a file's path, got {type(source).__name__}.")
    return Study.from_toml(source)
