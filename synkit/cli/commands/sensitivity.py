"""``synkit sensitivity``."""

from pathlib import Path
from typing import Any

import click

from synkit.cli import console, options
from synkit.cli.options import make_count_option


@click.command("sensitivity")
@click.argument("study", type=options.FILE)
@click.option(
    "--threshold",
    type=click.FloatRange(0, 1, min_open=True),
    metavar="X",
    help="The fraction of variance that the terms must explain.  [default: the study's, or 0.8]",
)
@make_count_option("--max-terms", "The maximum term count.  [default: the study's, or 40]")
@click.option(
    "--method",
    type=click.Choice(["auto", "exact", "train", "sampling"]),
    default="auto",
    show_default=True,
    help="How to compute the indices. auto is exact where the lattice is small enough.",
)
@options.common
def command(study: Path, out: Path, report: bool, **settings: Any) -> None:
    """Find the drugs and interactions that matter in a study's network."""
    from synkit.api.sensitivity.indices import sensitivity_indices
    from synkit.api.sensitivity.result import SensitivityResult

    SensitivityResult.check_folder(out, [study], report=report)
    with console.open_progress_bar() as progress:
        result = sensitivity_indices(study, progress=progress, **settings)
    console.save_and_print(result, out, report)
