"""A linear mixed model for the dose means, and the estimation of its variance components.

    r ~ N(0, Σ),    Σ = Σₖ sₖ² XₖXₖᵀ + diag(Σₖ sₖ² vₖ / n + Σₖ sₖ² uₖ)

A random effect has the design matrix Xₖ. A noise component has the variance vₖ in each of a dose's
n wells, or uₖ in the dose as a whole. With α = Σ⁻¹r, the posterior mode of log sₖ is the fixed
point (MacKay 1992) of

    sₖ² = (sₖ⁴ αᵀKₖα + df · scale²) / (sₖ² tr(Σ⁻¹Kₖ) + df),    Kₖ = ∂Σ/∂sₖ²,

which is the component's sum of squares over its effective degrees of freedom. For well noise, the
variation between replicates adds to both.
"""

import functools
from collections.abc import Mapping

import attrs
import numpy as np

from synkit.analysis.anchored.priors import FIXED_DF, Component, Priors
from synkit.numerics.linalg import invert_positive_definite
from synkit.plugin.fit import CHUNK_SIZE
from synkit.runtime.arrays import Floats

MAX_STEPS, TOLERANCE = 20, 0.15
"""The fixed-point iteration stops once no variance changes by more than the fraction TOLERANCE."""

type ComponentArrays = Mapping[Component, Floats]


@attrs.frozen(eq=False)
class DoseMeans:
    """The sufficient statistics of the wells at each dose, each shaped (doses,)."""

    value: Floats
    counts: Floats
    sum_of_squares: Floats
    """About the mean, on `counts` − 1 degrees of freedom."""


@attrs.frozen(eq=False)
class Precision:
    """Σ⁻¹: `core` if `design` is None, and otherwise D⁻¹ − D⁻¹ design core designᵀ D⁻¹ (Woodbury).

    D is diag(`noise_variance`).
    """

    diagonal: Floats
    effective_df: Floats
    """sₖ² tr(Σ⁻¹Kₖ) for each random effect."""

    core: Floats
    design: Floats | None
    noise_variance: Floats
    """The variance of each dose's mean that is independent of all other doses."""

    well_variance: Floats
    """The variance of one well about its dose's true mean."""

    def compute_chi_square(self, residual: Floats, means: DoseMeans) -> float:
        """Return 1 + rᵀΣ⁻¹r over all wells, which is near the well count if the model fits."""
        within = (means.sum_of_squares / self.well_variance).sum()
        return float(residual @ self.multiply(residual) + within + 1)

    def multiply(self, values: Floats) -> Floats:
        """Return Σ⁻¹ `values`, for `values` shaped (doses,) or (doses, columns)."""
        if self.design is None:
            return self.core @ values
        noise = self.noise_variance.reshape(-1, *[1] * (values.ndim - 1))
        product = self.design @ (self.core @ (self.design.T @ (values / noise)))
        product -= values
        product /= -noise
        return product


