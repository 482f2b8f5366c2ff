"""The linear mixed model behind the estimate, the intervals and the verdict.

The mean fraction unaffected at the doses d is

    y(d) = A(d; θ) + δ(d) + f(d) + e(d) + ε(d).

A   The reference surface of the curves with parameters θ, bounded below (`additive.py`).
δ   The deviation of the true curves from the marginal, within the tested doses and above them,
    propagated to the combinations by the reference. A + δ is reported as `additive`.
f   The departure, zero wherever at most one drug is dosed: a smooth surface, a potency shift, a
    drift of the curves, and local effects (`basis.py`, `local_effects.py`).
e   Random effects of dilution series, dose levels, plate rows, columns, edges and gains
    (`errors.py`).
ε   Independent noise of each well and of each dose.

With A linearised at θ₀, with the Jacobian J, each term is a design matrix times normal effects:

    r = y − A(θ₀) + Jθ₀ = Fβ + Xb + ε,    β, b ~ N(0, I),    Σ₀ = XXᵀ + Var ε.

F holds the departure's columns and X all others, each times the SD of its variance component. The
SDs have the priors in `priors.py`, and are fixed at their posterior mode (`mixed.py`). Then

    β | y ~ N(C FᵀΣ₀⁻¹r, C),    C = (I + FᵀΣ₀⁻¹F)⁻¹

gives the estimate and the intervals, and r ~ N(0, Σ₀) is the null hypothesis, which `inference.py`
tests. The model is linearised twice: at an initial fit to the monotherapy wells, and at the
posterior mode of θ. Each time, censored readings are imputed and outliers excluded (`wells.py`).
"""

from collections.abc import Mapping

import attrs
import numpy as np

from synkit.analysis.anchored.additive import SECANT_STEP, AdditiveSurface, AdditiveTerms
from synkit.analysis.anchored.basis import AnchoredBasis
from synkit.analysis.anchored.errors import PlateErrors
from synkit.analysis.anchored.layout import Layout
from synkit.analysis.anchored.local_effects import estimate_local_sds
from synkit.analysis.anchored.mixed import ComponentArrays, DoseMeans, MixedModel, Precision
from synkit.analysis.anchored.priors import Component, Priors
from synkit.analysis.anchored.wells import ScreenedWells
from synkit.fitting.least_squares import Tangent, best_fit
from synkit.fitting.margins import Family, build_link
from synkit.fitting.single_drugs import fit_initial_curves
from synkit.models.block import Block
from synkit.models.dose_groups import DoseGroups
from synkit.plugin import Settings
from synkit.runtime.arrays import Bools, Floats

MAX_VARIANCE_DOSES = 2000
"""A block with more doses than this has its variance components estimated on a subsample."""

INITIAL_DEPARTURE_SD, MAX_INITIAL_COMBINATIONS = 0.08, 50
"""The SD of a combination in the initial fit of θ, and the limit on their effective number."""

INITIAL_POTENCY_SD = 1.0
"""For the first outlier search: with less, a large shift makes outliers of monotherapy wells."""


@attrs.frozen(eq=False, kw_only=True)
class LinearisedModel:
    """The model at one θ₀, with its variance components estimated."""

    additive: AdditiveSurface
    curves: Tangent
    """θ₀, A(θ₀) and J."""

    terms: AdditiveTerms
    wells: ScreenedWells
    mixed: MixedModel
    variances: Floats
    precision: Precision
    """Of r, with all components, but only the local effects whose odds are decisive."""

    residual: Floats
    """r, shaped (doses,)."""

    converged: bool
    """Whether the fits of θ₀ and of the variance components both converged."""

    @property
    def fitted(self) -> Floats:
        """The posterior mean of y − ε."""
        noise = self.precision.noise_variance * self.precision.multiply(self.residual)
        return self.wells.means.value - noise

    def estimate_local_sds(self, layout: Layout) -> tuple[Floats, Bools]:
        precision, means = self.precision, self.wells.means
        if Component.LOCAL_EFFECTS in self.mixed.components:
            variances = self.mixed.exclude_components(self.variances, Component.LOCAL_EFFECTS)
            precision = self.mixed.compute_precision(variances, means.counts)
        return estimate_local_sds(layout, precision, self.residual, means)


@attrs.frozen(eq=False)
class FittedModel:
    model: LinearisedModel
    basis: AnchoredBasis
    errors: PlateErrors
    monotherapy_fit: Tangent
    """The curves fitted to the monotherapy wells only, with equal weights, for classic scores."""

    curve_covariance_factor: Floats
    """Of θ, with all other components integrated out."""


