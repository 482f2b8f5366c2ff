"""``synkit.list_plugins``: a table of the installed plugins."""

import attrs
import pandas as pd

from synkit.plugin.options import get_option_fields
from synkit.plugin.registry import HOOK_BY_CONTRACT, load_registry
from synkit.runtime.version import DISTRIBUTION


@attrs.frozen(eq=False, repr=False)
class PluginList:
    """The installed plugins. ``str(result)`` is what the command prints."""

    table: pd.DataFrame
    """One row per plugin: `kind`, `name`, `options` and defaults, `source`, `description`."""

    failures: tuple[str, ...]
    """An error message for each entry point that failed to load."""

    def __str__(self) -> str:
        width = max(map(len, self.table["name"]), default=0)
        keys = self.table.assign(name=self.table["name"].str.casefold())
        table = self.table.assign(is_duplicate=keys.duplicated(["kind", "name"], keep=False))
        lines = []
        for kind, rows in table.groupby("kind", sort=False):
            lines += ["", str(kind)]
            for _, name, options, source, description, is_duplicate in rows.itertuples(index=False):
                lines.append(f"  {name:<{width}}  {description}".rstrip())
                notes = [
                    f"options: {options}" if options else "",
                    f"from {source}" if source != DISTRIBUTION else "",
                    "unusable until one plugin of this name is uninstalled" if is_duplicate else "",
                ]
                if any(notes):
                    lines.append(f"  {'':<{width}}    {'; '.join(filter(None, notes))}")
        return "\n".join(lines[1:])

    __repr__ = __str__


def list_plugins() -> PluginList:
    """List every installed plugin, grouped by kind, with the built-in ones first."""
    registry = load_registry()
    rows = []
    for contract in HOOK_BY_CONTRACT:
        for entry in registry.entries:
            if issubclass(plugin := entry.plugin, contract):
                fields = get_option_fields(plugin)
                options = ", ".join(f"{name}={field.default}" for name, field in fields.items())
                description = (plugin.__doc__ or "").strip().partition("\n")[0]
                rows.append((contract.kind, plugin.name, options, entry.source, description))
    columns = ["kind", "name", "options", "source", "description"]
    return PluginList(pd.DataFrame(rows, columns=columns), registry.failures)
