"""The pluggy hook specifications. Each hook calls `register` once per plugin class."""

from collections.abc import Callable

import pluggy

from synkit.contracts.base import Plugin

ENTRY_POINT_GROUP = "synkit"

hookspec = pluggy.HookspecMarker(ENTRY_POINT_GROUP)
hookimpl = pluggy.HookimplMarker(ENTRY_POINT_GROUP)

type Register = Callable[[type[Plugin]], None]


@hookspec
def register_methods(register: Register) -> None:
    """Register subclasses of `Method`: analyses of a block of wells."""


@hookspec
def register_marginals(register: Register) -> None:
    """Register subclasses of `Marginal`: single-drug curves."""


@hookspec
def register_kernels(register: Register) -> None:
    """Register subclasses of `Kernel`: covariance functions."""


@hookspec
def register_weights(register: Register) -> None:
    """Register subclasses of `Weights`: wild-bootstrap multipliers."""


@hookspec
def register_references(register: Register) -> None:
    """Register subclasses of `Reference`: models of no interaction."""


@hookspec
def register_criteria(register: Register) -> None:
    """Register subclasses of `Criterion`: scores for designs."""


@hookspec
def register_readers(register: Register) -> None:
    """Register subclasses of `ExportReader` and `LayoutReader`: parsers of instruments' files."""


@hookspec
def register_dispensers(register: Register) -> None:
    """Register subclasses of `Dispenser`: instruments that fill plates."""
