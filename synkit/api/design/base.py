"""The parts that `build_design`, `find_sample_size` and `compare_designs` share."""

import attrs

from synkit.api.result import Result
from synkit.gp import Region
from synkit.models import validators
from synkit.report.design.data import DesignContext
from synkit.runtime.errors import InputError
from synkit.study.definition import Study
from synkit.study.model import ResolvedModel

DEFAULT_CRITERION = "integrated-variance"
MAX_STARTS = 10_000


@attrs.frozen(eq=False, repr=False, kw_only=True)
class DesignResultBase(Result):
    """The base class of every result that holds designs."""

    study: Study
    model: ResolvedModel
    """The model under which precision is evaluated."""
    region: Region
    """The candidates over which precision is evaluated."""
    seed: int

    def _build_context(self) -> DesignContext:
        return DesignContext(
            study=self.study,
            region=self.region,
            seed=self.seed,
            input_files=self.inputs,
            model=self.model.model,
            model_values=self.model.values,
            model_sources=self.model.sources,
            model_table=self.model.to_table(),
            model_notes=self.model.notes,
        )


def validate_starts(starts: int | None) -> int | None:
    if starts is not None and validators.check_count(starts, "`starts`") > MAX_STARTS:
        raise InputError(f"`starts` must be at most {MAX_STARTS:,}, got {starts:,}.")
    return starts
