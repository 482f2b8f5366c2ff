"""Options that several commands share, and factories for options."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from synkit.runtime import defaults

type Decorator = Callable[[Callable[..., None]], Callable[..., None]]

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
DIRECTORY = click.Path(file_okay=False, path_type=Path)
PLATE_SIZE = click.Choice([96, 384, 1536])


class CommaList(click.ParamType):  # type: ignore[type-arg]
    """Values of one type, separated by commas."""

    name = "list"

    def __init__(self, item_type: Any = str) -> None:
        self.item_type = click.types.convert_type(item_type)

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> tuple[Any, ...]:
        if not isinstance(value, str):
            return tuple(value)
        return tuple(self.item_type.convert(part.strip(), param, ctx) for part in value.split(","))


def combine_options(*options: Decorator) -> Decorator:
    """Return one decorator that adds all of `options`, listed in this order by ``--help``."""

    def add_options(command: Callable[..., None]) -> Callable[..., None]:
        for option in reversed(options):
            command = option(command)
        return command

    return add_options


def make_option(flag: str, value_type: Any, metavar: str, text: str, **settings: Any) -> Decorator:
    """Make an option whose help is `text`, followed by its default if `settings` has one."""
    settings |= {"type": value_type, "metavar": metavar, "help": text, "show_default": True}
    return click.option(flag, **settings)


def make_count_option(flag: str, text: str, minimum: int = 1, **settings: Any) -> Decorator:
    return make_option(flag, click.IntRange(min=minimum), "N", text, **settings)


def make_list_option(flag: str, item_type: type, text: str, **settings: Any) -> Decorator:
    metavar = "N,..." if item_type is int else "X,..."
    return make_option(flag, CommaList(item_type), metavar, text, **settings)


def make_files_option(flag: str, text: str) -> Decorator:
    return make_option(flag, FILE, "FILE", f"{text} May be repeated.", multiple=True)


out = make_option("--out", DIRECTORY, "DIR", "The output directory.", required=True)
report = click.option("--report/--no-report", default=True, help="Write report.html, or skip it.")
seed = click.option(
    "--seed",
    "rng",
    type=click.IntRange(min=0),
    default=defaults.SEED,
    show_default=True,
    metavar="N",
    help="The random seed. The same seed gives the same numbers.",
)
jobs = make_count_option("--jobs", "The number of cores to use.  [default: all]")
scheduler = make_option("--scheduler", str, "ADDRESS", "Run on this dask scheduler's workers.")
common = combine_options(out, seed, jobs, report)

starts = make_count_option(
    "--starts", "Random starts of each search.  [default: 4, or 2 above 100 runs]"
)
criterion = click.option(
    "--criterion",
    default="integrated-variance",
    show_default=True,
    metavar="NAME",
    help="The criterion to optimise. `synkit plugins list` shows the choices.",
)
dispenser = click.option(
    "--dispenser",
    metavar="NAME",
    help="The dispenser to write files for: echo, d300e or a plugin.  "
    "[default: the study's, or echo]",
)
