"""The default prior for designing a study that specifies no model.

It has the form of the paper's model, so every criterion works with it, but its components come
from draws of the drugs' dose-response curves:

- The columns of Z are the principal modes of each drug's curves over its listed doses.
- f is rough, as real surfaces are, and its coordinates are warped to expand where a curve is steep.
"""

from typing import Self

import attrs
import numpy as np

from synkit.builtin.kernels import PowerExponential
from synkit.gp import Lattice, Model
from synkit.gp.moments import LatticeMoments, Moments
from synkit.gp.separable import multiply_over_drugs
from synkit.prediction.curve_fit import CurveFit
from synkit.prediction.curves import CurveMean
from synkit.runtime.arrays import Floats, Ints

F_SD, NOISE_SD, INTERCEPT_SD = 0.2, 0.05, 0.3
"""Prior SDs as fractions of the span. The terms are additive and drug effects are not, so f
accounts for the reference model as well as any interaction."""

KERNEL = PowerExponential(p=1.5)
PHI = 4.0
"""φ for up to three drugs in a well. It falls in inverse proportion to more."""

MODES_PER_DRUG = 3
"""Approximately the typical curve, a shift along the doses, and a change of steepness."""

WARP_FRACTION = 0.5
"""The fraction of a coordinate that follows the curve's change. The rest follows the dose level."""

_MIN_VARIANCE = 1e-6


@attrs.frozen(eq=False, kw_only=True)
class CurvePrior(Model):
    """A `Model` whose terms are principal modes of dose-response curves, each of one drug."""

    level_counts: Ints
    warped_coordinates: Floats
    """Shape (drugs, levels)."""

    modes: Floats
    """Each term's value at the levels of its drug, with shape (terms, levels)."""

    @classmethod
    def from_draws(cls, mean: CurveMean, u: Floats, max_drugs_per_well: int) -> Self:
        """Build the prior from draws `u` of the curves' parameters, as draws × parameters."""
        curves, level_counts = mean.build_curves(u), np.array([len(d.doses) for d in mean.drugs])
        warped = np.ones((len(level_counts), level_counts.max()))
        terms: list[tuple[int, ...]] = [()]
        modes, variances = [np.ones(level_counts.max())], [INTERCEPT_SD**2]
        for index, drug in enumerate(mean.drugs):
            responses, count = curves.response(index, np.array(drug.doses)), len(drug.doses)
            variation = np.r_[0, np.cumsum(np.abs(np.diff(responses)).mean(axis=0) + 1e-9)]
            uniform = np.linspace(0, 1 - WARP_FRACTION, count)
            warped[index, :count] = uniform + WARP_FRACTION * variation / variation[-1]
            centered = responses - responses.mean(axis=1, keepdims=True)
            _, s, vt = np.linalg.svd(centered, full_matrices=False)
            for singular_value, mode in zip(s, vt[: min(MODES_PER_DRUG, count - 1)], strict=False):
                peak = mode[np.abs(mode).argmax()]
                terms.append((index,))
                modes.append(np.pad(mode / peak, (0, level_counts.max() - count)))
                variances.append(max((singular_value * peak) ** 2 / len(responses), _MIN_VARIANCE))
        return cls(
            terms=terms,
            prior=np.array(variances) / F_SD**2,
            kernel=KERNEL,
            phi=np.full(len(level_counts), PHI * min(3 / max_drugs_per_well, 1)),
            noise_ratio=(NOISE_SD / F_SD) ** 2,
            level_counts=level_counts,
            warped_coordinates=warped,
            modes=np.array(modes),
        )

    def match_fit(self, fit: CurveFit, x: Floats) -> tuple[Self, float]:
        """Return this prior with the noise of `fit`, and σ_f² in squared response units.

        σ_f² is such that, given the fit's runs, both have the same mean variance over `x`.
        """
        runs, model, pooled_variance = fit.runs, self, fit.runs.pooled_variance
        noise = fit.scale.span**2 * pooled_variance if pooled_variance else fit.error_variance
        target_variance = float(np.mean(fit.predict(x, jobs=1)[1] ** 2))
        for _ in range(2):  # a fixed-point iteration: the noise ratio depends on σ_f²
            posterior = attrs.evolve(model, wells=runs.independent_counts).condition(runs.x)
            f_variance = target_variance / float(posterior.variance(x).mean())
            model = attrs.evolve(model, noise_ratio=noise / f_variance)
        return model, f_variance

    @property
    def term_drugs(self) -> Ints:
        """The index of each term's drug. The intercept is constant, so it is assigned to drug 0."""
        return np.array([term[0] if term else 0 for term in self.terms], dtype=np.int64)

    def Z(self, x: Floats) -> Floats:
        drugs = self.term_drugs
        coordinates = x.reshape(-1, x.shape[-1]).T[drugs]
        z = _interpolate_rows(self.modes[: len(drugs)], self.level_counts[drugs], coordinates)
        return np.ascontiguousarray(z.T).reshape(*x.shape[:-1], len(drugs))

    def profiles(self, values: Floats, others: Floats) -> Floats:
        table, counts = self.warped_coordinates, self.level_counts
        left, right = (_interpolate_rows(table, counts, x) for x in (values, others))
        return Model.profiles(self, left, right)

    def lattice_moments(self, lattice: Lattice) -> Moments:
        return _CurveMoments(self, lattice)


def _interpolate_rows(table: Floats, level_counts: Ints, coordinates: Floats) -> Floats:
    """Interpolate the first `level_counts[i]` values of `table[i]` linearly at `coordinates[i]`."""
    positions = coordinates * (level_counts[:, None] - 1)
    levels = np.clip(positions.astype(np.int64), 0, level_counts[:, None] - 2)
    flat_indices = levels + table.shape[1] * np.arange(len(table))[:, None]
    lower = table.take(flat_indices)
    return np.asarray(lower + (positions - levels) * (table.take(flat_indices + 1) - lower))


class _CurveMoments(LatticeMoments):
    """The modes have mean zero and are orthogonal over the lattice, as the paper's terms are."""

    def __init__(self, model: CurvePrior, lattice: Lattice) -> None:
        super().__init__(model, lattice)
        drugs, modes = model.term_drugs, model.modes[: len(model.terms)]
        factors = np.ones((*self._level_weights.shape, len(drugs)))
        factors[drugs, :, np.arange(len(drugs))] = modes
        self._weighted = factors * self._level_weights[:, :, None]
        self._term_mean_squares = (self._level_weights[drugs] * modes**2).sum(axis=1)
        self.mean_prior_variance = float(1 + model.prior @ self._term_mean_squares)

    def compute_features(self, x: Floats) -> Floats:
        g = self._model.Z(x) * self._model.prior
        h = multiply_over_drugs(x, lambda values: self._compute_profiles(values) @ self._weighted)
        return np.concatenate([g, h + g * (self._term_mean_squares / 2)], axis=1)
