"""``synkit compare-methods``."""

from pathlib import Path
from typing import Any

import click

from synkit.cli import console, options
from synkit.cli.options import make_count_option, make_option
from synkit.runtime import defaults


@click.command("compare-methods")
@make_option("--methods", str, "NAME,...", "The analysis methods to compare.", default="all")
@make_option(
    "--scenarios",
    str,
    "NAME,...",
    "Any of additive, bump, broad, potency, antagonism, mixed, outliers, rows, weak, sham and "
    "kong-lee.",
    default="additive,bump,potency,antagonism",
)
@make_count_option("--runs", "The number of experiments in each scenario.", 2, default=200)
@make_option("--resamples", int, "N", "Bootstrap resamples.", default=defaults.RESAMPLES)
@make_option("--level", float, "X", "The confidence level.", default=defaults.LEVEL)
@make_option("--min-effect", float, "POINTS", "As for analyze.", default=defaults.MIN_EFFECT)
@options.scheduler
@options.common
def command(out: Path, report: bool, **settings: Any) -> None:
    """Compare analysis methods on simulated experiments."""
    from synkit.api.simulation.simulate import SimulationResult, compare_analyses

    SimulationResult.check_folder(out, report=report)
    with console.open_progress_bar() as progress:
        result = compare_analyses(progress=progress, **settings)
    console.save_and_print(result, out, report)
