"""The progress bar and the final output of commands."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from synkit.cli.flags import replace_keywords
from synkit.runtime.parallel import Progress

if TYPE_CHECKING:
    from synkit.api.result import Result


@contextmanager
def open_progress_bar() -> Iterator[Progress | None]:
    """Yield a callback that draws a bar on standard error, or None if that is not a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    import rich.console
    import rich.progress

    with rich.progress.Progress(console=rich.console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Starting", total=None)
        yield lambda label, completed, total: bar.update(
            task, description=label, completed=completed, total=total
        )


def save_and_print(result: Result, output_directory: Path, report: bool) -> None:
    result.save(output_directory, report=report)
    text = replace_keywords(str(result), click.get_current_context().command)
    click.echo(f"{text}\n\nResults are in {output_directory}")
