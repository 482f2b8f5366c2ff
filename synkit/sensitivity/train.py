"""The functional ANOVA of a tensor train, which has a closed form at every order."""

import numpy as np

from synkit.runtime.arrays import Bools, Floats
from synkit.sensitivity.cross import TensorTrain
from synkit.sensitivity.indices import Indices
from synkit.sensitivity.integrand import Integrand

MAX_DRUGS_FOR_ALL_TERMS = 12
"""With more drugs than this, only terms above `MIN_INDEX` are listed."""
MIN_INDEX = 1e-4


def compute_train_indices(integrand: Integrand, train: TensorTrain) -> Indices:
    """Compute the indices of `train`, with bounds on their distance from those of `integrand`."""
    pairs = zip(train.cores, integrand.axes, strict=True)
    cores = [_to_orthonormal_basis(core, axis.weights) for core, axis in pairs]
    _orthogonalize_right(cores)
    mean = np.ones((1, 1))
    for core in cores:
        mean = mean @ core[:, 0]
    variance = float(np.sum(cores[0] ** 2) - mean.item() ** 2)
    min_index = MIN_INDEX if len(cores) > MAX_DRUGS_FOR_ALL_TERMS else 0.0
    terms, variances, totals = _compute_term_variances(cores, min_index * variance)
    index, total = (variances / variance).clip(0, 1), (totals / variance).clip(0, 1)
    return Indices(
        terms=terms,
        index=index,
        error=_bound_error(index, train.relative_error),
        total=total,
        total_error=_bound_error(total, train.relative_error),
        mean=train.offset + mean.item(),
        variance=variance,
        method="train",
        min_index=min_index,
    )


def _bound_error(index: Floats, relative_error: float) -> Floats:
    """Bound the error of `index` = cos² θ, given that |sin Δθ| ≤ `relative_error`."""
    return np.asarray(2 * relative_error * np.sqrt(index * (1 - index)) + relative_error**2 + 1e-14)


def _to_orthonormal_basis(core: Floats, weights: Floats) -> Floats:
    """Express `core` in functions orthonormal under `weights`, of which the first is constant."""
    sqrt_weights = np.sqrt(weights)
    rotation = np.linalg.qr(sqrt_weights[:, None], mode="complete").Q
    rotation[:, 0] = sqrt_weights
    return np.asarray((rotation.T * sqrt_weights) @ core)


def _orthogonalize_right(cores: list[Floats]) -> None:
    """Refactor the train in place, so that every core but the first preserves sums of squares."""
    for k in range(len(cores) - 1, 0, -1):
        u, s, vt = np.linalg.svd(cores[k].reshape(len(cores[k]), -1), full_matrices=False)
        rank = max(int(np.count_nonzero(s > 1e-13 * s[0])), 1)
        cores[k] = vt[:rank].reshape(rank, *cores[k].shape[1:])
        cores[k - 1] = cores[k - 1] @ (u[:, :rank] * s[:rank])


def _compute_term_variances(cores: list[Floats], cutoff: float) -> tuple[Bools, Floats, Floats]:
    """Return the terms whose variance D_I is at least `cutoff`, their D_I, and each drug's total.

    The search branches on each drug in turn. Each prefix of a term carries a Gram matrix whose
    trace is the variance of all the terms with that prefix, and is pruned below `cutoff`.
    """
    terms, grams, total_gram, totals = np.zeros((1, 0), dtype=bool), np.ones((1, 1)), np.ones(1), []
    for core in cores:
        excluded, included = _build_transfer(core[:, :1]), _build_transfer(core[:, 1:])
        trace = np.eye(core.shape[2]).ravel()
        totals.append(total_gram @ included @ trace)
        total_gram = total_gram @ (excluded + included)
        grams = np.vstack([grams @ excluded, grams @ included])
        terms = np.column_stack([np.vstack([terms, terms]), np.repeat([False, True], len(terms))])
        if cutoff:
            is_retained = grams @ trace >= cutoff
            terms, grams = terms[is_retained], grams[is_retained]
    is_nonempty = terms.any(axis=1)
    return terms[is_nonempty], grams[is_nonempty, 0], np.array(totals)


def _build_transfer(core: Floats) -> Floats:
    """Build the matrix that maps a flattened Gram matrix G to Σ Cᵀ G C over `core`'s slices C."""
    products = np.tensordot(core, core, axes=(1, 1)).transpose(0, 2, 1, 3)
    return products.reshape(len(core) ** 2, -1)
