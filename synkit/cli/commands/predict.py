"""``synkit predict``."""

from pathlib import Path
from typing import Any

import click

from synkit.cli import console, options, reading_options
from synkit.runtime import defaults


@click.command("predict", cls=reading_options.ReadingsCommand)
@click.argument("study", type=options.FILE)
@click.argument("results", type=options.FILE, nargs=-1, required=True)
@click.option("--at", type=options.FILE, help="Doses to predict at, with a column for each drug.")
@click.option(
    "--mean",
    type=click.Choice(["auto", "curves", "terms"]),
    default="auto",
    show_default=True,
    help="The mean function: dose-response curves, the study's terms, or both, weighted by fit.",
)
@click.option("--marginal", metavar="NAME", help="The family of the curves.  [default: hill]")
@click.option(
    "--reference",
    metavar="NAME",
    help="How the curves combine.  [default: a fitted blend of bliss and loewe]",
)
@click.option(
    "--margin",
    default=defaults.MARGIN,
    show_default=True,
    metavar="POINTS",
    help="Report the probability that the best combination is within this of the optimum.",
)
@click.option(
    "--max-drugs",
    type=options.CommaList(click.IntRange(min=1)),
    metavar="K,...",
    help="Find the best combinations of at most this many drugs.  [default: 1,2,3,4]",
)
@click.option("--level", default=defaults.LEVEL, show_default=True, help="Confidence level.")
@reading_options.readout_options
@options.common
def command(
    study: Path, results: tuple[Path, ...], out: Path, report: bool, **settings: Any
) -> None:
    """Predict a study's response from files of results, and find the best combinations."""
    from synkit.api.prediction.fit import fit_response
    from synkit.api.prediction.result import ResponseResult

    inputs = [study, *results, *(settings["readings"] or ()), *filter(None, [settings["at"]])]
    ResponseResult.check_folder(out, inputs, report=report)
    with console.open_progress_bar() as progress:
        result = fit_response(study, results, progress=progress, **settings)
    console.save_and_print(result, out, report)
