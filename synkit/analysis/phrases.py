"""The names by which a methods paragraph refers to the plugins of an analysis."""

from collections.abc import Mapping
from typing import Any

_REFERENCES = {
    "loewe": "Loewe additivity",
    "generalized-loewe": "generalized Loewe additivity",
    "bliss": "Bliss independence",
    "hsa": "the highest single agent",
}
_MARGINALS = {
    "hill": "four-parameter Hill curves with a shared baseline",
    "log-linear": "lines for the logit of the response against log dose",
    "monotone-spline": "monotone splines in log dose",
}
_WEIGHTS = {"rademacher": "Rademacher", "mammen": "Mammen", "webb": "Webb"}


def describe_reference(name: str | None) -> str:
    """Name a reference model in prose. None is for a method that has its own null model."""
    if name is None:
        return "the method's model of no interaction"
    return _REFERENCES.get(name, f"the reference model '{name}'")


def describe_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return `options` with the plugins named in prose, and alpha as `significance`."""
    marginal, weights = options["marginal"], options["weights"]
    return {
        **options,
        "marginal": _MARGINALS.get(marginal, f"curves of the family '{marginal}'"),
        "reference": describe_reference(options["reference"]),
        "weights": _WEIGHTS.get(weights, weights),
        "level": f"{100 * options['level']:g}%",
        "significance": f"{1 - options['level']:.3g}",
    }
