"""The posterior of the departure, and the score test of no departure.

The symbols are those of `model.py`. Each region of `regions.py` has a template s, the expected
shape of a departure in it. Under the null hypothesis, its score sᵀΣ₀⁻¹r has the variance sᵀΣ₀⁻¹s.
"""

import functools
from collections.abc import Iterator

import attrs
import numpy as np

from synkit.analysis.anchored.basis import AnchoredBasis
from synkit.analysis.anchored.local_effects import MIN_LOCAL_SD
from synkit.analysis.anchored.mixed import Precision
from synkit.analysis.anchored.model import LinearisedModel
from synkit.analysis.anchored.priors import Component
from synkit.analysis.regions import build_regions
from synkit.analysis.scan_statistic import RegionScores, scan_regions
from synkit.fitting.resampling import wild_batches
from synkit.models.doses import is_combination
from synkit.numerics.distributions import compute_normal_critical_value, compute_t_critical_value
from synkit.numerics.linalg import compute_cholesky, compute_covariance_factor
from synkit.plugin import Departure, Settings, Surface
from synkit.plugin.fit import Regions, ScanStatisticResult
from synkit.runtime.arrays import Floats, Ints

NUGGET_FRACTION = 1 / 3
"""A departure at a single dose is confounded with noise, and is not estimated. The intervals at
each dose allow for one with this fraction of the variance of the mean of its wells."""


