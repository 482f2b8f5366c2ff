"""``synkit analyze``."""

from pathlib import Path
from typing import Any

import click

from synkit.cli import console, options, reading_options
from synkit.cli.options import make_option
from synkit.runtime import defaults


@click.command("analyze", cls=reading_options.ReadingsCommand)
@click.argument("file", type=options.FILE)
@options.out
@click.option(
    "--method",
    metavar="NAME",
    default=defaults.METHOD,
    show_default=True,
    help="The analysis method: see `synkit plugins list`. It sets the next four defaults.",
)
@make_option("--marginal", str, "NAME", "The single-drug curve.  [usually: hill]")
@make_option("--kernel", str, "NAME", "How the departure varies with dose.  [usually: thin-plate]")
@make_option("--weights", str, "NAME", "The bootstrap's weights.  [usually: rademacher]")
@make_option("--reference", str, "NAME", "The model of no interaction.  [usually: loewe]")
@reading_options.block_options
@reading_options.readout_options
@make_option("--against", str, "SAMPLE", "Compare every other sample with this one.")
@make_option("--resamples", int, "N", "Bootstrap resamples.", default=defaults.RESAMPLES)
@click.option(
    "--level",
    default=defaults.LEVEL,
    show_default=True,
    metavar="X",
    help="The confidence level. Tests and false-discovery control use 1 minus this.",
)
@make_option(
    "--min-effect", float, "POINTS", "The smallest relevant departure.", default=defaults.MIN_EFFECT
)
@options.seed
@options.jobs
@options.scheduler
@options.report
def command(file: Path, out: Path, report: bool, **settings: Any) -> None:
    """Find where drug combinations depart from additivity.

    FILE holds one block of wells or a whole screen. Its columns are recognised by name, and the
    options override that. Repeated experiments are pooled into one answer. An interrupted run
    resumes when the same command is given again.
    """
    from synkit.api.analysis.analyze import analyze
    from synkit.api.analysis.result import AnalysisResult

    inputs = [file, *(settings["readings"] or ()), *filter(None, [settings["import_spec"]])]
    AnalysisResult.check_folder(out, inputs, report=report)
    with console.open_progress_bar() as progress:
        result = analyze(file, **settings, checkpoint=out, progress=progress)
    console.save_and_print(result, out, report)
