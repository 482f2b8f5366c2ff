"""``synkit compare``."""

from pathlib import Path
from typing import Any

import click

from synkit.cli import console, options, reading_options
from synkit.cli.options import make_count_option, make_files_option, make_list_option, make_option


@click.command("compare", cls=reading_options.ReadingsCommand)
@click.argument("study", type=options.FILE)
@make_list_option(
    "--runs", int, "The design sizes to compare, each run with the study's replicates."
)
@make_list_option("--wells", int, "Or the budgets of wells.  [default: those of --design]")
@click.option(
    "--criteria", metavar="NAME,...", help="Criteria to compare.  [default: all installed]"
)
@make_files_option("--design", "An external design, with a column for each drug.")
@make_option("--baseline", str, "NAME", "The design to test the others against.", default="random")
@click.option(
    "--objective",
    type=click.Choice(["prediction", "power", "regret"]),
    help="What ranks the designs.  [default: regret with --rounds, or prediction]",
)
@make_count_option("--rounds", "Rounds of that size. Criteria see the earlier rounds' readings.")
@make_option("--method", str, "NAME", "For power, the analysis method.  [default: anchored]")
@make_option("--effect", float, "POINTS", "For power, the peak synergy.  [default: 15]")
@click.option(
    "--truth",
    metavar="hill|network|FILE",
    help="Run each design on random dose-response surfaces, on the network or on a complete table "
    "of readings, and check its predictions.  [default: the study's network, or hill if needed]",
)
@click.option("--sd", type=float, metavar="POINTS", help="The noise SD of one well.  [default: 5]")
@make_count_option("--seeds", "Repeats, for standard errors.  [default: 8 when simulating, or 1]")
@make_list_option("--prior-ratio", float, "Design with each, and evaluate with the study's.")
@make_list_option("--phi", float, "As --prior-ratio, for phi.")
@click.option(
    "--kernel",
    multiple=True,
    metavar="NAME",
    help="As --prior-ratio, for a kernel. May be repeated.",
)
@click.option("--match/--no-match", default=True, help="Try larger designs, to match the best.")
@reading_options.readout_options
@options.starts
@options.scheduler
@options.common
def command(study: Path, out: Path, report: bool, kernel: tuple[str, ...], **settings: Any) -> None:
    """Compare design criteria on one study."""
    from synkit.api.comparison.compare import compare_designs
    from synkit.api.comparison.result import ComparisonResult

    inputs = [study, *settings["design"], *(settings["readings"] or ())]
    inputs += [Path(settings["truth"])] if settings["truth"] else []
    ComparisonResult.check_folder(out, [path for path in inputs if path.is_file()], report=report)
    with console.open_progress_bar() as progress:
        result = compare_designs(
            study, kernel=",".join(kernel) or None, progress=progress, **settings
        )
    console.save_and_print(result, out, report)
