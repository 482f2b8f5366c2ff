"""The model of Huang, Fang & Tan (2018): Y = Zθ + f + ε, with variances in units of σ_f²."""

import functools
from collections.abc import Callable, Iterable
from typing import Self

import attrs
import numpy as np
from numpy.typing import ArrayLike

from synkit.compiled.products import compute_term_products
from synkit.contracts.guard import call_checked
from synkit.contracts.kernel import CoordinateKernel, Kernel
from synkit.gp.gram import apply_kernel, compute_gram
from synkit.gp.lattice import Lattice
from synkit.gp.moments import LatticeMoments, Moments
from synkit.gp.posterior import Posterior
from synkit.gp.separable import bind_correlation, multiply_over_drugs
from synkit.runtime.arrays import Floats, Ints
from synkit.runtime.errors import InputError

MIN_NUGGET = 1e-8
"""The minimum error variance of a run, which keeps V invertible when there is no noise."""
MIN_DIFFERENTIABLE_NUGGET = 1e-5
"""The error variance below which rounding dominates a derivative in a run's well count."""


def require_prior_variance(kernel: Kernel) -> None:
    if not kernel.positive_definite:
        raise InputError(
            f"The kernel '{kernel}' is only conditionally positive definite, so it gives no "
            "prior variance. Choose another, such as gaussian or matern52."
        )


def _convert_to_floats(values: ArrayLike) -> Floats:
    return np.asarray(values, dtype=float)


def _normalize_terms(terms: Iterable[Iterable[int]]) -> tuple[tuple[int, ...], ...]:
    return tuple(tuple(sorted(term)) for term in terms)


