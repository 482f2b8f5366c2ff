"""Invariants of every verdict."""

import warnings

import attrs
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import synkit
from synkit import PlateScenario
from synkit.analysis.fit import fit_block
from synkit.api.analysis.settings import resolve_settings
from synkit.models.doses import is_combination
from synkit.plugin.fit import DEPARTURE_VERDICTS

seeds = st.integers(0, 10_000)
SETTINGS = resolve_settings()


def simulate_block(seed, **options):
    return PlateScenario(**options)(np.random.default_rng(seed)).block("b")


def assert_invariants(row, points, min_effect=5):
    synergy, calls = points.synergy.to_numpy(), set(points.call)
    is_in_finding = points.in_finding.to_numpy(bool)
    if row.verdict in DEPARTURE_VERDICTS:
        side = np.sign(row.finding)
        assert row.verdict in ("mixed", "synergy" if side > 0 else "antagonism")
        assert row.finding == pytest.approx(synergy[is_in_finding].mean())
        assert abs(row.finding) >= min_effect
        assert min(side * row.finding_lower, side * row.finding_upper) > 0
        assert points.wells[is_in_finding].sum() > 1
        assert row.p_value <= 0.05
        is_broad = min(side * row.synergy_lower, side * row.synergy_upper) > 0
        assert row.extent == ("broad" if is_broad else "local")
    else:
        assert np.isnan(row.finding)
        assert not is_in_finding.any()
    if row.synergy_lower > min_effect or "synergy" in calls:
        assert row.verdict in ("synergy", "mixed")
    if row.synergy_upper < -min_effect or "antagonism" in calls:
        assert row.verdict in ("antagonism", "mixed")


@settings(max_examples=120)
@given(
    seeds,
    st.sampled_from([3, 4, 6, 8]),
    st.sampled_from(["bump", "broad", "mixed"]),
    st.floats(-60, 60),
    st.sampled_from([0.5, 5, 20]),
    st.sampled_from([0, 5, 15]),
    st.integers(1, 2),
)
def test_verdict_finding_mean_and_calls_agree(
    seed, size, shape, effect, sd, min_effect, replicates
):
    shape = shape if size > 3 else "broad"
    plate = simulate_block(
        seed, size=size, shape=shape, effect=effect, sd=sd, replicates=replicates
    )
    fit = fit_block(plate, attrs.evolve(SETTINGS, min_effect=min_effect))
    assert_invariants(fit.summary, pd.DataFrame(fit.points), min_effect)


@pytest.mark.parametrize(
    "name",
    [
        *(f"plates/{name}" for name in ["decrease_192", "bigl_antivirals", "mathews_2blocks"]),
        *(f"plates/{name}" for name in ["oneil_2blocks", "oneil_offgrid", "drugcombo_rays"]),
        *(f"real/{name}" for name in ["cokol_shams", "cacace_shams", "almanac", "rays_mecter"]),
    ],
)
def test_invariants_hold_on_real_plates(public_data, name):
    with warnings.catch_warnings(action="ignore"):
        result = synkit.analyze(public_data / f"{name}.csv", jobs=1)
    points = dict(list(result.points.groupby("block")))
    for row in result.summary.query("status == 'ok'").itertuples():
        assert_invariants(row, points[row.block])
        block_points = points[row.block]
        additive, observed = (
            (block_points[column] - row.full_effect) / (row.no_effect - row.full_effect)
            for column in ("additive", "observed")
        )
        assert additive.min() >= min(observed.min(), 0) - 1e-9
    if "shams" in name:
        max_count = {"real/cokol_shams": 1, "real/cacace_shams": 5}[name]
        assert result.summary.verdict.isin(DEPARTURE_VERDICTS).sum() <= max_count


@settings(max_examples=15)
@given(seeds, st.sampled_from([4, 6, 8]), st.sampled_from(["bump", "broad"]), st.booleans())
def test_larger_departure_never_weakens_evidence(seed, size, shape, antagonism):
    """Below 0.001 a p-value is only an order of magnitude."""
    effects = np.array([20, 40, 80]) * (-1 if antagonism else 1)
    plates = (simulate_block(seed, size=size, shape=shape, effect=effect) for effect in effects)
    summaries = [fit_block(plate, SETTINGS).summary for plate in plates]
    p_values = [max(row.p_value, 1e-3) for row in summaries]
    is_departure = [row.verdict in DEPARTURE_VERDICTS for row in summaries]
    assert p_values == sorted(p_values, reverse=True)
    assert is_departure == sorted(is_departure)


@settings(max_examples=60)
@given(seeds, st.sampled_from([4, 5, 8]), st.floats(0, 1), st.floats(-3, 3))
def test_one_unreplicated_well_gives_no_departure_verdict(seed, size, position, error):
    plate = simulate_block(seed, size=size, sd=1)
    plate.response[round(position * (size**2 - 1))] += error
    assert fit_block(plate, SETTINGS).summary.verdict not in DEPARTURE_VERDICTS


@settings(max_examples=10)
@given(seeds)
def test_small_dose_errors_barely_change_synergy(seed):
    plate = simulate_block(seed, size=6, replicates=3, shape="broad", effect=25)
    errors = np.random.default_rng(seed).uniform(0.99, 1.01, plate.doses.shape)
    exact = fit_block(plate, SETTINGS)
    dispensed = fit_block(attrs.evolve(plate, doses=plate.doses * errors), SETTINGS)
    assert is_combination(dispensed.doses).sum() == 25
    assert dispensed.summary.synergy == pytest.approx(exact.summary.synergy, abs=0.5)
