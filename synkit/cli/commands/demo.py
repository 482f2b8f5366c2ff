"""``synkit demo``."""

from pathlib import Path

import click

import synkit
from synkit.cli import console, options
from synkit.cli.options import make_option


@click.command("demo")
@make_option("--out", options.DIRECTORY, "DIR", "The output directory.", default="synkit-demo")
@options.report
@options.seed
@options.jobs
def command(out: Path, report: bool, rng: int, jobs: int | None) -> None:
    """Write the example files, and run an analysis and a design."""
    files = synkit.write_examples(out)
    wells, study = files["umscc22b.csv"], files["apoptosis.toml"]

    click.secho(f"$ synkit analyze {wells} --out {out / 'analysis'}\n", bold=True)
    console.save_and_print(synkit.analyze(wells, rng=rng, jobs=jobs), out / "analysis", report)

    arguments = f"{study} --runs 60 --plate-size 384 --out {out / 'design'}"
    click.secho(f"\n$ synkit design {arguments}\n", bold=True)
    with console.open_progress_bar() as progress:
        design = synkit.build_design(
            study, runs=60, plate_size=384, rng=rng, jobs=jobs, progress=progress
        )
    console.save_and_print(design, out / "design", report)
    if report:
        click.echo("\nOpen report.html in either directory.")