@attrs.frozen(eq=False, kw_only=True)
class Model:
    """The Gaussian-process prior of equations 7, 9 and 10 of Huang, Fang & Tan (2018).

    Points are rows of coordinates, which run from 0 to 1 over each drug's doses.

    :param terms: The drug indices of each column of Z. The intercept, an empty term, comes first.
    :param prior: τ, (terms,): the prior variance of each coefficient over the variance of f.
    :param kernel: The correlation function of f.
    :param phi: φ of equation 15, (drugs,).
    :param noise_ratio: σ_ε²/σ_f²: the variance of one well's error over the variance of f.
    :param replicates: The number of wells of a run.
    :param wells: The well counts of a design's first runs. Any further run has `replicates`.
    """

    terms: tuple[tuple[int, ...], ...] = attrs.field(converter=_normalize_terms)
    prior: Floats = attrs.field(converter=_convert_to_floats)
    kernel: Kernel
    phi: Floats = attrs.field(converter=_convert_to_floats)
    noise_ratio: float
    replicates: int = 1
    wells: Floats = attrs.field(default=np.empty(0), converter=_convert_to_floats)

    def __attrs_post_init__(self) -> None:
        if (shape := self.prior.shape) != (len(self.terms),):
            raise ValueError(f"`prior` must have shape ({len(self.terms)},), got {shape}.")
        require_prior_variance(self.kernel)

    @functools.cached_property
    def scales(self) -> Floats:
        """The factor on each coordinate before the kernel is applied, (drugs,)."""
        return call_checked(self.kernel, "scale", self.phi.shape, self.phi)

    @functools.cached_property
    def _flat_terms(self) -> tuple[Ints, Ints]:
        """The drug indices of all terms, concatenated, and the bounds of each term among them."""
        drug_indices = np.array([drug for term in self.terms for drug in term], dtype=np.int64)
        return drug_indices, np.cumsum([0, *map(len, self.terms)])

    def lattice_moments(self, lattice: Lattice) -> Moments | None:
        """Return the moments M over a whole lattice, or None if they have no closed form.

        :param lattice: Every combination of the listed doses.
        """
        return LatticeMoments(self, lattice) if self.kernel.separable else None

    def without_terms(self) -> Self:
        """Return the model of f and the errors alone. Its C is this model's V."""
        return attrs.evolve(self, terms=(), prior=())

    def Z(self, x: Floats) -> Floats:
        """Return the regression terms z(x) = Π (xᵢ − ½) of assumption 2, as (..., terms).

        :param x: Coordinates, (..., drugs).
        """
        return self.term_products(x - 0.5)

    def term_products(self, values: Floats) -> Floats:
        """Return the product of the values of each term's drugs, as (..., terms).

        :param values: A value for each drug, (..., drugs).
        """
        rows = np.ascontiguousarray(values, dtype=float).reshape(-1, values.shape[-1])
        products = compute_term_products(rows, *self._flat_terms)
        return products.reshape(*values.shape[:-1], len(self.terms))

    def R(self, x: Floats, y: Floats) -> Floats:
        """Return the correlation r(x, y) of f, as (m, n): equation 15.

        :param x: Coordinates, (m, drugs).
        :param y: Coordinates, (n, drugs).
        """
        if not self.kernel.separable:
            return compute_gram(self.kernel, x, y, self.scales)
        return multiply_over_drugs(x, lambda values: self.profiles(values, y.T))

    def profiles(self, values: Floats, others: Floats) -> Floats:
        """Return each drug's factor of R under a separable kernel, as (drugs, m, n).

        :param values: Coordinates, (drugs, m).
        :param others: Coordinates, (drugs, n).
        """
        scales = self.scales[:, None]
        differences = (values * scales)[:, :, None] - (others * scales)[:, None, :]
        return apply_kernel(self.kernel, np.abs(differences))

    def f_variance(self, x: Floats) -> Floats:
        """Return r(x, x), the diagonal of R, at each point.

        :param x: Coordinates, (..., drugs).
        """
        if not isinstance(self.kernel, CoordinateKernel):
            return np.ones(x.shape[:-1])
        rows = x.reshape(-1, x.shape[-1]) * self.scales
        return call_checked(self.kernel, "diagonal", (len(rows),), rows).reshape(x.shape[:-1])

    def W(self, runs: int) -> Floats:
        """Return the diagonal of W in equation 10: the well count of each run, as (runs,).

        :param runs: The number of runs in the design.
        """
        return np.concatenate([self.wells, np.full(runs, float(self.replicates))])[:runs]

    def nugget(self, runs: int) -> Floats:
        """Return the error variance of each run's mean, (σ_ε²/σ_f²) W⁻¹, as (runs,).

        :param runs: The number of runs in the design.
        """
        return np.maximum(self.noise_ratio / self.W(runs), MIN_NUGGET)

    def V(self, x: Floats) -> Floats:
        """Return R + (σ_ε²/σ_f²) W⁻¹, the covariance of the run means given θ: equation 21.

        :param x: A design (n, drugs) or a stack (designs, n, drugs). The result is (..., n, n).
        """
        run_indices = np.arange(x.shape[-2])
        v = self.R(x, x) if x.ndim == 2 else self._compute_stacked_correlation(x)
        v[..., run_indices, run_indices] += self.nugget(len(run_indices))
        return v

    def C(self, x: Floats) -> Floats:
        """Return τZZᵀ + V, the covariance of the run means: equation 14.

        :param x: A design (n, drugs) or a stack (designs, n, drugs). The result is (..., n, n).
        """
        z, c = self.Z(x), self.V(x)
        c += (z * self.prior) @ z.mT
        return c

    def covariance(self, x: Floats, y: Floats) -> Floats:
        """Return the true response's covariance τ z(x)ᵀz(y) + r(x, y), as (m, n): c of equation 20.

        :param x: Coordinates, (m, drugs).
        :param y: Coordinates, (n, drugs).
        """
        c = self.R(x, y)
        if self.terms:
            c += self.Z(x) @ (self.Z(y) * self.prior).T
        return c

    def covariance_with(self, y: Floats) -> Callable[[Floats], Floats]:
        """Return `covariance` as a function of `x` alone, for many calls with the same `y`.

        :param y: Coordinates of lattice points, (n, drugs).
        """
        weighted_z = (self.Z(y) * self.prior).T
        compute_correlation: Callable[[Floats], Floats] = functools.partial(self.R, y=y)
        if self.kernel.separable:
            compute_correlation = bind_correlation(self.profiles, y)

        def compute_covariance(x: Floats) -> Floats:
            c = compute_correlation(x)
            c += self.Z(x) @ weighted_z
            return c

        return compute_covariance

    def prior_variance(self, x: Floats) -> Floats:
        """Return v(x) = τ z(x)ᵀz(x) + r(x, x) at each point.

        :param x: Coordinates, (..., drugs).
        """
        return np.asarray(self.Z(x) ** 2 @ self.prior + self.f_variance(x))

    def condition(self, design: Floats) -> Posterior[Self]:
        """Return the posterior of the response, given observations at the runs of `design`.

        :param design: The coordinates of every run, (runs, drugs).
        """
        # NumPy's factorisation releases the GIL, and SciPy's does not.
        return Posterior(self, design, np.asarray(np.linalg.cholesky(self.C(design)), dtype=float))

    def _compute_stacked_correlation(self, designs: Floats) -> Floats:
        """Return R of each design. If they differ in one run, other entries are computed once."""
        base = designs[0]
        differing_runs = np.flatnonzero((designs != base).any(axis=(0, 2)))
        if len(differing_runs) != 1:
            return np.stack([self.R(design, design) for design in designs])
        run, run_count = differing_runs[0], len(base)
        rows = self.R(np.concatenate([base, designs[:, run]]), base)
        stack = np.repeat(rows[None, :run_count], len(designs), axis=0)
        stack[:, run, :] = stack[:, :, run] = rows[run_count:]
        stack[:, run, run] = self.f_variance(designs[:, run])
        return stack
