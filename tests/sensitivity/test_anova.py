import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synkit.runtime.errors import InputError
from synkit.sensitivity.anova import decompose_variance
from synkit.sensitivity.indices import compute_prior_weights, count_dominating_terms
from synkit.sensitivity.integrand import ContinuousAxis, DiscreteAxis, Integrand

shapes = st.lists(st.integers(2, 4), min_size=1, max_size=4)
seeds = st.integers(0, 1000)


def index_by_term(indices, field="index"):
    terms = (tuple(np.flatnonzero(term)) for term in indices.terms)
    return dict(zip(terms, getattr(indices, field), strict=True))


def list_subsets(drug_count):
    return [s for k in range(drug_count + 1) for s in itertools.combinations(range(drug_count), k)]


def compute_components(table):
    """Apply equation 2: average over the other drugs, and subtract every lower-order term."""
    components = {}
    for term in list_subsets(table.ndim):
        other_drugs = tuple(set(range(table.ndim)) - set(term))
        lower_order = sum(
            component for key, component in components.items() if set(key) < set(term)
        )
        components[term] = np.broadcast_to(
            table.mean(axis=other_drugs, keepdims=True) - lower_order, table.shape
        )
    return components


def make_table_integrand(table, jobs=1):
    axes = tuple(DiscreteAxis(np.arange(float(levels))) for levels in table.shape)
    return Integrand(lambda x: table[tuple(x.astype(int).T)], axes, jobs)


@given(shapes, seeds)
def test_exact_indices_are_variances_of_centered_orthogonal_components(shape, seed):
    table = np.random.default_rng(seed).normal(size=shape)
    components = compute_components(table)
    assert np.allclose(sum(components.values()), table)  # equation 2
    for term, component in components.items():
        assert all(np.allclose(component.mean(axis=drug), 0) for drug in term)  # equation 3
    for left, right in itertools.combinations(components.values(), 2):
        assert np.mean(left * right) == pytest.approx(0, abs=1e-12)  # equation 4
    actual = decompose_variance(make_table_integrand(table), 0)
    assert (actual.method, actual.mean) == ("exact", pytest.approx(table.mean()))
    assert actual.variance == pytest.approx(table.var())  # equation 5
    expected = {
        term: np.mean(component**2) / table.var() for term, component in components.items() if term
    }
    assert index_by_term(actual) == pytest.approx(expected)
    assert actual.index.sum() == pytest.approx(1)  # equation 6
    assert actual.total == pytest.approx(actual.index @ actual.terms)


@given(shapes, seeds, st.data())
def test_centered_component_affects_only_its_term(shape, seed, data):
    """Equations 3 and 4: adding to one component changes the variance of no other."""
    table = np.random.default_rng(seed).normal(size=shape)
    term = data.draw(st.sampled_from(list_subsets(len(shape))[1:]))
    before = decompose_variance(make_table_integrand(table), 0)
    after = decompose_variance(
        make_table_integrand(table + 2 * compute_components(table)[term] + 5), 0
    )
    for key, index in index_by_term(before).items():
        expected = index * before.variance * (9 if key == term else 1)
        assert index_by_term(after)[key] * after.variance == pytest.approx(expected)


@given(shapes, seeds)
def test_train_indices_are_within_error_of_exact(shape, seed):
    integrand = make_table_integrand(np.random.default_rng(seed).normal(size=shape))
    exact, train = decompose_variance(integrand, 0), decompose_variance(integrand, seed, "train")
    for term, index in index_by_term(exact).items():
        assert (
            abs(index_by_term(train)[term] - index) <= index_by_term(train, "error")[term] + 1e-12
        )
    assert train.index.sum() == pytest.approx(1)
    assert np.all(np.abs(train.total - exact.total) <= train.total_error + 1e-12)


def test_ishigami_matches_closed_form():
    def compute_ishigami(x):
        return np.sin(x[:, 0]) * (1 + 0.1 * x[:, 2] ** 4) + 7 * np.sin(x[:, 1]) ** 2

    components = dict.fromkeys(list_subsets(3)[1:], 0.0)
    components[0,], components[1,] = (1 + 0.1 * np.pi**4 / 5) ** 2 / 2, 49 / 8
    components[0, 2] = 0.01 * np.pi**8 * 8 / 225
    variance = sum(components.values())
    actual = decompose_variance(
        Integrand(compute_ishigami, (ContinuousAxis(-np.pi, np.pi),) * 3), 0
    )
    assert index_by_term(actual) == pytest.approx(
        {k: v / variance for k, v in components.items()}, abs=1e-9
    )
    assert (actual.mean, actual.variance) == pytest.approx((3.5, variance))


def make_sobol_g(importance, kink=0.5):
    """Return Sobol's g function, and the variance of each factor over its squared mean."""
    a = np.asarray(importance, dtype=float)
    mean, mean_square = 2 * (kink**2 + (1 - kink) ** 2), 16 / 3 * (kink**3 + (1 - kink) ** 3)
    integrand = Integrand(
        lambda x: np.prod(4 * np.abs(x - kink) + a, axis=1), (ContinuousAxis(),) * len(a)
    )
    return integrand, (mean_square - mean**2) / (mean + a) ** 2


