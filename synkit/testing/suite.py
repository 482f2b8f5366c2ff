"""Running a plugin's invariants, and reporting the outcomes."""

from collections.abc import Mapping

import attrs
import numpy as np
import pandas as pd

from synkit.plugin import Plugin
from synkit.plugin.registry import HOOK_BY_CONTRACT, load_registry, resolve_plugin
from synkit.runtime.errors import InputError, PluginError, format_suggestion
from synkit.runtime.parallel import limit_blas_threads
from synkit.testing import (
    common,
    criterion,
    criterion_rounds,
    dispenser,
    kernel,
    marginal,
    method,
    reader,
    reference,
    weights,
)
from synkit.testing.invariant import ConformanceError, Invariant, NotApplicable

_INVARIANTS_BY_KIND: dict[str, Mapping[str, Invariant]] = {
    "method": method.INVARIANTS,
    "marginal": marginal.INVARIANTS,
    "kernel": kernel.INVARIANTS,
    "weights": weights.INVARIANTS,
    "reference": reference.INVARIANTS,
    "criterion": {**criterion.INVARIANTS, **criterion_rounds.INVARIANTS},
    "reader": reader.INVARIANTS,
    "dispenser": dispenser.INVARIANTS,
}


@attrs.frozen
class Check:
    """One invariant, `law`, bound to a plugin. Calling it raises `AssertionError` if violated."""

    plugin: Plugin
    law: Invariant
    name: str = attrs.Factory(lambda self: self.law.__name__, takes_self=True)
    """The invariant's identifier in `Conformance.table` and in ``str(check)``."""

    def __str__(self) -> str:
        return f"{self.plugin}-{self.name}"

    @property
    def statement(self) -> str:
        """The invariant in one sentence, as ``synkit plugins check`` prints it."""
        return (self.law.__doc__ or self.name).splitlines()[0]

    def __call__(self) -> None:
        status, detail, cause = self.outcome()
        if status == "failed":
            raise AssertionError(
                f"The {self.plugin.kind} plugin '{self.plugin}' breaks a law. "
                f"{self.statement}\n{detail}"
            ) from cause

    def outcome(self) -> tuple[str, str, Exception | None]:
        """Run the check. Return `passed`, `skipped` or `failed`, the reason, and any exception."""
        try:
            with np.errstate(all="ignore"), limit_blas_threads():
                self.law(self.plugin)
        except NotApplicable as reason:
            return "skipped", str(reason), None
        except (ConformanceError, InputError) as error:
            return "failed", str(error), error
        except Exception as error:
            return "failed", f"{type(error).__name__}: {error}", error
        return "passed", "", None


@attrs.frozen(eq=False, repr=False)
class Conformance:
    """The outcomes of a plugin's checks. ``str(result)`` is what the command prints."""

    plugin: Plugin
    table: pd.DataFrame
    """One row per invariant: `law`, `statement`, `status` (passed, skipped or failed), `detail`."""

    @property
    def failed(self) -> tuple[str, ...]:
        """The names of the invariants that are violated."""
        return tuple(self.table["law"][self.table["status"] == "failed"])

    @property
    def passed(self) -> bool:
        return not self.failed

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        lines = []
        for _, statement, status, detail in self.table.itertuples(index=False):
            lines.append(f"  {status.replace('failed', 'FAILED'):<8} {statement}")
            lines += [f"{'':<13}{line}" for line in detail.splitlines()]
        verdict = "conforms" if self else f"breaks {len(self.failed)} of {len(self.table)} laws"
        return "\n".join([*lines, f"The {self.plugin.kind} plugin '{self.plugin}' {verdict}."])

    __repr__ = __str__


def checks(plugin: str | Plugin, *, kind: str | None = None) -> list[Check]:
    """List a callable `Check` for each invariant of the plugin's kind.

    :param plugin: An installed plugin's name, with any options, or an instance of its class.
    :param kind: The plugin's kind, needed only where plugins of two kinds share the name.
    """
    instance = _resolve_any_kind(plugin, kind)
    invariants = {**common.INVARIANTS, **_INVARIANTS_BY_KIND[instance.kind]}
    return [Check(instance, invariant, name) for name, invariant in invariants.items()]


def check_plugin(plugin: str | Plugin, *, kind: str | None = None) -> Conformance:
    """Check a plugin against every invariant of its kind, and tabulate the outcomes.

    :param plugin: An installed plugin's name, with any options, or an instance of its class.
    :param kind: The plugin's kind, needed only where plugins of two kinds share the name.
    """
    instance = _resolve_any_kind(plugin, kind)
    rows = [(check.name, check.statement, *check.outcome()[:2]) for check in checks(instance)]
    table = pd.DataFrame(rows, columns=["law", "statement", "status", "detail"])
    return Conformance(instance, table)


def _resolve_any_kind(plugin: str | Plugin, kind: str | None) -> Plugin:
    if isinstance(plugin, Plugin):
        return plugin
    if not isinstance(plugin, str):
        raise PluginError(f"Expected a plugin's name or an instance of its class, got {plugin!r}.")
    name, registry = plugin.partition(":")[0].strip(), load_registry()
    kinds = {entry.plugin.kind for entry in registry.match_entries(kind, name)}
    if len(kinds) > 1:
        kind_list = " and a ".join(sorted(kinds))
        raise PluginError(f"'{name}' names a {kind_list} plugin. Choose with `kind`.")
    if not kinds:
        names = [e.plugin.name for e in registry.entries if kind in (None, e.plugin.kind)]
        hint = " ".join([format_suggestion(name, names), *registry.failures])
        raise PluginError(f"No installed {kind or 'plugin'} is named '{name}'. {hint}")
    contract = next(contract for contract in HOOK_BY_CONTRACT if contract.kind in kinds)
    return resolve_plugin(contract, plugin)
