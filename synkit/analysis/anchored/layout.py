"""Basis functions of the dose coordinates that are exactly zero wherever at most one drug is dosed.

For a kernel's process g and k drugs, f(u) = g(u) − Σ g(uᵢeᵢ) + (k − 1) g(0) vanishes on every
axis. This operator removes linear functions, so the thin-plate kernel becomes a covariance.
`points` and `knots` are coordinates u, shaped (points, drugs).
"""

import itertools
import math

import attrs
import numpy as np

from synkit.analysis.kernels import compute_averaged_gram, make_indefinite_kernel_error
from synkit.analysis.regions import select_farthest_points
from synkit.compiled.distances import compute_distances
from synkit.models.doses import is_combination
from synkit.numerics.linalg import compute_cholesky, invert_cholesky
from synkit.numerics.memoize import memoize_by_array
from synkit.plugin import Kernel
from synkit.plugin.fit import CHUNK_SIZE
from synkit.runtime.arrays import Floats, Ints

MAX_KNOTS = 200
"""With more combinations than this, a space-filling subset are the knots (Nyström's method)."""

MAX_ENTRIES = 5_000_000
"""The limit on doses × knots, which bounds memory: the largest block has 100 knots."""

MAX_PRODUCTS = 500
"""With more products of pairs and triples than this, only those of pairs are kept."""

INTERCEPT_SD = 0.3
"""The SD of an offset that is common to all combinations, relative to the kernel's process."""


def _project_on_axes(points: Floats) -> tuple[Floats, Ints]:
    """Return the origin and the distinct uᵢeᵢ, and the index of each point's uᵢeᵢ among them."""
    drug_count = points.shape[1]
    projections, indices = [np.zeros((1, drug_count))], np.empty(points.shape, dtype=np.int64)
    for drug, column in enumerate(points.T):
        levels, level_indices = np.unique(column, return_inverse=True)
        indices[:, drug] = sum(map(len, projections)) + level_indices
        projections.append(levels[:, None] * np.eye(drug_count)[drug])
    return np.vstack(projections), indices


def _apply_anchoring(rows: Floats, indices: Ints) -> Floats:
    """Map `rows`, which hold g at the points and then at their projections, to f at the points."""
    axes = rows[len(indices) :]
    main_effects = sum(axes[drug_indices] - axes[0] for drug_indices in indices.T)
    return np.asarray(rows[: len(indices)] - axes[0] - main_effects)


def compute_anchored_gram(kernel: Kernel, x: Floats, y: Floats) -> Floats:
    """Return the covariance of f between the points `x` and `y`, shaped (len(x), len(y))."""
    (x_axes, x_indices), (y_axes, y_indices) = _project_on_axes(x), _project_on_axes(y)
    gram = compute_averaged_gram(kernel, np.vstack([x, x_axes]), np.vstack([y, y_axes]))
    return _apply_anchoring(_apply_anchoring(gram, x_indices).T, y_indices).T


def _multiply_coordinates(points: Floats) -> Floats:
    """Return the product of each pair's and each triple's coordinates; no columns for two drugs.

    In many dimensions, a kernel has little power for an interaction of only two or three drugs.
    """
    drug_count = points.shape[1]
    if drug_count < 3:
        return np.zeros((len(points), 0))
    has_triples = math.comb(drug_count, 2) + math.comb(drug_count, 3) <= MAX_PRODUCTS
    orders = [2, 3] if has_triples else [2]
    subsets = (list(itertools.combinations(range(drug_count), order)) for order in orders)
    return np.hstack([points[:, drugs].prod(axis=2) for drugs in subsets])


def compute_pairwise_distances(x: Floats, y: Floats) -> Floats:
    return compute_distances(np.array(x), np.array(y.T, order="C"))