@pytest.mark.parametrize(("kink", "tolerance"), [(0.5, 1e-10), (0.43, 5e-4)])
def test_sobol_g_matches_closed_form(kink, tolerance):
    integrand, factor_variances = make_sobol_g([0, 0, 0.5, 1, 2, 4.5, 9, 9, 20, 99], kink)
    actual = decompose_variance(integrand, 0)
    total_variance = np.prod(1 + factor_variances) - 1
    expected = np.where(actual.terms, factor_variances, 1).prod(axis=1) / total_variance
    assert len(actual.index) == 1023
    assert actual.index == pytest.approx(expected, abs=tolerance)
    assert np.all(np.abs(actual.index - expected) <= actual.error)
    assert actual.total == pytest.approx(
        factor_variances / (1 + factor_variances) * (total_variance + 1) / total_variance,
        abs=tolerance,
    )


def test_many_drugs_list_every_term_above_min_index():
    integrand, factor_variances = make_sobol_g(np.arange(16))
    terms = np.array(list(itertools.product([False, True], repeat=16)))[1:]
    expected = np.where(terms, factor_variances, 1).prod(axis=1) / (
        np.prod(1 + factor_variances) - 1
    )
    actual = decompose_variance(integrand, 0)
    assert actual.min_index > 0
    assert actual.index == pytest.approx(np.sort(expected[expected >= actual.min_index])[::-1])


def test_sampling_matches_closed_form():
    integrand, factor_variances = make_sobol_g([0, 0, 0, 2, 9])
    actual = decompose_variance(integrand, 0, "sampling")
    expected = np.where(actual.terms, factor_variances, 1).prod(axis=1) / (
        np.prod(1 + factor_variances) - 1
    )
    assert (0, 1, 2) in index_by_term(actual)
    assert actual.index == pytest.approx(expected, abs=0.005)
    assert np.mean(np.abs(actual.index - expected) <= actual.error) >= 0.9


def test_rough_function_is_sampled_with_valid_errors():
    weights = np.linspace(1, 0.3, 9)
    integrand = Integrand(
        lambda x: 1.0 * (x @ weights > 2.9), (DiscreteAxis(np.linspace(0, 1, 4)),) * 9
    )
    exact, actual = (
        decompose_variance(integrand, 0),
        decompose_variance(integrand, 0, max_evaluations=0),
    )
    assert actual.method == "sampling"
    expected = np.array([index_by_term(exact)[term] for term in index_by_term(actual)])
    assert np.mean(np.abs(actual.index - expected) <= actual.error) >= 0.9
    large_terms = {
        term for term, index in index_by_term(exact).items() if index > 0.004 and len(term) <= 6
    }
    assert large_terms <= set(index_by_term(actual))
    assert np.all(np.abs(actual.total - exact.total) <= actual.total_error)


def test_sampling_detects_interaction_without_main_effects():
    axes = (DiscreteAxis(np.linspace(-1, 1, 4)),) * 14
    integrand = Integrand(lambda x: x[:, 0] + 4 * x[:, [2, 5, 7, 9, 13]].prod(axis=1), axes)
    actual = index_by_term(decompose_variance(integrand, 0, "sampling"))
    ratio = 16 * (5 / 9) ** 4
    assert actual[2, 5, 7, 9, 13] == pytest.approx(ratio / (1 + ratio), abs=0.02)


@pytest.mark.parametrize("method", ["exact", "train", "sampling"])
def test_indices_are_invariant_to_thread_count(method):
    table = np.random.default_rng(0).normal(size=(4,) * 4) + np.arange(4)
    serial, parallel = (
        decompose_variance(make_table_integrand(table, jobs), 1, method) for jobs in (1, 3)
    )
    assert np.array_equal(serial.index, parallel.index)


@pytest.mark.parametrize("method", ["exact", "train", "sampling"])
def test_constant_response_is_rejected(method):
    with pytest.raises(InputError, match="same at every dose"):
        decompose_variance(make_table_integrand(np.full((3, 3), 0.7)), 0, method)


def test_exact_method_rejects_large_lattice():
    with pytest.raises(InputError, match="at most"):
        decompose_variance(Integrand(np.sum, (DiscreteAxis(np.arange(5.0)),) * 18), 0, "exact")


def test_selection_stops_at_threshold_max_terms_or_last_nonzero_term():
    index = np.array([0.5, 0.3, 0.15, 0.05, 0])
    assert [count_dominating_terms(index, threshold, 9) for threshold in (0.1, 0.8, 0.81, 1)] == [
        1,
        2,
        3,
        4,
    ]
    with pytest.warns(UserWarning, match="Raise `max_terms`"):
        assert count_dominating_terms(index, 1, 2) == 2


def test_prior_weights_make_term_variances_proportional_to_indices():
    levels = np.array([2, 3, 5])
    lattice = np.array(list(itertools.product(*(np.linspace(0, 1, q) for q in levels))))
    terms = np.array([[True, False, False], [True, True, True]])
    weights = compute_prior_weights(terms, np.array([0.6, 0.2]), levels)
    variances = [np.prod(lattice[:, term] - 0.5, axis=1).var() for term in terms]
    assert weights * variances == pytest.approx([0.75, 0.25])
