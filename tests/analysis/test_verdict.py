"""Verdicts and the scan statistic, on estimates with known normal errors."""

import numpy as np
import pytest
from scipy import stats

from synkit.analysis.regions import build_regions
from synkit.analysis.scan_statistic import RegionScores, scan_regions
from synkit.analysis.verdict import derive_verdict
from synkit.api.analysis.settings import resolve_settings
from synkit.runtime.errors import InputError

GRID = np.array([(a, b) for a in 2.0 ** np.arange(5) for b in 2.0 ** np.arange(5)])
IS_LOW, IS_HIGH = (GRID <= 4).all(axis=1), (GRID > 4).all(axis=1)


def run_scan(synergy, std_error, seed=0, df=np.inf, **options):
    """Return the verdict on independent estimates at the first doses of `GRID`."""
    settings, rng = resolve_settings(**options), np.random.default_rng(seed)
    factor = std_error * np.eye(len(synergy))
    regions = build_regions(GRID[: len(synergy)], np.ones(len(synergy)))
    scores = RegionScores.from_means(regions, synergy, factor, settings.resamples, rng)
    scan = scan_regions(regions, synergy, factor, scores, settings.level, df)
    pointwise = stats.t.ppf((1 + settings.level) / 2, df)
    return derive_verdict(scan, synergy, factor, pointwise, settings)


@pytest.mark.parametrize(
    ("synergy", "std_error", "verdict", "extent"),
    [
        (np.full(25, 8.0), 3, "synergy", "broad"),
        (np.full(25, -8.0), 3, "antagonism", "broad"),
        (np.where(IS_HIGH, 12.0, -2.5), 3, "synergy", "local"),
        (12.0 * IS_HIGH - 12.0 * IS_LOW, 3, "mixed", "broad"),
        (np.full(25, 3.0), 1, "additive", ""),
        (np.zeros(25), 20, "inconclusive", ""),
    ],
)
def test_verdict_and_extent_match_planted_departure(synergy, std_error, verdict, extent):
    result = run_scan(synergy, std_error)
    assert (result.verdict, result.extent) == (verdict, extent)
    if finding := result.finding:
        assert finding.synergy == pytest.approx(synergy[finding.members].mean())
        assert finding.lower * finding.upper > 0


@pytest.mark.parametrize("df", [np.inf, 4])
def test_scan_controls_type_1_error(df):
    rng, p_values = np.random.default_rng(1), []
    for seed in range(600):
        scale = 1 if np.isinf(df) else np.sqrt(rng.chisquare(df) / df)
        p_values.append(run_scan(rng.normal(size=25), scale, seed, df, resamples=200).p_value)
    assert 0.01 < np.mean(np.array(p_values) <= 0.05) < 0.07


def test_scan_uses_bonferroni_threshold_with_too_few_resamples():
    regions, rng = build_regions(GRID, np.ones(25)), np.random.default_rng(0)
    scores = RegionScores.from_means(regions, np.zeros(25), np.eye(25), 5, rng)
    scan = scan_regions(regions, np.zeros(25), np.eye(25), scores, 0.95)
    assert 2 * stats.norm.sf(scan.critical_values).sum() == pytest.approx(0.05)


def test_one_well_gives_no_finding():
    result = run_scan(np.array([50.0]), 1)
    assert (result.verdict, result.synergy_lower) == ("inconclusive", 0)


@pytest.mark.parametrize(
    "option",
    [
        {"level": 95},
        {"resamples": 0},
        {"resamples": 1e3},
        {"level": "0.9"},
        {"min_effect": -1},
        {"method": "anchor"},
    ],
    ids=str,
)
def test_error_names_invalid_setting(option):
    with pytest.raises(InputError, match=next(iter(option))):
        resolve_settings(**option)
