"""The two stages of Kong & Lee (2008): the margins (section 3.1), then the spline (3.2)."""

import attrs
import numpy as np

from synkit.analysis.kong_lee.spline import Spline
from synkit.contracts.guard import validate_array, wrap_plugin_errors
from synkit.fitting.least_squares import Model, minimise
from synkit.fitting.margins import Family
from synkit.models.block import Block
from synkit.models.dose_groups import DoseGroups
from synkit.models.link import Link
from synkit.plugin import Reference
from synkit.runtime.arrays import Floats
from synkit.runtime.errors import BlockError

ASSUMED_NOISE_SD = 0.02
"""Weights the data against the priors of curves with no closed-form fit. It is small, so that the
priors determine only the parameters of a flat drug."""


def transform_responses(block: Block, groups: DoseGroups, link: Link) -> Floats:
    """Return the responses of the wells in `groups` on the link's scale, which must be finite."""
    if block.scale.provisional and link.transform in ("logit", "probit"):
        raise BlockError(
            f"no controls fix the range of its raw signal, so it has no {link.transform}. "
            'Use `method="anchored"`, or a marginal with transform=identity'
        )
    fraction = block.scale.to_fraction(block.response[groups.well])
    transformed = link.to_curve(fraction)
    if (undefined := np.flatnonzero(~np.isfinite(transformed))).size:
        first = undefined[block.rows[groups.well[undefined]].argmin()]
        well = groups.well[first]
        doses = ", ".join(f"{d} {x:g}" for d, x in zip(block.drugs, block.doses[well], strict=True))
        others = f", nor have {len(undefined) - 1} other wells" if len(undefined) > 1 else ""
        raise BlockError(
            f"the well in row {block.rows[well]} ({doses}) is at {fraction[first]:.1%} of the "
            f"way from full effect to no effect, so it has no {link.transform}{others}. "
            'Use `method="anchored"`, which needs no transform'
        )
    return transformed


def build_transformed_surface(family: Family, reference: Reference, doses: Floats) -> Model:
    surface = family.surface(reference, doses)
    return lambda vectors: family.link.to_curve(surface(vectors))


def fit_margins(
    family: Family, reference: Reference, monotherapy: DoseGroups, means: Floats, start: Floats
) -> Floats:
    """Return the least-squares curve parameters for each row of transformed monotherapy `means`."""
    marginal = family.marginal
    with wrap_plugin_errors(marginal, "exact_fit"):
        if (exact := marginal.exact_fit(monotherapy.doses, monotherapy.counts, means)) is not None:
            shape = (len(means), *family.mean.shape)
            return family.vectors(validate_array(marginal, "exact_fit", shape, exact))
    model = build_transformed_surface(family, reference, monotherapy.doses)
    starts = np.tile(start, (len(means), 1))
    return minimise(model, starts, means, monotherapy.counts / ASSUMED_NOISE_SD**2, 1e-3)[0]


@attrs.frozen(eq=False)
class TwoStageFits:
    """Fits of both stages, with a row for each resample."""

    vectors: Floats
    residuals: Floats
    """The mean of Y_R at each dose: observed minus additive, and zero on the axes."""

    smoothing: Floats
    sigma: Floats
    coefficients: Floats


@attrs.frozen(eq=False)
class TwoStageModel:
    groups: DoseGroups
    family: Family
    reference: Reference
    spline: Spline

    def build_additive_model(self, doses: Floats) -> Model:
        return build_transformed_surface(self.family, self.reference, doses)

    def fit(
        self, expected: Floats, errors: Floats, start: Floats, newton_steps: int
    ) -> TwoStageFits:
        """Fit both stages to `expected`, by dose, plus each row of `errors`, by well."""
        groups, combined = self.groups, self.groups.combined
        group_starts = np.searchsorted(groups.group, np.arange(len(groups.doses)))
        mean_errors = np.add.reduceat(errors, group_starts, axis=1) / groups.counts
        within = errors**2 @ combined[groups.group].astype(float)
        within -= mean_errors**2 @ (groups.counts * combined)
        means = expected + mean_errors
        monotherapy = groups.subset(~combined)
        vectors = fit_margins(self.family, self.reference, monotherapy, means[:, ~combined], start)
        residuals = np.zeros(means.shape)
        residuals[:, combined] = means[:, combined] - self.build_additive_model(
            groups.doses[combined]
        )(vectors)
        with np.errstate(invalid="ignore"):  # the caller counts the resamples that fail
            smoothing, sigma = self.spline.estimate_reml(residuals, within.clip(0), newton_steps)
            coefficients = self.spline.predict_coefficients(residuals, smoothing)
        return TwoStageFits(vectors, residuals, smoothing, sigma, coefficients)
