"""The anchored analysis of one block."""

import itertools
import math
from collections.abc import Mapping
from typing import Any, ClassVar

import attrs
import numpy as np

from synkit.analysis.anchored.errors import PlateErrors
from synkit.analysis.anchored.inference import AnchoredPosterior
from synkit.analysis.anchored.model import fit_model
from synkit.analysis.anchored.priors import DEFAULT_PRIORS, Component
from synkit.analysis.anchored.wells import ScreenedWells
from synkit.analysis.phrases import describe_options
from synkit.builtin.marginals.hill import Hill
from synkit.builtin.references import Bliss
from synkit.fitting.margins import Margins
from synkit.models.block import Block
from synkit.models.dose_groups import DoseGroups, require_single_drugs
from synkit.plugin import Defines, Fit, Method, Settings
from synkit.runtime import wording
from synkit.runtime.citations import KONG_LEE

MIN_REPORTED_GAIN = 0.07
"""An edge effect or a range of plate gains gets a note if it exceeds this fraction of signal."""

MIN_EDGE_Z = 3.0
"""An edge effect must also exceed this many posterior SDs, since a departure can resemble one."""

_METHODS_TEMPLATE = (
    "Single drugs were described by {marginal}, under weak priors, from which the response without "
    "interaction was computed by {reference} (by Bliss independence wherever a drug had only one "
    "dose and that could not be computed). Building on Kong & Lee (2008), the departure from that "
    "surface was modelled as the sum of a Gaussian process in log dose ({kernel} kernel), a shift "
    "in potency, a drift in the curves and local effects, all zero wherever at most one drug is "
    "given. One linear mixed model held the departure, the curves' parameters, their deviation "
    "from the assumed form "
    "within and past the tested doses, errors of dilution series, dose levels, plate edges and "
    "plate gains, and the noise; its variance components were taken at their posterior mode. "
    "Clipped readings were treated as censored, and isolated outliers were excluded. The "
    "hypothesis of no departure was tested by the largest score over a family of dose regions, "
    "calibrated by a wild bootstrap ({weights} weights; {resamples:,} resamples) and, below the "
    "resolution of the resamples, by Bonferroni's bound. A block was said to depart if "
    "p ≤ {significance} and some region had a mean departure of at least {min_effect:g} points "
    "whose {level} interval, allowing for the search, excluded zero; and otherwise to be additive "
    "if the interval for its mean lay within ±{min_effect:g} points."
)


class Anchored(Method):
    """A smooth departure that is zero on the axes, with a band and a test of the whole block."""

    name = "anchored"
    defines = Defines(surface=True, band=True, test=True)
    defaults: ClassVar = {
        "marginal": "hill",
        "kernel": "thin-plate",
        "weights": "rademacher",
        "reference": "loewe",
    }
    citations = (KONG_LEE,)

    def fit(
        self, block: Block, groups: DoseGroups, settings: Settings, rng: np.random.Generator
    ) -> Fit:
        settings, notes = _resolve_single_dose_settings(block, groups, settings)
        distinct = groups.without_copies(block)
        fit = fit_model(block, distinct, settings, DEFAULT_PRIORS)
        model, family = fit.model, fit.model.additive.family
        posterior = AnchoredPosterior.from_model(model, fit.basis)
        scan = posterior.test_regions(settings, rng)
        monotherapy_weights = model.precision.noise_variance[~distinct.combined] ** -0.5
        total_variance = distinct.counts @ model.mixed.compute_total_noise(model.variances)
        return Fit(
            groups=groups,
            surface=posterior.build_surface(settings.level),
            p_value=scan.p_value,
            search=scan,
            reference=settings.reference,
            margins=Margins.at(block.drugs, family, fit.monotherapy_fit, monotherapy_weights),
            reported=Margins(
                block.drugs, family, model.curves.at, fit.curve_covariance_factor, model.converged
            ),
            outliers=distinct.well[model.wells.is_outlier],
            details={
                "sigma": abs(block.scale.span) * math.sqrt(total_variance / len(distinct.well)),
                "resamples": settings.resamples,
            },
            notes=notes + _describe_censoring(model.wells) + _describe_gains(posterior, fit.errors),
        )

    def describe(self, options: Mapping[str, Any]) -> str:
        return _METHODS_TEMPLATE.format(**describe_options(options))


def _resolve_single_dose_settings(
    block: Block, groups: DoseGroups, settings: Settings
) -> tuple[Settings, list[str]]:
    """Fall back to Hill curves and Bliss if a drug has one monotherapy dose, and return notes."""
    require_single_drugs(block, groups, min_dose_count=1)
    single_dose_drugs = list(itertools.compress(block.drugs, groups.doses_alone < 2))
    if not single_dose_drugs:
        return settings, []
    cause, notes = f"With only one dose alone of {wording.format_list(single_dose_drugs)}", []
    if not isinstance(settings.marginal, Hill) and settings.marginal.monotone:
        notes.append(f"{cause}, the marginal '{settings.marginal}' has no fit, so 'hill' is used.")
        settings = attrs.evolve(settings, marginal=Hill())
    if settings.reference.dose_equivalence:
        notes.append(f"{cause}, Loewe additivity cannot be computed, so the reference is Bliss.")
        settings = attrs.evolve(settings, reference=Bliss())
    return settings, notes


def _describe_censoring(wells: ScreenedWells) -> list[str]:
    sides = {1: "no effect", -1: "full effect"}
    return [
        f"{count:,} readings lie exactly at {name} and none beyond, so they are taken as cut off."
        for side, name in sides.items()
        if (count := int((wells.censoring == side).sum()))
    ]


def _describe_gains(posterior: AnchoredPosterior, errors: PlateErrors) -> list[str]:
    """Report large gains, which are part of `observed` but of neither `additive` nor `fitted`."""
    components, notes = posterior.model.mixed.components, []
    if Component.EDGE in components:
        design = errors.gains[Component.EDGE]
        outermost, innermost = design.sum(axis=1).argmax(), design.sum(axis=1).argmin()
        edge, sd = posterior.estimate_contrast(
            Component.EDGE, design[outermost] - design[innermost]
        )
        if abs(edge) > max(MIN_REPORTED_GAIN, MIN_EDGE_Z * sd):
            side = "high" if edge > 0 else "low"
            notes.append(
                f"The outer wells seem to read {abs(edge):.0%} {side}; this is allowed for."
            )
    if Component.PLATE_GAIN in components:
        extent = np.ptp(posterior.get_effects(Component.PLATE_GAIN))
        if extent > MIN_REPORTED_GAIN:
            notes.append(f"The plates' gains seem to differ by {extent:.0%}; this is allowed for.")
    return notes
