"""``synkit size``."""

from pathlib import Path
from typing import Any

import click

from synkit.cli import console, options
from synkit.cli.options import make_count_option, make_list_option


@click.command("size")
@click.argument("study", type=options.FILE)
@make_list_option("--precision", float, "The target ARMSE, such as 0.1.", required=True)
@options.criterion
@make_list_option("--replicates", int, "Wells for each run.  [default: as in the study]")
@make_count_option("--min-runs", "The minimum number of runs.", default=1)
@make_count_option("--max-runs", "The maximum number of runs.", default=1500)
@make_count_option("--step", "Runs between one size and the next.", default=1)
@options.starts
@options.common
def command(study: Path, out: Path, report: bool, **settings: Any) -> None:
    """Find the fewest runs that reach a precision."""
    from synkit.api.design.size import SizeResult, find_sample_size

    SizeResult.check_folder(out, [study], report=report)
    with console.open_progress_bar() as progress:
        result = find_sample_size(study, progress=progress, **settings)
    console.save_and_print(result, out, report)
