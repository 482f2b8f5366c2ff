"""The responses that the model fits: outliers are excluded, and censored readings are imputed."""

import functools

import attrs
import numpy as np
from scipy import special

from synkit.analysis.anchored.mixed import DoseMeans, MixedModel, Precision
from synkit.models.block import Block
from synkit.models.dose_groups import DoseGroups
from synkit.models.doses import rank_doses
from synkit.numerics.distributions import convert_z_to_t
from synkit.runtime.arrays import Bools, Floats

OUTLIER_Z_THRESHOLD = 3.2
"""Threshold on the studentized leave-one-out residual; two-sided tail probability 0.0014."""

NEIGHBOUR_Z_THRESHOLD, LOCAL_Z_THRESHOLD, MIN_SUPPORTING_RESIDUAL = 3.0, 2.5, 0.1
"""A candidate outlier is kept if one neighbour, or the local effect around it, has a residual of
the same sign that exceeds both its z threshold and 0.1. That holds for 1 true outlier in 150."""

MAX_OUTLIER_PASSES = 10
"""Each pass of the outlier search excludes the wells with the largest residuals."""

SINGLE_PASS_WELL_COUNT = 5000
"""With more wells than this, each has little leverage, and one pass excludes all outliers."""

OUTLIER_WEIGHT = 1e-6
"""Positive, so that a dose whose wells are all outliers still has a mean."""


