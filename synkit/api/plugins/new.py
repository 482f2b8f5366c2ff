"""``synkit.new_plugin``: scaffolding for a plugin package."""

import re
import shlex
from importlib import resources
from os import PathLike
from pathlib import Path
from string import Template

import attrs

from synkit.io.storage.directory import write_directory
from synkit.plugin.registry import HOOK_BY_CONTRACT, NAME_PATTERN, NAME_RULE, load_registry
from synkit.runtime.errors import InputError, format_suggestion

MAX_NAME_LENGTH = 60


@attrs.frozen(repr=False)
class NewPlugin:
    """A generated plugin package. ``str(result)`` lists the commands to run next."""

    kind: str
    name: str
    folder: Path
    module: Path
    """The source file that defines the plugin."""

    def __str__(self) -> str:
        quoted_directory = shlex.quote(str(self.folder.absolute()))
        return (
            f"Wrote the {self.kind} plugin '{self.name}'. Its code is in {self.module}.\n\n"
            f"Install it, edit it and check it:\n"
            f"  pip install -e {quoted_directory}\n"
            f"  synkit plugins check {self.name}"
        )

    __repr__ = __str__


def new_plugin(kind: str, name: str, *, out: str | PathLike[str]) -> NewPlugin:
    """Generate an installable package with a working plugin of this kind, and its test.

    :param kind: The kind of plugin, as `list_plugins` names it, such as ``"kernel"``.
    :param name: The name by which users will choose the plugin.
    :param out: The output directory.
    """
    kinds = [contract.kind for contract in HOOK_BY_CONTRACT]
    if kind not in kinds:
        raise InputError(f"Unknown plugin kind '{kind}'. {format_suggestion(kind, kinds)}")
    if not NAME_PATTERN.fullmatch(name) or len(name) > MAX_NAME_LENGTH:
        raise InputError(f"Invalid plugin name '{name}'. Use up to {MAX_NAME_LENGTH} {NAME_RULE}.")
    words = [*re.split(r"[-_.]", name.lower()), kind]
    distribution, module = "-".join(["synkit", *words]), "_".join(["synkit", *words])
    for entry in load_registry().match_entries(kind, name):
        if entry.source != distribution:
            raise InputError(f"{entry.source} already has a {kind} named '{name}'. Choose another.")
    fields = {
        "kind": kind,
        "name": name,
        "distribution": distribution,
        "module": module,
        "cls": ("My" if name[0].isdigit() else "") + "".join(map(str.capitalize, words)),
    }
    template_by_file = {
        "pyproject.toml": "pyproject.toml",
        "README.md": "README.md",
        f"{module}.py": f"{kind}.py",
        f"test_{module}.py": "test.py",
    }
    template_directory = resources.files("synkit.plugin") / "templates"
    files = {
        file: Template((template_directory / f"{stem}.txt").read_text("utf-8")).substitute(fields)
        for file, stem in template_by_file.items()
    }
    write_directory(Path(out), files)
    return NewPlugin(kind, name, Path(out), Path(out, f"{module}.py"))
