"""``synkit power``."""

from pathlib import Path
from typing import Any

import click

from synkit.cli import console, options
from synkit.cli.options import make_count_option, make_option
from synkit.runtime import defaults


@click.command("power")
@click.argument("study", type=options.FILE)
@make_option(
    "--effect", float, "POINTS", "Peak synergy to detect; negative for antagonism.", required=True
)
@make_option("--sd", float, "POINTS", "The noise SD of one well.", required=True)
@make_option("--power", float, "X", "The target probability of detection.", default=defaults.POWER)
@make_option("--method", str, "NAME", "The analysis method.", default=defaults.METHOD)
@click.option("--design", type=options.FILE, help="Estimate the power of this layout instead.")
@make_option("--between-sd", float, "POINTS", "SD of mean synergy over experiments, for repeats.")
@make_option("--ic50-fold", float, "X", "The fold error of an IC50.", default=defaults.IC50_FOLD)
@make_count_option("--max-wells", "The maximum number of wells.", default=defaults.MAX_WELLS)
@click.option("--plate-size", type=options.PLATE_SIZE, help="Plan for these plates, and fill them.")
@make_option("--level", float, "X", "The confidence level of the analysis.", default=defaults.LEVEL)
@make_option("--min-effect", float, "POINTS", "As for analyze.", default=defaults.MIN_EFFECT)
@options.scheduler
@options.common
def command(study: Path, out: Path, report: bool, **settings: Any) -> None:
    """Find the fewest wells that will detect a synergy of two or three drugs."""
    from synkit.api.power.plan import plan_power
    from synkit.api.power.result import PowerResult

    inputs = [study, settings["design"]] if settings["design"] else [study]
    PowerResult.check_folder(out, inputs, report=report, plates=bool(settings["plate_size"]))
    with console.open_progress_bar() as progress:
        result = plan_power(study, progress=progress, **settings)
    console.save_and_print(result, out, report)
