"""``synkit inspect``."""

from pathlib import Path
from typing import Any

import click

from synkit.cli import console, options, reading_options
from synkit.cli.flags import replace_keywords


@click.command("inspect", cls=reading_options.ReadingsCommand)
@click.argument("file", type=options.FILE)
@options.make_option("--out", options.DIRECTORY, "DIR", "Save import.toml and the tables here.")
@reading_options.block_options
@reading_options.readout_options
@options.report
def command(file: Path, out: Path | None, report: bool, **settings: Any) -> None:
    """Show how a file would be read, and every open question.

    Nothing is fitted. The import.toml that it writes can be edited, and given to --import-spec.
    """
    from synkit.api.inspection import inspect_data

    result = inspect_data(file, **settings)
    if out is None:
        click.echo(replace_keywords(str(result), command))
    else:
        console.save_and_print(result, out, report)
