import numpy as np
import pytest
from scipy.special import gamma, kv

from synkit.builtin.kernels import Gaussian, Matern32, Matern52, PowerExponential
from synkit.builtin.weights import Mammen, Normal, Rademacher, Webb
from synkit.gp.gram import compute_gram


@pytest.mark.parametrize(
    ("weights", "third_moment", "fourth_moment"),
    [(Rademacher(), 0, 1), (Mammen(), 1, 2), (Normal(), 0, 3), (Webb(), 0, 7 / 6)],
    ids=str,
)
def test_bootstrap_weights_have_expected_moments(weights, third_moment, fourth_moment):
    draws = weights.draw(np.random.default_rng(0), (999, 401))
    moments = [np.mean(draws**power) for power in (1, 2, 3, 4)]
    assert moments == pytest.approx([0, 1, third_moment, fourth_moment], abs=0.04)


@pytest.mark.parametrize(
    ("kernel", "p"), [(Gaussian(), 2), (PowerExponential(p=1.5), 1.5)], ids=str
)
def test_gram_matrix_matches_equation_15(kernel, p):
    x, phi = np.random.default_rng(0).random((7, 3)), np.array([0.5, 1.5, 4])
    expected = np.exp(-(np.abs(x[:, None] - x) ** p) @ phi)
    assert np.allclose(compute_gram(kernel, x, x, kernel.scale(phi)), expected)


@pytest.mark.parametrize(("kernel", "order"), [(Matern32(), 1.5), (Matern52(), 2.5)], ids=str)
def test_matern_kernel_matches_bessel_form(kernel, order):
    x, y = np.random.default_rng(0).random((2, 5, 3))
    r = np.sqrt(2 * order) * np.linalg.norm(x[:, None] - y, axis=2)
    assert np.allclose(
        compute_gram(kernel, x, y), 2 ** (1 - order) / gamma(order) * r**order * kv(order, r)
    )