class MixedModel:
    """The structure of Σ. An array of variances sₖ² follows the order of `components`.

    `effects` holds each Xₖ, shaped (doses, columns), `well_noise` each vₖ and `dose_noise` each uₖ.
    """

    def __init__(
        self,
        priors: Priors,
        effects: ComponentArrays,
        well_noise: ComponentArrays,
        dose_noise: ComponentArrays,
    ) -> None:
        effects = {component: design for component, design in effects.items() if design.shape[1]}
        self.priors, self.components = priors, [*effects, *well_noise, *dose_noise]
        self.design = np.hstack(list(effects.values()))
        self._widths = [design.shape[1] for design in effects.values()]
        self._starts = np.cumsum([0, *self._widths[:-1]])
        self._well_noise = np.array([*well_noise.values(), *(0 * u for u in dose_noise.values())])
        self._dose_noise = np.array([*(0 * v for v in well_noise.values()), *dose_noise.values()])

    def make_variances(self, initial: Mapping[Component, float]) -> Floats:
        """Return the variances in `initial`, and the squared prior scale of other components."""
        return np.array([initial.get(key, self.priors[key].scale ** 2) for key in self.components])

    def exclude_components(self, variances: Floats, *excluded: Component) -> Floats:
        """Return `variances` with those of the `excluded` components set to zero."""
        return np.where([component in excluded for component in self.components], 0.0, variances)

    def get_slice(self, component: Component) -> slice:
        """Return the columns of `design` that belong to a random effect."""
        index = self.components.index(component)
        return slice(self._starts[index], self._starts[index] + self._widths[index])

    def compute_column_sds(self, variances: Floats) -> Floats:
        """Return the SD of the coefficient of each column of `design`."""
        return np.sqrt(variances[: len(self._widths)]).repeat(self._widths)

    def compute_well_variance(self, variances: Floats) -> Floats:
        """Return Σₖ sₖ² vₖ, shaped (doses,)."""
        return variances[len(self._widths) :] @ self._well_noise

    def compute_total_noise(self, variances: Floats) -> Floats:
        """Return Σₖ sₖ² (vₖ + uₖ), the variance of one well about the model, shaped (doses,)."""
        return np.asarray(variances[len(self._widths) :] @ (self._well_noise + self._dose_noise))

    @functools.cached_property
    def _grams(self) -> Floats:
        """Each XₖXₖᵀ, shaped (random effects, doses²)."""
        bounds = zip(self._starts.tolist(), self._widths, strict=True)
        designs = (self.design[:, start : start + width] for start, width in bounds)
        return np.array([design @ design.T for design in designs]).reshape(len(self._widths), -1)

    def compute_precision(self, variances: Floats, counts: Floats) -> Precision:
        """Invert Σ for `counts` wells at each dose, in the smaller of its two dimensions."""
        design, effect_variances = self.design, variances[: len(self._widths)]
        dose_count, column_count = design.shape
        well_variance = self.compute_well_variance(variances)
        noise = well_variance / counts + variances[len(self._widths) :] @ self._dose_noise
        if dose_count <= column_count:
            covariance = effect_variances @ self._grams
            covariance[:: dose_count + 1] += noise
            core = invert_positive_definite(covariance.reshape(dose_count, dose_count))
            effective_df = effect_variances * (self._grams @ core.ravel())
            return Precision(core.diagonal(), effective_df, core, None, noise, well_variance)
        sds = self.compute_column_sds(variances)
        chunks = [slice(start, start + CHUNK_SIZE) for start in range(0, dose_count, CHUNK_SIZE)]
        whitened = (design[rows] / np.sqrt(noise[rows, None]) for rows in chunks)
        sd_products = np.outer(sds, sds)
        core = invert_positive_definite(
            sd_products * sum(chunk.T @ chunk for chunk in whitened) + np.eye(column_count)
        )
        effective_df = np.add.reduceat(1 - core.diagonal(), self._starts)
        core *= sd_products
        fitted_variance = [np.vecdot(design[rows] @ core, design[rows]) for rows in chunks]
        diagonal = (1 - np.concatenate(fitted_variance) / noise) / noise
        return Precision(diagonal, effective_df, core, design, noise, well_variance)

    def fit_variances(
        self, variances: Floats, precision: Precision, residual: Floats, means: DoseMeans
    ) -> tuple[Floats, Precision, bool]:
        """Iterate `variances` and Σ⁻¹ to the posterior mode. Also return whether that converged."""
        effect_count, within_df = len(self._widths), (means.counts - 1).clip(0)
        prior_df = np.array([self.priors[key].df for key in self.components])
        max_variances = np.array([self.priors[key].max_sd ** 2 for key in self.components])
        is_one_sided = np.array([self.priors[key].is_one_sided for key in self.components])
        prior_variances, column_sums = self.make_variances({}), self.design.sum(axis=0)
        is_raising, is_bounded = np.zeros((2, len(variances)), dtype=bool)
        is_rescaled = (prior_df < FIXED_DF) & (Component.WELL_NOISE in self.components)
        kinds = np.append(np.full(effect_count, 2), np.where(self._well_noise.any(axis=1), 0, 1))
        diagonals = self._well_noise / means.counts + self._dose_noise
        for _ in range(MAX_STEPS):
            alpha, well_variance = precision.multiply(residual), precision.well_variance
            scores = alpha @ self.design  # each effect's posterior mean, divided by its variance
            is_raising[:effect_count] = np.add.reduceat(scores * column_sums, self._starts) > 0
            is_bounded |= is_one_sided & is_raising  # never reset, or the iteration could cycle
            effect_forms = np.add.reduceat(scores**2, self._starts)
            within_forms = self._well_noise @ (means.sum_of_squares / well_variance**2)
            forms = np.concatenate([effect_forms, diagonals @ alpha**2 + within_forms])
            traces = diagonals @ precision.diagonal + self._well_noise @ (within_df / well_variance)
            df = np.concatenate([precision.effective_df, variances[effect_count:] * traces])
            factors = np.where(is_rescaled, self._compute_prior_factors(well_variance)[kinds], 1.0)
            squares = variances**2 * forms + prior_df * prior_variances * factors
            limits = np.where(is_bounded, prior_variances, max_variances)
            updated = np.minimum(squares / (df + prior_df), limits)
            if np.abs(updated / variances - 1).max() < TOLERANCE:
                return variances, precision, True
            variances, precision = updated, self.compute_precision(updated, means.counts)
        return variances, precision, False

    def _compute_prior_factors(self, well_variance: Floats) -> Floats:
        """Return the factors on scale² for well noise, dose noise and random effects.

        On a plate with more well noise than the prior expects, all errors are expected to be larger
        in proportion. A plate with less may still have large random effects, so those are never
        scaled down. Noise follows by the square root, so that a precise assay is fitted as precise.
        """
        prior_variance = self.priors[Component.WELL_NOISE].scale ** 2
        ratio = well_variance.sum() / len(well_variance) / prior_variance
        return np.array([ratio**0.5, max(ratio, ratio**0.5), max(ratio, 1.0)])