def fit_model(block: Block, groups: DoseGroups, settings: Settings, priors: Priors) -> FittedModel:
    """Fit the model to the wells of `block` that are in `groups`."""
    doses, reference = groups.doses, settings.reference
    basis = AnchoredBasis.from_doses(settings.kernel, doses)
    errors = PlateErrors.from_block(block, groups)
    # The only well of a pair cannot be an outlier, since no other well measures that pair.
    is_exempt = basis.evaluate_pairs(doses).any(axis=1) & (groups.counts == 1)
    wells = ScreenedWells.from_block(block, groups, is_exempt[groups.group])

    means, noise = wells.means.value, priors[Component.WELL_NOISE].scale ** 2 / groups.counts
    link = build_link(settings.marginal, block.scale)
    family = Family.of(settings.marginal, link, doses, means, _is_baseline_fixed(block, groups))
    weights = _compute_initial_weights(groups, means, noise)
    start = fit_initial_curves(family, reference, doses, means, weights)
    floor = min(float(means.min()), 0.0)
    additive = AdditiveSurface.from_means(family, reference, floor, groups, means, noise)
    is_above_floor = (start.value > floor)[:, None]
    curves = Tangent(start.at, np.maximum(start.value, floor), is_above_floor * start.jacobian)
    variances = {Component.POTENCY: INITIAL_POTENCY_SD**2}
    initial = _linearise_model(
        priors, errors, basis, additive, curves, wells, curves.value, variances, None
    )

    wells, noise, fitted = initial.wells, initial.precision.noise_variance, initial.fitted
    means = np.where(wells.means.counts < 1, fitted, wells.means.value)
    additive = AdditiveSurface.from_means(family, reference, floor, groups, means, noise)
    additive, curves, covariance_factor = _refit_curves(additive, initial)
    variances = dict(zip(initial.mixed.components, initial.variances.tolist(), strict=True))
    local_sds, is_decisive = initial.estimate_local_sds(basis.layout)
    local = basis.layout.local[:, is_decisive] * local_sds[is_decisive]
    del initial  # frees its design matrix before the next one is built
    final = _linearise_model(
        priors, errors, basis, additive, curves, wells, fitted, variances, local
    )

    is_monotherapy, final_means = ~groups.combined, final.wells.means
    monotherapy_fit = best_fit(
        family.surface(reference, doses[is_monotherapy]),
        np.array([family.start, start.at]),
        final_means.value[is_monotherapy],
        final_means.counts[is_monotherapy] / final.precision.well_variance.mean(),
    )
    return FittedModel(final, basis, errors, monotherapy_fit, covariance_factor)


def _is_baseline_fixed(block: Block, groups: DoseGroups) -> bool:
    """Return whether only the scale, and no well, identifies the response without drug.

    That is so without controls and without a dilution series. A free baseline, by which Bliss
    divides once for each further drug, would then be confounded with the departure.
    """
    has_controls, has_series = groups.drugs_given[0] == 0, groups.doses_alone.max() > 2
    return not (block.scale.provisional or has_controls or has_series)


def _compute_initial_weights(groups: DoseGroups, means: Floats, noise: Floats) -> Floats:
    """Return the inverse variance of each dose in the initial fit of θ.

    Combinations get a small weight, which identifies what monotherapy does not, such as a plateau
    above the highest dose. It is proportional to the squared effect of the weakest drug, whose
    curve would otherwise absorb a synergy.
    """
    is_monotherapy = (groups.doses > 0) & (groups.drugs_given == 1)[:, None]
    min_effect = np.clip(((1 - means[:, None]) * is_monotherapy).max(axis=0).min(), 0, 1)
    discount = min(1, MAX_INITIAL_COMBINATIONS / groups.combined.sum())
    return np.where(groups.combined, discount * (min_effect / INITIAL_DEPARTURE_SD) ** 2, 1 / noise)


