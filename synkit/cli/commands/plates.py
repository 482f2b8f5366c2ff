"""``synkit plates``."""

from pathlib import Path
from typing import Any

import click

from synkit.cli import console, options
from synkit.cli.options import make_count_option, make_files_option


@click.command("plates")
@click.argument("study", type=options.FILE)
@click.argument("design", type=options.FILE)
@click.option("--plate-size", required=True, type=options.PLATE_SIZE, help="Wells on a plate.")
@options.dispenser
@make_files_option("--augment", "An earlier round's plate sheet, whose single drugs are reused.")
@make_count_option("--first-plate", "The first plate's number.  [default: 1, or the next]")
@options.out
@options.seed
@options.report
def command(study: Path, design: Path, out: Path, report: bool, **settings: Any) -> None:
    """Lay a design out on plates, with maps and a dispenser's files."""
    from synkit.api.plates.lay_out import PlatesResult, lay_out_plates

    PlatesResult.check_folder(out, [study, design, *settings["augment"]], report=report)
    console.save_and_print(lay_out_plates(study, design, **settings), out, report)