@attrs.frozen(eq=False)
class BasisFunctions:
    """Evaluates each family of basis functions at any points, shaped (points, functions)."""

    kernel: Kernel
    knots: Floats
    whitening: Floats
    """L⁻ᵀ / √`variance`, where LLᵀ is the covariance of f at the knots."""

    variance: float
    """The mean variance of f at the knots, which the basis functions scale to 1."""

    spacing: float
    """The median distance from a knot to its nearest neighbour: one dilution step, on a grid."""

    @classmethod
    def from_knots(cls, kernel: Kernel, knots: Floats) -> BasisFunctions:
        gram, identity = compute_anchored_gram(kernel, knots, knots), np.eye(len(knots))
        variance = float(gram.diagonal().mean())
        try:
            factor = compute_cholesky(gram + 1e-8 * variance * identity)
        except np.linalg.LinAlgError:
            raise make_indefinite_kernel_error(kernel) from None
        spacing = np.median((compute_pairwise_distances(knots, knots) + identity).min(axis=1))
        whitening = invert_cholesky(factor).T / variance**0.5
        return cls(kernel, knots, whitening, variance, float(spacing))

    def evaluate_smooth(self, points: Floats) -> Floats:
        """Return functions whose sum with N(0, 1) weights is a draw of f, then the intercept."""
        smooth = np.zeros((len(points), len(self.knots) + 1))
        rows = np.flatnonzero(is_combination(points))
        for start in range(0, len(rows), CHUNK_SIZE):
            chunk = rows[start : start + CHUNK_SIZE]
            gram = compute_anchored_gram(self.kernel, points[chunk], self.knots)
            smooth[chunk, :-1] = gram @ self.whitening
        smooth[rows, -1] = INTERCEPT_SD
        return smooth

    def compute_remainder(self, points: Floats, smooth: Floats) -> Floats:
        """Return the variance of f at `points` given its values at the knots, shaped (points,)."""
        chunks = np.array_split(points, 1 + len(points) // 100)
        diagonals = [compute_anchored_gram(self.kernel, x, x).diagonal() for x in chunks]
        explained = np.vecdot(smooth[:, :-1], smooth[:, :-1])
        remainder = np.concatenate(diagonals) / self.variance - explained
        return np.where(is_combination(points), remainder.clip(0), 0.0)

    def evaluate_radial(self, points: Floats, centers: Floats) -> Floats:
        """Return Gaussian radial basis functions of height 1, whose length scale is `spacing`."""
        radial = np.exp(-((compute_pairwise_distances(points, centers) / self.spacing) ** 2) / 2)
        return np.asarray(radial * is_combination(points)[:, None])

    def evaluate_products(self, points: Floats) -> Floats:
        """Return the product terms, scaled so that their sum has a mean variance of 1."""
        variance = np.sum(_multiply_coordinates(self.knots) ** 2) / len(self.knots)
        return np.asarray(_multiply_coordinates(points) / np.sqrt(variance + 1e-9))

    def evaluate_local(self, points: Floats) -> Floats:
        """Return the candidate local effects: a radial function at each knot, and each product."""
        return np.hstack([self.evaluate_radial(points, self.knots), _multiply_coordinates(points)])


@attrs.frozen(eq=False)
class Layout:
    """The basis functions evaluated at a block's `points`, shared by blocks with equal points."""

    points: Floats
    knot_indices: Ints
    functions: BasisFunctions
    smooth: Floats
    remainder: Floats
    local: Floats
    products: Floats
    overlap: Floats
    """The cosine similarity between the columns of `local`."""


@memoize_by_array
def build_layout(kernel: Kernel, points: Floats) -> Layout:
    rows = np.flatnonzero(is_combination(points))
    rows = rows[select_farthest_points(points[rows], min(MAX_KNOTS, MAX_ENTRIES // len(points)))]
    functions = BasisFunctions.from_knots(kernel, points[rows])
    smooth, local = functions.evaluate_smooth(points), functions.evaluate_local(points)
    gram = local.T @ local
    norms = np.sqrt(gram.diagonal()).clip(1e-12)
    overlap = np.maximum(gram / np.outer(norms, norms), np.eye(len(gram)))
    remainder = functions.compute_remainder(points, smooth)
    products = functions.evaluate_products(points)
    return Layout(points, rows, functions, smooth, remainder, local, products, overlap)
