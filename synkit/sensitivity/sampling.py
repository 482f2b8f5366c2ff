"""Indices by quasi-Monte Carlo, for functions too rough for a tensor train.

One sample serves every term. A term's component is estimated from the sums of the response over
the cells of its drugs' doses, once in each of several independently scrambled Sobol' sequences.
Products between different sequences give its variance without the bias of squared noise.
"""

import math

import attrs
import numpy as np

from synkit.runtime.arrays import Floats, Ints
from synkit.sensitivity.indices import Indices, check_nonconstant
from synkit.sensitivity.integrand import Axis, DiscreteAxis, Integrand

type _Term = tuple[int, ...]

MIN_INDEX, MAX_ORDER = 1e-3, 8
_SEQUENCE_COUNT, _SEQUENCE_LENGTH, _LENGTH_FOR_TOTALS = 16, 4096, 128
_COVERAGE_FACTOR = 3  # standard errors: scrambled sequences have heavy-tailed errors
_MAX_CELLS_PER_TERM, _MAX_BINS_PER_AXIS = 4096, 256
_MAX_PAIRS, _MAX_TERMS_PER_ORDER = 2000, 300


def estimate_indices(integrand: Integrand, rng: np.random.Generator) -> Indices:
    """Estimate the indices that exceed both `MIN_INDEX` and their sampling error."""
    from scipy.stats import qmc  # slow to import, and only this method needs it

    axes, drug_count = integrand.axes, len(integrand.axes)
    engines = (qmc.Sobol(2 * drug_count, rng=rng) for _ in range(_SEQUENCE_COUNT))
    sequences = np.stack([engine.random(_SEQUENCE_LENGTH) for engine in engines])
    quantiles = sequences[..., :drug_count].reshape(-1, drug_count)
    values = integrand.evaluate(quantiles, "Sampling")
    check_nonconstant(values)
    residuals = (values - values.mean()) / values.std()
    total, total_error = _estimate_totals(integrand, sequences, values.reshape(_SEQUENCE_COUNT, -1))
    estimates: dict[_Term, tuple[float, float]] = {}
    unexplained, max_order = total + total_error, min(drug_count, MAX_ORDER)
    candidates: list[_Term] = [(drug,) for drug in range(drug_count)]
    for order in range(1, max_order + 1):
        bins = [_bin_axis(axis, u, order) for axis, u in zip(axes, quantiles.T, strict=True)]
        main_effects = np.zeros(len(residuals))
        for term in candidates:
            index, error, component = _estimate_component([bins[drug] for drug in term], residuals)
            if index >= max(MIN_INDEX, error):
                error += index * sum(bins[drug].within_bin_fraction for drug in term)
                estimates[term] = index, error
                unexplained[list(term)] -= max(index - error, 0)
                if order == 1:
                    main_effects += component[bins[term[0]].labels]
        residuals -= main_effects  # they only add noise to the estimates of interactions
        max_count = _MAX_PAIRS if order == 1 else _MAX_TERMS_PER_ORDER
        candidates = _extend_terms(candidates, unexplained)[:max_count]
        if integrand.progress:
            integrand.progress("Estimating interactions", order, max_order)
    masks = [np.isin(np.arange(drug_count), term) for term in estimates]
    indices, errors = np.array(list(estimates.values())).reshape(-1, 2).T
    return Indices(
        terms=np.array(masks, dtype=bool).reshape(-1, drug_count),
        index=indices.clip(0, 1),
        error=errors,
        total=total.clip(0, 1),
        total_error=total_error,
        mean=float(values.mean()),
        variance=float(values.var()),
        method="sampling",
        min_index=MIN_INDEX,
    )


def _estimate_totals(
    integrand: Integrand, sequences: Floats, values: Floats
) -> tuple[Floats, Floats]:
    """Return each total index E[(change when its dose is redrawn)²] / 2D, and its error."""
    drug_count = len(integrand.axes)
    original, redrawn = np.split(sequences[:, :_LENGTH_FOR_TOTALS], 2, axis=2)
    is_redrawn = np.eye(drug_count, dtype=bool)[:, None, None]
    points = np.where(is_redrawn, redrawn, original).reshape(-1, drug_count)
    new_values = integrand.evaluate(points, "Sampling for total indices")
    changes = new_values.reshape(drug_count, _SEQUENCE_COUNT, -1) - values[:, :_LENGTH_FOR_TOTALS]
    totals = np.mean(changes**2, axis=2) / (2 * values.var())
    errors = _COVERAGE_FACTOR * totals.std(axis=1, ddof=1) / np.sqrt(_SEQUENCE_COUNT)
    return totals.mean(axis=1), errors


@attrs.frozen(eq=False)
class _Bins:
    labels: Ints
    probabilities: Floats
    within_bin_fraction: float
    """The fraction of a component's variance that binning loses: twice that of a straight line."""


def _bin_axis(axis: Axis, quantiles: Floats, order: int) -> _Bins:
    """Bin as finely as a term of this `order` allows, with one bin per level where possible."""
    level_count = len(axis.values) if isinstance(axis, DiscreteAxis) else 2**30
    bin_count = min(level_count, _MAX_BINS_PER_AXIS, round(_MAX_CELLS_PER_TERM ** (1 / order)))
    edges = np.ceil(np.arange(bin_count + 1) * level_count / bin_count)
    labels = (quantiles * level_count).astype(np.int64) * bin_count // level_count
    within_bin_fraction = 0.0 if bin_count == level_count else 2 / bin_count**2
    return _Bins(labels, np.diff(edges) / level_count, within_bin_fraction)


def _estimate_component(bins: list[_Bins], response: Floats) -> tuple[float, float, Floats]:
    """Return a term's index, its error, and its component g_I in each cell (equations 2 to 4)."""
    n = _SEQUENCE_COUNT
    cells, probabilities = np.repeat(np.arange(n), _SEQUENCE_LENGTH), np.ones(1)
    for axis in bins:
        cells = cells * len(axis.probabilities) + axis.labels
        probabilities = np.outer(probabilities, axis.probabilities).ravel()
    sums = np.bincount(cells, response, n * len(probabilities)).reshape(n, -1)
    means = sums / (_SEQUENCE_LENGTH * probabilities)
    for axis in reversed(bins):  # centre the last axis, and move it to the front
        centering = np.eye(len(axis.probabilities)) - axis.probabilities
        means = centering @ means.reshape(-1, len(centering)).T
    components = means.reshape(-1, n).T
    products = (components * probabilities) @ components.T
    np.fill_diagonal(products, 0)
    index = float(products.sum() / (n * (n - 1)))
    # A sequence that overestimates the component also overestimates the total variance.
    variances = np.mean(response.reshape(n, -1) ** 2, axis=1)
    influence = 2 * products.sum(axis=1) / (n - 2) - index * variances
    error = _COVERAGE_FACTOR * influence.std(ddof=1) / np.sqrt(n)
    return index, float(error), components.mean(axis=0)


def _extend_terms(terms: list[_Term], unexplained: Floats) -> list[_Term]:
    """List the candidate terms of the next order, the most probable first.

    A term's index cannot exceed the `unexplained` part of the total index of any of its drugs.
    """
    eligible, bounds = set(np.flatnonzero(unexplained >= MIN_INDEX).tolist()), unexplained.tolist()
    extended = {
        tuple(sorted((*term, drug)))
        for term in terms
        if eligible.issuperset(term)
        for drug in eligible.difference(term)
    }
    return sorted(extended, key=lambda term: (-math.prod(bounds[drug] for drug in term), term))
