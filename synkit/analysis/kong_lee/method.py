"""The analysis of one block, with the six-step wild bootstrap of section 3.3."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from synkit.analysis.kong_lee.comparison import describe_line_fits
from synkit.analysis.kong_lee.spline import Spline
from synkit.analysis.kong_lee.stages import TwoStageModel, transform_responses
from synkit.analysis.phrases import describe_options
from synkit.fitting.margins import Family, Margins, build_link
from synkit.fitting.resampling import wild_batches
from synkit.models.block import Block
from synkit.models.dose_groups import DoseGroups, require_curves
from synkit.models.link import Link
from synkit.numerics.distributions import compute_normal_critical_value
from synkit.plugin import Defines, Departure, Estimate, Fit, Method, Settings, Surface
from synkit.runtime.arrays import Floats
from synkit.runtime.citations import KONG_LEE
from synkit.runtime.errors import BlockError

MAX_KNOTS = 3000


_PARAGRAPH = (
    "The two-stage semiparametric model of Kong & Lee (2008) was used. First, {marginal} were "
    "fitted to the single-drug wells by least squares, and the response without interaction was "
    "computed from them by {reference}. Then the departure from that surface was fitted by a "
    "penalised spline ({kernel} kernel), with smoothing chosen by restricted maximum likelihood. "
    "Pointwise {level} intervals came from a wild bootstrap of both stages ({resamples:,} "
    "resamples, {weights} weights). A combination was called synergistic or antagonistic if its "
    "interval excluded zero, with no adjustment for the number of combinations."
)


class KongLee(Method):
    """Kong & Lee (2008) as published: two stages, and an interval at each dose."""

    name = "kong-lee"
    defines = Defines(surface=True, transformed=True, headline={"smoothing": "λ", "sigma": "σ"})
    defaults: ClassVar = {
        "marginal": "log-linear:transform=logit",
        "kernel": "thin-plate",
        "weights": "mammen",
        "reference": "loewe",
    }
    citations = (KONG_LEE,)

    def fit(
        self, block: Block, groups: DoseGroups, settings: Settings, rng: np.random.Generator
    ) -> Fit:
        require_curves(block, groups)
        link = build_link(settings.marginal, block.scale)
        treated = groups.subset(groups.drugs_given > 0)  # the controls are left out
        responses = transform_responses(block, treated, link)
        if len(treated.doses) > MAX_KNOTS:
            raise BlockError(
                f"it has {len(treated.doses):,} distinct doses, and kong-lee takes {MAX_KNOTS:,}. "
                'Use `method="anchored"`'
            )
        family = Family.of(
            settings.marginal, link, treated.doses, link.to_fraction(treated.mean(responses))
        )
        spline = Spline.from_knots(settings.kernel, treated.doses, treated.counts)
        stages = TwoStageModel(treated, family, settings.reference, spline)

        fit = stages.fit(
            np.zeros(len(treated.doses)), responses[None], family.start, newton_steps=4
        )  # step 1
        vector, features = fit.vectors[0], spline.build_features(treated.doses)
        additive = stages.build_additive_model(treated.doses)(fit.vectors)[0]
        _require_finite(additive[None], link, "the fit")
        undersmoothed, oversmoothed = additive + (
            spline.predict_coefficients(fit.residuals, fit.smoothing * np.array([0.5, 2.0]))
            @ features.T
        )
        residuals = responses - undersmoothed[treated.group]  # step 2
        resamples = [
            stages.fit(oversmoothed, residuals * weights, vector, newton_steps=1)  # steps 4 and 5
            for weights in wild_batches(settings.weights, rng, settings.resamples, len(responses))
        ]
        coefficients = np.vstack([resample.coefficients for resample in resamples])
        _require_finite(coefficients, link, "resamples")
        vectors = np.vstack([resample.vectors for resample in resamples])

        margins = Margins(block.drugs, family, vector, _compute_mse_factor(vectors - vector))
        errors = link.gain * (responses - additive[treated.group])
        covariance_factor = _compute_mse_factor(coefficients - fit.coefficients)

        def predict_departure(doses: Floats) -> Departure:
            terms = spline.build_features(doses)
            return Departure(terms @ fit.coefficients[0], terms @ covariance_factor)

        return Fit(
            groups=treated,
            surface=Surface(
                additive=lambda doses: stages.build_additive_model(doses)(fit.vectors)[0],
                departure=predict_departure,
                pointwise=compute_normal_critical_value(settings.level),  # equation 14
            ),
            margins=margins,
            estimates=_estimate_residual_sds(margins, treated, errors),
            details={
                "smoothing": float(fit.smoothing[0]),
                "sigma": abs(link.gain) * float(fit.sigma[0]),
                "resamples": settings.resamples,
            },
        )

    def describe(self, options: Mapping[str, Any]) -> str:
        return _PARAGRAPH.format(**describe_options(options))

    def remarks(self, block: Block, settings: Settings) -> list[str]:
        return [describe_line_fits(block, settings.marginal)]


def _compute_mse_factor(deviations: Floats) -> Floats:
    """Return F with F Fᵀ = the mean outer product of `deviations`, uncentred as in the paper."""
    return np.asarray(np.linalg.qr(deviations / np.sqrt(len(deviations)), mode="r")).T


def _require_finite(rows: Floats, link: Link, source: str) -> None:
    if failed_count := int((~np.isfinite(rows)).any(axis=1).sum()):
        location = source if len(rows) == 1 else f"{failed_count} of {len(rows)} {source}"
        raise BlockError(
            f"in {location}, the additive surface has no {link.transform} at some dose. "
            'Use `method="anchored"`'
        )


def _estimate_residual_sds(margins: Margins, groups: DoseGroups, errors: Floats) -> list[Estimate]:
    """Return each drug's residual SD about its own curve."""
    rows = []
    is_monotherapy = ~groups.combined[groups.group]
    for drug, dose in zip(margins.drugs, groups.doses[groups.group].T, strict=True):
        drug_errors = errors[is_monotherapy & (dose > 0)]
        residual_df = len(drug_errors) - len(margins.vector) / len(margins.drugs)
        rows.append(
            Estimate(
                drug,
                "sigma",
                np.sqrt(drug_errors @ drug_errors / residual_df) if residual_df > 0 else np.nan,
            )
        )
    return rows
