"""M in closed form under constraints, and for a kernel that is a sum of products over drugs."""

import numpy as np

from synkit.compiled.paths import sum_path_products
from synkit.compiled.products import factorize_columns
from synkit.gp.diagram import Diagram
from synkit.gp.lattice import Lattice
from synkit.gp.mixture import GaussianMixture, compute_gaussian_profiles
from synkit.gp.model import Model
from synkit.gp.moments import Moments, swap_feature_halves
from synkit.runtime.arrays import Floats
from synkit.runtime.seeds import spawn_rng

_MAX_BATCH_VALUES = 24


class RegionMoments(Moments):
    """The exact mean over the region that a `Diagram` represents.

    Each term z(x), and each component of r(a, x), is a product over drugs, and so is the product
    of any two. Its mean is then a sum over the diagram's paths. The features g and h of a point
    are those of `LatticeMoments`.
    """

    def __init__(self, model: Model, lattice: Lattice, diagram: Diagram) -> None:
        self._model, self._set_drugs, kernel = model, diagram.set_drugs, model.kernel
        self._grid = np.minimum(np.arange(lattice.levels.max()) / (lattice.levels[:, None] - 1), 1)
        mixture_weights = kernel.weights if isinstance(kernel, GaussianMixture) else (1.0,)
        pair_weights = np.outer(mixture_weights, mixture_weights)
        self._diagram = diagram.stack_copies(pair_weights.ravel())  # one for each component pair
        self._bounds = self._diagram.layer_bounds
        shape = (*pair_weights.shape, len(diagram.set_drugs), 1, -1)
        self._weights = self._diagram.weights.reshape(shape)
        self._term_factors = _compute_term_factors(model, self._grid)
        set_factors = self._term_factors[diagram.set_drugs]
        rows = [
            diagram.sum_paths(np.einsum("sl,slt->st", diagram.weights * factors, set_factors))
            for factors in set_factors.transpose(2, 0, 1)
        ]
        self._term_moments = np.array(rows)  # the mean of z(x) z(x)ᵀ
        self.mean_prior_variance = float(1 + model.prior @ self._term_moments.diagonal())
        self.relative_cost = 1.2 + len(self._diagram.edges) / (12 * lattice.drugs)  # as measured

    def compute_features(self, x: Floats) -> Floats:
        return self._assemble_features(x, self._compute_means(x, x[:0])[1])

    def compute_cross(self, x: Floats, x_features: Floats, y: Floats, y_features: Floats) -> Floats:
        return self._compute_means(x, y)[0] + x_features @ swap_feature_halves(y_features).T

    def compute_diagonal(self, x: Floats, x_features: Floats) -> Floats:
        mean_r_squared = self._compute_means(x, x[:0])[2]
        return np.asarray(mean_r_squared + np.vecdot(x_features, swap_feature_halves(x_features)))

    def compute_near(
        self, centers: Floats, candidates: Floats, y: Floats, y_features: Floats
    ) -> tuple[Floats, Floats]:
        groups = np.concatenate([centers[:, None], candidates], axis=1)
        x, shape = groups.reshape(-1, groups.shape[2]), groups.shape[:2]
        mean_rr, mean_rz, mean_r_squared = self._compute_means(x, y, group_size=shape[1])
        features = self._assemble_features(x, mean_rz)
        cross = features @ swap_feature_halves(y_features).T + mean_rr
        diagonal = mean_r_squared + np.vecdot(features, swap_feature_halves(features))
        return cross.reshape(*shape, len(y))[:, 1:], diagonal.reshape(shape)[:, 1:]

    def _assemble_features(self, x: Floats, mean_rz: Floats) -> Floats:
        g = self._model.Z(x) * self._model.prior
        return np.concatenate([g, mean_rz + g @ self._term_moments / 2], axis=1)

    def _compute_profiles(self, values: Floats) -> Floats:
        """Return the kernel's factors to the levels, as (components, drugs, values, levels)."""
        kernel, scales = self._model.kernel, self._model.scales[:, None]
        if not isinstance(kernel, GaussianMixture):
            return self._model.profiles(values, self._grid)[None]
        x, y = values * scales, self._grid * scales
        return np.array([compute_gaussian_profiles(rate, x, y) for rate in kernel.rates])

    def _compute_means(self, x: Floats, y: Floats, group_size: int = 1) -> tuple[Floats, ...]:
        """Return the means of r(a, ·) times r(b, ·), z(·) and r(a, ·), for a in `x` and b in `y`.

        Their shapes are (len(x), len(y)), (len(x), terms) and (len(x),).
        """
        y_profiles = self._compute_profiles(y.T).mT
        terms = np.broadcast_to(self._term_factors, (len(y_profiles), *self._term_factors.shape))
        columns = np.concatenate([y_profiles, terms], axis=3)[:, self._set_drugs]
        x, edges = np.ascontiguousarray(x, dtype=float), self._diagram.edges
        batches: list[Floats] = []
        while len(x) or not batches:
            values, indices = factorize_columns(x, max(_MAX_BATCH_VALUES, group_size))
            indices = indices[: len(indices) // group_size * group_size]
            x_profiles = self._compute_profiles(values)[:, self._set_drugs]
            weighted_profiles = x_profiles[:, None] * self._weights
            squares = np.vecdot(weighted_profiles, x_profiles)[..., None]
            tables = np.concatenate([weighted_profiles @ columns, squares], axis=4)
            tables = tables.reshape(len(self._diagram.set_drugs), *tables.shape[3:])
            batches.append(sum_path_products(tables, indices, group_size, edges, self._bounds))
            x = x[len(indices) :]
        means = batches[0] if len(batches) == 1 else np.concatenate(batches)
        return means[:, : len(y)], means[:, len(y) : -1], means[:, -1]


def _compute_term_factors(model: Model, grid: Floats) -> Floats:
    """Return each term's factor for each drug, as (drugs, levels, terms), by probing `model.Z`.

    For a product, z(x) = z(p) × Π z(p with drug i at xᵢ) / z(p), from any p where z is not 0.
    """
    drug_count, level_count = grid.shape
    probes = spawn_rng(0, "probes").random((2, drug_count))
    varied_probes = np.tile(probes[:, None, None], (1, drug_count, level_count, 1))
    varied_probes[:, np.arange(drug_count), :, np.arange(drug_count)] = grid[:, None]
    probe_z = model.Z(probes)
    probe_indices, term_indices = np.abs(probe_z).argmax(axis=0), np.arange(len(model.terms))
    factors = np.moveaxis(model.Z(varied_probes)[probe_indices, :, :, term_indices], 0, -1)
    divisors = probe_z[probe_indices, term_indices]
    factors[1:] /= np.where(divisors == 0, 1, divisors)
    return np.ascontiguousarray(factors)
