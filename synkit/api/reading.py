"""``synkit.read``."""

from typing import Unpack

from synkit.io.cells.sheets import Source
from synkit.io.experiment import Experiment, read_experiment
from synkit.io.options import Options, ReadingOptions, expand_reading_options
from synkit.runtime.errors import InputError


@expand_reading_options
def read(data: Source | Experiment, **reading: Unpack[ReadingOptions]) -> Experiment:
    """Read an experiment as `analyze` would, to inspect it or to analyse it in several ways.

    Columns are recognised by name and by their values. The keywords override that.

    :param data: A file or a DataFrame. An experiment that has been read is returned as it is.
    """
    if not isinstance(data, Experiment):
        return read_experiment(data, **reading)
    if keywords := [f"`{keyword}`" for keyword in Options(reading).given]:
        raise InputError(
            f"{data.source} has been read already, so {', '.join(keywords)} can no longer apply. "
            "Pass such keywords to synkit.read instead."
        )
    return data
