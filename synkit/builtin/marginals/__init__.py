"""The built-in single-drug curves."""

from synkit.builtin.marginals.hill import Hill
from synkit.builtin.marginals.lines import Linear, LogLinear
from synkit.builtin.marginals.spline import MonotoneSpline
from synkit.plugin import Register, hookimpl


@hookimpl
def register_marginals(register: Register) -> None:
    for marginal in (Hill, LogLinear, Linear, MonotoneSpline):
        register(marginal)
