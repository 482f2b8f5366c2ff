"""The default method on designs in which each drug is either present or absent."""

import attrs
import numpy as np
import pandas as pd
import pytest

import synkit
from synkit.analysis.fit import fit_block
from synkit.api.analysis.settings import resolve_settings
from tests.support.misspecified_plates import make_block, make_dose_grid

DOSES = make_dose_grid(*[np.arange(2.0)] * 6)
BLISS = (1 - DOSES * [0.1, 0.02, 0.03, 0.03, 0.04, 0.03]).prod(axis=1)
IS_COMBINED = DOSES.sum(axis=1) > 1


def fit_factorial(synergy, has_control, sd=0.01):
    """Fit Bliss independence minus `synergy`. Return the summary, and each pair's mean part."""
    block = make_block(DOSES, np.random.default_rng(0).normal(BLISS - synergy, sd))
    if not has_control:
        block = attrs.evolve(
            block, doses=DOSES[1:], response=block.response[1:], rows=block.rows[1:]
        )
    fit = fit_block(block, resolve_settings())
    pairs = [part for drugs, part in fit.compute_part_means().items() if len(drugs) == 2]
    return fit.summary, np.array(pairs)


@pytest.mark.parametrize("has_control", [False, True])
def test_higher_order_synergy_is_not_attributed_to_pairs(has_control):
    """The first drug interacts with the next two, but only in mixtures of three or more drugs."""
    synergy = 0.25 * DOSES[:, 0] * DOSES[:, 1:3].sum(axis=1) * (DOSES.sum(axis=1) > 2)
    summary, pairs = fit_factorial(synergy, has_control)
    assert summary.verdict == "synergy"
    assert np.abs(pairs[:, 0]).max() < 5


@pytest.mark.parametrize("has_control", [False, True])
def test_saturating_synergy_does_not_bias_mean_or_inert_pairs(has_control):
    partner_counts = DOSES[:, 1:4].sum(axis=1).astype(int)
    synergy = DOSES[:, 0] * np.array([0, 0.05, 0.45, 0.6])[partner_counts]
    summary, pairs = fit_factorial(synergy, has_control, sd=0.005)
    assert summary.synergy == pytest.approx(100 * synergy[IS_COMBINED].mean(), abs=2.5)
    assert summary.verdict == "synergy"
    assert abs(pairs[-1, 0]) < 3


def test_real_inert_pair_shows_no_interaction(public_data):
    wells = pd.read_csv(public_data / "real" / "factorial_6drugs.csv")
    wells = wells.drop(columns=["DrugComb", "Order"]).rename(
        columns={"PhenoRespon": "fraction_inhibition"}
    )
    result = synkit.analyze(wells)
    row = result.summary.iloc[0]
    assert row.verdict == "synergy"
    assert row.synergy == pytest.approx(row.bliss, abs=3)
    mean, lower, upper = result.fit(row.block).compute_part_means()["PF04217903", "ribociclib"]
    assert lower < 0 < upper
    assert abs(mean) < 5
