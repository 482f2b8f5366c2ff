"""``synkit plugins``."""

from pathlib import Path

import click

from synkit.cli import options


@click.group("plugins")
def command() -> None:
    """List the installed plugins, check one, or create your own."""


@command.command("list")
def list_installed_plugins() -> None:
    """Show every installed plugin, with its options."""
    from synkit.api.plugins.listing import list_plugins

    click.echo(list_plugins())


@command.command("check")
@click.argument("name")
@click.option(
    "--kind", type=str.lower, metavar="KIND", help="Needed only where two kinds share the name."
)
def check_conformance(name: str, kind: str | None) -> None:
    """Test a plugin against the laws of its kind, and exit with 1 if it violates one.

    Options may follow the name, as in power-exponential:p=1.5.
    """
    from synkit.testing import check_plugin

    result = check_plugin(name, kind=kind)
    click.echo(result)
    if not result.passed:
        raise SystemExit(1)


@command.command("new")
@click.argument("kind", type=str.lower)
@click.argument("name")
@options.out
def create_plugin(kind: str, name: str, out: Path) -> None:
    """Write a package that holds a working plugin and its test.

    KIND is a heading of `synkit plugins list`, such as method, kernel or criterion.
    """
    from synkit.api.plugins.new import new_plugin

    click.echo(new_plugin(kind, name, out=out))
