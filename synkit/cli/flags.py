"""Translation of the keywords in the library's messages to command-line flags."""

import re

import click

_KEYWORD = re.compile(r'`([a-z_]+)(?:=("?)([^`"]*)\2)?`')
"""A keyword such as `min_effect`, `jobs=1` or `method="anchored"`, with the backquotes."""


def replace_keywords(message: str, command: click.Command | None) -> str:
    """Replace each keyword in `message` that is an option of `command` by its flag."""
    commands = command.commands.values() if isinstance(command, click.Group) else [command]
    parameters = [parameter for member in commands if member for parameter in member.params]
    options = [parameter for parameter in parameters if isinstance(parameter, click.Option)]
    flags = {option.name: max(option.opts, key=len) for option in options}

    def format_flag(match: re.Match[str]) -> str:
        keyword, _, value = match.groups()
        if keyword not in flags:
            return match.group()
        return f"{flags[keyword]} {value}" if value else flags[keyword]

    return _KEYWORD.sub(format_flag, message)
