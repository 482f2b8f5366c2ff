"""``synkit design``."""

from pathlib import Path
from typing import Any

import click

from synkit.cli import console, options, reading_options
from synkit.cli.options import make_count_option, make_files_option


@click.command("design", cls=reading_options.ReadingsCommand)
@click.argument("study", type=options.FILE)
@make_count_option("--runs", "The number of combinations to choose.")
@make_count_option("--wells", "In place of --runs: all wells, with single drugs and controls.")
@options.criterion
@make_files_option("--augment", "An earlier design or its results, which this one adds to.")
@click.option("--plate-size", type=options.PLATE_SIZE, help="Also lay the runs out on plates.")
@options.dispenser
@make_count_option("--sweeps", "Annealing passes in each start.  [default: by size]", minimum=0)
@reading_options.readout_options
@options.starts
@options.common
def command(study: Path, out: Path, report: bool, **settings: Any) -> None:
    """Choose the dose combinations of an experiment."""
    from synkit.api.design.build import DesignResult, build_design

    inputs = [study, *settings["augment"], *(settings["readings"] or ())]
    DesignResult.check_folder(out, inputs, report=report, plates=bool(settings["plate_size"]))
    with console.open_progress_bar() as progress:
        result = build_design(study, progress=progress, **settings)
    console.save_and_print(result, out, report)
