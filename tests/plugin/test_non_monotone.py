"""A marginal may declare that it is not monotone, and a reference whether it accepts one."""

import itertools

import numpy as np
import pandas as pd
import pytest

import synkit
from synkit.plugin import Marginal


class Hormetic(Marginal):
    """Brain & Cousens (1989): a Hill curve with a rise that is proportional to the dose."""

    name = "hormetic"
    parameters = ("baseline", "rise", "log_ec50", "log_steepness")
    shared = ("baseline",)
    monotone = False

    def curve(self, dose, params):
        baseline, rise, log_ec50, log_steepness = params.T[:, :, None]
        x = dose / np.exp(log_ec50)
        return (baseline + rise * x) / (1 + x ** (1 + np.exp(log_steepness)))

    def start(self, dose, response):
        return np.array([1.0, 0.0, np.log(dose).mean(), 0.0])

    def prior(self, dose, response):
        return np.array([self.start(dose, response), [0.3, 2, 2, 0.7]])


TRUE_PARAMS = np.array([[1, 1.5, 0, 0.5]])


@pytest.fixture(scope="module")
def bliss_plate():
    doses = np.array(list(itertools.product([0, *2.0 ** np.arange(-3, 4)], repeat=2)))
    first, second = (Hormetic().curve(dose, TRUE_PARAMS)[0] for dose in doses.T)
    viability = np.random.default_rng(0).normal(100 * (first * second), 1)
    return pd.DataFrame(doses, columns=["dose1", "dose2"]).assign(viability=viability)


def test_non_monotone_marginal_conforms_only_if_declared():
    report = synkit.check_plugin(Hormetic())
    assert report.passed, report
    undeclared = type("Undeclared", (Hormetic,), {"monotone": True})()
    assert "is_monotone" in synkit.check_plugin(undeclared).failed


def test_inverse_returns_lowest_dose_of_non_monotone_curve():
    class Dip(Hormetic):
        def curve(self, dose, params):
            return np.tile(1 - dose / (100 + dose**2) * 16, (len(params), 1))

    doses = Dip().inverse(np.array([[0.36, 0.1, 1.2]]), TRUE_PARAMS)
    assert doses[0].tolist() == pytest.approx([5, np.inf, 0])  # 0.36 is met at 5 and at 20


def test_inverse_returns_lowest_dose_on_plateau():
    class Ramp(Hormetic):
        monotone = True

        def curve(self, dose, params):
            return np.tile(np.maximum(1 - dose / 10, 0.5), (len(params), 1))

    assert Ramp().inverse(np.array([[0.5]]), TRUE_PARAMS).item() == pytest.approx(5)


def test_bliss_accepts_non_monotone_marginal_and_loewe_score_is_nan(bliss_plate):
    result = synkit.analyze(bliss_plate, marginal=Hormetic(), reference="bliss")
    row = result.summary.iloc[0]
    assert (row.verdict, abs(row.synergy) < 1) == ("additive", True)
    assert np.isnan(row.loewe)
    assert result.points.interaction_index.isna().all()
    assert "hormetic" in result.report()


@pytest.mark.parametrize("reference", ["loewe", "generalized-loewe"])
def test_dose_equivalence_rejects_non_monotone_marginal(bliss_plate, reference):
    with pytest.raises(synkit.InputError, match=f"not monotone.*'{reference}' is not defined"):
        synkit.analyze(bliss_plate, marginal=Hormetic(), reference=reference)
