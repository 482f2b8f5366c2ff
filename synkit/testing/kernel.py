"""The invariants of kernels."""

from collections.abc import Iterator

import numpy as np

from synkit.gp.gram import compute_gram
from synkit.models.study import MAX_DRUGS
from synkit.plugin import CoordinateKernel, Kernel
from synkit.runtime.arrays import Floats
from synkit.testing.common import check_analysis_runs
from synkit.testing.invariant import NotApplicable, call_pure, make_rng, require, require_close

SCALES = np.geomspace(0.05, 20, 14)
EIGENVALUE_TOLERANCE = 1e-10
"""The relative size of a negative eigenvalue that is attributed to rounding."""


def _evaluate_kernel(kernel: Kernel, distance: Floats) -> Floats:
    return call_pure(kernel, "value", distance.shape, distance)


def _skip_coordinate_kernel(kernel: Kernel) -> None:
    if isinstance(kernel, CoordinateKernel):
        raise NotApplicable("It is a function of coordinates.")


def _remove_trends(gram: Floats, points: Floats) -> Floats:
    """Project `gram` onto the contrasts that are orthogonal to every linear trend in `points`."""
    trends = np.column_stack([np.ones(len(points)), points])
    contrasts = np.linalg.qr(trends, mode="complete")[0][:, trends.shape[1] :]
    return np.asarray(contrasts.T @ gram @ contrasts)


def _iter_point_sets(kernel: Kernel) -> Iterator[Floats]:
    """Yield grids and random points in the unit cube, each shaped (points, drugs)."""
    for drug_count, level_count in ((1, 40), (2, 10), (3, 5)):
        yield np.indices((level_count,) * drug_count).reshape(drug_count, -1).T / (level_count - 1)
        yield make_rng().random((60, drug_count))
    if isinstance(kernel, CoordinateKernel):
        yield np.indices((2,) * 7).reshape(7, -1).T.astype(float)
        yield make_rng().random((100, 20))


def check_elementwise(kernel: Kernel) -> None:
    """value() is finite from distance 0 up, and acts on each element of any array."""
    _skip_coordinate_kernel(kernel)
    distances = np.append(0, np.geomspace(1e-9, 1e3, 23))
    expected = [_evaluate_kernel(kernel, distance)[0] for distance in distances[:, None]]
    for shape in ((24,), (4, 6), (2, 3, 4)):
        actual = _evaluate_kernel(kernel, distances.reshape(shape)).ravel()
        require_close(actual, expected, f"In an array of shape {shape}")


def check_pairwise(kernel: Kernel) -> None:
    """between() is symmetric, depends on each pair of points alone, and agrees with diagonal()."""
    if not isinstance(kernel, CoordinateKernel):
        raise NotApplicable("It is a function of distance.")
    require(not kernel.separable, "A kernel on coordinates cannot be `separable`.")
    for drug_count in (1, 2, 5):
        x = np.vstack([np.zeros(drug_count), 3 * make_rng().random((8, drug_count))])
        gram = call_pure(kernel, "between", (9, 9), x, x)
        require(np.isfinite(gram).all(), "between() returned infinity.")
        require_close(gram, gram.T, "With the two points swapped")
        submatrix = call_pure(kernel, "between", (2, 4), x[3:5], x[4:8])
        require_close(submatrix, gram[3:5, 4:8], "For a subset of the points")
        require_close(call_pure(kernel, "diagonal", (9,), x), gram.diagonal(), "From diagonal()")


def check_unit_variance(kernel: Kernel) -> None:
    """A positive definite kernel is 1 at distance 0."""
    if not kernel.positive_definite:
        raise NotApplicable("It is declared only conditionally positive definite.")
    _skip_coordinate_kernel(kernel)
    require_close(_evaluate_kernel(kernel, np.zeros(1)), 1, "At distance 0")


def check_definiteness(kernel: Kernel) -> None:
    """Its Gram matrices are positive definite, or conditionally so if it declares that."""
    for points in _iter_point_sets(kernel):
        for scale in SCALES:
            gram = compute_gram(kernel, points, points, scale)
            norm = np.abs(gram).sum(axis=1).max()
            if not kernel.positive_definite:
                gram = _remove_trends(gram, points)
            min_eigenvalue = np.linalg.eigvalsh(gram)[0]
            require(
                min_eigenvalue >= -EIGENVALUE_TOLERANCE * norm,
                f"{len(points)} doses of {points.shape[1]} drug(s), in a cube of side {scale:.3g}, "
                f"give the eigenvalue {min_eigenvalue:.3g}.",
            )


def check_definiteness_on_hypercubes(kernel: Kernel) -> None:
    """It stays so for as many drugs as a study may have.

    On the 2^d corners of a cube, the eigenvectors are the factorial contrasts. Those of order k
    have the eigenvalue Σⱼ Kⱼ(k) value(side √j), where the Krawtchouk number Kⱼ(k) is the
    coefficient of tʲ in (1 − t)^k (1 + t)^(d − k). So 2^d points cost d + 1 values.
    """
    if kernel.separable:
        raise NotApplicable("It is separable, and products of definite kernels are definite.")
    _skip_coordinate_kernel(kernel)
    sides = np.geomspace(0.01, 20, 120)
    K = np.ones((1, 1), dtype=object)  # Python integers, because they overflow 64 bits
    for drug_count in range(1, MAX_DRUGS + 1):
        times_one, times_t = np.hstack([K, 0 * K[:, :1]]), np.hstack([0 * K[:, :1], K])
        K = np.vstack([times_one + times_t, times_one[-1] - times_t[-1]])
        krawtchouk = K[0 if kernel.positive_definite else 2 :].astype(float)
        values = _evaluate_kernel(kernel, np.outer(np.arange(drug_count + 1) ** 0.5, sides))
        rounding_error = EIGENVALUE_TOLERANCE * np.abs(values) + 1e-15 * (values != 0)
        require(
            not (krawtchouk @ values < -np.abs(krawtchouk) @ rounding_error).any(),
            f"The corners of a cube of {drug_count} drugs give a negative eigenvalue; a study may "
            f"have {MAX_DRUGS}. With `separable = True` it need be definite in one dimension only.",
        )


def check_scale_invariance(kernel: Kernel) -> None:
    """If it declares scale_free, stretching the doses changes only its amplitude."""
    if not kernel.scale_free:
        raise NotApplicable("It has a length scale.")
    x = make_rng().random((12, 2))
    gram, stretched = (_remove_trends(compute_gram(kernel, x, x, scale), x) for scale in (1.0, 3.0))
    require_close(stretched / stretched.trace(), gram / gram.trace(), "After stretching", 1e-6)


def check_drug_scales(kernel: Kernel) -> None:
    """scale() gives each drug a positive factor that grows with its φ."""
    phi = np.geomspace(0.01, 100, 9)
    scales = call_pure(kernel, "scale", phi.shape, phi)
    require((np.diff(scales, prepend=0) > 0).all(), f"For φ = {phi} it gives {scales}.")


INVARIANTS = {
    "acts_on_each_element": check_elementwise,
    "treats_each_pair_alone": check_pairwise,
    "is_a_correlation": check_unit_variance,
    "is_definite": check_definiteness,
    "is_definite_for_many_drugs": check_definiteness_on_hypercubes,
    "is_scale_free": check_scale_invariance,
    "scales_each_drug": check_drug_scales,
    "runs_in_an_analysis": check_analysis_runs,
}
