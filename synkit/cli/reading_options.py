"""The command-line form of `synkit.io.options`, which control how a file is read."""

import click

from synkit.cli.options import FILE, CommaList, Decorator, combine_options

READINGS_FLAG = "--readings"


def _make_columns_option(flag: str, text: str) -> Decorator:
    return click.option(flag, type=CommaList(), metavar="COL,...", help=text)


block_options = combine_options(
    _make_columns_option("--doses", "The columns of doses."),
    _make_columns_option("--drugs", "The columns that name the drugs."),
    _make_columns_option("--block", "The columns that identify a block, or 'none'."),
    click.option("--sample", metavar="COL", help="The column of cell lines or samples, or 'none'."),
    _make_columns_option("--condition", "Columns that keep blocks apart, and are not repeats."),
    click.option(
        "--experiment",
        metavar="COL",
        help="The column of independent repeats, or 'none' if the blocks are not repeats.",
    ),
)

readout_options = combine_options(
    _make_columns_option("--response", "The response's column, or one for each replicate."),
    click.option("--total", metavar="COL", help="The number tested, if the response is a count."),
    click.option("--plate", metavar="COL", help="The column of plates, or 'none'."),
    click.option(
        READINGS_FLAG,
        type=FILE,
        multiple=True,
        metavar="FILE ...",
        callback=lambda _context, _option, files: files or None,
        help="A plate reader's exports, joined to the layout by plate and well.",
    ),
    click.option("--readout", metavar="NAME", help="Which of an export's readouts to use."),
    click.option(
        "--plate-order",
        metavar="PLATE,...",
        help="The layout's name for each plate of the readings, in their order.",
    ),
    click.option(
        "--orientation",
        metavar="[PLATE:]NAME,...",
        help="How plates lay in the reader: upright, rotated, mirrored-rows or mirrored-columns.",
    ),
    click.option(
        "--controls",
        metavar="WELL,...",
        help="Untreated wells that the layout does not list, such as A12-H12, or 'none'.",
    ),
    click.option(
        "--scale",
        type=click.Choice(["percent", "fraction", "signal", "growth", "gr"], case_sensitive=False),
        help="The readings' scale, if the file is ambiguous. growth runs from 100 to -100; "
        "gr converts a signal to growth rates, using the time-0 wells.",
    ),
    click.option(
        "--direction",
        type=click.Choice(["decreasing", "increasing"], case_sensitive=False),
        help="The readout's direction under an effective drug.  [default: inferred]",
    ),
    click.option("--decimal", type=click.Choice(".,"), help="The decimal mark in 1,234 or 1.234."),
    click.option(
        "--dose-scale",
        type=click.Choice(["linear", "log10", "neglog10", "log2", "ln"], case_sensitive=False),
        help="Whether the doses are logarithms, and to which base.",
    ),
    click.option(
        "--exclude", metavar="ITEM,...", help="Wells (C5, P2:C5) or plates (P2) to leave out."
    ),
    _make_columns_option("--ignore", "Columns that are to have no role."),
    click.option(
        "--import-spec", type=FILE, help="An import.toml to read by. Other options override it."
    ),
)


class ReadingsCommand(click.Command):
    """A command in which every argument from ``--readings`` to the next option is a value of it.

    click gives an option a fixed number of values, but a shell glob expands to any number.
    """

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        expanded_args: list[str] = []
        is_readings_value = False
        for argument in args:
            if argument.startswith("-"):
                is_readings_value = argument.partition("=")[0] == READINGS_FLAG
            elif is_readings_value and expanded_args[-1] != READINGS_FLAG:
                expanded_args.append(READINGS_FLAG)
            expanded_args.append(argument)
        return super().parse_args(ctx, expanded_args)
