"""The methods paragraph of the pages of designs, sample sizes and comparisons."""

import numpy as np

from synkit.models import provenance
from synkit.report.design.data import DesignContext
from synkit.runtime.wording import format_count, format_list

_OBJECTIVES = {
    "integrated-variance": "to minimise the mean squared error of prediction over the candidates",
    "max-entropy": "by maximum entropy",
    "d-optimal": "by D-optimality",
    "bayesian-d": "by Bayesian D-optimality",
    "uniform": "to minimise the centred L2 discrepancy, which spreads them evenly",
    "expected-improvement": "for the expected improvement in the best predicted response",
    "gp-only": "by maximum entropy of the Gaussian process alone",
}
_CURVE_SOURCES = {
    provenance.FROM_PILOT: "fitted to pilot data",
    provenance.FROM_READINGS: "fitted to the earlier runs",
    provenance.FROM_DRUGS: "drawn from a prior set by the listed doses and any stated IC50 and "
    "slope",
}


def describe_objective(criterion: str) -> str:
    """Return the phrase that completes "the runs were chosen"."""
    return _OBJECTIVES.get(criterion, f"by the criterion '{criterion}'")


def describe_methods(context: DesignContext, selection: str) -> str:
    """Describe the model, candidates and precision. `selection` says how runs were chosen."""
    region, has_curves = context.region, "curves" in context.model_values
    model = _describe_curve_model(context) if has_curves else _describe_terms_model(context)
    names = ", ".join(region.constraints)
    constraints = f" that met the constraints ({names})" if names else ""
    return (
        f"{model} The candidates were the combinations of the listed doses{constraints}. "
        f"With synkit (seed {context.seed}), {selection} "
        "Precision is the average relative mean squared error (ARMSE): the mean squared error of "
        "prediction over the variance before any run, averaged over "
        f"{'all' if region.listed else 'a sample of'} the candidates outside the design."
    )


def _describe_curve_model(context: DesignContext) -> str:
    values, source = context.model_values, _CURVE_SOURCES[context.model_sources["curves"]]
    return (
        "The response was modelled, in the form of Huang, Fang & Tan (2018), as the leading modes "
        f"of variation of each drug's Hill curve, {source}, plus a Gaussian process f "
        f"({values['kernel']} kernel, φ = {values['phi']:.3g}, on coordinates stretched where the "
        "curves fall) and independent error. Relative to the variance of f, the error variance of "
        f"a well was {values['noise_ratio']:.3g}."
    )


def _describe_terms_model(context: DesignContext) -> str:
    values, sources = context.model_values, context.model_sources
    terms = format_count(len(values["terms"]), "regression term")
    if sources["terms"] == provenance.FROM_NETWORK:
        terms += ", selected by their sensitivity indices in a simulated signalling network"
    min_phi, max_phi = np.min(context.model.phi), np.max(context.model.phi)
    phi = f"φ from {min_phi:.3g} to {max_phi:.3g} by drug"
    if min_phi == max_phi:
        phi = f"φ = {min_phi:.3g}"
    pilot_keys = [key.replace("_", " ") for key in values if provenance.FROM_PILOT in sources[key]]
    pilot = f" Pilot data gave the {format_list(pilot_keys)}." if pilot_keys else ""
    return (
        "Following Huang, Fang & Tan (2018), the response was modelled as an intercept and "
        f"{terms}, plus a Gaussian process f ({values['kernel']} kernel, {phi}) and independent "
        f"error. Relative to the variance of f, the prior ratio was {values['prior_ratio']:.3g} "
        f"and the error variance of a well was {values['noise_ratio']:.3g}.{pilot}"
    )