@attrs.frozen(eq=False, kw_only=True)
class AnchoredPosterior:
    """Predicts the additive surface and the departure, at any doses shaped (doses, drugs)."""

    model: LinearisedModel
    basis: AnchoredBasis
    null_precision: Precision
    """Σ₀⁻¹."""

    column_indices: Ints
    """The columns of the basis that are in F."""

    column_sds: Floats
    """The prior SD of each of those columns' coefficients."""

    mean: Floats
    covariance_factor: Floats
    """β ~ N(mean, covariance_factor covariance_factorᵀ)."""

    nuisance_effects: Floats
    """The posterior mean of the coefficient of each column of ``model.mixed.design`` in X."""

    @classmethod
    def from_model(cls, model: LinearisedModel, basis: AnchoredBasis) -> AnchoredPosterior:
        mixed = model.mixed
        global_components = (
            Component.SMOOTH,
            Component.PRODUCTS,
            Component.PAIRS,
            *model.terms.departures,
        )
        null_variances = mixed.exclude_components(
            model.variances, *global_components, Component.LOCAL_EFFECTS
        )
        null_precision = mixed.compute_precision(null_variances, model.wells.means.counts)
        global_count = mixed.get_slice(global_components[-1]).stop
        global_sds = mixed.compute_column_sds(model.variances)[:global_count]
        sds = np.concatenate([global_sds, model.estimate_local_sds(basis.layout)[0]])
        indices = np.flatnonzero((sds > MIN_LOCAL_SD) | (np.arange(len(sds)) < global_count))
        design = basis.build_design(basis.doses, model.terms)[0][:, indices] * sds[indices]
        solved = null_precision.multiply(design)
        factor = compute_covariance_factor(design.T @ solved + np.eye(len(indices)))
        mean = factor @ (model.residual @ solved @ factor)
        alpha = null_precision.multiply(model.residual - design @ mean)
        return cls(
            model=model,
            basis=basis,
            null_precision=null_precision,
            column_indices=indices,
            column_sds=sds[indices],
            mean=mean,
            covariance_factor=factor,
            nuisance_effects=alpha @ mixed.design * mixed.compute_column_sds(null_variances) ** 2,
        )

    def get_effects(self, component: Component) -> Floats:
        """Return the posterior means of the coefficients of one component of X."""
        return self.nuisance_effects[self.model.mixed.get_slice(component)]

    def estimate_contrast(self, component: Component, contrast: Floats) -> tuple[float, float]:
        """Return the posterior mean and SD of `contrast` times the coefficients of a component."""
        mixed, columns = self.model.mixed, self.model.mixed.get_slice(component)
        weighted = contrast * mixed.compute_column_sds(self.model.variances)[columns] ** 2
        covariance = mixed.design[:, columns] @ weighted
        variance = contrast @ weighted - covariance @ self.model.precision.multiply(covariance)
        return float(contrast @ self.get_effects(component)), float(np.sqrt(variance.clip(0)))

    def predict_additive(self, doses: Floats) -> Floats:
        """Return the posterior mean of A + δ."""
        model, vector = self.model, self.model.curves.at
        terms, curves = model.terms, model.curves
        if not np.array_equal(doses, self.basis.doses):
            terms = model.additive.compute_terms(doses, vector)
            curves = model.additive.linearise_curves(doses, vector)
        value = terms.value + curves.jacobian @ (self.get_effects(Component.CURVES) - vector)
        for component, design in terms.deviations.items():
            value += design @ self.get_effects(component)
        return np.maximum(value, model.additive.floor)

    def predict_departure(self, doses: Floats) -> Departure:
        """Return the posterior of f."""
        is_tested = np.array_equal(doses, self.basis.doses)
        return self.tested_departure if is_tested else self._compute_departure(doses)

    @functools.cached_property
    def tested_departure(self) -> Departure:
        return self._compute_departure(self.basis.doses)

    def _compute_departure(self, doses: Floats) -> Departure:
        model, terms = self.model, self.model.terms
        noise = self.null_precision.well_variance / model.wells.groups.counts
        if doses is not self.basis.doses:
            terms = model.additive.compute_terms(doses, model.curves.at)
            noise = noise[self.basis.find_nearest_knots(doses)]
        design, remainder = self.basis.build_design(doses, terms)
        design = design[:, self.column_indices] * self.column_sds
        nugget = NUGGET_FRACTION * noise * is_combination(doses)
        remainder = self.column_sds[0] ** 2 * remainder + nugget
        return Departure(design @ self.mean, design @ self.covariance_factor, remainder)

    @functools.cached_property
    def degrees_of_freedom(self) -> float:
        """Of the noise variance: prior, residual and, by Satterthwaite's weights, replicate."""
        precision, counts = self.model.precision, self.model.wells.means.counts
        noise = precision.noise_variance
        within_df = (precision.well_variance / counts / noise) ** 2 @ (counts - 1).clip(0)
        prior_df = self.model.mixed.priors[Component.WELL_NOISE].df
        return float(prior_df + noise @ precision.diagonal + within_df)

    def build_surface(self, level: float) -> Surface:
        """Return the predictors, with t intervals and Šidák's band over the tested combinations."""
        count, df = self.model.wells.groups.combined.sum(), self.degrees_of_freedom
        return Surface(
            additive=self.predict_additive,
            departure=self.predict_departure,
            pointwise=compute_t_critical_value(level, df),
            simultaneous=compute_t_critical_value(level ** (1 / count), df),
            posterior_df=df,
        )

    def test_regions(self, settings: Settings, rng: np.random.Generator) -> ScanStatisticResult:
        """Test all regions by the standardised scores z = uᵀr, with u = Σ₀⁻¹s / √(sᵀΣ₀⁻¹s)."""
        groups, departure = self.model.wells.groups, self.tested_departure
        regions = build_regions(groups.doses[groups.combined], groups.counts[groups.combined])
        templates = self._build_templates(regions)
        filters = self.null_precision.multiply(templates)
        std_errors = np.sqrt(np.einsum("ij,ij->j", templates, filters)).clip(1e-12)
        filters /= std_errors
        scores = RegionScores(
            self._compute_robust_scores(filters, settings.level),
            self._resample_scores(filters, filters.T @ templates / std_errors, settings, rng),
        )
        value, factor = departure.value[groups.combined], departure.root[groups.combined]
        return scan_regions(regions, value, factor, scores, settings.level, self.degrees_of_freedom)

    def _compute_robust_scores(self, filters: Floats, level: float) -> Floats:
        """Return each z, or its smallest leave-one-out value if that is not significant.

        Only unreplicated doses are left out. Without dose j, z becomes
        (z − uⱼαⱼ/Pⱼⱼ) / √(1 − uⱼ²/Pⱼⱼ), where u is a column of `filters`, P = Σ₀⁻¹ and α = Pr.
        """
        residual, precision = self.model.residual, self.null_precision
        scores, is_unreplicated = residual @ filters, np.rint(self.model.wells.means.counts) == 1
        if not is_unreplicated.any():
            return scores
        scale = precision.diagonal[is_unreplicated, None] ** -0.5
        influence = filters[is_unreplicated] * scale
        dose_scores = precision.multiply(residual)[is_unreplicated, None] * scale
        deleted = (scores - influence * dose_scores) / np.sqrt((1 - influence**2).clip(1e-6))
        min_deleted = (np.sign(scores) * deleted).min(axis=0).clip(0)
        reduced = np.sign(scores) * np.minimum(min_deleted, np.abs(scores))
        return np.where(min_deleted > compute_normal_critical_value(level), scores, reduced)

    def _build_templates(self, regions: Regions) -> Floats:
        """Return each region's template s, shaped (doses, regions).

        It is an indicator for one dose, a radial function for a neighbourhood, and otherwise the
        prior covariance of the smooth and potency terms with their mean over the region.
        """
        is_combined, layout = self.model.wells.groups.combined, self.basis.layout
        priors, potency = self.model.mixed.priors, self.model.terms.departures[Component.POTENCY]
        smooth = priors[Component.SMOOTH].scale * layout.smooth
        design = np.column_stack([smooth, priors[Component.POTENCY].scale * potency])
        templates = design @ regions.compute_means(design[is_combined]).T
        is_neighbourhood = regions.center_indices >= 0
        centers = layout.points[is_combined][regions.center_indices[is_neighbourhood]]
        templates[:, is_neighbourhood] = layout.functions.evaluate_radial(layout.points, centers)
        is_single_dose = regions.members.sum(axis=1) == 1
        templates[:, is_single_dose] = 0
        templates[np.ix_(is_combined, is_single_dose)] = regions.members[is_single_dose].T
        return templates

    def _resample_scores(
        self, filters: Floats, correlation: Floats, settings: Settings, rng: np.random.Generator
    ) -> Iterator[Floats]:
        """Yield batches of null scores by the wild bootstrap, shaped (regions, resamples).

        Each dose's residual gets a random weight. The rest of the scores' `correlation`, from the
        random effects and from the noise that the fit absorbed, is drawn from a normal.
        """
        precision, dose_count = self.model.precision, len(filters)
        noise = precision.noise_variance
        observed = filters.T * (noise * precision.multiply(self.model.residual))
        expected = filters.T * (noise * np.sqrt(precision.diagonal.clip(0)))
        remainder = correlation - expected @ expected.T + 1e-6 * np.eye(len(correlation))
        factor = np.hstack([observed, compute_cholesky(remainder)])
        factor = (factor / np.linalg.norm(factor, axis=1, keepdims=True)).astype(np.float32)
        wild_factor, normal_factor = factor[:, :dose_count], factor[:, dose_count:]
        for weights in wild_batches(settings.weights, rng, settings.resamples, dose_count):
            normal = rng.standard_normal((len(remainder), len(weights)), dtype=np.float32)
            yield wild_factor @ weights.T.astype(np.float32) + normal_factor @ normal