def _linearise_model(
    priors: Priors,
    errors: PlateErrors,
    basis: AnchoredBasis,
    additive: AdditiveSurface,
    curves: Tangent,
    wells: ScreenedWells,
    fitted: Floats,
    initial_variances: Mapping[Component, float],
    local: Floats | None,
) -> LinearisedModel:
    """Build the mixed model at `curves`, screen the wells, and estimate the variance components.

    `fitted` is the current estimate at each dose. `local` is the scaled design of the decisive
    local effects, or None to select them here.
    """
    layout, terms = basis.layout, additive.compute_terms(basis.doses, curves.at)
    effects = {
        Component.SMOOTH: layout.smooth,
        Component.PRODUCTS: layout.products,
        Component.PAIRS: basis.evaluate_pairs(basis.doses),
        **terms.departures,
        Component.LOCAL_EFFECTS: np.zeros((len(fitted), 0)) if local is None else local,
        Component.CURVES: curves.jacobian,
        **terms.deviations,
        **errors.build_effects(terms, fitted),
    }
    noise = errors.build_well_noise(fitted), errors.build_dose_noise(terms, fitted)
    mixed = MixedModel(priors, effects, *noise)
    variances = mixed.make_variances(initial_variances)
    prior_mean = curves.value - curves.jacobian @ curves.at
    wells = wells.impute_censored(fitted, mixed.compute_well_variance(variances))
    wells, precision = wells.exclude_outliers(mixed, variances, prior_mean, layout.local)
    means, residual = wells.means, wells.means.value - prior_mean
    if local is None:
        # Selection comes first, or the noise variance would absorb a large local effect.
        local_sds, is_decisive = estimate_local_sds(layout, precision, residual, means)
        if is_decisive.any():
            effects[Component.LOCAL_EFFECTS] = layout.local[:, is_decisive] * local_sds[is_decisive]
            mixed = MixedModel(priors, effects, *noise)
            variances = mixed.make_variances(initial_variances)
            precision = mixed.compute_precision(variances, means.counts)
    if len(residual) <= MAX_VARIANCE_DOSES:
        variances, precision, converged = mixed.fit_variances(variances, precision, residual, means)
    else:
        arrays = (effects, *noise)
        variances, converged = _fit_subsample(priors, arrays, variances, residual, wells)
        precision = mixed.compute_precision(variances, means.counts)
    return LinearisedModel(
        additive=additive,
        curves=curves,
        terms=terms,
        wells=wells,
        mixed=mixed,
        variances=variances,
        precision=precision,
        residual=residual,
        converged=converged and curves.converged,
    )


def _fit_subsample(
    priors: Priors,
    arrays: tuple[ComponentArrays, ...],
    variances: Floats,
    residual: Floats,
    wells: ScreenedWells,
) -> tuple[Floats, bool]:
    """Fit `variances` to monotherapy and a subsample of the combinations, and report convergence.

    `arrays` holds the arguments of `MixedModel` for all doses.
    """
    quasi_random = np.arange(len(residual)) * (5**0.5 - 1) / 2 % 1  # does not alias with a grid
    rows = ~wells.groups.combined | (quasi_random < MAX_VARIANCE_DOSES / len(residual))
    mixed = MixedModel(priors, *({key: x[rows] for key, x in kind.items()} for kind in arrays))
    means = DoseMeans(*(column[rows] for column in attrs.astuple(wells.means, recurse=False)))
    precision = mixed.compute_precision(variances, means.counts)
    variances, _, converged = mixed.fit_variances(variances, precision, residual[rows], means)
    return variances, converged


def _refit_curves(
    additive: AdditiveSurface, model: LinearisedModel
) -> tuple[AdditiveSurface, Tangent, Floats]:
    """Find the mode of θ with all other components integrated out.

    Returns `additive` with its secant steps, its linearisation, and a covariance factor of θ.

    With V = D + ZZᵀ the covariance of those components, the vector (√D V⁻¹v, ZᵀV⁻¹v) has the
    squared norm vᵀV⁻¹v, which reduces generalised to ordinary least squares.

    If the mode lies on a kink, the Gauss-Newton step from it is not zero. J is the secant along
    that step, so that the linear model does not extrapolate a slope that A lacks on that side.
    """
    mixed, means = model.mixed, model.wells.means
    variances = mixed.exclude_components(model.variances, Component.CURVES)
    precision = mixed.compute_precision(variances, means.counts)
    noise_sd, column_sds = np.sqrt(precision.noise_variance), mixed.compute_column_sds(variances)

    def whiten_rows(rows: Floats) -> Floats:
        solved = precision.multiply(rows.T).T
        return np.concatenate([solved * noise_sd, solved @ mixed.design * column_sds], axis=-1)

    surface, target = additive.build_model(model.wells.groups.doses), whiten_rows(means.value)
    weights = np.ones(len(target))
    fit = best_fit(
        lambda at: whiten_rows(surface(at)),
        model.curves.at[None],
        target,
        weights,
        difference_step=SECANT_STEP,
    )
    factor = fit.root(weights)
    newton_step = factor @ (factor.T @ ((target - fit.value) @ fit.jacobian - fit.at))
    steps = np.copysign(np.abs(newton_step).clip(SECANT_STEP, 1), newton_step)
    additive = attrs.evolve(additive, secant_steps=steps)
    curves = additive.linearise_curves(model.wells.groups.doses, fit.at)
    return additive, attrs.evolve(curves, converged=fit.converged), factor