@attrs.frozen(eq=False)
class ScreenedWells:
    """Each array has an element for each well, in the order of ``groups.well``."""

    groups: DoseGroups
    value: Floats
    """The fraction unaffected."""

    censoring: Floats
    """1 for a reading that is censored at no effect, −1 at full effect, and otherwise 0."""

    is_outlier: Bools
    is_exempt: Bools
    """Whether a well is exempt from the outlier search, as when its neighbours agree with it."""

    extra_variance: Floats
    """What a censored well or an outlier adds to its dose's sum of squares, beyond `value`."""

    @classmethod
    def from_block(cls, block: Block, groups: DoseGroups, is_exempt: Bools) -> ScreenedWells:
        """Infer censoring where two or more treated wells equal a bound, and none exceeds it."""
        value = block.scale.to_fraction(block.response[groups.well])
        censoring, is_outlier = np.zeros(len(value)), np.zeros(len(value), bool)
        if block.totals is None:
            is_treated = groups.drugs_given[groups.group] > 0
            for side, bound in ((1, 1.0), (-1, 0.0)):
                is_at_bound = np.abs(value - bound) < 1e-12
                if (is_at_bound & is_treated).sum() > 1 and (side * (value - bound)).max() < 1e-12:
                    censoring[is_at_bound] = side
        return cls(groups, _winsorize_responses(value), censoring, is_outlier, is_exempt, 0 * value)

    @functools.cached_property
    def means(self) -> DoseMeans:
        group, weights = self.groups.group, np.where(self.is_outlier, OUTLIER_WEIGHT, 1.0)
        counts = np.bincount(group, weights).astype(float)
        mean = np.bincount(group, weights * self.value) / counts
        squares = weights * (self.value - mean[group]) ** 2 + self.extra_variance
        return DoseMeans(mean, counts, np.bincount(group, squares).astype(float))

    def impute_censored(self, fitted: Floats, variance: Floats) -> ScreenedWells:
        """Give each censored well the moments of its dose's truncated N(`fitted`, `variance`)."""
        if not (indices := np.flatnonzero(self.censoring)).size:
            return self
        side, dose_indices = self.censoring[indices], self.groups.group[indices]
        bound, sd = (side + 1) / 2, np.sqrt(variance[dose_indices])
        z = (side * (bound - fitted[dose_indices]) / sd).clip(-8, 8)
        inverse_mills = np.exp(-(z**2) / 2) / (2 * np.pi) ** 0.5 / special.ndtr(-z)
        value, extra_variance = self.value.copy(), self.extra_variance.copy()
        value[indices] = bound + side * sd * (inverse_mills - z)
        extra_variance[indices] = sd**2 * (1 - inverse_mills * (inverse_mills - z))
        return attrs.evolve(self, value=value, extra_variance=extra_variance)

    def exclude_outliers(
        self, model: MixedModel, variances: Floats, prior_mean: Floats, local: Floats
    ) -> tuple[ScreenedWells, Precision]:
        """Exclude wells with extreme leave-one-out residuals, unless their neighbours agree.

        `local` is the design of the local effects. Also returns Σ⁻¹ for the remaining wells.
        """
        wells, group = self, self.groups.group
        is_single_pass = len(group) > SINGLE_PASS_WELL_COUNT
        threshold = float(convert_z_to_t(np.array(OUTLIER_Z_THRESHOLD), len(group) - 1))
        for _ in range(2 if is_single_pass else MAX_OUTLIER_PASSES):
            precision = model.compute_precision(variances, wells.means.counts)
            errors, z, noise = wells._compute_leave_one_out(prior_mean, precision)
            abs_z = np.where(wells.is_outlier | wells.is_exempt, 0.0, np.abs(z))
            if abs_z.max() <= threshold:
                break
            # An outlier inflates its neighbours' residuals, so a pass excludes only the largest.
            cutoff = threshold if is_single_pass else max(threshold, 0.9 * abs_z.max())
            wells = attrs.evolve(wells, is_outlier=wells.is_outlier | (abs_z >= cutoff))
        if not wells.is_outlier.any():
            return wells, precision

        is_outlier = wells.is_outlier & (np.abs(z) > threshold)
        is_exempt = self.is_exempt.copy()
        ranks, residual = rank_doses(self.groups.doses)[group], wells.means.value - prior_mean
        for well in np.flatnonzero(is_outlier):
            side, dose = np.sign(z[well]), group[well]
            agrees = (side * z > NEIGHBOUR_Z_THRESHOLD) & (side * errors > MIN_SUPPORTING_RESIDUAL)
            agrees &= np.abs(ranks - ranks[well]).sum(axis=1) <= 1
            agrees[well] = True
            column = local[:, local[dose].argmax()]
            solved = precision.multiply(column)
            information = column @ solved + 1e-9
            height = side * (residual @ solved) / information
            std_error = np.sqrt(noise[well] / precision.well_variance[dose] / information)
            min_height = max(MIN_SUPPORTING_RESIDUAL, LOCAL_Z_THRESHOLD * std_error)
            if agrees.sum() > 1 or (column[dose] > 0.5 and height > min_height):
                is_exempt |= agrees
        is_outlier &= ~is_exempt
        # An outlier contributes to the noise variance as a well at the threshold would.
        censored_variance = self.extra_variance * np.abs(self.censoring)
        extra = np.where(is_outlier, (OUTLIER_Z_THRESHOLD**2 - 1) * noise, censored_variance)
        screened = attrs.evolve(
            wells, is_outlier=is_outlier, is_exempt=is_exempt, extra_variance=extra
        )
        if abs_z.max() > threshold or (is_outlier != wells.is_outlier).any():
            precision = model.compute_precision(variances, screened.means.counts)
        return screened, precision

    def _compute_leave_one_out(
        self, prior_mean: Floats, precision: Precision
    ) -> tuple[Floats, Floats, Floats]:
        """Return each well's leave-one-out residual, the same studentized, and its noise variance.

        The last two are rescaled by the reduced chi-square statistic of the other wells.
        """
        means, group, is_outlier = self.means, self.groups.group, self.is_outlier
        mean_variance = precision.well_variance / means.counts
        fitted = means.value - mean_variance * precision.multiply(means.value - prior_mean)
        fitted_variance = mean_variance * (1 - mean_variance * precision.diagonal)
        residuals, noise = self.value - fitted[group], precision.well_variance[group]
        variance = (noise + np.where(is_outlier, 1, -1) * fitted_variance[group]).clip(1e-12)
        chi_square = precision.compute_chi_square(means.value - prior_mean, means)
        well_terms = np.where(is_outlier, 0, residuals**2 / variance)
        dispersion = (chi_square - well_terms).clip(1) / (~is_outlier).sum()
        errors = np.where(is_outlier, residuals, residuals * noise / variance)
        return errors, residuals / np.sqrt(variance * dispersion), noise * dispersion


def _winsorize_responses(fractions: Floats) -> Floats:
    """Clip `fractions` to their trimmed range, at least 0 to 1, widened by half on each side."""
    ordered, trim_count = np.sort(fractions), min(2 + len(fractions) // 100, len(fractions) // 8)
    low, high = min(ordered[trim_count], 0.0), max(ordered[-1 - trim_count], 1.0)
    return fractions.clip(low - (high - low) / 2, high + (high - low) / 2)
