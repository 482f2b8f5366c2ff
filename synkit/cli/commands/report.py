"""``synkit report``."""

from pathlib import Path

import click

from synkit.cli import options


@click.command("report")
@click.argument("results", type=click.Path(exists=True, path_type=Path))
@click.option("--block", metavar="NAME", help="A block of a screen.  [default: the whole analysis]")
@options.out
def command(results: Path, block: str | None, out: Path) -> None:
    """Write the report of a saved analysis, or the full report of one block.

    RESULTS is a directory that `synkit analyze` wrote.
    """
    from synkit.api.analysis.report import write_report

    click.echo(f"The page is {write_report(results, block=block, out=out)}")
