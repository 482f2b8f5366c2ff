"""The ``synkit`` command: discovery of subcommands, and translation of errors to messages."""

import atexit
import gc
import importlib
import io
import logging
import os
import pkgutil
import sys
import warnings
from typing import Any

import click

from synkit.cli import commands
from synkit.cli.flags import replace_keywords
from synkit.runtime.errors import InputError
from synkit.runtime.processes import ACCELERATE_THREADS_VARIABLE

INTERRUPT_EXIT_CODE = 130
OUT_OF_MEMORY_MESSAGE = (
    "The computer ran out of memory, and no earlier result was changed. "
    "Close other programs, use fewer cores, or split the work into smaller files or studies."
)


class BadInputError(click.ClickException):
    exit_code = 2


class SynkitGroup(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        def format_message(message: Warning | Exception | str) -> str:
            return replace_keywords(str(message), self.commands.get(ctx.invoked_subcommand or ""))

        def show_warning(message: Warning | str, *_: object, **__: object) -> None:
            print(f"Warning: {format_message(message)}", file=sys.stderr)

        with warnings.catch_warnings():
            warnings.showwarning = show_warning
            try:
                return super().invoke(ctx)
            except InputError as error:
                raise BadInputError(format_message(error)) from error
            except KeyboardInterrupt:
                click.echo("Interrupted.", err=True)
                ctx.exit(INTERRUPT_EXIT_CODE)
            except MemoryError as error:
                raise click.ClickException(OUT_OF_MEMORY_MESSAGE) from error
            except BrokenPipeError:
                raise
            except OSError as error:
                prefix = f"{error.filename}: " if error.filename else ""
                raise BadInputError(f"{prefix}{error.strerror or error}.") from error


@click.group(cls=SynkitGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="synkit-combo", prog_name="synkit")
def cli() -> None:
    """Design and analyse drug-combination studies."""


for module in pkgutil.iter_modules(commands.__path__):
    cli.add_command(importlib.import_module(f"{commands.__name__}.{module.name}").command)


def main() -> None:
    # Collecting garbage among numba's and pandas' long-lived objects costs a third of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    os.environ.setdefault(ACCELERATE_THREADS_VARIABLE, "1")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Windows gives redirected output a code page that lacks λ, ≤ and many drugs' names.
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    logger = logging.getLogger("synkit")
    logger.addHandler(logging.StreamHandler())
    logger.setLevel(logging.INFO)
    try:
        cli()
    except SystemExit as exit_request:
        if exit_request.code == INTERRUPT_EXIT_CODE:
            # After Ctrl-C, do not wait for threads that are still inside compiled code.
            sys.stderr.flush()
            os._exit(INTERRUPT_EXIT_CODE)
        raise
